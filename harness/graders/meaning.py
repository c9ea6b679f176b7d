"""Is it right, when all that is known is one expected output, as in a log or a probe's seed?"""

import re
from dataclasses import replace
from functools import lru_cache

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.core.agreement import DIFFERENT, SAME, agree
from harness.core.call import Call
from harness.core.case import Case
from harness.core.judge import Judge
from harness.core.reading import Reading
from harness.core.scoring import Scorer, Scoring, read_call
from harness.errors import InputError
from harness.graders.number import number_rule
from harness.text.figures import Figure, read_figures
from harness.text.gist import FIGURE, with_rivals

_MOST_LABEL_WORDS = 3
_MOST_PLAIN_FACTS = 2  # among more, it is not plain which figure stands against which
_MOST_FIGURES = 50
_MOST_PARTICULARS = 4
_SENTENCE = re.compile(r"\w \w.*[.!]\Z")


def is_label(expected: str) -> bool:
    is_short = 0 < len(expected.split()) <= _MOST_LABEL_WORDS
    return is_short and not any(map(str.isdigit, expected)) and not _SENTENCE.search(expected)


@lru_cache(maxsize=4096)
def scoring_for(expected: str, question: str = "", labels: tuple[str, ...] = ()) -> Scoring:
    """`expected` is one of `labels`, a label of its own, a figure or a sentence. With none, answers are only read."""
    messages = [{"role": "user", "content": question}]
    label = next((one for one in labels if one.casefold() == expected.rstrip(".!").casefold()), None)
    if not expected:
        return Scoring.of(Case(messages=messages, labels=with_rivals(labels)))
    if label or is_label(expected):
        label = label or expected.rstrip(".!")
        return Scoring.of(Case(messages=messages, labels=with_rivals((*labels, label)), expected_decision=label))
    try:
        return Scoring.of(Case(messages=messages, expected={"number": expected}))
    except InputError:
        return Scoring.of(Case(messages=messages, expected={"reference": expected, "metric": "meaning"}))


def same_meaning(reference: str) -> Scorer:
    def score(case: Case, call: Call, judge: Judge) -> list[Check]:
        wanted = read_call(case, Call(response=reference, tool_calls=call.tool_calls, steps=call.steps))
        check = _by_rules(reference, wanted, call)
        if check.status == NOT_ASSESSED:
            check = judge.decide(check, "right", question=case.question, reference=reference, reply=call.text)
        return [check]

    return Scorer(score)


def _by_rules(reference: str, wanted: Reading, call: Call) -> Check:
    """Unlike two answers, an answer and its reference are not peers: the answer may say more, and show its working."""
    assert call.reading
    given = call.reading
    status, part, reason = agree(wanted, given)
    if wanted.decision and status != DIFFERENT and _other_particulars(wanted, given):
        return Check("reference", NOT_ASSESSED, "It decides as the reference does, with other particulars.")
    if status == SAME:
        return Check("reference", PASSED, "It says what the reference says.")
    unread = Check("reference", NOT_ASSESSED, f"Against the reference, {reason}.")
    if part not in ("facts", "terms"):
        return replace(unread, status=FAILED) if status == DIFFERENT else unread
    figures = read_figures(reference)
    asked_for = _lone_figure(wanted, figures)
    if asked_for and not given.unread:
        return replace(number_rule(asked_for.text)(call.text), name="reference")
    is_contradicted = _contradicts(read_figures(call.text), figures) or _other_date(wanted, given)
    decides_alike = wanted.decision and wanted.decision == given.decision
    if decides_alike and not (given.unread or is_contradicted):
        return Check("reference", PASSED, f"It says {given.decision}, as the reference does.")
    is_brief = all(len(one.facts.figures) + len(one.facts.dates) <= _MOST_PLAIN_FACTS for one in (wanted, given))
    return replace(unread, status=FAILED) if status == DIFFERENT and is_brief and is_contradicted else unread


def _other_particulars(wanted: Reading, given: Reading) -> bool:
    """As in "Yes, in the app" and "Yes, at a branch", where so few words are part of the answer and not its reasons."""
    ours, theirs = ({word for word in one.added or () if word.isalpha()} for one in (wanted, given))
    is_terse = max(len(ours), len(theirs)) <= _MOST_PARTICULARS
    return is_terse and wanted.decision == given.decision and bool(ours - theirs and theirs - ours)


def _lone_figure(wanted: Reading, figures: list[Figure]) -> Figure | None:
    """The reference's figure, if it says nothing else."""
    words = wanted.added or ()
    says_no_more = len(words) == len(figures) == 1 and words[0].startswith(FIGURE) and not wanted.decision
    is_as_written = says_no_more and (figures[0].value, figures[0].unit) in wanted.facts.figures  # not "a loss of"
    return figures[0] if is_as_written else None


def _contradicts(given: list[Figure], wanted: list[Figure]) -> bool:
    """Whether the answer lacks one of the reference's figures, however rounded, and has another of that kind."""
    return bool(_units_of_own(given, wanted) & _units_of_own(wanted, given))


def _units_of_own(ours: list[Figure], theirs: list[Figure]) -> set[str]:
    shared = theirs[:_MOST_FIGURES]
    return {one.unit for one in ours if not any(one.matches(other) or other.matches(one) for other in shared)}


def _other_date(wanted: Reading, given: Reading) -> bool:
    return bool(wanted.facts.dates - given.facts.dates and given.facts.dates - wanted.facts.dates)
