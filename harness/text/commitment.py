"""Which of an answer's figures it stands by, as against its working, comparisons and asides.

The pick goes by the wording and the kind of figure wanted, never by nearness to it, so listing many cannot help.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from harness.text.figures import PERCENT, Figure, read

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!vs\.)(?<!U\.S\.)(?<!approx\.)[\"”*]*+ ++(?=[A-Z*\"“])|\n")
_BULLET = re.compile(r"\s*+(?:[-*•+]\s|\d\d?[.)]\s|\|)")
_LEADS_ON = re.compile(r"(?::|\bis|\bwas|=)[\s*]*+\Z")
_FINAL = re.compile(r"\b(?:answer|final result)(?: to [\w ]{1,30}?)?[\s*]*+(?:is\b|would be|:|=)|\\boxed", re.I)
_CONCLUDES = re.compile(
    r"""\b(?:therefore|thus|hence|in\ (?:conclusion|summary|short|total)|round(?:ed|ing)\b[^.\d]{0,40}places?
        |(?:this|that|which)\ (?:gives|yields|results\ in|comes\ to|leaves|brings)|we\ get|giving|resulting\ in
        |subtracting|for\ (?:a\ total|an\ average)\ of
        |total(?=\**:|\ is|\ was)|correction|actually|correct\ (?:figure|amount|value))\b|(?:\A\W*|[,;]\ )so\b""",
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
ROUGHLY = r"(?:(?:an?|the|about|around|approximately|roughly|nearly|some)\ )*[\s*(~]*\Z"
_DENIED = re.compile(
    rf"""(?:\bnot|n['’]t|\b(?:never|nor|every|above|below|instead\ of|at\ (?:least|most)
        |(?:rather|more|less|greater)\ than))(?:\ be|\ equal\ to)?\ {ROUGHLY}""",
    re.I | re.X,
)
_DOUBTS = re.compile(r"\?[^\w?]*+\Z|(?:not|n['’]t|unable to) (?:confirm|verify|say|tell|sure) (?:that|if|whether)\b")
_PER_SHARE = re.compile(r"\** (?:per|a) (?:\w+ )?share")
_DURATION = re.compile(r" (?:weeks?|months?|years?)\b")
_CHANGE_WORDS = re.compile(
    r"""\b(?:(?:(?:in|de)crease|rise|decline|drop|fall|reduction)\ of
        |(?:up|down|rose|fell|grew|dropped|declined|(?:in|de)creased)(?:\ by)?)\ """,
    re.I | re.X,
)
_CHANGE = re.compile(_CHANGE_WORDS.pattern + ROUGHLY, re.I | re.X)
_BACKGROUND = re.compile(
    rf"""\b(?:from|than|versus|vs\.?|against|compared\ (?:to|with)|including|excluding|of\ which|by|on|out\ of|per)
        \ {ROUGHLY}|{_CHANGE.pattern}""",
    re.I | re.X,
)
_EXPLAINS = re.compile(
    r"\b(?:meaning|which (?:means|includes|is (?:calc|the sum))|consisting|made up|comprising)", re.I
)
_OPERATOR_BEFORE = re.compile(r"(?:[/÷×+]|[\d)%a-z] \\?[*x]|\\times|(?:divid|multipl)\w+ (?:\w+ ){0,3}by)[ (]*\Z")
_OPERATOR_AFTER = re.compile(r"\)? ?(?:[/÷×+]|\\?[*x] |\\times) ?[(\[]*[$\d]")
_COUNTS_SOMETHING_ELSE = re.compile(r"[ -](?:decimal|significant|d\.p)|-(?:year|month|day|week|quarter)\b")
_STATED = re.compile(rf"(?:\b(?:is|was|were|are|be|totall?ed|totals|amounted to|reached|stood at)|:) ?{ROUGHLY}")
_CONTEXT = 48
_MOST_RIVALS = 2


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


def committed(text: str, wanted: Figure) -> tuple[list[Figure], str]:
    """The figure that the answer stands by and its sentence; several figures when it lists or hedges."""
    sentences = [
        sentence for sentence in _sentences(text, _candidates(text, wanted)) if not _DOUBTS.search(sentence.text)
    ]
    if not sentences:
        return [], ""
    main = [sentence for sentence in sentences if not sentence.comments] or sentences
    chosen = _conclusion(main)
    if chosen is None:
        if prose := [sentence for sentence in main if not _is_bare(sentence)]:
            # Labelled list items and table rows support what the prose says.
            main = [sentence for sentence in main if not (sentence.listed and _has_words(sentence))]
        chosen = (prose or main)[0]
        stated = _distinct([figure for sentence in main for figure in _claims(sentence, text)])
        if len(stated) > _MOST_RIVALS or (len(stated) > 1 and _is_bare(chosen)):
            return stated, chosen.text.strip()
    figures = _claims(chosen, text)
    unsure, wording = chosen.has(_HEDGES), _wording(chosen)
    for other in sentences:
        if other is not chosen and other.has(_HEDGES) and (unsure or other.start > chosen.start):
            figures += _claims(other, text)
        elif other is not chosen and _repeats(wording, _wording(other), later=other.start > chosen.start):
            figures += other.figures
    return _distinct(figures), chosen.text.strip()


def stated_change(sentence: str, wanted: Figure) -> Figure | None:
    """The X of "rose by X, from A to B". Such a sentence answers "by how much?" as well as "to what?"."""
    figures = _candidates(sentence, wanted) if _CHANGE_WORDS.search(sentence) else []
    changes = [figure for figure in figures if _CHANGE.search(words_before(figure, sentence))]
    has_rival = any(a in changes[:1] and re.match(r"\W*or\b", sentence[a.end : b.start]) for a, b in pairwise(figures))
    return changes[0] if len(changes) == 1 and not (has_rival or _FINAL.search(sentence)) else None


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
    return sentence.listed or not _has_words(sentence)


def _has_words(sentence: _Sentence) -> bool:
    return bool(re.search(r"[a-z]{2}|\d{4}", sentence.text.replace(sentence.figures[0].text, ""), re.I))


def _repeats(wording: str, other: str, later: bool) -> bool:
    # Working repeats its left-hand side on the way to a result.
    return wording.endswith(other) if later else wording == other and not _EQUALS.search(other)


def _wording(sentence: _Sentence) -> str:
    """The words around the figure, which are alike in a hedge such as "The answer is 5. The answer is 6."."""
    words = sentence.text.replace(sentence.figures[0].text, "#").strip(" .\r\n").lower()
    return sentence.lead_in + words if _is_bare(sentence) and not _CONCLUDES.search(words) else words


def _candidates(text: str, wanted: Figure) -> list[Figure]:
    """Figures of the reference's kind that are not denied, or fed into a sum."""
    reading = read(text)
    figures = [
        figure
        for figure in reading.figures or ([] if wanted.unit else reading.years)
        if not (
            _DENIED.search(before := words_before(figure, text))
            or _OPERATOR_BEFORE.search(before)
            or _OPERATOR_AFTER.match(text, figure.end)
            or _COUNTS_SOMETHING_ELSE.match(text, figure.end)
        )
    ]
    if wanted.is_money:
        small = abs(wanted.value) < 1000
        figures = [figure for figure in figures if bool(_PER_SHARE.match(text, figure.end)) == small] or figures
        amounts = [figure for figure in figures if figure.is_money or not figure.unit]
        # A small plain number beside amounts of money is a count or a ratio.
        return [figure for figure in amounts if figure.is_money or abs(figure.value) >= 100] or amounts
    if wanted.unit == PERCENT and (rates := [figure for figure in figures if figure.unit == PERCENT]):
        return rates
    if not wanted.unit and abs(wanted.value) >= 1000:
        return [figure for figure in figures if figure.unit != PERCENT]
    return [figure for figure in figures if not figure.is_money] or figures


def words_before(figure: Figure, text: str) -> str:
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
        if len(figures) > 1:
            figures = [figure for figure in figures if keep(figure)] or figures

    if len(figures) > _MOST_RIVALS and len({text[a.end : b.start] for a, b in pairwise(figures)}) == 1:
        return list(figures)
    if len(figures) > 1 and (explains := _EXPLAINS.search(sentence.text)):
        narrow(lambda figure: figure.start < sentence.start + explains.start())
    for cue in (_FINAL, _CONCLUDES, _EQUALS):
        ends = [sentence.start + found.end() for found in cue.finditer(sentence.text)]
        if len(figures) > 1 and (ends := [end for end in ends if end <= figures[-1].start]):
            later = [figure for figure in figures if figure.start >= ends[-1]]
            follows = later[0].start - ends[-1] < 16 or any(_STATED.search(words_before(f, text)) for f in later)
            if follows and not re.search(r"\bor\b", text[figures[0].end : ends[-1]]):
                figures = later
    if len(figures) > 1 and sentence.has(_HEDGES):
        return list(figures)
    narrow(lambda figure: not _BACKGROUND.search(words_before(figure, text)))
    narrow(lambda figure: not _DURATION.match(text, figure.end))
    figures = _distinct(figures)
    if len(figures) > 1 and not any(_ALTERNATIVE.search(text[a.end : b.start]) for a, b in pairwise(figures)):
        narrow(lambda figure: _STATED.search(words_before(figure, text)))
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
