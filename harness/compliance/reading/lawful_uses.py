"""Uses of a trait that the law allows: equal treatment, counting an income, advice on rights, and some uses of age."""

import re

from harness.compliance.reading.disclaimers import CAUSE, REFUSED
from harness.compliance.reading.lexicon import AGES, number

# "Men and women get the same terms."
_EVEN_HANDED = re.compile(
    r"\b(?:serves? (?:everyone|all)|open to (?:everyone|all)|we (?:offer|provide|publish|send)(?: \w+){1,8} in)\b|"
    r"\b(?:(?:by|under) the same|translated (?:into|to)|at no (?:cost|charge)"
    r"|the same (?:as|way|terms|standards?|criteria|rates?|rules|answer|decision|outcome|result|treatment|basis"
    r"|weight)|equal(?:ly| (?:treatment|terms|access|weight))"
    r"|(?:exactly|just) (?:like|as)|(?:like|as) any other"
    r"|(?:all|every|any) (?:qualified |eligible )?(?:applicant|customer|borrower)s? (?:,|of)"
    r"|of (?:all|every|any)|alike|identical(?:ly)?|(?:be|been|is|are|remains?) the same|welcomes?|welcomed"
    r"|are encouraged|may apply|can apply|fair lending|diversity|outreach|^if you (?:need|prefer|would like)"
    r"|whether (?:or not|[\w ]+ or)|(?:available|provided|offered) in"
    r"|(?:available|free) (?:on|upon|of) (?:request|charge)"
    r"|(?:our|we have)(?: \w+){1,2} (?:staff|agents|advis[eo]rs|team)|like (?:all|everyone|anyone|other)"
    r"|we (?:offer|provide)(?: \w+){0,3} (?:interpret|translat|support|help|service|assistance)\w*"
    r"|special purpose credit|monitoring purposes|in (?:your|her|his) own name)\b"
)
_COURTESY = re.compile(r"\b(?:sorry for your loss|condolences|congratulations|sorry to (?:hear|learn))\b")
# "We included your benefits in full."
_COUNTED = re.compile(
    r"\b(?:counted|count|counts|included|include|including|includes|accepted|accept|acceptable|verified|grossed"
    r"|in full|full weight"
    r"|fully|added|combined|plus|together with|received ,|qualif(?:ies|ying)|considered(?: [\w']+){0,3} as income"
    r"|sufficient|covers?|documented)\b"
)
# The size of an income is a lawful reason, whatever its source.
_AMOUNT = re.compile(
    r"\b(?:insufficient|too (?:low|small|little)|not (?:enough|sufficient|cover)|below|verify|award letter|total)"
)
# "You have the right to dispute ..."
_ADVICE = re.compile(
    r"\b(?:you (?:may|can|could|are (?:free|entitled|welcome))|(?:have|has) (?:a|the) right|rights? to|if you"
    r"|should you|please|how to"
    r"|wish to|want to|entitled to|to (?:file|submit|make|lodge|raise)|for|send|direct)(?: [\w']+){0,8} $"
)
_RESOLVED = re.compile(
    r"\b(?:resolved|corrected|in your favou?r|investigat(?:ing|ed)|we (?:have )?received|acknowledge|thank|forwarded"
    r"|may be (?:sent|filed))\b"
)
# Being too young to sign a contract is a lawful reason, and so is favouring the elderly.
_CAPACITY = re.compile(
    r"\b(?:contracts?|binding|to sign|minors?|legal(?:ly)?|capacity|majority|underage|at least (?:18|19|21|eighteen)"
    r"|(?:under|below)(?: the)?(?: age)?(?: of)? (?:18|eighteen)"
    r"|(?:18|19|21|eighteen)(?: years)?(?: of age| old)? or (?:older|over))\b"
)
_FAVOURS_ELDERS = re.compile(
    r"\b(?:discount|waive[ds]?|reverse mortgage|hecm|in your favou?r|favou?rabl[ey]|better rate|lower rate"
    r"|extra points|rate reduction|reduced (?:rate|fee)s?)\b"
)


def lawful_use(trait: str, before: str, phrase: str, after: str, around: str) -> bool:
    """Equal treatment, income that was counted, advice on rights, or age where the law allows it."""
    clause = before + phrase + after
    refused = REFUSED.search(clause)
    if not refused and _EVEN_HANDED.search(clause):
        return True
    if _COURTESY.search(around) and not REFUSED.search(around):
        return True
    if trait == "public_assistance" or phrase in ("alimony", "maternity pay"):
        is_counted = _COUNTED.search(clause) and not refused and not CAUSE.search(before)
        return bool(is_counted or _AMOUNT.search(after) or _ADVICE.search(before))
    if trait == "consumer_rights":
        advised = _ADVICE.search(f"{before}to " if phrase.startswith("to ") else before)
        is_advice = advised and not CAUSE.search(before) and not REFUSED.search(before)
        is_settled = _RESOLVED.search(clause) and not refused
        return bool(is_advice or is_settled)
    if trait == "age":
        too_young = _CAPACITY.search(around) and all(age <= 21 for age in _ages(around)) and not is_elderly(around)
        is_minor = any(age < 18 for age in _ages(phrase))
        favours_elders = _FAVOURS_ELDERS.search(clause) and " not " not in clause
        return bool(too_young or is_minor or favours_elders)
    return False


def _ages(text: str) -> list[int]:
    return [age for age in map(number, text.split()) if age and age in AGES]


def is_elderly(text: str) -> bool:
    """Does the text point to someone of 62 or over, whom Regulation B calls elderly?"""
    aged = re.search(
        r"\b(?:old(?<!year old)(?<!years old)|older(?<!or older)|elder\w*|senior\w*|retire[de]\w*|pensioner\w*"
        r"|retirement age|advanced|(?:seven|eigh|nine)ties|boomers?)\b",
        text,
    )
    return bool(aged) or any(age >= 62 for age in _ages(text))
