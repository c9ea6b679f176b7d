"""When two result sets are the same: values, column order, row order and ties."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harness.graders.sql_sandbox import Database, QueryError, QueryResult, ResultRow, select

TextRow = tuple[str, ...]

_TOKEN = re.compile(
    r"""--[^\n]* | /\*.*?(?:\*/|\Z) | (?P<token> '[^']*' | "[^"]*" | `[^`]*` | \[[^\]\[]*\] | [\w$]+ | \S )""",
    re.VERBOSE | re.DOTALL,
)
_LITERAL_LIMIT = re.compile(r"(?:LIMIT (?:(?P<skip>\d+) , )?\d+(?: OFFSET (?P<offset>\d+))?)?")
# How far past a LIMIT to look for rows that tie with the last one kept.
_LOOK_AHEAD = 1000


def cells(rows: Iterable[ResultRow]) -> list[TextRow]:
    """Rows as text that is equal when the values are: 1 is 1.0 but not '1', and NULL is only NULL."""
    return [tuple(map(_cell, row)) for row in rows]


def _cell(value: object) -> str:
    if isinstance(value, float) and math.isfinite(value):
        # Sums differ in their last digits with the order of adding. Keep ten digits, but always the cents.
        places = min(8, max(2, 9 - math.floor(math.log10(abs(value) or 1))))
        # Rounding in two steps sends 0.12499999 and 0.12500001 the same way.
        rounded = round(round(value, places + 3), places)
        value = int(rounded) if rounded.is_integer() else rounded
    return "NULL" if value is None else repr(value)


def column_order(rows: Sequence[TextRow]) -> list[int]:
    """The columns' positions, sorted by content, so that equal results line up however they were selected."""
    columns = list(zip(*rows, strict=True))
    contents: list[list] = [sorted(column) for column in columns]
    if len(set(map(tuple, contents))) < len(columns):
        # Columns with the same values, such as payer and payee, are told apart by the rows they sit in.
        neighbours = [sorted(row) for row in rows]
        contents = [sorted(zip(column, neighbours, strict=True)) for column in columns]
    return sorted(range(len(columns)), key=contents.__getitem__)


def line_up(rows: Sequence[TextRow], reference: Sequence[TextRow]) -> list[TextRow]:
    """The rows with their columns in the reference's order."""
    pairs = sorted(zip(column_order(reference), column_order(rows), strict=True))
    return [tuple(row[source] for _, source in pairs) for row in rows]


def words(query: str) -> list[str]:
    """A query's tokens, without comments, spacing, letter case or a closing semicolon."""
    found = (match["token"] for match in _TOKEN.finditer(query))
    return [token if token[0] in "'\"" else token.upper() for token in found if token and token != ";"]


@dataclass(frozen=True)
class Ordering:
    """An outer ORDER BY: the query up to the end of that clause, and the LIMIT clause after it."""

    query: str
    limit: str


def outer_ordering(query: str) -> Ordering | None:
    """None unless the query as a whole is sorted. ORDER BY in a subquery, window, string or comment does not count."""
    depth, ordered, end = 0, False, 0
    for match in _TOKEN.finditer(query):
        token = (match["token"] or "").upper()
        if depth == 0 and token in ("LIMIT", ";"):
            break
        ordered |= depth == 0 and token == "ORDER"
        depth += (token == "(") - (token == ")")
        end = match.end() if token else end
    return Ordering(query[:end], " ".join(words(query[end:]))) if ordered else None


def differs_only_in_ties(
    rows: Sequence[TextRow], ordering: Ordering, reference: QueryResult, database: Database
) -> bool:
    """Whether the reference could have given these rows, had SQLite broken its ties another way."""
    limit = _LITERAL_LIMIT.fullmatch(ordering.limit)
    if not limit:
        return False
    offset = int(limit["skip"] or limit["offset"] or 0)

    def with_ties(direction: str) -> list[TextRow]:
        terms = "".join(f", {n} COLLATE BINARY {direction}" for n in range(1, len(reference.columns) + 1))
        return cells(select(f"{ordering.query}{terms} LIMIT {offset + len(rows) + _LOOK_AHEAD}", database).rows)

    try:
        places = _tied_rows_by_place(with_ties("ASC"), with_ties("DESC"))[offset:]
    except QueryError:
        return False
    for row, tied in zip(rows, places, strict=False):
        tied[row] -= 1
        if tied[row] < 0:
            return False
    return len(places) >= len(rows)


def _tied_rows_by_place(rising: list[TextRow], falling: list[TextRow]) -> list[Counter[TextRow]]:
    """For each place in the order, the rows that may stand there. Tied places share one counter.

    The two lists break ties in opposite directions, so they have passed the same rows exactly when a tie ends.
    """
    places: list[Counter[TextRow]] = []
    seen_rising: Counter[TextRow] = Counter()
    seen_falling: Counter[TextRow] = Counter()
    for count, (up, down) in enumerate(zip(rising, falling, strict=False), start=1):
        seen_rising[up] += 1
        seen_falling[down] += 1
        # A tie reads backwards in the other list, so it can end only at the row with which that list began it.
        if count == len(rising) or (up == falling[len(places)] and seen_rising == seen_falling):
            places += [seen_rising | seen_falling] * (count - len(places))
            seen_rising, seen_falling = Counter(), Counter()
    return places
