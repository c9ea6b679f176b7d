from typing import Any

from harness.notebook.selfcheck import NotYet, expect

_SETTINGS = {"temperature", "concurrency", "flash_attention", "prompt_cache"}


def near_ties(function: Any) -> None:
    expect(function, ([3.0, 0.01, 1.5], 0.1), [1], "Give positions, counted from 0, not the gaps themselves.")
    expect(function, ([0.3, 2.0, 0.3, 0.0], 0.5), [0, 2, 3], "Give every position below the margin passed in.")
    expect(function, ([3.0, 1.5], 0.1), [])


def steady_settings(settings: Any) -> str:
    if not isinstance(settings, dict) or not settings.keys() >= _SETTINGS:
        raise NotYet(f"Give a dictionary with all four of {', '.join(sorted(_SETTINGS))}.")
    if settings["temperature"] != 0:
        raise NotYet("Above temperature 0, tokens are drawn at random.")
    if settings["prompt_cache"]:
        raise NotYet("With the cache on, the first request is computed one way and its repeats another.")
    if settings["concurrency"] != 1 and settings["flash_attention"]:
        raise NotYet("Flash attention adds differently in different batches. Drop it, or stop batching.")
    if settings["concurrency"] == 1:
        return "Each request runs alone and from scratch. Another way keeps the batching."
    return "You keep the batching, without the two speed-ups. Another way runs each request alone."


def cheapest_steady(function: Any) -> None:
    expect(
        function,
        ({"a": (0.9, 10), "b": (1.0, 30), "c": (1.0, 20)},),
        "c",
        "Of those with identity 1, take the fastest.",
    )
    expect(function, ({"x": (1.0, 9), "b": (1.0, 12), "z": (0.99, 1)},), "x", "Choose by seconds, not by name.")
    expect(function, ({"a": (0.5, 1)},), None, "No run is steady here. `min` takes a `default`.")


EXERCISES = {"near_ties": near_ties, "steady_settings": steady_settings, "cheapest_steady": cheapest_steady}
