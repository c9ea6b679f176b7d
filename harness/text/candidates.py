"""The figures that could be an answer, judged by the words next to each: not operands, and not withdrawn."""

import re

from harness.text.direction import ROUGHLY
from harness.text.figures import PERCENT, Figure, read


def cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.I | re.X)


def _before(pattern: str) -> re.Pattern[str]:
    """Words that lead straight to a figure, with at most "about", emphasis or LaTeX between."""
    return cue(rf"(?:{pattern})(?:\ (?:an?|the)\b)?{ROUGHLY}(?:(?:\\[a-z]+\{{|\\\W|[$}}\"“`])[\s*]*+)*\Z")


_WRONG = r"""(?:(?:is|was|are|seems|looks|['’]s)\ (?:\w+ly\ )?
    (?:wrong|incorrect|inaccurate|mistaken|false|erroneous|outdated|off\b|an?\ (?:error|mistake|typo|slip|misprint))
  | (?:is|was|['’]s|can|does)(?:\ ?not|n?['’]t)\ (?:\w+\ )?
    (?:right|correct|accurate|true|the\ case))(?!\ to\b|\ that\b)"""
_CHANGES = r"""\b(?:(?:(?:in|de)crease|rise|decline|drop|fall|reduction)\ of
    |(?:up|down|rose|fell|grew|dropped|declined|(?:in|de)creased)(?:\ by)?)"""
DECLARED = _before(
    r"""\b(?:answer|final\ result)(?:\ to\ [\w\ ]{1,30}?)?[\s*]*+(?:is\b[\s*]*+:?|would\ be|[:=|>]|(?<=\n))
      | \\boxed\{|\#{4}"""
)
STATED = _before(r"\b(?:is|was|were|are|be|totall?ed|totals|amounted\ to|reached|stood\ at)|['’]s|:")
_WORKED_OUT = _before("[=≈]")
CHANGE = _before(_CHANGES)
BACKGROUND = _before(
    rf"""\b(?:from|than|versus|vs\.?|against|compared\ (?:to|with)|(?:in|ex)cluding|inclusive\ of|net\ of|of\ which
        |by|on|out\ of|per)|{_CHANGES}"""
)
_DENIED = _before(
    r"""(?:\bnot|n['’]t|\b(?:never|nor|every|above|below|instead\ of|at\ (?:least|most)
        |(?:rather|more|less|greater)\ than))(?:\ be|\ equal\ to)?(?=\ )|(?<!\S)~~
      | \b(?:incorrectly|wrongly|mistakenly|erroneously|wrong\ to|not\ (?:true|the\ case)\ that)(?:\ \w+){1,5}"""
)
_REJECTED = cue(
    rf"""["”*]*(?:(?:\ (?!and\b|so\b|but\b)[\w'’]+){{0,6}}?\ ?
        | [^\d]{{0,80}}?\b(?:that|this|which|it)(?:\ (?:figure|number|amount|value|answer|claim))?\ ?){_WRONG}"""
)
_REPORTED = cue(
    r"""\b(?:(?:you|I|we|they|some|user|colleague|draft|memo|analysts?|question)\ (?:\w+\ )?
            (?:said|says?|state[ds]?|claim(?:s|ed)?|mention(?:s|ed)?|quote[ds]?|cite[ds]?
            |suggest(?:s|ed)?|wrote|gave|thought|think|expected)
        | whether|according\ to\ you
        | your\ (?:figure|number|estimate|claim)
        | (?:initially|originally|previously)\ (?:reported|stated|estimated)|at\ first)\b
      (?:(?!\bbut\b)[^\d.;\n])*\Z"""
)
_CORRECTS = cue(
    r"""\b(?:correction|corrected|correct\ (?:figure|amount|value|number)
        |I\ (?:meant?|mis\w+|was\ wrong|made\ an?\ (?:error|mistake))
        |my\ (?:mistake|error|bad)|(?:scratch|strike|make)\ that|on\ (?:second\ thoughts?|reflection|closer\ \w+)|oops
        |(?:is|was|['’]s)\ actually(?=\ \W{0,3}\d))\b
      | (?<![a-z]\ )\b(?:actually|wait|sorry|apologies|no|edit|update)\**(?:[,:!—]|\.\.|\ [-–—])
      | \b(?:no|but|or)\ (?:wait|rather)\b(?=,|\ \W{0,3}\d)"""
)
_OPERATOR = r"[/÷×+·^]|\\times|\\div|\\cdot"
_OPERATOR_BEFORE = cue(
    rf"""(?:{_OPERATOR}|[\d)%a-z]\ \\?[*x]|(?:divid|multipl)\w+\ (?:\w+\ ){{0,3}}by
        |frac\{{|\}}\{{|_(?=\{{))[\ ({{]*\Z"""
)
OPERATOR_AFTER = cue(rf"\)?\ ?(?:{_OPERATOR}|\\?[*x]\ |\}}\{{|(?<=\ )[-−–]\ (?=[^=\n]{{1,80}}=))\ ?[(\[{{\\]*[$€£\d]")
_COUNTS_SOMETHING_ELSE = cue(r"[\ -](?:decimal|significant|d\.p)|-(?:year|month|day|week|quarter)\b")
_PER_SHARE = cue(r"\**\ (?:per|a)\ (?:\w+\ )?share")
_CONTEXT = 64


def follows(figure: Figure, words: re.Pattern[str], text: str) -> bool:
    return bool(words.search(text[max(0, figure.start - _CONTEXT) : figure.start]))


def candidates(text: str, wanted: Figure) -> list[Figure]:
    """The figures that stand and are not fed into a sum. A year counts only if it is given as the answer."""
    found = read(text)
    years = [year for year in found.years if not found.figures or follows(year, DECLARED, text)]
    figures = found.figures if wanted.unit else sorted(found.figures + years, key=lambda figure: figure.start)
    results = [
        figure
        for figure in figures
        if not follows(figure, _OPERATOR_BEFORE, text)
        and not OPERATOR_AFTER.match(text, figure.end)
        and not _COUNTS_SOMETHING_ELSE.match(text, figure.end)
    ]
    return _standing(text, results)


def _standing(text: str, figures: list[Figure]) -> list[Figure]:
    """Less those that the answer denies, calls wrong, goes on to correct, or only reports beside its own."""
    figures = [f for f in figures if not (follows(f, _DENIED, text) or _REJECTED.match(text, f.end))]
    figures = [figure for figure in figures if not follows(figure, _REPORTED, text)] or figures
    last_claim = next((f.start for f in reversed(figures) if not follows(f, BACKGROUND, text)), 0)
    corrected = max((found.start() for found in _CORRECTS.finditer(text) if found.end() <= last_claim), default=0)
    return [figure for figure in figures if figure.start >= corrected]


def of_kind(figures: list[Figure], wanted: Figure, text: str) -> list[Figure]:
    """Money for money and rates for a rate. A bare reference can be either, so only what cannot be it is left out."""
    is_small = abs(wanted.value) < 1000
    if wanted.is_money:
        figures = [figure for figure in figures if bool(_PER_SHARE.match(text, figure.end)) == is_small] or figures
        amounts = [figure for figure in figures if figure.is_money or not figure.unit]
        # A small plain number beside amounts of money is a count or a ratio.
        sizeable = [figure for figure in amounts if figure.is_money or abs(figure.value) >= 100]
        return sizeable or amounts or figures
    if wanted.unit:
        alike = [figure for figure in figures if figure.unit == wanted.unit]
        return alike or [figure for figure in figures if not figure.is_money] or figures
    if is_small:
        # Millions may be what a ratio is made of, but what is worked out may be wanted in millions.
        inputs = {f for f in figures if f.is_money and abs(f.value) >= 10**6 and not follows(f, _WORKED_OUT, text)}
        return [figure for figure in figures if figure not in inputs] or figures
    return [figure for figure in figures if figure.unit != PERCENT] or figures
