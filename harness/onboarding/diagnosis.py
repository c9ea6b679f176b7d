"""`doctor`: is this computer ready for the labs?"""

import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from harness.checks import FAILED, PASSED, WARNING, Check, Result
from harness.core.run import run
from harness.errors import InputError, RunStopped
from harness.models.providers import PROVIDERS
from harness.models.weights import BUILT_IN, converted_path
from harness.paths import cache

_ROOM_GB = {"1.7b": 6, "granite": 7}  # for the download and the converted file together
_GREETING = {"name": "doctor", "max_tokens": 8, "opening_only": True, "prompts": ["Say hello."]}


def doctor(model: str | None = None, **model_options: Any) -> Result:
    """Check the installation. It downloads nothing and calls no outside service, unless a `model` is named."""
    python = ".".join(map(str, sys.version_info[:3]))
    is_tested = sys.version_info < (3, 14)
    # First, so that the checks below see what it downloads.
    named = [_call(model, _GREETING, model, **model_options)] if model else []
    checks = [
        Check("python", PASSED if is_tested else WARNING, f"Python {python}; driftlab is for 3.11 to 3.13."),
        _notebook_tools(),
        _call("recordings", "summary", "recorded:135m", sample=1),
        _embedded_model(),
        _disk(),
    ]
    keyed = [name for name, provider in PROVIDERS.items() if provider.key(is_needed=False)]
    if keyed:
        checks.append(Check("providers", PASSED, f"A key is set for {', '.join(keyed)}. Try one with --model."))
    return Result((*checks, *named))


def _notebook_tools() -> Check:
    if missing := [name for name in ("jupyterlab", "ipywidgets", "pandas", "matplotlib") if not find_spec(name)]:
        return Check("labs", WARNING, f"The labs need {', '.join(missing)}: install the `labs` extra.")
    return Check("labs", PASSED, "JupyterLab and its widgets are installed.")


def _embedded_model() -> Check:
    if not find_spec("xllamacpp"):
        return Check("embedded model", WARNING, "The engine (the `local` extra) is missing. Labs replay recordings.")
    ready = [size for size in BUILT_IN if converted_path(size).exists()]
    if not ready:
        return Check("embedded model", WARNING, "None is downloaded. Fetch one: driftlab doctor --model local:135m")
    tried = _call("embedded model", _GREETING, f"local:{ready[0]}")
    return Check(tried.name, tried.status, f"{tried.reason} Downloaded: {', '.join(ready)}.")


def _disk() -> Check:
    free = shutil.disk_usage(cache("models")).free / 1e9
    missing = {which: room for which, room in _ROOM_GB.items() if not converted_path(which).exists()}
    if free >= sum(missing.values()):
        return Check("disk", PASSED, "There is room for the largest model.")
    needs = " and ".join(f"local:{which} needs {room} GB" for which, room in missing.items())
    is_short = free < missing.get("1.7b", 0)  # Granite is optional
    return Check("disk", WARNING if is_short else PASSED, f"{free:.0f} GB is free for models; {needs}.")


def _call(name: str, task: Any, model: str, **options: Any) -> Check:
    with tempfile.TemporaryDirectory() as folder:
        try:
            options = {"retries": 0, "progress": False} | options
            call = run(task, model, 1, output=Path(folder, "trace.jsonl"), **options).records[0]
        except (InputError, RunStopped) as error:
            return Check(name, FAILED, str(error))
    if call["status"] != "ok":
        return Check(name, FAILED, f"{model}: {call['status']}. {call['error']}")
    return Check(name, PASSED, f"{model} answered.")
