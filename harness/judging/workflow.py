"""`judge`: from a user's answers to an audit."""

import os
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec import UNSET, structs

from harness.core.evidence import kind_of, sealed
from harness.core.judge import Judge, choose_judge
from harness.core.model import ModelChoice, default_model
from harness.core.trace import Record
from harness.errors import InputError, unknown
from harness.hashing import as_text
from harness.judging.asking import Asker, check_options
from harness.judging.audit import Audit, load_audit
from harness.judging.hybrid import question_claims
from harness.judging.labelling import LABELLING_SETTINGS, ask_for_labels
from harness.judging.labels import THRESHOLD
from harness.judging.layout import FORMAT, AuditRow, Method
from harness.judging.rows import read_records, read_row
from harness.judging.scoring import score
from harness.judging.support import WEIGHTS
from harness.judging.totals import sample_totals, summarise
from harness.options import check_ranges
from harness.paths import Source, output_path
from harness.tasks.rows import by_lot

_CALLS = ".calls.jsonl"
_HOW_TO_RESUME = "The replies so far are saved. Run it again with --resume to finish."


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
    """Judge the answers of a rag trace, a file, a list or a DataFrame. `options` are the model options of `run`.

    `claims` is how many of each answer's weakest claims the hybrid asks about; by default, one to three.
    An audit serves as `source` too. Unless a model is named, its stored replies are scored again and no call is made.
    Raises InputError before any call is made. A row whose judgement fails is "not assessed".
    """
    method = str(method).lower()
    settings = {"temperature": temperature, "max_tokens": max_tokens}
    options |= {name: value for name, value in settings.items() if value is not None}
    _check_choices(method, model, claims, options)
    check_ranges(sample=sample, claims=claims)
    path = _audit_path(output, source, overwrite, resume)
    earlier = _verified_audit(source)
    dataset, rows = _read_rows(source, earlier, sample)
    unfinished = _unfinished_rows(path, rows, method) if resume else []

    before = {} if earlier is None else earlier.metadata
    about: Record = {"dataset": dataset, "method": method, "threshold": THRESHOLD}
    if method == "hybrid":
        claims = claims or before.get("claims")
        about |= {"weights": structs.asdict(WEIGHTS), "claims": claims}

    if before.get("model") and model is None and method != "rules":
        _check_stored_replies_serve(rows, method, options)
        about["model"] = before["model"]
        return _audit([score(row, method, claims) for row in rows], about, path)

    rows = [structs.replace(row, llm_request=None, judgements=UNSET) for row in rows]
    model = model or os.environ.get("DRIFTLAB_JUDGE") or default_model("local:granite")
    if method == "hybrid":
        answered = [judgement for row in unfinished for judgement in row.judgements or ()]
        return _hybrid_audit(rows, choose_judge(model, options, answered), about, path)
    if method == "llm":
        asker = Asker(model, LABELLING_SETTINGS | options)
        about["model"] = asker.model.name
        rows = _labelled(rows, asker, path, resume=resume, overwrite=overwrite)
    return _audit([score(row, method) for row in rows], about, path)


def _check_choices(method: str, model: object, claims: int | None, options: Record) -> None:
    if method not in get_args(Method):
        raise unknown("method", method, get_args(Method))
    if isinstance(model, list | tuple) or isinstance(options.get("temperature"), list | tuple):
        raise InputError("An audit has one model and one temperature. Call judge once for each.")
    if claims is not None and method != "hybrid":
        raise InputError("claims goes with the hybrid method.")
    check_options(options)


def _audit_path(output: Source | None, source: Any, overwrite: bool, resume: bool) -> Path | None:
    if not output:
        if resume:
            raise InputError("To resume, name the audit with --output.")
        return None
    may_exist = overwrite or (resume and kind_of(Path(output).expanduser()) == "audit")
    advice = "Finish it with --resume, replace it with --overwrite"
    path = output_path(output, may_exist, (".json",), [source], advice)
    output_path(path.with_suffix(_CALLS), True, inputs=[source])
    return path


def _verified_audit(source: Any) -> Audit | None:
    """The audit that `source` is or names. An edited one must not come out with a new seal."""
    if isinstance(source, str | os.PathLike) and kind_of(Path(source)) == "audit":
        source = load_audit(source)
    if not isinstance(source, Audit):
        return None
    source.require_sound("be judged again")
    return source


def _read_rows(source: Any, earlier: Audit | None, sample: int | None) -> tuple[str, list[AuditRow]]:
    """The name of the data set, and the chosen rows, numbered from 1."""
    if earlier is None:
        dataset, records = read_records(source)
        rows = [read_row(records[place], place + 1) for place in _chosen(records, sample)]
    else:
        dataset, stored = earlier.metadata["dataset"], earlier.rows
        rows = [stored[place] for place in _chosen(earlier.results, sample)]
    return dataset, [structs.replace(row, query_id=number) for number, row in enumerate(rows, 1)]


def _chosen(records: Sequence[Record], sample: int | None) -> Sequence[int]:
    if not records:
        raise InputError("There are no answers to judge.")
    if sample is None:
        return range(len(records))
    seen: Counter[str] = Counter()
    marks = []
    for record in records:
        texts = as_text([as_text(record.get(name)) for name in ("question", "response", "llm_response")])
        seen[texts] += 1  # each twin draws its own lot
        marks.append((texts, seen[texts]))
    return sorted(by_lot(marks)[:sample])


def _unfinished_rows(path: Path | None, rows: list[AuditRow], method: str) -> list[AuditRow]:
    """Those of the audit that is taken up, with the replies that were paid for."""
    audit = _verified_audit(path)
    if audit is None:
        return []
    stored = audit.rows
    if audit.metadata["method"] != method or list(map(_texts, stored)) != list(map(_texts, rows)):
        raise InputError(f"{path} is an audit of other answers, or by another method. Choose a new --output.")
    return stored


def _texts(row: AuditRow) -> tuple[object, ...]:
    return row.question, row.documents, row.response


def _check_stored_replies_serve(rows: list[AuditRow], method: str, options: Record) -> None:
    if any(options.get(name) is not None for name in ("temperature", "max_tokens", "base_url")):
        raise InputError("Stored replies take no new settings. To ask a judge again, name it with --model.")
    if method == "llm" and rows[0].judgements is not UNSET:
        raise InputError("That audit holds no model's labels for --method llm. Name a model with --model.")


def _hybrid_audit(rows: list[AuditRow], judge: Judge, about: Record, path: Path | None) -> Audit:
    about["model"] = judge.name
    try:
        judged = question_claims(rows, judge, about["claims"])
    except KeyboardInterrupt:
        if not (path and judge.known):
            raise
        so_far = Judge(judge.known.values())
        _audit(question_claims(rows, so_far, about["claims"]), about, path)
        raise KeyboardInterrupt(_HOW_TO_RESUME) from None
    return _audit(judged, about, path)


def _labelled(rows: list[AuditRow], asker: Asker, path: Path | None, **saving: bool) -> list[AuditRow]:
    if path is None:
        return ask_for_labels(rows, asker)
    try:
        return ask_for_labels(rows, asker, output=path.with_suffix(_CALLS), **saving)
    except KeyboardInterrupt:
        raise KeyboardInterrupt(_HOW_TO_RESUME) from None


def _audit(rows: list[AuditRow], about: Record, path: Path | None) -> Audit:
    metadata = {"timestamp": datetime.now(UTC).isoformat(timespec="seconds"), **about, **sample_totals(rows)}
    request = next((row.llm_request for row in rows if row.llm_request), None)
    if request:
        metadata["model_name"] = request["model"].removeprefix("recorded:")
        metadata["replies"] = "replayed" if request["recorded"] else "live"
    else:
        metadata |= dict.fromkeys(("model", "model_name", "replies"))
    metadata["driftlab_version"] = version("driftlab")
    results = msgspec.json.decode(msgspec.json.encode(rows))
    content = {"format": FORMAT, "evaluation_metadata": metadata, **summarise(rows), "detailed_results": results}
    audit = Audit(sealed(content))
    if path:
        audit.save(path, overwrite=True)  # `_audit_path` has refused to replace anything unasked
    return audit
