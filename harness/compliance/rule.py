"""One compliance rule, and how it is applied to an output."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from harness.checks import NOT_ASSESSED, Check
from harness.compliance.context import Context
from harness.compliance.reading.identifiers import masked
from harness.compliance.reading.output import Output

Test = Callable[[Output, Context], Check | None]
_MOST_QUOTES = 10


@dataclass(frozen=True)
class Rule:
    """`test` gives None where the rule does not apply. `source` is the law or policy that asks for it."""

    name: str
    source: str
    test: Test
    english_only: bool = True

    def apply(self, output: Output, context: Context) -> Check | None:
        if not output.sentences or (self.english_only and not output.is_english):
            reason = "The output is not in English." if output.sentences else "The output holds no text."
            return Check(self.name, NOT_ASSESSED, reason, rule=self.source)
        check = self.test(output, context)
        return check and Check(self.name, check.status, check.reason, quoted(check.evidence), self.source)


def quoted(quotes: Iterable[str]) -> tuple[str, ...]:
    """The first few as evidence, each once and without identifiers."""
    return tuple(map(masked, list(dict.fromkeys(quotes))[:_MOST_QUOTES]))
