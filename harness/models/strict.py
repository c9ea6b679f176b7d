"""OpenAI, Azure and Groq enforce a schema only if it is marked `strict`, and take only closed ones so marked."""

from typing import Any


def strict_format(response_format: dict[str, Any]) -> dict[str, Any] | None:
    """None if closing the schema would forbid an answer that it asks for."""
    named = response_format["json_schema"]
    try:
        schema = _closed(named["schema"])
    except ValueError:
        return None
    is_object = schema.get("type") == "object"
    return response_format | {"json_schema": named | {"schema": schema, "strict": True}} if is_object else None


def _closed(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_closed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    closed = schema | {key: _closed(schema[key]) for key in ("items", "anyOf") if key in schema}
    for key in schema.keys() & {"properties", "$defs", "definitions"}:
        closed[key] = {name: _closed(part) for name, part in schema[key].items()}
    if "object" in schema.get("type", "") or "properties" in schema:
        fields = set(schema.get("properties", ()))
        if not fields or fields != set(schema.get("required", ())) or schema.get("additionalProperties"):
            raise ValueError("a field is optional or unnamed")
        closed["additionalProperties"] = False
    return closed
