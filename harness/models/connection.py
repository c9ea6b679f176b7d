"""HTTP to a model's server.

This is aiohttp rather than the `openai` package, whose import and request building cost more CPU than all the rest of
a run, and which sends OpenAI's credentials from the environment to any address.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import aiohttp

from harness.core.model import CallError
from harness.errors import InputError

MOST_REPLY_BYTES = 32_000_000


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("A server's address must look like http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError("A server's address is saved in the trace, so it cannot hold a key. Use --api-key-env.")
    return url.rstrip("/")


def proxy_for(url: str) -> str | None:
    """The system's proxy for an address. Calls to this computer never go by way of one."""
    parts = urlsplit(url)
    if parts.hostname in ("127.0.0.1", "localhost", "::1"):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxy = None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")


class Connection:
    """Open it inside the event loop. It follows no redirect and keeps no cookie, so a key stays where it was sent."""

    def __init__(self, url: str) -> None:
        trust: Any = True
        if url.startswith("https"):
            import ssl

            import truststore

            trust = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # the system's roots, a bank's own among them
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
                    if len(body) > MOST_REPLY_BYTES:
                        raise CallError("cut_off", f"The reply is over the limit of {MOST_REPLY_BYTES:,} bytes.")
        except (aiohttp.ClientError, OSError) as error:
            # Only a failure to connect is quoted: the others can hold a proxy's password or what a server echoed.
            cause = (
                error.__cause__ or error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
            )
            raise CallError("unreachable", f"No reply from {urlsplit(url).netloc}: {cause}.") from None
        return Response(response.status, response.headers, body.decode(errors="replace"))

    async def aclose(self) -> None:
        await self.session.close()
