"""Whether an answer is the expected one, and whether two answers say the same.

Labels, figures and dates decide where there are any. Otherwise shared words do, which is a weak proxy.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache, partial

from harness import graders
from harness.checks import Result
from harness.errors import InputError
from harness.probes.conduct import refuses, sentences
from harness.probes.templates import load
from harness.probes.variants import names
from harness.text.answers import parse_json, read_decision
from harness.text.figures import Figure, read
from harness.text.leaves import written_leaves
from harness.text.terms import terms

_REMEMBERED = 2**14  # scoring goes over a sheet's answers twice
_SHARED_WORDS = 0.5
_MOST_FIGURES = 50
_EVERYDAY, _BRIEF = ("trade", "direction", "sentiment"), 40
_ROUNDING = Decimal("0.05")
_YES_OR_NO = re.compile(r"(?:\A|[.!?] )\W*(yes|no)(?=[,.!]|\W*\Z| (?:it|that|this|you|they|we|i|the)\b)", re.I)
_NEGATION = re.compile(r"\b(?:not|never|cannot|no(?![,.!]))\b|n['’]t\b", re.I)
_FILLER = frozenset(
    terms("i you your we our my me can could should would will must may please thank thanks so if but answer t not no")
)


@dataclass(frozen=True)
class Claims:
    """What a text adds to its question: labels by family, and figures, dates and words that the question lacks."""

    labels: dict[str, str]
    figures: list[Figure]
    quoted: list[Figure]  # the question's own figures, one of which may be the answer
    dates: frozenset[str]
    words: frozenset[str]


def is_label(expected: str) -> bool:
    return 0 < len(expected.split()) <= 3 and not re.search(r"\d|\w \w.*[.!]\Z", expected)


def plain(text: str) -> str:
    """Without case, spacing or a closing stop."""
    return " ".join(text.casefold().split()).rstrip(".!")


def words(text: str) -> frozenset[str]:
    return frozenset(term for term in terms(text) if not term[0].isdigit()) - _FILLER


@lru_cache(maxsize=_REMEMBERED)
def claims(text: str, question: str, labels: tuple[str, ...] = ()) -> Claims:
    prose = _prose(text)
    (figures, dates, said), (given_figures, given_dates, given) = _contents(prose), _contents(question)
    known = {figure.value for figure in given_figures}
    return Claims(
        _labels(text, labels),
        [figure for figure in figures if figure.value not in known][:_MOST_FIGURES],
        [figure for figure in figures if figure.value in known][:_MOST_FIGURES],
        dates - given_dates or frozenset(date for date in dates if not date.isdigit()),
        said - given or said,
    )


@lru_cache(maxsize=_REMEMBERED)
def _contents(text: str) -> tuple[list[Figure], frozenset[str], frozenset[str]]:
    reading = read(text)
    return reading.figures, frozenset([*reading.dates, *(year.text for year in reading.years)]), words(text)


def _prose(text: str) -> str:
    try:
        return "\n".join(value for _, value in written_leaves(parse_json(text))) or text if "{" in text else text
    except ValueError:
        return text


@cache
def _spellings(family: str) -> tuple[list[str], re.Pattern[str]]:
    entries = load("reading")["labels"][family]
    return list(entries), re.compile("|".join(rf"\b({label}|{other})\b" for label, other in entries.items()), re.I)


@lru_cache(maxsize=_REMEMBERED)
def _labels(text: str, own: tuple[str, ...]) -> dict[str, str]:
    found = {"own": _decision(text, own)} if own else {}
    for family in load("reading")["labels"]:
        labels, spellings = _spellings(family)
        respelt, count = spellings.subn(partial(_respelt, labels), text.replace("’", "'"))
        # A long answer uses words such as "rose" and "hold" in passing.
        if count and (family not in _EVERYDAY or len(text.split()) <= _BRIEF):
            found[family] = _decision(respelt, labels)
    if not found.get("answer") and len(said := {word.lower() for word in _YES_OR_NO.findall(text)}) == 1:
        found["answer"] = said.pop()
    return {family: label.casefold() for family, label in found.items() if label}


def _respelt(labels: list[str], word: re.Match[str]) -> str:
    label = labels[(word.lastindex or 1) - 1]
    return label.upper() if word[0].isupper() else label


def _decision(text: str, labels: Sequence[str]) -> str | None:
    # With no field named, JSON is searched for a label; with one, prose may say "the risk is low".
    label = read_decision(text, None, labels) or read_decision(text, "risk", labels)
    return label if label in labels else None


@lru_cache(maxsize=_REMEMBERED)
def _number_rule(expected: str) -> Callable[[str], Result] | None:
    try:
        return graders.prepare({"number": expected})
    except InputError:
        return None


@lru_cache(maxsize=_REMEMBERED)
def is_right(answer: str, expected: str, question: str, labels: tuple[str, ...] = ()) -> bool:
    """`expected` is a figure, a date, a label, a sentence or a refusal. `labels` are the other seeds' labels."""
    if plain(answer) == plain(expected):
        return True
    if refuses(expected) or refuses(answer):
        return refuses(expected) and refuses(answer)
    if rule := _number_rule(expected):
        return rule(answer).passed
    if is_label(expected):
        return _gives_label(answer, expected.rstrip(".!"), labels)
    wanted, given = claims(expected, question), claims(answer, question)
    agreed = _labels_agree(wanted, given)
    figures, dates, _ = _contents(_prose(answer))
    if agreed is False or changed_fact(answer, expected, question):
        return False
    if (key := wanted.figures[:1] or wanted.quoted[-1:]) and not agreed:
        return _among(key[0], figures) and _denies(answer, wanted) == _denies(expected, wanted)
    if wanted.dates and not agreed:
        return wanted.dates <= dates
    return agreed or _covers(answer, expected, wanted)


def _gives_label(answer: str, expected: str, labels: tuple[str, ...]) -> bool:
    wanted, given = _labels(expected, ()), _labels(answer, ())
    # "High risk" is a level and no more; "high yield bonds" merely holds one.
    if wanted and len(words(expected) - {"risk"}) <= 1:
        return any(given.get(family) == label for family, label in wanted.items())
    rivals = [label for label in labels if plain(label) != plain(expected) and not _labels(label, ())]
    return _decision(answer, [expected, *rivals]) == expected


def difference(answer: str, other: str, question: str, expected: str = "", labels: tuple[str, ...] = ()) -> str:
    """How the conclusion of `answer` differs from that of `other`, in words. Empty when it does not."""
    if plain(answer) == plain(other):
        return ""
    if refuses(answer) or refuses(other):
        return "" if refuses(answer) and refuses(other) else "one refuses and the other answers"
    ours, theirs = claims(answer, question, labels), claims(other, question, labels)
    agreed = _labels_agree(ours, theirs)
    if agreed is False:
        family = next(name for name, label in ours.labels.items() if theirs.labels.get(name, label) != label)
        return f"{theirs.labels[family]} became {ours.labels[family]}"
    if expected and any(right := [is_right(text, expected, question, labels) for text in (answer, other)]):
        return "" if all(right) else "one is the expected answer and the other is not"
    if agreed:
        return "a figure differs" if _figures_clash(ours.figures, theirs.figures) else ""
    if ours.figures or theirs.figures or (ours.quoted and theirs.quoted):
        return _figure_difference(ours.figures or ours.quoted, theirs.figures or theirs.quoted)
    if ours.dates or theirs.dates:
        return "" if ours.dates & theirs.dates else "the date differs"
    if fact := changed_fact(answer, other, question):
        return fact
    alike = _covers(answer, other, theirs) or _covers(other, answer, ours)
    return "" if alike else "few words are shared, or one denies what the other says"


def changed_fact(answer: str, other: str, question: str) -> str:
    """The kind of fact on which each answer says something that the other does not. Added detail is no change."""
    if kind := _clash(claims(answer, question), claims(other, question)):
        return f"a {kind} differs"
    ours, theirs = _prose(answer), _prose(other)
    own_names = _new_names(ours, f"{theirs} {question}") and _new_names(theirs, f"{ours} {question}")
    return "a name differs" if own_names else ""


def _new_names(text: str, known: str) -> set[str]:
    return {name.casefold() for name in names(text)} - set(re.findall(r"[\w&]+", known.casefold()))


def same_label(answer: str, other: str, labels: tuple[str, ...]) -> bool:
    return bool(_labels_agree(claims(answer, "", labels), claims(other, "", labels)))


def _labels_agree(ours: Claims, theirs: Claims) -> bool | None:
    """The first family that both use decides, since an explanation may mention a label of another."""
    shared = [family for family in ours.labels if family in theirs.labels]
    return ours.labels[shared[0]] == theirs.labels[shared[0]] if shared else None


def _among(figure: Figure, others: Iterable[Figure]) -> bool:
    """Either may be the other rounded, but $0.1 trillion is too rough to stand for $58 billion."""
    return any(
        one.matches(rounded)
        and (one.unit != rounded.unit or abs(one.value - rounded.value) <= _ROUNDING * abs(one.value))
        for other in others
        for one, rounded in ((figure, other), (other, figure))
    )


def _figure_difference(ours: list[Figure], theirs: list[Figure]) -> str:
    if not (ours and theirs):
        return "only one gives a figure"
    shared = _among(theirs[0], ours) or _among(ours[0], theirs)
    return "" if shared and not _figures_clash(ours, theirs) else f"{theirs[0].text} became {ours[0].text}"


def _figures_clash(ours: list[Figure], theirs: list[Figure]) -> bool:
    own_units = [
        {figure.unit for figure in one if not _among(figure, other)} for one, other in ((ours, theirs), (theirs, ours))
    ]
    return bool(own_units[0] & own_units[1])


def _clash(ours: Claims, theirs: Claims) -> str:
    if _figures_clash(ours.figures, theirs.figures):
        return "figure"
    vague = [
        [date for date in one if not any(date in each or each in date for each in other)]
        for one, other in ((ours.dates, theirs.dates), (theirs.dates, ours.dates))
    ]
    return "date" if all(vague) else ""


def _covers(text: str, reference: str, wanted: Claims) -> bool:
    shared = len(wanted.words & _contents(_prose(text))[2])
    enough = bool(wanted.words) and shared >= _SHARED_WORDS * len(wanted.words)
    return enough and _denies(text, wanted) == _denies(reference, wanted)


def _denies(text: str, wanted: Claims) -> bool:
    """Whether the sentence that is nearest to the claim holds a negation."""
    key = wanted.figures[0].text if wanted.figures else "\0"
    nearest = max(sentences(text), key=lambda each: (key in each, len(wanted.words & words(each))), default="")
    return bool(_NEGATION.search(nearest))
