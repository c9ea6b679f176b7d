"""`review`: from a trace or an audit to a sheet, and from the labelled sheet to a verdict."""

import os
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from harness.checks import NOT_ASSESSED
from harness.core.evidence import REVIEW_ID, kind_of, load
from harness.core.trace import Trace
from harness.errors import InputError
from harness.judging import Audit
from harness.paths import Source, output_path
from harness.reviewing.answers import FAIL, PASS, DistinctAnswers, fingerprint
from harness.reviewing.findings import FEWEST_LABELS, Labelled, Review
from harness.reviewing.sampling import corrected_rate, draw
from harness.reviewing.sheet import Draw, ReviewSheet, check_unedited, read_labels, read_sheet, write_sheet

_SAMPLE, _SEED = 50, 0


def review(
    source: Source | Audit,
    *,
    sample: int = _SAMPLE,
    output: Source | None = None,
    seed: int = _SEED,
    overwrite: bool = False,
    drawn_from: Source | Audit | None = None,
) -> ReviewSheet | Review:
    """Draw a sheet for a person to label from a trace or a judge audit; or, given that sheet, read their labels.

    `sample` is the number of distinct answers. `output` ends in .xlsx or .csv, and is by default beside the source.
    `drawn_from` names the sheet's trace or audit, if that has moved or was never saved.
    """
    asks_to_draw = (sample, output, seed, overwrite) != (_SAMPLE, None, _SEED, False)
    if isinstance(source, str | os.PathLike) and not asks_to_draw and not _is_source(Path(source)):
        return load_review(source, drawn_from)
    if drawn_from is not None:
        raise InputError("--drawn-from is for reading a sheet back, so it goes with the sheet and no other option.")
    return _new_sheet(source, sample, output, seed, overwrite)


def _opened(source: object) -> Trace | Audit:
    evidence, name = source, type(source).__name__
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        evidence = load(path) if _is_source(path) or not path.is_file() else None  # `load` reports a missing file
        name = path.name
    if not isinstance(evidence, Trace | Audit):
        raise InputError(
            f"A sheet is drawn from a trace or a judge audit, and {name} is neither. "
            "To read a sheet back, name it first, without --sample, --output, --seed or --overwrite."
        )
    return evidence


def _is_source(path: Path) -> bool:
    """An empty file counts as a trace, unless it is named as a sheet."""
    return path.suffix.lower() not in (".csv", ".xlsx") and kind_of(path) in ("trace", "audit")


def _new_sheet(source: Source | Audit, sample: int, output: Source | None, seed: int, overwrite: bool) -> ReviewSheet:
    if type(sample) is not int or sample < 1 or type(seed) is not int:
        raise InputError(f"sample must be a whole number from 1, and seed a whole number, not {sample!r} and {seed!r}.")
    evidence = _opened(source)
    file = None if isinstance(source, Audit) else Path(source).absolute()
    output = output or (file and file.with_suffix(".review.xlsx"))
    if not output:
        raise InputError('Name the sheet to write, as in output="review.xlsx".')
    advice = "It may hold labels. Replace it with --overwrite"
    path = output_path(output, overwrite, inputs=[file], advice=advice).absolute()
    origin = Draw(_relative(file, path.parent) if file else "", sample, seed, fingerprint(evidence))
    distinct = DistinctAnswers.of(evidence)
    if not distinct.repeats:
        raise InputError("Every call failed, so there is no answer to label.")
    drawn = draw(distinct.repeats, sample, seed)
    answers = distinct.texts(drawn)
    write_sheet(path, [answers[key] for key in drawn], origin)
    return ReviewSheet(path, len(drawn), len(distinct.repeats), distinct.calls)


def _relative(file: Path, folder: Path) -> str:
    if file.drive != folder.drive:
        return file.name
    return Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()


def load_review(sheet: Source, drawn_from: Source | Audit | None = None, nearby: Iterable[object] = ()) -> Review:
    """Read a labelled sheet. Its source may be among the files and results `nearby`."""
    path = Path(sheet).absolute()
    origin, rows = read_sheet(path)
    places = [drawn_from] if drawn_from is not None else _places(path, origin, nearby)
    name, source = _find_source(path, origin, places)
    distinct = DistinctAnswers.of(source)
    chances = draw(distinct.repeats, origin.sample, origin.seed)
    answers = distinct.texts(chances)
    check_unedited(rows, answers)
    labels = read_labels(rows)

    names = {row.cells.get("reviewer", "") for row in rows} - {""}
    only_name = names.pop() if len(names) == 1 else ""
    cells = {row.cells[REVIEW_ID]: row.cells for row in rows if row.cells["label"]}
    labelled = tuple(
        Labelled(
            review_id=key,
            question=answers[key].question,
            answer=answers[key].answer,
            machine=distinct.verdicts[key],
            person=PASS if labels[key] else FAIL,
            note=cells[key].get("note", ""),
            reviewer=cells[key].get("reviewer") or only_name,
            share=distinct.repeats[key] / distinct.calls,
        )
        for key in chances
        if key in labels
    )
    # A small source that is labelled whole leaves nothing to chance.
    assessed = sum(verdict != NOT_ASSESSED for verdict in distinct.verdicts.values())
    needed = min(FEWEST_LABELS, assessed or FEWEST_LABELS)
    enough = len(labels) >= min(FEWEST_LABELS, len(distinct.repeats))
    corrected = corrected_rate(distinct.repeats, distinct.verdicts, chances, labels, distinct.calls) if enough else None
    return Review(path, name, labelled, len(chances), needed, distinct.passes / distinct.calls, corrected)


def _places(sheet: Path, origin: Draw, nearby: Iterable[object]) -> list[object]:
    """Where the source may be. A sheet comes back from someone else, so it may not name a drive or a server."""
    stored = PureWindowsPath(origin.source)
    files = [sheet.parent / stored.name]
    if not stored.anchor:
        files.insert(0, sheet.parent.joinpath(*stored.parts))
    places = [Path(one) if isinstance(one, str | os.PathLike) else one for one in (*files, *nearby)]
    return [one for one in places if isinstance(one, Audit) or (isinstance(one, Path) and _is_source(one))]


def _find_source(sheet: Path, origin: Draw, places: Iterable[object]) -> tuple[str, Trace | Audit]:
    faults = []
    for place in places:
        name = Path(place).name if isinstance(place, str | os.PathLike) else "an audit given in Python"
        try:
            source = _opened(place)
            if fingerprint(source) == origin.fingerprint:
                return name, source
            faults.append(f"The content of {name} is different.")
        except InputError as fault:
            faults.append(str(fault))
    why = faults[0] if faults else "It has moved, or was never saved."
    raise InputError(
        f"{sheet.name} needs {origin.source or 'its audit'} as it was when the sheet was drawn. {why} "
        "Name the original with --drawn-from, or draw a new sheet."
    )
