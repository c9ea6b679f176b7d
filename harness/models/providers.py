"""The table of known providers."""

import os
from dataclasses import dataclass, field
from urllib.parse import quote

from harness.errors import InputError


@dataclass(frozen=True)
class Provider:
    url: str | None  # None when each user has an address of their own
    url_variable: str
    path: str  # what follows the address, unless the address already ends with it
    key_variables: tuple[str, ...] = ()
    key_required: bool = True
    token_cap: str = "max_tokens"
    unsupported: tuple[str, ...] = ()  # settings that it ignores or rejects, and so is not sent
    caveats: dict[str, str] = field(default_factory=dict)  # settings that are sent but may do nothing
    hosted: bool = True  # reached through the `openai` package
    needs_strict: bool = False  # to enforce a schema
    most_temperature: float = 2
    is_azure: bool = False

    def address(self) -> str:
        url = os.environ.get(self.url_variable, "").strip() or self.url
        if not url:
            raise InputError(f"Set {self.url_variable} to the provider's address.")
        return url

    def api_address(self, address: str, model: str, query: str) -> str:
        """Azure's dated versions of the API have an address for each deployment."""
        if self.is_azure and "/deployments/" in address:
            return address
        if self.is_azure and query.startswith("api-version=2") and not address.endswith(self.path):
            return f"{address.removesuffix('/openai')}/openai/deployments/{quote(model, safe='')}"
        return address.removesuffix(self.path) + self.path

    def signature(self, key: str) -> dict[str, str]:
        """Those versions also take a key, unlike an Entra token, only as api-key."""
        is_azure_key = self.is_azure and key.count(".") != 2 and key != os.environ.get("AZURE_OPENAI_AD_TOKEN")
        return {"authorization": f"Bearer {key}"} | ({"api-key": key} if is_azure_key else {})

    def key(self, is_needed: bool = True) -> str | None:
        key = next(filter(None, map(os.environ.get, self.key_variables)), None)
        if not key and self.key_required and is_needed:
            names = " or ".join(self.key_variables)
            raise InputError(f"Set {names} to your key, or use a model that needs none: local:135m.")
        return key


_BEST_EFFORT = {"seed": "best effort at this provider"}

PROVIDERS = {
    "anthropic": Provider(
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        "/v1",
        ("ANTHROPIC_API_KEY",),
        unsupported=("seed", "logprobs", "response_format"),
        most_temperature=1,
    ),
    "azure": Provider(
        None,
        "AZURE_OPENAI_ENDPOINT",
        "/openai/v1",
        ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
        is_azure=True,
        needs_strict=True,
        token_cap="max_completion_tokens",
        caveats=_BEST_EFFORT,
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        "/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        caveats={"temperature": "reportedly ignored by recent Gemini models"},
    ),
    "groq": Provider(
        "https://api.groq.com",
        "GROQ_BASE_URL",
        "/openai/v1",
        ("GROQ_API_KEY",),
        token_cap="max_completion_tokens",
        unsupported=("logprobs",),
        needs_strict=True,
        caveats=_BEST_EFFORT | {"temperature": "this provider turns 0 into 1e-8"},
    ),
    "ollama": Provider("http://127.0.0.1:11434", "OLLAMA_HOST", "/v1", key_required=False, hosted=False),
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_BASE_URL",
        "",
        ("OPENAI_API_KEY",),
        needs_strict=True,
        token_cap="max_completion_tokens",
        caveats=_BEST_EFFORT,
    ),
    "vllm": Provider(
        "http://127.0.0.1:8000", "VLLM_BASE_URL", "/v1", ("VLLM_API_KEY",), key_required=False, hosted=False
    ),
    "watsonx": Provider(None, "WATSONX_URL", "/ml/v1", ("WATSONX_API_KEY", "WATSONX_APIKEY"), key_required=False),
}

ANY_SERVER = Provider(None, "", "", key_required=False, hosted=False)
