"""The SQL grader's verdicts on Spider's concert_singer predictions, beside a plain comparison of rows."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from harness.checks import Check
from harness.graders.sql import sql_rule


def graded_pairs(data: Path) -> list[tuple[dict[str, Any], Check]]:
    database = data / "sql" / "concert_singer.sqlite"
    pairs = map(json.loads, (data / "sql" / "pairs.jsonl").read_bytes().splitlines())
    return [(pair, sql_rule(pair["gold"], database)(pair["predicted"])) for pair in pairs]


def measure(data: Path) -> dict[str, str]:
    graded = graded_pairs(data)
    disputed = [(pair, check) for pair, check in graded if check.passed != (pair["verdict"] == "match")]
    agreed = len(graded) - len(disputed)
    kinds = Counter(f"listed as {pair['verdict']}, {check.status} here. {check.reason}" for pair, check in disputed)
    figures = {"agreement with the listed verdicts": f"{agreed}/{len(graded)} ({agreed / len(graded):.1%})"}
    return figures | {kind: str(count) for kind, count in sorted(kinds.items())}
