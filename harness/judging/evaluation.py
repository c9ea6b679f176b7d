"""`judge`: from a user's answers to an audit."""

import os
import random
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness.core.trace import Record
from harness.errors import InputError, unknown
from harness.hashing import digest
from harness.judging.accuracy import ASSESSED, summarise
from harness.judging.asking import as_case, ask, llm_request
from harness.judging.audit import Audit
from harness.judging.layout import FORMAT
from harness.judging.prompt import labeling_prompt, reply_schema, template
from harness.judging.rows import Row, read_records, read_row
from harness.judging.scoring import METHODS, score
from harness.models.choose import ModelChoice

_CALLS = ".calls.jsonl"


def judge(
    source: Any,
    model: ModelChoice | None = None,
    method: str = "hybrid",
    *,
    output: str | os.PathLike[str] | None = None,
    sample: int | None = None,
    temperature: float = 0.0,
    max_tokens: int = 2048,
    resume: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Audit:
    """Judge the answers of a rag trace, a file, a list or a DataFrame. `options` go to `harness.run`.

    Raises InputError before any call is made. A row whose judgement fails is "not assessed".
    """
    if (method := str(method).lower()) not in METHODS:
        raise unknown("method", method, METHODS)
    if isinstance(model, list | tuple) or isinstance(temperature, list | tuple):
        raise InputError("An audit has one model and one temperature. Call judge once for each.")
    if output:
        _check_output(Path(output), source, overwrite or (resume and Path(output).with_suffix(_CALLS).exists()))
        options |= {"output": Path(output).with_suffix(_CALLS)}
    dataset, records = read_records(source)
    rows = [read_row(records[index], index + 1) for index in _chosen(len(records), sample)]
    calls: Sequence[Record | None] = [None] * len(rows)
    if method != "rules":
        options |= {"temperature": temperature, "max_tokens": max_tokens, "resume": resume, "overwrite": overwrite}
        calls = _label(rows, model, options)
    results = [_result(number, *pair, method) for number, pair in enumerate(zip(rows, calls, strict=True), 1)]
    about = _metadata(dataset, method, results, next(filter(None, calls), None))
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
    if output.exists() and not may_exist:
        raise InputError(
            f"{output} exists. Finish it with --resume, replace it with --overwrite, or choose a new name."
        )


def _chosen(count: int, sample: int | None) -> Sequence[int]:
    if not count:
        raise InputError("There are no answers to judge.")
    if sample is not None and not (isinstance(sample, int) and sample >= 1):
        raise InputError(f"sample must be a whole number from 1, not {sample!r}.")
    return sorted(random.Random(42).sample(range(count), min(sample or count, count)))


def _label(rows: list[Row], model: ModelChoice | None, options: dict[str, Any]) -> list[Record | None]:
    """Each row's call. Identical rows, as a trace's repeats often are, share one."""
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
    return [calls.get(case_id) for case_id in ids]


def _result(query_id: int, row: Row, call: Record | None, method: str) -> Record:
    request = call and llm_request(row, call)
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


def _metadata(dataset: str, method: str, results: list[Record], call: Record | None) -> dict[str, Any]:
    assessed = sum(result["status"] == ASSESSED for result in results)
    return {
        "timestamp": datetime.now(UTC).isoformat(timespec="seconds"),
        "dataset": dataset,
        "method": method,
        "total_samples": len(results),
        "assessed_samples": assessed,
        "not_assessed_samples": len(results) - assessed,
        "model": call and call["model"],
        "model_name": call and call["model_identity"]["name"],
        "replies": call and ("replayed" if call["recorded"] else "live"),
        "driftlab_version": version("driftlab"),
    }
