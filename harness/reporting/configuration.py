"""The section on what was run, and how."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from harness.core.call import Call
from harness.core.provenance import Provenance
from harness.core.stats import grouped
from harness.display import Marked, Table, shortened
from harness.gating.verdict import Cohort, Gate
from harness.hashing import to_json
from harness.measuring.cases import key_of
from harness.reporting.cases import finding
from harness.reporting.document import Heading, Part, masked
from harness.trending.counting import LAST_SECOND

_MOST_VALUES = 3
_CELL_CHARACTERS = 3000
Pairs = Iterable[tuple[str, object]]  # settings, each with a value


class _Settings:
    """Each setting with the first few values that it took, since cases may have their own."""

    def __init__(self) -> None:
        self.taken: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, settings: Pairs) -> None:
        for name, value in settings:
            if value not in (None, "") and len(self.taken[name]) <= _MOST_VALUES:
                self.taken[name][value if isinstance(value, str) else to_json(value).decode()] = None

    def table(self) -> Table:
        rows = []
        for name, values in sorted(self.taken.items(), key=lambda setting: setting[0] != "answers"):
            room = _CELL_CHARACTERS // min(len(values), _MOST_VALUES)
            shown = [shortened(masked(value), room) for value in values]
            if len(shown) > _MOST_VALUES:
                shown[_MOST_VALUES:] = ["others"]
            rows.append((name.replace("_", " "), Marked([("\nor ".join(shown), False)])))
        return Table(("setting", "value"), rows)


class SetUps:
    """How the cases were asked. It is gathered while the traces are read, so that no call has to be kept."""

    def __init__(self) -> None:
        self.models: dict[tuple[Path, str], _Settings] = defaultdict(_Settings)
        self.tasks: dict[tuple[Path, str], _Settings] = defaultdict(_Settings)
        self.frameworks: set[str] = set()

    def add(self, trace: Path, first_call: Call) -> None:
        self.models[trace, first_call.model].add(_model(first_call))
        self.tasks[trace, first_call.task].add(_task(first_call))
        self.frameworks.update(name.upper() for name in first_call.compliance_requirements)


def configuration(verdict: Gate, set_ups: SetUps) -> Iterator[Part]:
    for scan, cohorts in grouped(verdict.cohorts, lambda cohort: cohort.scan).items():
        where = f" in {verdict.names[scan.path]}" if len(verdict.scans) > 1 else ""
        for model, own in grouped(cohorts, lambda cohort: cohort.key.model).items():
            values = set_ups.models[scan.path, model]
            values.add(_over_all_calls(own, scan.provenance, "seed of first repeat" in values.taken))
            yield Heading(f"Model {model}{where}")
            yield values.table()
        for task in dict.fromkeys(cohort.key.task for cohort in cohorts):
            yield Heading(f"Task {task}{where}")
            yield set_ups.tasks[scan.path, task].table()
        yield f"{_usage(scan.provenance)} Seal: {finding(scan.seal)}"
    yield "Each line of a trace holds its whole request."


def _model(call: Call) -> Pairs:
    yield from call.model_identity.items()
    yield "temperature", key_of(call).temperature if call.was_applied("temperature") else "the model's own"
    if call.imported:  # a log says nothing of the rest
        yield "answers", f"imported from {call.imported.get('format')}"
        return
    yield "seed of first repeat", call.seed if call.was_applied("seed") else None
    yield "concurrency", call.concurrency
    yield from ((name, "on" if on else "off") for name, on in call.engine.items())
    for name, why in call.ignored.items():
        yield f"note on {name}" if call.was_applied(name) else f"{name} had no effect", why


def _over_all_calls(cohorts: list[Cohort], provenance: Provenance, is_seeded: bool) -> Pairs:
    model = cohorts[0].key.model
    yield from (("server reported", served) for served in provenance.served[model])
    yield "seeds in all", len(provenance.seeds[model]) if is_seeded else None
    for case in (case.drift for cohort in cohorts for case in cohort.cases if not case.drift.key.is_imported):
        yield "calls a case", case.calls
        if model in provenance.recorded:
            yield "answers", "replayed from a recording"
        else:
            yield "answers", "cached" if case.copies else "live"


def _task(call: Call) -> Pairs:
    request = call.request
    yield "version", call.task_version
    yield "task hash", call.task_hash
    messages = request["messages"] if isinstance(request.get("messages"), list) else []
    for message in messages[:-1]:
        if isinstance(message, dict) and message.get("role") == "system":
            yield "system prompt", message.get("content")
            yield "worked examples", (len(messages) - 2) // 2 or None
    for name, value in request.items():
        if name not in ("messages", "temperature", "seed") and call.was_applied(name):
            yield name, value
    yield "rules", ", ".join(call.expected)
    yield "frameworks", ", ".join(call.compliance_requirements)
    for name, value in (call.retrieval or {}).items():
        if not isinstance(value, list):
            yield f"retrieval {name}", value


def _usage(provenance: Provenance) -> str:
    totals = provenance.totals
    text = f"Calls made {period([provenance])}. Retries: {totals['retries']:,}."
    if totals["prompt_tokens"]:
        text += f" Tokens: {totals['prompt_tokens']:,} in, {totals['completion_tokens']:,} out."
    return f"{text} Cost at the given prices: {totals['cost']:.4f}." if totals["cost"] else text


def period(runs: list[Provenance]) -> str:
    if not any(run.ended for run in runs):
        return "at times that are not known"
    first, last = _minute(min(run.began for run in runs)), _minute(max(run.ended for run in runs))
    return f"{first} UTC" if first == last else f"{first} to {last.removeprefix(first[:11])} UTC"


def _minute(seconds: float) -> str:
    return f"{datetime.fromtimestamp(min(max(0, seconds), LAST_SECOND), UTC):%Y-%m-%d %H:%M}"
