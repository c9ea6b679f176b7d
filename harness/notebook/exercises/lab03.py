"""Checks for lab 03, deterministic retrieval."""

from collections.abc import Callable
from typing import Any

import harness
from harness.notebook.selfcheck import NotYet, attempted, expect
from harness.rag import has_answer, retrieve_contexts

MOST_WORDS, OVERLAP = 300, 15


def rank(function: Callable[[dict[str, float]], list[str]]) -> None:
    expect(function, ({"a": 1.0, "b": 3.0, "c": 2.0},), ["b", "c", "a"], "Give a list of ids, highest score first.")
    for tied in ({"x": 2.0, "y": 2.0, "z": 5.0}, {"z": 5.0, "y": 2.0, "x": 2.0}):
        expect(function, (tied,), ["z", "x", "y"], "Ties go from a to z, and `reverse=True` would reverse them too.")


def is_backed(function: Callable[[str, str, dict[str, str]], bool]) -> None:
    passages = {"1": "Profit was $312 million.", "2": "Tax was $74 million.", "12": "Fees were $9 million."}
    for figure, answer, wanted, hint in (
        ("$74 million", "Tax was $74 million [2].", True, "The cited passage has the figure."),
        ("$74 million", "Tax was $74 million [1].", False, "Look only in the passages that are cited."),
        ("$74 million", "Tax was $74 million.", False, "With no citation, nothing backs the figure."),
        ("$74 million", "Tax was $74 million [7].", False, "A citation may name a passage that does not exist."),
        ("$74 million", "Tax was $74 million [1][2].", True, "One cited passage with the figure is enough."),
        ("$74 million", "Tax was $74 million [12].", False, "[12] does not cite passage 2. Look for the brackets too."),
    ):
        expect(function, (figure, answer, passages), wanted, hint)


def settings(chosen: Any) -> str:
    if not isinstance(chosen, dict) or set(chosen) != {"top_k", "chunk_size"}:
        raise NotYet('Give a dictionary like {"top_k": 3, "chunk_size": 60}.')
    top_k, chunk_size = attempted(chosen["top_k"]), attempted(chosen["chunk_size"])
    if chunk_size <= OVERLAP:
        raise NotYet(f"A chunk must be longer than the overlap of {OVERLAP} words. Raise `chunk_size`.")
    cases = harness.load_task("rag")["prompts"]
    questions, corpus = [case["question"] for case in cases], harness.resource("data", "sec_filings")
    contexts = retrieve_contexts(questions, corpus, top_k, chunk_size, OVERLAP)
    pairs = zip(cases, contexts, strict=True)
    found = sum(has_answer(retrieval, case["expected"]["number"]) for case, (_, retrieval) in pairs)
    words = round(sum(len(context.split()) for context, _ in contexts) / len(contexts))
    outcome = f"That retrieves {found} of {len(cases)} figures, with a mean of {words} words."
    if words > MOST_WORDS:
        raise NotYet(f"{outcome} The budget is {MOST_WORDS}, so try smaller chunks, or fewer.")
    if found < len(cases):
        raise NotYet(f"{outcome} Try more passages, and smaller ones if the budget runs out.")
    return outcome


EXERCISES = {"rank": rank, "is_backed": is_backed, "settings": settings}
