"""`judge`: from a user's answers to an audit."""

import os
import random
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness.core.model import ModelChoice
from harness.core.trace import Record
from harness.errors import InputError, unknown
from harness.hashing import digest
from harness.judging.asking import as_case, ask, llm_request
from harness.judging.audit import Audit, is_audit, load_audit
from harness.judging.layout import FORMAT
from harness.judging.prompt import labeling_prompt, reply_schema, template
from harness.judging.rows import Row, read_records, read_row, stored_row
from harness.judging.scoring import METHODS, score
from harness.judging.totals import sample_totals, summarise
from harness.judging.verification import verify_audit

_CALLS = ".calls.jsonl"
_TEMPERATURE, _MAX_TOKENS = 0.0, 2048


def judge(
    source: Any,
    model: ModelChoice | None = None,
    method: str = "hybrid",
    *,
    output: str | os.PathLike[str] | None = None,
    sample: int | None = None,
    temperature: float = _TEMPERATURE,
    max_tokens: int = _MAX_TOKENS,
    resume: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Audit:
    """Judge the answers of a rag trace, a file, a list or a DataFrame. `options` go to `harness.run`.

    An audit serves as `source` too. Unless a model is named, its stored replies are scored again and no call is made.
    Raises InputError before any call is made. A row whose judgement fails is "not assessed".
    """
    if (method := str(method).lower()) not in METHODS:
        raise unknown("method", method, METHODS)
    if isinstance(model, list | tuple) or isinstance(temperature, list | tuple):
        raise InputError("An audit has one model and one temperature. Call judge once for each.")
    if output:
        _check_output(Path(output), source, overwrite or (resume and Path(output).with_suffix(_CALLS).exists()))
        options |= {"output": Path(output).with_suffix(_CALLS)}
    earlier = _verified_audit(source)
    dataset, records = (earlier.metadata["dataset"], earlier.results) if earlier is not None else read_records(source)
    chosen = _chosen(len(records), sample)
    rows = [read_row(records[n], n + 1) if earlier is None else stored_row(records[n]) for n in chosen]
    if method == "rules":
        name, requests = None, [None] * len(rows)
    elif earlier is not None and earlier.metadata["model"] and model is None:
        if options.get("base_url") or (temperature, max_tokens) != (_TEMPERATURE, _MAX_TOKENS):
            raise InputError("Stored replies take no new settings. To ask a judge again, name it with --model.")
        name, requests = earlier.metadata["model"], [records[n]["llm_request"] for n in chosen]
    else:
        options |= {"temperature": temperature, "max_tokens": max_tokens, "resume": resume, "overwrite": overwrite}
        name, requests = _label(rows, model, options)
    results = [_result(number, *pair, method) for number, pair in enumerate(zip(rows, requests, strict=True), 1)]
    about = _metadata(dataset, method, name, results)
    content = {"format": FORMAT, "evaluation_metadata": about, **summarise(results), "detailed_results": results}
    audit = Audit(content | {"sha256": digest(content)})
    if output:
        audit.save(output)
    return audit


def _check_output(output: Path, source: Any, may_exist: bool) -> None:
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file, such as audit.json.")
    written = (output.resolve(), output.with_suffix(_CALLS).resolve())
    if isinstance(source, str | os.PathLike) and Path(source).resolve() in written:
        raise InputError(f"--output {output} would replace the answers themselves. Choose another name.")
    if output.suffix.lower() != ".json":
        raise InputError(f"An audit is JSON, so end its name in .json, not {output.name}.")
    if output.exists() and not may_exist:
        raise InputError(
            f"{output} exists. Finish it with --resume, replace it with --overwrite, or choose a new name."
        )


def _verified_audit(source: Any) -> Audit | None:
    """The audit that `source` is or names. An edited one must not come out with a new checksum."""
    audit = source if isinstance(source, Audit) else load_audit(source) if is_audit(source) else None
    if audit is not None and (faults := [check.reason for check in verify_audit(audit).checks if not check.passed]):
        raise InputError(f"That audit does not verify, so it cannot be judged again. {faults[0]}")
    return audit


def _chosen(count: int, sample: int | None) -> Sequence[int]:
    if not count:
        raise InputError("There are no answers to judge.")
    if sample is not None and not (isinstance(sample, int) and sample >= 1):
        raise InputError(f"sample must be a whole number from 1, not {sample!r}.")
    return sorted(random.Random(42).sample(range(count), min(sample or count, count)))


def _label(rows: list[Row], model: ModelChoice | None, options: dict[str, Any]) -> tuple[str | None, list[Any]]:
    """The judge's name, and each row's request. Identical rows, as a trace's repeats often are, share one call."""
    cases: dict[str, Record] = {}
    ids = []
    for number, row in enumerate(rows, 1):
        prompt = "" if row.problem else labeling_prompt(row)
        if prompt and prompt not in cases:
            cases[prompt] = as_case(str(number), template()["system_prompt"], prompt, reply_schema(row))
        ids.append(cases[prompt]["id"] if prompt else None)
    # In this order, prompts on the same documents are neighbours, and a server's cache serves what they share.
    ordered = [cases[prompt] for prompt in sorted(cases)]
    try:
        calls = {call["case_id"]: call for call in ask(ordered, model, 1, **options)} if cases else {}
    except KeyboardInterrupt:
        hint = "Run it again with --resume to finish." if "output" in options else ""
        raise KeyboardInterrupt(hint) from None
    name = next((call["model"] for call in calls.values()), None)
    return name, [llm_request(row, calls[key]) if key in calls else None for row, key in zip(rows, ids, strict=True)]


def _result(query_id: int, row: Row, request: Record | None, method: str) -> Record:
    return {
        "query_id": query_id,
        "question": row.question,
        "llm_response": row.response,
        "retrieved_documents": row.documents,
        **score(row, method, request),
        "ground_truth_scores": row.truth,
        "origin": row.origin,
        "document_sentences": row.document_sentences,
        "response_sentences": row.response_sentences,
        "llm_request": request,
    }


def _metadata(dataset: str, method: str, model: str | None, results: list[Record]) -> dict[str, Any]:
    request = next(filter(None, (result["llm_request"] for result in results)), None)
    return {
        "timestamp": datetime.now(UTC).isoformat(timespec="seconds"),
        "dataset": dataset,
        "method": method,
        **sample_totals(results),
        "model": request and model,
        "model_name": request and request["model"],
        "replies": request and ("replayed" if request["recorded"] else "live"),
        "driftlab_version": version("driftlab"),
    }
