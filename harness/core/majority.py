"""An answer as the majority of several. `votes.py` gathers them."""

from collections.abc import Iterable, Sequence

from msgspec import structs

from harness.checks import FAILED, Check
from harness.core.agreement import SAME, agree
from harness.core.call import OK, REFERRED, Call, Reply
from harness.core.reading import Reading
from harness.hashing import text_sha256


def majority_of(votes: int) -> int:
    return votes // 2 + 1


class Count:
    """How a vote of up to `most` stands."""

    def __init__(self, most: int, on_decision: bool, readings: Iterable[Reading | None] = ()) -> None:
        self.most = most
        self.on_decision = on_decision
        self.cast = 0
        self.camps: dict[Reading, list[int]] = {}  # the positions of the votes that agree, by the first of them
        for reading in readings:
            self.add(reading)

    @classmethod
    def of(cls, votes: Sequence[Call], most: int) -> "Count":
        return cls(most, any(one.decision_field for one in votes), (one.reading for one in votes))

    def add(self, reading: Reading | None) -> None:
        """A failed or unread vote is in no camp."""
        if reading is not None and not (self.on_decision and reading.decision is None):
            leader = next((other for other in self.camps if self._alike(other, reading)), reading)
            self.camps.setdefault(leader, []).append(self.cast)
        self.cast += 1

    def _alike(self, one: Reading, other: Reading) -> bool:
        return one.decision == other.decision if self.on_decision else agree(one, other).status == SAME

    @property
    def leading(self) -> list[int]:
        return max(self.camps.values(), key=len, default=[])

    @property
    def winner(self) -> int | None:
        """The position of the majority's first vote."""
        return self.leading[0] if len(self.leading) >= majority_of(self.most) else None

    @property
    def is_settled(self) -> bool:
        """Whether there is a majority, or the votes that are left could not make one."""
        lacking = majority_of(self.most) - len(self.leading)
        return lacking <= 0 or lacking > self.most - self.cast


def camps(readings: Sequence[Reading | None], on_decision: bool) -> list[list[int]]:
    """The positions of the votes that agree, largest camp first."""
    count = Count(len(readings), on_decision, readings)
    return sorted(count.camps.values(), key=len, reverse=True)


def decided(call: Call) -> Call:
    """The call with the reply, reading and checks of its scored votes' majority, or else as a referral."""
    votes = call.votes
    winner = Count.of(votes, call.most_votes).winner
    chosen = Reply() if winner is None else votes[winner]
    totals = {name: _total(votes, name) for name in ("prompt_tokens", "completion_tokens")}
    reply = chosen.reply_fields() | totals | {"cached": any(one.cached for one in votes)}
    call = structs.replace(call, **reply, response_hash=text_sha256(chosen.response), reading=None, checks=())
    if winner is not None:
        return structs.replace(call, status=OK, error=None, reading=votes[winner].reading, checks=votes[winner].checks)
    if call.status not in (OK, REFERRED):
        return call
    reason = f"No {majority_of(call.most_votes)} of {call.most_votes} votes agree, so it is referred to a person."
    names = dict.fromkeys(check.name for one in votes for check in one.checks if check.accuracy)
    checks = tuple(Check(name, FAILED, reason, accuracy=True) for name in names)
    return structs.replace(call, status=REFERRED, error=reason, checks=checks)


def _total(votes: Sequence[Call], name: str) -> int | None:
    reported = [getattr(one, name) for one in votes if getattr(one, name) is not None]
    return sum(reported) if reported else None
