"""The audit file, and how it shows itself."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check, Result
from harness.core.evidence import Evidence
from harness.core.stats import rate
from harness.core.trace import Record
from harness.display import Block, Shown, Table, shortened
from harness.errors import InputError
from harness.hashing import to_json
from harness.judging.labels import MEASURES, answer_key, document_key
from harness.judging.layout import FORMAT, check_layout
from harness.judging.scoring import ASSESSED
from harness.paths import replacing
from harness.tables import read_text

if TYPE_CHECKING:
    import pandas as pd

# driftlab's own aim for a judge.
AUC_AIM = 0.85
_MOST_SHOWN = 5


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
    def result(self) -> Result:
        """Whether every row was judged, every answer is supported, and the judge matches any ground truth."""
        checks = (self._judged(), self._adherence())
        if "auc_metrics" in self.content:
            return Result((*checks, self._accuracy()))
        return Result(checks, ("judge accuracy",))

    @property
    def verification(self) -> Result:
        from harness.judging.verification import verify_audit

        return verify_audit(self)

    @property
    def complete(self) -> bool:
        """Whether there were rows, and every one was assessed."""
        return bool(self.results) and self._judged().passed

    @property
    def recorded(self) -> bool:
        return self.metadata["replies"] == "replayed"

    def to_dict(self) -> dict[str, Any]:
        return self.content

    def to_json(self) -> bytes:
        return to_json(self.content, orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the audit file."""
        with replacing(Path(path)) as scratch:
            scratch.write_bytes(self.to_json())

    def to_frame(self) -> "pd.DataFrame":
        """One row per answer, with each measure and, as `true_relevance` and so on, any ground truth."""
        import pandas as pd

        rows = [
            {name: result[name] for name in ("query_id", "question", "llm_response", "status", "reason")}
            | {name: value for name, value in result["origin"].items() if name in ("id", "kind", "case_id", "repeat")}
            | result["metrics"]
            | {f"true_{name}": value for name, value in result["ground_truth_scores"].items()}
            for result in self.results
        ]
        return pd.DataFrame(rows).astype(dict.fromkeys(MEASURES, float)).set_index("query_id")

    def find(self, query_id: int) -> Record:
        """One answer's entry in `detailed_results`."""
        if not (isinstance(query_id, int) and 1 <= query_id <= len(self.results)):
            raise InputError(f"There is no query_id {query_id!r}. They run from 1 to {len(self.results)}.")
        return self.results[query_id - 1]

    def explain(self, query_id: int) -> "Explanation":
        """One answer's sentences with their labels."""
        return Explanation(self.find(query_id))

    def blocks(self) -> list[Block]:
        about, totals = self.metadata, self.content
        how = {"live": "LIVE replies of", "replayed": "replies REPLAYED from a recording of"}.get(about["replies"])
        source = f"{how} {about['model_name']}" if how else "no model replied"
        heading = f"{about['dataset']}: {about['total_samples']:,} answers, judged by {about['method']}; {source}."
        counts = totals["sample_counts"]
        columns = {"mean": "aggregate_metrics", "RMSE": "rmse_metrics", "AUC": "auc_metrics"}
        columns = {label: part for label, part in columns.items() if part in totals and part in counts}
        rows = [
            [name, *(_figure(totals[part].get(name), counts[part].get(name)) for part in columns.values())]
            for name in MEASURES
        ]
        return [heading, Table(["measure", *(f"{label} (answers)" for label in columns)], rows), *self.result.blocks()]

    def _judged(self) -> Check:
        reasons = Counter(result["reason"] for result in self.results if result["status"] != ASSESSED)
        if not reasons:
            return Check("judged", PASSED, f"All {len(self.results):,} answers were assessed.")
        evidence = tuple(f"{count} x {shortened(str(why), 300)}" for why, count in reasons.most_common(_MOST_SHOWN))
        return Check("judged", NOT_ASSESSED, f"{reasons.total():,} of {len(self.results):,} not assessed.", evidence)

    def _adherence(self) -> Check:
        assessed = [result for result in self.results if result["status"] == ASSESSED]
        share = rate(sum(result["metrics"]["adherence"] == 1 for result in assessed), len(assessed))
        reason = f"{share.count:,.0f} of {share.total:,} judged supported: {share}." if share else "Nothing was judged."
        if faulty := [result for result in self.results if result["metrics"]["adherence"] == 0]:
            return Check("adherence", FAILED, reason, tuple(map(_fault, faulty[:_MOST_SHOWN])))
        if not any(result["metrics"]["utilization"] for result in assessed):
            # Refusing every question makes no false claim, and is no pass.
            return Check("adherence", NOT_ASSESSED, "No answer draws on the documents." if share else reason)
        return Check("adherence", PASSED, reason)

    def _accuracy(self) -> Check:
        area, note = self.content["auc_metrics"]["adherence"], self.content["notes"].get("auc_metrics", "")
        if area is None:
            return Check("judge accuracy", WARNING, f"The judge's AUC is unknown. {note}")
        reason = f"Adherence AUC is {area:.3f}; chance is 0.5, and driftlab's own aim is {AUC_AIM}. {note}"
        return Check("judge accuracy", PASSED if area >= AUC_AIM else WARNING, reason.strip())


@dataclass(frozen=True, repr=False)
class Explanation(Shown):
    """One answer's sentences, and those of its documents, with their labels."""

    result: Record

    def blocks(self) -> list[Block]:
        result, labels = self.result, self.result["labels"]
        scores = ", ".join(f"{name} {_figure(result['metrics'][name])}" for name in MEASURES)
        blocks: list[Block] = [f"Question {result['query_id']}: {result['question']}"]
        if not labels:
            return [*blocks, f"Answer: {result['llm_response']}", f"Not assessed. {result['reason']}"]
        marks = {
            "relevant": set(labels["relevant"]),
            "used": {k for it in labels["answer"].values() for k in it["uses"]},
        }
        context = (sentence for sentences in result["document_sentences"] for sentence in sentences)
        keyed = {document_key(position): sentence for position, sentence in enumerate(context)}
        documents = [[key, text, *("yes" * (key in keys) for keys in marks.values())] for key, text in keyed.items()]
        answer = [
            [key, text, "yes" if it["supported"] else "NO", " ".join(it["uses"]), it["by"], it["reason"]]
            for key, text, it in _verdicts(result)
        ]
        return [
            *blocks,
            Table(["key", "document sentence", *marks], documents),
            Table(["key", "answer sentence", "supported", "uses", "by", "reason"], answer),
            f"Scores: {scores}.",
        ]


def _verdicts(result: Record) -> Iterator[tuple[str, str, Record]]:
    verdicts = result["labels"]["answer"] if result["labels"] else {}
    keyed = ((answer_key(position), sentence) for position, sentence in enumerate(result["response_sentences"]))
    return ((key, sentence, verdicts[key]) for key, sentence in keyed if key in verdicts)


def _fault(result: Record) -> str:
    found = (sentence for _, sentence, it in _verdicts(result) if not it["supported"])
    return f"{result['query_id']}: {shortened(next(found, result['llm_response']), 200)}"


def _figure(value: float | None, count: int | None = None) -> str:
    return "-" if value is None else f"{value:.2f}" + (f" ({count:,})" if count else "")


def is_audit(source: object) -> bool:
    """Whether `source` names an audit file, going by its opening."""
    if not (isinstance(source, str | os.PathLike) and Path(source).is_file()):
        return False
    with Path(source).open("rb") as file:
        return b'"evaluation_metadata"' in file.read(1000)


def load_audit(path: str | os.PathLike[str]) -> Audit:
    """Read an audit file. `verify_audit` says whether its scores still follow from its replies."""
    name = Path(path).name
    try:
        content = orjson.loads(read_text(Path(path)))
    except orjson.JSONDecodeError as error:
        raise InputError(f"{name} is not a whole audit file: its JSON breaks at line {error.lineno}.") from None
    if not (isinstance(content, dict) and "evaluation_metadata" in content):
        raise InputError(f"{name} is not an audit file. `driftlab judge FILE --output A.json` writes one.")
    if isinstance(content.get("format"), int) and content["format"] > FORMAT:
        raise InputError(f"{name} was written by a newer driftlab. Upgrade to read it.")
    check_layout(content, name)
    return Audit(content)
