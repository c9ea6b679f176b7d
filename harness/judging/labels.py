"""Sentence labels, and the four measures that follow from them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

MEASURES = ("relevance", "utilization", "completeness", "adherence")
Scores = dict[str, float | None]


@dataclass(frozen=True)
class Verdict:
    """On one answer sentence. `uses` are positions in the context.

    A rule's verdict overrules a model's if it is `settled`, or if it `stands` against the sentences the model cites.
    """

    supported: bool
    uses: frozenset[int]
    by: str
    reason: str = ""
    settled: bool = False
    stands: Callable[[frozenset[int]], bool] | None = None

    def overrules(self, model: "Verdict") -> bool:
        return self.settled or bool(model.supported and self.stands and self.stands(model.uses))


@dataclass(frozen=True)
class Labels:
    relevant: frozenset[int]
    verdicts: tuple[Verdict, ...]

    def scores(self, context_sentences: int) -> Scores:
        """Shares of sentences. Completeness is None where nothing was relevant, as there was nothing to miss."""
        used = frozenset().union(*(verdict.uses for verdict in self.verdicts))
        return {
            "relevance": len(self.relevant) / context_sentences,
            "utilization": len(used) / context_sentences,
            "completeness": len(used & self.relevant) / len(self.relevant) if self.relevant else None,
            "adherence": float(all(verdict.supported for verdict in self.verdicts)),
        }

    def overruled_by(self, rules: "Labels") -> "Labels":
        pairs = zip(self.verdicts, rules.verdicts, strict=True)
        return replace(self, verdicts=tuple(rule if rule.overrules(own) else own for own, rule in pairs))

    def to_dict(self) -> dict[str, Any]:
        answer = {
            answer_key(position): {"supported": it.supported, "uses": _keys(it.uses), "by": it.by, "reason": it.reason}
            for position, it in enumerate(self.verdicts)
        }
        return {"relevant": _keys(self.relevant), "answer": answer}


def document_key(position: int) -> str:
    return f"d{position + 1}"


def answer_key(position: int) -> str:
    return f"a{position + 1}"


def _keys(positions: frozenset[int]) -> list[str]:
    return [document_key(position) for position in sorted(positions)]
