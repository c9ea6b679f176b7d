"""watsonx.ai, which has its own route and trades the key for a short-lived token."""

import asyncio
import json
import os
import time
from contextlib import aclosing
from typing import Any
from urllib.parse import urlsplit

from harness.core.model import CallError, Request
from harness.errors import InputError
from harness.models.access import Access
from harness.models.connection import Connection, Response, checked_url
from harness.models.providers import Provider
from harness.models.remote import RemoteModel
from harness.models.replies import failure_status
from harness.text.keys import safe_error

_IAM_URL = "https://iam.cloud.ibm.com/identity/token"


class WatsonxModel(RemoteModel):
    route = "/text/chat"

    def __init__(
        self, name: str, served_as: str, provider: Provider, url: str, key: str | None, access: Access
    ) -> None:
        super().__init__(name, served_as, provider, url, key, access)
        self.query = "?version=2026-11-12"
        own_address = url == os.environ.get(provider.url_variable, "").strip()
        self.token = os.environ.get("WATSONX_TOKEN", "") if own_address and not key else ""
        if not (key or self.token or access.headers):
            raise InputError("Set WATSONX_API_KEY (or WATSONX_TOKEN) and WATSONX_URL.")
        project, space = os.environ.get("WATSONX_PROJECT_ID"), os.environ.get("WATSONX_SPACE_ID")
        self.scope = {"project_id": project} if project else {"space_id": space}
        if not (project or space):
            raise InputError("Set WATSONX_PROJECT_ID or WATSONX_SPACE_ID.")
        self.iam_url = os.environ.get("WATSONX_IAM_URL")
        if not self.iam_url and str(urlsplit(self.url).hostname).endswith(".cloud.ibm.com"):
            self.iam_url = _IAM_URL
        self.iam_url = self.iam_url and checked_url(self.iam_url)
        self.username = os.environ.get("WATSONX_USERNAME")
        if key and not (self.iam_url or self.username):
            raise InputError(
                "That address is not IBM Cloud's, so its key is not sent there. For watsonx.ai on premises, set "
                "WATSONX_USERNAME. For a gateway to IBM Cloud, set WATSONX_IAM_URL."
            )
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

    async def _sign_in(self) -> Response:
        """The gateway's headers and certificate go only to the model's own address."""
        if self.iam_url:
            form = {"apikey": self.key, "grant_type": "urn:ibm:params:oauth:grant-type:apikey"}
            async with aclosing(Connection(self.iam_url)) as connection:
                return await connection.send(self.iam_url, form, {"Accept": "application/json"})
        url = self.url.removesuffix(self.provider.path) + "/icp4d-api/v1/authorize"
        async with aclosing(Connection(url, self.access)) as connection:
            return await connection.post(url, {"username": self.username, "api_key": self.key}, self.headers)

    async def _renew(self) -> None:
        response = await self._sign_in()
        if response.status != 200:
            status = failure_status(response.status, response.text)
            message = safe_error(f"The sign-in gave no token: HTTP {response.status} {response.text}", self.secrets)
            raise CallError("unauthorized" if status == "rejected" else status, message)
        try:
            grant = json.loads(response.text)
            lifetime = float(grant.get("expires_in", 3600))
            self.token = str(grant.get("token") or grant["access_token"])
        except (ValueError, LookupError, TypeError, AttributeError):
            raise CallError("bad_reply", "The sign-in's reply holds no token.") from None
        self.secrets.append(self.token)
        self.renew_at = time.time() + 0.75 * lifetime
