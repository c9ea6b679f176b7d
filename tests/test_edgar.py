"""The EDGAR download, against a scripted server on loopback."""

import json
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import cli
from harness.errors import InputError
from harness.rag import edgar
from harness.rag.edgar import filings, fiscal_year

AGENT = "Example Bank analyst@example.com"
TICKERS = "/files/company_tickers.json"
JPM_INDEX = "/submissions/CIK0000019617.json"
JPM_10K = "/Archives/edgar/data/19617/000001961725000270/jpm.htm"
BRK_INDEX = "/submissions/CIK0001067983.json"


def columns(*rows):
    names = ("form", "reportDate", "filingDate", "accessionNumber", "primaryDocument")
    return {name: [row[place] for row in rows] for place, name in enumerate(names)}


def berkshire(document="brk.htm", pages=()):
    recent = columns(("10-K", "2024-12-31", "2025-02-24", "0000950170-25-025210", document))
    return {"name": "BERKSHIRE HATHAWAY INC", "filings": {"recent": recent, "files": list(pages)}}


def site():
    recent = columns(
        ("10-K", "2025-12-31", "2026-02-13", "0000019617-26-000001", "next-year.htm"),
        ("424B2", "", "2025-12-01", "0000019617-25-009999", "note.htm"),
        ("10-K/A", "2024-12-31", "2025-06-30", "0000019617-25-000900", "amendment.htm"),
    )
    pages = [
        {"name": "CIK0000019617-submissions-001.json", "filingFrom": "2024-01-02", "filingTo": "2025-06-01"},
        {"name": "CIK0000019617-submissions-002.json", "filingFrom": "1994-01-01", "filingTo": "2023-12-29"},
    ]
    return {
        TICKERS: {"0": {"cik_str": 19617, "ticker": "JPM"}, "1": {"cik_str": 1067983, "ticker": "BRK-B"}},
        JPM_INDEX: {"name": "JPMORGAN CHASE & CO", "filings": {"recent": recent, "files": pages}},
        "/submissions/CIK0000019617-submissions-001.json": columns(
            ("10-K", "2023-12-31", "2024-02-16", "0000019617-24-000225", "filed-in-2024.htm"),
            ("10-K", "2024-12-31", "2025-02-14", "0000019617-25-000270", "jpm.htm"),
        ),
        "/submissions/CIK0000019617-submissions-002.json": columns(
            ("10-K405", "1995-12-31", "1996-03-20", "0000019617-96-000010", "")
        ),
        JPM_10K: "<html>JPMorgan’s report</html>".encode(),
        "/Archives/edgar/data/19617/0000019617-96-000010.txt": b"<SEC-DOCUMENT>",
        BRK_INDEX: berkshire(),
        "/Archives/edgar/data/1067983/000095017025025210/brk.htm": b"<html>Berkshire</html>",
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.log.append(self.path)
        server.agents.add(self.headers["User-Agent"])
        body = server.pages.get(self.path, b"")
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        faults = server.faults.get(self.path)
        status, headers = faults.pop(0) if faults else (200 if self.path in server.pages else 404, {})
        self.send_response(status)
        headers = {"Content-Length": len(body)} | headers
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: headers["Content-Length"]])

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def sec(monkeypatch, tmp_path):
    """`log` holds the pauses and the requests, in order."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.faults, server.log, server.agents = site(), {}, [], set()
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(edgar, "sleep", server.log.append)
        monkeypatch.setattr(edgar, "ARCHIVE_URL", server.url)
        monkeypatch.setattr(edgar, "INDEX_URL", server.url)
        monkeypatch.setenv("EDGAR_USER_AGENT", AGENT)
        monkeypatch.delenv("EDGAR_BASE_URL", raising=False)
        monkeypatch.chdir(tmp_path)
        yield server
        server.shutdown()


def saved(tmp_path):
    return sorted(path.name for path in tmp_path.rglob("*") if path.is_file())


def test_the_original_10k_is_found_by_report_date_on_an_older_page(sec, tmp_path):
    result = filings(["JPM"], 2024)
    assert (tmp_path / "filings" / "JPM_2024_10-K.htm").read_bytes() == sec.pages[JPM_10K]
    [filing] = json.loads(json.dumps(result.to_dict()))["filings"]
    assert (filing["period_end"], filing["filed"], filing["url"]) == ("2024-12-31", "2025-02-14", sec.url + JPM_10K)
    assert "JPMORGAN CHASE &amp; CO" in result._repr_html_()
    assert not any("submissions-002" in str(entry) for entry in sec.log)


def test_every_request_is_paced_and_names_the_user(sec):
    filings(["JPM", "BRK-B"], 2024)
    assert len(sec.log) == 12
    assert all(pause >= 0.1 for pause in sec.log[::2])
    assert sec.agents == {AGENT}


def test_tickers_as_people_type_them(tmp_path):
    filings("jpm, brk.b JPM 19617", 2024)
    assert saved(tmp_path) == ["19617_2024_10-K.htm", "BRK-B_2024_10-K.htm", "JPM_2024_10-K.htm"]


def test_an_old_filing_comes_as_its_full_submission(tmp_path):
    filings("JPM", 1995)
    assert saved(tmp_path) == ["JPM_1995_10-K.txt"]


def test_a_file_that_is_there_is_kept(sec, tmp_path):
    (tmp_path / "JPM_2024_10-K.htm").write_text("annotated")
    assert "already there" in repr(filings("JPM", 2024, tmp_path))
    assert (tmp_path / "JPM_2024_10-K.htm").read_text() == "annotated"
    assert JPM_10K not in sec.log


def test_a_mirror_replaces_both_hosts(sec, monkeypatch):
    sec.pages = {f"/mirror{path}": page for path, page in sec.pages.items()}
    assert filings("JPM", 2024, base_url=f"{sec.url}/mirror/").filings[0].downloaded
    monkeypatch.setenv("EDGAR_BASE_URL", f"{sec.url}/mirror")
    assert filings("BRK.B", 2024).filings[0].downloaded


@pytest.mark.parametrize("agent", [None, "driftlab", "a@example.com", f"{AGENT}\r\nX: y", "Société a@example.com"])
def test_nothing_is_sent_without_a_name_and_contact(sec, monkeypatch, agent):
    monkeypatch.delenv("EDGAR_USER_AGENT")
    with pytest.raises(InputError, match="EDGAR_USER_AGENT"):
        filings("JPM", 2024, user_agent=agent)
    assert sec.log == []


@pytest.mark.parametrize(
    ("tickers", "year", "message"),
    [
        ([], 2024, "at least one ticker"),
        (["../JPM"], 2024, "not a ticker"),
        (["JPM", "JPMC"], 2024, "Did you mean 'JPM'"),
        (["JPM"], 24, "from 1993"),
        (["JPM"], "2024", "whole number"),
        (["JPM", "BRK.B"], 2023, "no 10-K from BERKSHIRE"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(tmp_path, tickers, year, message):
    with pytest.raises(InputError, match=message):
        filings(tickers, year)
    assert saved(tmp_path) == []


def test_busy_and_broken_replies_are_tried_again(sec):
    sec.faults[JPM_10K] = [(429, {"Retry-After": 7}), (503, {}), (200, {"Content-Length": 9999})]
    assert filings("JPM", 2024).filings[0].path.read_bytes() == sec.pages[JPM_10K]
    assert sec.log[-7:] == [JPM_10K, 7, JPM_10K, 2, JPM_10K, 4, JPM_10K]


@pytest.mark.parametrize(
    ("fault", "requests", "message"),
    [
        ((500, {}), 4, "HTTP 500"),
        ((200, {"Content-Length": 9999}), 4, "Check the network"),
        ((200, {"Content-Length": 0}), 1, "empty"),
        ((403, {}), 1, "User-Agent"),
        ((429, {"Retry-After": 600}), 1, "wait 600 seconds"),
        ((302, {"Location": TICKERS}), 1, "HTTP 302"),
    ],
)
def test_a_failed_download_leaves_no_file_and_keeps_the_others(sec, tmp_path, fault, requests, message):
    sec.faults[JPM_10K] = [fault] * 9
    with pytest.raises(InputError, match=message):
        filings("BRK.B JPM", 2024)
    assert sec.log.count(JPM_10K) == requests
    assert saved(tmp_path) == ["BRK-B_2024_10-K.htm"]


@pytest.mark.parametrize(
    "index",
    [
        b"<html>Sign in to the proxy</html>",
        [],
        berkshire("../../outside.htm"),
        berkshire() | {"filings": {"recent": columns(), "files": [{"name": "../x.json", "filingTo": "2025-01-01"}]}},
    ],
)
def test_an_index_that_is_not_edgars_is_refused(sec, tmp_path, index):
    sec.pages[BRK_INDEX] = index
    with pytest.raises(InputError, match="EDGAR's format"):
        filings("BRK.B", 2024)
    assert sec.log[-1] == BRK_INDEX
    assert saved(tmp_path) == []


def test_an_oversized_reply_is_refused(sec, monkeypatch):
    monkeypatch.setattr(edgar, "MAX_BYTES", 5000)
    sec.pages[JPM_10K] = b"x" * 5001
    with pytest.raises(InputError, match="over the limit"):
        filings("JPM", 2024)


def test_an_output_that_is_not_a_folder_is_named(tmp_path):
    (tmp_path / "filings").write_text("")
    with pytest.raises(InputError, match="another output folder"):
        filings("JPM", 2024)


@given(st.dates(date(1994, 1, 1), date(2040, 1, 1)))
def test_only_the_first_week_of_january_belongs_to_the_year_before(day):
    assert fiscal_year(day) == day.year - (day.month == 1 and day.day <= 7)


def test_the_command_prints_json_or_one_message(sec, capsys):
    options = ["--year", "2024", "--output", "banks", "--user-agent", "Other Bank b@example.com"]
    assert cli.main(["filings", "JPM", "BRK.B", *options, "--base-url", sec.url, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["folder"], [filing["ticker"] for filing in printed["filings"]]) == ("banks", ["JPM", "BRK-B"])
    assert sec.agents == {"Other Bank b@example.com"}
    assert cli.main(["filings", "JMP", *options]) == 2
    assert "Unknown ticker" in capsys.readouterr().err


def test_a_cik_may_be_a_number(tmp_path):
    assert filings(19617, 2024).filings[0].company == "JPMORGAN CHASE & CO"


def test_a_mirrors_password_is_refused_and_not_shown(sec):
    with pytest.raises(InputError, match="cannot hold") as refusal:
        filings("JPM", 2024, base_url=sec.url.replace("//", "//me:hunter2@"))
    assert "hunter2" not in str(refusal.value) and sec.log == []
