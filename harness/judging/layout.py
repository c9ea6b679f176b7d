"""What an audit file of any format must hold to be read at all. Whether it adds up is for `verify_audit`."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from harness.core.judge import Judgement
from harness.judging.labels import Labels

FORMAT = 2
_Share = Annotated[float, Meta(ge=0, le=1)]


class _Scores(Struct, frozen=True):
    relevance: _Share | None
    utilization: _Share | None
    completeness: _Share | None
    adherence: _Share | None


class _Request(Struct):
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


class LabellingRequest(_Request):
    status: str
    error: str | None
    seed: int
    started_at: float
    response_hash: str
    response_format: dict[str, Any]


class _Result(Struct):
    query_id: int
    question: str
    llm_response: str
    retrieved_documents: list[str]
    status: str
    reason: str | None
    metrics: _Scores
    ground_truth_scores: dict[str, _Share]
    origin: dict[str, Any]
    document_sentences: list[list[str]]
    response_sentences: list[str]
    labels: Labels | None
    llm_request: _Request | None
    support: _Share | None = None
    judgements: list[Judgement] = []


class _Weights(Struct):
    rules: Annotated[float, Meta(ge=0, le=20)]
    judge: Annotated[float, Meta(ge=0, le=20)]


class _Metadata(Struct):
    dataset: str
    method: Literal["rules", "llm", "hybrid"]
    total_samples: int
    model: str | None
    model_name: str | None
    replies: str | None
    threshold: _Share = 0.5
    weights: _Weights | None = None
    claims: int | None = None


class _Area(Struct, frozen=True):
    adherence: _Share | None


class Layout(Struct):
    format: Literal[1, 2]
    evaluation_metadata: _Metadata
    aggregate_metrics: _Scores
    sample_counts: dict[str, dict[str, int]]
    notes: dict[str, str]
    detailed_results: Annotated[list[_Result], Meta(min_length=1)]
    rmse_metrics: _Scores = _Scores(None, None, None, None)
    auc_metrics: _Area = _Area(None)
