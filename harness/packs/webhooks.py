"""Post ALERTs to a webhook. A marker file beside a pack says that it is still owed, so that none is lost."""

import asyncio
import json
import re
from contextlib import aclosing
from pathlib import Path
from time import sleep
from typing import Any

from harness.checks import FAILED, PASSED, Check
from harness.core.loop import run_blocking
from harness.core.model import CallError
from harness.errors import InputError
from harness.packs.history import History

_WAITS = (0, 1, 4)
_TEAMS_WORKFLOW = re.compile(r"\.logic\.azure\.|\.powerplatform\.|/workflows/[^/]+/triggers/")


def checked(address: str | None) -> str | None:
    if address and not re.fullmatch(r"https?://[^\s/?#]+\S*", address.strip()):
        # Not echoed: a webhook's address is its secret.
        raise InputError("A webhook's address must start with https:// or http://, and hold no spaces.")
    return address and address.strip()


def marker(pack: Path) -> Path:
    return pack.with_suffix(".unposted")


def deliver(history: History, address: str) -> list[Check]:
    """Post each ALERT that is still owed, this run's or an earlier one's."""
    posted = []
    for entry in history.entries:
        owed = marker(history.folder / entry.name)
        if not owed.exists():
            continue
        if entry.verdict == "ALERT":
            message = _message(address, f"driftlab ALERT: {entry.notable}") | entry.to_dict()
            if failure := _post(address, message):
                return [Check("webhook", FAILED, f"The webhook failed ({failure}). The next run will post again.")]
            posted = [Check("webhook", PASSED, "The webhook accepted the ALERT.")]
        owed.unlink()
    return posted


def _message(address: str, text: str) -> dict[str, Any]:
    """A Teams workflow accepts anything, and shows only a card."""
    if not _TEAMS_WORKFLOW.search(address):
        return {"text": text}
    card = {"type": "AdaptiveCard", "version": "1.2", "body": [{"type": "TextBlock", "text": text, "wrap": True}]}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"text": text, "type": "message", "attachments": [attachment]}


def _post(address: str, message: dict[str, Any]) -> str | None:
    """Why it failed, if it did."""
    from harness.models.connection import Connection

    async def attempt() -> str | None:
        try:
            async with aclosing(Connection(address)) as connection, asyncio.timeout(20):
                response = await connection.send(address, json.dumps(message), {"Content-Type": "application/json"})
        except CallError as error:
            return str(error).rstrip(".")
        except (TimeoutError, ValueError):
            return "no reply"
        return None if 200 <= response.status < 300 else f"HTTP {response.status}"

    for wait in _WAITS:
        sleep(wait)
        if not (failure := run_blocking(attempt())):
            break
    return failure
