"""The audit file, and how it shows itself."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import orjson

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check, Result
from harness.core.evidence import Evidence, read_document, save_document
from harness.core.stats import rate
from harness.core.trace import Record
from harness.display import Block, Table, counted, shortened
from harness.errors import InputError, refuse_newer
from harness.hashing import to_json
from harness.judging.explanation import FAULT_COLUMNS, LabelledSentences, fault_cells, two_places
from harness.judging.labels import MEASURES
from harness.judging.layout import ASSESSED, FORMAT, AuditFile, AuditRow
from harness.judging.totals import balanced_accuracy, truth_pairs
from harness.judging.verification import soundness, verified
from harness.paths import Source

if TYPE_CHECKING:
    import pandas as pd

# driftlab's own aims for a judge.
AUC_AIM, ACCURACY_AIM = 0.85, 0.7
_MOST_SHOWN = 5
_HEADINGS = {"aggregate_metrics": "mean", "rmse_metrics": "RMSE", "auc_metrics": "AUC"}


@dataclass(frozen=True, repr=False)
class Audit(Evidence):
    """A judge's labels and scores for each answer, and the replies behind them. `content` is the file's JSON."""

    title = "Judge audit"

    content: dict[str, Any]

    @property
    def metadata(self) -> dict[str, Any]:
        return self.content["evaluation_metadata"]

    @property
    def results(self) -> list[Record]:
        return self.content["detailed_results"]

    @property
    def rows(self) -> list[AuditRow]:
        return msgspec.convert(self.results, list[AuditRow])

    @property
    def result(self) -> Result:
        """Whether every row was judged, every answer is supported, and any ground truth agrees."""
        rows = self.rows
        checks = [check for check in soundness(self.content) if not check.passed]
        checks += [_judged(rows), _adherence(rows)]
        if any("adherence" in row.truth for row in rows):
            return Result((*checks, _ground_truth(rows), _accuracy(rows, self.content)))
        return Result(tuple(checks), ("judge accuracy",))

    @property
    def verification(self) -> Result:
        return verified(self.content)

    @property
    def complete(self) -> bool:
        """Whether there were rows, and every one was assessed."""
        return bool(self.results) and _judged(self.rows).passed

    @property
    def recorded(self) -> bool:
        return self.metadata["replies"] == "replayed"

    def require_sound(self, to: str) -> None:
        # Unlike `verification`, this does not read the answers again.
        if faults := [check.reason for check in soundness(self.content) if not check.passed]:
            raise InputError(f"The audit does not verify, so it cannot {to}. {faults[0]}")

    def to_dict(self) -> dict[str, Any]:
        return self.content

    def to_json(self) -> bytes:
        return to_json(self.content, orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)

    def save(self, path: Source, overwrite: bool = False) -> None:
        """Write the audit file."""
        save_document(Path(path), self.content, overwrite)

    def to_frame(self) -> "pd.DataFrame":
        """One row per answer, with its support, each measure and, as `true_relevance` and so on, any ground truth."""
        import pandas as pd

        lines = [
            {"query_id": row.query_id, "question": row.question, "llm_response": row.response}
            | {"status": row.status, "reason": row.reason}
            | {name: value for name, value in row.origin.items() if name in ("id", "kind", "case_id", "repeat")}
            | {"support": row.score, **row.metrics}
            | {f"true_{name}": value for name, value in row.truth.items()}
            for row in self.rows
        ]
        return pd.DataFrame(lines).astype(dict.fromkeys(("support", *MEASURES), float)).set_index("query_id")

    def find(self, query_id: int) -> Record:
        """One answer's entry in `detailed_results`."""
        if not (isinstance(query_id, int) and 1 <= query_id <= len(self.results)):
            raise InputError(f"There is no query_id {query_id!r}. They run from 1 to {len(self.results)}.")
        return self.results[query_id - 1]

    def row(self, query_id: int) -> AuditRow:
        return msgspec.convert(self.find(query_id), AuditRow)

    def explain(self, query_id: int) -> LabelledSentences:
        """One answer's sentences with their labels."""
        return LabelledSentences(self.row(query_id))

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [_heading(self.metadata), _measures(self.content), *self.result.blocks()]
        failed = sorted((row for row in self.rows if row.adherence == 0), key=lambda row: row.support or 0)
        if failed:
            worst = Table(FAULT_COLUMNS, list(map(fault_cells, failed[:_MOST_SHOWN])))
            blocks += ["The least supported answers:", worst]
        return blocks


def _heading(about: Record) -> str:
    how = {"live": "LIVE replies of", "replayed": "replies REPLAYED from a recording of"}.get(about["replies"])
    source = f"{how} {about['model_name']}" if how else "no model replied"
    heading = f"{about['dataset']}: {about['total_samples']:,} answers, judged by {about['method']}; {source}."
    if "threshold" in about:
        heading += f" An answer passes from a support of {about['threshold']}."
    return heading


def _measures(content: Record) -> Table:
    counts = content["sample_counts"]
    parts = [part for part in _HEADINGS if part in content and part in counts]
    lines = []
    for name in MEASURES:
        figures = [(two_places(content[part].get(name)), counts[part].get(name)) for part in parts]
        lines.append([name, *(f"{text} ({count:,})" if count and text != "-" else text for text, count in figures)])
    return Table(["measure", *(f"{_HEADINGS[part]} (answers)" for part in parts)], lines)


def _judged(rows: list[AuditRow]) -> Check:
    reasons = Counter(row.reason for row in rows if row.status != ASSESSED)
    if not reasons:
        return Check("judged", PASSED, f"All {len(rows):,} answers were assessed.")
    evidence = tuple(f"{count} x {shortened(str(why), 300)}" for why, count in reasons.most_common(_MOST_SHOWN))
    return Check("judged", NOT_ASSESSED, f"{reasons.total():,} of {len(rows):,} not assessed.", evidence)


def _adherence(rows: list[AuditRow]) -> Check:
    assessed = [row for row in rows if row.status == ASSESSED]
    share = rate(sum(row.adherence == 1 for row in assessed), len(assessed))
    reason = f"{share.count:,.0f} of {share.total:,} judged supported: {share}." if share else "Nothing was judged."
    if any(row.adherence == 0 for row in rows):
        return Check("adherence", FAILED, reason)
    if not any(row.metrics["utilization"] for row in assessed):
        # Refusing every question makes no false claim, and is no pass.
        return Check("adherence", NOT_ASSESSED, "No answer draws on the documents." if share else reason)
    return Check("adherence", PASSED, reason)


def _ground_truth(rows: list[AuditRow]) -> Check:
    marked = [row for row in rows if row.truth.get("adherence", 1) < 1]
    if not marked:
        return Check("ground truth", PASSED, "The labels mark no answer as unsupported.")
    # Those that the judge passed come first, as nothing else shows them.
    marked.sort(key=lambda row: row.adherence != 1)
    evidence = tuple(f"{row.query_id}: {shortened(row.response, 200)}" for row in marked[:_MOST_SHOWN])
    return Check("ground truth", FAILED, f"The labels mark {counted(len(marked), 'answer')} unsupported.", evidence)


def _accuracy(rows: list[AuditRow], content: Record) -> Check:
    accuracy = balanced_accuracy(truth_pairs([row for row in rows if row.status == ASSESSED], "adherence"))
    area = content.get("auc_metrics", {}).get("adherence")
    note = content["notes"].get("auc_metrics", "")
    if accuracy is None:
        return Check("judge accuracy", NOT_ASSESSED, note)
    reason = (
        f"AUC is {two_places(area)} and balanced accuracy {accuracy:.2f}. Chance is 0.5, and driftlab's own aims are "
        f"{AUC_AIM} and {ACCURACY_AIM}. {note}"
    ).strip()
    if accuracy < ACCURACY_AIM or (area is not None and area < AUC_AIM):
        return Check("judge accuracy", FAILED, f"The labels contradict the judge. {reason}")
    return Check("judge accuracy", WARNING if area is None else PASSED, reason)


def verify_audit(audit: Audit | Source) -> Result:
    """Passes when the file is as it was written and every score follows from what it stores. It calls no model."""
    return (audit if isinstance(audit, Audit) else load_audit(audit)).verification


def load_audit(path: Source) -> Audit:
    """Read an audit file. `verify_audit` says whether its scores follow from its replies."""
    content, name = read_document(Path(path)), Path(path).name
    if "evaluation_metadata" not in content:
        raise InputError(f"{name} is not an audit file. `driftlab judge FILE --output A.json` writes one.")
    refuse_newer(content.get("format"), FORMAT, name)
    try:
        msgspec.convert(content, AuditFile)
    except msgspec.ValidationError as error:
        raise InputError(f"{name} is not laid out as an audit file: {error}.") from None
    return Audit(content)
