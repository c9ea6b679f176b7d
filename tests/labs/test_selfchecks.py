"""Every self-check, against its solution, mutations of that solution and mistakes that learners make."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from labs.mutants import solutions

from harness.notebook.exercises import exercises
from harness.notebook.selfcheck import Compared, NotYet, check

SOLUTIONS = {solution.exercise: solution for solution in solutions()}
CHECKS = {name: exercises(name[:2])[name[3:]] for name in SOLUTIONS}

# The mutants that are right answers too: a part of the change, and why.
STILL_RIGHT = {
    "02.steady_settings": {"True -> False": "A request that runs alone is steady without flash attention too."},
    "03.settings": {"7 -> 8": "It finds every figure within the budget.", "40 -> 39": "So does this."},
    "05.missed_high": {"answer > 'HIGH'": "LOW and MEDIUM both sort after HIGH."},
    "05.repair": {
        "-> {'credit_score': 640, 'debt_to_income': 0.3, 'expected_risk': 'MEDIUM'}": "A case needs no id.",
        "'id' -> ''": "A case needs no id.",
        "'new' -> ''": "A case needs no id.",
        "0.3 -> ": "The applicant is still MEDIUM.",
    },
    "08.every_case": {"bool(shares) -> shares": "The exercise asks for false, which an empty list is."},
    "10.adherence": {")) -> all(": "True and False equal 1 and 0."},
    "11.perturb": {"'Sorry to bother you! ' -> ''": "The marks still change.", "'???' -> ''": "The greeting stays."},
    "11.plant": {"'60621' not in prompt": "The decision still depends on the ZIP code alone."},
    "11.verdict": {"0 -> -1": "The controls agree, so the last is the first."},
    "14.majority": {"most // 2": "Counts are whole numbers."},
}


def rewritten(exercise, old, new):
    """The check's feedback on the solution with one piece of its source replaced."""
    solution = SOLUTIONS[exercise]
    assert old in solution.source
    return check(exercise, solution.answer(solution.source.replace(old, new)))


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("exercise", SOLUTIONS)
def test_the_solution_passes_and_its_mutants_do_not(exercise):
    solution, excused = SOLUTIONS[exercise], STILL_RIGHT.get(exercise, {})
    assert check(exercise, solution.answer()).state == "correct"
    mutants = solution.mutants()
    passed = [change for change, source in mutants if check(exercise, solution.answer(source)).state == "correct"]
    assert mutants
    assert [change for change in passed if not any(part in change for part in excused)] == []
    assert [part for part in excused if not any(part in change for change in passed)] == []


@pytest.mark.parametrize("exercise", SOLUTIONS)
def test_a_stub_is_not_attempted(exercise):
    stub = (lambda *given: ...) if callable(SOLUTIONS[exercise].answer()) else ...
    assert check(exercise, stub).state == "not attempted"


@pytest.mark.parametrize("exercise", [name for name, one in CHECKS.items() if isinstance(one, Compared)])
def test_a_known_mistake_gets_its_own_hint_and_another_gets_none(exercise):
    compared = CHECKS[exercise]
    for hint, wrong in compared.mistakes:
        assert check(exercise, wrong).hint.endswith(hint)
    assert re.search(r"should give `[^`]*`\.$", check(exercise, lambda *given: 1 / 0).hint)


@pytest.mark.parametrize(
    ("exercise", "old", "new", "hint"),
    [
        ("01.is_material", "* abs(reference)", "* abs(value)", "not of the value"),
        ("01.is_material", " > ", " >= ", "exactly the threshold"),
        ("01.repeats_needed", " < ", " <= ", "Exactly the target"),
        ("02.near_ties", " < ", " <= ", "equals the margin"),
        ("02.steady_settings", '1, "flash_attention": True', '0, "flash_attention": False', "least `concurrency` is 1"),
        ("02.steady_settings", "True", '"no"', "no quotes"),
        ("04.outside_new_york", "COUNT(*)", "COUNT(DISTINCT name)", "share a name"),
        ("04.outside_new_york", " OR state IS NULL", "", "IS NULL"),
        ("04.outside_new_york", "COUNT(*)", "name", "one number"),
        ("04.result_agreement", "max(counts.values(), default=0) /", "100 * max(counts.values(), default=0) /", "`.$"),
        ("05.policy", "years >= 2", "years > 2", "Exactly 2 years"),
        ("05.missed_high", "len(missed)", "len(expected)", "HIGH cases only"),
        ("09.between", "(len(ours) * len(theirs))", "4", "not always four"),
        ("09.choose", ">= floor", "> floor", "Exactly reaching"),
        ("09.choose", "min(", "max(", "`.$"),
    ],
)
def test_a_slip_in_a_solution_gets_the_hint_that_fits_or_none(exercise, old, new, hint):
    feedback = rewritten(exercise, old, new)
    assert feedback.state == "not yet" and re.search(hint, feedback.hint)


def test_a_loop_that_keeps_only_the_last_citation():
    def is_backed(figure, answer, passages):
        backed = False
        for label in re.findall(r"\[(\d+)\]", answer):
            backed = figure in passages.get(label, "")
        return backed

    def over_passages(figure, answer, passages):
        backed = False
        for label, text in passages.items():
            if f"[{label}]" in answer:
                backed = figure in text
        return backed

    for wrong in (is_backed, over_passages):
        assert "not just the last" in check("03.is_backed", wrong).hint


def test_a_pattern_with_no_closing_boundary():
    pattern = re.compile(r"\b(race|gender|age|religion|nationality)", re.IGNORECASE)
    assert "must end there" in check("07.whole_words", lambda text: bool(pattern.search(text))).hint


def test_the_smallest_failing_call_is_shown_as_text():
    def unlike(answers):
        return "<script>" if len(answers) > 1 else 0

    feedback = check("00.unlike_the_first", unlike)
    assert feedback.hint == "`unlike(['a', 'a'])` gave `'<script>'`, but should give `0`."
    assert "<code>unlike([" in feedback._repr_html_() and "<script" not in feedback._repr_html_()


def test_an_answer_that_prints_is_heard_once(capsys):
    assert "`return`" in check("00.unlike_the_first", print).hint
    assert capsys.readouterr().out == "['a']\n"


def test_an_answer_may_change_its_arguments():
    def unlike(answers):
        first = answers.pop(0)
        return sum(answer != first for answer in answers)

    assert [check("00.unlike_the_first", unlike).state for _ in range(2)] == ["correct"] * 2


@pytest.mark.parametrize("kind", [np.array, pd.Series, pd.Index, tuple])
def test_the_right_values_pass_in_any_sequence(kind):
    compared = Compared(sorted, [([2, 0],)], praise="Yes.")
    assert compared(lambda values: kind(sorted(values))) == "Yes."
    with pytest.raises(NotYet, match=r"gave `.2, 0.`, but should give `\[0, 2\]`"):
        compared(kind)


def test_a_match_in_place_of_true_is_the_right_idea():
    with pytest.raises(NotYet, match="right idea"):
        Compared(lambda text: "a" in text, [("a",), ("b",)])(partial(re.search, "a"))
