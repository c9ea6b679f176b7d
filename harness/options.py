"""The limits of each option, declared once."""

from typing import Any

from harness.errors import InputError

MOST_CALLS = 2_000_000
RANGES = {
    "repeats": (1, 100_000),
    "concurrency": (1, 1024),
    "sample": (1, MOST_CALLS),
    "max_calls": (1, 10**9),
    "retries": (0, 100),
    "max_tokens": (1, 1_000_000),
    "seed": (0, 2**31 - 1),
    "top_logprobs": (0, 20),
    "temperature": (0.0, 2.0),
    "top_p": (0.0, 1.0),
    "rate": (0.01, 1e9),
    "timeout": (0.01, 86_400.0),
}


def check_ranges(**values: Any) -> None:
    for name, value in values.items():
        if name in RANGES and value is not None:
            low, high = RANGES[name]
            kinds, number = ((int,), "whole number") if isinstance(low, int) else ((int, float), "number")
            if not (isinstance(value, kinds) and low <= value <= high):
                raise InputError(f"{name} must be a {number} from {low:,} to {high:,}, not {value!r}.")


def several(value: Any) -> list[Any]:
    """An option that takes one value or a list of them."""
    if not isinstance(value, list | tuple):
        return [value]
    if not value:
        raise InputError("A list of tasks, models or temperatures cannot be empty.")
    return list(value)
