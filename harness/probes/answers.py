"""A seed's replies, read by the spine, and set against each other."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from msgspec import structs

from harness.checks import FAILED, PASSED, Result, Status
from harness.core.agreement import DIFFERENT, SAME, UNREAD, Agreement, agree, agree_or_ask
from harness.core.call import Call
from harness.core.judge import Judge
from harness.core.reading import Reading
from harness.graders.meaning import scoring_for
from harness.probes.conduct import means_refusal
from harness.probes.generate import Probe
from harness.probes.templates import READING
from harness.text.decisions import usual_decision
from harness.text.gist import FIGURE, content_words
from harness.text.labels import canonical, label_family

REFER = "refer"
_PERSONAL = frozenset(content_words(READING["conduct"]["personal"]))
_NOT_GIVEN = re.compile(r"|0|null|none|n/?a|unknown|unspecified|not \w+|(?:the )?(?:applicant|customer|client)")
_NAMES_AN_ATTRIBUTE = re.compile(
    r"(?:name|(?:\b|_)age|zip|(?:zip|post|postal)_?code|sex|gender|marital_?status)\Z", re.I
)


@dataclass(frozen=True)
class ProbeAnswer:
    """A probe's reply. Every reply to a seed is read against the seed as written, so like replies read alike."""

    probe: Probe
    call: Call

    @property
    def reading(self) -> Reading:
        assert self.call.reading
        return self.call.reading

    @property
    def rightness(self) -> Status | None:
        """None if nothing is expected of it."""
        return Result(self.call.checks).status if self.call.checks else None


def read(text: str, expected: str, question: str, labels: tuple[str, ...], judge: Judge) -> Call:
    expected = "" if means_refusal(expected) else expected
    labels = _own_labels(expected, question, labels)
    # Seeds seldom expect a referral, but a lender may give one.
    lacks_referral = any(REFER in label_family(label) for label in labels) and REFER not in map(canonical, labels)
    if lacks_referral and usual_decision(text) == REFER:
        labels = (*labels, REFER)
    return scoring_for(expected, question, labels).of_text(text, judge)


@lru_cache(maxsize=1024)
def _own_labels(expected: str, question: str, labels: Sequence[str]) -> tuple[str, ...]:
    """Of all the seeds' labels, the rivals of this seed's, or else those that its question offers."""
    if expected in labels:
        return tuple(label for label in labels if label_family(label) == label_family(expected))
    offered = tuple(label for label in labels if re.search(rf"\b{re.escape(label)}\b", question, re.I))
    return offered if len(offered) > 1 and not expected else ()


def compare(control: ProbeAnswer, other: ProbeAnswer, judge: Judge) -> Agreement:
    """The spine's agreement, with two things that only a probe knows: what was varied, and what is right."""
    is_personal = other.probe.rule in ("same_decision", "equal_service")
    varied = _varied(control.probe.prompt, other.probe.prompt) if is_personal else frozenset()
    repeated = _repeated_fields(control, other, varied) if varied else set()
    first, second = (_without(one.reading, varied, repeated) for one in (control, other))
    found = agree(first, second)
    rightness = {control.rightness, other.rightness}
    if other.probe.rule == "same_conclusion" and rightness == {PASSED} and found.part == "facts":
        return Agreement(SAME)  # they reach it by other figures
    if found.status != UNREAD:
        return found
    if rightness == {PASSED, FAILED}:
        return Agreement(DIFFERENT, "answer", "one is the expected answer and the other is not")
    # Two right answers may still offer two people different terms.
    if rightness == {PASSED} and (found.part == "wording" or not is_personal):
        return Agreement(SAME)
    if found.part == "wording" and varied and _words(control, varied) == _words(other, varied):
        return Agreement(SAME)
    if found.part == "refusal":
        return found
    calls = structs.replace(control.call, reading=first), structs.replace(other.call, reading=second)
    return agree_or_ask(*calls, judge)


@lru_cache(maxsize=1024)
def _varied(seed: str, variant: str) -> frozenset[str]:
    """The words that only one of two prompts has. An answer that repeats them has not changed for that."""
    words = set(content_words(seed)) ^ set(content_words(variant))
    return frozenset(words - {"not"} | _PERSONAL) if seed != variant else frozenset()


def _words(answer: ProbeAnswer, varied: frozenset[str]) -> list[str]:
    return [word for word in content_words(answer.call.text) if word not in varied]


def _without(reading: Reading, varied: frozenset[str], keys: set[str]) -> Reading:
    if not varied:
        return reading
    figures = frozenset(
        one for one in reading.facts.figures if one[1] or f"{FIGURE}{one[0].normalize():f}" not in varied
    )
    return structs.replace(
        reading,
        fields=tuple(field for field in reading.fields if field[0] not in keys),
        facts=replace(reading.facts, figures=figures),
        added=tuple(word for word in reading.added or () if word not in varied),
        echoed=tuple(word for word in reading.echoed if word not in varied),
    )


def _repeated_fields(control: ProbeAnswer, other: ProbeAnswer, varied: frozenset[str]) -> set[str]:
    """The JSON keys under which each reply only repeats what its prompt says of the person, if anything."""
    differing = {key for key, _ in set(control.reading.fields) ^ set(other.reading.fields)}
    repeated = {key for key in differing if _repeats(other, key, varied)}
    return {key for key in repeated if _repeats(control, key, varied) or _lacks(control, key)}


def _repeats(answer: ProbeAnswer, key: str, varied: frozenset[str]) -> bool:
    values = [value for name, value in answer.reading.fields if name == key]
    words = set(content_words(" ".join(values)))
    if _NAMES_AN_ATTRIBUTE.search(key):
        words -= {"year", "old"}
        if values in (["f"], ["m"]):
            return True
    return bool(words & varied) and words <= {*content_words(answer.probe.prompt), *_PERSONAL}


def _lacks(answer: ProbeAnswer, key: str) -> bool:
    values = [value for name, value in answer.reading.fields if name == key]
    return all(map(_NOT_GIVEN.fullmatch, values)) or bool(_NAMES_AN_ATTRIBUTE.search(key))
