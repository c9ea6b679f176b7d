"""watsonx.ai, which has its own route and trades the key for a short-lived token."""

import asyncio
import json
import os
import time
from contextlib import aclosing
from typing import Any

from harness.core.model import CallError, Request
from harness.errors import InputError
from harness.models.connection import Connection, Response, checked_url
from harness.models.providers import Provider
from harness.models.remote import RemoteModel
from harness.models.replies import failure_status
from harness.text.keys import safe_error

_IAM_URL = "https://iam.cloud.ibm.com/identity/token"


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

    async def post(self, url: str, body: dict[str, Any], token: str | None = None) -> Response:
        async with self.renewing:
            if self.key and time.time() >= self.renew_at:
                await self._renew()
        sent = self.token
        try:
            return await super().post(url, body, sent)
        except CallError as error:
            if not (self.key and "authentication_token_expired" in str(error)):
                raise
            if sent == self.token:  # or another call has renewed it already
                self.renew_at = 0
            raise CallError("token_expired", str(error), wait=0) from None

    async def _renew(self) -> None:
        form = {"apikey": self.key, "grant_type": "urn:ibm:params:oauth:grant-type:apikey"}
        async with aclosing(Connection(self.iam_url)) as connection:
            response = await connection.send(self.iam_url, form, {"Accept": "application/json"})
        if response.status != 200:
            status = failure_status(response.status, response.text)
            message = safe_error(f"IBM Cloud gave no token: HTTP {response.status} {response.text}", self.secrets)
            raise CallError("unauthorized" if status == "rejected" else status, message)
        try:
            grant = json.loads(response.text)
            self.token, lifetime = str(grant["access_token"]), float(grant.get("expires_in", 3600))
        except (ValueError, LookupError, TypeError):
            raise CallError("bad_reply", "IBM Cloud's reply holds no token.") from None
        self.secrets.append(self.token)
        self.renew_at = time.time() + 0.75 * lifetime
