"""Send through the `openai` package: to a hosted provider, or with a client that the user has set up."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import httpx2
import openai

from harness.core.model import CallError
from harness.models.access import Access
from harness.models.connection import Response, check_size, no_reply, proxy_for
from harness.models.providers import PROVIDERS, Provider

_ORDINARY_HEADER = re.compile("host|accept|content-|connection|user-agent|x-stainless-")


class SdkConnection:
    """Only sends. The runner retries, and the reply is read as on the light route."""

    def __init__(self, sdk: openai.OpenAI | openai.AsyncOpenAI, concurrency: int, is_ours: bool) -> None:
        self.sdk = sdk
        self.is_ours = is_ours
        self.threads = ThreadPoolExecutor(concurrency)

    async def post(self, url: str, body: dict[str, Any], headers: dict[str, str]) -> Response:
        options: Any = {"max_retries": 0, "follow_redirects": False, "security": {"bearer_auth": True}}
        options["headers"] = {"authorization": openai.omit} | headers if self.is_ours else headers
        post: Any = partial(self.sdk.post, url, body=body, cast_to=httpx2.Response, options=options)
        try:
            if isinstance(self.sdk, openai.AsyncOpenAI):
                response = await post()
            else:
                response = await asyncio.get_running_loop().run_in_executor(self.threads, post)
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            raise no_reply(str(error.request.url), error) from None
        except Exception as error:  # a user's token provider may raise anything
            raise CallError("unauthorized", f"The client sent nothing: {type(error).__name__}: {error}") from None
        check_size(len(response.content))
        sent = [value for name, value in response.request.headers.items() if not _ORDINARY_HEADER.match(name)]
        # An error's request comes with its key blanked out. `safe_error` knows a token by its shape.
        secrets = [self.sdk.api_key, *(value.rpartition(" ")[2] for value in sent)]
        return Response(response.status_code, response.headers, response.content.decode(errors="replace"), secrets)

    async def aclose(self) -> None:
        self.threads.shutdown(wait=False, cancel_futures=True)
        if self.is_ours and isinstance(self.sdk, openai.AsyncOpenAI):
            await self.sdk.close()


class _ForAnotherProvider(openai.AsyncOpenAI):
    """The package's default headers hold OpenAI's organisation, project and OPENAI_CUSTOM_HEADERS."""

    @property
    def default_headers(self) -> dict[str, Any]:
        return {"Accept": "application/json"}


def connect(url: str, provider: Provider, access: Access) -> SdkConnection:
    http = openai.DefaultAioHttpClient(
        verify=access.tls() if url.startswith("https") else False,
        proxy=proxy_for(url),
        trust_env=False,  # or calls to this computer would go by way of the proxy
        limits=httpx2.Limits(max_connections=None, keepalive_expiry=4),
    )
    kind = openai.AsyncOpenAI if provider is PROVIDERS["openai"] else _ForAnotherProvider
    timeout = httpx2.Timeout(None, connect=15)  # the runner times the whole call
    # Each request carries its own key. Without a stand-in, the package would send OPENAI_API_KEY.
    return SdkConnection(kind(api_key="-", base_url=url, http_client=http, timeout=timeout), 1, is_ours=True)
