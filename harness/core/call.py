"""One asking of a case: what was sent, what came back, how it was read and what was found. One line of a trace."""

import re
from typing import Any

import orjson
from msgspec import Struct

from harness.checks import Check
from harness.core.judge import Judgement
from harness.core.reading import Reading
from harness.hashing import to_json
from harness.text.thinking import visible

FORMAT = 2
OK, STEP_LIMIT = "ok", "step_limit"
REFERRED = "referred"  # its votes had no majority. That is an outcome, not a failure, but it is never right.
# Failures that are the model's own doing. Asking again does not undo them.
SPOILT = ("empty", "cut_off", "refused", "content_filter", STEP_LIMIT)
MOST_ANSWER_CHARACTERS = 2_000_000

# Servers invent reasons for stopping short, so only those that mean "finished" are listed.
_FINISHED = {"", "stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete", "completed"}
_CALLED_A_TOOL = {"tool_calls", "tool_call", "tool_use", "function_call"}
_TOKEN_LIMIT = {"length", "max_tokens", "max_output_tokens"}
_FILTERED = re.compile("filter|safety|recitation|blocklist|prohibited|guardrail|spii")
# How `ignored` begins for a setting that is known to have had no effect, unlike one that merely may have none.
_NOT_APPLIED = ("rejected", "not ")

RepeatsKey = tuple[str, float, str, str]  # model, temperature, task and case id


class ToolCall(Struct):
    name: str
    arguments: Any = None
    result: Any = None
    error: str | None = None  # an unknown tool, bad arguments, or the tool's own exception
    id: str | None = None
    echo: dict[str, Any] = {}  # what a provider wants back with the call, such as a signature of its thinking

    def __str__(self) -> str:
        return f"{self.name}({to_json(self.arguments or {}, orjson.OPT_SORT_KEYS).decode()})"


class Step(Struct):
    """An earlier reply of the model within the same call."""

    response: str = ""
    tool_calls: list[ToolCall] = []
    next_turn: str | None = None  # what the user said next, if this reply was an answer


class Reply(Struct, kw_only=True):
    """What a model gave back."""

    response: str = ""
    finish_reason: str | None = None
    reasoning: Any = None
    tool_calls: list[ToolCall] = []
    sources: list[Any] = []
    steps: list[Step] = []
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    logprobs: list[dict[str, Any]] | None = None
    reported_model: Any = None
    system_fingerprint: Any = None
    completion_id: str | None = None
    cached: bool = False  # a gateway said that it served a stored copy

    def reply_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Reply.__struct_fields__}


class Attempt(Struct, omit_defaults=True):
    """An earlier try that failed."""

    status: str
    error: str | None
    started_at: float
    waited_s: float | None = None
    step: int | None = None  # if only this step was tried again, and so no tool ran twice
    response: str | None = None


class Call(Reply):
    """One line of a trace, which docs/running.md describes: a `response`, its `reading` and its `checks`."""

    format: int = FORMAT
    task: str = ""
    case_id: str = ""
    repeat: int = 0
    model: str = ""
    temperature: float = 0.0
    seed: int = 0
    status: str = OK
    error: str | None = None
    prompt: str = ""
    response_hash: str = ""

    reading: Reading | None = None  # None for a failed call
    checks: tuple[Check, ...] = ()
    judgements: list[Judgement] = []
    decision: str | None = None
    correct: bool | None = None
    passed: bool | None = None
    compliance_metrics: dict[str, bool | None] = {}

    decision_field: str | None = None
    labels: tuple[str, ...] = ()
    expected_decision: str | None = None
    expected: dict[str, Any] = {}
    compliance_requirements: tuple[str, ...] = ()

    started_at: float = 0.0
    latency_s: float = 0.0
    cost: float | None = None
    attempts: list[Attempt] = []
    request: dict[str, Any] = {}
    ignored: dict[str, str] = {}
    concurrency: int = 1
    engine: dict[str, bool] = {}
    recorded: bool = False
    model_identity: dict[str, Any] = {}
    sequential: tuple[int, int] | None = None  # if its run could stop at any call: the cases and repeats planned
    most_votes: int = 1
    votes: list["Call"] = []  # of which this is the majority
    worker: str | None = None
    task_version: str | None = None
    task_hash: str = ""
    prompt_hash: str = ""
    retrieval: dict[str, Any] | None = None
    meta: dict[str, Any] = {}
    imported: dict[str, Any] | None = None  # the file, format and place of a call that another tool logged
    regraded_from: dict[str, str] | None = None
    seal: dict[str, Any] | None = None

    @property
    def case_key(self) -> RepeatsKey:
        """What the repeats of a case share."""
        return self.model, self.temperature, self.task, self.case_id

    @property
    def text(self) -> str:
        """The answer without its thinking."""
        return visible(self.response)

    @property
    def answers(self) -> list[str]:
        """The answer to each of the user's turns, without its thinking."""
        return [*(visible(step.response) for step in self.steps if step.next_turn is not None), self.text]

    @property
    def all_tool_calls(self) -> list[ToolCall]:
        return [*(tool for step in self.steps for tool in step.tool_calls), *self.tool_calls]

    @property
    def path(self) -> tuple[str, ...] | None:
        """The names of the tools that were called, in order. None if there were none."""
        return tuple(tool.name for tool in self.all_tool_calls) or None

    @property
    def spoilt(self) -> list[Attempt]:
        """The answers that the model spoilt before this one was asked for. They still count against it."""
        return [attempt for attempt in self.attempts if attempt.status in SPOILT]

    def was_applied(self, setting: str) -> bool:
        return not self.ignored.get(setting, "").startswith(_NOT_APPLIED)


def is_at_token_limit(reply: Reply) -> bool:
    return (reply.finish_reason or "").strip().lower() in _TOKEN_LIMIT


def status_of(reply: Reply, opening_only: bool = False) -> tuple[str, str | None]:
    """Whether a reply is a whole answer. If not, the kind of failure and a message."""
    reason = (reply.finish_reason or "").strip().lower()
    if len(reply.response) > MOST_ANSWER_CHARACTERS:
        return "cut_off", f"The answer is over the limit of {MOST_ANSWER_CHARACTERS:,} characters."
    if reason in _TOKEN_LIMIT and opening_only and (reply.response.isspace() or visible(reply.response)):
        return OK, None
    if reason in _TOKEN_LIMIT:
        return "cut_off", "The answer was cut off at the token limit. Raise max_tokens, or ask for less."
    if reason == "refusal":
        return "refused", "The provider marked the answer as a refusal."
    if _FILTERED.search(reason):
        return "content_filter", "The provider's filter stopped the answer."
    if reason not in _FINISHED | _CALLED_A_TOOL:
        return "cut_off", f"The provider ended the answer early, with the reason {reply.finish_reason!r:.80}."
    if not visible(reply.response):
        return "empty", "The model called a tool and gave no answer." if reply.tool_calls else "The answer was empty."
    return OK, None
