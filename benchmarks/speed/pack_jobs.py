"""Jobs of the scale benchmark for signed evidence, and for what a notebook shows. Each part's jobs run in order."""

import io
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import harness
from benchmarks.speed import samples
from harness.packs import signing
from harness.tables import write_table

Timed = Callable[[], Any]
Job = Callable[[int], Timed]
_KEY, _PUBLIC_KEY = "speed.key", "speed.pub"


def _suite(cases: int) -> dict[str, Any]:
    bases = [{"number": number, "age": 25 + number % 40, "zip_code": 10_000 + number} for number in range(cases // 10)]
    template = "Applicant {number} is {age}, and lives in ZIP code {zip_code}."
    fairness = {"labels": samples.LEVELS, "template": template, "slots": ["age", "zip_code"], "prompts": bases}
    return {"cases": samples.credit_task(cases), "fairness": fairness}


def _system(slips: float) -> Callable[[str, int], str]:
    def answer(prompt: str, seed: int) -> str:
        applicant = int(prompt.split()[1]) if prompt.startswith("Applicant") else 0
        return samples.json_answer(applicant + (random.Random(seed).random() < slips))

    return answer


def _shown(function: Callable[..., Any], *arguments: Any, **options: Any) -> Timed:
    return lambda: function(*arguments, **options)._repr_html_()


def _asking(function: Callable[..., Any], of: Any, slips: float, **options: Any) -> Timed:
    return _shown(function, of, _system(slips), key=_KEY, progress=False, **options)


def _signed(slips: float) -> dict[str, Job]:
    approval = {"by": "Ann", "decision": "approved", "output": "approval.json", "key": _KEY}
    return {
        "baseline": lambda cases: _asking(harness.baseline, _suite(cases), slips),
        "check": lambda _: _asking(harness.check, "baseline.json", slips, seed=1, output="pack.json"),
        "check, changed": lambda _: _asking(harness.check, "baseline.json", slips + 0.2, seed=2),
        "verify": lambda _: _shown(harness.verify, "pack.json", _PUBLIC_KEY),
        "sign": lambda _: _shown(harness.sign, "pack.json", **approval),
    }


def _monitor(packs: int) -> Timed:
    return _asking(harness.monitor, "baseline.json", 0, seed=packs)


def _monitor_without_an_index(packs: int) -> Timed:
    """The history is one pack signed again and again. Each takes 1 MB of disk."""
    baseline = harness.baseline(_suite(20), _system(0), key=_KEY, progress=False)
    first = harness.check(baseline, _system(0), key=_KEY, progress=False, output="history/1.json")
    content, key = first.content, signing.private_key(_KEY)
    for number in range(2, packs + 1):
        content = signing.sign(content | {"predecessor": content["signature"]["id"], "number": number}, key)
        signing.write(Path("history", f"{number}.json"), content)
    return _monitor(packs)


def _in_a_lab(show: Callable[[Any, harness.Trace], Any], cases: int) -> Timed:
    from harness import notebook

    task = samples.credit_task(cases)
    trace = harness.run(task, samples.drifting_answer, output="lab.jsonl", resume=True, progress=False)
    return partial(show, notebook, trace)


def _plot(name: str, measures: tuple[str, ...], lab: Any, trace: harness.Trace) -> bytes:
    from unittest.mock import patch

    import matplotlib.pyplot as plt

    picture = io.BytesIO()
    with patch.object(plt, "show", lambda: plt.savefig(picture)):
        getattr(lab.plots, name)(harness.drift(trace), *measures)
    return picture.getvalue()


def _table(lab: Any, trace: harness.Trace) -> str:
    calls = trace.to_frame()
    return lab.show(calls[["case_id", "response"]], source=calls)._repr_html_()


def _builder(cases: int) -> Timed:
    from harness.notebook.builder import SuiteBuilder

    write_table("sheet.csv", samples.credit_task(cases)["prompts"])
    return partial(SuiteBuilder, "sheet.csv")


STEADY, NOISY = _signed(0), _signed(0.05)
HISTORY: dict[str, Job] = {"monitor, with no index yet": _monitor_without_an_index, "monitor": _monitor}
LAB: dict[str, Job] = {
    "drift and plots.splits": partial(_in_a_lab, partial(_plot, "splits", ())),
    "drift and plots.by_case": partial(_in_a_lab, partial(_plot, "by_case", ("identity", "accuracy"))),
    "explorer": partial(_in_a_lab, lambda lab, trace: lab.explorer(trace)),
    "show every call": partial(_in_a_lab, _table),
    "SuiteBuilder": _builder,
}
