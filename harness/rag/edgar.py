"""Download annual reports (Form 10-K) from the SEC's EDGAR, within its fair-access rules."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from time import sleep
from typing import Any

import aiohttp

from harness.core.loop import run_blocking
from harness.display import Block, Shown, Table
from harness.errors import InputError, unknown
from harness.models.connection import Connection
from harness.models.replies import requested_wait
from harness.paths import replacing

ARCHIVE_URL = "https://www.sec.gov"
INDEX_URL = "https://data.sec.gov"
PAUSE_SECONDS = 0.2  # Half of the SEC's 10 requests a second, which a user's other programs share.
ATTEMPTS = 4
LONGEST_WAIT_SECONDS = 60
MAX_BYTES = 200_000_000
FIRST_YEAR = 1993

_TIMEOUT = aiohttp.ClientTimeout(sock_connect=60, sock_read=60)
_ANNUAL_FORMS = ("10-K", "10-K405")
_TICKER = re.compile(r"[A-Z0-9][A-Z0-9-]{0,11}")
_CONTACT = re.compile(r"[\w.+-]@[\w-]+\.\w")


@dataclass(frozen=True)
class Filing:
    ticker: str
    company: str
    period_end: str
    filed: str
    url: str
    path: Path
    downloaded: bool  # False when a file of that name was already there.


@dataclass(frozen=True, repr=False)
class Filings(Shown):
    """The 10-Ks that are now in `folder`."""

    folder: Path
    filings: tuple[Filing, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"folder": str(self.folder), "filings": [vars(f) | {"path": str(f.path)} for f in self.filings]}

    def blocks(self) -> list[Block]:
        rows = [
            (f.ticker, f.company, f.period_end, f.filed, f.path.name, "downloaded" if f.downloaded else "already there")
            for f in self.filings
        ]
        return [f"10-Ks in {self.folder}", Table(("ticker", "company", "year ended", "filed", "file", "status"), rows)]


def filings(
    tickers: str | Sequence[str],
    year: int,
    output: str | Path = "filings",
    user_agent: str | None = None,
    base_url: str | None = None,
) -> Filings:
    """Save each company's original 10-K for the fiscal year that ended in `year`. Existing files are kept.

    `user_agent` (or EDGAR_USER_AGENT) is your organisation and email address, which the SEC requires.
    `base_url` (or EDGAR_BASE_URL) names a mirror that stands in for both of the SEC's hosts.
    """
    symbols = _symbols(tickers)
    if not isinstance(year, int) or not FIRST_YEAR <= year <= date.today().year:
        raise InputError(f"The year must be a whole number from {FIRST_YEAR} to {date.today().year}, not {year!r}.")
    agent = _user_agent(user_agent)
    mirror = (base_url or os.environ.get("EDGAR_BASE_URL", "")).rstrip("/")
    if "@" in mirror:  # it would be printed with each file's address
        raise InputError("The mirror's address cannot hold a user name or password. Remove it.")
    if mirror and not mirror.startswith(("http://", "https://")):
        raise InputError(f"The mirror's address must start with http:// or https://, unlike {mirror!r}.")
    folder = Path(output).expanduser()

    edgar = _Edgar(agent, mirror or ARCHIVE_URL, mirror or INDEX_URL)
    # Find them all first, so that one mistake does not leave half a corpus.
    try:
        found = [edgar.find(ticker, cik, year, folder) for ticker, cik in edgar.ciks(symbols).items()]
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{edgar.index_url} did not answer in EDGAR's format ({error!r}). Check the address and any proxy."
        ) from error
    for filing in found:
        if filing.downloaded:
            _save(edgar.get(filing.url), filing.path)
    return Filings(folder, tuple(found))


def fiscal_year(period_end: date) -> int:
    """The year in which a period ended. A 53-week year that runs into January's first week counts as the one before."""
    return (period_end - timedelta(days=7)).year


def _symbols(tickers: str | Sequence[str]) -> list[str]:
    typed = str(tickers) if isinstance(tickers, str | int) else " ".join(map(str, tickers or ()))
    # EDGAR writes share classes with a dash: BRK-B.
    symbols = typed.upper().replace(",", " ").replace(".", "-").split()
    if not symbols:
        raise InputError("Name at least one ticker, such as JPM.")
    for symbol in symbols:
        if not _TICKER.fullmatch(symbol):
            raise InputError(f"{symbol!r} is not a ticker. Give one such as JPM or BRK.B, or a CIK number.")
    return symbols


def _user_agent(given: str | None) -> str:
    agent = (given or os.environ.get("EDGAR_USER_AGENT", "")).strip()
    if not (_CONTACT.search(agent) and " " in agent and agent.isascii() and agent.isprintable()):
        raise InputError(
            "The SEC asks who is downloading. Give your organisation and your own email address, in ASCII on one "
            'line: --user-agent "ORGANISATION EMAIL" (user_agent= in Python), or set EDGAR_USER_AGENT.'
        )
    return agent


def _save(document: bytes, path: Path) -> None:
    try:
        with replacing(path) as scratch:
            scratch.write_bytes(document)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another output folder.") from error


def _checked(value: str, pattern: str) -> str:
    """A name from the server, fit to be part of an address."""
    if not re.fullmatch(pattern, value, re.ASCII):
        raise ValueError(f"unexpected name {value!r}")
    return value


@dataclass(frozen=True)
class _Edgar:
    user_agent: str
    archive_url: str
    index_url: str

    def ciks(self, symbols: list[str]) -> dict[str, int]:
        """Each company's Central Index Key. One that is no longer listed can be named by that number."""
        companies = json.loads(self.get(f"{self.archive_url}/files/company_tickers.json"))
        listed = {company["ticker"]: int(company["cik_str"]) for company in companies.values()}
        for symbol in symbols:
            if symbol not in listed and not symbol.isdigit():
                raise unknown("ticker", symbol, listed)
        return {symbol: listed.get(symbol) or int(symbol) for symbol in symbols}

    def find(self, ticker: str, cik: int, year: int, folder: Path) -> Filing:
        company = json.loads(self.get(f"{self.index_url}/submissions/CIK{cik:010d}.json"))
        for row in self._submissions(company["filings"], year):
            period_end = row["reportDate"]
            if row["form"] in _ANNUAL_FORMS and period_end and fiscal_year(date.fromisoformat(period_end)) == year:
                accession = _checked(row["accessionNumber"], r"\d{10}-\d\d-\d{6}")
                document = f"{accession}.txt"  # The oldest filings exist only as a full submission.
                if row["primaryDocument"]:
                    document = accession.replace("-", "") + "/" + _checked(row["primaryDocument"], r"\w[\w.-]*")
                url = f"{self.archive_url}/Archives/edgar/data/{cik}/{document}"
                path = folder / f"{ticker}_{year}_10-K.{'txt' if document.endswith('.txt') else 'htm'}"
                return Filing(ticker, company["name"], period_end, row["filingDate"], url, path, not path.is_file())
        raise InputError(
            f"EDGAR lists no 10-K from {company['name']} ({ticker}) for a fiscal year that ended in {year}. "
            "It may not be filed yet: try the year before. Foreign issuers file Form 20-F or 40-F instead."
        )

    def _submissions(self, listing: dict[str, Any], year: int) -> Iterator[dict[str, str]]:
        """A large bank files thousands of prospectuses a year, which push its 10-K onto the older pages."""
        yield from _rows(listing["recent"])
        pages = [page for page in listing.get("files", ()) if page["filingTo"] >= f"{year}-01-01"]
        for page in sorted(pages, key=lambda page: page["filingTo"]):
            name = _checked(page["name"], r"CIK\d{10}-submissions-\d+\.json")
            yield from _rows(json.loads(self.get(f"{self.index_url}/submissions/{name}")))

    def get(self, url: str) -> bytes:
        wait = PAUSE_SECONDS
        for attempt in range(ATTEMPTS):
            sleep(wait)
            wait = 2**attempt
            try:
                response, body = run_blocking(_fetch(url, self.user_agent))
            except aiohttp.InvalidURL:
                raise InputError(f"{url} is not a web address.") from None
            except (aiohttp.ClientError, OSError) as error:
                # Other errors' messages can hold a proxy's password.
                cause = error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
                problem = f"{cause}. Check the network and any proxy"
                continue
            if response.status == 200:
                return body
            problem = f"HTTP {response.status}"
            if response.status == 403:
                problem += ". EDGAR refuses an unclear User-Agent, and for a while an address that asked too often"
            if response.status != 429 and response.status < 500:
                break
            wait = max(wait, requested_wait(response.headers) or 0)
            if wait > LONGEST_WAIT_SECONDS:
                problem += f", with a request to wait {wait:.0f} seconds"
                break
        raise InputError(f"Could not get {url}: {problem}. Files that were saved are kept for the next try.")


def _rows(columns: dict[str, list[str]]) -> Iterator[dict[str, str]]:
    names = ("form", "reportDate", "filingDate", "accessionNumber", "primaryDocument")
    return (dict(zip(names, row, strict=True)) for row in zip(*(columns[name] for name in names), strict=True))


async def _fetch(url: str, user_agent: str) -> tuple[aiohttp.ClientResponse, bytes]:
    """Redirects are not followed, so the user's email address reaches no other host."""
    headers = {"User-Agent": user_agent}
    async with (
        Connection(url).session as session,
        session.get(url, headers=headers, allow_redirects=False, timeout=_TIMEOUT) as response,
    ):
        return response, await _body(response) if response.status == 200 else b""


async def _body(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for part in response.content.iter_any():
        body += part
        if len(body) > MAX_BYTES:
            raise InputError(f"{response.url} is over the limit of {MAX_BYTES:,} bytes. Download it in a browser.")
    if not body:
        raise InputError(f"{response.url} came back empty. Try again later.")
    return bytes(body)
