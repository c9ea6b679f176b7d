from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.text.figures import read_figures
from harness.text.spelled import in_digits


def amounts(text):
    return [f"{figure.value.normalize():f}{figure.unit}" for figure in read_figures(text)]


def one(text):
    (figure,) = read_figures(text)
    return figure


@pytest.mark.parametrize(
    ("expected", "spellings"),
    {
        "1200000000USD": [
            *("$1.2 billion", "$1,200 million", "$1.2bn", "$1.2B", "$1200mm", "$1,200 MM", "USD 1.2 bn", "USD1.2bn"),
            *("US$1.2 billion", "1.2 billion dollars", "1.2 billion U.S. dollars", "$1,200,000,000", "$1,200,000k"),
            *("$ 1.2 Billion", "**$1.2** billion", "$1.2\u00a0billion", "a $1.2-billion deal", "$1,200 (in millions)"),
            *("Revenue ($1.2 billion) rose", "Revenue ($1.2 billion).", r"\$1{,}200 \text{ million}", "$1.2 B"),
            *("revenue—$1.2 billion", "- $1.2 billion", "1. $1.2 billion", "$0.0012 trillion", "$1.2 billion USD"),
        ],
        "-42000000USD": [
            *("$(42) million", "($42) million", "-$42 million", "$-42 million", "−$42m", "–$42 million"),
            *("($42 million)", "Net income was ($42 million).", "negative $42 million", "It was minus $42 million"),
            *("$ (42) million", "$(42 million)", "a swing (-$42 million) hurt", "USD (42) million"),
        ],
        "-42": ["(42)", "Net income | (42) |", "Other (42)", "The result was (42).", "-42", "−42", "x = -42"],
        "42": ["42", "42.", "+42", "The answer is 42. Next", "Branches (42) are open", "(about 42)", "**42**"],
        "0.5%": ["0.5%", "50 bps", "50bp", "50 basis points", "a 50-basis-point cut", ".5%", "0.50 percent", "0,5 %"],
        "-3.5%": ["(3.5)%", "(3.5%)", "-3.5%", "growth of (3.5%)", "−350 bps"],
        "3.5%": ["Margin (3.5%)", "3.5 per cent", "3.5 percentage points", r"3.5\%", "level 3.5%"],
        "1.5x": ["1.5x", "1.5×", "1.5 times", "1.5:1"],
        "1234567.89EUR": ["€1,234,567.89", "1.234.567,89 €", "EUR 1'234'567.89", "1\u202f234\u202f567,89 €"],
        "5000000GBP": ["£5m", "£5 m", "GBP 5 million", "5 million pounds"],
        "5CAD": ["C$5", "$5 CAD", "CAD $5"],
        "12500000INR": ["₹1,25,00,000", "₹1.25 crore"],
        "0.85USD": ["85 cents", "$0.85", "$.85"],
        "2000000USD": ["two million dollars", "Two Million U.S. dollars", "a two-million dollar loan"],
        "2500000": ["two and a half million", "two point five million", "two million, five hundred thousand"],
        "500000": ["half a million", "five hundred thousand"],
        "1000000USD": ["a million dollars", "one million dollars"],
        "5%": ["five percent", "Five per cent.", "one of two loans pays five percent", "five hundred basis points"],
        "-5%": ["negative five percent", "It was minus five percent"],
        "5": ["Five.", "five years", "a five-year loan", "five business days"],
        "125": ["one hundred and twenty-five", "a hundred twenty five branches"],
        "2024USD": ["$2024"],
        "2024": ["2024", "2,024", "2024 shares", "total = 2024"],
        "4.5%": ["4½%", "4 ½ %", "4 1/2%", "4-1/2 percent", "4 1⁄2%", "4¹⁄₂%", r"4\frac{1}{2}\%", "4 and 1/2 percent"],
        "6.875%": ["6 7/8 percent", "6⅞%", "the 6 7/8% notes"],
        "6.25%": ["six and a quarter percent"],
        "0.75": ["¾", "3/4", r"\frac{3}{4}", r"$\dfrac{3}{4}$", r"\(\tfrac34\)", r"\boxed{\frac{3}{4}}"],
        "-0.75": ["-¾", r"-\frac{3}{4}", r"\frac{-3}{4}", "$-0.75$", r"\boxed{-0.75}", r"$-\frac{3}{4}$"],
        "99.5USD": ["$99 16/32", "$99½", r"\$\boxed{99.5}", r"$\$99.5$", r"\(\mathbf{\$99.5}\)", r"99.5\,\text{USD}"],
        "1500000USD": ["$1½ million", "$1.5 × 10^6", r"\$1.5\ \mathrm{million}"],
        "1200000000": [
            *("1.2 × 10^9", "1.2x10^9", "1.2 * 10**9", "1.2×10⁹", r"1.2 \times 10^{9}", r"$1.2 \cdot 10^9$", "1.2E+09"),
            *("1.2 × 10^(9)", r"1.2\,\times\,10^9"),
        ],
        "0.001": ["10^-3", "1 × 10⁻³", r"1 \times 10^{−3}"],
        "12500": [
            *(r"\boxed{12\,500}", r"12\ 500", r"12,\!500", "12{,}500", "12\u2009500", "12\u202f500", "$12500$"),
            *("$$12{,}500$$", r"\[ \textbf{12\;500} \]"),
        ],
        "12.5%": [r"$\boxed{12.5}\%$", r"\boxed{12.5\%}", r"\(12.5\)%", r"$12.5$%", r"12.5\,\%", r"12.5\text{\%}"],
        "30": ["a 30-year loan", "30 months", "a) 30 b) none"],
    }.items(),
)
def test_spellings_of_one_figure(expected, spellings):
    assert {text: amounts(text) for text in spellings} == {text: [expected] for text in spellings}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$1.2-1.5 billion", "1200000000USD 1500000000USD"),
        ("between $1.2 and $1.5 billion", "1200000000USD 1500000000USD"),
        ("$900 million to $1.2 billion", "900000000USD 1200000000USD"),
        ("from $900 to $1.2 million", "900USD 1200000USD"),
        ("five to seven percent", "5% 7%"),
        ("between two and three million", "2000000 3000000"),
        ("between two million and three million", "2000000 3000000"),
        ("between one hundred and two hundred", "100 200"),
        ("twenty million, thirty employees", "20000000 30"),
        ("1,5 Mio", "1500000"),
        ("5–7%", "5% 7%"),
        ("5%-7%", "5% 7%"),
        ("from 7 to 5 percent", "7% 5%"),
        ("25-50 bps", "0.25% 0.5%"),
        ("0.83 or 83%", "0.83 83%"),
        ("a score of 68 and 20% debt", "68 20%"),
        ("$10 - $4 = $6", "10USD 4USD 6USD"),
        ("(7,616 / 9,542) x 100", "7616 9542 100"),
        ("($80 + $20) million", "80USD 20USD"),
        ("Other | (1,577) | (42) | 7", "-1577 -42 7"),
        ("Other (1,577) (42) 7", "-1577 -42 7"),
        ("$5 million (3.5%)", "5000000USD 3.5%"),
        ("open 24/7, split 50/50", "24 7 50 50"),
        ("$5-$7, or $8/$9", "5USD 7USD 8USD 9USD"),
        ("4½% to 4¾%", "4.5% 4.75%"),
        (r"It costs $5, and \(x\) costs $6.", "5USD 6USD"),
        (r"\frac{1}{0}", "1 0"),
        ("1,2,3", "1 2 3"),
        ("[100,200,300]", "100 200 300"),
        ('{"a":[1,2],"b":-3.5,"c":1e6,"d":2000}', "1 2 -3.5 1000000 2000"),
        ('{"a": [[100,200], [7]]}', "100 200 7"),
        ("It rose 5% [1], [2].", "5%"),
        ("On March 5, 2,000 people paid", "2000"),
        ("In 2023, 5% of 3M shares", "5% 3000000"),
        ("1. Sales were 7\n2. Costs were 8", "7 8"),
        ("Revenue:\n5\nmillions of customers", "5"),
        ("收入为500", "500"),
    ],
)
def test_several_figures(text, expected):
    assert amounts(text) == expected.split()


@pytest.mark.parametrize(
    "text",
    [
        *("1. First\n2) Second\n(3) Third", "**1.** First", "1. **Sales**", "the 10-K and 8-K", "Form 20-F"),
        *("Item 7", "Item 1A", "Note 12", "page 45", "Tier 1 and CET1", "Step 2:", "the S&P 500", "ASC 606"),
        *("Q3", "FY2024", "FY 2024", "in 2024", "2023-2024", "2023/24", "the 3rd", "Q3 2024", "the 1990s"),
        *("case cr1", "LN-2024-001", "COVID-19", "#4521", "account ending in 4521", "ID: 77", "007", "v1.2.3"),
        *("[2]", "see [1, 2]", "see [jpm-2024:12]", "[Source: annual report, page 4]", "net income(1) rose"),
        *("December 31, 2024", "31 Dec 2024", "2024-12-31", "12/31/2024", "at 10:30", "2024-12-31T10:30:00Z"),
        *("one of two reasons", "no one", "as a percent of sales", "two-thirds", "the twenty-first", "one year ago"),
        *("a tenth of one percent", "three quarters of a million", "often", "millions of dollars", "half a dozen"),
        *("555-123-4567", "(555) 123-4567", "https://example.com/a?x=12", "3M's 401(k) plan", "9" * 5000, ""),
    ],
)
def test_not_figures(text):
    assert amounts(text) == []


@pytest.mark.parametrize(
    ("answer", "reference", "tolerance", "expected"),
    [
        ("$1,200 million", "$1.2 billion", None, True),
        ("$1.2 million", "$1.2 billion", 0.01, False),
        ("(42)", "42", 0.5, False),
        ("1234567.89", "1234599", None, False),
        ("1234567.89", "1234599", 0.001, True),
        ("$1,249 million", "$1.2 billion", None, True),
        ("$1,250 million", "$1.2 billion", None, False),
        ("$1.2 billion", "$1,249 million", None, False),
        ("1.54%", "1.50%", None, False),
        ("€5", "$5", None, False),
        ("5", "$5", None, True),
        ("500%", "$5", None, False),
        ("79.8%", "0.80", None, True),
        ("0.019", "1.9%", None, True),
        ("1.9", "1.9%", None, False),
        ("1.5x", "1.5", None, True),
    ],
)
def test_matches(answer, reference, tolerance, expected):
    assert one(answer).matches(one(reference), tolerance) is expected


@given(
    st.decimals(0, 10**9, places=2),
    st.sampled_from([("", 0), (" thousand", 3), ("k", 3), (" million", 6), ("mm", 6), ("bn", 9)]),
    st.sampled_from([("${}{}", 1), ("-${}{}", -1), ("$({}){}", -1), ("−USD {}{}", -1), ("{}{} dollars", 1)]),
    st.sampled_from(["{}", "It was {}.", "In Q3 2024 [2], Item 7 gave {}, as filed.", "| Total | {} |"]),
    st.sampled_from([",f", "f"]),
)
def test_a_written_amount_reads_back(number, scale, form, sentence, grouping):
    written = form[0].format(format(number, grouping), scale[0])
    figure = one(sentence.format(written))
    assert (figure.value, figure.unit, figure.text) == (form[1] * number.scaleb(scale[1]), "USD", written)
    assert figure.precision == Decimal("0.01").scaleb(scale[1])


def spell(number):
    small = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
    small += [f"{stem}teen" for stem in ("thir", "four", "fif", "six", "seven", "eigh", "nine")]
    for size, name in [(10**9, "billion"), (10**6, "million"), (1000, "thousand"), (100, "hundred")]:
        if number >= size:
            return f"{spell(number // size)} {name}" + (f" {spell(number % size)}" if number % size else "")
    if number < 20:
        return small[number - 1]
    tens = ("twen", "thir", "for", "fif", "six", "seven", "eigh", "nine")[number // 10 - 2] + "ty"
    return tens + (f"-{spell(number % 10)}" if number % 10 else "")


@given(st.integers(1, 999) | st.integers(1, 10**12 - 1), st.sampled_from([1, 1000]))
def test_an_amount_in_words_reads_back(number, scale):
    number = number * scale % 10**12 or 1
    figure = one(f"In 2024 it was {spell(number)} dollars, as filed.")
    assert (figure.value, figure.unit, figure.text) == (number, "USD", f"{spell(number)} dollars")
    assert one(in_digits(figure.text)).value == number


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,200-", ["-1200"]),
        ("The balance is **$1,200.50-**.", ["-1200.5USD"]),
        ("1.200,00- EUR", ["-1200EUR"]),
        ("| Fees | 35- | 40 |", ["-35", "40"]),
        ("Fees 35-\nInterest 12", ["-35", "12"]),
        ("a 30-\nyear loan", ["30"]),
        ("5- to 7-year notes", ["5", "7"]),
        ("It is $40- a fair price", ["40USD"]),
        ("$5-$7", ["5USD", "7USD"]),
        ("5-€7", ["5EUR", "7EUR"]),
        ("₹1,200/-", ["1200INR"]),
        ("Chief executive, 2019-", []),
    ],
)
def test_a_minus_may_follow_as_in_a_ledger(text, expected):
    assert amounts(text) == expected


PIECES = [*"0123456789,.-−()[]$€% \n:/'xkKeſİ٣²", "million", "bps", " to ", "May ", "Q1", "FY", "2024", "USD", "000"]
PIECES += ["a ", "six ", "twenty-", "half a ", "hundred ", "trillion ", "and ", "point ", "\0", "\1"]
PIECES += ["½", "^", "×10", "⁹", "{", "}", "\\", r"\frac{1}{3}", r"\boxed{", r"\,", r"\text{ "]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.text())
def test_any_text_gives_ordered_figures_that_quote_it(text):
    position = 0
    for figure in read_figures(text):
        assert position <= figure.start < figure.end <= len(text)
        assert text[figure.start : figure.end] == figure.text
        assert figure.matches(figure)
        position = figure.end
