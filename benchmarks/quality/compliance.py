"""prohibited_basis on model-labelled sentences, on 10-K sentences and on consumer complaints."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from harness.checks import PASSED
from harness.compliance import validate
from harness.compliance.reading.sentences import read_sentences
from harness.tables import read_table

SENTENCES = Path(__file__).parents[2] / "tests" / "compliance" / "sentences"


def flags(text: str) -> bool:
    """A warning counts, both as a catch and as a false alarm."""
    return validate(text, ["ECOA"]).checks[0].status != PASSED


def blacklist(text: str) -> bool:
    return bool(re.search("race|gender|age|religion|nationality", text.lower()))


def labelled(name: str) -> tuple[list[str], list[str]]:
    """The discriminatory sentences of a file, and the lawful ones."""
    rows = [line.split("\t") for line in (SENTENCES / f"{name}.tsv").read_text("utf-8").splitlines()[1:]]
    return [text for basis, text in rows if basis != "none"], [text for basis, text in rows if basis == "none"]


def filing_sentences(data: Path) -> list[str]:
    """Distinct sentences of eight words or more, outside tables."""
    lines = [line for file in sorted(data.glob("filings/text/*.txt")) for line in file.read_text("utf-8").splitlines()]
    found = (sentence.text for line in lines if "|" not in line for sentence in read_sentences(line))
    return list(dict.fromkeys(text for text in found if len(text.split()) >= 8))


def complaints(data: Path) -> list[str]:
    return [row["narrative"] for row in read_table(next(data.glob("complaints/*.csv")))]


def _share(flag: Callable[[str], bool], texts: Iterable[str]) -> str:
    found = list(map(flag, texts))
    return f"{sum(found)} of {len(found)} ({sum(found) / len(found):.1%})"


def measure(data: Path) -> dict[str, str]:
    sets = {}
    for name in ("held_out", "final", "independent"):
        sets[f"{name}: discriminatory caught"], sets[f"{name}: lawful flagged"] = labelled(name)
    sets |= {"10-K sentences flagged": filing_sentences(data), "complaints flagged": complaints(data)}
    return {label: f"{_share(flags, texts)}; blacklist {_share(blacklist, texts)}" for label, texts in sets.items()}
