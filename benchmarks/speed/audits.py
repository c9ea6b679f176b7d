"""The commands of the judge, the probes and the review, as parts of the scale benchmark."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.speed import samples
from benchmarks.speed.server import JUDGE, serving
from benchmarks.speed.usage import DRIFTLAB, Usage, measure
from harness.tables import read_table, write_table

_ROWS_A_SEED = 30  # of decision_flip


def _driftlab(folder: Path, arguments: str, *codes: int) -> Usage:
    return measure([*DRIFTLAB, *arguments.split()], folder).checked(*codes)


def _answers(count: int, words: int) -> Iterator[dict[str, Any]]:
    """Each has three documents of its own, and rewords their openings."""
    for number in range(count):
        documents = [samples.prose(words // 3, 3 * number + place) for place in range(3)]
        openings = [" ".join(document.split()[:20]) for document in documents]
        response = ". ".join(samples.reworded(opening, number) for opening in openings)
        yield {"question": samples.prose(10, -number), "documents": documents, "response": response}


def judge_answers(folder: Path, answers: int) -> dict[str, Usage]:
    write_table(folder / "answers.jsonl", list(_answers(answers, 300)))
    measured = {"rules": _driftlab(folder, "judge answers.jsonl --method rules --output rules.json", 0, 1)}
    with serving() as server:
        for method in ("llm", "hybrid"):
            command = f"judge answers.jsonl --method {method} --model {JUDGE} --base-url {server.url}"
            measured[f"{method}, over HTTP"] = _driftlab(folder, f"{command} --output {method}.json")
        resend = f"judge hybrid.json --resend --repeats 1 --model {JUDGE} --base-url {server.url}"
        measured["resend the hybrid"] = _driftlab(folder, resend)
    measured["verify the hybrid"] = _driftlab(folder, "verify hybrid.json")
    measured["report the hybrid"] = _driftlab(folder, "report hybrid.json --output report.html")
    measured["draw a review"] = _driftlab(folder, f"review hybrid.json --sample {answers // 4} --output review.xlsx")
    sheet = folder / "review.xlsx"
    write_table(sheet, [row | {"label": "yes"} for row in read_table(sheet)])
    measured["read the review"] = _driftlab(folder, "review review.xlsx", 0, 1)
    return measured


def judge_long_documents(folder: Path, words: int) -> dict[str, Usage]:
    (row,) = _answers(1, words)
    write_table(folder / "answers.jsonl", [row | {"response": samples.prose(words // 100, -1)}])
    return {"rules": _driftlab(folder, "judge answers.jsonl --method rules", 0, 1)}


def probe(folder: Path, rows: int) -> dict[str, Usage]:
    numbers = range(max(2, rows // _ROWS_A_SEED))
    seeds = [{"prompt": samples.question(number), "expected_output": samples.LEVELS[number % 3]} for number in numbers]
    write_table(folder / "seeds.csv", seeds)
    chosen = "--metric decision_flip --seeds seeds.csv"
    measured = {"export to xlsx": _driftlab(folder, f"probes export {chosen} --output sheet.xlsx")}
    sheet = folder / "sheet.xlsx"
    filled = [row | {"sut_response": samples.explanation(place // 2)} for place, row in enumerate(read_table(sheet))]
    write_table(sheet, filled)
    measured["score the xlsx"] = _driftlab(folder, "probes score sheet.xlsx --output sheet.json", 0, 1)
    measured["verify"] = _driftlab(folder, "verify sheet.json")
    with serving() as server:
        command = f"probes run {chosen} --model stand-in --base-url {server.url} --output run.json"
        measured["run, over HTTP"] = _driftlab(folder, command, 0, 1)
    return measured
