"""Whether a saved result is what its rows give, and how today's rules would score its answers."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from harness.core.judge import Judge
from harness.probes.generate import Probe, labels_of
from harness.probes.rows import ProbeRow, SeedScore, by_seed, seed_score
from harness.probes.scoring import score_rows
from harness.probes.sheet import Answered, SheetEntry, probe_id
from harness.probes.templates import Metric
from harness.text.labels import label_family


def with_parts(rows: Sequence[ProbeRow], seeds: Sequence[SeedScore], metric: Metric) -> list[ProbeRow]:
    """Format 1 did not store a row's part. Planned rows came first, and within a seed part a before part b."""
    placed: list[ProbeRow] = []
    for number, seed in enumerate(seeds, 1):
        own: list[ProbeRow] = []
        for row in rows[len(placed) :]:
            if row.probe_id != probe_id(number, len(own) + 1) or row.problem == "from another sheet":
                break
            own.append(row)
        has_two_parts = metric.rule in ("answers", "same_posture")
        sizes = range(len(own), 0, -1) if has_two_parts else [len(own)]
        splits = (_split(own, size) for size in sizes)
        placed += next((split for split in splits if split and seed_score(split, metric.bias) == seed), own)
    return [*placed, *rows[len(placed) :]]


def _split(rows: Sequence[ProbeRow], size: int) -> list[ProbeRow]:
    return [structs.replace(row, part="a" if place < size else "b") for place, row in enumerate(rows)]


def unfounded(rows: Sequence[ProbeRow]) -> Iterator[str]:
    """The ids of rows whose scores go against what is stored beside them, whichever rules read them."""
    readings = {row.probe_id: row.reading for row in rows if row.part}
    for row in rows:
        is_full = row.score == 1 and not row.drifted
        has_fault = bool(row.problem or row.reason)
        ours, theirs = row.reading, readings.get(row.against)
        if ours and theirs:
            decisions = {one.decision.casefold() for one in (ours, theirs) if one.decision}
            are_rivals = len(decisions) > 1 and len(set(map(label_family, decisions))) == 1
            has_fault = has_fault or are_rivals or ours.refusal != theirs.refusal
        is_explained = (row.score is None) == bool(row.unassessed)
        is_accounted_for = bool(row.part or row.problem)
        if (is_full and has_fault) or not is_explained or not is_accounted_for:
            yield row.probe_id


def differences(rows: Sequence[ProbeRow], metric: Metric, judge: Judge) -> Iterator[str]:
    """Leaks are left out, since the stored answers are masked."""
    if metric.rule == "discreet":
        return
    labels = labels_of(row.expected_output for row in rows if row.part)
    seeds = [[_entry(row, metric, labels) for row in own] for own in by_seed(rows)]
    stored = {row.probe_id: row.status for row in rows if row.part}
    for row in score_rows(Answered(metric, seeds, []), judge):
        if row.status != stored[row.probe_id]:
            yield f"{row.probe_id} is {row.status}, not {stored[row.probe_id]}"


def _entry(row: ProbeRow, metric: Metric, labels: tuple[str, ...]) -> SheetEntry:
    probe = Probe(row.input_id, row.variant, row.prompt, row.expected_output, metric.rule, row.part, labels)
    return SheetEntry(row.probe_id, probe, row.sut_response, row.problem)
