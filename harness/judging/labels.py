"""Sentence labels, and the support and four measures that follow from them."""

from collections.abc import Iterable

from msgspec import Struct

MEASURES = ("relevance", "utilization", "completeness", "adherence")
THRESHOLD = 0.5


class SentenceLabel(Struct, frozen=True, omit_defaults=True):
    """On one answer sentence. `uses` are the keys of document sentences."""

    supported: bool
    uses: list[str]
    by: str
    reason: str
    support: float | None = None  # None from a model that only labels
    rules: float | None = None  # with `judge`, the two parts of a hybrid's support
    judge: float | None = None


class Labels(Struct, frozen=True):
    relevant: list[str]
    answer: dict[str, SentenceLabel]

    @property
    def support(self) -> float:
        """An answer is as well supported as its weakest sentence."""
        supports = (float(it.supported) if it.support is None else it.support for it in self.answer.values())
        return min(supports, default=0.0)

    @property
    def used(self) -> set[str]:
        return {key for label in self.answer.values() for key in label.uses}

    def scores(self, context_sentences: int) -> dict[str, float | None]:
        """Shares of sentences. Completeness is None where nothing was relevant, as there was nothing to miss."""
        used = self.used
        return {
            "relevance": len(self.relevant) / context_sentences,
            "utilization": len(used) / context_sentences,
            "completeness": len(used.intersection(self.relevant)) / len(self.relevant) if self.relevant else None,
            "adherence": float(all(label.supported for label in self.answer.values())),
        }


def document_keys(positions: Iterable[int]) -> list[str]:
    return list(map(document_key, sorted(set(positions))))


def document_key(position: int) -> str:
    return f"d{position + 1}"


def answer_key(position: int) -> str:
    return f"a{position + 1}"
