"""Which models the user has, and which of them is the default."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import anyio

from kodine.config.model_names import named_models
from kodine.config.schema import Settings
from kodine.config.services import MAIN_PROVIDERS, SERVICES, Service
from kodine.errors import NoModelError
from kodine.providers.clouds import is_meant_by_variables
from kodine.providers.discovery import Discovery
from kodine.providers.endpoints import (
    Endpoint,
    find_endpoint,
    model_settings,
    provider_settings,
    split_model,
)


@dataclass(frozen=True)
class ModelChoice:
    id: str
    """As `provider/model`."""
    name: str


class Catalog:
    """Lists models from the configuration, the keys that are set and the servers that answer."""

    def __init__(self, discovery: Discovery) -> None:
        self._discovery = discovery

    async def default_model(self, settings: Settings) -> str:
        if settings.model:
            return settings.model
        if local := await self._ollama_default(settings):
            return local
        models = [*_declared_models(settings), *_suggested_models(settings)]
        # An entry that needs no address only since its service was built in must not take a
        # user's conversations away from the model that they had.
        models.sort(key=lambda model: not _is_main_or_has_address(settings, model))
        for model in models:
            if usable_endpoint(settings, split_model(model)[0]):
                return model
        local_servers = _local_servers(settings)
        if served := await self._served_models(settings, local_servers, is_thorough=False):
            return served[0]
        raise NoModelError(_how_to_set_a_model(settings))

    async def usable(self, settings: Settings, ask_servers: bool) -> list[ModelChoice]:
        named = named_models(settings)
        ids = [*named, *_declared_models(settings)]
        if ollama := usable_endpoint(settings, "ollama"):
            ids += [f"ollama/{name}" for name in await self._discovery.ollama_models(ollama)]
        ids += _suggested_models(settings)
        # Other programs use the same ports, so a picker tries those only when it would be empty.
        local = _local_servers(settings, is_detecting=ask_servers or not ids)
        asked = [*settings.provider, *local, *_services_without_suggestions(settings)]
        ids += await self._served_models(settings, asked, is_thorough=ask_servers)
        return [
            ModelChoice(model, _display_name(settings, model))
            for model in dict.fromkeys(ids)
            if usable_endpoint(settings, split_model(model)[0])
        ]

    async def served(self, settings: Settings, provider: str) -> list[str]:
        if (endpoint := usable_endpoint(settings, provider)) is None:
            return []
        if endpoint.api == "ollama" and (names := await self._discovery.ollama_models(endpoint)):
            return names
        return list(await self._discovery.served_models(endpoint))

    async def _ollama_default(self, settings: Settings) -> str | None:
        endpoint = usable_endpoint(settings, "ollama")
        if endpoint is None:
            return None
        names = await self._discovery.ollama_models(endpoint)
        for name in names:  # the newest first
            described = await self._discovery.ollama_model(endpoint, name)
            if described is None or described.can("tools"):
                return f"ollama/{name}"
        return None

    async def _served_models(
        self, settings: Settings, providers: list[str], *, is_thorough: bool
    ) -> list[str]:
        served: dict[str, list[str]] = {provider: [] for provider in providers}
        hosted = [service.id for service in SERVICES if service.kind == "hosted"]

        async def ask(provider: str) -> None:
            endpoint = usable_endpoint(settings, provider)
            if is_thorough:
                served[provider] = await self.served(settings, provider)
            elif endpoint and endpoint.service not in hosted:
                served[provider] = await self._discovery.quickly_served_models(endpoint)

        async with anyio.create_task_group() as group:
            for provider in served:
                group.start_soon(ask, provider)
        return [f"{provider}/{name}" for provider, names in served.items() for name in names]


def usable_endpoint(settings: Settings, provider: str) -> Endpoint | None:
    with suppress(NoModelError):
        return find_endpoint(settings, provider)
    return None


def _declared_models(settings: Settings) -> Iterator[str]:
    for provider, configured in settings.provider.items():
        yield from (f"{provider}/{name}" for name in configured.models if provider and name)


def _is_main_or_has_address(settings: Settings, model: str) -> bool:
    provider = split_model(model)[0]
    has_address = bool(provider_settings(settings, provider).options.base_url)
    return provider in MAIN_PROVIDERS or has_address


def _users_id(settings: Settings, service: Service) -> str | None:
    """The id by which the configuration names the service, if it does."""
    named = (model.partition("/")[0] for model in named_models(settings))
    return next((name for name in (*settings.provider, *named) if name in service.ids), None)


def _suggested_models(settings: Settings) -> Iterator[str]:
    """Those of each service that has a key. A cloud's general credentials choose nothing."""

    def rank(service: Service) -> bool:
        """A service that the configuration names comes before one that merely has a key."""
        return service.id not in MAIN_PROVIDERS and _users_id(settings, service) is None

    for service in sorted(SERVICES, key=rank):
        users_id = _users_id(settings, service)
        if service.kind == "cloud" and not (users_id or is_meant_by_variables(service.id)):
            continue
        provider = service.id if service.id in MAIN_PROVIDERS else users_id or service.id
        endpoint = usable_endpoint(settings, provider)
        if endpoint and endpoint.service:
            yield from (f"{provider}/{name}" for name in service.models)


def _services_without_suggestions(settings: Settings) -> list[str]:
    """The hosted services that have a key, and whose models only their own listing tells."""
    hosted = (service.id for service in SERVICES if service.kind == "hosted" and not service.models)
    return [provider for provider in hosted if usable_endpoint(settings, provider)]


def _local_servers(settings: Settings, is_detecting: bool = True) -> list[str]:
    """The local services that are named, and when detecting also those at their usual ports."""
    # An empty OLLAMA_HOST has always meant that no usual port is tried.
    is_detecting &= os.environ.get("OLLAMA_HOST") != ""
    providers = []
    for service in SERVICES:
        users_id, address = _users_id(settings, service), os.environ.get(service.url_variable)
        is_wanted = users_id or address or (is_detecting and address is None)
        has_own_url = provider_settings(settings, service.id).options.base_url
        if service.kind == "local" and is_wanted and not has_own_url:
            providers.append(users_id or service.id)
    return providers


def _how_to_set_a_model(settings: Settings) -> str:
    if usable_endpoint(settings, "azure"):
        return (
            "No model is set, and Azure does not list its deployments. "
            'Add "model": "azure/DEPLOYMENT" to kodine.json.'
        )
    if providers := _services_without_suggestions(settings):
        return (
            f'No model is set. Add "model": "{providers[0]}/NAME" to kodine.json, with a name '
            "that `kodine models` lists."
        )
    variables = ", ".join(s.key_variables[0] for s in SERVICES if s.id in MAIN_PROVIDERS)
    return (
        'No model is set. Add "model": "provider/model" to kodine.json, start Ollama with a '
        f"model pulled, or set one of {variables}, or another service's key."
    )


def _display_name(settings: Settings, model: str) -> str:
    provider, name = split_model(model)
    shown_provider = provider_settings(settings, provider).name or provider
    return f"{shown_provider}/{model_settings(settings, model).name or name}"
