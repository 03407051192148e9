"""OpenRouter: chat completions with reasoning details, cache marks and a reported cost."""

from collections.abc import AsyncIterator
from typing import Any

import httpx2
from openai.types.chat import ChatCompletionChunk
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIStreamedResponse
from pydantic_ai.models.openrouter import OpenRouterModel, OpenRouterStreamedResponse
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openrouter import OpenRouterProvider

from kodine.providers.fragments import CallFragments
from kodine.providers.openai_api import ChatClient, sdk_client


class _RepairedStream(OpenRouterStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        fragments = CallFragments()
        async for chunk in super().validate_chunks():  # type: ignore[no-untyped-call]
            yield fragments.repair(chunk)


class _RepairedModel(OpenRouterModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _RepairedStream


class OpenRouterClient(ChatClient):
    def build_model(self, http: httpx2.AsyncClient) -> Model[Any]:
        client = sdk_client(self.endpoint, self.endpoint.url, http)
        return _RepairedModel(
            self.name,
            provider=OpenRouterProvider(openai_client=client),
            profile=OpenAIModelProfile(json_schema_transformer=None),
        )

    def option_settings(self, options: dict[str, Any]) -> dict[str, Any]:
        if effort := options.pop("reasoningEffort", None):
            options.setdefault("reasoning", {"effort": effort})
        return super().option_settings(options)
