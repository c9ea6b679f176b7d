"""Build data/toy_finance.sqlite, a fictional bank: python tools/make_toy_finance.py

The traps of real data are there on purpose: NULLs, ties, reversed transactions, and two customers with one name.
"""

import sqlite3
from collections import Counter
from contextlib import closing
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

from harness.paths import replacing, resource

SEED = 42
FORMAT_VERSION = 1

# A model is shown these statements, comments included.
SCHEMA = """
CREATE TABLE customers (
 id INTEGER PRIMARY KEY,
 name TEXT,
 state TEXT, -- such as 'NY'
 credit_score INTEGER -- NULL if unknown
);
CREATE TABLE accounts (
 id INTEGER PRIMARY KEY,
 customer_id INTEGER REFERENCES customers,
 type TEXT, -- 'checking' or 'savings'
 balance REAL,
 closed_on TEXT -- NULL while open
);
CREATE TABLE transactions (
 id INTEGER PRIMARY KEY,
 account_id INTEGER REFERENCES accounts,
 posted_at TEXT, -- 'YYYY-MM-DD HH:MM'
 category TEXT, -- 'salary', 'rent', 'card', 'fee' or NULL
 amount REAL, -- negative for money out
 reverses_id INTEGER -- the transaction that this one cancels, or NULL
);
CREATE TABLE loans (
 id INTEGER PRIMARY KEY,
 customer_id INTEGER REFERENCES customers,
 principal REAL,
 rate REAL,
 status TEXT -- 'active', 'repaid' or 'defaulted'
);
"""

GIVEN_NAMES = ("Ada", "Bram", "Chidi", "Dara", "Emil", "Farah", "Goran", "Hana", "Ines", "Jun")
FAMILY_NAMES = ("Ashgrove", "Birchall", "Cedarholm", "Elmsworth", "Hazelby", "Larchmont", "Oakhurst", "Rowanfield")
NAMESAKES = (6, 41)
# Lowest and highest amount, in cents.
AMOUNTS = {
    "salary": (180_000, 520_000),
    "rent": (-210_000, -70_000),
    "card": (-40_000, -300),
    "fee": (-4_500, -500),
    None: (-30_000, 30_000),
}

Rows = list[dict[str, Any]]


def make_customers(random: Random) -> Rows:
    names = random.sample([" ".join(name) for name in product(GIVEN_NAMES, FAMILY_NAMES)], 60)
    names[NAMESAKES[1]] = names[NAMESAKES[0]]
    customers = [
        {
            "id": number,
            "name": name,
            "state": None if number % 13 == 0 else random.choice(("NY", "NY", "CA", "CA", "TX", "FL", "IL")),
            "credit_score": None if number % 7 == 0 else random.randint(520, 810),
        }
        for number, name in enumerate(names, start=1)
    ]
    for tied in (customers[11], customers[36]):
        tied["credit_score"] = 824
    return customers


def make_accounts(random: Random, customers: Rows) -> Rows:
    owners = [customer["id"] for customer in customers for _ in range(random.choice((1, 1, 2, 2, 3)))]
    return [
        {
            "id": number,
            "customer_id": owner,
            "type": random.choice(("checking", "checking", "savings")),
            "balance": 0,
            "closed_on": f"2024-12-{random.randint(16, 31)}" if number % 9 == 0 else None,
        }
        for number, owner in enumerate(owners, start=101)
    ]


def make_transactions(random: Random, accounts: Rows) -> Rows:
    """Also sets each account's balance to the sum of its transactions."""
    transactions: Rows = []
    cents_held: Counter[int] = Counter()

    def post(account: int, when: datetime, category: str | None, cents: int, reverses: int | None = None) -> int:
        row = {"account_id": account, "posted_at": f"{when:%Y-%m-%d %H:%M}", "category": category}
        transactions.append({"id": len(transactions) + 1, **row, "amount": cents / 100, "reverses_id": reverses})
        cents_held[account] += cents
        return len(transactions)

    for minute in sorted(random.sample(range(340 * 24 * 60), 1200)):
        account, when = random.choice(accounts)["id"], datetime(2024, 1, 1) + timedelta(minutes=minute)
        (category,) = random.choices(list(AMOUNTS), weights=(4, 2, 10, 3, 1))
        cents = random.randint(*AMOUNTS[category])
        posted = post(account, when, category, cents)
        if category in ("card", "fee") and random.random() < 0.08:
            post(account, when + timedelta(days=2), category, -cents, posted)
    for account in accounts:
        if account["closed_on"]:
            post(account["id"], datetime.fromisoformat(account["closed_on"]), None, -cents_held[account["id"]])
        account["balance"] = cents_held[account["id"]] / 100
    return transactions


def make_loans(random: Random, customers: Rows) -> Rows:
    # One loan each, so that grouping by name makes a repeat borrower out of two people.
    namesakes = [customers[place] for place in NAMESAKES]
    borrowers = namesakes + random.choices([c for c in customers if c not in namesakes], k=45)
    return [
        {
            "id": number,
            "customer_id": borrower["id"],
            "principal": random.randint(2, 30) * 2500,
            "rate": random.randint(16, 56) / 4,
            "status": random.choice(("active", "active", "active", "active", "repaid", "defaulted")),
        }
        for number, borrower in enumerate(borrowers, start=501)
    ]


def build(path: Path) -> None:
    random = Random(SEED)
    customers = make_customers(random)
    accounts = make_accounts(random, customers)
    tables = {
        "customers": customers,
        "accounts": accounts,
        "transactions": make_transactions(random, accounts),
        "loans": make_loans(random, customers),
    }
    with replacing(path) as scratch, closing(sqlite3.connect(scratch)) as connection, connection:
        connection.executescript(f"{SCHEMA} PRAGMA user_version = {FORMAT_VERSION}")
        for table, rows in tables.items():
            connection.executemany(f"INSERT INTO {table} VALUES ({', '.join(f':{key}' for key in rows[0])})", rows)


if __name__ == "__main__":
    build(resource("data", "toy_finance.sqlite"))
