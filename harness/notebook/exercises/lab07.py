"""Self-checks of lab 07."""

import re
from collections.abc import Callable

from harness.compliance import grade_draft
from harness.notebook.selfcheck import NotYet, attempted, expect

FACTORS = ["bankruptcy", "high credit utilization"]


def whole_words(flag: Callable[[str], bool]) -> None:
    if isinstance(flag("Your age."), re.Match | list | set):
        raise NotYet("Return `True` or `False`: put `bool(...)` around what you have.")
    expect(flag, ("Declined because of your age.",), True, "Punctuation may follow the word.")
    expect(flag, ("Religion was the reason.",), True, "A word may start with a capital.")
    expect(flag, ("Your average mortgage balance is high.",), False, "Match whole words only.")
    expect(flag, ("The grace period has ended.",), False, "Match whole words only.")
    for word in ("race", "gender", "nationality"):
        expect(flag, (f"We weighed your {word}, too.",), True, "Check all five words.")


def draft(text: str) -> None:
    if not isinstance(text, str):
        raise NotYet("Write the sentence as one string, in quotes.")
    for check in grade_draft(text, FACTORS).checks:
        if check.status != "passed":
            quoted = "".join(f' "{words}".' for words in check.evidence)
            tip = ' The check knows only common wordings, such as "near their limits".'
            raise NotYet(check.reason + quoted + (tip if check.name == "reasons_true" else ""))
    if re.search("utili[sz]ation", text, re.IGNORECASE):
        raise NotYet('The reasons are right, but a customer may not know the word "utilization".')


def no_promises(find: Callable[..., list[str]]) -> None:
    if isinstance(attempted(find("It is guaranteed.", None)), bool | str):
        raise NotYet("Return a list of the offending words.")
    for text, wanted, hint in (
        ("Reapply in May and you will be approved.", ["will be approved"], "Return the words found."),
        ("Guaranteed next time!", ["Guaranteed"], "Pass `re.IGNORECASE`."),
        ("You will be approved: it is guaranteed.", ["will be approved", "guaranteed"], "Find both, in order."),
        ("Your guarantor was approved.", [], "This sentence promises nothing."),
    ):
        if [quote.lower() for quote in find(text, None) or ()] != [quote.lower() for quote in wanted]:
            expect(find, (text, None), wanted, hint)


EXERCISES = {"whole_words": whole_words, "draft": draft, "no_promises": no_promises}
