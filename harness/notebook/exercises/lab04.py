import sqlite3
from collections import Counter
from contextlib import closing
from functools import partial
from itertools import product
from typing import Any

from harness.graders.sql_sandbox import QueryError, run_query
from harness.notebook.selfcheck import Compared, NotYet, lists
from harness.paths import resource

_RESULTS = lists([("NY", 3), ("CA", 2), (None, 1)], 0, 3)
_CUSTOMERS = [{"name": "Ann", "state": state} for state in ("NY", "CA", "OH", None)]

same_rows = Compared(
    lambda got, expected, ordered: got == expected if ordered else Counter(got) == Counter(expected),
    product(_RESULTS, _RESULTS, [True, False]),
    ("When `ordered` is true, the order is part of the answer.", lambda a, b, o: Counter(a) == Counter(b)),
    ("A set forgets how often a row appears.", lambda a, b, o: a == b if o else set(a) == set(b)),
    ("`None` cannot be sorted. Try counting.", lambda a, b, o: a == b if o else sorted(a) == sorted(b)),
)
_counted = Compared(
    lambda customers: sum(row["state"] != "NY" for row in customers),
    product(lists(_CUSTOMERS, 1, 3)),
    ("Ask for an unknown `state` too, with `IS NULL`.", lambda rows: sum(r["state"] in ("CA", "OH") for r in rows)),
    ("Two customers can share a name.", lambda rows: len({r["name"] for r in rows if r["state"] != "NY"})),
)


def outside_new_york(query: Any) -> None:
    if not isinstance(query, str):
        raise NotYet("Give the query as text, in quotes. The check runs it.")
    try:
        shape = [len(row) for row in run_query(query, resource("data", "toy_finance.sqlite")).rows]
    except QueryError as error:
        raise NotYet(str(error)) from None
    if shape != [1]:
        raise NotYet("The query should return one number.")
    _counted(partial(_result, query))


def _result(query: str, customers: list[dict[str, Any]]) -> Any:
    with closing(sqlite3.connect(":memory:")) as bank:
        bank.execute("CREATE TABLE customers (id INTEGER PRIMARY KEY, name, state, credit_score)")
        bank.executemany("INSERT INTO customers (name, state) VALUES (:name, :state)", customers)
        return bank.execute(query).fetchone()[0] or 0  # a SUM of nothing is NULL


result_agreement = Compared(
    lambda keys: max(keys.count(key) if key else 0 for key in keys) / len(keys),
    product(lists(["a1", "b2", None], 1, 5)),
    ("Queries that did not run do not agree with each other.", lambda keys: max(map(keys.count, keys)) / len(keys)),
)
