"""`judge`: from a user's answers to an audit."""

import os
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness.core.evidence import Source, kind_of, sealed
from harness.core.judge import Judge, choose_judge
from harness.core.model import ModelChoice
from harness.core.trace import Record
from harness.errors import InputError, unknown
from harness.hashing import as_text
from harness.judging.asking import call_request, label, question_claims, stored_judgements
from harness.judging.audit import Audit, load_audit
from harness.judging.labels import THRESHOLD
from harness.judging.layout import FORMAT
from harness.judging.rows import Row, read_records, read_row, stored_row
from harness.judging.scoring import METHODS, score
from harness.judging.support import WEIGHTS
from harness.judging.totals import sample_totals, summarise
from harness.judging.verification import soundness
from harness.tasks.rows import by_lot

_CALLS = ".calls.jsonl"
_LABELLING = {"temperature": 0.0, "max_tokens": 2048}


def judge(
    source: Any,
    model: ModelChoice | None = None,
    method: str = "hybrid",
    *,
    output: Source | None = None,
    sample: int | None = None,
    claims: int | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Audit:
    """Judge the answers of a rag trace, a file, a list or a DataFrame. `options` go to `harness.run`.

    `claims` is how many of each answer's weakest claims the hybrid asks about; by default, one to three.
    An audit serves as `source` too. Unless a model is named, its stored replies are scored again and no call is made.
    Raises InputError before any call is made. A row whose judgement fails is "not assessed".
    """
    if (method := str(method).lower()) not in METHODS:
        raise unknown("method", method, METHODS)
    if isinstance(model, list | tuple) or isinstance(temperature, list | tuple):
        raise InputError("An audit has one model and one temperature. Call judge once for each.")
    if claims is not None and not (method == "hybrid" and isinstance(claims, int) and claims >= 1):
        raise InputError("claims goes with the hybrid method, and is a whole number from 1.")
    if output:
        _check_output(Path(output), source, overwrite, resume)
    elif resume:
        raise InputError("To resume, name the audit with --output.")
    earlier = _verified_audit(source)
    dataset, records = read_records(source) if earlier is None else (earlier.metadata["dataset"], earlier.results)
    chosen = _chosen(records, sample)
    rows = [read_row(records[n], n + 1) if earlier is None else stored_row(records[n]) for n in chosen]
    about: Record = {"dataset": dataset, "method": method, "threshold": THRESHOLD}
    if method == "hybrid":
        asked_before = earlier.metadata.get("claims") if earlier is not None else None
        about |= {"weights": WEIGHTS, "claims": claims or asked_before}
    settings = {name: it for name, it in (("temperature", temperature), ("max_tokens", max_tokens)) if it is not None}
    # Replies that were paid for are kept when a run is taken up, and must be those of an audit that verifies.
    unfinished = _verified_audit(output) if resume else None
    if unfinished is not None and not _is_same_work(unfinished, rows, method):
        raise InputError(f"{output} is an audit of other answers, or by another method. Choose a new --output.")

    if method == "rules":
        scores = [score(row, method, None) for row in rows]
    elif earlier is not None and earlier.metadata["model"] and model is None:
        if settings or options.get("base_url"):
            raise InputError("Stored replies take no new settings. To ask a judge again, name it with --model.")
        about["model"] = earlier.metadata["model"]
        scores = _scored_again(rows, [records[n] for n in chosen], about)
    elif method == "hybrid":
        stored = stored_judgements(unfinished.results if unfinished is not None else ())
        judge = choose_judge(model or _default_model(), options | settings, stored)
        about["model"] = judge.name
        scores = _questioned(rows, judge, about, output)
    else:
        options |= _LABELLING | settings | {"resume": resume, "overwrite": overwrite}
        options |= {"output": Path(output).with_suffix(_CALLS)} if output else {}
        calls = label(rows, model or _default_model(), options)
        about["model"] = next((call.model for call in calls if call), None)
        requests = [call_request(row, call) if call else None for row, call in zip(rows, calls, strict=True)]
        scores = [score(row, method, it) | {"llm_request": it} for row, it in zip(rows, requests, strict=True)]
    return _audit(rows, scores, about, output)


def _questioned(rows: list[Row], judge: Judge, about: Record, output: Source | None) -> list[Record]:
    try:
        return question_claims(rows, judge, about["claims"])
    except KeyboardInterrupt:
        if not (output and judge.known):
            raise
        _audit(rows, question_claims(rows, Judge(judge.known.values()), about["claims"]), about, output)
        raise KeyboardInterrupt("The replies so far are saved. Run it again with --resume to finish.") from None


def _is_same_work(audit: Audit, rows: list[Row], method: str) -> bool:
    answers = [result["llm_response"] for result in audit.results]
    return audit.metadata["method"] == method and answers == [row.response for row in rows]


def _default_model() -> str:
    return os.environ.get("DRIFTLAB_JUDGE") or os.environ.get("DRIFTLAB_MODEL") or "local:granite"


def _scored_again(rows: list[Row], results: list[Record], about: Record) -> list[Record]:
    if not any("judgements" in result for result in results):
        pairs = zip(rows, (result["llm_request"] for result in results), strict=True)
        return [score(row, about["method"], request) | {"llm_request": request} for row, request in pairs]
    if about["method"] == "llm":
        raise InputError("That audit holds no model's labels for --method llm. Name a model with --model.")
    return question_claims(rows, Judge(stored_judgements(results)), about["claims"])


def _check_output(output: Path, source: Any, overwrite: bool, resume: bool) -> None:
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file, such as audit.json.")
    written = (output.resolve(), output.with_suffix(_CALLS).resolve())
    if isinstance(source, str | os.PathLike) and Path(source).resolve() in written:
        raise InputError(f"--output {output} would replace the answers themselves. Choose another name.")
    if output.suffix.lower() != ".json":
        raise InputError(f"An audit is JSON, so end its name in .json, not {output.name}.")
    if output.exists() and not (overwrite or (resume and kind_of(output) == "audit")):
        advice = "Finish it with --resume, replace it with --overwrite, or choose a new name."
        raise InputError(f"{output} exists. {advice}")


def _verified_audit(source: Any) -> Audit | None:
    """The audit that `source` is or names. An edited one must not come out with a new checksum."""
    audit = source if isinstance(source, Audit) else None
    if isinstance(source, str | os.PathLike) and kind_of(Path(source)) == "audit":
        audit = load_audit(source)
    if audit is not None and (faults := [check.reason for check in soundness(audit.content) if not check.passed]):
        raise InputError(f"That audit does not verify, so it cannot be judged again. {faults[0]}")
    return audit


def _chosen(records: Sequence[Record], sample: int | None) -> Sequence[int]:
    if not records:
        raise InputError("There are no answers to judge.")
    if sample is None:
        return range(len(records))
    if not (isinstance(sample, int) and sample >= 1):
        raise InputError(f"sample must be a whole number from 1, not {sample!r}.")
    seen: Counter[str] = Counter()
    marks = []
    for record in records:
        texts = as_text([as_text(record.get(name)) for name in ("question", "response", "llm_response")])
        seen[texts] += 1  # each twin draws its own lot
        marks.append((texts, seen[texts]))
    return sorted(by_lot(marks)[:sample])


def _audit(rows: list[Row], scores: list[Record], about: Record, output: Source | None) -> Audit:
    results = [_result(number, *pair) for number, pair in enumerate(zip(rows, scores, strict=True), 1)]
    request = next(filter(None, (result["llm_request"] for result in results)), None)
    metadata = {
        "timestamp": datetime.now(UTC).isoformat(timespec="seconds"),
        **about,
        **sample_totals(results),
        "model": request and about["model"],
        "model_name": request and request["model"].removeprefix("recorded:"),
        "replies": request and ("replayed" if request["recorded"] else "live"),
        "driftlab_version": version("driftlab"),
    }
    content = {"format": FORMAT, "evaluation_metadata": metadata, **summarise(results), "detailed_results": results}
    audit = Audit(sealed(content))
    if output:
        audit.save(output, overwrite=True)  # `_check_output` has refused to replace anything unasked
    return audit


def _result(query_id: int, row: Row, scores: Record) -> Record:
    return {
        "query_id": query_id,
        "question": row.question,
        "llm_response": row.response,
        "retrieved_documents": row.documents,
        "llm_request": None,
        **scores,
        "ground_truth_scores": row.truth,
        "origin": row.origin,
        "document_sentences": row.document_sentences,
        "response_sentences": row.response_sentences,
    }
