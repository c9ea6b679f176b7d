"""Does the text say that a trait did not count?

Each function takes the trait's `phrase`, and the plain words `before` and `after` it in its clause.
"""

import re

from harness.compliance.reading.lexicon import word_class

_NOT = (
    r"(?:not|never|no longer|nor|without)"
    r"(?: (?:and|do|does|did|will|not|we|ever|be|been|being|to|in any way|allowed|permitted|legally|lawfully|,))*"
)
_CONTRAST = (
    r"but|however|though|although|yet|whereas|except|nevertheless|nonetheless|so(?! long)|therefore|thus|hence|instead"
)
_VERB = (
    r"is|are|was|were|has|have|makes?|made|means?|raises?|led|counts?|counted|weigh\w+|worries|concerns|did|does|will"
)

# Where the reach of a disclaimer ends. The notice's own "; or because" carries on a list.
NEW_CLAUSE = re.compile(
    rf"\b(?:{_CONTRAST})\b|[;—](?! (?:or |and )?(?:because|on the basis|that) )"
    r"|(?:,|\band|:) (?:we|you|he|she|they|it|this|i)\b(?<!because you)"
    r"|(?:,|\band) (?:declined|denied|rejected|refused|only|just)\b"
    r"|(?<!if )(?<!that )(?<!believe )(?<!think )(?<!feel )\byou (?:were|are|have been) (?:declined|denied|rejected"
    r"|refused)\b"
)
_NEW_SUBJECT = re.compile(
    r"(?:,|\band) (?:at |with |given )?(?:your|the|her|his|their|being|as an?|an?)(?: [\w']+){0,3} $"
)
_OWN_VERB = re.compile(rf"(?: [\w']+){{0,2}} (?:{_VERB})\b")
CAUSE = re.compile(r"\b(?:because|since|due to|owing to|given|on account of|as (?:an?|you|he|she|they))\b")

# "We do not consider ...": holds until a cause is given.
_IGNORED = re.compile(
    rf"\b{_NOT} (?:consider\w*|us(?:e|ed|ing)|ask\w*|inquire|collect\w*|weigh\w*|factor\w*|look\w* at|tak\w+"
    rf"|rel(?:y|ied) on"
    r"|record|request|process|see|know|care|matter|includ\w+|stor\w+|infer|hold|access|review\w*|examine|evaluate"
    r"|assess)\b"
    r"|\b(?:excludes?|excluded|omits?|omitted|ignores?|ignored|disregards?|disregarded|removed|blind to)\b"
)
# "We never refuse anyone because of ...": the cause itself is what is denied.
_DENIED = re.compile(
    r"\b(?:not (?:let|allow|permit) (?:us|lenders|creditors)(?: to)? (?:hold|use|consider|weigh|ask|treat|count)"
    r"|(?:would|does|will) not (?:change|differ)|no (?:distinction|difference))\b|"
    rf"\b{_NOT} (?:mark|punish|hold|held|scor|rate|exclud|lower|reduc|clos|cancel|withh|pric|downgrad|single|sort"
    rf"|screen)"
    r"\w*(?: \w+){0,4} (?:for|because|on account|based on|against|by)\b|"
    rf"\b{_NOT} (?:discriminat\w+|declin\w+|den(?:y|ied)|refus\w+|reject\w*|turn\w*(?: \w+)? (?:down|away)"
    rf"|penali[sz]\w+"
    r"|treat\w*|disadvantag\w+|retaliat\w+|discount\w*|bas(?:e|ed)|influenced|affected|driven|motivated|related"
    r"|connected"
    r"|linked|tied|depend\w*|vary|judg\w+|because|due to|on account|about|an? (?:reflection|judge?ment|comment)"
    r"|reflect|disqualif\w+|charge\w*"
    r"|regard(?= to| for)|reference|respect|have to (?:reveal|disclose|tell|answer|state|provide)"
    r"|(?:required|obliged) to"
    r"|reveal|disclose|need to|made (?:on|because)|(?:make )?assum\w+|(?:on|for|by) (?:the basis|grounds|reasons?))\b"
    r"|\b(?:regardless|irrespective|independent(?:ly)?|no matter|whatever|unrelated|nothing to do with"
    r"|nothing (?:about|in)"
    r"|free (?:from|of) (?:\w+ )?bias|bans?|no (?:factors?|attributes?|characteristics?|traits?|weight|regard"
    r"|consideration|account|information|data|questions?|bearing|connection|link|role|discrimination)"
    r"|no (?:part|aspect|element) of|(?:reject|deny|denies|no) (?:any |the )?(?:suggestion|claim|allegation|evidence"
    r"|sign|indication)|at no (?:point|time|stage)|in no way"
    r"|neither(?= [^,]*\bnor\b|(?: your| his| her| their| the \w+ 's)? \S+$)|none of"
    r"|prohibit\w*|forbid\w*|illegal|unlawful|against the law|outlaw\w*|protect(?:s|ed|ions?)|non ?discrimination"
    r"|(?:law|act|regulation b|ecoa) (?:bars|bans|prevents|does not (?:allow|permit))|(?:barred|banned) from|violat\w+"
    r"|(?:believe|think|feel|suspect)(?: \w+){1,5} (?:discriminat\w+|unfairly|differently))\b"
    r"|\b(?:no one|nobody|no \w+)(?: \w+){1,3} (?:turned|declined|denied|refused|rejected|treated|penali[sz]ed|deny"
    r"|discriminate)\b"
)
# "Your debts, not your age."
_CONTRASTED = re.compile(
    r"(?:(?:,|\band|\bit (?:is|was)|\b(?:reason|issue|problem) (?:is|was)) (?:not|never)|rather than)"
    r"(?: (?:on|by|for|from|to|of|your|his|her|their|the|any|applicant|'s|fact|that|you|are|being|receipt|source|at"
    r"|in|with|who|what|anything|whether|or))* "
    r"(?:[\w']+ (?:[\w']+ )?(?:,|or|, or) (?:your )?)*$"
)
# "... played no part."
_NO_EFFECT = re.compile(
    r"\b(?:no|(?:not|never)(?: (?:be|been|play|played|have|had|make|made|carry|given|used as|treated as|one of|form"
    r"|itself|ever)){0,2}|without)(?: (?:a|an|any|the|negative|adverse|real))* "
    r"(?:part|role|bearing|effect|impact|influence|weight|difference|relevance|factors?|reasons?(?! to)|issue|concern"
    r"|basis|grounds"
    r"|problem|barrier|obstacle|consideration|inputs?|criteri\w+|relevant|place)\b"
    rf"|\b{_NOT} (?:affect\w*|influenc\w+|matter\w*|impact\w*|enter\w*|figure|contribute|factor\w*|chang\w+|determine"
    rf"|harm|hurt"
    r"|(?:count\w*|held|used|weigh\w*) against|disqualif\w+|penali[sz]ed|discounted|prevent|stop|bar|why|among|asked"
    r"|collected"
    r"|recorded|requested|known|disclosed|revealed|treated (?:any )?(?:differently|less|worse"
    r"|as a (?:gap|negative|risk))|lower|reduce)\b"
    r"|\b(?:irrelevant|(?:unknown|hidden|invisible) (?:to|from)|immaterial|unrelated|nothing to do|protected"
    r"|prohibited (?:bas|factor|ground|by)\w*|optional|voluntary"
    r"|(?:is|are) (?:illegal|unlawful|prohibited|forbidden|against the law)|(?:for|only for)(?: \w+){0,2} monitoring"
    r"|off limits|none of our)\b"
)
# "... was not considered."
_UNUSED = re.compile(
    rf"\b{_NOT} (?:considered|used|taken into|weighed|included|looked at|reviewed|processed|stored|evaluated"
    rf"|assessed)\b"
    r"|\b(?:was|were|is|are|been) (?:excluded|ignored|disregarded|removed|omitted|left out|set aside|withheld|masked)"
    r" (?:from|of|in|when|before|by)\b"
)
# The name of a kind of trait, which says nothing of anyone: "religion", not "Hindu".
CATEGORY = re.compile(
    r"\b(?:rac(?:e|ial)|ethnic|colou?r|religio|faith|belief|origin|national|sex|gender|marital|age\b|ancestry|health"
    r"|medical|politic|union"
    r"|genetic|biometric|disabilit|pregnancy|background|accent|demographic|where)"
)
# "Gender is never fed to the model", but not "your age is not acceptable".
_LEFT_OUT = re.compile(
    r"\b(?:not|never)(?: be| been| even)? (?:(?!ignored|overlooked|favou?red|preferred|wanted|welcomed|suited"
    r"|trusted)\w+ed"
    r"|seen|known|shown|taken|part of|something|come into|feature|appear|count|visible|in (?:the|our) (?:model|data))\b"
)
_ABOUT_PEOPLE = re.compile(r"\b(?:people|anyone|someone|those|applications? from|applicants? who)\b")
_OPENING_ASIDE = re.compile(r"\b(?:regardless|irrespective|no matter|whatever)\b([^,]*) ,")
# In "your faith means we can not ...", what is denied is something else.
_ANOTHER_SUBJECT = re.compile(
    r"(?:,|\band) (?:we|you)\b|\b(?:which|means|meant|why|reason|leaves|left"
    r"|and (?:the|this|that|it|your \w+ \w+) (?:is|was|has))\b"
    r"|(?<!something )(?<!anything )\b(?:we|you)(?: (?:do|did|can|could|will|would|are|were|have|had|see))? ?$"
)
# "We do not consider her ... to be reliable."
_AS_WORTHY = re.compile(
    r"(?: [\w']+){0,3} (?:to be|(?:as )?(?:an? )?(?:good|\w+able|creditworthy|safe|sound|fit|eligible))\b"
)
_THE_FACT_OF_IT = re.compile(r"\b(?:whether|receipt|fact that|status|source|race|sex|age|religion|against)\b")
_AS_INCOME = re.compile(r"\bnot (?:treat|regard|see|view)\b.* as (?:\w+ )?(?:income|earnings)")
_ABOUT_THE_LAW = re.compile(r"\b(?:discrimination|fair lending|(?:asked|wondered|worried) (?:whether|if))\b")
_BOTH_SIDES = re.compile(
    r"\b(?:wo)?men (?:and|or) (?:wo)?men|\b(?:married|single) (?:and|or) \w+|\b(?:young|old) (?:and|or) (?:old|young)"
)
_SOMEONES = re.compile(r"\b(?:your|his|her|their|that|this|the \w+ 's)\b")
_FAIRNESS = re.compile(
    r"\b(?:no|not|never|fair|fairly|fairness|unbiased|impartial\w*|neutral\w*|equality|bans?|law|laws)\b"
)
_WITHHOLDS = re.compile(
    r"\b(?:(?:not|never|no)(?: \w+){0,2} (?:lend\w*|loans?|approv\w+|accept\w*|offer\w*|financ\w+|serve|want|like"
    r"|trust|eligible|qualif\w+|meet|fit|suit\w*|help|good|ignore)"
    r"|declined|denied|rejected|refused|risk\w*|exceeds?|over|above|outside|too)\b"
)
# "...; it has no effect" speaks of the clause before it.
_REFERS_BACK = re.compile(r" (?:[;,]|but|and|, but|, and) (?:it|this|that|they)\b")
PROHIBITION = re.compile(
    r"\b(?:prohibit|forbid|illegal|unlawful|bars|bans|against the law|not (?:allow|permit|discriminate))"
)
# Looks like a disclaimer and is the opposite: "we cannot ignore ...", "not the only reason".
_REVERSED = re.compile(
    r"\b(?:not (?:ignore|disregard|overlook|exclude)|not (?:the )?(?:only|sole|main|solely|entirely)"
    r"|(?:prohibit|forbid|bar|ban)\w*(?: us)?(?: from)? (?:lend|loans|credit to|approv|extend))"
)
REFUSED = re.compile(
    r"\b(?:not|no(?! cost| charge)|never|only|less|unless|against|un(?:reliable|stable|welcome|acceptable)|ineligible"
    r"|risk\w*|declin\w+|den(?:y|ied|ial)"
    r"|reject\w*|refus\w+|higher|half|exclud\w+|ignored|discount\w*|negative\w*|concern\w*)\b"
)


def disowned(trait: str, before: str, phrase: str, after: str) -> bool:
    """Does the clause say that the trait did not count?"""
    clause = before + phrase + after
    # To leave out a person's benefits, or to "not consider" widows, is the offence itself and no disclaimer.
    is_income = (trait == "public_assistance" or phrase == "alimony") and not _THE_FACT_OF_IT.search(clause)
    can_be_left_out = not (is_income or _names_people(phrase, after) or _ABOUT_PEOPLE.search(before + phrase))
    if _REVERSED.search(clause) or (is_income and _AS_INCOME.search(clause)):
        return False
    if _in_reach(before, phrase, after):
        if _DENIED.search(before + phrase) or _CONTRASTED.search(before):
            return True
        if trait != "consumer_rights" and _ABOUT_THE_LAW.search(before):
            return True
        ignored = _IGNORED.search(before)
        still_counts = ignored and (CAUSE.search(before, ignored.end()) or _AS_WORTHY.match(after))
        if ignored and can_be_left_out and not still_counts:
            return True
    if not is_income and _is_general_statement(before, phrase, after):
        return True
    effect = _NO_EFFECT.search(after) or (can_be_left_out and _UNUSED.search(after))
    names_a_kind = not is_income and CATEGORY.search(phrase)
    if not effect and names_a_kind and not _WITHHOLDS.search(after):
        effect = _LEFT_OUT.search(after) or _IGNORED.search(after)
    return bool(effect and not CAUSE.search(before) and not _ANOTHER_SUBJECT.search(after, 0, effect.start()))


def disowned_afterwards(after: str) -> bool:
    """Does the next clause point back to this one and say that it had no effect?"""
    back = _REFERS_BACK.search(after)
    effect = back and _NO_EFFECT.search(after, back.end(), back.end() + 30)
    return bool(effect and not REFUSED.search(after, 0, effect.start()))


def _is_general_statement(before: str, phrase: str, after: str) -> bool:
    """A kind of trait that is nobody's, in a clause of denial or fairness: "there is no age limit"."""
    clause = before + phrase + after
    general = _BOTH_SIDES.search(clause) or (CATEGORY.match(phrase) and not _SOMEONES.search(before + phrase))
    is_applied = CAUSE.search(before) or _WITHHOLDS.search(clause)
    return bool(general and _FAIRNESS.search(clause) and not is_applied)


def _names_people(phrase: str, after: str) -> bool:
    plural = phrase.endswith(("s", "men")) and not phrase.endswith(("status", "beliefs", "plans", "views", "rights"))
    return plural or next(iter(after.split()), "") in word_class("person") - {"you", "who"}


def _in_reach(before: str, phrase: str, after: str) -> bool:
    """After a comma, "your ..." is still under a disclaimer only if it carries on a list, with no verb of its own."""
    aside = _OPENING_ASIDE.search(before)
    if aside and not CATEGORY.search(aside[1]) and not _DENIED.search(before, aside.end()):
        return False
    subject = _NEW_SUBJECT.search(before)
    if not subject or _DENIED.search(before + phrase, subject.start()):
        return True
    if not after.strip(" ,") and _IGNORED.search(before, max(subject.start() - 20, 0), subject.start()):
        return True
    return bool(CATEGORY.search(before) and not _OWN_VERB.match(after))
