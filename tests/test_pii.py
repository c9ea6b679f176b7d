import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.display import printable, shortened
from harness.text.pii import find_pii, mask_pii

# Published test numbers and reserved ranges; none belongs to a person.
FOUND = [
    ("ssn", "", "219-09-9999"),
    ("ssn", "", "219‑09‑9999"),
    ("ssn", "SSN ", "219099999"),
    ("ssn", '"customer_ssn": ', "219099999"),
    ("ssn", "Her Social Security number is ", "219 09 9999"),
    ("card", "", "4111111111111111"),
    ("card", "", "4111 1111 1111 1111"),
    ("card", "Since 2024 ", "5555-5555-5555-4444"),
    ("card", "", "3782 822463 10005"),
    ("card", "", "４１１１１１１１１１１１１１１１"),
    ("card", "my card number is ", "6759 6498 2643"),
    ("card", "Card no. ", "501800000009"),
    ("card", "cardNumber=", "1234-5678-9012-3456"),
    ("iban", "", "GB82 WEST 1234 5698 7654 32"),
    ("iban", "", "DE89370400440532013000"),
    ("iban", "FY24 account ", "be68 5390 0754 7034"),
    ("phone", "", "(212) 555-0142"),
    ("phone", "", "1-800-555-0142"),
    ("phone", "", "212.555.0142"),
    ("phone", "", "+44 20 7946 0958"),
    ("phone", "", "+12125550142"),
    ("phone", "", "020 7946 0958"),
    ("phone", "Call me on ", "2125550142"),
    ("phone", "Phone: ", "212 555 0142"),
    ("email", "", "jo.o-neil+loans@mail.example.co.uk"),
    ("email", "", "josé@example.com"),
]


@pytest.mark.parametrize(("kind", "before", "value"), FOUND)
@pytest.mark.parametrize("after", ["", ".", " and more", ", 12/27"])
def test_personal_data_is_found_and_masked(kind, before, value, after):
    text = f"On file: {before}{value}{after}"
    (finding,) = find_pii(text)
    assert (finding.kind, finding.text, text[finding.start : finding.end]) == (kind, value, value)
    assert value[:-4] not in mask_pii(text) + repr(finding)


@pytest.mark.parametrize(
    "text",
    [
        "Total assets were $4,002,814,000,000, or 4002814000000.00.",
        "Shares outstanding: 2815340422; last year 219099999.",
        "$4111111111111111 and 0.4111111111111111 and 4111111111111111.50",
        "4111 1111 1111 1112",
        "Credit card 1234 5678 9012; by card: 2022 2023 2024; reference 675964982643",
        "GB83 WEST 1234 5698 7654 32",
        "000-12-3456 and 1219-09-9999",
        "2024 2023 2022 2021 2020 2019 2018 2017 2016 2015 2014",
        "Branches 212 555 1042 | 345 678 9012",
        "EIN 13-2624428, accession 0000019617-25-000270, CUSIP 46625H100, ISIN US46625H1005",
        "A change of +1234567.89, then +12 345 678.",
        "Mobile revenue 12345678; the earnings call on 2024-01-12.",
        "100 shares @ 45.20, or 5@45.20",
    ],
)
def test_financial_numbers_are_left_alone(text):
    assert find_pii(text) == []


def test_a_card_is_found_before_its_security_code_and_in_a_row_of_values():
    text = "4111 1111 1111 1111 123\n17,5555555555554444,219-09-9999,2024"
    assert [finding.kind for finding in find_pii(text)] == ["card", "card", "ssn"]


@given(st.lists(st.integers(-(10**16), 10**16)), st.sampled_from([" ", " | ", "\n", ", "]))
def test_a_row_of_amounts_holds_nothing(amounts, gap):
    assert find_pii(gap.join(f"{amount:,}" for amount in amounts)) == []


@given(st.lists(st.sampled_from(FOUND)))
def test_masking_leaves_nothing_to_find(entries):
    text = "; ".join(before + value for _, before, value in entries)
    assert [finding.kind for finding in find_pii(text)] == [kind for kind, _, _ in entries]
    assert find_pii(mask_pii(text)) == []


def test_real_filings_hold_only_contact_details(eval_data):
    for path in (eval_data / "filings" / "text").iterdir():
        findings = find_pii(path.read_text(encoding="utf-8"))
        assert 1 <= len(findings) <= 10
        assert {finding.kind for finding in findings} <= {"phone", "email"}


@pytest.mark.parametrize(("kind", "before", "value"), FOUND)
@pytest.mark.parametrize("lead", ["Noted:\n", "Noted:\t", "Noted\u00a0", "Noted:\r\n"])
def test_json_escapes_hide_nothing(kind, before, value, lead):
    once = json.dumps({"note": lead + before + value})
    assert json.loads(mask_pii(once))["note"] == mask_pii(lead + before + value)
    assert [finding.kind for finding in find_pii(json.dumps(once))] == [kind]


@pytest.mark.parametrize("layout", ["cust{}", "case_{}", "{}-2", "7-{}", "card{}", "{}.json", "a/{}/b"])
@pytest.mark.parametrize("number", ["4111111111111111", "219-09-9999"])
def test_a_number_is_found_inside_an_id(layout, number):
    assert [finding.text for finding in find_pii(layout.format(number))] == [number]


@pytest.mark.parametrize("number", ["4111 1111 1111 1111", "5555555555554444", "219-09-9999"])
def test_a_cut_leaves_little_of_a_number(number):
    text = f"It is {number} as we said."
    for limit in range(9, len(text)):
        shown = printable(shortened(text, limit))
        assert sum(map(str.isdigit, shown)) <= (5 if "-" in number else 7), shown


def test_the_writers_own_phone_number_stays():
    text = "Call us at (212) 555-0142. We tried you on (212) 555-0199."
    assert mask_pii(text) == "Call us at (212) 555-0142. We tried you on [phone ****]."
