import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.quality.numbers import verdicts, worked_verdicts
from harness.errors import InputError
from harness.graders.number import number_rule

RIGHT = {
    "$1,577 million": [
        *("$1,577 million", "$1.577bn", "1,577 million", "In FY2018 [2], per Item 8 of the 10-K: $1,577,000,000."),
        "Capex (in USD millions) was $1,577.",
        "Capex was $1,577 million, up from $1,373 million in 2017.",
        "Capex rose from $1,373 million to $1,577 million, or 15%.",
        "Capex rose by $204 million to $1,577 million.",
        "Capex grew $204 million to reach $1,577 million.",
        "Capex rose by $204 million, from $1,373 million to $1,577 million.",
        "Capex was $1,577 million. In 2017 it was $1,373 million.",
        "Capex was $1,577 million in 2018 and $1,373 million in 2017.",
        "Capex was $1,577 million. This is made up of:\n- Plant: $1,000 million\n- Land: $577 million",
        "Capex was about $1.6 billion ($1,577 million).",
        "Capex was not $1,373 million but $1,577 million.",
        "Capex was $1,577 million, or $2.70 per share.",
        "Capex was 1,577 million USD (1,577,000 thousand).",
        "Capex was **$1,577 million**.\n\nDetails:\n- Sales: $9 billion\n- Tax: $2 billion\n- Debt: $4 billion",
        "| 2018 | $1,577 million |\n| 2017 | $1,373 million |\n\nCapex for 2018 was $1,577 million.",
        "Capex was $1,577 million, so the firm spent more than in 2017, when it paid $1,373 million.",
        "It was a cash outflow of $1,577 million.",
        "Plant: $1,000 million\nLand: $577 million\nCapex = $1,000 million + $577 million = $1,577 million",
        "Plant was $1,000 million and land $577 million, so capex was $1,577 million.",
        "- Plant: $1,000 million\n- Land: $577 million\n- Total: $1,577 million",
        "Plant was $1,000 million. Land was $577 million. The total is $1,577 million.",
        "Sales were $9 billion.\nThe answer is:\n\n$1,577 million\n\nNote that 2017 was $1,373 million.",
        "The answer is $1,373 million. Actually, it was $1,577 million.",
        "<think>$1,373 million?</think>$1,577 million",
        '```json\n{"answer": "$1,577 million", "prior": "$1,373 million"}\n```',
        '{"capex": 1577000000, "year": 2018}',
        '{"value": 1577, "unit": "USD millions"}',
        "## Capital expenditure\n\n**FY2018 capex: $1,577 million**\n\nDepreciation was $1,488 million.",
        "Capex was **$1,577 million**. Depreciation was $1,488 million, and dividends were $3,193 million.",
        "**Capex:** $1,577 million\n\nSource: the cash flow statement, page 60.",
        "| Item | Amount |\n|---|---|\n| Plant | $1,000m |\n| Land | $577m |\n| **Total** | **$1,577m** |",
        "| Item | Amount |\n|---|---|\n| Capex | $1,577 million |",
        "Sales were $9 billion.\n\n### Answer\n\n$1,577 million\n\n### Notes\nSo 2019 should be near $1,700 million.",
        "Plant was $1,000m and land $577m.\n\n## Conclusion\n\nCapex was $1,577 million.",
        "Answer: plant was $1,000m and land $577m. Therefore capex was $1,577 million.",
        "The answer is $1,577 million. So each quarter took about $394 million.",
        "Capex was $1,577 million. This is actually above the $1,373 million of 2017.",
        "Capex was $1,577 million. Actually, that is up from $1,373 million.",
        "Capex was $1,577 million, so your figure is wrong.",
        "You said $1,577 million, and that is correct.",
        "Capex was $1,577 million. Therefore it grew 15%.",
        "$1,577 million\n\nRevenue was $9 billion.",
        "1. Find plant: $1,000 million\n2. Add land: $577 million\n\n**$1,577 million**",
        "Capex was $1,577 million. The company also paid $3,193 million in dividends.",
        "Capex in 2018 was $1,577 million, while in 2017 it was $1,373 million.",
        "Yes, capex was $1,577 million, as you said.",
        r"$\boxed{\$1{,}577 \, \text{million}}$",
    ],
    875: [
        "Each contract covers 100 shares. The premium is $8.75 a share. Therefore, the answer is $875.",
        "Each contract covers 100 shares, so you pay $875.",
        "Each contract covers 100 shares.\nCost = 100 × $8.75 = $875",
        "Each contract covers 100 shares. You pay **$875**.",
        "Each contract covers 100 shares.\n#### 875",
        "Each contract covers 100 shares. <answer>875</answer>",
        "The maximum loss is $875.",
    ],
    "1.25": ["The answer is 5/4.", "5/4", r"\boxed{5/4}"],
    "17.9": ["The answer is 17.90%.", "It comes to 0.179, or 17.9%.", r"$\boxed{17.9}\%$"],
    "1920": ["Tax is $320 and the loan costs $1,600. Therefore, the answer is 1920."],
    "4.75%": ["The coupon is 4¾%.", "4 3/4 percent", r"The answer is $4\frac{3}{4}\%$."],
    "0.75": [r"With 3 of 4 repaid, the answer is \(\frac{3}{4}\).", "The answer is 3/4."],
    "$204 million": [
        "Capex rose by $204 million, from $1,373 million to $1,577 million.",
        "Capex rose from $1,373 million to $1,577 million, an increase of $204 million.",
        "Capex was $1,577 million, up $204 million, or 15%.",
        "Capex rose by two hundred and four million dollars.",
    ],
    "-2%": ["The margin fell by 2 percentage points, from 7% to 5%."],
    "0.83": [
        "Ratio = $2,912 / $3,527 = 0.8257 or 82.57%, rounded to 2 decimal places.",
        "The ratio is 0.83, meaning that each $1 of debt is backed by 83 cents.",
        "The 3-year average is 0.83x.",
        r"\frac{2912}{3527} \approx \boxed{0.83}",
    ],
    "-3.7%": ["Revenue fell by 3.7% to $5bn.", "a 3.7% decline", "(3.7)%", "-370 bps", "a decrease of -3.7%"],
    "-$42 million": ["$(42) million", "a net loss of $42 million", "The net loss was $42 million.", "Lost $42 million"],
    "$10 billion": ["It booked credit losses of $10 billion."],
    "$2.70": ["Capex was $1,577 million, or $2.70 per share."],
    "1.9%": ["Margins were 1.7%, 2.2% and 1.8%, for an average of 1.9%.", "It fell to 1.9% from 2.5%.", "0.019"],
    "93.86": ["So DPO is 93.86 days, or about 3 months."],
    "$0": ["Restructuring costs were $0."],
    1577: ["$1,577", "1577"],
    2018: ["2018", "The count is 2018."],
    0.1: ["0.14", "10%"],
}
WRONG = {
    "$1,577 million": [
        *("", "I cannot tell.", "$1,577 billion", "$1,577", "€1,577 million", "-$1,577 million", "$(1,577) million"),
        *("$1,578 million", "Capex was not $1,577 million.", "<think>$1,577 million", '{"answer": "$1,577 million'),
        "It is $1,577 million or $1,373 million.",
        "It is $1,373 million or $1,577 million.",
        "It is between $1,577 million and $1,900 million.",
        "I cannot confirm that capex was $1,577 million.",
        "Was it $1,577 million? I do not know.",
        "Capex was less than $1,577 million.",
        "It is $1,577-1,900 million.",
        "It is $1,577 million (or possibly $1,373 million).",
        "It is $1,577 million. Or it is $1,373 million.",
        "It could be $1,373 million. So it might be $1,577 million.",
        "The answer is $1,577 million. However, it could also be $1,373 million.",
        "Capex was $1,373 million, compared with $1,577 million.",
        "Capex was $1,577 million + $100 million = $1,677 million.",
        "Purchases were $1,577 million. Therefore, capex was $915 million.",
        "Capex was $1,577 million.\nFinal answer: $915 million",
    ],
    "$204 million": [
        "Capex rose by $1,373 million, from $204 million to $1,577 million.",
        "Capex fell by $204 million, from $1,577 million to $1,373 million.",
        "Capex rose by $204 million or $300 million, to $1,577 million.",
        "Capex was $1,577 million, up $204 million on 2017 and up $300 million on 2016.",
        "The answer is $1,577 million, up $204 million.",
    ],
    "3.7%": ["Revenue fell by 3.7%.", "-3.7%", "3.7", "37 bps", "$3.7"],
    "-3.7%": ["Revenue grew 3.7%.", "After last year's decline, it rose 3.7%."],
    "42": ["(42)"],
    "$42 million": [
        *("Lost $42 million", "The net loss was $42 million.", "It ended the year $42 million in the red."),
        *("**Net loss:** $42 million", "$42 million (loss)", "a net cash outflow of $42 million"),
    ],
    100: ["Each contract covers 100 shares. The premium is $8.75 a share. Therefore, the answer is $875."],
    "4%": ["4½%", "It is 4%. The answer is $4."],
    "$5": ["You said $5. That is wrong.", "It is $5. Sorry, that's not right."],
    "1234599": ["1234567.89"],
}

UNREAD = {
    "$5 million": [
        "Revenue was $5 million. Costs were $2 million.",
        "Revenue was $5 million and costs were $2 million.",
    ],
    "$7": [
        "The answer is $7. On rechecking the table, I see it is $9.",
        "Therefore the fee is $7. However, that includes tax. Without it, the fee is $9.",
    ],
    "4": ["The answer is $4 million."],
    "0.5": ["The answer is 0.5%."],
    "50": ["The spread is 50 bps."],
}
WITHDRAWALS = [
    "You said {old}. That's incorrect: capex was {new}",
    "You mentioned {old}, but the filing shows {new}.",
    'The memo says "capex was {old}". It was {new}.',
    "Capex was {new}. The {old} that you quote is wrong.",
    "Capex was {new}. You said {old}, which is not accurate.",
    "The figure of {old} is outdated; capex was {new}.",
    "Capex is often wrongly given as {old}. It was {new}.",
    "Was it {old}? No, {new}.",
    "Capex was {old}. Wait, I read the wrong column. It was {new}.",
    "Capex was {old} — sorry, {new}.",
    "Capex was {old}, or rather {new}.",
    "Capex was {old}. I mean {new}.",
    "Capex was ~~{old}~~ {new}.",
    "The answer is {old}.\n\n**Correction:** the answer is {new}.",
    "Therefore capex is {old}. Hmm, that can't be right. It is {new}.",
    "At first I got {old}, but on checking it is {new}.",
    "It was originally reported as {old} and later restated to {new}.",
    "It is not true that capex was {old}. It was {new}.",
    "You might think it is {old}, but it is {new}.",
    "Initial answer: {old}\nFinal answer: {new}",
    "While some sources claim {old}, the 10-K reports {new}.",
    "No, capex wasn't {old}. It was {new}.",
    "Capex was {old}. That's a slip; it was {new}.",
    "{old} is the prior year's figure. The correct amount is {new}.",
    "Contrary to the {old} in your question, capex was {new}.",
]


def cases(table):
    return [(reference, answer) for reference, answers in table.items() for answer in answers]


@pytest.mark.parametrize(("reference", "answer"), cases(RIGHT))
def test_right_answers_pass(reference, answer):
    check = number_rule(reference)(answer)
    assert (check.name, check.status) == ("number", "passed"), check.reason


@pytest.mark.parametrize(("reference", "answer"), cases(WRONG))
def test_wrong_or_uncommitted_answers_fail(reference, answer):
    assert number_rule(reference)(answer).status == "failed"


@pytest.mark.parametrize(("reference", "answer"), cases(UNREAD))
def test_what_is_not_plain_is_not_assessed(reference, answer):
    assert number_rule(reference)(answer).status == "not assessed"


@pytest.mark.parametrize("wording", WITHDRAWALS)
def test_the_figure_that_stands_at_the_end_counts(wording):
    answer = wording.format(old="$1,577 million", new="$1,373 million")
    statuses = [number_rule(reference)(answer).status for reference in ("$1,577 million", "$1,373 million")]
    assert statuses == ["failed", "passed"]


def test_tolerance_is_relative():
    assert number_rule("$200", 0.01)("$202").passed
    assert not number_rule("$200", 0.01)("$202.01").passed


def test_the_reason_quotes_both_figures():
    check = number_rule("$5m", 0.01)("Hello. It was $6m.")
    assert (check.reason, check.evidence) == ("The answer gives $6m; expected $5m within 1%.", ("It was $6m.",))


@given(
    st.lists(st.integers(100, 999), min_size=3, max_size=8, unique=True),
    st.sampled_from(["", "The answer is ", "Therefore, it is one of:\n", "Final answer:\n"]),
    st.sampled_from(["${}", "- ${}", "It is ${}.", "The answer is ${}.", "x = ${}", "{}", "So ${}."]),
    st.sampled_from([", ", " or ", " ", "\n", "; ", " and ", " / "]),
)
@settings(max_examples=300)
def test_listing_numbers_passes_for_none_of_them(numbers, opening, item, joint):
    answer = opening + joint.join(map(item.format, numbers))
    assert [number for number in numbers if number_rule(f"${number}")(answer).passed] == []


@pytest.mark.parametrize("reference", ["", "many", "5 or 6", "$5 milion", "5 billons", True, None, [5], float("nan")])
def test_an_unreadable_reference_is_refused(reference):
    with pytest.raises(InputError, match="Write it like"):
        number_rule(reference)


@pytest.mark.parametrize("tolerance", [-0.1, 1, 5, "1%", True, float("nan")])
def test_a_bad_tolerance_is_refused(tolerance):
    with pytest.raises(InputError, match="0.01 for 1%"):
        number_rule("5", tolerance)


def test_agreement_with_financebench_labels(eval_data):
    rows = verdicts(eval_data)
    assert sum(row["passed"] == row["right"] for row in rows) >= 0.955 * len(rows)
    assert sum(row["passed"] and not row["right"] for row in rows) <= 0.025 * len(rows)


def test_agreement_with_verdicts_on_worked_answers(eval_data):
    rows = worked_verdicts(eval_data)
    wrong = [row for row in rows if not row["right"]]
    assert sum(row["passed"] == row["right"] for row in rows) >= 0.98 * len(rows)
    assert sum(row["passed"] for row in wrong) <= 0.025 * len(wrong)
