"""The SQL grader's verdicts on Spider's concert_singer predictions, beside a plain comparison of rows."""

import json
from collections import Counter
from itertools import permutations
from pathlib import Path
from typing import Any

from harness.checks import NOT_ASSESSED, Check
from harness.graders.sql import run_query, sql_rule


def cause(pair: dict[str, Any], check: Check, database: Path) -> str:
    """Why the grader departs from a listed verdict."""
    if check.status == NOT_ASSESSED:
        return "not assessed, since the reference finds no data"
    if check.passed:
        gold, predicted = (run_query(pair[side], database).rows for side in ("gold", "predicted"))
        if "tie" in check.reason:
            return "passed, with a tie broken another way"
        if any(
            Counter(gold) == Counter(zip(*columns, strict=True))
            for columns in permutations(zip(*predicted, strict=True))
        ):
            return "passed, with the same columns in another order"
    return "unexplained"


def measure(data: Path) -> dict[str, str]:
    database = data / "sql" / "concert_singer.sqlite"
    pairs = [json.loads(line) for line in (data / "sql" / "pairs.jsonl").read_bytes().splitlines()]
    graded = [(pair, sql_rule(pair["gold"], database)(pair["predicted"])) for pair in pairs]
    causes = Counter(
        cause(pair, check, database) for pair, check in graded if check.passed != (pair["verdict"] == "match")
    )
    agreed = len(pairs) - causes.total()
    figures = {"agreement with the listed verdicts": f"{agreed}/{len(pairs)} ({agreed / len(pairs):.1%})"}
    return figures | {kind: str(causes[kind]) for kind in sorted({*causes, "unexplained"})}
