"""Self-checks for lab 04, text to SQL."""

from collections.abc import Callable

from harness.graders.sql import sql_rule
from harness.notebook.selfcheck import NotYet, expect
from harness.paths import resource


def same_rows(function: Callable[..., bool]) -> None:
    ny, ca, unknown = ("NY", 3), ("CA", 2), (None, 1)
    for got, expected, ordered, wanted, hint in [
        ([ny, ca], [ny, ca], True, True, ""),
        ([ca, ny], [ny, ca], False, True, "Order does not matter unless `ordered` is true."),
        ([ca, ny], [ny, ca], True, False, "When `ordered` is true, the order is part of the answer."),
        ([ny], [ny, ca], False, False, "A missing row is a difference."),
        ([ny, ny, ca], [ny, ca, ca], False, False, "How often a row appears matters, and a set forgets that."),
        ([unknown, ny], [ny, unknown], False, True, "NULL arrives as None, which cannot be sorted. Try counting."),
    ]:
        expect(function, (got, expected, ordered), wanted, hint)


def outside_new_york(query: str) -> None:
    if not isinstance(query, str):
        raise NotYet("Give the query as text, in quotes. The check runs it.")
    bank = resource("data", "toy_finance.sqlite")
    rule = sql_rule("SELECT COUNT(*) FROM customers WHERE state IS NOT 'NY'", bank)
    if not (check := rule(query)).passed:
        if sql_rule("SELECT COUNT(*) FROM customers WHERE state <> 'NY'", bank)(query).passed:
            raise NotYet("That leaves out the customers whose `state` is `NULL`. Ask for them too, with `IS NULL`.")
        raise NotYet(f"{check.reason} The query should return one number, from the `customers` table.")


def result_agreement(function: Callable[..., float]) -> None:
    for keys, wanted, hint in [
        (["a1", "a1", "a1"], 1.0, ""),
        (["b2", "a1", "a1", "a1"], 0.75, "Count the commonest key, which need not be the first."),
        (["a1", None, "a1", "b2"], 0.5, "A query that did not run still counts in the total."),
        ([None, None, None, "a1"], 0.25, "Queries that did not run do not agree with each other."),
        ([None, None], 0.0, "With no result at all, nothing agrees."),
    ]:
        expect(function, (keys,), wanted, hint)


EXERCISES = {"same_rows": same_rows, "outside_new_york": outside_new_york, "result_agreement": result_agreement}
