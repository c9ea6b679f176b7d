from itertools import permutations, product
from typing import Any

import harness
from harness.notebook.selfcheck import Compared, NotYet, attempted, lists
from harness.rag import has_answer, retrieve_contexts

MOST_WORDS, OVERLAP = 300, 15
_PASSAGES = {"1": "Fees: $9.", "2": "Tax: $74.", "12": "Rent: $5."}
_LAST = "Any one cited passage is enough, not just the last."
_ANSWERS = ["See " + "".join(cited) for cited in lists(["[1]", "[2]", "[7]", "[12]"], 0, 3)]


def _is_backed(figure: str, answer: str, passages: dict[str, str]) -> bool:
    return any(figure in text for label, text in passages.items() if f"[{label}]" in answer)


def _ignoring_brackets(figure: str, answer: str, passages: dict[str, str]) -> bool:
    return any(figure in text for label, text in passages.items() if label in answer)


def _by_last_citation(figure: str, answer: str, passages: dict[str, str]) -> bool:
    label = answer.rpartition("[")[2].rstrip("]")
    return figure in passages.get(label, "")


def _by_last_passage(figure: str, answer: str, passages: dict[str, str]) -> bool:
    cited = [text for label, text in passages.items() if f"[{label}]" in answer]
    return bool(cited) and figure in cited[-1]


rank = Compared(
    lambda scores: sorted(sorted(scores), key=scores.get, reverse=True),
    [(dict(zip(ids, scores, strict=False)),) for ids in permutations("abc") for scores in lists([0.5, 2, 10], 0, 3)],
    ("Ties go from a to z, whichever came first.", lambda scores: sorted(scores, key=scores.get, reverse=True)),
    ("Ties go from a to z, and reversing turns them too.", lambda scores: sorted(sorted(scores), key=scores.get)[::-1]),
)
is_backed = Compared(
    _is_backed,
    product(["$74", "$9", "$5"], _ANSWERS, [_PASSAGES]),
    ("Look only in the passages that are cited.", lambda figure, _, passages: figure in " ".join(passages.values())),
    ("[12] does not cite passage 2. Look for the brackets too.", _ignoring_brackets),
    (_LAST, _by_last_citation),
    (_LAST, _by_last_passage),
)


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
