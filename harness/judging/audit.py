"""The audit file, and how it shows itself."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import orjson

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check, Result
from harness.core.evidence import Evidence, Source, read_document, save_document
from harness.core.stats import rate
from harness.core.trace import Record
from harness.display import Block, Shown, Table, counted, shortened
from harness.errors import InputError
from harness.hashing import to_json
from harness.judging.labels import MEASURES, answer_key, document_keys
from harness.judging.layout import FORMAT, LabellingRequest, Layout
from harness.judging.scoring import ASSESSED
from harness.judging.totals import balanced_accuracy, truth_pairs
from harness.judging.verification import soundness, verified

if TYPE_CHECKING:
    import pandas as pd

# driftlab's own aims for a judge.
AUC_AIM, ACCURACY_AIM = 0.85, 0.7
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
        """Whether every row was judged, every answer is supported, and any ground truth agrees."""
        checks = [check for check in soundness(self.content) if not check.passed]
        checks += [self._judged(), self._adherence()]
        if any("adherence" in result["ground_truth_scores"] for result in self.results):
            return Result((*checks, self._ground_truth(), self._accuracy()))
        return Result(tuple(checks), ("judge accuracy",))

    @property
    def verification(self) -> Result:
        return verified(self.content)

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

    def save(self, path: Source, overwrite: bool = False) -> None:
        """Write the audit file."""
        save_document(Path(path), self.content, overwrite)

    def to_frame(self) -> "pd.DataFrame":
        """One row per answer, with its support, each measure and, as `true_relevance` and so on, any ground truth."""
        import pandas as pd

        rows = [
            {name: result[name] for name in ("query_id", "question", "llm_response", "status", "reason")}
            | {name: value for name, value in result["origin"].items() if name in ("id", "kind", "case_id", "repeat")}
            | {"support": result.get("support", result["metrics"]["adherence"])}
            | result["metrics"]
            | {f"true_{name}": value for name, value in result["ground_truth_scores"].items()}
            for result in self.results
        ]
        return pd.DataFrame(rows).astype(dict.fromkeys(("support", *MEASURES), float)).set_index("query_id")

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
        if "threshold" in about:
            heading += f" An answer passes from a support of {about['threshold']}."
        counts = totals["sample_counts"]
        columns = {"mean": "aggregate_metrics", "RMSE": "rmse_metrics", "AUC": "auc_metrics"}
        columns = {label: part for label, part in columns.items() if part in totals and part in counts}
        rows = [
            [name, *(_figure(totals[part].get(name), counts[part].get(name)) for part in columns.values())]
            for name in MEASURES
        ]
        table = Table(["measure", *(f"{label} (answers)" for label in columns)], rows)
        return [heading, table, *self.result.blocks(), *self._worst()]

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
        if any(result["metrics"]["adherence"] == 0 for result in self.results):
            return Check("adherence", FAILED, reason)
        if not any(result["metrics"]["utilization"] for result in assessed):
            # Refusing every question makes no false claim, and is no pass.
            return Check("adherence", NOT_ASSESSED, "No answer draws on the documents." if share else reason)
        return Check("adherence", PASSED, reason)

    def _ground_truth(self) -> Check:
        marked = [it for it in self.results if it["ground_truth_scores"].get("adherence", 1) < 1]
        if not marked:
            return Check("ground truth", PASSED, "The labels mark no answer as unsupported.")
        # Those that the judge passed come first, as nothing else shows them.
        marked.sort(key=lambda result: result["metrics"]["adherence"] != 1)
        evidence = tuple(f"{it['query_id']}: {shortened(it['llm_response'], 200)}" for it in marked[:_MOST_SHOWN])
        return Check("ground truth", FAILED, f"The labels mark {counted(len(marked), 'answer')} unsupported.", evidence)

    def _accuracy(self) -> Check:
        pairs = truth_pairs([result for result in self.results if result["status"] == ASSESSED], "adherence")
        area = self.content.get("auc_metrics", {}).get("adherence")
        accuracy, note = balanced_accuracy(pairs), self.content["notes"].get("auc_metrics", "")
        if accuracy is None:
            return Check("judge accuracy", NOT_ASSESSED, note)
        reason = (
            f"AUC is {_figure(area)} and balanced accuracy {accuracy:.2f}. Chance is 0.5, and driftlab's own aims are "
            f"{AUC_AIM} and {ACCURACY_AIM}. {note}"
        ).strip()
        if accuracy < ACCURACY_AIM or (area is not None and area < AUC_AIM):
            return Check("judge accuracy", FAILED, f"The labels contradict the judge. {reason}")
        return Check("judge accuracy", WARNING if area is None else PASSED, reason)

    def _worst(self) -> list[Block]:
        failed = [result for result in self.results if result["metrics"]["adherence"] == 0]
        rows = [_fault(result) for result in sorted(failed, key=lambda it: it.get("support") or 0)[:_MOST_SHOWN]]
        table = Table(["query id", "question", "unsupported sentence", "nearest source", "reason"], rows)
        return ["The least supported answers:", table] if rows else []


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
        keyed = _document_sentences(result)
        documents = [
            [key, text, *("yes" if key in keys else "" for keys in marks.values())] for key, text in keyed.items()
        ]
        answer = [
            [key, text, _said(it), " ".join(it["uses"]), it["by"], it["reason"]] for key, text, it in _verdicts(result)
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


def _document_sentences(result: Record) -> dict[str, str]:
    context = [sentence for sentences in result["document_sentences"] for sentence in sentences]
    return dict(zip(document_keys(range(len(context))), context, strict=True))


def _said(verdict: Record) -> str:
    word = "yes" if verdict["supported"] else "NO"
    return word if verdict.get("support") is None else f"{word} ({verdict['support']:.2f})"


def _fault(result: Record) -> list[object]:
    """A row of the table of worst answers."""
    failed = [(sentence, it) for _, sentence, it in _verdicts(result) if not it["supported"]]
    whole = result["llm_response"], {"uses": [], "reason": result["reason"]}
    sentence, verdict = min(failed, key=lambda pair: pair[1].get("support") or 0, default=whole)
    sources = _document_sentences(result)
    source = " ".join(sources.get(key, "") for key in verdict["uses"]) or "none"
    texts = (result["question"], sentence, source, verdict["reason"] or "The judge marks it unsupported.")
    return [result["query_id"], *(shortened(text, 200) for text in texts)]


def _figure(value: float | None, count: int | None = None) -> str:
    return "-" if value is None else f"{value:.2f}" + (f" ({count:,})" if count else "")


def verify_audit(audit: Audit | Source) -> Result:
    """Passes when the file is as it was written and every score follows from what it stores. It calls no model."""
    return (audit if isinstance(audit, Audit) else load_audit(audit)).verification


def load_audit(path: Source) -> Audit:
    """Read an audit file. `verify_audit` says whether its scores follow from its replies."""
    content, name = read_document(Path(path)), Path(path).name
    if "evaluation_metadata" not in content:
        raise InputError(f"{name} is not an audit file. `driftlab judge FILE --output A.json` writes one.")
    if isinstance(content.get("format"), int) and content["format"] > FORMAT:
        raise InputError(f"{name} was written by a newer driftlab. Upgrade to read it.")
    try:
        msgspec.convert(content, Layout)
        labelled = [result["llm_request"] for result in content["detailed_results"] if not result.get("judgements")]
        msgspec.convert(labelled, list[LabellingRequest | None])
    except msgspec.ValidationError as error:
        raise InputError(f"{name} is not laid out as an audit file: {error}.") from None
    return Audit(content)
