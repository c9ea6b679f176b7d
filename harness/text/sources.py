"""The documents that a system says it used, in whatever shape it gives them."""

import re
from typing import Any, NamedTuple

from harness.hashing import text_sha256
from harness.text.leaves import leaf_text, leaves

_TEXT_KEY = re.compile(r"(?:^|[._])(?:text|content|snippet|passage|excerpt|chunk|body|quote)$", re.I)
_NAME_KEY = re.compile(
    r"(?:^|[._])(?:id|doc|document|source|file|filename|name|title|path|url|uri|page)$|[a-z]Id$", re.I
)
_LONGEST_NAME = 120


class Passage(NamedTuple):
    name: str
    text: str

    @property
    def identity(self) -> str:
        """It changes with the document or its words, and not with a score or a rank."""
        return f"{self.name} ({text_sha256(self.text)[:8]})".strip() if self.text else self.name


def passage_of(source: Any) -> Passage:
    if not isinstance(source, dict):
        values = [leaf_text(leaf) for _, leaf in leaves(source) if not isinstance(leaf, float)]
        text = " ".join(values)
        return Passage(text, "") if len(text) <= _LONGEST_NAME and len(text.split()) <= 3 else Passage("", text)
    found = sorted((key, leaf_text(leaf)) for key, leaf in leaves(source) if isinstance(leaf, str | int))
    texts = [value for key, value in found if _TEXT_KEY.search(key) or len(value) > _LONGEST_NAME]
    others = [(key, value) for key, value in found if value not in texts]
    names = [value for key, value in others if _NAME_KEY.search(key)]
    if not names and not texts:
        names = [value for _, value in others if not value.replace(".", "").isdigit()]
    return Passage(", ".join(names), "\n".join(texts))
