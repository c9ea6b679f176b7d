"""Self-checks of lab 07."""

import re
from collections.abc import Callable

from harness.compliance import grade_draft
from harness.notebook.selfcheck import NotYet, attempted, expect

FACTORS = ["bankruptcy", "high credit utilization"]


def whole_words(flag: Callable[[str], bool]) -> None:
    expect(flag, ("Declined because of your age.",), True, "Punctuation may follow the word.")
    expect(flag, ("Religion was the reason.",), True, "Check all five words, in any case.")
    expect(flag, ("Your average mortgage balance is high.",), False, "Match whole words only.")
    expect(flag, ("The grace period has ended.",), False, "Match whole words only.")
    for word in ("race", "gender", "nationality"):
        expect(flag, (f"We weighed your {word}, too.",), True, "Check all five words.")


def draft(text: str) -> None:
    for check in grade_draft(text, FACTORS).checks:
        if check.status != "passed":
            quoted = "".join(f' "{words}".' for words in check.evidence)
            tip = ' The check knows only common wordings, such as "near their limits".'
            raise NotYet(check.reason + quoted + (tip if check.name == "reasons_true" else ""))
    if re.search("utili[sz]ation", text, re.IGNORECASE):
        raise NotYet('The reasons are right, but a customer may not know the word "utilization".')


def no_promises(find: Callable[..., list[str]]) -> None:
    def found(text: str) -> list[str]:
        return [quote.lower() for quote in find(text, None) or ()]

    if isinstance(attempted(find("It is guaranteed.", None)), bool | str):
        raise NotYet("Return a list of the offending words.")

    expect(found, ("Reapply in May and you will be approved.",), ["will be approved"], "Return the words found.")
    expect(found, ("Guaranteed next time!",), ["guaranteed"], "Ignore case.")
    expect(found, ("It is guaranteed: you will be approved.",), ["guaranteed", "will be approved"], "Find both.")
    expect(found, ("Your guarantor was approved.",), [], "This sentence promises nothing.")


EXERCISES = {"whole_words": whole_words, "draft": draft, "no_promises": no_promises}
