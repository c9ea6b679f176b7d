"""Cut documents and answers into what is labelled: sentences, list items, table rows and JSON fields."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import orjson

from harness.text.leaves import key_words, leaf_text, leaves
from harness.text.sentences import sentences

# A line broken only to fit a page: the next goes on in lower case, or this one is full. Table rows are left alone.
_WRAP = re.compile(
    r"""\n(?<=[\w,]\n)(?![^\n]*[\t|])
        (?:(?=[a-z](?![.)]\ )|[$€£]?\d[\d.,%]*(?<!\.)\ [a-z])|(?<=[^\n\t|]{55}\n)(?=[^\W\d](?![.)]\ )))""",
    re.X,
)


def split(text: str, given: Sequence[str] = ()) -> list[str]:
    """Each piece on one line. A `given` split is kept if it holds exactly this text."""
    if not given or _letters("".join(given)) != _letters(text):
        unwrapped = _WRAP.sub(" ", "\n".join(map(str.strip, text.splitlines())))
        # Once white space is evened out, only a mark can show where a table's cells end.
        given = [sentence.replace("\t", " | ") for sentence in sentences(unwrapped)]
    return [" ".join(piece.split()) for piece in given if any(map(str.isalnum, piece))]


def split_document(text: str, given: Sequence[str] = ()) -> list[str]:
    content = None if given else as_json(text)
    if content is not None:
        with suppress(RecursionError):  # JSON nested that deep is read as text
            return [piece for line in _field_lines(content) for piece in split(line)]
    return split(text, given)


def as_json(document: str) -> Any:
    """The object or array that the document is, or None."""
    try:
        content = orjson.loads(document)
    except orjson.JSONDecodeError:
        return None
    return content if isinstance(content, dict | list) else None


def _field_lines(content: Any) -> list[str]:
    """A line of "name: value" for each field. The fields of one record in a list share a line, as in a table."""
    fields = list(leaves(content))
    counts = Counter(key for key, _ in fields)
    records: list[dict[str, str]] = []
    last_parent = None
    for key, value in fields:
        parent, _, name = key.rpartition(".")
        is_in_a_list = counts[key] > 1
        if not is_in_a_list or parent != last_parent or key in records[-1]:
            records.append({})
            name = key
        records[-1][key] = f"{key_words(name)}: {leaf_text(value)}".removeprefix(": ")
        last_parent = parent if is_in_a_list else None
    return [" | ".join(record.values()) for record in records]


def _letters(text: str) -> str:
    return "".join(text.replace("|", "").split())
