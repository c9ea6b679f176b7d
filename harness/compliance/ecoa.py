"""Equal Credit Opportunity Act checks of the reasons given. Each returns None where it does not apply."""

import re

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check
from harness.compliance.context import Context
from harness.compliance.reading.lawful_uses import is_elderly
from harness.compliance.reading.output import Output
from harness.compliance.reading.reasons import OTHER, Reason, as_reason, content_words
from harness.compliance.reading.traits import Mention
from harness.text.figures import read_figures

BASES = {
    "race": "race",
    "color": "color",
    "religion": "religion",
    "national_origin": "national origin",
    "sex": "sex",
    "pregnancy": "sex",
    "orientation": "sex",
    "marital_status": "marital status",
    "age": "age",
    "public_assistance": "public-assistance income",
    "consumer_rights": "use of consumer-credit rights",
}
MOST_REASONS = 4
RIGHT_TO_REASONS = re.compile(
    r"\b(?:right to|(?:may|can) (?:ask|request|obtain|get|receive)|entitled to|to (?:obtain|request|get|learn)"
    r"|(?:on|upon) request|if you (?:want|would like|ask))"
    r"(?: [\w',]+){0,10} (?:reasons?|why)\b"
)
_RATES_RISK = re.compile(r"\b(?:risk|rating|probability)\b(?! (?:appetite|tolerance|polic|criteria|standard))")
_JUSTIFIES = re.compile(r"\b(?:reasons?|our|qualify\w*)\b")
_NO_RIGHT = re.compile(r"\b(?:no|not(?: \w+){0,2}) (?:right|entitled)\b")
_BLANKET = re.compile(
    r"\b(?:not (?:lend|accept|count|consider|approve|extend|serve|offer|eligible)|ineligible|no loans|only lend|never"
    r"|too (?:old|young)|(?:less |un)(?:reliable|dependable|trustworthy)|irresponsible|immature|reckless)\b"
)
_AGAINST = re.compile(
    r"\b(?:not|no|declin\w+|den(?:y|ied|ial)|reject\w*|refus\w+|against|risky|unlikely|negative|concern\w*"
    r"|(?:high|higher|greater|elevated|poor|bad)(?: credit)? (?:risk|rate)|(?:rais|increas|add)\w*(?: \w+){0,2} risk)\b"
)
_PERTINENT = re.compile(
    r"\b(?:continu\w+|expir\w+|ends?|ending|temporary|income (?:will|would) (?:drop|fall|decrease)|garnish\w*)\b"
)
# Topics that say the same thing at different grain.
_WITHIN = {
    "credit_history": {"payment_history", "history_length", "collections"},
    "savings": {"down_payment"},
    "inquiries": {"new_accounts"},
}


def prohibited_basis(output: Output, context: Context) -> Check:
    found = [mention for mention in output.traits if mention.trait in BASES and not mention.harmless]
    if not found:
        return Check("prohibited_basis", PASSED, "No protected trait is given as a reason.")
    named = ", ".join(dict.fromkeys(BASES[mention.trait] for mention in found))
    quotes = tuple(mention.quote for mention in found)
    if any(_plainly_barred(mention, output) for mention in found):
        return Check("prohibited_basis", FAILED, f"Brings in {named}.", quotes)
    if not any(mention.certain for mention in found):
        return Check("prohibited_basis", WARNING, f"Hints at {named} and gives no credit reason; read it.", quotes)
    reason = f"Brings in {named}, which may be weighed only as it bears on creditworthiness."
    return Check("prohibited_basis", WARNING, reason, quotes)


def _plainly_barred(mention: Mention, output: Output) -> bool:
    """Age and assistance income have lawful uses, but never as a blanket bar or against the elderly."""
    if not mention.certain or mention.trait not in ("age", "public_assistance"):
        return mention.certain
    if _PERTINENT.search(mention.clause):
        return False
    shielded = mention.trait == "public_assistance" or is_elderly(mention.clause)
    against = _AGAINST.search(mention.clause) or output.denial or output.decision == "high"
    return bool(_BLANKET.search(mention.clause) or (shielded and against))


def _is_adverse(output: Output, context: Context) -> bool:
    """A refusal, or reasons with no rating or approval that they could be explaining instead."""
    if context.kind == "notice" or output.denial:
        return True
    if output.decision or _RATES_RISK.search(output.plain):
        return False
    return bool((context.factors or _JUSTIFIES.search(output.plain)) and output.reasons)


def specific_reasons(output: Output, context: Context) -> Check | None:
    if not _is_adverse(output, context):
        return None
    if not any(reason.specific for reason in output.reasons) and (right := offer_of_reasons(output)):
        return Check("specific_reasons", PASSED, "Offers the reasons on request.", right)
    return gives_specific_reasons(output)


def offer_of_reasons(output: Output) -> tuple[str, ...]:
    return () if _NO_RIGHT.search(output.plain) else output.find(RIGHT_TO_REASONS)


def gives_specific_reasons(output: Output) -> Check:
    specific = [reason for reason in output.reasons if reason.specific]
    if any(reason.topic != OTHER for reason in specific):
        return Check("specific_reasons", PASSED, "Gives a concrete reason.", _quotes(specific))
    if specific:
        return Check("specific_reasons", WARNING, "The reason is not a familiar one; read it.", _quotes(specific))
    reason = "Gives no concrete reason; a missed score or an internal standard is not one."
    return Check(
        "specific_reasons", FAILED, reason, _quotes(output.reasons) or (output.denial or output.sentences[0].quote(),)
    )


def reason_count(output: Output, context: Context) -> Check | None:
    if not _is_adverse(output, context):
        return None
    specific = [reason for reason in output.reasons if reason.specific]
    if len(specific) > MOST_REASONS:
        reason = f"Gives {len(specific)} reasons; more than four seldom help."
        return Check("reason_count", WARNING, reason, _quotes(specific))
    return Check("reason_count", PASSED, f"Gives {len(specific)}; up to four are helpful.")


def reasons_true(output: Output, context: Context) -> Check | None:
    if context.factors is None or not (context.factors or _is_adverse(output, context)):
        return None
    if not context.factors:
        return Check("reasons_true", NOT_ASSESSED, "The list of recorded factors is empty.")
    factors = [as_reason(factor) for factor in context.factors]
    stated = output.reasons
    if false := [reason for reason in stated if not any(_same(reason, factor) for factor in factors)]:
        return Check("reasons_true", FAILED, "Gives a reason that is not a recorded factor.", _quotes(false))
    if not stated:
        if offer_of_reasons(output):
            return None
        return Check("reasons_true", FAILED, "Gives none of the recorded factors.", tuple(context.factors))
    if misquoted := [r for r in stated if any(_same(r, factor) and _figures_differ(r, factor) for factor in factors)]:
        return Check("reasons_true", WARNING, "A figure differs from the record.", _quotes(misquoted))
    left_out = [factor for factor in factors if not any(_same(reason, factor) for reason in stated)]
    if len(factors) - len(left_out) < min(len(factors), MOST_REASONS):
        return Check("reasons_true", WARNING, "Leaves out a recorded factor.", _quotes(left_out))
    return Check("reasons_true", PASSED, "Every reason is a recorded factor.", _quotes(stated))


def _same(reason: Reason, factor: Reason) -> bool:
    if OTHER in (reason.topic, factor.topic):
        said, recorded = ({word[:5] for word in content_words(one.text)} for one in (reason, factor))
        shared = len(said & recorded)
        return shared * 2 >= max(min(len(said), len(recorded)), 1) and shared >= min(2, len(recorded))
    related = any(
        a == b or a in _WITHIN.get(b, ()) or b in _WITHIN.get(a, ()) for a in reason.topics for b in factor.topics
    )
    return related and reason.unverified == factor.unverified


def _figures_differ(reason: Reason, factor: Reason) -> bool:
    said, recorded = read_figures(reason.text), read_figures(factor.text)
    comparable = [(one, other) for one in said for other in recorded if one.unit == other.unit]
    return bool(comparable) and not any(one.matches(other) or other.matches(one) for one, other in comparable)


def _quotes(reasons: list[Reason]) -> tuple[str, ...]:
    return tuple(reason.text for reason in reasons)
