"""Give a model numbered passages to answer from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

NO_PASSAGES = "(No passage was found.)"


def retrieve_contexts(
    questions: str | Sequence[str], corpus: str | Path, top_k: int = 5, chunk_size: int = 200, overlap: int = 50
) -> list[tuple[str, dict[str, Any]]]:
    """For each question, the text for a template's `{context}` and the record of where it came from."""
    from harness.deterministic_retriever import DeterministicRetriever

    retriever = DeterministicRetriever(corpus, chunk_size=chunk_size, overlap=overlap)
    contexts = []
    for question in [questions] if isinstance(questions, str) else questions:
        chunks = [
            {"label": str(rank)} | {key: chunk[key] for key in ("id", "source", "item", "page", "text")}
            for rank, chunk in enumerate(retriever.retrieve(question, top_k=top_k), start=1)
        ]
        context = "\n\n".join(f"[{chunk['label']}] {chunk['source']}\n{chunk['text']}" for chunk in chunks)
        retrieval = {"question": question, "corpus_fingerprint": retriever.fingerprint, "chunks": chunks}
        contexts.append((context or NO_PASSAGES, retrieval))
    return contexts
