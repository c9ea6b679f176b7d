import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.text.facts import moved, read_citations, read_facts


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("$1.2 billion", "$1,200 million"),
        ("up 50 bps to $5m [1] in 2024", "In FY24 [1]: $5,000,000, up 0.5%. Yes, $5m."),
        ("[1, 2] said so", "so said [2][1]"),
        ("<think>maybe $7</think>$5", "$5"),
        ('{"total": "\\u20ac5m"}', "€5 million"),
        ('{"a": 1.50, "b": [100,200]}', '```json\n{"b": [200, 100], "a": 1.5}\n```'),
        ('{"note": "Due:\\n1. $5", "client_id": 77, "ok": true}', "$5"),
        ('{"year": 2024, "sources": [1, "c-2"]}', "in 2024 [1] [c-2]"),
        ("1.5x", "1.5"),
        ("a profit of $42 million", "It earned $42m."),
        ("a net loss of $42 million", "Net income was $(42) million."),
        ("Sales fell $5m, or 3%.", "Sales were down 3% ($5m)."),
        ("The rate fell to 5% from 7%.", "The rate is 5%, against 7%."),
        ("The provision for credit losses was $10bn.", "The provision was $10bn."),
        ("We declined the $5,000 loan.", "The $5,000 loan is refused."),
        ("Sales were $5m (decrease on last year).", "Sales were $5m."),
        ("You get $100 less fees.", "You get $100."),
        ("Net income (loss): $42m", "$42m"),
        ("Put down $5,000.", "Pay a $5,000 deposit."),
        ("The loss ratio was 60%.", "a 60% loss ratio"),
        ('{"net_loss": 42}', '{"net_income": -42}'),
        ('{"sources": [{"doc": "fees.pdf"}]}', '{"sources": ["fees.pdf"]}'),
        ('{"income_sources": [{"amount": "$5"}]}', "$5"),
        ('{"fee": "$5", "sources": [{"id": 1, "quote": "See the fees."}]}', "$5 [1]"),
        ("two million dollars, up five percent", "$2m, up 5%"),
    ],
)
def test_facts_agree(one, other):
    assert read_facts(one)
    assert len({read_facts(one), read_facts(other)}) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("$1.2 billion", "$1.2 million"),
        ("two million dollars", "three million dollars"),
        ("five percent", "six percent"),
        ("(42)", "42"),
        ("4½%", "4¾%"),
        ("profit of $42 million", "loss of $42 million"),
        ("a $42m gain", "a $42m loss"),
        ("It made $42m.", "It lost $42m."),
        ("Net income for 2023 was $42m.", "The net loss for 2023 was $42m."),
        ("Profit widened to $42m.", "The loss widened to $42m."),
        ("| Net profit | $42m |", "| Net loss | $42m |"),
        ("Sales rose 5%.", "Sales fell **5%**."),
        ("Sales were 5% higher.", "Sales were 5% lower."),
        ("Sales grew sharply, by about 5%.", "Sales shrank sharply, by about 5%."),
        ("The bank raised its rate by 25 bps.", "The bank cut its rate by 25 bps."),
        ("a positive return of 5%", "a negative return of 5%"),
        ("Sales ▲ 5%", "Sales ▼ 5%"),
        ("It gained a total of $5m.", "It lost a total of $5m."),
        ("a surplus of €3bn", "a deficit of €3bn"),
        ("inflows of $2m", "outflows of $2m"),
        ("Cash provided by operations was $2m.", "Cash used in operations was $2m."),
        ('{"netProfit": 42}', '{"netLoss": 42}'),
        ('{"sources": [{"doc": "fees.pdf"}]}', '{"sources": [{"doc": "withdrawn.pdf"}]}'),
        ('{"citation": {"title": "Fee schedule"}}', '{"citation": {"title": "Old terms"}}'),
        (
            '{"source_documents": [{"metadata": {"path": "a.pdf"}}]}',
            '{"source_documents": [{"metadata": {"path": "b.pdf"}}]}',
        ),
        ('{"sources": [{"doc_id": 7}]}', '{"sources": [{"doc_id": 8}]}'),
        ('{"doc": "fees.pdf"}', '{"doc": "withdrawn.pdf"}'),
        ("1234567.89", "1234599"),
        ("$5", "€5"),
        ("5%", "5"),
        ("$5 in 2023", "$5 in 2024"),
        ("Q3 2024", "Q4 2024"),
        ("$5 [1]", "$5 [2]"),
        ("$5 [1]", "$5"),
        ('{"income": 50, "debt": 5}', '{"income": 5, "debt": 50}'),
    ],
)
def test_facts_disagree(one, other):
    assert read_facts(one) != read_facts(other)


@pytest.mark.parametrize(
    ("expected", "spellings"),
    {
        "2024-12-31": [
            *("December 31, 2024", "Dec. 31, 2024", "31 December 2024", "the 31st of December, 2024", "31-Dec-24"),
            *("2024-12-31", "2024/12/31", "12/31/2024", "31/12/2024", "31.12.2024", "12/31/24", "DEC 31ST 2024"),
        ],
        "2024-03-04": ["03/04/2024", "4.3.2024", "2024-03-04T09:00:00+01:00", "march 4, 2024"],
        "2024-05-05": ["May 5, 2024", "5 may 2024", "may 5, 2024"],
        "2024-12": ["December 2024", "Dec 2024", "2024-12", "12/2024", "December of 2024"],
        "--03-15": ["March 15", "15 March", "March 15th"],
        "2024-Q3": ["Q3 2024", "3Q24", "Q3'24", "Q3 FY24", "2024 Q3", "2024Q3", "the third quarter of fiscal 2024"],
        "2024-H1": ["H1 2024", "1H24", "the first half of 2024"],
        "Q3": ["Q3", "the third quarter"],
        "2024": ["in 2024", "FY2024", "FY 2024", "FY24", "fiscal year 2024", "(2024)", "mid-2024", "the year 2024."],
    }.items(),
)
def test_spellings_of_one_date(expected, spellings):
    read = {text: (set(read_facts(text).dates), set(read_facts(text).figures)) for text in spellings}
    assert read == {text: ({expected}, set()) for text in spellings}


@given(st.dates(date(1900, 1, 1), date(2099, 12, 31)))
def test_any_date_reads_back(day):
    for form in ("%B %d, %Y", "%d %b %Y", "%m/%d/%Y", "%d.%m.%Y", "%Y-%m-%d"):
        facts = read_facts(f"Signed on {day:{form}}, for $5.")
        assert (facts.dates, facts.figures) == ({day.isoformat()}, {(5, "USD")})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a [2] b [1, 2] c [^3]", ["2", "1", "3"]),
        ("a [1-3]", ["1", "2", "3"]),
        ("[1]", ["1"]),
        ("a [12345678] b [123456ab, deadbeef] c [123456e7]", ["12345678", "123456ab", "deadbeef", "123456e7"]),
        ("a [chunk-id] b [jpm_2024.md#p12-3; c-7]", ["chunk-id", "jpm_2024.md#p12-3", "c-7"]),
        ("a [Source: x] b (Source: Annual report, page 4)", ["x", "Annual report, page 4"]),
        ("a [Sources: a-1, b-2]", ["a-1", "b-2"]),
        ('{"answer": "yes [c-1]", "values": [1, 2], "citations": ["c-2"]}', ["c-1", "c-2"]),
        ("[sic] [] [x] [Company Name] [$5 / $6] [1.5, 2.5] [5m] [the 2024 report](https://example.com)", []),
        ("<think>[1]</think>No source.", []),
    ],
)
def test_citations(text, expected):
    assert read_citations(text) == expected


def test_an_answer_without_facts_is_falsy():
    assert not read_facts("See Item 7 of the 10-K. It may be so.")


@pytest.mark.parametrize(
    ("answer", "reference", "expected"),
    [
        ("$105", "$100", False),
        ("$95", "$100", False),
        ("$105.01", "$100", True),
        ("$50m", "$5m", True),
        ("$5m and $50m", "$5m and $5m", True),
        ("$50m and $50m", "$5m and $50m", True),
        ("$50m and $5.1m", "$5m and $50m", False),
        ("$5m", "$5m, up 3%", True),
        ("I cannot say", "$5m", True),
        ("-$5", "$5", True),
        ("€5", "$5", True),
        ("5%", "5", True),
        ("5 million", "$5 million", False),
        ("0.01", "0", True),
        ("$5 in 2023 [1]", "$5 in 2024 [2]", False),
        ('{"income": 50, "debt": 5}', '{"income": 5, "debt": 50}', True),
        ('{"income": 51, "debt": 5}', '{"debt": 5, "income": 50}', False),
    ],
)
def test_moved(answer, reference, expected):
    assert moved(read_facts(answer), read_facts(reference), 0.05) is expected


AMOUNTS = st.lists(st.integers(0, 300), min_size=1, max_size=5)


def prose(amounts):
    return read_facts("; ".join(f"${amount}" for amount in amounts))


@given(AMOUNTS, AMOUNTS)
def test_moved_agrees_with_comparing_every_pair(ours, theirs):
    close = [(a, b) for a in ours for b in theirs if 20 * abs(a - b) <= b]
    all_paired = {a for a, _ in close} == set(ours) and {b for _, b in close} == set(theirs)
    assert moved(prose(ours), prose(theirs), 0.05) is not all_paired


@given(st.lists(st.integers() | st.floats(-1e20, 1e20).map(lambda number: round(number, 6)), max_size=5))
def test_json_numbers_are_figures(numbers):
    numbers = [number for number in numbers if abs(number) < 1e25]
    figures = read_facts(json.dumps({"values": numbers}, separators=(",", ":"))).figures
    assert {float(value) for value, _ in figures} == set(map(float, numbers))
