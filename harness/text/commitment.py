"""Which of an answer's figures it stands by, as against its working, comparisons and asides.

What is withdrawn goes first. Then a declared answer counts; else the last conclusion; else the one statement that
the rest supports. The pick never goes by nearness to the figure wanted, so listing many cannot help.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from harness.text.candidates import (
    BACKGROUND,
    CHANGE,
    DECLARED,
    OPERATOR_AFTER,
    STATED,
    candidates,
    cue,
    follows,
    of_kind,
)
from harness.text.figures import PERCENT, Figure
from harness.text.identifiers import YEAR
from harness.text.sentences import sentence_spans

_DURATION = cue(r"\ (?:weeks?|months?|years?)\b")
_ALTERNATIVE = cue(r"\bor\b|\A[\s*]*+(?:[-–—,;/]|,?\ ?(?:and|to))?[\s*]*+\Z")

_CONCLUDES = cue(
    r"""\b(?:therefore|thus|hence|in\ (?:conclusion|summary|short|total)
        |round(?:ed|ing)\b[^.\d]{0,40}(?:places?|nearest)
        |(?:this|that|which)\ (?:gives|yields|results\ in|comes\ to|leaves|brings)|we\ get|giving|resulting\ in
        |subtracting|for\ (?:a\ total|an\ average)\ of|total(?=\**\ ?[:|]|\ is|\ was)
        |(?:answer|result|conclusion|bottom\ line)(?=\**(?::|\ is|\s*\Z)))\b|(?:\A\W*|[,;]\ )so\b"""
)
_EQUALS = cue(r"[=≈→]|\\approx|\bequals\b|\brounds\ to\b")
_HEDGES = cue(
    r"\A\W*+or\b|\b(?:alternatively|either|maybe|perhaps|possibl[ey]|(?:could|might|may)(?:\ also)?\ be|another)\b"
)
_DOUBTS = cue(r"\?[^\w?]*+\Z|(?:not|n['’]t|unable\ to)\ (?:confirm|verify|say|tell|sure)\ (?:that|if|whether)\b")
_TURNS = cue(r"\b(?:however|but|hmm+|again|instead|re-?(?:check|do|calc|comput|read|vis)\w*|it(?:\ is|\ was|'s)\W*\Z)")
_EXPLAINS = cue(
    r"""\b(?:meaning|which\ (?:means|includes|is\ (?:calc|the\ sum))|consisting|made\ up|comprising
        |(?:while|whereas)\ in\ \d{4})"""
)
_COMMENTS = cue(
    r"""\W*+(?:this|that|these|note|please\ note|it(?:'s|\ is)\ (?:important|worth)|of\ (?:this|that|which)
        |(?:for|by|in)\ (?:comparison|contrast|context|reference|other\ words)|compared|the\ (?:prior|previous)
        |(?:a|one)\ year\ (?:earlier|ago)|last\ year|it\ (?:consists|includes|comprises|is\ made)
        |in\ addition|additionally|(?:\w+\ ){0,3}also)\b"""
)
_BULLET = cue(r"\s*+(?:[-*•+]\s|\d\d?[.)]\s|\|)")
_LEADS_ON = cue(r"(?::|\bis|\bwas|=|\A\#.*|\A\*\*.*\*\*)[\s*]*+\Z")
_LONGEST_HEADING = 64
_MOST_RIVALS = 2


@dataclass(frozen=True)
class Commitment:
    """The one figure that an answer stands by, in its `sentence`.

    There are several `figures` when it lists or hedges, or when it is `unclear` which of its statements is the answer.
    """

    figures: list[Figure]
    sentence: str = ""
    unclear: bool = False


@dataclass(frozen=True)
class _FigureSentence:
    """`lead_in` is the line that introduces this one, as "The total is:" does; `figures` could be the answer."""

    text: str
    start: int
    lead_in: str
    figures: list[Figure]

    def has(self, words: re.Pattern[str]) -> bool:
        return bool(words.search(self.text) or (not self.listed and words.search(self.lead_in)))

    @property
    def listed(self) -> bool:
        return bool(_BULLET.match(self.text))

    @property
    def has_words(self) -> bool:
        return bool(re.search(r"[a-z]{2}|\d{4}", self.text.replace(self.figures[0].text, ""), re.I))

    @property
    def is_bare(self) -> bool:
        """A list item or a figure on its own, which says nothing of being the answer."""
        return self.listed or not self.has_words

    @property
    def concludes(self) -> bool:
        """In "It is above $5, so nothing is due", the conclusion is no figure."""
        up_to_last_figure = self.text[: self.figures[-1].start - self.start]
        return replace(self, text=up_to_last_figure).has(_CONCLUDES)

    @property
    def comments(self) -> bool:
        return bool(_COMMENTS.match(self.lead_in or self.text)) and not self.concludes

    @cached_property
    def bold(self) -> set[Figure]:
        marks = [self.start + mark.start() for mark in re.finditer(r"\*\*", self.text)]
        return {figure for figure in self.figures if bisect_left(marks, figure.start) % 2}

    @cached_property
    def latest_year(self) -> str:
        return max(YEAR.findall(self.text), default="")

    @cached_property
    def wording(self) -> str:
        """The words around the figure, which are alike in a hedge such as "The answer is 5. The answer is 6."."""
        words = self.text.replace(self.figures[0].text, "#").strip(" .\r\n").lower()
        return self.lead_in + words if self.is_bare and not _CONCLUDES.search(words) else words


def committed(text: str, wanted: Figure) -> Commitment:
    """What the answer stands by. `wanted` says only which kind of figure is asked for."""
    figures = candidates(text, wanted)
    declared = {figure for figure in figures if follows(figure, DECLARED, text)}
    sentences = list(_sentences(text, figures if declared else of_kind(figures, wanted, text)))
    if not sentences:
        return Commitment([])
    main = [sentence for sentence in sentences if not sentence.comments] or sentences
    declaring = [sentence for sentence in sentences if declared.intersection(sentence.figures)]
    chosen = declaring[-1] if declaring else _conclusion(main)
    if chosen is None:
        chosen, statement = _statement(main, wanted, text)
        if len(statement.figures) > 1:
            return statement
    claim = _claim(chosen, wanted, text)
    hedging = [other for other in sentences if _hedges(chosen, other)]
    rivals = [figure for other in hedging for figure in _claim(other, wanted, text).figures]
    if rivals or len(claim.figures) > 1:
        return Commitment(_distinct(claim.figures + rivals), claim.sentence, claim.unclear and not rivals)
    figures = _distinct(claim.figures + _second_thoughts(chosen, claim.figures[0], main, text))
    return Commitment(figures, claim.sentence, unclear=len(figures) > 1)


def stated_change(sentence: str, wanted: Figure) -> Figure | None:
    """The X of "rose by X, from A to B". Such a sentence answers "by how much?" as well as "to what?"."""
    figures = of_kind(candidates(sentence, wanted), wanted, sentence)
    changes = [figure for figure in figures if follows(figure, CHANGE, sentence)]
    if len(changes) != 1 or any(follows(figure, DECLARED, sentence) for figure in figures):
        return None
    has_rival = any(a in changes and re.match(r"\W*or\b", sentence[a.end : b.start]) for a, b in pairwise(figures))
    return None if has_rival else changes[0]


def _sentences(text: str, figures: list[Figure]) -> Iterator[_FigureSentence]:
    """The sentences that hold any of the figures, and do not doubt them."""
    starts = [figure.start for figure in figures]
    lead_in = ""
    for start, end in sentence_spans(text):
        sentence = text[start:end]
        inside = figures[bisect_left(starts, start) : bisect_left(starts, end)]
        if inside and not _DOUBTS.search(sentence):
            yield _FigureSentence(sentence, start, lead_in, inside)
        if _LEADS_ON.search(sentence[-_LONGEST_HEADING:]):
            lead_in = sentence[-300:]
        elif not _BULLET.match(sentence):
            lead_in = ""


def _conclusion(sentences: list[_FigureSentence]) -> _FigureSentence | None:
    """The last sentence that concludes; or, where working is shown after it, the last statement."""
    for place in reversed(range(len(sentences))):
        sentence = sentences[place]
        if sentence.concludes:
            return sentence
        if sentence.has(_EQUALS):
            later = [other for other in sentences[place + 1 :] if not other.listed]
            if later:
                return later[-1]
            shows_working = any(OPERATOR_AFTER.search(other.text) for other in sentences)
            return sentence if shows_working else None
    return None


def _statement(sentences: list[_FigureSentence], wanted: Figure, text: str) -> tuple[_FigureSentence, Commitment]:
    """Where nothing concludes: the sentence that states the answer, and every figure with as good a claim to be it."""
    alone = [sentence for sentence in sentences if not (sentence.has_words or sentence.listed)]
    if len(alone) == 1 and alone[0] in (sentences[0], sentences[-1]) and not alone[0].lead_in:
        # A figure on a line of its own, before or after the explanation.
        sentences = alone
    elif not all(sentence.is_bare for sentence in sentences):
        # Labelled list items and table rows support what the prose says.
        sentences = [sentence for sentence in sentences if not (sentence.listed and sentence.has_words)]
    worded = [sentence for sentence in sentences if sentence.has_words]
    if len(worded) == len(sentences):
        sentences = [sentence for sentence in sentences if sentence.bold] or sentences
        opening, *later = sentences
        sentences = [opening, *(other for other in later if opening.listed or not _compares(other, opening, text))]
    claims = [_claim(sentence, wanted, text) for sentence in sentences]
    figures = _distinct([figure for claim in claims for figure in claim.figures])
    is_listing = len({sentence.wording for sentence in sentences}) < len(sentences) or len(worded) < len(sentences)
    hedges = any(sentence.has(_HEDGES) for sentence in sentences)
    hedges = hedges or any(len(claim.figures) > 1 and not claim.unclear for claim in claims)
    return sentences[0], Commitment(figures, claims[0].sentence, unclear=not (is_listing or hedges))


def _compares(sentence: _FigureSentence, opening: _FigureSentence, text: str) -> bool:
    """Whether the sentence gives only an earlier year's figure, or what the opening one is up from."""
    is_earlier = "" < sentence.latest_year < (opening.latest_year or "9999")
    return is_earlier or all(follows(figure, BACKGROUND, text) for figure in sentence.figures)


def _second_thoughts(
    chosen: _FigureSentence, given: Figure, sentences: list[_FigureSentence], text: str
) -> list[Figure]:
    """A like figure that the answer turns to after giving one, which may or may not be meant to replace it."""
    last = sentences[-1]
    if last.start <= chosen.start or last.listed or _compares(last, chosen, text):
        return []
    stated = [f for f in last.figures if f.unit == given.unit and follows(f, STATED, text)]
    return stated[-1:] if stated and _TURNS.search(text[chosen.start + len(chosen.text) : stated[-1].start]) else []


def _hedges(chosen: _FigureSentence, other: _FigureSentence) -> bool:
    """Whether the other sentence offers an alternative, in so many words or by saying the same of another figure."""
    if other is chosen:
        return False
    if other.start > chosen.start:
        return other.has(_HEDGES) or chosen.wording.endswith(other.wording)
    # Working repeats its left-hand side on the way to a result.
    repeats = chosen.wording == other.wording and not _EQUALS.search(other.text)
    return repeats or (chosen.has(_HEDGES) and other.has(_HEDGES))


def _claim(sentence: _FigureSentence, wanted: Figure, text: str) -> Commitment:
    """What one sentence puts forward, once its working, comparisons and explanations are set aside."""
    figures, written = sentence.figures, sentence.text.strip()

    def narrow(keep: Callable[[Figure], object]) -> None:
        nonlocal figures
        if len(figures) > 1:
            figures = [figure for figure in figures if keep(figure)] or figures

    if len(figures) > _MOST_RIVALS and len({text[a.end : b.start] for a, b in pairwise(figures)}) == 1:
        return Commitment(figures, written)
    if explains := _EXPLAINS.search(sentence.text):
        narrow(lambda figure: figure.start < sentence.start + explains.start())
    declared = {figure.start for figure in figures if follows(figure, DECLARED, text)}
    declared_from = min(declared, default=0)
    narrow(lambda figure: figure.start >= declared_from)
    figures = of_kind(_results(sentence, figures, text), wanted, text)
    if sentence.has(_HEDGES):
        return Commitment(_distinct(figures), written)
    narrow(lambda figure: not follows(figure, BACKGROUND, text))
    narrow(lambda figure: not _DURATION.match(text, figure.end))
    figures = _distinct(figures)
    if any(_ALTERNATIVE.search(text[a.end : b.start]) for a, b in pairwise(figures)):
        return Commitment(figures, written)
    narrow(lambda figure: figure.start in declared)
    narrow(lambda figure: figure in sentence.bold)
    narrow(lambda figure: follows(figure, STATED, text))
    return Commitment(figures, written, unclear=len(figures) > 1)


def _results(sentence: _FigureSentence, figures: list[Figure], text: str) -> list[Figure]:
    """The figures that follow the sentence's last "so" or "=", if it leads to them."""
    for words in (_CONCLUDES, _EQUALS):
        ends = [sentence.start + found.end() for found in words.finditer(sentence.text)]
        last = max((end for end in ends if end <= figures[-1].start), default=None)
        if last is None:
            continue
        later = [figure for figure in figures if figure.start >= last]
        leads_to_them = later[0].start - last < 16 or any(follows(f, STATED, text) for f in later)
        if leads_to_them and not re.search(r"\bor\b", text[figures[0].end : last]):
            figures = later
    return figures


def _distinct(figures: list[Figure]) -> list[Figure]:
    """Merge restatements, such as "0.83 or 82.57%", into their most precise form."""
    kept: list[Figure] = []
    for figure in figures:
        for place, other in enumerate(kept[:5]):
            finer, coarser = sorted((other, figure), key=lambda one: one.as_ratio().precision)
            if finer.matches(coarser):
                is_ratio = coarser.unit == PERCENT and not finer.unit
                kept[place] = replace(finer.scaled(2), unit=PERCENT) if is_ratio else finer
                break
        else:
            kept.append(figure)
    return kept
