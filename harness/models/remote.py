"""A model behind an OpenAI-compatible server."""

import os
import re
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from harness.errors import InputError
from harness.models.base import CallError, Model, Reply, Request, redact, safe_error
from harness.models.providers import PROVIDERS, Provider
from harness.models.replies import failure_status, read_reply, requested_wait

_OPTIONAL_SETTINGS = ("temperature", "seed", "top_p", "logprobs", "response_format")
_OPENAI_HEADERS = ["OpenAI-Organization", "OpenAI-Project"]
_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_UNSUPPORTED = re.compile(
    r"unsupported|not support|deprecated|unknown|unrecogni[sz]ed|not (allowed|permitted|enabled|available)|"
    r"invalid schema|cannot (both )?be|only the default",
    re.IGNORECASE,
)


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("A server's address must look like http://localhost:8000/v1.")
    if parts.username or parts.query:
        raise InputError("A server's address is saved in the trace, so it cannot hold a key. Use --api-key-env.")
    return url.rstrip("/")


def is_loopback(url: str) -> bool:
    """Calls to this machine must not go by way of a proxy."""
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


class RemoteModel(Model):
    route = "/chat/completions"

    def __init__(self, name: str, served_as: str, provider: Provider, url: str, key: str | None) -> None:
        self.url = checked_url(url).removesuffix(provider.path) + provider.path
        super().__init__(name, {"name": served_as, "endpoint": self.url})
        self.key = (key or "").strip()
        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError("The key holds characters that no key has. Copy it again.")
        self.secrets = [self.key]
        self.withheld = set(provider.unsupported)
        self.ignored = provider.caveats | dict.fromkeys(provider.unsupported, "not supported by this provider")
        self.provider = provider
        self.token_cap = provider.token_cap
        self.client: openai.AsyncOpenAI | None = None

    async def open(self) -> None:
        # The SDK would send OpenAI's own credentials from the environment to any server.
        ambient = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")]
        is_openai = self.provider is PROVIDERS["openai"] and self.url == self.provider.address().rstrip("/")
        foreign = [] if is_openai else ambient + _OPENAI_HEADERS
        headers: dict[str, Any] = {name: openai.Omit() for name in foreign if name and name.lower() != "authorization"}
        self.client = openai.AsyncOpenAI(
            base_url=self.url,
            api_key="none",
            default_headers=headers | {"Authorization": "Bearer none"},
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=15),  # the runner times the whole call
            http_client=openai.DefaultAioHttpClient(
                follow_redirects=False,
                trust_env=not is_loopback(self.url),
                limits=httpx2.Limits(max_connections=self.concurrency, keepalive_expiry=4),
            ),
        )

    async def close(self) -> None:
        if self.client:
            await self.client.close()

    async def bearer(self) -> str:
        return self.key or "none"

    def body(self, request: Request) -> dict[str, Any]:
        body = {self.token_cap if name == "max_tokens" else name: value for name, value in request.items()}
        for name in self.withheld:
            body.pop(name, None)
        if "logprobs" not in body:
            body.pop("top_logprobs", None)
        return body | {"model": self.identity["name"]}

    async def answer(self, request: Request, repeat: int) -> Reply:
        body = self.body(request)
        text = await self.post(self.route, body)
        try:
            reply = read_reply(redact(text, self.secrets))
        except ValueError:
            raise CallError("bad_reply", safe_error(f"Not a chat completion: {text}", self.secrets)) from None
        # A word is at least one token, so far fewer tokens than words means that the server dropped some.
        read = reply.prompt_tokens or 0
        if read >= 256:
            words = sum(len(message["content"].split()) for message in request["messages"])
            if words > 1.2 * read:
                raise CallError("prompt_too_long", f"The server read only {read} tokens of a {words}-word prompt.")
        return reply

    async def post(self, route: str, body: dict[str, Any]) -> str:
        assert self.client
        headers = {"Authorization": f"Bearer {await self.bearer()}"}
        try:
            response = await self.client.post(route, cast_to=httpx2.Response, body=body, options={"headers": headers})
        except openai.APIStatusError as error:
            raise self.failure(error.response, body) from None
        except (openai.APIConnectionError, httpx2.TransportError) as error:
            cause = safe_error(str(error.__cause__ or error), self.secrets)
            raise CallError("unreachable", f"No reply from {self.url}: {cause}") from None
        return response.content.decode(errors="replace")

    def failure(self, response: httpx2.Response, body: dict[str, Any]) -> CallError:
        status = failure_status(response.status_code, response.text)
        message = safe_error(f"HTTP {response.status_code}: {response.text}", self.secrets)
        if status == "rejected" and _UNSUPPORTED.search(message) and self._do_without(message, body):
            return CallError("setting_rejected", message, wait=0)
        return CallError(status, message, requested_wait(response.headers))

    def _do_without(self, message: str, body: dict[str, Any]) -> bool:
        """Stop sending the setting that an error names first. True if there was one."""
        named = re.findall("|".join((*_OPTIONAL_SETTINGS, *_OTHER_CAP)), message.lower())
        setting = next((name for name in named if name in body), None)
        if setting in _OTHER_CAP:
            self.token_cap = _OTHER_CAP[setting]
        elif setting:
            self.withheld.add(setting)
            self.ignored = self.ignored | {setting: "rejected by the provider, so its default applied"}
        return setting is not None
