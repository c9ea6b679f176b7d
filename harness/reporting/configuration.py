"""The section on what was run, and how."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from harness.core.call import Call
from harness.core.provenance import Provenance
from harness.display import Table, shortened
from harness.gating.verdict import CaseVerdict, Gate
from harness.hashing import to_json
from harness.reporting.cases import finding
from harness.reporting.document import Heading, Part, masked

_MOST_VALUES = 3
_LAST_SECOND = 32_503_680_000  # the year 3000; an edited trace may hold any number


def configuration(verdict: Gate) -> Iterator[Part]:
    for scan in verdict.scans:
        by_model: dict[str, list[CaseVerdict]] = defaultdict(list)
        by_task: dict[str, list[CaseVerdict]] = defaultdict(list)
        for case in verdict.cases:
            if case.trace == scan.path:
                by_model[case.drift.key.model].append(case)
                by_task[case.drift.key.task].append(case)
        where = f" in {verdict.names[scan.path]}" if len(verdict.scans) > 1 else ""
        for model, cases in by_model.items():
            yield Heading(f"Model {model}{where}")
            yield _table(_model(model, case, scan.provenance) for case in cases)
        for task, cases in by_task.items():
            yield Heading(f"Task {task}{where}")
            yield _table(_task(case.set_up) for case in cases)
        if scan.calls:
            yield f"{_usage(scan.provenance)} Seal: {finding(scan.seal)}"
    yield "Each line of a trace holds its whole request."


def _model(model: str, case: CaseVerdict, provenance: Provenance) -> Iterator[tuple[str, object]]:
    set_up = case.set_up
    how = "replayed from a recording" if model in provenance.recorded else "cached" if case.drift.copies else "live"
    yield "answers", f"imported from {set_up.imported.get('format')}" if set_up.imported else how
    yield from set_up.model_identity.items()
    yield "temperature", case.drift.key.temperature if case.drift.temperature_applied else "the model's own"
    yield from (("server reported", served) for served in list(provenance.served[model])[: _MOST_VALUES + 1])
    if set_up.imported:  # a log says nothing of the rest
        return
    yield "seed of first repeat", set_up.seed if set_up.was_applied("seed") else None
    yield "seeds in all", len(provenance.seeds[model]) if set_up.was_applied("seed") else None
    yield "calls a case", case.drift.calls
    yield "concurrency", set_up.concurrency
    yield from ((name, "on" if on else "off") for name, on in set_up.engine.items())
    for name, why in set_up.ignored.items():
        yield f"note on {name}" if set_up.was_applied(name) else f"{name} had no effect", why


def _task(set_up: Call) -> Iterator[tuple[str, object]]:
    request = set_up.request
    yield "version", set_up.task_version
    yield "task hash", set_up.task_hash
    messages = request["messages"] if isinstance(request.get("messages"), list) else []
    for message in messages[:-1]:
        if isinstance(message, dict) and message.get("role") == "system":
            yield "system prompt", message.get("content")
            yield "worked examples", (len(messages) - 2) // 2 or None
    for name, value in request.items():
        if name not in ("messages", "temperature", "seed") and set_up.was_applied(name):
            yield name, value
    yield "rules", ", ".join(set_up.expected)
    yield "frameworks", ", ".join(map(str, set_up.compliance_requirements))
    if isinstance(retrieval := set_up.retrieval, dict):
        yield from ((f"retrieval {name}", value) for name, value in retrieval.items() if not isinstance(value, list))


def _table(cases: Iterable[Iterable[tuple[str, object]]]) -> Table:
    """Each setting with the values that it took, since cases may have their own."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for settings in cases:
        for name, value in settings:
            if value not in (None, "") and len(values[name]) <= _MOST_VALUES:
                values[name][value if isinstance(value, str) else to_json(value).decode()] = None
    rows = []
    for name, taken in values.items():
        shown = [shortened(masked(value), 3000 // min(len(taken), _MOST_VALUES)) for value in taken]
        if len(shown) > _MOST_VALUES:
            shown[_MOST_VALUES:] = ["others"]
        rows.append((name.replace("_", " "), "\nor ".join(shown)))
    return Table(("setting", "value"), rows)


def _usage(provenance: Provenance) -> str:
    totals = provenance.totals
    text = f"Calls made {period([provenance])}. Retries: {totals['retries']:,}."
    if totals["prompt_tokens"]:
        text += f" Tokens: {totals['prompt_tokens']:,} in, {totals['completion_tokens']:,} out."
    return f"{text} Cost at the given prices: {totals['cost']:.4f}." if totals["cost"] else text


def period(runs: list[Provenance]) -> str:
    if not any(run.ended for run in runs):
        return "at times that are not known"
    began, ended = (
        datetime.fromtimestamp(min(max(0, moment), _LAST_SECOND), UTC)
        for moment in (min(run.began for run in runs), max(run.ended for run in runs))
    )
    first, last = f"{began:%Y-%m-%d %H:%M}", f"{ended:%Y-%m-%d %H:%M}"
    return f"{first} UTC" if first == last else f"{first} to {last.removeprefix(first[:11])} UTC"
