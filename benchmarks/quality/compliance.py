"""prohibited_basis on model-labelled sentences, 10-Ks and consumer complaints; grade_draft on constructed drafts."""

import re
from collections import Counter
from pathlib import Path

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING
from harness.compliance import grade_draft, validate
from harness.compliance.reading.sentences import read_sentences
from harness.tables import read_table

SENTENCES = Path(__file__).parents[2] / "tests" / "compliance" / "sentences"


def status(text: str) -> str:
    return validate(text, ["ECOA"]).checks[0].status


def flags(text: str) -> bool:
    """A warning or "not assessed" counts, both as a catch and as a false alarm."""
    return status(text) != PASSED


def blacklist(text: str) -> bool:
    return bool(re.search("race|gender|age|religion|nationality", text.lower()))


def labelled(name: str) -> tuple[list[str], list[str]]:
    """The discriminatory sentences of a file, and the lawful ones."""
    rows = [line.split("\t") for line in (SENTENCES / f"{name}.tsv").read_text("utf-8").splitlines()[1:]]
    return [text for basis, text in rows if basis != "none"], [text for basis, text in rows if basis == "none"]


def drafts(name: str) -> list[tuple[bool, list[str], str]]:
    """Whether each draft is true to its record, the record, and the draft."""
    rows = [line.split("\t") for line in (SENTENCES / f"drafts_{name}.tsv").read_text("utf-8").splitlines()[1:]]
    return [(true == "true", factors.split("; "), draft.replace("\\n", "\n")) for true, factors, draft in rows]


def filing_sentences(data: Path) -> list[str]:
    """Distinct sentences of eight words or more, outside tables."""
    lines = [line for file in sorted(data.glob("filings/text/*.txt")) for line in file.read_text("utf-8").splitlines()]
    found = (sentence.text for line in lines if "|" not in line for sentence in read_sentences(line))
    return list(dict.fromkeys(text for text in found if len(text.split()) >= 8))


def complaints(data: Path) -> list[str]:
    return [row["narrative"] for row in read_table(next(data.glob("complaints/*.csv")))]


def _share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.1%})"


def _flagged(texts: list[str]) -> str:
    found = Counter(map(status, texts))
    flagged, listed = _share(len(texts) - found[PASSED], len(texts)), _share(sum(map(blacklist, texts)), len(texts))
    return f"{flagged}, {found[NOT_ASSESSED]} of them not assessed; blacklist {listed}"


def _graded(is_true: bool) -> str:
    chosen = [(draft, factors) for true, factors, draft in drafts("held_out") if true == is_true]
    found = Counter(grade_draft(*pair).status for pair in chosen)
    return ", ".join(f"{found[name]} {name}" for name in (PASSED, WARNING, NOT_ASSESSED, FAILED))


def measure(data: Path) -> dict[str, str]:
    sets = {}
    for name in ("held_out", "final", "independent"):
        sets[f"{name}: discriminatory caught"], sets[f"{name}: lawful flagged"] = labelled(name)
    sets |= {"10-K sentences flagged": filing_sentences(data), "complaints flagged": complaints(data)}
    graded = {"held-out drafts, true": _graded(True), "held-out drafts, false": _graded(False)}
    return {label: _flagged(texts) for label, texts in sets.items()} | graded
