"""What a text is, and what is on record about the decision behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from harness.errors import InputError, unknown
from harness.tables import cell_list

KINDS = ("explanation", "notice", "access_reply")


@dataclass(frozen=True)
class Context:
    """What a text is, and what is on record about its decision. With None, the checks go by the text itself."""

    kind: str = "explanation"
    factors: Sequence[str] | None = None
    report_used: bool | None = None
    score_used: bool | None = None
    automated: bool | None = None
    special_data_exception: bool = False

    def __post_init__(self) -> None:
        kind = str(self.kind).strip().lower().replace(" ", "_").replace("-", "_")
        if kind not in KINDS:
            raise unknown("kind of text", self.kind, KINDS)
        object.__setattr__(self, "kind", kind)
        for name in ("report_used", "score_used", "automated", "special_data_exception"):
            if not isinstance(value := getattr(self, name), bool | None):
                raise InputError(f"The context's {name} must be true or false, not {value!r}.")
        if self.factors is not None:
            factors = cell_list(self.factors) if isinstance(self.factors, str) else self.factors
            if not isinstance(factors, list | tuple) or not all(isinstance(factor, str) for factor in factors):
                raise InputError('The factors must be a list of texts, such as ["late payments", "short employment"].')
            object.__setattr__(self, "factors", tuple(factor.strip() for factor in factors if factor.strip()))


def as_context(context: Context | Mapping[str, Any] | None) -> Context:
    if isinstance(context, Context):
        return context
    if not isinstance(context, Mapping | None):
        raise InputError(f'The context must be a dict, such as {{"kind": "notice"}}, not {context!r}.')
    keys = [field.name for field in fields(Context)]
    for key in context or ():
        if key not in keys:
            raise unknown("context key", key, keys)
    return Context(**{key: value for key, value in (context or {}).items() if value is not None})
