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

from harness.text.direction import ROUGHLY
from harness.text.figures import PERCENT, Figure, read
from harness.text.identifiers import YEAR
from harness.text.sentences import sentence_spans


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.I | re.X)


def _before(pattern: str) -> re.Pattern[str]:
    """Words that lead straight to a figure, with at most "about", emphasis or LaTeX between."""
    return _cue(rf"(?:{pattern})(?:\ (?:an?|the)\b)?{ROUGHLY}(?:(?:\\[a-z]+\{{|\\\W|[$}}\"“`])[\s*]*+)*\Z")


_WRONG = r"""(?:(?:is|was|are|seems|looks|['’]s)\ (?:\w+ly\ )?
    (?:wrong|incorrect|inaccurate|mistaken|false|erroneous|outdated|off\b|an?\ (?:error|mistake|typo|slip|misprint))
  | (?:is|was|['’]s|can|does)(?:\ ?not|n?['’]t)\ (?:\w+\ )?
    (?:right|correct|accurate|true|the\ case))(?!\ to\b|\ that\b)"""
_CHANGES = r"""\b(?:(?:(?:in|de)crease|rise|decline|drop|fall|reduction)\ of
    |(?:up|down|rose|fell|grew|dropped|declined|(?:in|de)creased)(?:\ by)?)"""

# Words next to a figure.
_DECLARED = _before(
    r"""\b(?:answer|final\ result)(?:\ to\ [\w\ ]{1,30}?)?[\s*]*+(?:is\b[\s*]*+:?|would\ be|[:=|>]|(?<=\n))
      | \\boxed\{|\#{4}"""
)
_STATED = _before(r"\b(?:is|was|were|are|be|totall?ed|totals|amounted\ to|reached|stood\ at)|['’]s|:")
_WORKED_OUT = _before("[=≈]")
_CHANGE = _before(_CHANGES)
_BACKGROUND = _before(
    rf"""\b(?:from|than|versus|vs\.?|against|compared\ (?:to|with)|(?:in|ex)cluding|inclusive\ of|net\ of|of\ which
        |by|on|out\ of|per)|{_CHANGES}"""
)
_DENIED = _before(
    r"""(?:\bnot|n['’]t|\b(?:never|nor|every|above|below|instead\ of|at\ (?:least|most)
        |(?:rather|more|less|greater)\ than))(?:\ be|\ equal\ to)?(?=\ )|(?<!\S)~~
      | \b(?:incorrectly|wrongly|mistakenly|erroneously|wrong\ to|not\ (?:true|the\ case)\ that)(?:\ \w+){1,5}"""
)
_REJECTED = _cue(
    rf"""["”*]*(?:(?:\ (?!and\b|so\b|but\b)[\w'’]+){{0,6}}?\ ?
        | [^\d]{{0,80}}?\b(?:that|this|which|it)(?:\ (?:figure|number|amount|value|answer|claim))?\ ?){_WRONG}"""
)
_REPORTED = _cue(
    r"""\b(?:(?:you|I|we|they|some|user|colleague|draft|memo|analysts?|question)\ (?:\w+\ )?
            (?:said|says?|state[ds]?|claim(?:s|ed)?|mention(?:s|ed)?|quote[ds]?|cite[ds]?
            |suggest(?:s|ed)?|wrote|gave|thought|think|expected)
        | whether|according\ to\ you
        | your\ (?:figure|number|estimate|claim)
        | (?:initially|originally|previously)\ (?:reported|stated|estimated)|at\ first)\b
      (?:(?!\bbut\b)[^\d.;\n])*\Z"""
)
_OPERATOR = r"[/÷×+·^]|\\times|\\div|\\cdot"
_OPERATOR_BEFORE = _cue(
    rf"""(?:{_OPERATOR}|[\d)%a-z]\ \\?[*x]|(?:divid|multipl)\w+\ (?:\w+\ ){{0,3}}by
        |frac\{{|\}}\{{|_(?=\{{))[\ ({{]*\Z"""
)
_OPERATOR_AFTER = _cue(rf"\)?\ ?(?:{_OPERATOR}|\\?[*x]\ |\}}\{{|(?<=\ )[-−–]\ (?=[^=\n]{{1,80}}=))\ ?[(\[{{\\]*[$€£\d]")
_COUNTS_SOMETHING_ELSE = _cue(r"[\ -](?:decimal|significant|d\.p)|-(?:year|month|day|week|quarter)\b")
_PER_SHARE = _cue(r"\**\ (?:per|a)\ (?:\w+\ )?share")
_DURATION = _cue(r"\ (?:weeks?|months?|years?)\b")
_ALTERNATIVE = _cue(r"\bor\b|\A[\s*]*+(?:[-–—,;/]|,?\ ?(?:and|to))?[\s*]*+\Z")

# Words anywhere in a sentence.
_CORRECTS = _cue(
    r"""\b(?:correction|corrected|correct\ (?:figure|amount|value|number)
        |I\ (?:meant?|mis\w+|was\ wrong|made\ an?\ (?:error|mistake))
        |my\ (?:mistake|error|bad)|(?:scratch|strike|make)\ that|on\ (?:second\ thoughts?|reflection|closer\ \w+)|oops
        |(?:is|was|['’]s)\ actually(?=\ \W{0,3}\d))\b
      | (?<![a-z]\ )\b(?:actually|wait|sorry|apologies|no|edit|update)\**(?:[,:!—]|\.\.|\ [-–—])
      | \b(?:no|but|or)\ (?:wait|rather)\b(?=,|\ \W{0,3}\d)"""
)
_CONCLUDES = _cue(
    r"""\b(?:therefore|thus|hence|in\ (?:conclusion|summary|short|total)
        |round(?:ed|ing)\b[^.\d]{0,40}(?:places?|nearest)
        |(?:this|that|which)\ (?:gives|yields|results\ in|comes\ to|leaves|brings)|we\ get|giving|resulting\ in
        |subtracting|for\ (?:a\ total|an\ average)\ of|total(?=\**\ ?[:|]|\ is|\ was)
        |(?:answer|result|conclusion|bottom\ line)(?=\**(?::|\ is|\s*\Z)))\b|(?:\A\W*|[,;]\ )so\b"""
)
_ROUNDED = _cue(r"\brounded\ to\b")
_EQUALS = _cue(r"[=≈→]|\\approx|\bequals\b|\brounds\ to\b")
_HEDGES = _cue(
    r"\A\W*+or\b|\b(?:alternatively|either|maybe|perhaps|possibl[ey]|(?:could|might|may)(?:\ also)?\ be|another)\b"
)
_DOUBTS = _cue(r"\?[^\w?]*+\Z|(?:not|n['’]t|unable\ to)\ (?:confirm|verify|say|tell|sure)\ (?:that|if|whether)\b")
_TURNS = _cue(r"\b(?:however|but|hmm+|again|instead|re-?(?:check|do|calc|comput|read|vis)\w*|it(?:\ is|\ was|'s)\W*\Z)")
_EXPLAINS = _cue(
    r"""\b(?:meaning|which\ (?:means|includes|is\ (?:calc|the\ sum))|consisting|made\ up|comprising
        |(?:while|whereas)\ in\ \d{4})"""
)
_COMMENTS = _cue(
    r"""\W*+(?:this|that|these|note|please\ note|it(?:'s|\ is)\ (?:important|worth)|of\ (?:this|that|which)
        |(?:for|by|in)\ (?:comparison|contrast|context|reference|other\ words)|compared|the\ (?:prior|previous)
        |(?:a|one)\ year\ (?:earlier|ago)|last\ year|it\ (?:consists|includes|comprises|is\ made)
        |in\ addition|additionally|(?:\w+\ ){0,3}also)\b"""
)
_BULLET = _cue(r"\s*+(?:[-*•+]\s|\d\d?[.)]\s|\|)")
_LEADS_ON = _cue(r"(?::|\bis|\bwas|=|\A\#.*|\A\*\*.*\*\*)[\s*]*+\Z")
_CONTEXT = 64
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
        return replace(self, text=up_to_last_figure).has(_CONCLUDES) or bool(_ROUNDED.search(self.text))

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
    figures = _standing(text, _candidates(text, wanted))
    declared = {figure for figure in figures if _DECLARED.search(_words_before(figure, text))}
    sentences = list(_sentences(text, figures if declared else _of_kind(figures, wanted, text)))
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
    rivals = [figure for other in sentences if _hedges(chosen, other) for figure in _claim(other, wanted, text).figures]
    if rivals or len(claim.figures) > 1:
        return Commitment(_distinct(claim.figures + rivals), claim.sentence, claim.unclear and not rivals)
    figures = _distinct(claim.figures + _second_thoughts(chosen, claim.figures[0], main, text))
    return Commitment(figures, claim.sentence, unclear=len(figures) > 1)


def stated_change(sentence: str, wanted: Figure) -> Figure | None:
    """The X of "rose by X, from A to B". Such a sentence answers "by how much?" as well as "to what?"."""
    figures = _of_kind(_standing(sentence, _candidates(sentence, wanted)), wanted, sentence)
    changes = [figure for figure in figures if _CHANGE.search(_words_before(figure, sentence))]
    if len(changes) != 1 or any(_DECLARED.search(_words_before(figure, sentence)) for figure in figures):
        return None
    has_rival = any(a in changes and re.match(r"\W*or\b", sentence[a.end : b.start]) for a, b in pairwise(figures))
    return None if has_rival else changes[0]


def _words_before(figure: Figure, text: str) -> str:
    return text[max(0, figure.start - _CONTEXT) : figure.start]


def _candidates(text: str, wanted: Figure) -> list[Figure]:
    """The figures that are not fed into a sum. What looks like a year is one, unless it is given as the answer."""
    found = read(text)
    years = [year for year in found.years if not found.figures or _DECLARED.search(_words_before(year, text))]
    figures = found.figures if wanted.unit else sorted(found.figures + years, key=lambda figure: figure.start)
    return [
        figure
        for figure in figures
        if not _OPERATOR_BEFORE.search(_words_before(figure, text))
        and not _OPERATOR_AFTER.match(text, figure.end)
        and not _COUNTS_SOMETHING_ELSE.match(text, figure.end)
    ]


def _standing(text: str, figures: list[Figure]) -> list[Figure]:
    """Less those that the answer denies, calls wrong, goes on to correct, or only reports beside its own."""
    figures = [f for f in figures if not (_DENIED.search(_words_before(f, text)) or _REJECTED.match(text, f.end))]
    figures = [figure for figure in figures if not _REPORTED.search(_words_before(figure, text))] or figures
    last_claim = next((f.start for f in reversed(figures) if not _BACKGROUND.search(_words_before(f, text))), 0)
    corrected = max((cue.start() for cue in _CORRECTS.finditer(text) if cue.end() <= last_claim), default=0)
    return [figure for figure in figures if figure.start >= corrected]


def _of_kind(figures: list[Figure], wanted: Figure, text: str) -> list[Figure]:
    """Money for money and rates for a rate. A bare reference can be either, so only what cannot be it is left out."""
    is_small = abs(wanted.value) < 1000
    if wanted.is_money:
        figures = [figure for figure in figures if bool(_PER_SHARE.match(text, figure.end)) == is_small] or figures
        amounts = [figure for figure in figures if figure.is_money or not figure.unit]
        # A small plain number beside amounts of money is a count or a ratio.
        return [figure for figure in amounts if figure.is_money or abs(figure.value) >= 100] or amounts or figures
    if wanted.unit:
        alike = [figure for figure in figures if figure.unit == wanted.unit]
        return alike or [figure for figure in figures if not figure.is_money] or figures
    if is_small:
        # Millions may be what a ratio is made of, but what is worked out may be wanted in millions.
        inputs = {
            f
            for f in figures
            if f.is_money and abs(f.value) >= 10**6 and not _WORKED_OUT.search(_words_before(f, text))
        }
        return [figure for figure in figures if figure not in inputs] or figures
    return [figure for figure in figures if figure.unit != PERCENT] or figures


def _sentences(text: str, figures: list[Figure]) -> Iterator[_Sentence]:
    """The sentences that hold any of the figures, and do not doubt them."""
    starts = [figure.start for figure in figures]
    lead_in = ""
    for start, end in sentence_spans(text):
        sentence = text[start:end]
        inside = figures[bisect_left(starts, start) : bisect_left(starts, end)]
        if inside and not _DOUBTS.search(sentence):
            yield _Sentence(sentence, start, lead_in, inside)
        if _LEADS_ON.search(sentence[-_CONTEXT:]):
            lead_in = sentence[-300:]
        elif not _BULLET.match(sentence):
            lead_in = ""


def _conclusion(sentences: list[_Sentence]) -> _Sentence | None:
    """The last sentence that concludes; or, where working is shown after it, the last statement."""
    for place in reversed(range(len(sentences))):
        sentence = sentences[place]
        if sentence.concludes:
            return sentence
        if sentence.has(_EQUALS):
            later = [other for other in sentences[place + 1 :] if not other.listed]
            shows_working = any(_OPERATOR_AFTER.search(other.text) for other in sentences)
            return later[-1] if later else sentence if shows_working or sentence.wording.count("=") > 1 else None
    return None


def _statement(sentences: list[_Sentence], wanted: Figure, text: str) -> tuple[_Sentence, Commitment]:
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
    if len(sentences) > 1 and not sentences[0].is_bare and len(_distinct(claims[0].figures + claims[-1].figures)) == 1:
        # It ends as it began.
        figures = claims[0].figures
    is_listing = len({sentence.wording for sentence in sentences}) < len(sentences) or len(worded) < len(sentences)
    hedges = any(sentence.has(_HEDGES) for sentence in sentences)
    hedges = hedges or any(len(claim.figures) > 1 and not claim.unclear for claim in claims)
    return sentences[0], Commitment(figures, claims[0].sentence, unclear=not (is_listing or hedges))


def _compares(sentence: _Sentence, opening: _Sentence, text: str) -> bool:
    """Whether the sentence gives only an earlier year's figure, or what the opening one is up from."""
    is_earlier = "" < sentence.latest_year < (opening.latest_year or "9999")
    return is_earlier or all(_BACKGROUND.search(_words_before(figure, text)) for figure in sentence.figures)


def _second_thoughts(chosen: _Sentence, given: Figure, sentences: list[_Sentence], text: str) -> list[Figure]:
    """A like figure that the answer turns to after giving one, which may or may not be meant to replace it."""
    last = sentences[-1]
    if last.start <= chosen.start or last.listed or _compares(last, chosen, text):
        return []
    stated = [f for f in last.figures if f.unit == given.unit and _STATED.search(_words_before(f, text))]
    return stated[-1:] if stated and _TURNS.search(text[chosen.start + len(chosen.text) : stated[-1].start]) else []


def _hedges(chosen: _Sentence, other: _Sentence) -> bool:
    """Whether the other sentence offers an alternative, in so many words or by saying the same of another figure."""
    if other is chosen:
        return False
    if other.start > chosen.start:
        return other.has(_HEDGES) or chosen.wording.endswith(other.wording)
    # Working repeats its left-hand side on the way to a result.
    repeats = chosen.wording == other.wording and not _EQUALS.search(other.text)
    return repeats or (chosen.has(_HEDGES) and other.has(_HEDGES))


def _claim(sentence: _Sentence, wanted: Figure, text: str) -> Commitment:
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
    declared = {figure.start for figure in figures if _DECLARED.search(_words_before(figure, text))}
    declared_from = min(declared, default=0)
    narrow(lambda figure: figure.start >= declared_from)
    figures = _of_kind(_results(sentence, figures, text), wanted, text)
    if sentence.has(_HEDGES):
        return Commitment(_distinct(figures), written)
    narrow(lambda figure: not _BACKGROUND.search(_words_before(figure, text)))
    narrow(lambda figure: not _DURATION.match(text, figure.end))
    figures = _distinct(figures)
    if any(_ALTERNATIVE.search(text[a.end : b.start]) for a, b in pairwise(figures)):
        return Commitment(figures, written)
    narrow(lambda figure: figure.start in declared)
    narrow(lambda figure: figure in sentence.bold)
    narrow(lambda figure: _STATED.search(_words_before(figure, text)))
    return Commitment(figures, written, unclear=len(figures) > 1)


def _results(sentence: _Sentence, figures: list[Figure], text: str) -> list[Figure]:
    """The figures that follow the sentence's last "so" or "=", if it leads to them."""
    for cue in (_CONCLUDES, _EQUALS):
        ends = [sentence.start + found.end() for found in cue.finditer(sentence.text)]
        last = max((end for end in ends if end <= figures[-1].start), default=None)
        if last is None:
            continue
        later = [figure for figure in figures if figure.start >= last]
        follows = later[0].start - last < 16 or any(_STATED.search(_words_before(f, text)) for f in later)
        if follows and not re.search(r"\bor\b", text[figures[0].end : last]):
            figures = later
    return figures


def _as_percentage(ratio: Figure) -> Figure:
    return replace(ratio, unit=PERCENT, value=ratio.value.scaleb(2), precision=ratio.precision.scaleb(2))


def _distinct(figures: list[Figure]) -> list[Figure]:
    """Merge restatements, such as "0.83 or 82.57%", into their most precise form."""
    kept: list[Figure] = []
    for figure in figures:
        for place, other in enumerate(kept[:5]):
            finer, coarser = sorted((other, figure), key=lambda f: f.precision.scaleb(-2 * (f.unit == PERCENT)))
            if finer.matches(coarser):
                is_ratio = coarser.unit == PERCENT and not finer.unit
                kept[place] = _as_percentage(finer) if is_ratio else finer
                break
        else:
            kept.append(figure)
    return kept
