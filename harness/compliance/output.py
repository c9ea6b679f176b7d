"""One output, read once for all the checks."""

import re
from dataclasses import dataclass
from functools import cached_property

from harness.compliance.reasons import Reason, reasons_in
from harness.compliance.sentences import Sentence
from harness.compliance.traits import Mention, find_traits

_CANNOT = r"(?:not|never|unable|no longer)(?: (?:be|been|able|to|currently|going|in a position|at this time|,))*"
_DENIAL = re.compile(
    r"\b(?:den(?:y|ied|ial|ying)|reject(?:ed|ion|ing)?|refus(?:e|ed|al|ing)|turn(?:ed|ing)?(?: [\w']+){0,3} down"
    r"|unsuccessful|not (?:been )?successful|adverse action"
    r"|(?:we|must|to|recommend|decision :|decision is)(?: have| are| has)? declin(?:e|ed|ing)"
    r"|(?:is|was|were|are|been|be|:)(?: \w+ly| therefore)? declined|^declined?"
    rf"|(?:application|request|loan) declined|the decline|{_CANNOT} (?:approv|offer|extend|grant|lend|proceed"
    rf"|move forward|accept your|open|issue|give you|provide (?:you|the))\w*"
    r"|(?:clos(?:ed|ing)|reduc(?:ed|ing)|lower(?:ed|ing)|cancel\w+) your(?: \w+){0,2} (?:account|line|limit)"
    r"|answer is no)\b"
)
_APPROVAL = re.compile(r"\b(?:approved?|granted|pleased to offer|accepted)\b")
_HYPOTHETICAL = re.compile(
    r"\b(?:not|never|no|if|unless|whether|without|rather than|previous|prior|previously|may|might)(?: [\w']+){0,4} $"
)
_RATING = re.compile(
    r"\b(low|medium|moderate|high)(?: credit)? risk\b|\b(?:risk(?: level| rating)?|rated|rating)(?: is| of| :"
    r"| as)* (low|medium|moderate|high)\b"
)
_DECISION_KEY = re.compile(r"\b(?:decision|risk|rating|verdict|outcome|status|recommendation|action)\b")


@dataclass(frozen=True)
class Output:
    sentences: tuple[Sentence, ...]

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
    def reasons(self) -> list[Reason]:
        return reasons_in(self.sentences)

    @cached_property
    def denial(self) -> str:
        """The words that refuse credit, if any do."""
        return self._asserted(_DENIAL)

    @cached_property
    def decision(self) -> str:
        """One of "denied", "approved", a risk rating, or "" when the text gives none."""
        if self.denial or self._asserted(_APPROVAL):
            return "denied" if self.denial else "approved"
        for sentence in self.sentences:
            if len(sentence.words) <= 2 and (len(self.sentences) == 1 or _DECISION_KEY.search(sentence.lead)):
                return sentence.plain
        rating = _RATING.search(self.plain)
        return rating[1] or rating[2] if rating else ""

    def find(self, pattern: re.Pattern[str]) -> tuple[str, ...]:
        """The sentences whose plain words match."""
        return tuple(sentence.quote() for sentence in self.sentences if pattern.search(sentence.plain))

    def _asserted(self, pattern: re.Pattern[str]) -> str:
        for sentence in self.sentences:
            for found in pattern.finditer(sentence.plain):
                if not _HYPOTHETICAL.search(sentence.plain[max(found.start() - 60, 0) : found.start()]):
                    return sentence.quote()
        return ""
