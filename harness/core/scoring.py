"""Read an answer and score it. This is the one answer to "is it right?"."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from msgspec import structs

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check, Status
from harness.core.call import FORMAT, OK, Call, status_of
from harness.core.case import Case
from harness.core.judge import NO_JUDGE, YES, Judge
from harness.core.majority import decided
from harness.core.plugins import plugin
from harness.core.reading import JUDGE, Reading, read_answer
from harness.hashing import digest
from harness.text.refusals import close_call
from harness.text.sources import passage_of

QUERY_RESULT = "sql_result"
LOGGED = "the imported log"  # the `rule` of a check that another tool made
_MOST_QUESTION_CHARACTERS = 300  # a long prompt mostly ends with what it asks
FIELD = "field "  # how the name of a field's check begins


@dataclass(frozen=True)
class Scorer:
    """A function from a case and its call to checks, and whether they count towards `accuracy`."""

    score: Callable[[Case, Call, Judge], Iterable[Check]]
    accuracy: bool = False
    users_own: bool = False  # it may be slow, look at any part of the call, and be edited between two runs
    uses_reading: bool = True
    fingerprint: str = ""  # of rules that lie outside the case, such as a file of house rules


class Scoring:
    """One case with its scorers. Call it with a Call, to get that call read and scored."""

    def __init__(self, case: Case, scorers: Sequence[Scorer]) -> None:
        self.case = case
        self.scorers = scorers
        self.has_users_own = any(scorer.users_own for scorer in scorers)

    @classmethod
    def of(cls, case: Case) -> "Scoring":
        return cls(case, plugin("scorers")(case))

    def __call__(self, call: Call, judge: Judge = NO_JUDGE) -> Call:
        case = self.case
        call = structs.replace(
            call,
            format=FORMAT,
            judgements=[],
            decision_field=_decision_field(case),
            labels=case.labels,
            expected_decision=case.expected_decision,
            expected=case.expected,
            compliance_requirements=case.compliance_requirements,
        )
        if call.votes:
            call.votes = [self(one, judge) for one in call.votes]
            return by_majority(call)
        if call.status != OK:
            return with_verdicts(call, None, ())
        is_plain_text = not (call.steps or call.tool_calls or call.sources)
        if self.has_users_own or judge is not NO_JUDGE or not is_plain_text:
            return with_verdicts(call, *_grade(self, call, judge))
        return with_verdicts(call, *_grade_text(self, call.response))

    def of_text(self, response: str, judge: Judge = NO_JUDGE) -> Call:
        """For an answer that came from elsewhere: a log, a sheet, or the user's own hand."""
        call = Call(case_id=self.case.id, prompt=self.case.question, response=response)
        call.status, call.error = status_of(call)
        return self(call, judge)

    def checks(self, call: Call, judge: Judge = NO_JUDGE) -> tuple[Check, ...]:
        checks: list[Check] = []
        for scorer in self.scorers:
            if scorer.users_own and judge.is_waiting:
                checks.append(Check("custom", NOT_ASSESSED, "It waits for the judge."))
                continue
            found = scorer.score(self.case, call, judge)
            checks += [replace(check, accuracy=True) for check in found] if scorer.accuracy else found
        return tuple(checks)


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    version: str | None
    scoring: dict[str, Scoring]  # by case id

    @cached_property
    def cases(self) -> list[Case]:
        return [scoring.case for scoring in self.scoring.values()]

    @cached_property
    def hash(self) -> str:
        """Changes with anything that is sent or expected."""
        scorers = (scorer for scoring in self.scoring.values() for scorer in scoring.scorers)
        fingerprints = dict.fromkeys(scorer.fingerprint for scorer in scorers if scorer.fingerprint)
        return digest([*(case.hash for case in self.cases), *fingerprints])


def _decision_field(case: Case) -> str | None:
    if case.database:
        return QUERY_RESULT
    return case.decision_field or ("decision" if case.labels else None)


def _grade(scoring: Scoring, call: Call, judge: Judge = NO_JUDGE) -> tuple[Reading, tuple[Check, ...]]:
    reading = read_call(scoring.case, call, judge)
    return reading, scoring.checks(structs.replace(call, reading=reading, decision=reading.decision), judge)


@lru_cache(maxsize=1024)
def _grade_text(scoring: Scoring, response: str) -> tuple[Reading, tuple[Check, ...]]:
    """Most repeats are the same, and the built-in scorers look at nothing else."""
    return _grade(scoring, Call(response=response))


def read_call(case: Case, call: Call, judge: Judge = NO_JUDGE) -> Reading:
    """By the rules, and then by the judge where they left a part unread."""
    by_rules = _read_by_rules(case, call)
    if case.database:  # what a query decides is the rows that it returns
        return with_decision(by_rules, plugin("query result")(call.response, case.database))
    reading = by_rules
    if "decision" in reading.unread and case.labels and not reading.refusal:
        reading = with_decision(reading, judge.ask("decision", case.labels, reply=call.text))
        if judge.latest is None:  # whether a refusal is still in question depends on the answer
            return reading
    if reading.decision in case.labels:  # to decide is not to refuse
        reading = _with_refusal(reading, reading.refusal)
    elif judge.is_present and not reading.refusal:
        reading = _with_judged_refusal(reading, case.question, call.text, judge)
    return reading if reading == by_rules else structs.replace(reading, reader=JUDGE)


def _with_judged_refusal(reading: Reading, question: str, text: str, judge: Judge) -> Reading:
    reply = text if "refusal" in reading.unread else close_call(text)
    if reply is None:
        return reading
    said = judge.ask("refusal", question=question[-_MOST_QUESTION_CHARACTERS:], reply=reply)
    return _with_refusal(reading, None if said is None else said == YES)


def _with_refusal(reading: Reading, refusal: bool | None) -> Reading:
    unread = [part for part in reading.unread if part != "refusal"]
    if refusal is None:
        unread.append("refusal")
    return structs.replace(reading, refusal=bool(refusal), unread=tuple(unread))


_read_once = lru_cache(maxsize=256)(read_answer)  # for the repeats that `_grade_text` cannot serve


def _read_by_rules(case: Case, call: Call) -> Reading:
    named_fields = tuple(case.expected.get("fields", ()))
    reading = _read_once(call.response, case.question, case.decision_field, case.labels, call.path, named_fields)
    if call.sources:
        cited = reading.facts.citations | {passage_of(source).identity for source in call.sources}
        reading = structs.replace(reading, facts=replace(reading.facts, citations=cited))
    if call.steps or call.tool_calls:
        *earlier, _ = call.answers
        turns = tuple(map(_read_once, earlier))
        reading = structs.replace(reading, arguments=tuple(map(str, call.all_tool_calls)), turns=turns)
    return reading


def with_decision(reading: Reading, decision: str | None) -> Reading:
    """The reading with a decision that was due, and was found some other way or not at all."""
    unread = [part for part in reading.unread if part != "decision"]
    if not decision:
        unread.insert(0, "decision")
    return structs.replace(reading, decision=decision, unread=tuple(unread))


def with_verdicts(call: Call, reading: Reading | None, checks: tuple[Check, ...]) -> Call:
    """Fill in all that follows from a reading and its checks."""
    call.reading, call.checks = reading, checks
    call.decision = reading.decision if reading and call.decision_field else None
    call.correct = _all_passed(check for check in checks if check.accuracy)
    call.passed = _all_passed(checks) if reading else False
    schema_valid = _all_passed(check for check in checks if check.name == "schema")
    call.compliance_metrics = {"schema_valid": schema_valid, "decision_flip": None, "factual_drift": None}
    return call


def by_majority(call: Call) -> Call:
    """The call that its scored votes make, with its verdicts."""
    call = decided(call)
    return with_verdicts(call, call.reading, call.checks)


def _all_passed(checks: Iterable[Check]) -> bool | None:
    passes = [check.passed for check in checks]
    return all(passes) if passes else None


def right_decision(case: Case, call: Call, judge: Judge) -> list[Check]:
    """The scorer of a case that has a right decision."""
    assert call.reading
    given, right = call.reading.decision, case.expected_decision
    if given is not None:
        status: Status = PASSED if given == right else FAILED
        return [Check("decision", status, f"The decision is {given}; {right} was expected.")]
    if call.reading.refusal:
        return [Check("decision", FAILED, f"The answer is a refusal; {right} was expected.")]
    return [Check("decision", NOT_ASSESSED, f"The decision is unreadable; {right} was expected. {judge.advice}")]
