"""Ways to change a prompt's wording that leave its figures and names alone."""

import random
import re
from collections.abc import Sequence
from itertools import cycle

from harness.probes.templates import WORDING
from harness.text.facts import read_facts
from harness.text.figures import read_figures
from harness.text.labels import canonical, label_family
from harness.text.spelled import in_digits

# A plain lower-case word: not a name, and not part of an address, a code, a quoted term or a list of choices.
_WORD = re.compile(r"(?<!\S)(?<!\bor )[a-z]{4,}(?=[.,;?!]?(?:\s|\Z))(?!,? or\b)")
_QUANTITY = re.compile(
    r"four|five|nine|three|seven|eight|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|half|hundred"
    r"|thousands?|\w+illions?|percent|basis|points?|dollars?|euros?|pounds?|cents?|times|first|second|third|fourth"
)
_NAME = re.compile(r"(?<=[\w,;] )[A-Z][\w&]+|\b[A-Z]\w*[A-Z]\w*|\b[A-Z]\w+(?= [A-Z]\w)")
_OPENS_A_QUESTION = re.compile(
    r"Is|Are|Was|Were|Does|Did|Do|Can|Will|Should|Has|In|The|For|Answer|Explain|Summari[sz]e|Classify"
)
_WORDS_A_TYPO = 8


def names(text: str) -> set[str]:
    """Capitalised words, other than those that merely open a sentence."""
    return {name for name in _NAME.findall(text) if not _OPENS_A_QUESTION.fullmatch(name)}


def keeps(prompt: str, variant: str) -> bool:
    """Whether the variant has the prompt's figures, dates and names, and no other figure or date."""
    return read_facts(variant) == read_facts(prompt) and names(prompt) <= set(re.findall(r"[\w&]+", variant))


def typos(prompt: str, rng: random.Random) -> str:
    """Swap, drop or double a letter inside about one word in eight."""
    words = [word for word in _WORD.finditer(prompt) if not _QUANTITY.fullmatch(word[0])]
    letters = list(prompt)
    for word in rng.sample(words, min(len(words), 2 + len(words) // _WORDS_A_TYPO)):
        at = rng.randrange(word.start() + 1, word.end() - 2)
        first, second = prompt[at], prompt[at + 1]
        letters[at : at + 2] = rng.choice([(second, first), ("", second), (first * 2, second)])
    return "".join(letters)


def reworded(prompt: str) -> str:
    for pattern, replacement in WORDING["rewordings"].items():
        prompt = re.sub(pattern, replacement, prompt)
    return prompt


def lines(prompt: str) -> str:
    """Broken lines and doubled spaces, as in text pasted from a PDF."""
    gaps = cycle(("\n", "  "))
    return re.sub(
        r"\b([a-z]{2,}) (?=[a-z])",
        lambda word: word[0] if _QUANTITY.fullmatch(word[1]) else word[1] + next(gaps),
        prompt,
    )


def rival(expected: str, labels: Sequence[str]) -> str:
    """A wrong answer of the same kind as the expected one, or nothing if there is none to offer."""
    if figures := read_figures(expected):
        return re.sub(r"[1-9]", lambda digit: str((int(digit[0]) + 2) % 9 + 1), in_digits(figures[0].text), count=1)
    family = label_family(expected) or (labels if expected in labels else ())
    others = [label for label in family if label not in (expected, canonical(expected), "refer")]
    return others[-1] if others else ""
