"""Measure, explain and grade LLM output drift.

Each command of `driftlab` is a function here. They load on first use, which keeps start-up quick.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "run": "running.workflow",
    "load_task": "core.taskfile",
    "Trace": "core.trace",
    "drift": "core.drift",
    "diff": "text.diffs",
    "Check": "checks",
    "Result": "checks",
    "InputError": "errors",
    "RunStopped": "errors",
    "resource": "paths",
    "doctor": "onboarding.diagnosis",
    "filings": "edgar",
    "gate": "gating",
    "assert_gate": "gating",
    "compare": "comparison",
    "report": "reporting",
    "judge": "judging",
    "baseline": "packs",
    "check": "packs",
    "monitor": "packs",
    "verify": "verification",
    "init": "onboarding.scaffold",
}
_MODULES = ("compliance", "dataset", "deterministic_retriever", "graders", "probes")
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
