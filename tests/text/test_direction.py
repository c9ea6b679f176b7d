import pytest

from harness.graders import grade


@pytest.mark.parametrize(
    ("verb", "passes"), [("could lose", True), ("may well lose", True), ("stands to lose", True), ("lost", False)]
)
def test_a_loss_that_is_only_possible_is_an_amount(verb, passes):
    assert grade(f"The bank {verb} $1.7 billion on lawsuits.", {"number": "$1.7 billion"}).passed is passes
