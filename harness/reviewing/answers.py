"""A trace or an audit, as the distinct answers that a person can label."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from harness.checks import FAILED, NOT_ASSESSED, Result
from harness.core.call import OK, Call, ToolCall
from harness.core.stats import commonest
from harness.core.trace import Trace
from harness.hashing import as_text, digest
from harness.judging import Audit
from harness.judging.layout import AuditRow
from harness.text.thinking import visible

PASS, FAIL = "pass", "fail"
_GROUNDED = "Label yes if the documents support every claim in the answer, and no if they do not."
_RIGHT = "Label yes if the answer is right, and no if it is not."
_MEETS = "Label yes if the answer meets all of this, and no if it does not."
_CITED = "It cites the passages that it was given, and they hold its figures."


class ShownAnswer(NamedTuple):
    """All that the person is shown. Its wording is part of the sheet's format, as the id is made from it."""

    question: str
    documents: str
    steps: str
    answer: str
    criteria: str

    @property
    def id(self) -> str:
        return f"r{digest(list(self))[:12]}"  # the letter keeps a spreadsheet from seeing a number


@dataclass(frozen=True)
class DistinctAnswers:
    """The distinct answers of a source, by id. Their texts stay on disk until they are wanted."""

    source: Trace | Audit
    repeats: dict[str, int]
    verdicts: dict[str, str]  # the machine's: pass, fail or not assessed
    passes: int
    calls: int  # failed ones too, which have no answer to label

    @classmethod
    def of(cls, source: Trace | Audit) -> "DistinctAnswers":
        given: dict[str, list[str]] = defaultdict(list)
        tally: Counter[str] = Counter()
        for answer, verdict in _judged(source):
            tally[verdict] += 1
            if answer is not None:
                given[answer.id].append(verdict)
        repeats = {key: len(verdicts) for key, verdicts in given.items()}
        usual = {key: commonest(verdicts) or NOT_ASSESSED for key, verdicts in given.items()}
        return cls(source, repeats, usual, tally[PASS], tally.total())

    def texts(self, ids: Collection[str]) -> dict[str, ShownAnswer]:
        wanted, found = set(ids), {}
        for answer, _ in _judged(self.source):
            if answer is not None and answer.id in wanted:
                found[answer.id] = answer
            if len(found) == len(wanted):
                break
        return found


def fingerprint(source: Trace | Audit) -> str:
    """A hash of the content, which other line ends leave alone. A source that was edited has none."""
    if isinstance(source, Trace):
        return source.require_seal("be reviewed")
    source.require_sound("be reviewed")
    return digest(source.results)


def _judged(source: Trace | Audit) -> Iterator[tuple[ShownAnswer | None, str]]:
    return map(_of_call, source.calls()) if isinstance(source, Trace) else map(_of_row, source.rows)


def _of_row(row: AuditRow) -> tuple[ShownAnswer | None, str]:
    if row.origin.get("status", OK) != OK or not row.response.strip():
        return None, NOT_ASSESSED
    answer = ShownAnswer(row.question, "\n\n".join(row.documents), "", row.response, _GROUNDED)
    if row.adherence is None:
        return answer, NOT_ASSESSED
    return answer, PASS if row.adherence else FAIL


def _of_call(call: Call) -> tuple[ShownAnswer | None, str]:
    if call.status != OK:
        return None, NOT_ASSESSED
    documents = "\n\n".join(map(as_text, call.sources))
    answer = ShownAnswer(_question(call), documents, "\n".join(_steps(call)), call.text, _criteria(call))
    status = Result(call.checks).status
    return answer, {FAILED: FAIL, NOT_ASSESSED: NOT_ASSESSED}.get(status, PASS)


def _question(call: Call) -> str:
    """Everything that the model was told, retrieved passages included."""
    messages = call.request.get("messages", ())
    if len(messages) < 2:
        return as_text(messages[0].get("content")) if messages else call.prompt  # which is a conversation's last turn
    return "\n\n".join(f"[{message['role']}]\n{as_text(message.get('content'))}" for message in messages)


def _steps(call: Call) -> Iterator[str]:
    """What came between the question and the answer, in a conversation or an agent's episode."""
    for step in call.steps:
        if said := visible(step.response):
            yield f"[assistant] {said}"
        yield from map(_tool_use, step.tool_calls)
        if step.next_turn is not None:
            yield f"[user] {step.next_turn}"
    yield from map(_tool_use, call.tool_calls)


def _tool_use(tool: ToolCall) -> str:
    return f"[tool] {tool} gave {tool.error or as_text(tool.result)}"


def _criteria(call: Call) -> str:
    """From the case, not from the checks: which checks were made can give the verdict away."""
    lines = [f"{rule}: {as_text(value)}" for rule, value in call.expected.items() if value is not False]
    if call.expected_decision is not None:
        lines.insert(0, f"decision: {call.expected_decision}")
    if call.compliance_requirements:
        lines.append(f"complies with: {', '.join(call.compliance_requirements)}")
    if call.retrieval:
        lines.append(_CITED)
    return "\n".join([_MEETS, *lines]) if lines else _RIGHT
