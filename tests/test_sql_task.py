import json
import sqlite3
from contextlib import closing

import pytest

from harness.graders.sql import result_key, run_query, sql_rule
from harness.paths import resource
from tools.make_toy_finance import build

DATABASE = resource("data", "toy_finance.sqlite")
TASK = json.loads(resource("prompts", "templates.json").read_bytes())["sql"]
REFERENCES = {case["id"]: case["expected"]["sql"] for case in TASK["prompts"]}
# For each question, a plausible query that falls into its trap.
NAIVE = {
    "easy_customers": "SELECT COUNT(DISTINCT name) FROM customers",
    "easy_savings": "SELECT SUM(balance) FROM accounts",
    "easy_defaulted": "SELECT customer_id FROM loans WHERE status = 'defaulted'",
    "easy_rate": "SELECT AVG(rate) FROM loans",
    "easy_overdrawn": "SELECT COUNT(*) FROM accounts WHERE balance <= 0",
    "easy_by_status": "SELECT status, principal FROM loans GROUP BY status",
    "easy_top_balances": "SELECT id FROM accounts ORDER BY balance LIMIT 5",
    "medium_open": "SELECT COUNT(*) FROM accounts WHERE closed_on = NULL",
    "medium_borrowers": "SELECT COUNT(*) FROM loans",
    "medium_lowest_score": "SELECT name FROM customers ORDER BY credit_score LIMIT 1",
    "medium_not_card": "SELECT COUNT(*) FROM transactions WHERE category <> 'card'",
    "medium_march": "SELECT COUNT(*) FROM transactions WHERE posted_at BETWEEN '2024-03-01' AND '2024-03-31'",
    "medium_texas": "SELECT SUM(principal) FROM loans JOIN customers ON customers.id = loans.id WHERE state = 'TX'",
    "medium_large_loans": "SELECT id, principal FROM loans WHERE principal >= 60000",
    "medium_no_loan": "SELECT COUNT(*) FROM customers JOIN loans ON customers.id = customer_id WHERE loans.id IS NULL",
    "hard_best_score": "SELECT name FROM customers ORDER BY credit_score DESC LIMIT 1",
    "hard_fees": "SELECT COUNT(*) FROM transactions WHERE category = 'fee' AND reverses_id IS NULL",
    "hard_repeat_borrowers": "SELECT name FROM customers c, loans ON c.id = customer_id GROUP BY 1 HAVING COUNT() > 1",
    "hard_borrower_balances": "SELECT SUM(balance) FROM accounts JOIN loans USING(customer_id) WHERE status='active'",
    "hard_default_share": "SELECT SUM(status = 'defaulted') / COUNT(*) FROM loans",
}


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def test_the_shipped_database_is_what_the_script_makes(tmp_path):
    build(tmp_path / "fresh.sqlite")
    assert dump(tmp_path / "fresh.sqlite") == dump(DATABASE)


def test_balances_add_up_and_reversals_cancel():
    balances = "SELECT account_id, SUM(amount) FROM transactions GROUP BY account_id"
    assert sql_rule("SELECT id, balance FROM accounts", DATABASE)(balances).passed
    left_over = "SELECT a.amount + b.amount FROM transactions a JOIN transactions b ON b.reverses_id = a.id"
    assert set(run_query(left_over, DATABASE).rows) == {(0,)}


def test_no_two_questions_share_a_result():
    assert len({result_key(reference, DATABASE) for reference in REFERENCES.values()}) == len(REFERENCES) >= 20


@pytest.mark.parametrize("case", REFERENCES)
def test_the_reference_passes_and_the_trap_does_not(case):
    rule = sql_rule(REFERENCES[case], DATABASE)
    assert rule(REFERENCES[case]).status == "passed"
    assert result_key(NAIVE[case], DATABASE)
    for wrong in (NAIVE[case], "SELECT 1", "SELECT 1 FROM customers LIMIT 1"):
        assert rule(wrong).status == "failed"
