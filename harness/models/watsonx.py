"""watsonx.ai, which has its own route and trades the key for a short-lived token."""

import asyncio
import os
import time
from contextvars import ContextVar
from typing import Any

import httpx2

from harness.errors import InputError
from harness.models.base import CallError, Request, safe_error
from harness.models.providers import Provider
from harness.models.remote import RemoteModel, checked_url, is_loopback
from harness.models.replies import failure_status

_IAM_URL = "https://iam.cloud.ibm.com/identity/token"
_SENT_TOKEN: ContextVar[str] = ContextVar("sent_token")


class WatsonxModel(RemoteModel):
    route = "/text/chat?version=2026-11-12"

    def __init__(self, name: str, served_as: str, provider: Provider, url: str, key: str | None) -> None:
        super().__init__(name, served_as, provider, url, key)
        own_address = url == os.environ.get(provider.url_variable, "").strip()
        self.token = os.environ.get("WATSONX_TOKEN", "") if own_address and not key else ""
        if not (key or self.token):
            raise InputError("Set WATSONX_API_KEY (or WATSONX_TOKEN) and WATSONX_URL.")
        scopes = [(scope, os.environ.get(f"WATSONX_{scope.upper()}")) for scope in ("project_id", "space_id")]
        self.scope = dict([(scope, value) for scope, value in scopes if value][:1])
        if not self.scope:
            raise InputError("Set WATSONX_PROJECT_ID or WATSONX_SPACE_ID.")
        self.iam_url = checked_url(os.environ.get("WATSONX_IAM_URL") or _IAM_URL)
        self.secrets.append(self.token)
        self.renew_at = 0.0
        self.renewing = asyncio.Lock()

    def body(self, request: Request) -> dict[str, Any]:
        body = super().body(request)
        body["model_id"] = body.pop("model")
        return body | self.scope

    async def bearer(self) -> str:
        async with self.renewing:
            if self.key and time.time() >= self.renew_at:
                await self._renew()
        _SENT_TOKEN.set(self.token)
        return self.token

    async def _renew(self) -> None:
        form = {"apikey": self.key, "grant_type": "urn:ibm:params:oauth:grant-type:apikey"}
        try:
            async with httpx2.AsyncClient(trust_env=not is_loopback(self.iam_url), timeout=30) as client:
                response = await client.post(self.iam_url, data=form)
            grant = response.raise_for_status().json()
            self.token, lifetime = grant["access_token"], float(grant.get("expires_in", 3600))
        except httpx2.HTTPStatusError:
            status = failure_status(response.status_code, response.text)
            message = safe_error(f"IBM Cloud gave no token: HTTP {response.status_code} {response.text}", self.secrets)
            raise CallError("unauthorized" if status == "rejected" else status, message) from None
        except (httpx2.HTTPError, ValueError, KeyError, TypeError) as error:
            raise CallError("unreachable", safe_error(f"IBM Cloud gave no token: {error!r}", self.secrets)) from None
        self.secrets.append(self.token)
        self.renew_at = time.time() + 0.75 * lifetime

    def failure(self, response: httpx2.Response, body: dict[str, Any]) -> CallError:
        error = super().failure(response, body)
        if self.key and "authentication_token_expired" in response.text:
            if _SENT_TOKEN.get() == self.token:  # or another call has renewed it already
                self.renew_at = 0
            return CallError("token_expired", str(error), wait=0)
        return error
