import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.quality.sql import measure
from harness.checks import NOT_ASSESSED
from harness.errors import InputError
from harness.graders import grade, sql_results
from harness.graders.sql import describe_database, result_key, run_query, sql_rule
from harness.graders.sql_results import Ordering, cells, line_up, outer_ordering

LOANS = """
CREATE TABLE loans (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT COLLATE NOCASE, amount REAL, grade TEXT);
INSERT INTO loans VALUES (1, 'Ada', 300, 'A'), (2, 'bo', 200, 'B'), (3, 'Bo', 200, NULL), (4, 'Zoë', 200, 'B'),
    (5, 'Eve', 0.1, NULL);
"""


def make(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    return make(tmp_path_factory.mktemp("sql") / "loans.sqlite", LOANS)


@pytest.mark.parametrize(
    "reference, answer",
    [
        ("SELECT COUNT(*) FROM loans", "select count(l.id) as n from loans l;"),
        ("SELECT COUNT(*) FROM loans", "Here it is:\n```sql\nSELECT COUNT(*) FROM loans;\n```\nIt counts them."),
        ("SELECT COUNT(*) FROM loans", "<think>SELECT 1?</think>\n-- all loans\nSELECT COUNT(*) FROM loans; -- done"),
        ("SELECT COUNT(*) FROM loans", "SELECT TOTAL(1) FROM loans"),
        ("SELECT amount * 3 FROM loans WHERE id = 5", "SELECT 0.3 FROM loans WHERE id = 5"),
        ("SELECT amount - amount FROM loans", "SELECT amount + 0.2 - 0.2 - amount FROM loans"),
        ("SELECT name, amount FROM loans", "SELECT amount, name FROM loans ORDER BY id DESC"),
        ("SELECT grade FROM loans", "SELECT grade FROM loans ORDER BY grade"),
        ("SELECT id FROM (SELECT * FROM loans ORDER BY id)", "SELECT id FROM loans ORDER BY id DESC"),
        ("SELECT id FROM loans ORDER BY amount", "SELECT id FROM loans ORDER BY amount, id = 3 DESC"),
        ("SELECT id, name FROM loans ORDER BY amount; -- x", "SELECT name, id FROM loans ORDER BY amount, -id"),
        ("SELECT name FROM loans ORDER BY name", "SELECT name FROM loans ORDER BY name, id DESC"),
        ("SELECT id FROM loans ORDER BY amount LIMIT 2", "SELECT id FROM loans WHERE id IN (5, 3) ORDER BY amount"),
        ("SELECT id FROM loans ORDER BY amount LIMIT 1 OFFSET 1", "SELECT id FROM loans WHERE id = 4"),
        ("SELECT id FROM loans ORDER BY amount LIMIT 1, 1", "SELECT id FROM loans WHERE id = 4"),
        ("SELECT id, amount FROM loans UNION SELECT 5, 0.1 ORDER BY 2", "SELECT id, amount FROM loans ORDER BY 2, -id"),
        ("SELECT id FROM loans WHERE amount > 999", "select id\nfrom LOANS where amount>999;"),
    ],
)
def test_correct_sql_written_differently_passes(loans, reference, answer):
    assert sql_rule(reference, loans)(answer).status == "passed"


@pytest.mark.parametrize(
    "reference, answer, reason",
    [
        ("SELECT COUNT(*) FROM loans WHERE grade = 'A'", "SELECT 1", "reads no table"),
        ("SELECT COUNT(*) FROM loans", "SELECT COUNT(grade) FROM loans", "values differ"),
        ("SELECT COUNT(*) FROM loans", "SELECT COUNT(*) || '' FROM loans", "values differ"),
        ("SELECT COUNT(*) FROM loans", "SELECT COUNT(*) FROM loan", "no such table: loan"),
        ("SELECT COUNT(*) FROM loans", "There are 5 loans.", "syntax error"),
        ("SELECT COUNT(*) FROM loans", "", "did not run"),
        ("SELECT COUNT(*) FROM loans", "SELECT COUNT(*) FROM loans; SELECT 2", "one statement"),
        ("SELECT SUM(amount) * 1e9 FROM loans", "SELECT SUM(amount) * 1e9 + 0.01 FROM loans", "values differ"),
        ("SELECT amount FROM loans", "SELECT DISTINCT amount FROM loans", "3 rows, the reference 5"),
        ("SELECT id < 3 FROM loans", "SELECT id < 4 FROM loans", "values differ"),
        ("SELECT grade FROM loans", "SELECT COALESCE(grade, 'NULL') FROM loans", "values differ"),
        ("SELECT name FROM loans", "SELECT id, name FROM loans", "2 columns, the reference 1"),
        ("SELECT id, id FROM loans", "SELECT id, 6 - id FROM loans", "values differ"),
        ("SELECT id FROM loans ORDER BY amount", "SELECT id FROM loans ORDER BY amount DESC", "order"),
        ("SELECT id FROM loans ORDER BY amount, id", "SELECT id FROM loans ORDER BY amount, -id", "order"),
        ("SELECT id FROM loans ORDER BY amount LIMIT 2", "SELECT id FROM loans WHERE id IN (2, 3)", "values differ"),
        ("SELECT id FROM loans ORDER BY amount LIMIT 1, 2", "SELECT 3 FROM loans LIMIT 2", "values differ"),
        ("SELECT id FROM loans WHERE amount > 999", "SELECT id FROM loans", "5 rows, the reference 0"),
    ],
)
def test_wrong_sql_fails_with_its_reason(loans, reference, answer, reason):
    check = sql_rule(reference, loans)(answer)
    assert (check.name, check.status) == ("sql", "failed")
    assert reason in check.reason


@pytest.mark.parametrize("column", ["id", "SUM(amount)"])
def test_finding_nothing_is_not_proof(loans, column):
    rule = sql_rule(f"SELECT {column} FROM loans WHERE amount > 999", loans)
    assert rule(f"SELECT {column} FROM loans WHERE name = 'nobody'").status == "not assessed"


def test_evidence_quotes_the_rows_that_differ(loans):
    check = sql_rule("SELECT name FROM loans WHERE id < 3", loans)("SELECT name FROM loans WHERE id IN (1, 4)")
    assert check.evidence == ("got: 'Zoë'", "expected: 'bo'")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT RANK() OVER (ORDER BY id) FROM loans",
        "WITH t AS (SELECT * FROM loans ORDER BY id LIMIT 2) SELECT * FROM t",
        "SELECT 'it''s ORDER BY' AS \"order\", [order], `order`, order_id FROM loans /* ORDER BY */ -- ORDER BY id",
    ],
)
def test_only_an_outer_order_by_counts(query):
    assert outer_ordering(query) is None
    ordered = f"{query}\norder\tby ')', (SELECT 1 LIMIT 1)"
    assert outer_ordering(f"{ordered} limit 3;") == Ordering(ordered, "LIMIT 3")


SMALL = st.integers(0, 2)


@given(st.lists(st.tuples(SMALL, SMALL), min_size=1, max_size=7), st.integers(1, 7), st.integers(0, 2), st.data())
def test_an_ordered_answer_passes_exactly_when_some_tie_break_gives_it(loans, rows, limit, offset, data):
    def values(pairs):
        return f"(VALUES {', '.join(map(str, pairs))})"

    offset = min(offset, len(rows) - 1)
    answer = data.draw(st.permutations(rows))
    if data.draw(st.booleans()):
        answer = sorted(answer, key=lambda row: row[0])
    answer = answer[offset : offset + limit]
    rule = sql_rule(
        f"SELECT 'k' || column1, column2 FROM {values(rows)} ORDER BY column1 LIMIT {limit} OFFSET {offset}", loans
    )
    right = [key for key, _ in answer] == sorted(key for key, _ in rows)[offset : offset + limit]
    assert rule(f"SELECT 'k' || column1, column2 FROM {values(answer)}").passed == right


def test_a_tie_wider_than_the_look_ahead_admits_no_outsider(loans, monkeypatch):
    monkeypatch.setattr(sql_results, "_LOOK_AHEAD", 1)
    rule = sql_rule("SELECT id FROM loans WHERE id < 5 ORDER BY amount LIMIT 1", loans)
    assert [rule(f"SELECT id FROM loans WHERE id = {n}").passed for n in range(1, 6)] == [0, 1, 1, 1, 0]


@given(st.lists(st.tuples(*[st.none() | st.integers(0, 9) | st.text("ab", max_size=1)] * 3), min_size=1), st.data())
def test_shuffled_rows_and_columns_line_up_again(rows, data):
    order = data.draw(st.permutations(range(3)))
    shuffled = [tuple(row[column] for column in order) for row in data.draw(st.permutations(rows))]
    assert sorted(line_up(cells(shuffled), cells(rows))) == sorted(cells(rows))


@given(st.lists(st.integers(-(10**8), 10**8), min_size=1, max_size=50))
def test_a_sum_of_money_is_the_same_in_any_order_and_differs_by_a_cent(cents):
    amounts = [amount / 100 for amount in cents]
    forwards, backwards, a_cent_more = cells([(sum(amounts),), (sum(amounts[::-1]),), (sum(amounts) + 0.01,)])
    assert forwards == backwards != a_cent_more


def test_result_key_follows_the_result_and_not_the_text(loans):
    key = result_key("SELECT id, name FROM loans", loans)
    assert key == result_key("```sql\nSELECT name AS who, id * 1.0 FROM loans ORDER BY id DESC\n```", loans)
    assert key != result_key("SELECT id, name FROM loans WHERE id > 1", loans)
    assert result_key("SELECT nothing", loans) is None


def test_a_changed_or_lost_database_is_noticed(tmp_path):
    database = make(tmp_path / "a.db", LOANS)
    rule, answer = sql_rule("SELECT COUNT(*) FROM loans", database), "SELECT MAX(id) FROM loans"
    key = result_key(answer, database)
    assert rule(answer).passed
    make(database, "INSERT INTO loans VALUES (99, zeroblob(9000), 1, 'A')")
    assert rule(answer).status == "failed"
    assert result_key(answer, database) != key
    database.unlink()
    assert rule(answer).status == "not assessed"


def test_threads_get_their_own_results(loans):
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda n: run_query(f"SELECT {n}", loans).rows[0][0], range(200))
    assert list(results) == list(range(200))


def test_mistakes_in_the_set_up_are_input_errors(loans, tmp_path):
    (tmp_path / "loans.csv").write_text("id,amount\n" * 50)
    for reference, database, message in [
        ("SELECT 1", tmp_path / "gone.db", "no database at"),
        ("SELECT * FROM loans", tmp_path / "loans.csv", "not a database"),
        ("SELECT amont FROM loans", loans, "Fix the reference.*no such column: amont"),
        (["SELECT 1"], loans, "as text"),
    ]:
        with pytest.raises(InputError, match=message):
            sql_rule(reference, database)
    assert not (tmp_path / "gone.db").exists()


def test_the_description_has_tables_and_views_but_no_data(tmp_path):
    description = describe_database(make(tmp_path / "a.db", f"{LOANS} CREATE VIEW big AS SELECT id FROM loans"))
    assert [line.split()[1:3] for line in description.splitlines()] == [["TABLE", "loans"], ["VIEW", "big"]]
    assert "Ada" not in description
    with pytest.raises(InputError, match="no tables"):
        describe_database(make(tmp_path / "empty.db", ""))


def test_the_rule_is_reached_through_grade(loans):
    expected = {"sql": "SELECT COUNT(*) FROM loans", "database": str(loans)}
    assert grade("SELECT MAX(id) FROM loans", expected).passed
    assert not grade("SELECT 1", expected).passed


def test_every_disagreement_with_the_spider_verdicts_is_explained(eval_data):
    assert measure(eval_data)["unexplained"] == "0"


@pytest.mark.parametrize(
    ("answer", "passed"),
    [
        ("Here is the query:\nSELECT COUNT(*)\nFROM customers;\nThis counts them.", True),
        ("SQL: select count(*) from customers", True),
        ("Either:\nSELECT COUNT(*) FROM customers;\nOr:\nSELECT 1;", False),
    ],
)
def test_a_query_in_prose_is_read_unless_there_are_two(answer, passed):
    from harness.graders import grade

    assert grade(answer, {"sql": "SELECT COUNT(*) FROM customers", "database": "toy_finance.sqlite"}).passed is passed


@pytest.mark.parametrize("wrapping", ["```sql\n@\n```", "```\n@\n```", "@;"])
@pytest.mark.parametrize(
    ("between", "replaces"),
    [
        ("Wait, that counts only some. It should be:", True),
        ("That's wrong.", True),
        ("**Corrected query:**", True),
        ("Actually, the filter is not needed:", True),
        ("Or:", False),
        ("If you want them all, use this instead:", False),
    ],
)
def test_only_a_final_query_counts(loans, wrapping, between, replaces):
    right, wrong = "SELECT COUNT(*) FROM loans", "SELECT COUNT(grade) FROM loans"
    check = sql_rule(right, loans)

    def status(first, second):
        return check("\n".join([wrapping.replace("@", first), between, wrapping.replace("@", second)])).status

    expected = ("passed", "failed") if replaces else (NOT_ASSESSED, NOT_ASSESSED)
    assert (status(wrong, right), status(right, wrong)) == expected


@pytest.mark.parametrize(
    ("after", "passed"),
    [
        ("Oops, that is wrong.", False),
        ("If that is wrong, tell me.", True),
        ("Again:\n```sql\nselect count(*)\nfrom loans;\n```", True),
        ("It assumes:\n```sql\nCREATE TABLE loans (id)\n```\nand gives:\n```\n5\n```", True),
        ("Then:\n```sql\nDELETE FROM loans\n```", False),
    ],
)
def test_what_follows_a_query(loans, after, passed):
    query = "SELECT COUNT(*) FROM loans"
    assert sql_rule(query, loans)(f"```sql\n{query}\n```\n{after}").passed is passed
