"""Work an audit out again from its own texts and raw replies."""

import os
from collections.abc import Iterator
from importlib.metadata import version

from harness.checks import FAILED, PASSED, Check, Result
from harness.core.trace import Record
from harness.hashing import digest, text_sha256
from harness.judging.audit import Audit, load_audit
from harness.judging.prompt import material
from harness.judging.rows import Row, stored_row
from harness.judging.scoring import score
from harness.judging.totals import sample_totals, summarise

_MOST_SHOWN = 10


def verify_audit(audit: Audit | str | os.PathLike[str]) -> Result:
    """Passes when the file is as it was written and every score follows from the replies. It calls no model."""
    audit = audit if isinstance(audit, Audit) else load_audit(audit)
    rows = [stored_row(result) for result in audit.results]
    pairs = list(zip(rows, audit.results, strict=True))
    again = [result | score(row, audit.metadata["method"], result["llm_request"]) for row, result in pairs]
    changed = [fault for pair in zip(audit.results, again, strict=True) for fault in _changed_scores(*pair)]
    if changed and audit.metadata["driftlab_version"] != version("driftlab"):
        changed.insert(0, f"driftlab {audit.metadata['driftlab_version']} wrote it, and its rules may differ")
    unsealed = {name: part for name, part in audit.content.items() if name != "sha256"}
    edits = [] if digest(unsealed) == audit.content["sha256"] else ["the checksum does not match"]
    totals = list(_changed_totals(audit, again))
    return Result(
        (
            _check("checksum", edits, "The file is as it was written.", "The file was edited."),
            _check(
                "requests",
                [fault for pair in pairs for fault in _changed_texts(*pair)],
                "Each stored request shows its row's question, documents and answer.",
                "A row is not what was judged.",
            ),
            _check("scores", changed, f"All {len(rows):,} rows score the same again.", "A score does not follow."),
            _check("totals", totals, "The stated totals follow from the stored replies.", "A total is wrong."),
        )
    )


def _check(name: str, faults: list[str], if_sound: str, if_faulty: str) -> Check:
    if len(faults) > _MOST_SHOWN:
        faults = [*faults[:_MOST_SHOWN], f"and {len(faults) - _MOST_SHOWN:,} more"]
    return Check(name, FAILED, if_faulty, tuple(faults)) if faults else Check(name, PASSED, if_sound)


def _changed_texts(row: Row, result: Record) -> Iterator[str]:
    stored = result | (request := result["llm_request"] or {})
    wanted: Record = {"document_sentences": row.document_sentences, "response_sentences": row.response_sentences}
    if request:
        wanted |= {"query": row.question, "context_documents": row.documents, "llm_response": row.response}
    faults = [name for name, value in wanted.items() if stored[name] != value]
    if request and not request["labeling_prompt"].endswith(material(row)):
        faults.append("labeling_prompt")
    if request and text_sha256(request["full_llm_response"]) != request["response_hash"]:
        faults.append("full_llm_response")
    return (f"query {result['query_id']}: {name} does not match" for name in faults)


def _changed_scores(stored: Record, again: Record) -> Iterator[str]:
    for name, value in again["metrics"].items():
        if stored["metrics"][name] != value:
            yield f"query {stored['query_id']}: {name} is {stored['metrics'][name]}, but works out as {value}"
    for name in ("status", "labels"):
        if stored[name] != again[name]:
            yield f"query {stored['query_id']}: the stored {name} and the recomputed {name} differ"


def _changed_totals(audit: Audit, again: list[Record]) -> Iterator[str]:
    wanted = dict.fromkeys(("rmse_metrics", "auc_metrics")) | summarise(again) | sample_totals(again)
    stored = audit.content | audit.metadata
    for name, value in wanted.items():
        if stored.get(name) != value:
            yield f"{name} is {stored.get(name)}, but works out as {value}"
    if [result["query_id"] for result in again] != list(range(1, len(again) + 1)):
        yield "the query_ids do not run from 1 in order"
