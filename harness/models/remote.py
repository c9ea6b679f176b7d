"""A model behind an OpenAI-compatible server. Both routes build their requests and read their replies here."""

import re
from typing import Any

from harness.core.call import Reply, is_at_token_limit
from harness.core.model import CallError, Model, Request
from harness.errors import InputError
from harness.models.access import NO_ACCESS, Access
from harness.models.connection import PROXY_SIGN_IN, Connection, Response, Transport, checked_url, proxy_secrets
from harness.models.providers import Provider
from harness.models.replies import came_from_cache, failure_status, read_reply, requested_wait, spoilt_reply
from harness.models.strict import strict_format
from harness.text.keys import is_a_word, redact, safe_error

_OPTIONAL_SETTINGS = ("temperature", "seed", "top_p", "logprobs", "response_format", "reasoning_effort")
_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_UNSUPPORTED = re.compile(
    r"unsupported|not support|deprecated|unknown|unrecogni[sz]ed|not (allowed|permitted|enabled|available)|"
    r"invalid (json )?schema|cannot (both )?be|only the default",
    re.IGNORECASE,
)
_ABOUT_THE_CAP = re.compile("max_tokens|max_completion_tokens|in the completion")
_REJECTED = "rejected by the provider, so its default applied"


class RemoteModel(Model):
    route = "/chat/completions"
    rooms: tuple[int, ...] = (4096, 32_768)  # tokens for thinking, added to the cap when a model is seen to need them

    def __init__(
        self, name: str, served_as: str, provider: Provider, url: str, key: str | None, access: Access = NO_ACCESS
    ) -> None:
        address, _, query = checked_url(url).partition("?")
        self.url = provider.api_address(address.rstrip("/").removesuffix(self.route), served_as, query)
        self.query = f"?{query}" if query else ""
        super().__init__(name, {"name": served_as, "endpoint": self.url + self.query})
        self.key = (key or "").strip()
        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError("The key holds characters that no key has. Copy it again.")
        if access.certificate and not self.url.startswith("https"):
            raise InputError("A client certificate needs an https:// address.")
        self.access = access
        self.secrets = [self.key, *access.secrets, *proxy_secrets(self.url)]
        self.withheld = set(provider.unsupported)
        self.ignored = provider.caveats | dict.fromkeys(provider.unsupported, "not supported by this provider")
        self.provider = provider
        self.token_cap = provider.token_cap
        self.sends_strict = provider.needs_strict
        self.room = 0
        self.headers = {"content-type": "application/json", "user-agent": "driftlab"} | access.headers
        self.connection: Transport | None = None

    async def open(self) -> None:
        if self.provider.hosted:
            from harness.models.sdk import connect  # it takes longer to load than a thousand light calls

            self.connection = connect(self.url, self.provider, self.access)
        else:
            self.connection = Connection(self.url, self.access)

    async def close(self) -> None:
        if self.connection:
            await self.connection.aclose()

    def signed_with(self, token: str) -> dict[str, str]:
        return self.provider.signature(token) | self.headers if token else self.headers

    def body(self, request: Request) -> dict[str, Any]:
        body = request.get("extra_body", {}) | {name: value for name, value in request.items() if name != "extra_body"}
        if "reasoning_effort" in self.identity:
            body["reasoning_effort"] = self.identity["reasoning_effort"]
        for name in self.withheld:
            body.pop(name, None)
        if "max_tokens" in body:
            body[self.token_cap] = body.pop("max_tokens") + self.room
        if "logprobs" not in body:
            body.pop("top_logprobs", None)
        if self.sends_strict and "response_format" in body:
            body["response_format"] = strict_format(body["response_format"]) or body["response_format"]
        return body | {"model": self.identity["name"]}

    def delivered(self, request: Request) -> tuple[Request, dict[str, str]]:
        notes = {}
        if self.room and "max_tokens" in request:
            notes["max_tokens"] = f"raised by {self.room:,}, as the model thinks first"
        if request.get("temperature", 0) > self.provider.most_temperature:
            notes["temperature"] = f"this provider caps it at {self.provider.most_temperature:g}"
        has_schema = self.provider.needs_strict and "response_format" in request
        if has_schema and not (self.sends_strict and strict_format(request["response_format"])):
            notes["response_format"] = "sent without `strict`, so this provider does not enforce it"
        asked = request | self.identity  # which holds the reasoning effort
        return request, notes | {name: why for name, why in self.ignored.items() if name in asked}

    async def answer(self, request: Request, repeat: int) -> Reply:
        body, room = self.body(request), self.room
        response = await self.post(self.url + self.route + self.query, body)
        secrets = [one for one in (*self.secrets, *response.secrets) if one == self.key or not is_a_word(one)]
        text = redact(response.text, dict.fromkeys(secrets))
        try:
            reply, thought = read_reply(text) if response.status < 300 else spoilt_reply(text, request)
        except ValueError:
            raise CallError("bad_reply", self._quoted("Not a chat completion", response)) from None
        more_room = next((size for size in self.rooms if size > room), None)
        if more_room and thought > room and is_at_token_limit(reply) and body.keys() & _OTHER_CAP.keys():
            self.room = max(self.room, more_room)
            raise CallError("thinking", f"Thinking used up the cap, so it is raised by {self.room:,} tokens.", wait=0)
        reply.cached = came_from_cache(response.headers)
        # A word is at least one token, so far fewer tokens than words means that the server dropped some.
        read = reply.prompt_tokens or 0
        if read >= 256:
            words = sum(len((message["content"] or "").split()) for message in request["messages"])
            if words > 1.2 * read:
                raise CallError("prompt_too_long", f"The server read only {read} tokens of a {words}-word prompt.")
        return reply

    async def post(self, url: str, body: dict[str, Any], token: str | None = None) -> Response:
        """Raises CallError unless the model replied, well or badly."""
        assert self.connection
        try:
            response = await self.connection.post(url, body, self.signed_with(token or self.key))
        except CallError as error:
            raise CallError(error.status, safe_error(str(error), self.secrets)) from None
        status = "ok" if 200 <= response.status < 300 else failure_status(response.status, response.text)
        if status in ("ok", "spoilt"):
            return response
        message = self._quoted(f"HTTP {response.status}", response)
        if status in ("rejected", "prompt_too_long") and self._do_without(response.text[:2000].lower(), body):
            raise CallError("setting_rejected", message, wait=0)
        raise CallError(status, message, requested_wait(response.headers, response.text))

    def _quoted(self, lead: str, response: Response) -> str:
        said = PROXY_SIGN_IN if response.status == 407 else response.text
        return safe_error(f"{lead}: {said}", [*self.secrets, *response.secrets])

    def _do_without(self, message: str, body: dict[str, Any]) -> bool:
        """Stop sending the setting that an error names first. True if there was one."""
        named = re.findall("|".join((*_OPTIONAL_SETTINGS, *_OTHER_CAP)), message)
        setting = next((name for name in named if name in body and _UNSUPPORTED.search(message)), None)
        is_strict = body.get("response_format", {}).get("json_schema", {}).get("strict")
        is_about_the_cap = _ABOUT_THE_CAP.search(message)
        if is_strict and (setting == "response_format" or "strict" in message):
            self.sends_strict = False
        elif self.room and self.token_cap in body and setting not in _OPTIONAL_SETTINGS and is_about_the_cap:
            self._withhold("max_tokens")  # the room is more than the server has, so let it give what it can
        elif setting in _OTHER_CAP:
            self.token_cap = _OTHER_CAP[setting]
        elif setting:
            self._withhold(setting)
        else:
            return False
        return True

    def _withhold(self, setting: str) -> None:
        self.withheld.add(setting)
        self.ignored = self.ignored | {setting: _REJECTED}
