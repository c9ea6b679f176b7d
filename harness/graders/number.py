"""The `number` rule: is the figure that the answer commits to the right one?

One figure is picked without looking at the reference's value, so listing many cannot help an answer.
"""

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise

from harness.checks import FAILED, PASSED, Check
from harness.errors import InputError
from harness.text.answers import parse_json, visible
from harness.text.facts import json_leaves
from harness.text.figures import PERCENT, SCALES, Figure, read_figures

# A line that ends in a colon or "is" leads into the next.
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!vs\.)(?<!U\.S\.)(?<!approx\.)[\"”*]*+ ++(?=[A-Z*\"“])|\n")
_BULLET = re.compile(r"\s*+(?:[-*•+]\s|\d\d?[.)]\s|\|)")
_LEADS_ON = re.compile(r"(?::|\bis|\bwas|=)[\s*]*+\Z")
_FINAL = re.compile(r"\b(?:answer|final result)(?: to [\w ]{1,30}?)?[\s*]*+(?:is\b|would be|:|=)|\\boxed", re.I)
_CONCLUDES = re.compile(
    r"""\b(?:therefore|thus|hence|in\ (?:conclusion|summary|short|total)|round(?:ed|ing)\b[^.\d]{0,40}places?
        |(?:this|that|which)\ (?:gives|yields|results\ in|comes\ to|leaves|brings)|we\ get|giving|resulting\ in
        |for\ a\ total\ of|correction|actually|correct\ (?:figure|amount|value))\b|(?:\A\W*|[,;]\ )so\b""",
    re.I | re.X,
)
_EQUALS = re.compile(r"[=≈]|\\approx|\bequals\b")
_COMMENTS = re.compile(
    r"""\W*+(?:this|that|these|note|please\ note|it(?:'s|\ is)\ (?:important|worth)|however|of\ (?:this|that|which)
        |(?:for|by|in)\ (?:comparison|contrast|context|reference|other\ words)|compared|the\ (?:prior|previous)
        |(?:a|one)\ year\ (?:earlier|ago)|last\ year|it\ (?:consists|includes|comprises|is\ made))\b""",
    re.I | re.X,
)
_HEDGES = re.compile(
    r"\A\W*+or\b|\b(?:alternatively|either|maybe|perhaps|possibl[ey]|(?:could|might|may)(?: also)? be|another)\b", re.I
)
_ALTERNATIVE = re.compile(r"\bor\b|\A[\s*]*+(?:[-–—,;/]|,? ?and|to)?[\s*]*+\Z", re.I)
_ROUGHLY = r"(?:(?:an?|the|about|around|approximately|roughly|nearly|some)\ )*[\s*(~]*\Z"
_DENIED = re.compile(
    rf"(?:\bnot|n['’]t|\bnever|rather than|instead of|\bnor|\bevery)(?: be| equal to)? {_ROUGHLY}", re.I
)
_BACKGROUND = re.compile(
    rf"""\b(?:from|than|versus|vs\.?|against|compared\ (?:to|with)|including|excluding|of\ which|by|on|out\ of|per
        |(?:increase|decrease|rise|decline)\ of|up|down|rose|fell|increased|decreased)\ {_ROUGHLY}""",
    re.I | re.X,
)
_EXPLAINS = re.compile(
    r"\b(?:meaning|which (?:means|includes|is (?:calc|the sum))|consisting|made up|comprising)", re.I
)
_OPERATOR_BEFORE = re.compile(r"(?:[/÷×+]|[\d)%a-z] \\?[*x]|\\times|(?:divid|multipl)\w+ (?:\w+ ){0,3}by)[ (]*\Z")
_OPERATOR_AFTER = re.compile(r"\)? ?(?:[/÷×+]|\\?[*x] |\\times) ?[(\[]*[$\d]")
_COUNTS_SOMETHING_ELSE = re.compile(r"[ -](?:decimal|significant|d\.p)|-(?:year|month|day|week|quarter)\b")
_STATED = re.compile(rf"(?:\b(?:is|was|were|are|be|totall?ed|totals|amounted to|reached|stood at)|:) ?{_ROUGHLY}")
_FALLS_BEFORE = re.compile(
    rf"""\b(?:(?:decrease|decline|drop|fall|reduction|contraction|(?:a|net|operating)\ loss|deficit)\ of
        |(?:decreased|declined|dropped|fell|shrank|contracted|down)(?:\ by)?)\ {_ROUGHLY}""",
    re.I | re.X,
)
_FALLS_AFTER = re.compile(r"\** (?:decrease|decline|drop|reduction|lower|(?:net )?loss)\b", re.I)
_MAY_BE_NEGATIVE = re.compile(r"\b(?:loss|outflow|used in|deficit|decrease|decline)\b", re.I)
_SCALE_STATED = re.compile(r"\bin (?:USD |\$ ?)?(thousand|million|billion)s\b", re.I)
_ANSWER_KEY = re.compile(r"(?:^|[._ ])(?:answer|result|value|amount|figure|total)$", re.I)
_CONTEXT = 48
_MOST_RIVALS = 2


def number_rule(reference: str | float, tolerance: float | None = None) -> Callable[[str], Check]:
    """A check that the answer's figure equals `reference` at its precision, or within the relative `tolerance`."""
    wanted = _read_reference(reference)
    if tolerance is not None and (type(tolerance) not in (int, float) or not 0 <= tolerance < 1):
        raise InputError(f"The tolerance {tolerance!r} must be a share from 0 to below 1: write 0.01 for 1%.")
    target = wanted.text + (f" within {tolerance * 100:g}%" if tolerance else "")

    def check(output: str) -> Check:
        text = _answer_text(output)
        figures, sentence = _committed(text, wanted)
        if not figures:
            return Check("number", FAILED, f"The answer commits to no figure; expected {target}.")
        evidence = (sentence if len(sentence) <= 300 else sentence[:300] + "...",)
        if len(figures) > 1:
            listed = ", ".join(figure.text for figure in figures[:5]) + (", ..." if len(figures) > 5 else "")
            return Check(
                "number", FAILED, f"The answer gives {listed} and commits to none; expected {target}.", evidence
            )
        given = figures[0]
        if any(meaning.matches(wanted, tolerance) for meaning in _meanings(given, text, sentence)):
            return Check("number", PASSED, f"The answer's {given.text} matches {target}.", evidence)
        fall = " as a fall or loss" if _falls(given, text) else ""
        return Check("number", FAILED, f"The answer gives {given.text}{fall}; expected {target}.", evidence)

    return check


def _read_reference(reference: object) -> Figure:
    text = reference.strip() if isinstance(reference, str) else ""
    if type(reference) is int or (isinstance(reference, float) and math.isfinite(reference)):
        text = format(Decimal(str(reference)), "f")
    figures = read_figures(text)
    # An unread word could be a misspelt scale, which would make every right answer wrong.
    if len(figures) != 1 or not re.fullmatch(
        r"(?:about|approximately|~|\+)? ?(?:days|years|months|shares|per share|[a-z]{3,}(?<!ion)s)?\.?",
        text.replace(figures[0].text, "", 1).replace("  ", " "),
        re.I,
    ):
        raise InputError(
            f"The number rule cannot read {reference!r} as one figure. Write it like '$1,577 million', '1.9%' or 0.83."
        )
    return figures[0]


def _answer_text(output: str) -> str:
    """Prose as it is; of JSON, the field that names itself the answer, or else every field, a line each."""
    text = visible(output)
    try:
        leaves = list(json_leaves(parse_json(text))) if "{" in text else []
    except ValueError:
        return "" if text.startswith(("{", "```json")) else text
    if not leaves:
        return text
    named = [value for key, value in leaves if key.lower().endswith("answer")]
    named = named or [value for key, value in leaves if _ANSWER_KEY.search(key)]
    values = named or [value for key, value in leaves if not key.lower().endswith(("year", "id", "confidence"))]
    return values[0] if len(values) == 1 else "\n".join(f"- {value}" for value in values)


@dataclass(frozen=True)
class _Sentence:
    """`lead_in` is the line that introduces this one, as "The total is:" does; `figures` could be the answer."""

    text: str
    start: int
    lead_in: str
    figures: list[Figure]

    def has(self, cue: re.Pattern[str]) -> bool:
        return bool(cue.search(self.text) or (not self.listed and cue.search(self.lead_in)))

    @property
    def listed(self) -> bool:
        return bool(_BULLET.match(self.text))

    @property
    def comments(self) -> bool:
        return bool(_COMMENTS.match(self.lead_in or self.text)) and not (self.has(_CONCLUDES) or self.has(_FINAL))


def _committed(text: str, wanted: Figure) -> tuple[list[Figure], str]:
    """The figure that the answer stands by and its sentence; several figures when it lists or hedges."""
    sentences = list(_sentences(text, _candidates(text, wanted)))
    if not sentences:
        return [], ""
    main = [sentence for sentence in sentences if not sentence.comments] or sentences
    chosen = _conclusion(main)
    if chosen is None:
        chosen = main[0]
        stated = _distinct([figure for sentence in main for figure in _claims(sentence, text)])
        if len(stated) > _MOST_RIVALS or (len(stated) > 1 and _is_bare(chosen)):
            return stated, chosen.text.strip()
    figures = _claims(chosen, text)
    for other in sentences:
        if other.has(_HEDGES) and (other.start > chosen.start or (other is not chosen and chosen.has(_HEDGES))):
            figures += _claims(other, text)
        elif other is not chosen and _is_twin(other, chosen):
            figures += other.figures
    return _distinct(figures), chosen.text.strip()


def _conclusion(sentences: list[_Sentence]) -> _Sentence | None:
    """The declared answer; else the last conclusion; else, where working is shown, the last statement."""
    if declared := [sentence for sentence in sentences if sentence.has(_FINAL)]:
        corrections = [s for s in sentences if s.start > declared[-1].start and s.has(_CONCLUDES)]
        return (corrections or declared)[-1]
    for sentence in reversed(sentences):
        if sentence.has(_CONCLUDES):
            return sentence
        if sentence.has(_EQUALS):
            shows_working = any(_OPERATOR_AFTER.search(s.text) or " - " in s.text for s in sentences)
            later = [s for s in sentences if s.start > sentence.start and not s.listed]
            return later[-1] if later else sentence if shows_working else None
    return None


def _is_bare(sentence: _Sentence) -> bool:
    """A list item or a figure on its own, which says nothing of being the answer."""
    words = re.findall(r"[a-z]{2,}", sentence.text.replace(sentence.figures[0].text, ""), re.I)
    return sentence.listed or len(words) < 2


def _is_twin(one: _Sentence, other: _Sentence) -> bool:
    """The same words around a different figure: "The answer is 5. The answer is 6."."""
    wording = {sentence.text.replace(sentence.figures[0].text, "").strip(" .") for sentence in (one, other)}
    return len(wording) == 1 and not _EQUALS.search(one.text) and (one.lead_in == other.lead_in or not one.lead_in)


def _candidates(text: str, wanted: Figure) -> list[Figure]:
    """Figures of the reference's kind that are not denied, or fed into a sum."""
    figures = [
        figure
        for figure in read_figures(text)
        if not (
            _DENIED.search(before := _before(figure, text))
            or _OPERATOR_BEFORE.search(before)
            or _OPERATOR_AFTER.match(text, figure.end)
            or _COUNTS_SOMETHING_ELSE.match(text, figure.end)
        )
    ]
    if wanted.is_money:
        amounts = [figure for figure in figures if figure.is_money or not figure.unit]
        # A small plain number beside amounts of money is a count or a ratio.
        return [figure for figure in amounts if figure.is_money or abs(figure.value) >= 100] or amounts
    if wanted.unit == PERCENT and (rates := [figure for figure in figures if figure.unit == PERCENT]):
        return rates
    if not wanted.unit and abs(wanted.value) >= 1000:
        return [figure for figure in figures if figure.unit != PERCENT]
    return [figure for figure in figures if not figure.is_money] or figures


def _before(figure: Figure, text: str) -> str:
    return text[max(0, figure.start - _CONTEXT) : figure.start]


def _sentences(text: str, figures: list[Figure]) -> Iterator[_Sentence]:
    """The sentences that hold any of the figures."""
    starts = [figure.start for figure in figures]
    lead_in = ""
    for start, end in pairwise([0, *(found.end() for found in _SENTENCE_END.finditer(text)), len(text)]):
        sentence = text[start:end]
        if not sentence.strip():
            continue
        if inside := figures[bisect_right(starts, start - 1) : bisect_right(starts, end - 1)]:
            yield _Sentence(sentence, start, lead_in, inside)
        if _LEADS_ON.search(sentence[-_CONTEXT:]):
            lead_in = sentence[-300:]
        elif not _BULLET.match(sentence):
            lead_in = ""


def _claims(sentence: _Sentence, text: str) -> list[Figure]:
    """What one sentence puts forward, once its working, comparisons and explanations are set aside."""
    figures = sentence.figures

    def narrow(keep: Callable[[Figure], object]) -> None:
        nonlocal figures
        figures = [figure for figure in figures if keep(figure)] or figures

    if len(figures) > 1 and (explains := _EXPLAINS.search(sentence.text)):
        narrow(lambda figure: figure.start < sentence.start + explains.start())
    for cue in (_FINAL, _CONCLUDES, _EQUALS):
        ends = [sentence.start + found.end() for found in cue.finditer(sentence.text)]
        if len(figures) > 1 and (ends := [end for end in ends if end <= figures[-1].start]):
            offered_before = re.search(r"\bor\b", text[figures[0].end : ends[-1]])
            figures = figures if offered_before else [figure for figure in figures if figure.start >= ends[-1]]
    if len(figures) > 1 and sentence.has(_HEDGES):
        return list(figures)
    narrow(lambda figure: not _BACKGROUND.search(_before(figure, text)))
    figures = _distinct(figures)
    if len(figures) > 1 and not any(_ALTERNATIVE.search(text[a.end : b.start]) for a, b in pairwise(figures)):
        narrow(lambda figure: _STATED.search(_before(figure, text)))
        if len(figures) <= _MOST_RIVALS:
            return figures[:1]
    return figures


def _distinct(figures: list[Figure]) -> list[Figure]:
    """Merge restatements, such as "0.83 or 82.57%", into their most precise form."""
    kept: list[Figure] = []
    for figure in figures:
        for place, other in enumerate(kept[:5]):
            finer, coarser = sorted((other, figure), key=lambda f: f.precision.scaleb(-2 * (f.unit == PERCENT)))
            if finer.matches(coarser):
                kept[place] = finer
                break
        else:
            kept.append(figure)
    return kept


def _falls(figure: Figure, text: str) -> bool:
    return figure.value > 0 and bool(
        _FALLS_BEFORE.search(_before(figure, text)) or _FALLS_AFTER.match(text, figure.end)
    )


def _meanings(figure: Figure, text: str, sentence: str) -> list[Figure]:
    """The figure with the sign and scale that its sentence gives it: "a decline of 3%", "(in millions) is $1,577"."""
    values = [-figure.value] if _falls(figure, text) else [figure.value]
    if figure.value > 0 and _MAY_BE_NEGATIVE.search(_before(figure, text)):
        values.append(-figure.value)
    if figure.precision <= 1 and not re.search(r"ion|and|%|\d[a-z]", figure.text, re.I):
        if stated := _SCALE_STATED.search(sentence):
            values += [value.scaleb(SCALES[stated[1].lower()]) for value in values]
    return [replace(figure, value=value) for value in values]
