"""The sign that words give a figure: "fell 5%", "a $42 million loss", "the net outflow was $3 million"."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from harness.text.figures import Figure
from harness.text.spans import spaced_words

Signs = tuple[int, ...]

ROUGHLY = r"(?:(?:about|around|approximately|roughly|nearly|almost|some|just|only|exactly|a\sfurther)\s|[\s*(~≈])*"
_VERBS = (
    "fell|fall(?:s|en|ing)?|drop(?:s|ped|ping)?|declin(?:es?|ed|ing)|decreas(?:es?|ed|ing)|reduc(?:es?|ed|ing)|los[et]"
    "|los(?:es|ing)|shr[aiu]nks?|s[aiu]nks?|slid|slipped|dip(?:s|ped)?|plunged?|plummeted|tumbled|slumped|shed|eased"
    "|contracted|narrowed|weakened|depreciated|retreated|cuts?|lower(?:s|ed)?|down"
)
_BALANCES = "loss(?:es)?|deficits?|shortfalls?|outflows?|cash used|net redemptions|net withdrawals"
_CHANGES = "decrease|decline|drop|fall|reduction|contraction|dip|cut|slump|downturn"
_ADJECTIVES = "negative|unfavou?rable|adverse"
_COMPARATIVES = "less|fewer|smaller|below|red"
# Most texts hold none of these words, so `re` compiles the other patterns only when they are first needed.
_FALL_WORD = re.compile(rf" (?:{_BALANCES}|{_VERBS}|{_CHANGES}|{_ADJECTIVES}|{_COMPARATIVES})(?= )")
_WORD = r"(?: (?!(?:and|but|to|from|while|was|is|with)\b)[\w'’&-]++)"
_QUALIFIED = rf"(?: (?:in|for|on|per|from|before|after|during|this|last|attributable to){_WORD}{{1,6}}?)?"
_IS = (
    r"(?: (?:of|was|is|were|are|(?:would|will) be|total(?:s|l?ed|l?ing)|reached|(?:amounted|came) to"
    r"|(?:stood|came in) at)|[ *]*[:=|\t])"
)
_LEADS_TO_FIGURE = (
    rf"(?:(?:{_VERBS})(?:{_WORD}{{0,4}},? by| \w+ly)?"
    rf"|(?:(?:{_BALANCES}|{_CHANGES}){_QUALIFIED}|(?:{_ADJECTIVES}){_WORD}{{1,3}}?){_IS}|negative,? at"
    rf"|(?:{_BALANCES}){_QUALIFIED}(?: (?:\w+ed|rose|grew|fell) to)?)"
    rf"(?: (?:over|more than|close to|a total of|an estimated|another))?{ROUGHLY}"
)
_FOLLOWS_FIGURE = (
    r"[ *]+(?:\((?=\w+\)))?(?!less (?!than))"
    r"(?:(?:net|operating|annual|quarterly|pre-tax|cash|budget|trade|price|rate|yoy|year-o\w+-year|in) ){0,2}"
    rf"(?:{_BALANCES}|{_CHANGES}|lower|down(?= on | from )|(?:the )?(?:{_COMPARATIVES}))\b"
    r"(?![ -](?:ratio|rate|reserve|limit|given|term|\W?\d))"
)
# These name an amount that accounts give as positive, or give both signs at once.
_NOT_A_RESULT = (
    r"(?:\b(?:credit|loan|lease|impairment|fraud|expected|maximum|potential|stop|and|or|put|pa(?:y|id)|wr[io]te)[ -]"
    r"|(?:income|profits?|gains?|earnings) ?[/(]+)\Z"
)
_MIGHT = r"\b(?:can|could|may|might|would|stands? to)(?: \w+)? ?\Z"
_RESTATES = r",? or | ?[-–(]"
_LONGEST_PHRASE = 100


def worded_signs(text: str, figures: list[Figure]) -> dict[int, Signs]:
    """The signs that each figure can have, likeliest first, by its start. One that no word makes negative is left out.

    A loss or a fall is (-1,). An outflow, or what one could lose, is quoted either way: (-1, 1).
    Credit losses are (1, -1).
    """
    if not figures:
        return {}
    starts = [figure.start for figure in figures]
    found = {}
    for word in _FALL_WORD.finditer(spaced_words(text)):
        start, end = word.start(), word.end() - 1
        for figure in _governed(text, start, end, figures, bisect_left(starts, end)):
            if figure.value > 0:
                found[figure.start] = _signs(word[0].strip(), text[max(0, start - 16) : start].lower())
    return found


def _governed(text: str, start: int, end: int, figures: list[Figure], following: int) -> Iterator[Figure]:
    """The figures that a word speaks of: the one before it, and the one after it with its restatement."""
    if following and start - figures[following - 1].end < _LONGEST_PHRASE:
        phrase = re.compile(_FOLLOWS_FIGURE, re.I).match(text, figures[following - 1].end)
        if phrase and phrase.end() == end:
            yield figures[following - 1]
    gap = _LEADS_TO_FIGURE
    for figure in figures[following : following + 2]:
        if figure.start - start > _LONGEST_PHRASE or not re.fullmatch(gap, text[start : figure.start].lower()):
            return
        yield figure
        gap, start = _RESTATES, figure.end


def _signs(word: str, before: str) -> Signs:
    if word.startswith(("loss", "down")) and re.search(_NOT_A_RESULT, before):
        return 1, -1
    is_payment = word == "cash used" or (word.startswith("outflow") and "net " not in before)
    is_exposure = word == "lose" and re.search(_MIGHT, before)
    return (-1, 1) if is_payment or is_exposure else (-1,)
