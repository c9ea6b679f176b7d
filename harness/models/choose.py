"""From what a user wrote after `--model` to a Model."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.core.model import Model
from harness.errors import InputError, unknown
from harness.models.providers import ANY_SERVER, PROVIDERS

ModelChoice = str | Callable[..., Any] | Model


def choose_model(
    choice: ModelChoice,
    *,
    base_url: str | None = None,
    api_key_env: str | None = None,
    concurrency: int | None = None,
    flash_attention: bool = True,
    prompt_cache: bool = True,
) -> Model:
    engine = {"flash_attention": flash_attention, "prompt_cache": prompt_cache}
    model = _construct(choice, base_url, api_key_env, engine, concurrency)
    if not model.engine and not all(engine.values()):
        raise InputError(f"Flash attention and the prompt cache belong to the embedded engine, not to {model.name}.")
    model.concurrency = concurrency or model.concurrency
    return model


def _construct(
    choice: ModelChoice, base_url: str | None, api_key_env: str | None, engine: dict[str, bool], concurrency: int | None
) -> Model:
    # Each kind is imported when chosen: the HTTP client alone takes longer to load than a replay takes to run.
    if isinstance(choice, Model):
        return choice
    if callable(choice):
        from harness.models.function import FunctionModel

        return FunctionModel(choice)
    kind, _, which = str(choice).strip().partition(":")
    kind = kind.lower()
    if base_url or kind in PROVIDERS:
        return _remote(choice, kind, which, base_url, api_key_env)
    if kind == "recorded":
        from harness.models.recorded import RecordedModel

        return RecordedModel(which, engine, concurrency)
    if kind == "local":
        from harness.models.local import LocalModel

        which = which or "1.7b"
        return LocalModel(f"local:{Path(which).name.lower()}", which, engine)
    kinds = ["local", "recorded", *PROVIDERS]
    raise InputError(f"{unknown('kind of model', kind, kinds)} Write KIND:NAME, or give a server with --base-url.")


def _remote(name: str, kind: str, which: str, base_url: str | None, api_key_env: str | None) -> Model:
    from harness.models.ollama import OllamaModel
    from harness.models.remote import RemoteModel
    from harness.models.watsonx import WatsonxModel

    provider, served_as = (PROVIDERS[kind], which) if kind in PROVIDERS else (ANY_SERVER, name)
    if not served_as:
        raise InputError(f"Name the model: {kind}:NAME.")
    url = base_url or provider.address()
    if api_key_env:
        if not (key := os.environ.get(api_key_env)):
            # Not echoed, in case it is the key itself.
            raise InputError("--api-key-env takes the name of an environment variable, and that one is not set.")
    else:
        # A provider's key never follows --base-url to another server.
        key = None if base_url else provider.key()
    model_class = {"ollama": OllamaModel, "watsonx": WatsonxModel}.get(kind, RemoteModel)
    return model_class(name, served_as, provider, url, key)
