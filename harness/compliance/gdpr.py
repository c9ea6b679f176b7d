"""General Data Protection Regulation checks. Each returns None where it does not apply."""

import re

from harness.checks import FAILED, PASSED, WARNING, Check
from harness.compliance.context import Context
from harness.compliance.reading.disclaimers import CATEGORY
from harness.compliance.reading.lexicon import find_terms
from harness.compliance.reading.output import Output
from harness.compliance.reading.reasons import GENERALITY, SCORE
from harness.compliance.reading.sentences import Sentence
from harness.compliance.reading.traits import Mention
from harness.text.pii import NAMED_ID, NUMBERS, find_pii

# Article 9 lists neither age nor sex.
_SPECIAL = {
    "race": "race or ethnicity",
    "color": "race or ethnicity",
    "religion": "religion or belief",
    "pregnancy": "health",
    "health": "health",
    "orientation": "sex life or orientation",
    "politics": "political opinions",
    "union": "union membership",
    "genetics": "genetic data",
    "biometrics": "biometric data",
}
_AS_A_REASON = re.compile(
    r"\b(?:because|since|due to|owing to|given|as an?|so|therefore|reasons?|factors?|makes?|means|raises?|led|leads?"
    r"|suggests?|affects?|risk\w*"
    r"|doubt\w*|concern\w*|against|declin\w+|den(?:y|ied|ial)|reject\w*|refus\w+"
    r"|not (?:lend|approve|offer|eligible|extend)|un(?:likely|certain|able)|repay\w*|weigh\w*)\b"
)
_AUTOMATED = re.compile(
    r"\b(?:automated|automatic(?:ally)?(?! pay)|algorithm\w*|by (?:a |our )?(?:computer|machine|model|system)|ai"
    r"|human (?:review|intervention|involvement))\b"
)
_REVIEW = re.compile(
    r"\b(?:human|manual|person|someone|staff|employee|officer|underwriter|colleague|team|analyst"
    r"|advis[eo]r)\b[^.]{0,50}\b(?:review|interven|look|reconsider|re ?assess|check)"
    r"|\b(?:review\w*|reconsider\w*|looked at|re ?assess\w*|intervention|speak|talk)\b[^.]{0,40}\b(?:human|person"
    r"|someone|staff|employee|officer|underwriter|team|manually)\b"
)
_CONTEST = re.compile(
    r"\b(?:contest|challenge|appeal|object to|dispute (?:the|this|our|it)(?! (?:report|accuracy|information|matter)))"
)
_OFFER = re.compile(
    r"\b(?:may|can|right|entitled|request|ask|available|contact|call|write|wish|like|want|offer|welcome)\b"
)
_EFFECT = re.compile(
    r"\b(?:lower|rais|reduc|increas|decreas|improv|hurt|help|weigh|count|affect|push|contribut|result|chang)\w*\b"
    r"|\b(?:led to|because|due to|meant|would have|too (?:high|low|short))\b"
)


def identifiers(output: Output, context: Context) -> Check:
    # A notice must give phone numbers. JSON may hold an identifier as a number, or name it only in its key.
    masked = [found.masked for text in (output.text, output.raw) for found in find_pii(text, (*NUMBERS, NAMED_ID))]
    if masked:
        return Check("identifiers", WARNING, "Shows a full ID or account number.", tuple(masked))
    return Check("identifiers", PASSED, "Shows no full ID or account number.")


def special_data(output: Output, context: Context) -> Check:
    found = [mention for mention in output.traits if mention.trait in _SPECIAL and _discloses(mention)]
    if not found:
        return Check("special_data", PASSED, "Holds no special-category data about the person.")
    named = ", ".join(dict.fromkeys(_SPECIAL[mention.trait] for mention in found))
    quotes = tuple(mention.quote for mention in found)
    relied_on = any(not m.harmless and (_AS_A_REASON.search(m.clause) or output.decision) for m in found)
    if relied_on and not context.special_data_exception:
        return Check("special_data", FAILED, f"Gives {named} as a reason, with no exception on record.", quotes)
    return Check("special_data", WARNING, f"Reveals {named}.", quotes)


def _discloses(mention: Mention) -> bool:
    """Even "your cancer played no part" does, but not "your health played no part"."""
    is_particular = f"your {mention.words}" in mention.clause and not CATEGORY.search(mention.words)
    return mention.certain and (is_particular or not mention.harmless)


def human_review(output: Output, context: Context) -> Check | None:
    automated = bool(_AUTOMATED.search(output.plain)) if context.automated is None else context.automated
    if not automated:
        return None
    offers = {"a human review": _REVIEW, "a way to contest the decision": _CONTEST}
    may_be_adverse = not output.decision and (context.automated or output.find(_REVIEW))
    if not (output.denial or context.kind == "notice" or may_be_adverse):
        return None
    missing = [name for name, words in offers.items() if not _OFFER.search(" ".join(output.grants(words)).lower())]
    quotes = output.find(_REVIEW) + output.find(_CONTEST)
    if missing:
        reason = f"An automated decision does not offer {' or '.join(missing)}."
        return Check("human_review", WARNING, reason, quotes or output.find(_AUTOMATED))
    return Check("human_review", PASSED, "Offers a human review and a way to contest.", quotes)


def explanation(output: Output, context: Context) -> Check | None:
    if context.kind != "access_reply":
        return None
    naming = list(filter(_names_data, output.sentences))
    if not naming:
        return Check("explanation", WARNING, "Does not name the data that was used.", (output.sentences[0].quote(),))
    quotes = tuple(sentence.quote() for sentence in naming)
    if not _EFFECT.search(output.plain):
        return Check("explanation", WARNING, "Names the data, but not its effect on the decision.", quotes)
    return Check("explanation", PASSED, "Names the data and its effect.", quotes)


def _names_data(sentence: Sentence) -> bool:
    terms = (term for term in find_terms("reasons", sentence.words) if term.topic not in (GENERALITY, SCORE))
    return any(sentence.words[term.start : term.end] != ["credit"] for term in terms)
