"""The light route: HTTP by aiohttp, for servers given by address. It costs far less CPU than the `openai` package."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol
from urllib.parse import unquote, urlsplit

import aiohttp

from harness.core.model import CallError
from harness.errors import InputError
from harness.hashing import to_json
from harness.models.access import NO_ACCESS, Access

MOST_REPLY_BYTES = 32_000_000
PROXY_SIGN_IN = "the proxy wants a sign-in. Write its address as http://USER:PASSWORD@HOST:PORT in HTTPS_PROXY"
_VERSION_QUERY = re.compile(r"(api-version=(\d{4}-\d\d-\d\d(-preview)?|preview|v1|latest))?")


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str
    secrets: Sequence[str] = ()  # what a client signed the request with


class Transport(Protocol):
    async def post(self, url: str, body: dict[str, Any], headers: dict[str, str]) -> Response: ...
    async def aclose(self) -> None: ...


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("A server's address must look like http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.fragment or not _VERSION_QUERY.fullmatch(parts.query):
        raise InputError(
            "A server's address is saved in the trace, so it cannot hold a key, or any query but ?api-version=. "
            "Use --api-key-env or --header."
        )
    return url.rstrip("/")


def proxy_for(url: str) -> str | None:
    """The system's proxy for an address. Calls to this computer never go by way of one."""
    parts = urlsplit(url)
    if parts.hostname in ("127.0.0.1", "localhost", "::1"):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxy = None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")


def proxy_secrets(url: str) -> list[str]:
    """The proxy's password, as it is written and as it is sent."""
    proxy = urlsplit(proxy_for(url) or "")
    sign_in = unquote(f"{proxy.username}:{proxy.password}")
    return [unquote(proxy.password), b64encode(sign_in.encode()).decode()] if proxy.password else []


def check_size(size: int) -> None:
    if size > MOST_REPLY_BYTES:
        raise CallError("cut_off", f"The reply is over the limit of {MOST_REPLY_BYTES:,} bytes.")


def no_reply(url: str, error: BaseException) -> CallError:
    """Says why, by the deepest cause. Addresses and what a server sent are left out, as they can hold secrets."""
    while error.__cause__ and not isinstance(error, aiohttp.ClientResponseError | aiohttp.ServerTimeoutError):
        error = error.__cause__
    if isinstance(error, aiohttp.ClientHttpProxyError):
        if error.status == 407:
            return CallError("unauthorized", f"HTTP 407: {PROXY_SIGN_IN}.")
        cause = f"the proxy answered HTTP {error.status}"
    elif isinstance(error, aiohttp.ClientResponseError):
        cause = "what it sent is not HTTP"
    elif isinstance(error, aiohttp.ServerDisconnectedError | ConnectionResetError):
        cause = "it closed the connection"
        if url.startswith("https"):
            cause += ", as a gateway does if it lacks a client certificate that it trusts (--client-cert)"
    else:
        cause = re.sub(r"\S+://\S+", "its address", str(error)) or type(error).__name__
    return CallError("unreachable", f"No reply from {urlsplit(url).netloc.rpartition('@')[2]}: {cause}.")


class Connection:
    """Open it inside the event loop. It follows no redirect and keeps no cookie, so a key stays where it was sent."""

    def __init__(self, url: str, access: Access = NO_ACCESS) -> None:
        trust: Any = access.tls() if url.startswith("https") else True
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4, ssl=trust),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=15),  # the runner times the whole call
            proxy=proxy_for(url),
        )

    async def send(self, url: str, data: Any, headers: Mapping[str, str], method: str = "POST") -> Response:
        body = bytearray()
        try:
            async with self.session.request(method, url, data=data, headers=headers, allow_redirects=False) as response:
                async for piece in response.content.iter_any():
                    body += piece
                    check_size(len(body))
        except (aiohttp.ClientError, OSError) as error:
            raise no_reply(url, error) from None
        return Response(response.status, response.headers, body.decode(errors="replace"))

    async def post(self, url: str, body: dict[str, Any], headers: dict[str, str]) -> Response:
        return await self.send(url, to_json(body), headers)

    async def aclose(self) -> None:
        await self.session.close()
