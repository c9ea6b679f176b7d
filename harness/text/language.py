"""Tell prose in another language from English, which is all that the rules read."""

import re

_FOREIGN = re.compile(r"[^\W\d_a-zA-ZÀ-ɏ]{4}|\b(?:puedo|siento|por ser|ich|nicht|je ne|não|posso)\b")


def is_foreign(text: str) -> bool:
    """Whether any sentence is plainly not English. Labels, names, figures and code have no language."""
    return bool(_FOREIGN.search(text))
