"""The user's own system behind any JSON API, as a small file describes it."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec
import orjson

from harness.core.call import Reply
from harness.core.model import CallError, Request
from harness.errors import InputError, at, unknown
from harness.hashing import as_text, digest, to_json
from harness.models.access import Access
from harness.models.connection import Connection, checked_url
from harness.models.function import OFFERED, OwnSystem, as_reply
from harness.models.replies import came_from_cache, failure_status, requested_wait
from harness.tables.json_files import check_types, read_json
from harness.text.keys import from_environment, is_a_word, redact, safe_error
from harness.text.leaves import at_path, leaves, with_strings

_TYPES = dict.fromkeys(("url", "method", "answer", "sources", "tool_calls"), str) | {
    "headers": dict,
    "body": dict | list,
}
_SLOT = re.compile(r"\$\{(?P<variable>\w+)\}|\{(?P<value>\w+)\}")


class Service(msgspec.Struct):
    url: str
    answer: str  # like `sources` and `tool_calls`, a dotted path into the reply
    method: str = "POST"
    headers: dict[str, str] = {}
    body: Any = None
    sources: str | None = None
    tool_calls: str | None = None


class ServiceModel(OwnSystem):
    def __init__(self, file: str, access: Access) -> None:
        with at(Path(file).name):
            self.service = service = _read(Path(file))
            slots = list(_slots([service.url, service.body]))
            wanted = {slot["value"] for slot in slots if slot["value"]}
            if strays := wanted - {"prompt", *OFFERED}:
                raise unknown("value", min(strays), ("prompt", *OFFERED))
            if not wanted & {"prompt", "messages"}:
                raise InputError('The question is never sent. Put "{prompt}" or "{messages}" in the body.')
            names = [slot["variable"] for slot in [*slots, *_slots(service.headers)] if slot["variable"]]
            self.variables = from_environment(names)
            self.headers = {name: _SLOT.sub(self._variable, value) for name, value in service.headers.items()}
            if not all(text.isascii() and text.isprintable() for pair in self.headers.items() for text in pair):
                raise InputError("A header holds a line break or a character that HTTP does not allow.")
            self.address = checked_url(_SLOT.sub(self._variable, service.url).partition("?")[0])
            if _SLOT.search(urlsplit(self.address).netloc):
                raise InputError("A case's values cannot choose the server. Put them in the path or the body.")
        self.secrets = [*self.variables.values(), *(value for name, value in self.headers.items() if _is_secret(name))]
        self.secrets += [secret for secret in access.secrets if not is_a_word(secret)]
        shape = digest([service.method, service.body, service.answer, service.sources, service.tool_calls])
        identity = {"name": Path(file).stem, "endpoint": service.url.partition("?")[0], "source_sha256": shape}
        super().__init__(f"service:{Path(file).name}", identity, wanted, "service")
        self.access = access

    def _variable(self, slot: re.Match[str]) -> str:
        return self.variables.get(slot["variable"], slot[0])

    async def open(self) -> None:
        self.connection = Connection(self.address, self.access)

    async def close(self) -> None:
        await self.connection.aclose()

    async def answer(self, request: Request, repeat: int) -> Reply:
        values = self.offered(request, repeat)
        url = _SLOT.sub(lambda slot: self._in_url(slot, values), self.service.url)
        filled = with_strings(self.service.body, partial(self._filled, values))
        body = None if self.service.body is None else to_json(filled)
        own = {name.lower(): value for name, value in self.headers.items()}
        headers = {"content-type": "application/json", "user-agent": "driftlab"} | own | self.access.headers
        response = await self.connection.send(url, body, headers, self.service.method.upper())
        if not 200 <= response.status < 300:
            message = safe_error(f"HTTP {response.status}: {response.text}", [*self.secrets, *self.access.secrets])
            raise CallError(failure_status(response.status, response.text), message, requested_wait(response.headers))
        reply = as_reply(self._parts(redact(response.text, self.secrets)))
        reply.cached = came_from_cache(response.headers)
        return reply

    def _in_url(self, slot: re.Match[str], values: Mapping[str, Any]) -> str:
        if slot["variable"] and slot.start() == 0:  # the server's own address
            return self._variable(slot)
        return quote(self._variable(slot) if slot["variable"] else as_text(values.get(slot["value"])), safe="")

    def _filled(self, values: Mapping[str, Any], part: str) -> Any:
        """In one pass over the file's own text, so that a question which spells ${KEY} or a quote stays as it is."""
        whole = _SLOT.fullmatch(part)
        if whole and whole["value"]:  # a number or a list keeps its type
            return values.get(whole["value"])
        return _SLOT.sub(
            lambda slot: as_text(values.get(slot["value"])) if slot["value"] else self._variable(slot), part
        )

    def _parts(self, text: str) -> dict[str, Any]:
        paths = {
            "response": self.service.answer,
            "sources": self.service.sources,
            "tool_calls": self.service.tool_calls,
        }
        try:
            content = orjson.loads(text)
        except orjson.JSONDecodeError:
            raise CallError("bad_reply", safe_error(f"The reply is not JSON: {text}", self.secrets)) from None
        parts = {}
        for part, path in paths.items():
            try:
                parts[part] = None if path is None else at_path(content, path)
            except LookupError:
                found = ", ".join(dict.fromkeys(key for key, _ in leaves(content)))
                raise CallError("error", safe_error(f"The reply has no {path}. It has: {found}.")) from None
        return parts


def _read(path: Path) -> Service:
    content = read_json(path)
    if not isinstance(content, dict):
        raise InputError('A service is an object with a "url", a "body" and an "answer".')
    check_types(content, _TYPES)
    try:
        return msgspec.convert(content, Service)
    except msgspec.ValidationError as error:
        raise InputError(f"{error}.") from None


def _slots(content: Any) -> Iterator[re.Match[str]]:
    return (slot for _, leaf in leaves(content) if isinstance(leaf, str) for slot in _SLOT.finditer(leaf))


def _is_secret(header: str) -> bool:
    return header.lower() not in ("content-type", "accept", "user-agent")
