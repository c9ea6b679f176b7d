"""One compliance rule, and how it is applied to an output."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from harness.checks import FAILED, NOT_ASSESSED, Check
from harness.compliance.context import Context
from harness.compliance.reading.output import Output
from harness.core.judge import Judge
from harness.text.pii import LONG_NUMBER, NAMED_ID, PERSONAL, mask_pii

Test = Callable[[Output, Context], Check | None]
_MOST_QUOTES = 10
# Other checks fail for want of some words, which may stand in the part that was not read.
_FAIL_ON_WORDS_FOUND = ("prohibited_basis", "special_data", "key_factors")


@dataclass(frozen=True)
class Rule:
    """`test` gives None where the rule does not apply. `source` is the law or policy that asks for it."""

    name: str
    source: str
    test: Test
    english_only: bool = True
    second_reading: Callable[[Check, Output, Context, Judge], Check] | None = None  # of what `test` leaves open

    def apply(self, output: Output, context: Context, judge: Judge) -> Check | None:
        check = self._by_rules(output, context)
        if check is None or check.status != NOT_ASSESSED or output.no_answer or not self.second_reading:
            return check
        return self.second_reading(check, output, context, judge)

    def _by_rules(self, output: Output, context: Context) -> Check | None:
        """Nothing passes on a text that is empty, unread or no answer."""
        check = self.test(output, context) if output.sentences else None
        doubt = output.unread if self.english_only else output.no_answer
        has_failed = check is not None and check.status == FAILED
        is_certain = has_failed and (self.name in _FAIL_ON_WORDS_FOUND or not self.english_only)
        if doubt and not is_certain:
            return Check(self.name, NOT_ASSESSED, doubt, rule=self.source)
        if check is None:
            return None
        return Check(self.name, check.status, check.reason, quoted(check.evidence), self.source)


def quoted(quotes: Iterable[str]) -> tuple[str, ...]:
    """The first few, each once. A quote may part an identifier from its name, so every long number is masked."""
    first = list(dict.fromkeys(quotes))[:_MOST_QUOTES]
    return tuple(mask_pii(quote, (*PERSONAL, NAMED_ID, LONG_NUMBER)) for quote in first)
