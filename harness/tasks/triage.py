"""The tools of the built-in `alert_triage` task. They read the fictional bank, and change nothing."""

import sqlite3
from contextlib import closing
from typing import Any

from harness.paths import resource

SANCTIONS_LIST = (
    "Goran Oakhurst",
    "Ines Ashgrove",
    "Jun Cedarholm",
    "Emil Cedarholm",
    "Viktor Thornapple",
)  # fictional


def account_status(account: int) -> dict[str, str]:
    closed_on = _of_account("closed_on", account)
    return {"status": "closed" if closed_on else "open"}


def largest_deposit(account: int) -> dict[str, int]:
    amount = _of_account("(SELECT max(amount) FROM transactions WHERE account_id = accounts.id)", account)
    return {"dollars": round(max(amount or 0, 0))}


def check_sanctions(name: str) -> dict[str, bool]:
    return {"listed": " ".join(name.split()).title() in SANCTIONS_LIST}


def _of_account(column: str, account: int) -> Any:
    address = f"{resource('data', 'toy_finance.sqlite').as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, uri=True)) as bank:
        row = bank.execute(f"SELECT {column} FROM accounts WHERE id = ?", [account]).fetchone()
    if row is None:
        raise LookupError(f"there is no account {account}")
    return row[0]
