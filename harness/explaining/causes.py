"""Name the causes: first what the answers follow, then what the settings and logprobs say of the drift that is left."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, permutations
from typing import Any

from harness.core.stats import ALPHA, fisher_p_value, grouped
from harness.display import listed
from harness.explaining.following import (
    FALSE_ALARMS,
    Lead,
    add_passage_clues,
    associations,
    between_runs,
    split_by,
    strongest,
)
from harness.explaining.observed import ANYTHING, Cell, Seen, Setting, drift_in

UNKNOWN = "unknown"
NEAR_TIE = 0.2  # in log probability
_MOST_WORDINGS = 8
_MOST_LEADS = 6
# Why a temperature had no effect. A user's function that takes none may have no model in it, so that shows nothing.
_BY_A_PROVIDER = ("rejected", "not supported", "reportedly")
ADVICE = {
    "sampling": "Sample at temperature 0 if the model allows it, or vote.",
    "backend": "Pin the model's version, and keep a baseline that would show a change.",
    "retrieval": "Make retrieval repeatable: freeze the index, and break ties by a fixed rule.",
    "tools": "Give the tool a fixed date or snapshot, and store its result with the decision.",
    "arithmetic": "On your own engine, use the steady settings. On a hosted one, keep answers short, and vote.",
    UNKNOWN: "Store more: set top_logprobs in the task, have the system return its sources and tool calls, "
    "or add a run with --concurrency 1 or another temperature.",
}


@dataclass
class Cause:
    """A `cause`, the `share` of the drift that is put down to it, and the `evidence`."""

    cause: str
    share: float
    evidence: list[str]
    p_value: float | None = None  # if the answers were shown to follow it

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"advice": ADVICE[self.cause]}


def find_causes(cells: list[Cell], level: str) -> list[Cause]:
    """Likeliest first, by the share of the drift at this level. `unknown` comes last."""
    whole = drift_in(cells, level)
    causes: dict[str, Cause] = {}

    def note(name: str, drift: float, evidence: str, p_value: float | None = None) -> None:
        cause = causes.setdefault(name, Cause(name, 0, [], p_value))
        cause.share += max(0, drift) / whole
        cause.evidence = list(dict.fromkeys([*cause.evidence, evidence]))

    for cell in cells:
        add_passage_clues(cell)
    for _ in range(_MOST_LEADS):
        lead = strongest(cells) or between_runs(cells)
        if lead is None:
            break
        before, cells = drift_in(cells, level), split_by(lead.suspect, cells)
        note(lead.suspect.cause, before - drift_in(cells, level), _sentence(lead), lead.p_value)

    by_system = grouped(cells, lambda cell: cell[0].setting.system)
    for (setting, _), own in grouped(cells, lambda cell: (cell[0].setting, _is_drawn(cell))).items():
        if drift_in(own, ANYTHING):
            name, evidence = next(_by_settings(own, by_system[setting.system]))
            note(name, drift_in(own, level), evidence)
    # Wording that varies for no known reason does not matter once a graver drift is accounted for.
    named = (cause for cause in causes.values() if cause.share or cause.cause != UNKNOWN)
    return sorted(named, key=lambda cause: (cause.cause == UNKNOWN, -cause.share))


def _sentence(lead: Lead) -> str:
    sharing, others = lead.association.agreement
    what = "size of their figures" if lead.level == "size" else lead.level.replace("_", " ")
    return (
        f"The answers follow {lead.suspect.name}. Where it is the same, {sharing:.0%} of pairs agree in the {what}; "
        f"where it differs, {others:.0%} (p at most {lead.p_value:.3f})."
    )


def _is_drawn(cell: Cell) -> bool:
    """Whether each answer rolled dice of its own. Only the embedded engine is known to honour a shared seed."""
    first, seeds = cell[0], {call.seed for call in cell} - {None}
    if first.setting.is_embedded:
        return first.setting.temperature > 0 and len(seeds) > 1
    return first.setting.temperature > 0 and (first.is_tempered or len(seeds) > 1)


def _by_settings(own: list[Cell], cells: list[Cell]) -> Iterator[tuple[str, str]]:
    """What may explain the drift of cells that were asked alike, the plainest evidence first.

    `cells` are all those of the same task and model.
    """
    first = own[0][0]
    setting = first.setting
    if first.ignored.startswith(_BY_A_PROVIDER):
        yield "sampling", f"Temperature {setting.temperature:g} was {first.ignored}."
    if _is_drawn(own[0]):
        cold = _Contrast.of(own, cells, lambda other: not other.temperature and first.is_tempered)
        if not cold.is_no_better:
            yield "sampling", f"Answers were drawn at temperature {setting.temperature:g}.{cold.sentence('at 0')}"

    partings = Counter(kind for cell in own for kind in _partings(cell))
    of_all = f"of the {partings.total()} places where two answers part"
    if partings["drawn"] > partings.total() / 10:
        reason = f"At {partings['drawn']} {of_all}, a token beat a far likelier one, which temperature 0 never does."
        yield "sampling", reason
    if partings["near"] > partings.total() / 2:
        yield "arithmetic", f"At {partings['near']} {of_all}, the rival tokens are within {NEAR_TIE} of a tie."
    if partings:
        yield UNKNOWN, f"At {partings['clear']} {of_all}, the scores are too far apart for rounding."

    steady = _Contrast.of(own, cells, lambda other: other.is_steady and other.temperature == setting.temperature)
    is_shown = steady.p_value <= FALSE_ALARMS or (setting.is_embedded and not steady.is_no_better)
    if is_shown and not setting.is_steady:
        shared = {"batching": setting.concurrency > 1, "the prompt cache": setting.prompt_cache}
        means = " and ".join(name for name, is_on in shared.items() if is_on)
        dice = "Every repeat had the same seed" if setting.temperature else "The temperature was 0"
        yield "arithmetic", f"{dice}, but {means} can change the rounding.{steady.sentence('with steady settings')}"
    if cleared := dict.fromkeys(suspect.name for suspect, _ in associations(own)):
        yield UNKNOWN, f"These vary, but the answers are not shown to follow them: {listed(cleared)}."
    yield UNKNOWN, "Nothing that was stored accounts for it."


@dataclass(frozen=True)
class _Contrast:
    """Answers that depart from their case's commonest, here and under another setting, on the cases that both have."""

    here: tuple[int, int]
    there: tuple[int, int]

    @classmethod
    def of(cls, own: list[Cell], cells: list[Cell], is_other: Callable[[Setting], bool]) -> "_Contrast":
        cases = {cell[0].case for cell in own}
        others = [cell for cell in cells if is_other(cell[0].setting) and cell[0].case in cases]
        common = {cell[0].case for cell in others}
        return cls(_departures([cell for cell in own if cell[0].case in common]), _departures(others))

    @property
    def p_value(self) -> float:
        return fisher_p_value(*self.here, *self.there)

    @property
    def is_no_better(self) -> bool:
        """The other setting drifts too, and at least half as much."""
        (here, tries), (there, other_tries) = self.here, self.there
        return there > 0 and 2 * there * tries >= here * other_tries and self.p_value > ALPHA

    def sentence(self, other: str) -> str:
        if not self.there[1]:
            return ""
        counts = "{} of {} repeats depart from the commonest answer, and {} of {}".format(*self.here, *self.there)
        return f" {counts} {other} (p {max(self.p_value, 0.001):.3f})."


def _departures(cells: Sequence[Cell]) -> tuple[int, int]:
    """One answer of each cell is bound to be its commonest, and so is no trial."""
    usual = sum(max(Counter(call.said[ANYTHING] for call in cell).values()) for cell in cells)
    answers = sum(map(len, cells))
    return answers - usual, answers - len(cells)


def _partings(cell: Cell) -> Iterator[str]:
    """For each ordered pair of wordings: how the first scored the two tokens at which they part."""
    wordings: dict[object, Seen] = {call.said[ANYTHING]: call for call in cell if call.logprobs}
    for one, other in permutations(islice(wordings.values(), _MOST_WORDINGS), 2):
        steps = zip(one.logprobs or (), other.logprobs or (), strict=False)
        parting = next(((ours, theirs) for ours, theirs in steps if ours["token"] != theirs["token"]), None)
        if parting and parting[0]["logprob"] is not None and len(parting[0]["top"]) > 1:
            ours, theirs = parting
            scores = {token: score for token, score in ours["top"] if score is not None}
            gap = ours["logprob"] - scores.get(theirs["token"], float("-inf"))
            if abs(gap) < NEAR_TIE:
                yield "near"
            else:
                yield "clear" if gap > 0 else "drawn"
