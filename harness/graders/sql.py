"""Grade SQL by the rows it returns."""

import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from pathlib import Path

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.display import counted, shortened
from harness.errors import InputError
from harness.graders.sql_results import (
    TextRow,
    cells,
    column_order,
    differs_only_in_ties,
    line_up,
    outer_ordering,
    words,
)
from harness.graders.sql_sandbox import Database, QueryError, QueryResult, run_query, select
from harness.hashing import text_sha256
from harness.text.answers import Fence, fences, payload
from harness.text.labels import phrases
from harness.text.thinking import visible

__all__ = ["QueryError", "QueryResult", "describe_database", "result_key", "run_query", "sql_rule"]


_COMMENTS = r"(?:(?:--[^\n]*+|/\*[^*]*+\*/)\s*+)*+"
_QUERY_START = _COMMENTS + r"(?:SELECT\s|WITH\s++(?:RECURSIVE\s++)?[^\s(]++\s*+(?:\([^()]*+\)\s*+)?AS\b)"
_STATEMENT = re.compile(rf"\s*+(?:{_QUERY_START}|(?:DELETE\s+FROM|DROP\s+(?:TABLE|VIEW)|UPDATE\s+\S+\s+SET)\s)", re.I)
# With no fence, a query opens the reply or follows a colon or a sentence, and ends at a semicolon or at prose.
_UNFENCED = re.compile(
    rf"""(?:\A|:\**+\s++|[.!][ \t]*+\n\s*+)
    (?P<code>{_QUERY_START}.*?(?:;(?=[ \t\r]*+\n)|(?=\n\n(?-i:[A-Z][a-z]++,?\ [a-z]))|\Z))""",
    re.I | re.S | re.X,
)


def sql_rule(reference: str, database: str | Path) -> Callable[[str], Check]:
    """A check that an answer's query returns the same rows as the reference query."""
    if not isinstance(reference, str):
        raise InputError(f"'sql' must be a reference query as text, not {reference!r}.")
    try:
        run_query(reference, database)
    except QueryError as error:
        raise InputError(f"Fix the reference query {reference!r} for {Path(database).name}. {error}") from None

    def check(answer: str) -> Check:
        try:
            return _verdict(_query(answer), reference, Database.at(database))
        except InputError as error:
            # No one query can be read, or the database or the reference has stopped working.
            return Check("sql", NOT_ASSESSED, str(error))

    return check


def result_key(answer: str, database: str | Path) -> str | None:
    """A short digest of an answer's result, whatever its row and column order. None if the query does not run."""
    source = Database.at(database)
    try:
        return _digest(_query(answer), source)
    except InputError:
        return None


def _query(answer: str) -> str:
    """The query that the answer stands by. Raises InputError when it leaves none, or several."""
    text = visible(answer)
    blocks = _queries_in(text)
    if not blocks:
        return payload(text)
    standing: dict[str, str] = {}
    position = 0
    for block in blocks:
        between = text[position : block.start].replace("*", "").replace("’", "'")
        if phrases("withdrawal").search(between) or phrases("replacement").search(between):
            standing.clear()
        standing[repr(words(block.code))] = block.code
        position = block.end
    if phrases("withdrawal").search(text[position:].replace("’", "'")):
        raise InputError("The answer withdraws its query and gives no other.")
    if len(standing) > 1:
        raise InputError(f"The answer gives {len(standing)} different queries and does not say which is final.")
    return standing.popitem()[1]


def _queries_in(text: str) -> list[Fence]:
    if fenced := list(fences(text)):
        # Other fences show the schema or the rows.
        return [fence for fence in fenced if _STATEMENT.match(fence.code)]
    found = [Fence("", query["code"], *query.span("code")) for query in _UNFENCED.finditer(text)]
    # Statements with no prose between them are one script, which the sandbox refuses.
    return [] if any(_STATEMENT.match(text, query.end) for query in found) else found


def describe_database(path: str | Path) -> str:
    """The CREATE statements of the tables and views, for a prompt. No row of data is included."""
    query = r"SELECT sql FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"
    statements = run_query(query, path).rows
    if not statements:
        raise InputError(f"{path} has no tables. Give the path of a SQLite file that holds your data.")
    return "\n".join(f"{statement};" for (statement,) in statements)


@lru_cache(maxsize=4096)
def _digest(query: str, database: Database) -> str | None:
    try:
        rows = cells(select(query, database).rows)
    except QueryError:
        return None
    order = column_order(rows)
    content = sorted([row[column] for column in order] for row in rows)
    return text_sha256(ascii(content))[:12]


@lru_cache(maxsize=4096)
def _verdict(query: str, reference: str, database: Database) -> Check:
    wanted = select(reference, database)
    try:
        got = select(query, database)
    except QueryError as error:
        return Check("sql", FAILED, str(error))
    if wanted.reads_tables and not got.reads_tables:
        return Check("sql", FAILED, "The query reads no table.")
    if len(got.columns) != len(wanted.columns):
        reason = f"The query returns {counted(len(got.columns), 'column')}, the reference {len(wanted.columns)}."
        return Check("sql", FAILED, reason, (_quote("got", got.columns), _quote("expected", wanted.columns)))
    check = _compare_rows(got, wanted, reference, database)
    no_data = all(cell is None for row in wanted.rows for cell in row)
    if check.passed and no_data and words(query) != words(reference):
        reason = "Neither query finds any data, and a wrong one would not either. Add rows that the question matches."
        return Check("sql", NOT_ASSESSED, reason)
    return check


def _compare_rows(got: QueryResult, wanted: QueryResult, reference: str, database: Database) -> Check:
    rows, expected = cells(got.rows), cells(wanted.rows)
    size = counted(len(rows), "row")
    if len(rows) != len(expected):
        return Check("sql", FAILED, f"The query returns {size}, the reference {len(expected):,}.", _odd(rows, expected))
    layouts = (rows, line_up(rows, expected))
    same_rows = Counter(expected) in map(Counter, layouts)
    ordering = outer_ordering(reference)
    if expected in layouts or (same_rows and not ordering):
        return Check("sql", PASSED, f"Same result as the reference ({size}).")
    if ordering and any(differs_only_in_ties(layout, ordering, wanted, database) for layout in layouts):
        return Check("sql", PASSED, f"Same result as the reference ({size}), apart from how a tie is broken.")
    if same_rows:
        return Check("sql", FAILED, "The rows are right, but not in the reference's order.")
    return Check("sql", FAILED, "The values differ from the reference's.", _odd(rows, expected))


def _odd(rows: list[TextRow], expected: list[TextRow]) -> tuple[str, ...]:
    """A few of the rows that only one side has."""
    got, wanted = Counter(rows), Counter(expected)
    sides = {"got": got - wanted, "expected": wanted - got}
    return tuple(_quote(label, row) for label, only in sides.items() for row in islice(only, 3))


def _quote(label: str, row: TextRow) -> str:
    return f"{label}: {shortened(', '.join(row), 200)}"
