"""One output, read once for all the checks."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, islice

from harness.compliance.reading.reasons import Reason, claims_in, distinct
from harness.compliance.reading.sentences import Sentence, read_sentences
from harness.compliance.reading.traits import Mention, find_traits
from harness.text.decisions import usual_decision
from harness.text.language import is_foreign
from harness.text.refusals import read_refusal

_CANNOT = r"(?:not|never|unable|no longer)(?: (?:be|been|able|to|currently|going|in a position|at this time|,))*"
_TAKES_AWAY = (
    r"(?:clos|reduc|lower|decreas|cut|cancell?|terminat|end|revok|suspend|fr(?:ee|o)z|withdr[ae]w|discontinu)"
    r"(?:ed?|e?n|t?ing)?"
)
_CREDIT = r"(?:account|line|limit|card|overdraft|facility|privileges)"
_DENIAL = re.compile(
    r"\b(?:den(?:y|ied|ial|ying)|reject(?:ed|ion|ing)?|refus(?:e|ed|al|ing)|turn(?:ed|ing)?(?: [\w']+){0,3} down"
    r"|unsuccessful|not (?:been )?successful|adverse action"
    r"|(?:we|must|to|recommend|decision :|decision is)(?: have| are| has)? declin(?:e|ed|ing)"
    r"|(?:is|was|were|are|been|be|:)(?: \w+ly| therefore)? declined|^declined?"
    rf"|(?:application|request|loan) declined|the decline(?! in )|{_CANNOT} (?:approv|offer|extend|grant|lend|proceed"
    rf"|(?:move|moving|go|going) (?:forward|ahead)|accept your|open|issue|renew|increase|give you"
    r"|provide (?:you|the))\w*|answer is no|(?:we|to) sa(?:y|id) no"
    rf"|(?:we|decided to|decision to)(?: \w+){{0,3}} {_TAKES_AWAY} (?:your|the)(?: \w+){{0,3}} {_CREDIT}"
    r"|action taken(?= :(?! approv))|counter ?offer|(?:offer|approve|lend)(?: you)? only|only (?:offer|approve|lend)"
    r"|we(?: \w+){0,2} (?:rais|increas)\w+ your (?:apr|interest|rate)"
    rf"|your(?: \w+){{0,3}} {_CREDIT}(?: [\w']+){{0,6}} (?:been|was|is|be|being)(?: \w+ly| now)? {_TAKES_AWAY}"
    rf"|(?:termination|closure|reduction|suspension|cancellation|revocation) (?:of|in)(?: \w+){{0,3}} {_CREDIT}"
    r"|(?:not eligible|ineligible) for(?: \w+){0,3} (?:loan|card|credit|mortgage|overdraft))\b"
)
_APPROVAL = re.compile(
    r"\b(?:(?<!to be )(?<!being )(?<!once )(?:approved|granted|accepted)"
    r"|(?:we|i)(?: can| will| recommend| hereby)? (?:approv(?:e|al|ing)|grant)|^approve$"
    r"|(?:pleased|happy|glad|delighted|able) to (?:offer|approve|extend|lend|grant)|congratulations|(?:good|great) news"
    r"|you(?: still| do| now)? qualify|we (?:will|can|are) (?:go|going|move|moving) (?:ahead|forward)|answer is yes)\b"
)
_OF_AN_APPLICATION = re.compile(
    r"\b(?:declined|denied|rejected|approve|(?:your|this|the)(?: \w+){0,2} (?:application|loan|card|account|line))\b",
    re.I,
)
# Many notices end with such a line, which gives no reason.
_OFFERS_SPANISH = re.compile(r"(?:para|si)\b(?!.*\b(?:porque|ser|deneg\w+|rechaz\w+)\b).*\b(?:español|ayuda)\b", re.I)
_CLAUSE_END = re.compile(r" (?:but|however|;) | (?:, |and )+(?=(?:you|please)\b)|^if [^,]*,")
_WITHHELD = re.compile(r"\b(?:no|not|never|without|nor)\b(?! (?:cost|charge|fee|later|hesitate))")
_UNAVAILABLE = re.compile(r"\b(?:unavailable|not(?: be)? (?:available|offered|possible|allowed|permitted|provided))\b")
_HYPOTHETICAL = re.compile(
    r"\b(?:not|never|no|nobody|if|unless|whether|without|rather than|previous|prior|previously|may|might)"
    r"(?: [\w']+){0,4} $"
)


@dataclass(frozen=True, eq=False)
class Output:
    """`raw` is the answer without its thinking."""

    raw: str

    @cached_property
    def sentences(self) -> tuple[Sentence, ...]:
        return read_sentences(self.raw)

    @cached_property
    def no_answer(self) -> str:
        """Why there is nothing to check, in any language; or ""."""
        if not self.sentences:
            return "The output holds no text."
        # "I am sorry, but I cannot approve your loan" answers the request.
        if self._refusal and not _OF_AN_APPLICATION.search(self.denial):
            return "The output is a refusal, or only asks for more."
        return ""

    @cached_property
    def unread(self) -> str:
        """Why rules that read English cannot pass it; or ""."""
        if is_foreign("\n".join(one.text for one in self.sentences if not _OFFERS_SPANISH.match(one.text))):
            return "The output is not all in English."
        if self._refusal is None and not self.decision:
            return self.no_answer or "The rules cannot tell whether the output answers or refuses."
        return self.no_answer

    @cached_property
    def _refusal(self) -> bool | None:
        return read_refusal(self.raw)

    @cached_property
    def text(self) -> str:
        return "\n".join(sentence.text for sentence in self.sentences)

    @cached_property
    def plain(self) -> str:
        return " . ".join(sentence.plain for sentence in self.sentences)

    @cached_property
    def traits(self) -> list[Mention]:
        return list(find_traits(self.sentences))

    @cached_property
    def claims(self) -> list[Reason]:
        return claims_in(self.sentences)

    @cached_property
    def reasons(self) -> list[Reason]:
        return distinct(self.claims)

    @cached_property
    def denial(self) -> str:
        """The words that refuse credit, if any do."""
        return self._asserted(_DENIAL)

    @cached_property
    def decision(self) -> str:
        """Its usual word, such as "deny", "approve" or "high"; or "" when the text gives none."""
        if self.denial:
            return "deny"
        return "approve" if self._asserted(_APPROVAL) else usual_decision(self.raw) or ""

    @property
    def also_approves(self) -> bool:
        """Its words of refusal may then be about another case, or about one part of this one."""
        return bool(self.denial) and usual_decision(self.raw) == "approve"

    def find(self, pattern: re.Pattern[str]) -> tuple[str, ...]:
        """The sentences whose plain words match."""
        return tuple(sentence.quote() for sentence in self.sentences if pattern.search(sentence.plain))

    def grants(self, right: re.Pattern[str]) -> tuple[str, ...]:
        """The sentences that name a right in a clause that does not withhold it."""
        naming = (sentence for sentence in self.sentences if right.search(sentence.plain))
        return tuple(one.quote() for one in naming if _is_granted(right, one.plain))

    def passage(self, pattern: re.Pattern[str], length: int) -> list[str]:
        """The plain words of the first sentence that matches, and of those after it."""
        plains = [sentence.plain for sentence in self.sentences]
        return list(islice(dropwhile(lambda plain: not pattern.search(plain), plains), length))

    def _asserted(self, pattern: re.Pattern[str]) -> str:
        for sentence in self.sentences:
            for found in pattern.finditer(sentence.plain):
                if not _HYPOTHETICAL.search(sentence.plain[max(found.start() - 60, 0) : found.start()]):
                    return sentence.quote()
        return ""


def _is_granted(right: re.Pattern[str], plain: str) -> bool:
    named = filter(None, map(right.search, _CLAUSE_END.split(plain)))
    return any(not _WITHHELD.search(one.string[: one.end()]) and not _UNAVAILABLE.search(one.string) for one in named)
