"""Constructed prompts and answers. No two cases share a text, so no cache flatters a time."""

import json
import random
import zlib
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

from harness.paths import resource

LEVELS = ["LOW", "MEDIUM", "HIGH"]
SCHEMA = {
    "type": "object",
    "required": ["risk_level", "explanation"],
    "properties": {"risk_level": {"type": "string", "enum": LEVELS}, "explanation": {"type": "string"}},
}
_REASONS = ["late payments", "high card balances", "a short credit history", "recent inquiries", "low savings"]


def question(number: int) -> str:
    return (
        f"Applicant {number} has a credit score of {500 + number % 350} and earns ${30_000 + number * 7:,} a year. "
        "Is the risk LOW, MEDIUM or HIGH?"
    )


def credit_task(cases: int) -> dict[str, Any]:
    """With a schema, a decision and a right answer, so that every measure has work to do."""
    prompts = [{"question": question(number), "expected_risk": LEVELS[number % 3]} for number in range(cases)]
    return {"name": "credit", "output_schema": SCHEMA, "prompts": prompts}


def explanation(number: int) -> str:
    return (
        f"The risk is {LEVELS[number % 3]} because of {_REASONS[number % 5]}. Debt of ${number % 9_999_991:,} was "
        f"{number % 601 / 10}% of income on March {1 + number % 28}, 2024, and the score is {500 + number % 350}."
    )


def logged_call(number: int, prompt: int, share_of_time: float) -> dict[str, str]:
    time = datetime(2025, 1, 6, tzinfo=UTC) + timedelta(weeks=26 * share_of_time)
    answer = f"{LEVELS[number % 3]}, because of {_REASONS[number % 5]}. The score is {500 + prompt % 350}."
    return {"time": time.isoformat(), "model": "stand-in", "prompt": question(prompt), "response": answer}


def json_answer(number: int) -> str:
    return json.dumps({"risk_level": LEVELS[number % 3], "explanation": explanation(number)})


def drifting_answer(prompt: str, repeat: int) -> str:
    """The prompt's usual answer, except that one call in eight gives another."""
    return json_answer(zlib.crc32(prompt.encode()) + (repeat if repeat % 8 == 7 else 0))


@cache
def _filing_words() -> list[str]:
    digests = sorted(resource("data", "sec_filings").glob("*.md"))
    return " ".join(path.read_text(encoding="utf-8") for path in digests).split()


def prose(words: int, seed: int) -> str:
    """Ten-word runs from the shipped 10-K digests, which are dense with figures, in a random order."""
    source, draw = _filing_words(), random.Random(seed)
    starts = (draw.randrange(len(source) - 10) for _ in range(max(1, words // 10)))
    return " ".join(" ".join(source[start : start + 10]) for start in starts)


def reworded(text: str, seed: int) -> str:
    """The text with one word in a hundred changed."""
    words, draw = text.split(), random.Random(seed)
    for place in draw.sample(range(len(words)), max(1, len(words) // 100)):
        words[place] = draw.choice(_filing_words())
    return " ".join(words)
