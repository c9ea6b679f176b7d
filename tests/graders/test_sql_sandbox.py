import marshal
import shutil
import sqlite3
from contextlib import closing

import pytest

from harness.errors import InputError
from harness.graders import sql_sandbox
from harness.graders.sql import QueryError, run_query

FOREVER = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


def connect(path, journal="DELETE"):
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE t (x); INSERT INTO t VALUES (7)")
    return closing(connection)


@pytest.fixture
def database(tmp_path):
    with connect(path := tmp_path / "my bänk #1 100%.db"):
        return path


def files(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t",
        "UPDATE t SET x = 0 RETURNING x",
        "WITH n AS (SELECT 1) INSERT INTO t SELECT * FROM n",
        "SELECT 1; DROP TABLE t",
        "CREATE TEMP TABLE copy AS SELECT * FROM t",
        "ATTACH '{folder}/new.db' AS other",
        "VACUUM INTO '{folder}/copy.db'",
        "VACUUM",
        "ANALYZE",
        "REINDEX",
        "BEGIN EXCLUSIVE",
        "PRAGMA journal_mode = WAL",
        "PRAGMA query_only = OFF",
        "UPDATE sqlite_master SET sql = '' RETURNING 1",
        "SELECT * FROM pragma_database_list",
        "SELECT load_extension('{folder}/nothing')",
        "SELECT fts3_tokenizer('simple')",
        "SELECT '\0'",
        "SELECT '\ud800'",
        "-- no query",
    ],
    ids=ascii,
)
def test_only_reading_is_possible(database, query):
    before = files(database.parent)
    with pytest.raises(QueryError):
        run_query(query.format(folder=database.parent), database)
    assert files(database.parent) == before


@pytest.mark.parametrize(
    "query, limit",
    [
        (f"{FOREVER} SELECT i FROM n", "100,000 rows"),
        (f"{FOREVER} SELECT zeroblob(1e6) FROM n", "32 MB"),
        ("SELECT zeroblob(9e8)", "too big"),
        (f"{FOREVER} SELECT zeroblob(1e6) || i FROM n ORDER BY i DESC", "512 MB of memory"),
    ],
)
def test_size_limits(database, query, limit):
    with pytest.raises(QueryError, match=limit):
        run_query(query, database)
    assert run_query("SELECT x FROM t", database).rows == ((7,),)


@pytest.mark.parametrize(
    "query",
    [f"{FOREVER} SELECT COUNT(*) FROM n", "SELECT instr(hex(zeroblob(8e6)), hex(zeroblob(4e6)) || 'x')"],
    ids=["endless loop", "one slow function call"],
)
def test_time_limit(database, query, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(QueryError, match="longer than the limit of 0.2 seconds"):
        patch.setattr(sql_sandbox, "MAX_SECONDS", 0.2)
        run_query(query, database)
    assert run_query("SELECT x FROM t", database).rows == ((7,),)


def test_an_interrupted_query_does_not_answer_the_next(database, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(marshal, "load", interrupt)
        run_query("SELECT 1", database)
    assert run_query("SELECT 2", database).rows == ((2,),)


def test_ordinary_features_still_work(database):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript("CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('late fee')")
    assert run_query("SELECT * FROM notes WHERE notes MATCH 'fee'", database).rows == (("late fee",),)
    assert run_query("SELECT SUM(value) FROM json_each('[1, 2]')", database).rows == ((3,),)
    assert run_query(f"{FOREVER} SELECT i FROM n LIMIT 2", database).rows == ((1,), (2,))
    assert run_query("SELECT CAST(x'e9' AS TEXT)", database).rows == (("\\xe9",),)


def test_a_write_ahead_log_is_read_but_never_created(tmp_path):
    database = tmp_path / "live.db"
    with connect(database, "WAL") as connection:
        assert run_query("SELECT SUM(x) FROM t", database).rows == ((7,),)
        connection.execute("INSERT INTO t VALUES (1)")
        assert run_query("SELECT SUM(x) FROM t", database).rows == ((8,),)
    assert run_query("SELECT SUM(x) FROM t", database).rows == ((8,),)
    assert list(files(tmp_path)) == ["live.db"]


def test_a_copy_with_unmerged_changes_is_refused(tmp_path):
    with connect(tmp_path / "live.db", "WAL"):
        for suffix in ("", "-wal"):
            shutil.copy(tmp_path / f"live.db{suffix}", tmp_path / f"copy.db{suffix}")
    with pytest.raises(InputError, match="Open the database once"):
        run_query("SELECT x FROM t", tmp_path / "copy.db")


def test_a_result_shows_its_first_rows_as_text(database):
    result = run_query(f"{FOREVER} SELECT '<script>' AS tag, NULL FROM n LIMIT 25", database)
    assert "<script>" not in result._repr_html_()
    assert repr(result).count("<script>  NULL") == 20
    assert repr(result).endswith("and 5 more")
