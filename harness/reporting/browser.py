"""Every case as HTML that can be searched and filtered, within a budget of bytes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape

from harness.core.stats import grouped
from harness.display import Marked, counted, shortened
from harness.gating.cases import CaseVerdict
from harness.measuring.answers import Answer
from harness.reporting import cases
from harness.reporting.document import MOST_CHARACTERS, masked

_BATCH = 200  # rows that a browser lays out together, once they are scrolled to
_FIRST_ANSWERS = 3
_ANSWER_CHARACTERS = 5 * MOST_CHARACTERS


@dataclass
class _Entry:
    """A case that opens, and as many of its answers as there has been room for."""

    case: CaseVerdict
    answers: list[tuple[Answer, int]]
    pieces: list[str]
    shown: int = 0

    def take_answer(self) -> int:
        """Show one more, and return its size."""
        answer, count = self.answers[self.shown]
        text, notes = cases.answer_row(self.case.drift, answer, usual=self.answers[0][0])
        found = f"<small>{_lines(notes)}</small>" if notes else ""
        self.pieces.append(f"<dt>{count:,} \u00d7<dd>{_marked(text)}{found}")
        self.shown += 1
        return _size(self.pieces[-1])

    def html(self) -> str:
        rest = self.answers[self.shown :]
        given = counted(sum(count for _, count in rest), "time")
        more = f"<p>Left out for size: {counted(len(rest), 'more distinct answer')}, given {given}.</p>" if rest else ""
        return f"{''.join(self.pieces)}</dl>{more}</details>"


def browser(ranked: Sequence[CaseVerdict], budget: int) -> str:
    filters = Counter(name for case in ranked for name in _filters(case))
    classes = {name: f"f{number}" for number, name in enumerate(filters)}
    entries = _fill(ranked, classes, budget)
    options = "".join(f'<option value="{classes[name]}">{_text(name)} ({filters[name]:,})' for name in sorted(filters))
    rows = [entry.html() for entry in entries]
    batches = [f'<div class="batch">{"".join(batch)}</div>' for batch in _batched(rows)]
    return f"""<p>{_what_is_shown(entries, len(ranked))}</p>
<div id="controls" hidden>
<input type="search" aria-label="Search cases" placeholder="Search names, prompts and answers">
<select aria-label="Filter cases"><option value="">All cases{options}</select><output></output></div>
<div id="cases">{"".join(batches)}{"".join(_bare_rows(ranked[len(entries) :], classes))}</div>"""


def _fill(ranked: Sequence[CaseVerdict], classes: dict[str, str], budget: int) -> list[_Entry]:
    """A row for each case comes first, then a few answers for each, then the others in turn."""
    room = budget - sum(_size(_bare_row(case)) + 1 for case in ranked)
    entries = []
    for case in ranked:
        entry = _Entry(case, cases.distinct_answers(case.drift), [_opening(case, classes)])
        while entry.shown < min(len(entry.answers), _FIRST_ANSWERS):
            entry.take_answer()
        room -= _size(entry.html()) - _size(_bare_row(case))
        if room < 0:
            break
        entries.append(entry)
    unfinished = entries
    while room > 0 and unfinished:
        unfinished = [entry for entry in unfinished if entry.shown < len(entry.answers)]
        for entry in unfinished:
            if room > 0:
                room -= entry.take_answer()
    return entries


def _what_is_shown(entries: list[_Entry], total: int) -> str:
    text = (
        f"{counted(total, 'case')}, those that fell short first. Open one to see its checks, and each distinct answer "
        "with its count. Highlights mark where an answer departs from the first."
    )
    if len(entries) < total:
        text += f" Left out for size: the prompts and answers of the last {counted(total - len(entries), 'case')}."
    if left_out := sum(len(entry.answers) - entry.shown for entry in entries):
        text += f" Left out for size, from the cases that open: {counted(left_out, 'distinct answer')}."
    return text


def _filters(case: CaseVerdict) -> list[str]:
    faults = [f"Finding: {name}" for name in cases.fault_names(case)]
    return [f"Status: {case.result.status}", *faults, f"Model: {case.drift.key.model}"]


def _classes(case: CaseVerdict, classes: dict[str, str]) -> str:
    return " ".join([case.result.status.replace(" ", "-"), *(classes[name] for name in _filters(case))])


def _opening(case: CaseVerdict, classes: dict[str, str]) -> str:
    about = [*cases.fault_names(case), counted(len(case.drift.groups), "distinct answer")]
    summary = f"<b>{case.result.status}</b> {_text(case.label)} <i>{', '.join(about)}</i>"
    lines = [*cases.checks_in_words(case.result.checks), *cases.mishaps(case.drift)]
    body = f"<p>{_text(cases.question(case))}<p>{_lines(lines)}</p>"
    return f'<details class="{_classes(case, classes)}"><summary>{summary}</summary>{body}<dl>'


def _bare_row(case: CaseVerdict) -> str:
    return f"<li>{_text(case.label)}: {case.result.status}"


def _bare_rows(ranked: Sequence[CaseVerdict], classes: dict[str, str]) -> Iterator[str]:
    """Cases that were judged alike share a heading, which keeps each row to a few bytes."""
    for names, alike in grouped(ranked, lambda case: _classes(case, classes)).items():
        heading = f"<h3>Without answers: {', '.join(cases.fault_names(alike[0])) or 'no fault'}</h3>"
        for batch in _batched([_bare_row(case) for case in alike]):
            yield f'<div class="batch {names}">{heading}<ul>{"".join(batch)}</ul></div>'
            heading = ""


def _batched(rows: list[str]) -> Iterator[list[str]]:
    return (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH))


def _marked(text: Marked) -> str:
    pieces, room = [], _ANSWER_CHARACTERS
    for piece, highlighted in text:
        shown = escape(piece[:room], quote=False)
        pieces.append(f"<mark>{shown}</mark>" if highlighted else shown)
        room -= len(piece)
        if room < 0:
            return f"{''.join(pieces)} ... [the rest is left out]"
    return "".join(pieces)


@lru_cache(maxsize=4096)  # most findings recur
def _text(text: str) -> str:
    return escape(shortened(masked(text), MOST_CHARACTERS), quote=False)


def _lines(lines: list[str]) -> str:
    return "\n".join(map(_text, lines))


def _size(html: str) -> int:
    return len(html.encode(errors="replace"))
