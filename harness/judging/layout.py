"""What an audit file of any format holds. Whether it adds up is for `verify_audit`."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, field, structs

from harness.checks import NOT_ASSESSED
from harness.core.call import OK
from harness.core.judge import Judgement
from harness.core.trace import Record
from harness.judging.labels import MEASURES, THRESHOLD, Labels

FORMAT = 2
ASSESSED = "assessed"
NOT_SENT = "The run stopped before this row was sent."
Method = Literal["rules", "llm", "hybrid"]
_Share = Annotated[float, Meta(ge=0, le=1)]
_Figures = dict[str, _Share | None]


class AuditRow(Struct, kw_only=True, dict=True):
    """One answer and, once it is judged, its scores. `origin` is its row in a table, or its call in a trace."""

    query_id: int = 0
    question: str
    response: str = field(name="llm_response")
    documents: list[str] = field(name="retrieved_documents")
    llm_request: Record | None = None
    status: str = NOT_ASSESSED
    reason: str | None = None
    support: _Share | None = None
    metrics: _Figures = field(default_factory=lambda: dict.fromkeys(MEASURES))
    labels: Labels | None = None
    judgements: list[Judgement] | UnsetType = UNSET  # only where the judge got closed questions
    truth: dict[str, _Share] = field(name="ground_truth_scores", default={})
    origin: dict[str, Any] = {}
    document_sentences: list[list[str]]
    response_sentences: list[str]

    def __post_init__(self) -> None:
        if self.metrics.keys() != set(MEASURES):
            raise ValueError(f"The metrics are not {', '.join(MEASURES)}")

    @cached_property
    def context(self) -> list[str]:
        return [sentence for sentences in self.document_sentences for sentence in sentences]

    @property
    def problem(self) -> str | None:
        """Why there is nothing to judge."""
        if self.origin.get("status", OK) != OK:
            return f"The call for this answer failed: {self.origin['status']}."
        parts = {"answer": self.response_sentences, "question": self.question.strip(), "documents": self.context}
        return next((f"The row has no {name}." for name, part in parts.items() if not part), None)

    @property
    def adherence(self) -> float | None:
        return self.metrics["adherence"]

    @property
    def score(self) -> float | None:
        """Its support. In an audit of format 1, the verdict is the only score."""
        return self.adherence if self.support is None else self.support

    def assessed(self, labels: Labels) -> Self:
        metrics = labels.scores(len(self.context))
        return structs.replace(
            self, status=ASSESSED, reason=None, support=labels.support, metrics=metrics, labels=labels
        )

    def not_assessed(self, reason: str) -> Self:
        metrics = dict.fromkeys(MEASURES)
        return structs.replace(self, status=NOT_ASSESSED, reason=reason, support=None, metrics=metrics, labels=None)

    def trail(self, model: str, request: Record, reply: str) -> Record:
        """The nine fields of the audit trail."""
        messages = request["messages"]
        return {
            "system_prompt": "".join(message["content"] for message in messages if message["role"] == "system"),
            "query": self.question,
            "context_documents": self.documents,
            "llm_response": self.response,
            "labeling_prompt": messages[-1]["content"],
            "model": model,
            "temperature": request["temperature"],
            "max_tokens": request.get("max_tokens"),
            "full_llm_response": reply,
        }


class _LabellingRequest(Struct):
    """What is read of a row's `llm_request`, where a model labelled it."""

    system_prompt: str
    query: str
    context_documents: list[str]
    llm_response: str
    labeling_prompt: str
    model: str
    temperature: float
    max_tokens: int | None
    full_llm_response: str
    recorded: bool
    status: str
    error: str | None
    seed: int
    started_at: float
    response_hash: str
    response_format: dict[str, Any]


class _StoredMessage(Struct):
    role: str
    content: str


class _QuestionRequest(Struct):
    """What is read of a judgement's `request`, if it was sent."""

    messages: Annotated[list[_StoredMessage], Meta(min_length=1)]
    temperature: float


class Weights(Struct, frozen=True):
    """Of the rules' and the judge's log odds, in a hybrid."""

    rules: Annotated[float, Meta(ge=0, le=20)]
    judge: Annotated[float, Meta(ge=0, le=20)]


class AuditMetadata(Struct):
    dataset: str
    method: Method
    total_samples: int
    model: str | None
    model_name: str | None
    replies: str | None
    threshold: _Share = THRESHOLD
    weights: Weights | None = None
    claims: int | None = None


class AuditFile(Struct):
    format: Literal[1, 2]
    about: AuditMetadata = field(name="evaluation_metadata")
    aggregate_metrics: _Figures
    sample_counts: dict[str, dict[str, int]]
    notes: dict[str, str]
    rows: Annotated[list[AuditRow], Meta(min_length=1)] = field(name="detailed_results")
    rmse_metrics: _Figures = {}
    auc_metrics: _Figures = {}

    def __post_init__(self) -> None:
        for row in self.rows:
            if row.judgements:
                msgspec.convert([one.request for one in row.judgements if one.request], list[_QuestionRequest])
            else:
                msgspec.convert(row.llm_request, _LabellingRequest | None)
