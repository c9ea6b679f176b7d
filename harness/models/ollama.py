"""Ollama, whose OpenAI route hides which weights answered and cuts long prompts without a word."""

import asyncio
import json
from contextlib import aclosing
from math import inf
from typing import Any
from urllib.parse import urlsplit

from harness.core.call import Reply
from harness.core.loop import run_blocking
from harness.core.model import CallError, Request
from harness.errors import InputError, unknown
from harness.hashing import digest
from harness.models.access import Access
from harness.models.connection import Connection
from harness.models.providers import Provider
from harness.models.remote import RemoteModel
from harness.text.keys import safe_error

_SMALLEST_DEFAULT_CONTEXT = 2048
_TEMPLATE_TOKENS = 64
_NO_LISTING = (CallError, TimeoutError, ValueError, LookupError, TypeError)


class OllamaModel(RemoteModel):
    def __init__(
        self, name: str, served_as: str, provider: Provider, url: str, key: str | None, access: Access
    ) -> None:
        if "://" not in url:  # OLLAMA_HOST may be a bare host, as for the ollama command
            url = f"http://{url}" if urlsplit(f"//{url}").port else f"http://{url}:11434"
        super().__init__(name, served_as, provider, url.replace("//0.0.0.0", "//127.0.0.1"), key, access)
        self.root = self.url.removesuffix(provider.path)
        self.tag = served_as if ":" in served_as.rpartition("/")[2] else f"{served_as}:latest"
        try:
            installed = run_blocking(self._models("/api/tags"))
        except _NO_LISTING as error:
            cause = safe_error(str(error), self.secrets) if isinstance(error, CallError) else "It lists no models."
            raise InputError(f"Ollama is not answering at {self.root}. Start it, or set OLLAMA_HOST. {cause}") from None
        if self.tag.lower() not in installed:
            raise InputError(f"{unknown('Ollama model', served_as, installed)} Or run: ollama pull {served_as}")
        self.identity["digest"] = installed[self.tag.lower()]["digest"]
        self.context: float | None = None
        self.fitting: set[str] = set()
        self.checking = asyncio.Lock()

    async def _models(self, route: str) -> dict[str, dict[str, Any]]:
        async with aclosing(Connection(self.root, self.access)) as connection, asyncio.timeout(15):
            response = await connection.send(self.root + route, None, self.signed_with(self.key), "GET")
        if response.status != 200:
            raise CallError("rejected", f"HTTP {response.status}: {response.text}")
        return {model["name"].lower(): model for model in json.loads(response.text)["models"] or ()}

    async def answer(self, request: Request, repeat: int) -> Reply:
        reply = await super().answer(request, repeat)
        reply.completion_id = None  # drawn from a thousand, so a shared one is no sign of a cache
        async with self.checking:
            context = self.context = self.context or await self._loaded_context()
            if (reply.prompt_tokens or 0) + (reply.completion_tokens or 0) > context:
                raise CallError("prompt_too_long", f"Prompt and answer outgrew Ollama's {context}-token context.")
            await self._check_fit(request["messages"], _SMALLEST_DEFAULT_CONTEXT if context == inf else context)
        return reply

    async def _loaded_context(self) -> float:
        """Ollama lists only local models that are loaded. No limit is known for the others."""
        try:
            return (await self._models("/api/ps"))[self.tag.lower()]["context_length"]
        except _NO_LISTING:
            return inf

    async def _check_fit(self, messages: list[dict[str, str]], context: float) -> None:
        """Ask the native route, which can refuse rather than cut, once for each prompt that might not fit."""
        most_tokens = sum(len((message["content"] or "").encode()) for message in messages) + _TEMPLATE_TOKENS
        if most_tokens > context and digest(messages) not in self.fitting:
            probe = {"messages": messages, "stream": False, "truncate": False, "options": {"num_predict": 1}}
            await self.post(f"{self.root}/api/chat", probe | {"model": self.tag})
            self.fitting.add(digest(messages))
