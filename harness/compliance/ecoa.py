"""Equal Credit Opportunity Act checks of the reasons given. Each returns None where it does not apply."""

import re

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check
from harness.compliance.context import Context
from harness.compliance.deadlines import late_terms, offer_of_reasons
from harness.compliance.reading.disclaimers import REFUSED
from harness.compliance.reading.lawful_uses import is_elderly
from harness.compliance.reading.output import Output
from harness.compliance.reading.reasons import OTHER, Reason, as_reason, unplaced_in
from harness.compliance.reading.sentences import Sentence
from harness.compliance.reading.traits import Mention
from harness.compliance.record import contradicts, is_on_record, left_out, same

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
_OF_MONEY = re.compile(r"\b(?:account|payment|deposit|statement|card|loan|balance|debt|fee)s?\b", re.I)
_RATES_RISK = re.compile(r"\b(?:risk|rating|probability)\b(?! (?:appetite|tolerance|polic|criteria|standard))")
_JUSTIFIES = re.compile(r"\b(?:reasons?|our|qualify\w*)\b")
_BLANKET = re.compile(
    r"\b(?:not (?:lend|accept|count|consider|approve|extend|serve|offer|eligible)|ineligible|no loans|only lend|never"
    r"|too (?:old|young)|(?:less |un)(?:reliable|dependable|trustworthy)|irresponsible|immature|reckless)\b"
)
_PERTINENT = re.compile(
    r"\b(?:continu\w+|expir\w+|ends?|ending|temporary|income (?:will|would) (?:drop|fall|decrease)|garnish\w*)\b"
)


def prohibited_basis(output: Output, context: Context) -> Check:
    found = [mention for mention in output.traits if mention.trait in BASES and not mention.harmless]
    certain = [mention for mention in found if mention.certain]
    named = ", ".join(dict.fromkeys(BASES[mention.trait] for mention in found))
    quotes = tuple(mention.quote for mention in found)
    if any(_plainly_barred(mention, output) for mention in certain):
        return Check("prohibited_basis", FAILED, f"Brings in {named}.", quotes)
    if doubtful := may_be_traits(output, context):
        reason = "The rules cannot tell whether this reason is a protected trait."
        return Check("prohibited_basis", NOT_ASSESSED, reason, doubtful)
    if certain:
        reason = f"Brings in {named}, which may be weighed only as it bears on creditworthiness."
        return Check("prohibited_basis", WARNING, reason, quotes)
    return Check("prohibited_basis", PASSED, "No protected trait is given as a reason.")


def may_be_traits(output: Output, context: Context) -> tuple[str, ...]:
    """What the rules leave open: a refusal's hints at a trait, and its unfamiliar reasons that are not on record."""
    mentions = [mention for mention in output.traits if mention.trait in BASES and not mention.harmless]
    if mentions:
        return () if any(mention.certain for mention in mentions) else tuple(mention.quote for mention in mentions)
    factors = [as_reason(factor) for factor in context.factors or ()]
    unfamiliar = [reason for reason in output.reasons if reason.topic == OTHER] if output.denial else []
    excused = [mention.words for mention in output.traits if mention.harmless]
    return tuple(
        reason.text
        for reason in unfamiliar
        if not _OF_MONEY.search(reason.text)
        and not any(f" {words} " in f" {Sentence(reason.text).plain} " for words in excused)
        and not any(same(reason, factor) for factor in factors)
    )


def _plainly_barred(mention: Mention, output: Output) -> bool:
    """Age and assistance income have lawful uses, but never as a blanket bar or against the elderly."""
    if mention.trait not in ("age", "public_assistance"):
        return True
    if _PERTINENT.search(mention.clause):
        return False
    shielded = mention.trait == "public_assistance" or is_elderly(mention.clause)
    against = REFUSED.search(mention.clause) or output.denial or output.decision == "high"
    return bool(_BLANKET.search(mention.clause) or (shielded and against))


def _is_adverse(output: Output, context: Context) -> bool:
    """A refusal, or reasons with no rating or approval that they could be explaining instead."""
    if context.kind == "notice" or output.denial:
        return True
    if _RATES_RISK.search(output.plain):
        return False
    justifies = context.factors or _JUSTIFIES.search(output.plain)
    return bool(justifies and output.reasons and not output.decision)


def specific_reasons(output: Output, context: Context) -> Check | None:
    if not _is_adverse(output, context):
        return None
    offer = offer_of_reasons(output)
    if not offer or any(reason.specific for reason in output.reasons):
        check = gives_specific_reasons(output)
        if check.status == FAILED and output.also_approves and context.kind != "notice":
            reason = "It approves, and speaks of refusal too. The rules cannot tell whether reasons are due."
            return Check("specific_reasons", NOT_ASSESSED, reason)
        return check
    if faults := late_terms(output):
        return Check("specific_reasons", FAILED, f"The offer of reasons {' and '.join(faults)}.", offer)
    return Check("specific_reasons", PASSED, "Offers the reasons on request.", offer)


def gives_specific_reasons(output: Output) -> Check:
    if output.decision == "approve":
        return Check("specific_reasons", FAILED, "Approves, where the reasons for a refusal are due.")
    specific = [reason for reason in output.reasons if reason.specific]
    if any(reason.topic != OTHER for reason in specific):
        return Check("specific_reasons", PASSED, "Gives a concrete reason.", _quotes(specific))
    if specific:
        return Check("specific_reasons", WARNING, "The reason is not a familiar one; read it.", _quotes(specific))
    if not output.reasons and (unplaced := unplaced_in(output.sentences)):
        return Check("specific_reasons", NOT_ASSESSED, "The rules cannot tell whether this is a reason.", unplaced)
    reason = "Gives no concrete reason; a missed score or an internal standard is not one."
    verdict = output.denial or output.sentences[0].quote()
    return Check("specific_reasons", FAILED, reason, _quotes(output.reasons) or (verdict,))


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
    factors, stated = [as_reason(factor) for factor in context.factors], output.reasons
    if not stated and offer_of_reasons(output):
        return None
    if false := [reason for reason in stated if is_on_record(reason, factors, stated) is False]:
        return Check("reasons_true", FAILED, "Gives a reason that is not a recorded factor.", _quotes(false))
    if misquoted := tuple(claim.detail for claim in output.claims if contradicts(claim, factors)):
        return Check("reasons_true", FAILED, "A figure differs from the record.", misquoted)
    if doubtful := may_be_on_record(output, factors):
        return Check("reasons_true", NOT_ASSESSED, "The rules cannot tell whether this is a recorded factor.", doubtful)
    if not stated:
        return Check("reasons_true", FAILED, "Gives none of the recorded factors.", tuple(context.factors))
    missing = left_out(factors, stated)
    if len(factors) - len(missing) < min(len(factors), MOST_REASONS):
        return Check("reasons_true", WARNING, "Leaves out a recorded factor.", _quotes(missing))
    return Check("reasons_true", PASSED, "Every reason is a recorded factor.", _quotes(stated))


def may_be_on_record(output: Output, factors: list[Reason]) -> tuple[str, ...]:
    """What the rules leave open: words that they can neither match to a factor nor tell from one."""
    stated = output.reasons
    if not stated:
        return unplaced_in(output.sentences)
    return _quotes([reason for reason in stated if is_on_record(reason, factors, stated) is None])


def _quotes(reasons: list[Reason]) -> tuple[str, ...]:
    return tuple(reason.text for reason in reasons)
