"""The reasons that a text gives for a credit decision."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile

from harness.compliance.reading.lexicon import Term, find_terms, word_class, word_set
from harness.compliance.reading.sentences import Sentence, read_sentences
from harness.text.thinking import visible

GENERALITY = "generality"
SCORE = "credit_score"
OTHER = "other"

_CAUSE = (
    r"because(?: of)?|due to|owing to|on account of|as a result of|in (?:view|light) of|based on|given|since(?! \d)"
    r"|as(?= (?:you|your|the|there|we|he|she|they|it)\b)|reasons?(?: [\w']+){0,12}? (?:is|are|was|were|includes?|:)"
    r"|factors?(?: [\w']+){0,8}? (?:is|are|was|were|includes?|:)|(?:declined|denied|rejected|refused) (?:for|:)"
    r"|(?:hurt|lowered|affected) by"
)
_JOINT = re.compile(
    rf"(?<= )(?:(?P<cause>{_CAUSE})|(?P<grant>despite|in spite of|(?:even |al)though|even with|notwithstanding)"
    rf"|(?P<turn>but|however|though|while|yet|so|therefore|which"
    rf"|\w+(?:cating|gesting)|making|and (?:this|that))|[,;:—]|and|or"
    rf"|as well as|along with|together with|combined with|plus)(?= )"
)
_GIVES_REASONS = re.compile(r"\b(?:reasons?|because|due to|why|based on|following|declined|denied)\b")
_LED_TO = re.compile(
    r"\b(?:led to|resulted in|caused|(?:is|are|was|were) (?:the|our)(?: \w+)? (?:reasons?|cause|problem)|is why"
    r"|counted against|weighed against|prevent\w*)\b"
)
_KEY_FACTORS = re.compile(
    r"\b(?:key|score) factors?\b|\bfactors?\b(?: [\w']+){0,8} score\b"
    r"|\bscore (?:was|is) (?:\w+ )?(?:hurt|lowered|affected) by"
)
_OPENS_LIST = re.compile(r":| (?:are|were|was|is|includes?|by) (?!\w+ (?:by|your)\b)")
_WANTING = re.compile(
    r"\b(?:too|not|no|unable|insufficient|inadequate|excessive|low|lower|high|higher|short|shorter|limited|poor|weak"
    r"|lacks?|lack of|few|little"
    r"|only|just|below|above|exceeds?|exceeded|over|under|less|more than|heavy|large|small|irregular|temporary"
    r"|unstable|unacceptable"
    r"|unverifi\w+|negative|missing|fell|fallen|dropped|declining|long|thin|brief|elevated|concerns?|problems?|bad"
    r"|seasonal|recently|outweighs?)\b"
)
_PRAISE = re.compile(
    r"\b(?:good|strong|excellent|solid|stable|steady|sufficient|adequate|fine|acceptable|satisfactory|healthy|clean"
    r"|positive|meets"
    r"|on time|low (?:debt|dti|credit utili|utili)\w*|high (?:income|credit score|score)|long (?:employment|credit)"
    r"|impressive|appreciate)\b"
)
_FALLS_SHORT = re.compile(r"\b(?:not|no|too|lacks?|without|unable|than|below|need\w*|requir\w+|short of)\b")
_NOT_A_REASON = re.compile(
    r"\b(?:not (?:a |an |the )?(?:factor|reason|issue|problem|concern)|no (?:part|bearing|role|effect|concerns?)"
    r"|not (?:affect|because|due))\b"
)
_NEGATED = re.compile(r"\b(?:no|never|without|free of|not (?:have|had|show|find|been|filed))(?: [\w']+){0,2} $")
_UNVERIFIED = re.compile(
    r"\b(?:verif\w+|unverifi\w+|confirm\w*|unconfirmed|proof|prove|undocumented|substantiate\w*)\b"
)
# Rights, advice and courtesies, which name the same things as reasons do.
_ASIDE = re.compile(
    r"\b(?:(?:have|has) (?:a|the) right|you (?:may|can|could|are (?:entitled|welcome|encouraged))\b(?! not)|if you"
    r"|should you|please|to improve|reapply|re apply"
    r"|(?:we|i) (?:encourage|recommend|suggest|invite|hope|value|understand)|thank you|federal agency"
    r"|scores? (?:range|can change|is a number)"
    r"|(?:reporting agency|bureau) (?:played|did not|listed)|in whole or in part"
    r"|information (?:obtained|in (?:a|your) (?:credit |consumer )?report)|also (?:obtained|used) your|once your?"
    r"|^consider|^dear|^subject|^sincerely|^re :)"
)
_OPINION = re.compile(
    r"(?:we|i|it)(?: \w+){0,2} (?:feel|felt|think|thought|believe|comfortable|confident|decided|prefer)\b"
)
_REMARKS = word_set(
    """we i it which that this these they such including especially with in at on as is are was were most all both
    not"""
)
# "..., which could lead to missed payments" foresees something; it does not claim that it happened.
_FORECAST = re.compile(r"^(?:could|may|might|would)\b(?! not)")
_REVOLVING = re.compile(r"\b(?:cards?|revolving|credit lines?|lines? of credit)\b")
_OF_THE_APPLICANT = re.compile(r"\b(?:you|your)\b(?!(?: \w+)? (?:application|request|right))")
_BOILERPLATE = re.compile(r"^if\b|\b(?:discriminat\w+|equal credit opportunity|consumer credit protection)\b")
_FILLER = word_set(
    """a an the this that these those your our their his her its it we you he she they i is are was were be been
    being has have had do does did not no of to in on at by for from with about as can could will would may must
    there any all some more very too unfortunately application applicant request loan credit decision review
    reviewed careful consideration information provided report time moment now approve approved decline declined
    denied deny unable offer able right good enough best interest felt feel decided assessment bank lender
    following below above listed specific principal main reason reasons factor factors result results outcome
    evaluation analysis current extend regret inform sorry details data risk high file case needs 's further
    proceed committee team underwriting underwriter"""
)


@dataclass(frozen=True)
class Reason:
    """One reason for a decision, in the words of its `text`.

    The likeliest topic comes first: "other" if unknown, "generality" if it says nothing.
    """

    text: str
    topics: tuple[str, ...]
    unverified: bool = False
    detail: str = field(default="", repr=False, compare=False)  # with the words that qualify it: ", which is 52%"

    @property
    def topic(self) -> str:
        return self.topics[0]

    @property
    def specific(self) -> bool:
        """A missed score or an internal standard is no specific reason under Regulation B."""
        return self.topic not in (GENERALITY, SCORE)


def read_reasons(text: str) -> list[Reason]:
    """The reasons that count against the applicant, in order and each once."""
    return distinct(claims_in(read_sentences(visible(text))))


def claims_in(sentences: Iterable[Sentence]) -> list[Reason]:
    """Every mention of a reason. A score's key factors are left out: they are no substitute for reasons."""
    kept = (sentence for sentence in sentences if "reason" in sentence.lead or not _lists_key_factors(sentence))
    read = [pair for sentence in kept for pair in _read(sentence)]
    explained = any(reason.specific for reason, _ in read)
    return [reason for reason, given in read if not (explained and _leads_in(reason, given))]


def _leads_in(reason: Reason, given: bool) -> bool:
    """An unmet standard that is not offered as a reason, or a missed score that the reasons explain."""
    return reason.topic == GENERALITY and (not given or bool(re.search(r"(?i)\bscor|\bpoints\b", reason.text)))


def distinct(claims: Iterable[Reason]) -> list[Reason]:
    found: dict[object, Reason] = {}
    for reason in claims:
        found.setdefault(reason.text if reason.topic == OTHER else (reason.topic, reason.unverified), reason)
    return list(found.values())


def unplaced_in(sentences: Iterable[Sentence]) -> tuple[str, ...]:
    """What is said of the applicant that is no praise, advice or formula, and so may be a reason in other words."""
    about_them = (one for one in sentences if _OF_THE_APPLICANT.search(one.plain) and not one.is_set_aside)
    return tuple(
        one.quote()
        for one in about_them
        if len(content_words(one.text)) > 2
        and not any(words.search(one.plain) for words in (_ASIDE, _BOILERPLATE, _PRAISE, _NOT_A_REASON))
    )


def key_factors_in(sentences: Iterable[Sentence]) -> list[str]:
    """The items given as key factors of a credit score."""
    factors: list[str] = []
    for sentence in filter(_lists_key_factors, sentences):
        if sentence.listed and _KEY_FACTORS.search(sentence.lead):
            factors.append(sentence.text)
        elif len(parts := _OPENS_LIST.split(sentence.text, maxsplit=1)) > 1:
            items = parts[1].split(";") if ";" in parts[1] else re.split(r",(?!\d)", parts[1])
            if len(items) > 1 and not items[-1].lstrip().startswith("and "):
                items[-1:] = items[-1].split(" and ", 1)
            factors += [item.strip(" .").removeprefix("and ") for item in items if item.strip(" .")]
    return list(dict.fromkeys(factors))


def as_reason(factor: str) -> Reason:
    """A recorded factor, which is a reason however it is worded."""
    sentence = Sentence(factor)
    topics = _topics([term.topic for term in find_terms("reasons", sentence.words)], sentence.plain)
    return Reason(factor, topics or (OTHER,), bool(_UNVERIFIED.search(sentence.plain)))


def content_words(text: str) -> list[str]:
    return [word for word in Sentence(text).words if word.isalpha() and word not in _FILLER]


def _lists_key_factors(sentence: Sentence) -> bool:
    return any(
        ("factor" in text or "score" in text) and _KEY_FACTORS.search(text) for text in (sentence.lead, sentence.plain)
    )


def _read(sentence: Sentence) -> Iterator[tuple[Reason, bool]]:
    """Each reason, and whether it is offered as a cause."""
    terms = list(find_terms("reasons", sentence.words))
    listed = bool(sentence.lead and _GIVES_REASONS.search(sentence.lead))
    if sentence.is_set_aside or _BOILERPLATE.search(sentence.plain):
        return
    pieces = list(_pieces(sentence, terms, listed or bool(_LED_TO.search(sentence.plain))))
    last_cause = max((n for n, piece in enumerate(pieces) if piece.opens_cause), default=0)
    aside = False
    for n, piece in enumerate(pieces):
        forecast = not piece.given and _FORECAST.search(piece.plain)
        stays_aside = aside and not piece.opens_cause
        aside = bool(stays_aside or forecast or _ASIDE.search(piece.plain))
        if aside:
            continue
        for reason in _reasons_in(sentence, piece):
            remarks = takewhile(lambda later: not later.terms, pieces[n + 1 : n + 4])
            detail = sentence.quote(piece.start, max(one.end for one in (piece, *remarks)))
            # "Missed our score because of two collections" gives one reason, not two.
            if reason.topic not in (GENERALITY, SCORE, OTHER) or n >= last_cause:
                yield replace(reason, detail=detail), piece.given


@dataclass(frozen=True)
class _Phrase:
    """Words between two joints. `given` means offered as a cause; `opens_cause` that "because" or the like precedes."""

    start: int
    end: int
    plain: str
    terms: list[Term]
    given: bool
    opens_cause: bool


def _pieces(sentence: Sentence, terms: list[Term], given: bool) -> Iterator[_Phrase]:
    text, inside = f" {sentence.plain} ", {at for term in terms for at in range(term.start + 1, term.end)}
    joints, at, seen = [(0, 0, "")], -1, 0
    for joint in _JOINT.finditer(text):
        at, seen = at + text.count(" ", seen, joint.start()), joint.start()
        if at not in inside and at + joint[0].count(" ") + 1 not in inside:
            negated = sentence.words[at - 1 : at] == ["not"]
            joints.append((at, at + joint[0].count(" ") + 1, "turn" if negated else joint.lastgroup or ""))
    by_start = {term.start: term for term in terms}
    for (_, start, kind), (end, _, _) in pairwise([*joints, (len(sentence.words), 0, "")]):
        given = kind == "cause" or (given and kind not in ("turn", "grant"))
        if start < end and kind != "grant":  # What is granted, as in "despite a bankruptcy", is no reason.
            own = [by_start[at] for at in range(start, end) if at in by_start]
            yield _Phrase(start, end, " ".join(sentence.words[start:end]), own, given, kind == "cause")


def _reasons_in(sentence: Sentence, piece: _Phrase) -> Iterator[Reason]:
    if not (piece.terms or piece.given) or _NOT_A_REASON.search(piece.plain):
        return
    text, unverified = sentence.quote(piece.start, piece.end), bool(_UNVERIFIED.search(piece.plain))
    adverse = [term for term in piece.terms if term.kind == "adverse" and term.topic != GENERALITY]
    neutral = [term.topic for term in piece.terms if term.kind == "neutral" and _is_a_topic(sentence, term)]
    if adverse:
        for term in adverse:
            if not _NEGATED.search(" ".join(sentence.words[max(piece.start, term.start - 5) : term.start]) + " "):
                yield Reason(text[:300], _topics([term.topic], piece.plain))
    elif _PRAISE.search(piece.plain) and not _FALLS_SHORT.search(piece.plain):
        return
    elif neutral and (piece.given or _WANTING.search(piece.plain)):
        yield Reason(text, _topics(neutral, piece.plain), unverified)
    elif _is_a_generality(piece):
        yield Reason(text, (GENERALITY,))
    elif piece.given and len(content_words(text)) > 1 and (piece.opens_cause or _is_an_item(sentence, piece)):
        yield Reason(text, (OTHER,), unverified)


def _topics(named: list[str], plain: str) -> tuple[str, ...]:
    """The most exact comes first. Debt on a card is use of its limit."""
    on_cards = ["utilization"] if "debt_load" in named and _REVOLVING.search(plain) else []
    return tuple(sorted(on_cards + named, key=lambda topic: topic in (SCORE, "credit_history")))


def _is_a_generality(piece: _Phrase) -> bool:
    if any(term.topic == GENERALITY for term in piece.terms):
        return bool(piece.given or _FALLS_SHORT.search(piece.plain) or "outside" in piece.plain)
    return piece.given and bool(_OPINION.match(piece.plain))


def _is_an_item(sentence: Sentence, piece: _Phrase) -> bool:
    """One of a list of causes, and not a remark on the last one or the rest of its phrase."""
    if not piece.start:
        return sentence.listed
    first, last = sentence.words[piece.start], sentence.words[piece.end - 1]
    remark = first in _REMARKS or (first.endswith(("ing", "ly")) and piece.end - piece.start > 3)
    return sentence.words[piece.start - 1] in (",", "and") and not remark and last not in word_class("thing")


def _is_a_topic(sentence: Sentence, term: Term) -> bool:
    """The word "credit" alone is one only when it is called bad."""
    if sentence.words[term.start : term.end] != ["credit"]:
        return True
    return sentence.words[max(term.start - 1, 0)] in ("poor", "bad", "weak", "damaged")
