"""The entry to the model layer. Model libraries load only for a model that is about to be used."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

import anyio

from kodine.config.schema import Settings
from kodine.errors import ModelError, NetworkError, NoModelError
from kodine.events import EventSink
from kodine.providers.catalog import Catalog, usable_endpoint
from kodine.providers.catalog import ModelChoice as ModelChoice
from kodine.providers.client import Client
from kodine.providers.discovery import Discovery, OllamaModel
from kodine.providers.efforts import Efforts
from kodine.providers.endpoints import Endpoint, locate, model_settings, split_model
from kodine.providers.extras import check_installed
from kodine.providers.fallbacks import Fallbacks
from kodine.providers.messages import AssistantMessage, ModelRequest
from kodine.providers.model_levels import Levels
from kodine.providers.pool import HttpPool
from kodine.providers.prices import priced
from kodine.providers.windows import CAUTIOUS_WINDOW, ContextWindows
from kodine.workspace.loading import load

if TYPE_CHECKING:
    import httpx2

    from kodine.providers.connection import Connection
    from kodine.providers.credentials.sign_in import SignIn

_APIS_WITH_AN_SDK = ("anthropic", "bedrock", "google", "responses")


class Models:
    """One for each project. Settings come with each call, because configuration reloads."""

    def __init__(self) -> None:
        self._pool = HttpPool()
        self._fallbacks = Fallbacks()
        self._discovery = Discovery(self._pool)
        self._catalog = Catalog(self._discovery)
        self._sign_ins: dict[Endpoint, SignIn] = {}
        self._connections: dict[tuple[Endpoint, str, int | None], Connection] = {}
        self._connecting = anyio.Lock()
        self._windows = ContextWindows(self._discovery)
        self._efforts = Efforts(self._discovery)

    async def default_model(self, settings: Settings) -> str:
        return await self._catalog.default_model(settings)

    async def usable(self, settings: Settings, *, ask_servers: bool = False) -> list[ModelChoice]:
        """The models to choose from, with those that the user's own servers list at once.

        `ask_servers` waits longer, and also asks the hosted providers that are configured.
        """
        return await self._catalog.usable(settings, ask_servers)

    async def context_window(self, settings: Settings, model: str) -> int:
        return await self._known_window(settings, model) or CAUTIOUS_WINDOW

    async def is_window_guessed(self, settings: Settings, model: str) -> bool:
        """Whether the model can be used, but nothing tells the size of its context window."""
        is_usable = usable_endpoint(settings, split_model(model)[0]) is not None
        return is_usable and await self._known_window(settings, model) is None

    def forget_window_guesses(self) -> None:
        """Comes before a prompt, so that a server that did not tell its window is asked again."""
        self._windows.forget_guesses()

    async def _known_window(self, settings: Settings, model: str) -> int | None:
        if configured := model_settings(settings, model).limit.context:
            return configured
        try:
            endpoint, name = locate(settings, model)
        except NoModelError:
            return None  # the request will say what is wrong, or fall back
        return await self._windows.find(endpoint, name)

    async def effort_levels(self, settings: Settings, model: str, *, may_load: bool) -> Levels:
        """The model's levels of reasoning effort. Without `may_load`, only if they are at hand."""
        endpoint, name = locate(settings, model)
        if may_load:
            return await self._efforts.levels(endpoint, name)
        return self._efforts.known_levels(endpoint, name)

    async def warm_up(self, settings: Settings, model: str) -> None:
        """Loads a slow SDK while the user is still typing. Sends no prompt."""
        with suppress(ModelError):
            endpoint, name = locate(settings, model)
            if endpoint.api in _APIS_WITH_AN_SDK:
                await self._connect(endpoint, name, None)
            if endpoint.api in (*_APIS_WITH_AN_SDK, "ollama"):
                await self._efforts.levels(endpoint, name)

    async def served(self, settings: Settings, provider: str) -> list[str]:
        """The names that a provider lists. Empty if it cannot be asked."""
        return await self._catalog.served(settings, provider)

    def listing_errors(self) -> Mapping[str, NetworkError]:
        """By provider, the proxy or certificate fault that kept its models from being listed."""
        return self._discovery.network_errors

    async def reply(
        self, settings: Settings, request: ModelRequest, emit: EventSink
    ) -> AssistantMessage:
        ask = partial(self._reply, settings)
        return await self._fallbacks.reply(ask, request, settings.fallback_models, emit)

    async def aclose(self) -> None:
        self._connections.clear()
        self._sign_ins.clear()
        await self._pool.aclose()

    async def _reply(
        self, settings: Settings, request: ModelRequest, emit: EventSink
    ) -> AssistantMessage:
        endpoint, name = locate(settings, request.model)
        declared = model_settings(settings, request.model)
        connection = await self._connect(endpoint, name, declared.limit.context)
        await self._sign_in(endpoint)
        longest = {"maxOutputTokens": declared.limit.output} if declared.limit.output else {}
        request = replace(request, options={**longest, **declared.options, **request.options})
        request = await self._efforts.fit(endpoint, name, request, emit)
        reply = await connection.reply(request, emit)
        return await priced(reply, endpoint, name, declared.cost)

    async def _connect(self, endpoint: Endpoint, name: str, context: int | None) -> "Connection":
        ollama, window = None, None
        if endpoint.api == "ollama":
            ollama = await self._discovery.ollama_model(endpoint, name)
            window = (context or ollama.window) if ollama else None
        key = endpoint, name, window
        if key not in self._connections:
            check_installed(endpoint)
            http = await self._pool.client(endpoint)
            async with self._connecting:
                if key not in self._connections:
                    self._connections[key] = await load(
                        _build_connection, endpoint, name, http, ollama, window
                    )
        return self._connections[key]

    async def _sign_in(self, endpoint: Endpoint) -> None:
        """Gets a cloud's credentials ahead of the request, so that a failure is told plainly."""
        if not (endpoint.cloud and endpoint.cloud.needs_sign_in):
            return
        http = await self._pool.client(endpoint)
        if endpoint not in self._sign_ins:
            from kodine.providers.credentials.sign_in import SignIn

            http.auth = self._sign_ins[endpoint] = SignIn(endpoint, endpoint.cloud)
        await self._sign_ins[endpoint].refresh()


def _build_connection(
    endpoint: Endpoint,
    name: str,
    http: "httpx2.AsyncClient",
    ollama: OllamaModel | None,
    window: int | None,
) -> "Connection":
    # A server that only serves tools never needs the modules that prepare and mend requests.
    from kodine.providers.connection import Connection

    client = _build_client(endpoint, name, http, ollama, window)
    may_cut = "ollama" in (endpoint.provider, endpoint.api) and ollama is None
    return Connection(endpoint, name, client, may_cut=may_cut)


def _build_client(
    endpoint: Endpoint,
    name: str,
    http: "httpx2.AsyncClient",
    ollama: OllamaModel | None,
    window: int | None,
) -> Client:
    """Imports only the SDK that this endpoint needs: each costs seconds and tens of megabytes."""
    if ollama and window:
        from kodine.providers.apis.ollama_api import OllamaClient

        return OllamaClient(endpoint, name, http, ollama, window)
    if endpoint.api in _APIS_WITH_AN_SDK:
        # While pydantic-ai is imported, pydantic looks at the file of every module that is loaded.
        # That takes 0.3 s more if an SDK's thousands of modules have come first.
        import_module("pydantic_ai")
    if endpoint.api == "anthropic":
        from kodine.providers.apis.anthropic_api import AnthropicClient

        return AnthropicClient(endpoint, name, http)
    if endpoint.api == "bedrock":
        from kodine.providers.apis.bedrock_api import BedrockClient

        return BedrockClient(endpoint, name, http)
    if endpoint.api == "google":
        from kodine.providers.apis.google_api import GoogleClient

        return GoogleClient(endpoint, name, http)
    if endpoint.api == "responses":
        from kodine.providers.apis.responses_api import ResponsesClient

        return ResponsesClient(endpoint, name, http)
    from kodine.providers.apis.chat_api import ChatClient

    return ChatClient(endpoint, name, http)
