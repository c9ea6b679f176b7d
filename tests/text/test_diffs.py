import random

import pytest
from rapidfuzz.distance import Levenshtein

from harness.text import diffs


def prose(seed, length):
    return [f"w{number} " for number in random.Random(seed).choices(range(500), k=length)]


@pytest.fixture(autouse=True)
def short_parts(monkeypatch):
    monkeypatch.setattr(diffs, "_MOST_ALIGNED_WORDS", 200)


def test_long_answers_are_cut_where_they_correspond():
    first = prose(0, 3000)
    second = prose(1, 700) + first[:1000] + ["changed "] + first[1001:]
    assert diffs.edit_distance("".join(first), "".join(second)) == 701 / 3700


def test_unrelated_answers_are_aligned_in_short_parts_and_never_understated():
    first, second = prose(0, 3000), prose(1, 2500)
    second[100:120] = first[1500:1520]  # a stock phrase
    assert all(min(map(len, pair)) <= 200 for pair in diffs._in_parts(first, second))
    exact = Levenshtein.normalized_distance(first, second)
    assert exact <= diffs.edit_distance("".join(first), "".join(second)) <= exact + 0.01


def test_a_diff_counts_shared_words_across_parts():
    shared = "".join(prose(0, 1000))
    assert diffs.diff(shared + "up", shared + "down").parts_at == 1001
