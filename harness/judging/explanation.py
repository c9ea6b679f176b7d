"""How one judged answer shows itself."""

from dataclasses import dataclass

from harness.display import Block, Shown, Table, shortened
from harness.judging.labels import MEASURES, SentenceLabel, answer_key, document_key
from harness.judging.layout import AuditRow

FAULT_COLUMNS = ("query id", "question", "unsupported sentence", "nearest source", "reason")


@dataclass(frozen=True, repr=False)
class LabelledSentences(Shown):
    """One answer's sentences, and those of its documents, with their labels."""

    row: AuditRow

    def blocks(self) -> list[Block]:
        row = self.row
        heading = f"Question {row.query_id}: {row.question}"
        if not row.labels:
            return [heading, f"Answer: {row.response}", f"Not assessed. {row.reason}"]
        relevant, used = set(row.labels.relevant), row.labels.used
        documents = [
            [key, text, "yes" if key in relevant else "", "yes" if key in used else ""]
            for key, text in _document_sentences(row).items()
        ]
        answer = [
            [key, text, _said(label), " ".join(label.uses), label.by, label.reason]
            for key, text, label in _labelled(row)
        ]
        scores = ", ".join(f"{name} {two_places(row.metrics[name])}" for name in MEASURES)
        return [
            heading,
            Table(["key", "document sentence", "relevant", "used"], documents),
            Table(["key", "answer sentence", "supported", "uses", "by", "reason"], answer),
            f"Scores: {scores}.",
        ]


def fault_cells(row: AuditRow) -> list[object]:
    """An unsupported answer's weakest sentence, under FAULT_COLUMNS."""
    sentence, source, reason = row.response, "", row.reason
    failed = [(text, label) for _, text, label in _labelled(row) if not label.supported]
    if failed:
        sentence, label = min(failed, key=lambda pair: pair[1].support or 0)
        sources = _document_sentences(row)
        source, reason = " ".join(sources.get(key, "") for key in label.uses), label.reason
    texts = (row.question, sentence, source or "none", reason or "The judge marks it unsupported.")
    return [row.query_id, *(shortened(text, 200) for text in texts)]


def two_places(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def _labelled(row: AuditRow) -> list[tuple[str, str, SentenceLabel]]:
    """Each answer sentence with its key and its label. An edited file may lack some."""
    labels = row.labels.answer if row.labels else {}
    keyed = {answer_key(position): text for position, text in enumerate(row.response_sentences)}
    return [(key, text, labels[key]) for key, text in keyed.items() if key in labels]


def _document_sentences(row: AuditRow) -> dict[str, str]:
    return {document_key(position): text for position, text in enumerate(row.context)}


def _said(label: SentenceLabel) -> str:
    word = "yes" if label.supported else "NO"
    return word if label.support is None else f"{word} ({label.support:.2f})"
