"""Answering from documents: fetch filings, give a model numbered passages, and check what it cites."""

from harness.rag.citations import check_citations, has_answer
from harness.rag.contexts import retrieve_contexts

__all__ = ["check_citations", "has_answer", "retrieve_contexts"]
