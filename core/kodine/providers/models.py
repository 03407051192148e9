"""The entry to the model layer. Model libraries load only for a model that is about to be used."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import anyio

from kodine.config.schema import ModelSettings, Settings
from kodine.errors import ContextOverflowError, ModelError, NoModelError
from kodine.events import EventSink, Notice
from kodine.providers.client import Client
from kodine.providers.connection import Connection
from kodine.providers.discovery import Discovery, OllamaModel
from kodine.providers.endpoints import (
    HOSTED,
    Endpoint,
    find_endpoint,
    provider_settings,
    split_model,
)
from kodine.providers.messages import AssistantMessage, ModelRequest
from kodine.providers.pool import HttpPool
from kodine.providers.prices import (
    may_have_price,
    with_configured_cost,
    with_cost,
)
from kodine.providers.windows import CAUTIOUS_WINDOW, ContextWindows

if TYPE_CHECKING:
    import httpx2

_APIS_WITH_AN_SDK = ("anthropic", "google", "responses")


@dataclass(frozen=True)
class ModelChoice:
    id: str
    """As `provider/model`."""
    name: str


class Models:
    """One for each project. Settings come with each call, because configuration reloads."""

    def __init__(self) -> None:
        self._pool = HttpPool()
        self._discovery = Discovery(self._pool)
        self._connections: dict[tuple[Endpoint, str, int | None], Connection] = {}
        # Threads that import the same libraries at once can deadlock.
        self._loading = anyio.Lock()
        self._windows = ContextWindows(self._discovery, self._loading)

    async def default_model(self, settings: Settings) -> str:
        if settings.model:
            return settings.model
        if local := await self._ollama_default(settings):
            return local
        for model in (*_declared_models(settings), *_hosted_models()):
            if _endpoint_if_usable(settings, split_model(model)[0]):
                return model
        variables = ", ".join(hosted.key_variables[0] for hosted in HOSTED.values())
        raise NoModelError(
            'No model is set. Add "model": "provider/model" to kodine.json, start Ollama with a '
            f"model pulled, or set one of {variables}."
        )

    async def usable(self, settings: Settings, *, ask_servers: bool = False) -> list[ModelChoice]:
        """The models to choose from, with those that the user's own servers list at once.

        `ask_servers` waits longer, and also asks the hosted providers that are configured.
        """
        named = [settings.model, settings.small_model, *settings.fallback_models]
        named += [agent.model for agent in settings.agent.values() if not agent.disable]
        ids = [*filter(None, named), *_declared_models(settings)]
        if ollama := _endpoint_if_usable(settings, "ollama"):
            ids += [f"ollama/{name}" for name in await self._discovery.ollama_models(ollama)]
        ids += _hosted_models()
        ids += await self._served_models(settings, is_thorough=ask_servers)
        return [
            ModelChoice(model, _display_name(settings, model))
            for model in dict.fromkeys(ids)
            if _endpoint_if_usable(settings, split_model(model)[0])
        ]

    async def context_window(self, settings: Settings, model: str) -> int:
        return await self._known_window(settings, model) or CAUTIOUS_WINDOW

    async def is_window_guessed(self, settings: Settings, model: str) -> bool:
        """Whether the model can be used, but nothing tells the size of its context window."""
        is_usable = _endpoint_if_usable(settings, split_model(model)[0]) is not None
        return is_usable and await self._known_window(settings, model) is None

    async def _known_window(self, settings: Settings, model: str) -> int | None:
        if configured := _declared(settings, model).limit.context:
            return configured
        provider, name = split_model(model)
        endpoint = _endpoint_if_usable(settings, provider)
        if endpoint is None:
            return None  # the request will say what is wrong, or fall back
        return await self._windows.find(endpoint, name)

    async def warm_up(self, settings: Settings, model: str) -> None:
        """Loads a slow SDK while the user is still typing. Sends nothing."""
        with suppress(ModelError):
            provider, name = split_model(model)
            if (endpoint := find_endpoint(settings, provider)).api in _APIS_WITH_AN_SDK:
                await self._connect(endpoint, name, None)

    async def served(self, settings: Settings, provider: str) -> list[str]:
        """The names that a provider lists. Empty if it cannot be asked."""
        if (endpoint := _endpoint_if_usable(settings, provider)) is None:
            return []
        if endpoint.api == "ollama" and (names := await self._discovery.ollama_models(endpoint)):
            return names
        return list(await self._discovery.served_models(endpoint))

    async def reply(
        self, settings: Settings, request: ModelRequest, emit: EventSink
    ) -> AssistantMessage:
        candidates = list(dict.fromkeys([request.model, *settings.fallback_models]))
        errors: list[ModelError] = []
        for model in candidates:
            if errors:
                await emit(Notice(f"{errors[-1]} Falling back to {model}."))
            try:
                return await self._reply(settings, replace(request, model=model), emit)
            except ContextOverflowError:
                raise
            except ModelError as error:
                errors.append(error)
        if len(errors) == 1:
            raise errors[0]
        unusable = all(isinstance(error, NoModelError) for error in errors)
        report = "\n".join(["Every model failed.", *map(str, errors)])
        raise NoModelError(report) if unusable else ModelError(report)

    async def aclose(self) -> None:
        self._connections.clear()
        await self._pool.aclose()

    async def _reply(
        self, settings: Settings, request: ModelRequest, emit: EventSink
    ) -> AssistantMessage:
        provider, name = split_model(request.model)
        endpoint = find_endpoint(settings, provider)
        connection = await self._connect(
            endpoint, name, _declared(settings, request.model).limit.context
        )
        if longest := _declared(settings, request.model).limit.output:
            request = replace(request, options={"maxOutputTokens": longest, **request.options})
        reply = await connection.reply(request, emit)
        if reply.usage.cost is None:
            prices = _declared(settings, request.model).cost
            reply = replace(reply, usage=with_configured_cost(reply.usage, prices))
        if reply.usage.cost is None and reply.usage.input_tokens and may_have_price(endpoint):
            usage = await anyio.to_thread.run_sync(with_cost, reply.usage, endpoint, name)
            return replace(reply, usage=usage)
        return reply

    async def _connect(self, endpoint: Endpoint, name: str, context: int | None) -> Connection:
        ollama, window = None, None
        if endpoint.api == "ollama":
            ollama = await self._discovery.ollama_model(endpoint, name)
            window = (context or ollama.window) if ollama else None
        key = endpoint, name, window
        if key not in self._connections:
            http = await self._pool.client(endpoint)
            async with self._loading:
                if key not in self._connections:
                    client = await anyio.to_thread.run_sync(
                        _build_client, endpoint, name, http, ollama, window, abandon_on_cancel=True
                    )
                    may_cut = "ollama" in (endpoint.provider, endpoint.api) and ollama is None
                    self._connections[key] = Connection(endpoint, name, client, may_cut=may_cut)
        return self._connections[key]

    async def _ollama_default(self, settings: Settings) -> str | None:
        endpoint = _endpoint_if_usable(settings, "ollama")
        if endpoint is None:
            return None
        names = await self._discovery.ollama_models(endpoint)
        for name in names:  # the newest first
            described = await self._discovery.ollama_model(endpoint, name)
            if described is None or described.can("tools"):
                return f"ollama/{name}"
        return None

    async def _served_models(self, settings: Settings, is_thorough: bool) -> list[str]:
        served: dict[str, list[str]] = {}

        async def ask(provider: str) -> None:
            if is_thorough:
                served[provider] = await self.served(settings, provider)
            elif provider not in HOSTED and (endpoint := _endpoint_if_usable(settings, provider)):
                served[provider] = await self._discovery.quickly_served_models(endpoint)

        async with anyio.create_task_group() as group:
            for provider in settings.provider:
                group.start_soon(ask, provider)
        return [f"{id_}/{name}" for id_ in settings.provider for name in served.get(id_, ())]


def _endpoint_if_usable(settings: Settings, provider: str) -> Endpoint | None:
    with suppress(NoModelError):
        return find_endpoint(settings, provider)
    return None


def _declared_models(settings: Settings) -> Iterator[str]:
    for provider, configured in settings.provider.items():
        yield from (f"{provider}/{name}" for name in configured.models if provider and name)


def _hosted_models() -> list[str]:
    return [f"{provider}/{name}" for provider, hosted in HOSTED.items() for name in hosted.models]


def _declared(settings: Settings, model: str) -> ModelSettings:
    provider, name = split_model(model)
    return provider_settings(settings, provider).models.get(name) or ModelSettings()


def _display_name(settings: Settings, model: str) -> str:
    provider, name = split_model(model)
    configured = provider_settings(settings, provider)
    declared = configured.models.get(name)
    return f"{configured.name or provider}/{(declared and declared.name) or name}"


def _build_client(
    endpoint: Endpoint,
    name: str,
    http: "httpx2.AsyncClient",
    ollama: OllamaModel | None,
    window: int | None,
) -> Client:
    """Imports only the SDK that this endpoint needs: each costs seconds and tens of megabytes."""
    if ollama and window:
        from kodine.providers.ollama_api import OllamaClient

        return OllamaClient(endpoint, name, http, ollama, window)
    if endpoint.api == "anthropic":
        from kodine.providers.anthropic_api import AnthropicClient

        return AnthropicClient(endpoint, name, http)
    if endpoint.api == "google":
        from kodine.providers.google_api import GoogleClient

        return GoogleClient(endpoint, name, http)
    if endpoint.api == "responses":
        from kodine.providers.responses_api import ResponsesClient

        return ResponsesClient(endpoint, name, http)
    from kodine.providers.chat_api import ChatClient

    return ChatClient(endpoint, name, http)
