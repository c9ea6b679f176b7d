"""What an audit file must hold to be read at all. Whether it adds up is for `verify_audit`."""

from typing import Any

from harness.errors import InputError
from harness.judging.labels import MEASURES
from harness.judging.scoring import METHODS

FORMAT = 1
_Schema = dict[str, Any]
_TEXT, _NUMBER, _COUNT = {"type": "string"}, {"type": "number"}, {"type": "integer"}
_MAYBE_TEXT, _SHARE = {"type": ["string", "null"]}, {"type": ["number", "null"], "minimum": 0, "maximum": 1}


def _object(**properties: _Schema) -> _Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _each(values: _Schema) -> _Schema:
    return {"type": "object", "additionalProperties": values}


def _list(items: _Schema) -> _Schema:
    return {"type": "array", "items": items}


_OR_NULL = {"type": ["object", "null"]}
_SCORES = _object(**dict.fromkeys(MEASURES, _SHARE))
_REQUEST = _object(
    **dict.fromkeys(("system_prompt", "query", "llm_response", "labeling_prompt", "model"), _TEXT),
    **dict.fromkeys(("full_llm_response", "response_hash", "status"), _TEXT),
    **dict.fromkeys(("temperature", "max_tokens", "seed", "started_at"), _NUMBER),
    context_documents=_list(_TEXT),
    error=_MAYBE_TEXT,
    recorded={"type": "boolean"},
    response_format=_object(json_schema=_object(schema=_object())),
)
_VERDICT = _object(supported={"type": "boolean"}, uses=_list(_TEXT), by=_TEXT, reason=_TEXT)
_RESULT = _object(
    query_id=_COUNT,
    question=_TEXT,
    llm_response=_TEXT,
    retrieved_documents=_list(_TEXT),
    status=_TEXT,
    reason=_MAYBE_TEXT,
    metrics=_SCORES,
    ground_truth_scores=_each(_SHARE | _NUMBER),
    origin=_object(),
    document_sentences=_list(_list(_TEXT)),
    response_sentences=_list(_TEXT),
    labels=_object(relevant=_list(_TEXT), answer=_each(_VERDICT)) | _OR_NULL,
    llm_request=_REQUEST | _OR_NULL,
)
_AUDIT = _object(
    format={"const": FORMAT},
    evaluation_metadata=_object(
        **dict.fromkeys(("timestamp", "dataset", "driftlab_version"), _TEXT),
        **dict.fromkeys(("model", "model_name", "replies"), _MAYBE_TEXT),
        method={"enum": list(METHODS)},
        total_samples=_COUNT,
    ),
    aggregate_metrics=_SCORES,
    sample_counts=_each(_each(_COUNT)),
    notes=_each(_TEXT),
    detailed_results=_list(_RESULT) | {"minItems": 1},
    sha256=_TEXT,
)
_AUDIT["properties"] |= {"rmse_metrics": _SCORES, "auc_metrics": _object(adherence=_SHARE)}


def check_layout(content: dict[str, Any], name: str) -> None:
    import jsonschema_rs

    if error := next(jsonschema_rs.validator_for(_AUDIT).iter_errors(content), None):
        place = "/".join(map(str, error.instance_path)) or "the top"
        raise InputError(f"{name} is not laid out as an audit file. At {place}: {error.message[-120:]}.")
