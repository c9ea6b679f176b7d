"""A row of a log as a call, read and scored as those of a run are."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import isfinite
from sys import intern
from typing import Any, NamedTuple

from msgspec import structs

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check, Status
from harness.core.call import MOST_ANSWER_CHARACTERS, OK, Call, Reply, Step, ToolCall, status_of
from harness.core.judge import NO_JUDGE, Judge
from harness.core.reading import LOG
from harness.core.scoring import LOGGED, Scoring, with_decision, with_verdicts
from harness.errors import InputError
from harness.graders.meaning import is_label, scoring_for
from harness.hashing import as_text, digest, text_sha256
from harness.ingesting.chats import Chat, ChatTurn, chat_of, first, reply_in, tool_call_in, turns_of, whole
from harness.ingesting.formats import LogRow
from harness.ingesting.records import MISSHAPEN, opened
from harness.ingesting.times import TimeColumn
from harness.tables import cell_list
from harness.tables.cells import is_blank
from harness.text.answers import read_decision
from harness.text.keys import safe_error

_MOST_LABELS = 200
_FAILED = re.compile(r"error|fail|timed?.?out|cut.off|truncat|^empty|rate.limit|filter|cancel|^[45]\d\d\b", re.I)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_STATUS_GRADES = {"pass": True, "passed": True, "fail": False, "failed": False}
_GRADES = _STATUS_GRADES | dict.fromkeys(("true", "yes", "y", "correct", "c", "success"), True)
_GRADES |= dict.fromkeys(("false", "no", "n", "incorrect", "i", "p", "wrong", "failure"), False)  # P is partly right
_STATUS_OF: dict[bool | None, Status] = {True: PASSED, False: FAILED, None: NOT_ASSESSED}
_NO_ERROR = ("false", "0", "no", "{}", "[]")


@dataclass
class TaskColumns:
    """What the rows of one task hold. A measure applies only if some row has the value."""

    has_decisions: bool = False
    has_tools: bool = False
    expects_decisions: bool = False
    status_is_a_grade: bool = False  # then "failed" means a wrong answer, and not a failed call
    right_answers: dict[str, bool] = field(default_factory=dict)  # and whether each looks like a label
    model: str = ""  # the first that an envelope names, for a failed call that has none

    def add(self, row: LogRow) -> None:
        if not (self.model or cell(row, "model")):
            with suppress(*MISSHAPEN):
                self.model = reply_in(row.get("response"))[0].reported_model or ""
        self.has_decisions |= bool(cell(row, "decision"))
        self.has_tools |= row.get("tool_names") not in (None, "")
        self.expects_decisions |= bool(cell(row, "expected_decision"))
        self.status_is_a_grade |= _STATUS_GRADES.get(cell(row, "status").lower(), False)
        expected = _expected(row).casefold()
        if expected and len(self.right_answers) < _MOST_LABELS:
            self.right_answers[expected] = is_label(expected)

    def labels(self, expected: str) -> tuple[str, ...]:
        """Those that an answer may give, unless this row's right answer is a figure or a sentence."""
        all_are_labels = self.has_decisions or self.expects_decisions
        if expected and not (all_are_labels or is_label(expected)):
            return ()
        known = [one for one, looks_like_one in self.right_answers.items() if all_are_labels or looks_like_one]
        return tuple(dict.fromkeys([*known, expected.casefold()] if expected else known))


class Logged(NamedTuple):
    """What a log says of a call, beside its words."""

    decision: str | None  # None if the log keeps none
    has_bare_path: bool  # it lists the tools by name alone, and calling none is a path too
    checks: list[Check]


def call_of(row: LogRow, columns: TaskColumns, times: TimeColumn | None) -> tuple[Call, list[str]]:
    """The call, and what could not be read of it."""
    reply, error, time = reply_in(row.get("response"))
    chat = _chat(row, reply)
    call = _described(row, reply, chat)
    call.model = intern(cell(row, "model") or reply.reported_model or columns.model or "unnamed")
    call.model_identity = {"name": call.model}
    if columns.has_tools and not call.all_tool_calls:
        call.tool_calls = _listed_tools(row)
    call.status, call.error = _status(row, columns, reply, error)
    if call.status == OK:
        call.reported_model = call.reported_model or cell(row, "model") or None
    call.response = call.response[:MOST_ANSWER_CHARACTERS]
    call.response_hash = text_sha256(call.response)
    expected = _expected(row)
    call = scored(call, scoring_for(expected, call.prompt, columns.labels(expected)), _logged(row, columns, call))

    doubts = []
    latency = _latency(row)
    call.latency_s = latency or 0.0
    if latency is None:
        doubts.append("its latency is not a plain number, so it has none")
    if chat.ends_unanswered and "response" not in row:
        doubts.append("the user's last turn has no reply, so the reply before it is the answer")
    if any(check.status == NOT_ASSESSED and check.rule == LOGGED for check in call.checks):
        doubts.append("its grade is neither a pass nor a fail, so it is not assessed")
    time = cell(row, "time") or time
    if times and time:
        call.started_at = times.seconds(time) or 0.0
        if not call.started_at:
            doubts.append("its time is not understood, so it has none")
    return call, doubts


def _chat(row: LogRow, reply: Reply) -> Chat:
    """Puts any steps into `reply`, and the answer too if only the messages have it."""
    prompt = opened(row.get("prompt"))
    has_messages = bool(cell(row, "messages"))
    if has_messages or first(prompt, "0.role") or first(prompt, "messages.0.role"):
        messages = row["messages"] if has_messages else first(prompt, "messages") or prompt
        turns = turns_of(messages)
    else:
        turns = [ChatTurn("user", cell(row, "prompt"), [])]
    if cell(row, "system"):
        parts = opened(row["system"])
        content = parts if first(parts, "0.type") else row["system"]
        turns = turns_of([{"role": "system", "content": content}]) + turns
    ends_with_an_answer = bool(turns) and turns[-1].role == "assistant" and not turns[-1].tool_calls
    is_transcript = "response" not in row or ends_with_an_answer
    chat = chat_of(turns, is_request=not is_transcript)
    reply.steps = chat.steps
    if chat.last and is_transcript and reply.response in ("", chat.last.text.strip()):
        reply.response, reply.tool_calls = chat.last.text, chat.last.tool_calls
    elif chat.last:
        reply.steps.append(Step(chat.last.text, chat.last.tool_calls))
    return chat


def _described(row: LogRow, reply: Reply, chat: Chat) -> Call:
    call = Call(**reply.reply_fields())
    call.finish_reason = cell(row, "finish_reason") or reply.finish_reason
    call.reported_model = cell(row, "reported_model") or reply.reported_model
    call.task = intern(cell(row, "task") or "log")  # one copy, since every case's key holds it
    call.repeat = whole(row.get("repeat")) or 0
    call.cached = row.get("cached") is True
    call.prompt_tokens = whole(row.get("prompt_tokens")) or reply.prompt_tokens
    call.completion_tokens = whole(row.get("completion_tokens")) or reply.completion_tokens
    call.meta = {name: row[name] for name in ("request_id", "target") if row.get(name)}
    sources = opened(row.get("sources")) or []
    call.sources = sources if isinstance(sources, list) else [sources]
    call.request = {"messages": chat.request}
    if not is_blank(cell(row, "temperature")):
        call.temperature = call.request["temperature"] = _temperature(row["temperature"])

    turns = [step.next_turn for step in reply.steps if step.next_turn is not None]
    questions = [message["content"] for message in chat.request if message["role"] == "user"]
    call.prompt = next(reversed(questions + turns), "") or cell(row, "prompt")
    call.prompt_hash = digest(chat.request)
    if turns:
        call.request["episode"] = {"turns": turns}
    call.case_id = cell(row, "case_id")
    if not call.case_id and call.prompt:
        call.case_id = digest([chat.request, turns, call.prompt])[:16]
        stopped_for_tools = not reply.response or "tool" in (call.finish_reason or "")
        if stopped_for_tools and any(tool.result is None for tool in reply.tool_calls):
            call.case_id += f" step {len(reply.steps) + 1}"  # it waits for a tool, and is no repeat of the answer
    return call


def _status(row: LogRow, columns: TaskColumns, reply: Reply, error: str | None) -> tuple[str, str | None]:
    status, noted = cell(row, "status"), cell(row, "error")
    if columns.status_is_a_grade and status.lower() in _STATUS_GRADES:
        status = noted = ""  # beside a grade, `error` says why the answer is wrong
    # "Not available" is a blank in most columns, but here it is what went wrong.
    says_none = noted.lower() in _NO_ERROR or (is_blank(noted) and "available" not in noted.lower())
    if not says_none:
        error = error or noted
    if error or _FAILED.search(status):
        return "error", safe_error(error or f"The log gives the status {status}.")
    # An agent may end by acting, and a log may keep the decision alone.
    answer = reply.response or cell(row, "decision") or " ".join(tool.name for tool in reply.tool_calls)
    return status_of(Reply(response=answer, finish_reason=cell(row, "finish_reason") or reply.finish_reason))


def scored(call: Call, scoring: Scoring, logged: Logged, judge: Judge = NO_JUDGE) -> Call:
    """As the spine reads and scores it, with what the log adds."""
    call = scoring(call, judge)
    if call.reading is None:
        return call
    reading, checks = call.reading, call.checks
    if not call.response:  # to decide or to act is not to refuse
        reading = structs.replace(reading, unread=tuple(part for part in reading.unread if part != "refusal"))
    if logged.has_bare_path:
        reading = structs.replace(reading, path=reading.path or (), arguments=())
    if logged.decision is not None:
        reading = with_decision(reading, _decision(logged.decision, scoring.case.labels))
        reading = structs.replace(reading, reader=LOG)
        call = structs.replace(call, reading=reading, decision=reading.decision, decision_field="decision")
        checks = scoring.checks(call, judge)
    if any(tool.result is None for tool in call.all_tool_calls):  # then the log does not show that they were sound
        checks = tuple(check for check in checks if not (check.name == "tool_calls" and check.passed))
    is_graded = any(check.accuracy for check in checks)
    own = [replace(check, accuracy=False) if is_graded else check for check in logged.checks]
    return with_verdicts(call, reading, (*checks, *own))


def _logged(row: LogRow, columns: TaskColumns, call: Call) -> Logged:
    grades = dict(row.get("grades") or {})
    if cell(row, "passed"):
        grades["logged"] = row["passed"]
    elif columns.status_is_a_grade and cell(row, "status").lower() in _STATUS_GRADES:
        grades["logged"] = row["status"]
    checks = [_check(name, grade, cell(row, "why"), accuracy=True) for name, grade in grades.items()]
    checks += [_check(name, grade, "", accuracy=False) for name, grade in row.get("rules", {}).items()]
    has_bare_path = columns.has_tools and not any(tool.arguments for tool in call.all_tool_calls)
    return Logged(cell(row, "decision") if columns.has_decisions else None, has_bare_path, checks)


def _check(name: str, grade: Any, why: str, accuracy: bool) -> Check:
    """A score from 0 to 1 passes only at 1."""
    text, score = as_text(grade).strip(), _number(grade)
    passed = score == 1 if score is not None and 0 <= score <= 1 else _GRADES.get(text.lower())
    reason = f"The log's own grade is {text:.80}. {why}".strip()
    return Check(name, _STATUS_OF[passed], reason, (), LOGGED, accuracy)


def _decision(text: str, labels: tuple[str, ...]) -> str | None:
    """A column of decisions may hold one that no case expects."""
    read = read_decision(text, "decision", labels) if labels else None
    return read or text.strip("*`.! ").casefold() or None


def _listed_tools(row: LogRow) -> list[ToolCall]:
    """A request's `tools` are those on offer, which nobody need have called."""
    tools = map(opened, cell_list(row.get("tool_names") or []))
    called = [tool for tool in tools if not first(tool, "function.parameters", "input_schema", "description")]
    return [tool_call_in(tool) if isinstance(tool, dict) else ToolCall(as_text(tool)) for tool in called]


def _expected(row: LogRow) -> str:
    return cell(row, "expected_decision") or cell(row, "expected")


def cell(row: LogRow, name: str) -> str:
    return as_text(row[name]).strip() if name in row else ""


def _number(value: Any) -> float | None:
    try:
        number = float(str(value).replace(",", "."))
    except ValueError:
        return None
    return number if isfinite(number) else None


def _latency(row: LogRow) -> float | None:
    """In seconds: 0 if the log gives none, and None if it cannot be read."""
    name, in_a_second = ("latency_ms", 1000) if "latency_ms" in row else ("latency_s", 1)
    text = cell(row, name)
    if _THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    number = 0.0 if is_blank(text) else _number(text)
    return None if number is None else number / in_a_second


def _temperature(value: Any) -> float:
    if (number := _number(value)) is None:
        raise InputError(f"the temperature is {value!r:.40}, which is not a number.")
    return number
