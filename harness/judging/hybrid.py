"""Ask the judge one closed question about each claim that the rules doubt most."""

from harness.core.judge import Judge, Judgement
from harness.judging.labels import THRESHOLD
from harness.judging.rows import Row
from harness.judging.rules import Reading
from harness.judging.support import by_rules

# Every word costs a small model time, so a claim that the rules pass is added only to a few words before it.
_MOST_CLAIMS, _FEW_WORDS = 3, 20
# Up to this, the documents are shown whole: the claims of an answer then share them in the model's cache.
_MOST_SHOWN_WORDS = 400


def doubted(row: Row, reading: Reading, count: int | None) -> list[int]:
    """The positions of the weakest claims. There is nothing to ask once the rules have settled a fault."""
    if any(claim.settled for claim in reading.claims):
        return []
    ranked = sorted((by_rules(claim), place) for place, claim in enumerate(reading.claims) if claim.signs)
    chosen, words = [], 0
    for support, place in ranked[: count or _MOST_CLAIMS]:
        if count or support < THRESHOLD or words < _FEW_WORDS:
            chosen.append(place)
            words += len(row.response_sentences[place].split())
    return chosen


def ask_about(row: Row, reading: Reading, judge: Judge, count: int | None) -> dict[int, Judgement | None]:
    return {
        place: judge.judgement(
            "supported",
            documents=_shown(row, reading.claims[place].nearby),
            question=row.question,
            claim=row.response_sentences[place],
        )
        for place in doubted(row, reading, count)
    }


def _shown(row: Row, nearby: list[int]) -> str:
    """All of short documents. Of long ones, the sentences near the claim, or else their opening."""
    words = " ".join(row.context).split()
    if len(words) <= _MOST_SHOWN_WORDS or not nearby:
        return " ".join(words[:_MOST_SHOWN_WORDS])
    return " ".join(row.context[position] for position in nearby)
