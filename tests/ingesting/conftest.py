import json
from pathlib import Path

import pytest

import harness


@pytest.fixture
def ingested():
    """Writes rows as a log, and gives its trace."""

    def ingest(rows, name="log.jsonl", **options):
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        return harness.ingest(name, output="trace.jsonl", overwrite=True, **options)

    return ingest
