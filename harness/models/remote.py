"""A model behind an OpenAI-compatible server."""

import os
import re
from typing import Any

from harness.core.call import Reply
from harness.core.model import CallError, Model, Request
from harness.errors import InputError
from harness.hashing import to_json
from harness.models.connection import Connection, Response, checked_url
from harness.models.providers import Provider
from harness.models.replies import came_from_cache, failure_status, read_reply, requested_wait
from harness.text.keys import redact, safe_error

_OPTIONAL_SETTINGS = ("temperature", "seed", "top_p", "logprobs", "response_format")
_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_UNSUPPORTED = re.compile(
    r"unsupported|not support|deprecated|unknown|unrecogni[sz]ed|not (allowed|permitted|enabled|available)|"
    r"invalid schema|cannot (both )?be|only the default",
    re.IGNORECASE,
)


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
        self.headers = {"Content-Type": "application/json", "User-Agent": "driftlab"}
        if provider.header_variables and self.url == provider.address().rstrip("/"):
            own = {header: os.environ.get(variable) for header, variable in provider.header_variables.items()}
            self.headers |= {header: value.strip() for header, value in own.items() if value}
        self.connection: Connection | None = None

    async def open(self) -> None:
        self.connection = Connection(self.url)

    async def close(self) -> None:
        if self.connection:
            await self.connection.aclose()

    def signed_with(self, token: str) -> dict[str, str]:
        return self.headers | {"Authorization": f"Bearer {token}"} if token else self.headers

    def body(self, request: Request) -> dict[str, Any]:
        body = {self.token_cap if name == "max_tokens" else name: value for name, value in request.items()}
        for name in self.withheld:
            body.pop(name, None)
        if "logprobs" not in body:
            body.pop("top_logprobs", None)
        return body | {"model": self.identity["name"]}

    async def answer(self, request: Request, repeat: int) -> Reply:
        body = self.body(request)
        _, headers, text = await self.post(self.url + self.route, body)
        try:
            reply = read_reply(redact(text, self.secrets))
        except ValueError:
            raise CallError("bad_reply", safe_error(f"Not a chat completion: {text}", self.secrets)) from None
        reply.cached = came_from_cache(headers)
        # A word is at least one token, so far fewer tokens than words means that the server dropped some.
        read = reply.prompt_tokens or 0
        if read >= 256:
            words = sum(len((message["content"] or "").split()) for message in request["messages"])
            if words > 1.2 * read:
                raise CallError("prompt_too_long", f"The server read only {read} tokens of a {words}-word prompt.")
        return reply

    async def post(self, url: str, body: dict[str, Any], token: str | None = None) -> Response:
        assert self.connection
        response = await self.connection.send(url, to_json(body), self.signed_with(token or self.key))
        if 200 <= response.status < 300:
            return response
        status = failure_status(response.status, response.text)
        message = safe_error(f"HTTP {response.status}: {response.text}", self.secrets)
        if status == "rejected" and _UNSUPPORTED.search(message) and self._do_without(message, body):
            raise CallError("setting_rejected", message, wait=0)
        raise CallError(status, message, requested_wait(response.headers))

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
