"""OpenAI's Responses API, on any server."""

from collections.abc import AsyncIterator
from typing import Any, cast

import httpx2
from openai import AsyncOpenAI
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import Provider
from pydantic_ai.providers.azure import AzureProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from kodine.providers.apis.library_client import LibraryClient
from kodine.providers.apis.library_options import ResponsesOptions
from kodine.providers.transport import NO_KEY


class _RepairedEvents:
    """Fills in the fields that local servers leave out and the library needs."""

    def __init__(self, events: Any) -> None:
        self._events = events
        self.close = events.close

    async def __aiter__(self) -> AsyncIterator[Any]:
        async for event in self._events:
            # Ollama ends a reply that has no output with null in place of the list.
            if response := getattr(event, "response", None):
                response.output = response.output or []
            # llama.cpp gives a call only a `call_id`, and its arguments would then be dropped.
            item: Any = getattr(event, "item", None)
            if getattr(item, "type", None) == "function_call":
                item.id = item.id or item.call_id
            yield event


class _RepairedModel(OpenAIResponsesModel):
    async def _process_streamed_response(self, response: Any, *args: Any, **options: Any) -> Any:
        repaired: Any = _RepairedEvents(response)
        return await super()._process_streamed_response(repaired, *args, **options)


class ResponsesClient(LibraryClient):
    options_type = ResponsesOptions

    def build_model(self, http: httpx2.AsyncClient) -> Model[Any]:
        profile = OpenAIModelProfile(json_schema_transformer=None)
        return _RepairedModel(self.name, provider=self._provider(http), profile=profile)

    def _provider(self, http: httpx2.AsyncClient) -> Provider[AsyncOpenAI]:
        endpoint = self.endpoint
        client = AsyncOpenAI(
            base_url=endpoint.openai_url,
            api_key=endpoint.key or NO_KEY,
            http_client=http,
            max_retries=0,
        )
        if endpoint.provider == "openai":
            return OpenAIProvider(openai_client=client)
        # The SDK fills these from OPENAI_* variables, which are meant for OpenAI alone.
        client.organization = client.project = client.admin_api_key = None
        client._custom_headers = {}
        if endpoint.service == "azure":
            # The library itself uses this plain client for Azure's v1 API.
            return AzureProvider(openai_client=cast(Any, client))
        return OpenAICompatibleProvider(endpoint.provider, openai_client=client)
