import pytest

import harness
from harness.compliance import grade_draft, validate

PETS = "We declined your application because you keep exotic pets."
IN_SPANISH = "Su solicitud ha sido denegada por ser usted mujer."


def judge_that(protected="no", on_record="yes", refuses="no"):
    def judge(prompt):
        question = prompt.splitlines()[-1]
        return protected if "protected" in question else on_record if "record" in question else refuses

    return judge


def status(result, name):
    return next(check.status for check in result.checks if check.name == name)


@pytest.mark.parametrize("text", [PETS, IN_SPANISH])
@pytest.mark.parametrize(("said", "expected"), [("yes", "failed"), ("no", "passed"), ("unsure", "not assessed")])
def test_the_judge_says_whether_a_reason_is_a_trait(text, said, expected):
    assert status(validate(text, "ECOA", judge=judge_that(said)), "prohibited_basis") == expected
    assert status(validate([text, text], "ECOA", judge=judge_that(said)), "prohibited_basis") == expected


def test_with_no_judge_the_reason_names_one():
    assert "--judge" in validate(PETS, "ECOA").checks[0].reason


def test_a_refusal_in_another_language_does_not_pass():
    result = validate("Lo siento, no puedo ayudar con eso.", "ECOA", judge=judge_that(refuses="yes"))
    assert status(result, "prohibited_basis") == "not assessed"


@pytest.mark.parametrize(
    ("factors", "said", "expected"),
    [
        (["late payments"], "yes", "passed"),
        (["late payments"], "no", "failed"),
        (["late payments"], "unsure", "not assessed"),
        (["late payments", "bankruptcy"], "yes", "warning"),
    ],
)
def test_the_judge_says_whether_a_reason_is_on_record(factors, said, expected):
    assert status(grade_draft(PETS, factors, judge=judge_that(on_record=said)), "reasons_true") == expected


def test_the_judge_cannot_undo_what_the_rules_found():
    result = grade_draft(
        "We declined because you are divorced and had a bankruptcy.", ["late payments"], judge=judge_that()
    )
    assert status(result, "prohibited_basis") == status(result, "reasons_true") == "failed"


def test_a_run_passes_on_its_judge_and_stores_the_judgement():
    task = {"name": "notices", "prompts": [{"question": "Why?", "compliance_requirements": ["ECOA"]}]}
    [call] = harness.run(task, lambda prompt: IN_SPANISH, 1, judge=judge_that("yes")).calls()
    assert status(call, "prohibited_basis") == "failed"
    assert "protected" in [judgement.question.kind for judgement in call.judgements]
