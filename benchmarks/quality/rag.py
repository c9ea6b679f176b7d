"""How often the rag task's answer is retrieved, and how well the citation check tells right figures from wrong."""

import json
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.paths import resource
from harness.rag import check_citations, has_answer, retrieve_contexts

BANKS = ("jpmorgan", "citigroup", "goldman_sachs")


def rag_task() -> dict[str, Any]:
    return json.loads(resource("prompts", "templates.json").read_text(encoding="utf-8"))["rag"]


def copy_full_filings(data: Path, folder: Path) -> Path:
    for bank in BANKS:
        shutil.copyfile(data / "filings" / "text" / f"{bank}_2024_10k.txt", folder / f"{bank}_2024_10k.txt")
    return folder


def retrieved(corpus: Path, **settings: int) -> list[tuple[str, dict[str, Any]]]:
    """The reference figure and the retrieval for each question whose passages give that figure."""
    task = rag_task()
    settings = {key: value for key, value in task["retrieval"].items() if key != "corpus"} | settings
    contexts = retrieve_contexts([case["question"] for case in task["prompts"]], corpus, **settings)
    references = [case["expected"]["number"] for case in task["prompts"]]
    pairs = zip(references, contexts, strict=True)
    return [(reference, retrieval) for reference, (_, retrieval) in pairs if has_answer(retrieval, reference)]


def corruptions(reference: str) -> list[str]:
    """The figure with each other first digit, and at the wrong scale."""
    wrong = [re.sub(r"\d", digit, reference, count=1) for digit in "123456789"]
    wrong += [reference.replace("million", "billion"), reference.replace("billion", "million")]
    return [figure for figure in wrong if figure != reference]


def is_supported(figure: str, retrieval: dict[str, Any]) -> bool:
    """Whether citing any one of the passages would get the figure through."""
    answers = (f"It was {figure} [{chunk['label']}]." for chunk in retrieval["chunks"])
    return any(all(check.passed for check in check_citations(answer, retrieval)) for answer in answers)


def measure(data: Path) -> dict[str, str]:
    total = len(rag_task()["prompts"])
    figures: dict[str, str] = {}
    with TemporaryDirectory() as folder:
        corpora = {"digests": resource("data", "sec_filings"), "full filings": copy_full_filings(data, Path(folder))}
        for name, corpus in corpora.items():
            found = retrieved(corpus)
            wide = retrieved(corpus, top_k=5, chunk_size=200, overlap=50)
            right = [is_supported(reference, retrieval) for reference, retrieval in found]
            wrong = [is_supported(bad, retrieval) for reference, retrieval in found for bad in corruptions(reference)]
            figures |= {
                f"{name}: answer retrieved, the task's settings": f"{len(found)} of {total}",
                f"{name}: answer retrieved, 5 chunks of 200 words": f"{len(wide)} of {total}",
                f"{name}: right figures accepted": f"{sum(right)} of {len(right)}",
                f"{name}: corrupted figures accepted": f"{sum(wrong)} of {len(wrong)}",
            }
    return figures
