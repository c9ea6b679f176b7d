"""The one registry of models: from what a user wrote after `--model` to a Model."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.core.model import Client, Model, ModelChoice
from harness.core.plugins import PYTHON, users_function
from harness.errors import InputError, unknown
from harness.models.access import Access, Headers
from harness.models.providers import ANY_SERVER, PROVIDERS

_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "default")


class ModelSpec(NamedTuple):
    """A model written as KIND:WHICH, and the options that say how to reach it."""

    name: str
    kind: str
    which: str
    base_url: str | None
    api_key_env: str | None
    engine: dict[str, bool]
    concurrency: int | None
    access: Access


# Each imports its module when chosen: the HTTP client alone takes longer to load than a replay takes to run.
def _local(spec: ModelSpec) -> Model:
    from harness.models.local import LocalModel

    which = spec.which or "1.7b"
    return LocalModel(f"local:{Path(which).name.lower()}", which, spec.engine)


def _recorded(spec: ModelSpec) -> Model:
    from harness.models.recorded import RecordedModel

    return RecordedModel(spec.which, spec.engine, spec.concurrency)


def _python(spec: ModelSpec) -> Model:
    from harness.models.function import FunctionModel

    found = users_function(PYTHON + spec.which, also=(Client,))
    return _client(found, spec.access) if isinstance(found, Client) else FunctionModel(found)


def _client(client: Client, access: Access) -> Model:
    from harness.models.own_client import ClientModel

    return ClientModel(client, access)


def _service(spec: ModelSpec) -> Model:
    from harness.models.service import ServiceModel

    return ServiceModel(spec.which, spec.access)


def _remote(spec: ModelSpec) -> Model:
    from harness.models.ollama import OllamaModel
    from harness.models.remote import RemoteModel
    from harness.models.watsonx import WatsonxModel

    provider = PROVIDERS.get(spec.kind, ANY_SERVER)
    served_as = spec.name if provider is ANY_SERVER else spec.which
    if not served_as:
        raise InputError(f"Name the model: {spec.kind}:NAME.")
    url = spec.base_url or provider.address()
    if spec.api_key_env:
        key = os.environ.get(spec.api_key_env)
        if not key:  # the name is not echoed, in case it is the key itself
            raise InputError("--api-key-env takes the name of an environment variable, and that one is not set.")
    elif spec.base_url:
        key = None  # a provider's key never follows --base-url
    else:
        key = provider.key(is_needed=not (spec.access.headers or spec.access.certificate))
    if spec.base_url:
        provider = replace(provider, hosted=False)
    model_class = {"ollama": OllamaModel, "watsonx": WatsonxModel}.get(spec.kind, RemoteModel)
    return model_class(spec.name, served_as, provider, url, key, spec.access)


KINDS: dict[str, Callable[[ModelSpec], Model]] = {
    "local": _local,
    "recorded": _recorded,
    "python": _python,
    "service": _service,
    **dict.fromkeys(PROVIDERS, _remote),
}


def choose_model(
    choice: ModelChoice,
    *,
    base_url: str | None = None,
    api_key_env: str | None = None,
    header: Headers | None = None,
    client_cert: str | os.PathLike[str] | None = None,
    reasoning_effort: str | None = None,
    concurrency: int | None = None,
    flash_attention: bool = True,
    prompt_cache: bool = True,
) -> Model:
    engine = {"flash_attention": flash_attention, "prompt_cache": prompt_cache}
    access = Access.of(header, client_cert)
    if (base_url or api_key_env) and not isinstance(choice, str):
        raise InputError("--base-url and --api-key-env go with a model's name, not with a client or a function.")
    if isinstance(choice, Model):
        model = choice
    elif isinstance(choice, Client):
        model = _client(choice, access)
    elif callable(choice):
        from harness.models.function import FunctionModel

        model = FunctionModel(choice)
    else:
        kind, _, which = str(choice).strip().partition(":")
        make = _remote if base_url else KINDS.get(kind.lower())
        if not make:
            advice = "Write KIND:NAME, or give a server with --base-url."
            raise InputError(f"{unknown('kind of model', kind.lower(), KINDS)} {advice}")
        model = make(ModelSpec(choice, kind.lower(), which, base_url, api_key_env, engine, concurrency, access))
    if (header or client_cert or reasoning_effort) and model.access is not access:
        raise InputError(f"--header, --client-cert and --reasoning-effort are for a server, not for {model.name}.")
    if reasoning_effort:
        if model.name.startswith("service:"):
            raise InputError("Write the reasoning effort into the service's own body.")
        if reasoning_effort not in _EFFORTS:
            raise unknown("reasoning effort", reasoning_effort, _EFFORTS)
        model.identity["reasoning_effort"] = reasoning_effort
    if not model.engine and not all(engine.values()):
        raise InputError(
            f"Flash attention and the prompt cache belong to the embedded engine, not to {model.name}. "
            "Leave them on, or choose a built-in model such as local:135m."
        )
    model.concurrency = concurrency or model.concurrency
    return model
