"""A model reached with a client of the `openai` package that the user has set up."""

import openai

from harness.core.model import Client
from harness.errors import InputError
from harness.models.access import Access
from harness.models.providers import ANY_SERVER, PROVIDERS
from harness.models.remote import RemoteModel
from harness.models.sdk import SdkConnection


def client(client: openai.OpenAI | openai.AsyncOpenAI, model: str) -> Client:
    """A model reached with your own `openai` client, sync or async, and so with its sign-in, proxy and certificates."""
    if not (isinstance(client, openai.OpenAI | openai.AsyncOpenAI) and isinstance(model, str) and model):
        raise InputError('Give a client of the openai package and a model\'s name: harness.client(OpenAI(), "NAME").')
    return Client(client, model)


class ClientModel(RemoteModel):
    def __init__(self, choice: Client, access: Access) -> None:
        if access.certificate:
            raise InputError("Give the certificate to your client's own http_client, not to client_cert.")
        self.sdk = choice.sdk
        url = str(self.sdk.base_url.copy_with(userinfo=b"", query=None))
        is_azure = isinstance(self.sdk, openai.AzureOpenAI | openai.AsyncAzureOpenAI)
        known = [one for one in PROVIDERS.values() if one.hosted and one.url and url.startswith(one.url)]
        provider = PROVIDERS["azure"] if is_azure else next(iter(known), ANY_SERVER)
        super().__init__(str(choice), choice.model, provider, url, None, access)
        self.identity["endpoint"] = url.rstrip("/")
        self.headers = access.headers
        self.url, self.query = "", ""  # the client adds its own address to the route

    async def open(self) -> None:
        self.connection = SdkConnection(self.sdk, self.concurrency, is_ours=False)
