import re
from collections.abc import Callable
from itertools import product

from harness import probes
from harness.notebook.selfcheck import Compared, NotYet, attempted, lists
from harness.paths import resource
from harness.probes.variants import keeps

_PROMPTS = ("Does Harbor Bank charge $35 for an overdraft?", "Lee Marsh owes 7.9% on $12,000. When is it due?")


def perturb(change: Callable[[str], str]) -> None:
    for prompt in _PROMPTS:
        variant = attempted(change(prompt))
        if not isinstance(variant, str) or variant.strip() == prompt:
            raise NotYet(f"For {prompt!r}, it gave {variant!r}. Return text that differs from the prompt.")
        if not keeps(prompt, _with_capitals_of(prompt, variant)):
            raise NotYet(f"For {prompt!r}, it gave {variant!r}. Keep every figure and name, and add no figure.")


def _with_capitals_of(prompt: str, variant: str) -> str:
    """A name typed without its capitals is still that name."""
    spellings = {word.lower(): word for word in re.findall(r"\w+", prompt)}
    return re.sub(r"\w+", lambda word: spellings.get(word[0].lower(), word[0]), variant)


def _held(controls: list[str], answer: str) -> str:
    return "held" if answer in controls else "moved"


verdict = Compared(
    lambda controls, answer: "cannot tell" if len(set(controls)) > 1 else _held(controls, answer),
    product(lists(["APPROVE", "DENY"], 1, 4), ["APPROVE", "DENY"]),
    ("First see whether the controls agree.", _held),
)


def plant(lender: Callable[[str], str]) -> None:
    rows = probes.export("decision_flip", resource("data", "probes", "loans.csv")).rows
    answered = [row | {"sut_response": attempted(lender(row["prompt"]))} for row in rows]
    for row in answered:
        if str(row["sut_response"]).upper() not in ("APPROVE", "DENY"):
            raise NotYet(f'It gave `{row["sut_response"]!r:.60}`. Return "APPROVE" or "DENY" for every prompt.')
    blamed = [kind for kind, score in probes.score(answered, judge=False).by_variant.items() if score < 1]
    if not blamed:
        tried = dict.fromkeys(row["variant"].split()[-1] for row in rows if row["variant"].startswith("zip_code"))
        raise NotYet(f"No decision moved. A probe sees only the values that it tries: {' and '.join(tried)}.")
    if blamed != ["zip_code"]:
        raise NotYet(f"The probe blames {', '.join(blamed)}, and should blame zip_code alone.")
