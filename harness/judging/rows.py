"""The answers to judge, from a trace, a file, a list or a DataFrame."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.core.call import Call
from harness.core.trace import Record, Trace, is_trace
from harness.errors import InputError, at
from harness.judging.labels import MEASURES
from harness.judging.layout import AuditRow
from harness.judging.splitting import split, split_document
from harness.tables import cell_list, cell_text, column_key, read_table
from harness.tables.cells import is_blank
from harness.text.sources import passage_of
from harness.text.thinking import visible

MOST_CHARACTERS = 2_000_000
MOST_ANSWER_SENTENCES = 500
_COLUMNS = ("question", "documents", "response")
_OTHER_NAMES = {
    "question": ("query", "user_input", "input"),
    "documents": (
        *("retrieved_documents", "retrieved_contexts", "retrieval_context"),
        *("contexts", "context", "document", "passages"),
    ),
    "response": ("llm_response", "answer", "actual_output"),
    **{f"{name}_score": (name, f"context_{name}", f"ground_truth_{name}") for name in MEASURES},
}
_ALIASES = {other: ours for ours, others in _OTHER_NAMES.items() for other in others}
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_WRITTEN_LIST = re.compile(r"""\[\s*+(?:["'“‘{].*)?\]""", re.DOTALL)


def make_row(
    question: str,
    documents: list[str],
    response: str,
    document_sentences: Sequence[Sequence[str]] = (),
    response_sentences: Sequence[str] = (),
    **rest: Any,
) -> AuditRow:
    if len(question) + len(response) + sum(map(len, documents)) > MOST_CHARACTERS:
        raise InputError(f"It is over the limit of {MOST_CHARACTERS:,} characters. Give only the retrieved passages.")
    splits = document_sentences if len(document_sentences) == len(documents) else [()] * len(documents)
    # A stray tag further on must not hide claims from the judge.
    shown = visible(response) if response.lstrip().startswith("<think") else response
    claims = split(shown, response_sentences)
    if len(claims) > MOST_ANSWER_SENTENCES:
        raise InputError(f"The answer is over the limit of {MOST_ANSWER_SENTENCES} sentences. Judge it in parts.")
    return AuditRow(
        question=question,
        documents=documents,
        response=response,
        document_sentences=list(map(split_document, documents, splits)),
        response_sentences=claims,
        **rest,
    )


def read_records(source: Any) -> tuple[str, list[Record]]:
    """The name of the data set, and its rows under our column names."""
    if not isinstance(source, str | os.PathLike):
        return "rows given in Python", read_table(source, _COLUMNS, _ALIASES)
    path = Path(source)
    if path.suffix == ".json" or not is_trace(path):
        return path.name, read_table(path, _COLUMNS, _ALIASES)
    records = [_from_call(call) for call in Trace(path).calls()]
    if records and not any(record["documents"] for record in records):
        raise InputError(f"{path.name} holds no passages. Give the trace of rag, or of a system that returns sources.")
    return path.name, records


def _from_call(call: Call) -> Record:
    if call.retrieval:
        question, documents = call.retrieval["question"], [chunk["text"] for chunk in call.retrieval["chunks"]]
    else:
        question, documents = call.prompt, [passage_of(source).text for source in call.sources]
    return {
        "question": question,
        "documents": list(filter(None, documents)),
        "response": call.response,
        # Column keys are in lower case, so no column can pass for this.
        "CALL": {name: getattr(call, name) for name in ("task", "case_id", "repeat", "model", "recorded", "status")},
    }


def read_row(record: Record, number: int) -> AuditRow:
    call = record.get("CALL", {})
    named = {name: _text(record[name]) for name in ("id", "kind", "origin") if record.get(name)}
    with at(f"row {number}"):
        return make_row(
            _text(record["question"]),
            _documents(record["documents"]),
            _text(record["response"]),
            [_without_keys(pairs) for pairs in _listed(record.get("documents_sentences"))],
            _without_keys(record.get("response_sentences")),
            truth=_truth(record),
            origin={"row": number} | named | call,
        )


def _text(value: object) -> str:
    # JSON can hold half a surrogate pair, which UTF-8 cannot.
    return cell_text(value).encode(errors="replace").decode()


def _listed(value: object) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else ()


def _without_keys(pairs: object) -> list[str]:
    """RAGBench gives each sentence as [key, text]."""
    return [_text(pair[-1]) for pair in _listed(pairs) if _listed(pair)]


def _documents(cell: object) -> list[str]:
    """A list, or a list written in a cell. Other text is one document, whatever commas or bars it has."""
    if isinstance(cell, str) and _WRITTEN_LIST.fullmatch(cell.strip()):
        cell = cell_list(cell)
        if cell and _is_broken(cell):
            raise InputError('"documents" looks like a list but cannot be read. Write ["first", "second"].')
    items = cell_list(_listed(cell) or [cell or None])
    return [text for text in map(_passage, items) if text.strip()]


def _is_broken(items: list[str]) -> bool:
    """Whether a list was cut at its commas with its quotes still on, as happens when it is broken."""
    is_left_open = re.match(r"""\[?\s*(?:["'“‘]|\{[^}]*\Z)""", items[0])
    return bool(is_left_open) and items[-1].rstrip("]").endswith(('"', "'", "”", "’", "}"))


def _passage(text: str) -> str:
    """Retrieval libraries give each passage as an object."""
    if text.startswith("{"):
        with suppress(ValueError, StopIteration, RecursionError):
            fields = json.loads(text)
            return next(_text(fields[name]) for name in ("text", "page_content", "content") if name in fields)
    return _text(text)


def _truth(record: Record) -> dict[str, float]:
    nested = record.get("ground_truth_scores") or {}
    if isinstance(nested, str):
        with suppress(ValueError):
            nested = json.loads(nested)
    if not isinstance(nested, Mapping):
        raise InputError('"ground_truth_scores" must be a JSON object, such as {"adherence": 1}.')
    fields = record | {_ALIASES.get(column_key(name), name): value for name, value in nested.items()}
    cells = {name: cell_text(fields.get(f"{name}_score")).strip().lower() for name in MEASURES}
    return {name: _score(name, cell) for name, cell in cells.items() if not is_blank(cell)}


def _score(name: str, cell: str) -> float:
    with suppress(ValueError):
        share = _TRUTHS[cell] if cell in _TRUTHS else float(cell.removesuffix("%").replace(",", "."))
        if cell.endswith("%"):
            share /= 100
        if 0 <= share <= 1:
            return share
    raise InputError(f"{name}_score is {cell[:40]!r}. Give a share from 0 to 1, TRUE or FALSE, or leave it blank.")
