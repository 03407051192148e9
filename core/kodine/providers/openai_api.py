"""OpenAI's two APIs, chat completions and Responses, on any server."""

from collections.abc import AsyncIterator
from typing import Any

import httpx2
from openai import AsyncOpenAI
from openai.types.chat import ChatCompletionChunk
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel, OpenAIStreamedResponse
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import Provider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from kodine.providers.endpoints import Endpoint
from kodine.providers.fragments import CallFragments
from kodine.providers.library_client import NO_KEY, LibraryClient
from kodine.providers.messages import ModelRequest


class _RepairedStream(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        fragments = CallFragments()
        async for chunk in super().validate_chunks():
            yield fragments.repair(chunk)


class _RepairedChatModel(OpenAIChatModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _RepairedStream


def sdk_client(endpoint: Endpoint, url: str, http: httpx2.AsyncClient) -> AsyncOpenAI:
    client = AsyncOpenAI(
        base_url=url, api_key=endpoint.key or NO_KEY, http_client=http, max_retries=0
    )
    if endpoint.provider != "openai":
        # The SDK fills these from OPENAI_* variables, which are meant for OpenAI alone.
        client.organization = client.project = client.admin_api_key = None
        client._custom_headers = {}
    return client


class _OpenAIClient(LibraryClient):
    def provider(self, http: httpx2.AsyncClient) -> Provider[AsyncOpenAI]:
        endpoint = self.endpoint
        url = (
            f"{endpoint.root}/v1" if "ollama" in (endpoint.provider, endpoint.api) else endpoint.url
        )
        client = sdk_client(endpoint, url, http)
        if endpoint.provider == "openai":
            return OpenAIProvider(openai_client=client)
        return OpenAICompatibleProvider(endpoint.provider, openai_client=client)

    def unsupported(self, request: ModelRequest) -> frozenset[str]:
        profile = self.model.profile
        can_stop_reasoning = profile.get("openai_supports_reasoning_effort_none")
        default_effort = "medium" if profile.get("thinking_enabled_by_default") else "none"
        effort = request.options.get("reasoningEffort", default_effort)
        if profile.get("openai_supports_reasoning") and (
            effort != "none" or not can_stop_reasoning
        ):
            return frozenset({"temperature", "top_p"})
        return frozenset()

    def option_settings(self, options: dict[str, Any]) -> dict[str, Any]:
        return {
            "openai_reasoning_effort": options.pop("reasoningEffort", None),
            "openai_text_verbosity": options.pop("textVerbosity", None),
            "extra_body": options,
        }


class ChatClient(_OpenAIClient):
    def build_model(self, http: httpx2.AsyncClient) -> Model[Any]:
        profile = OpenAIModelProfile(
            json_schema_transformer=None,
            # A server that reports usage in several chunks reports running totals.
            openai_chat_streaming_repeats_usage_totals=True,
            openai_chat_supports_max_completion_tokens=self.endpoint.provider == "openai"
            or self.name.startswith(("gpt-", "o1", "o3", "o4")),
        )
        return _RepairedChatModel(self.name, provider=self.provider(http), profile=profile)


class ResponsesClient(_OpenAIClient):
    def build_model(self, http: httpx2.AsyncClient) -> Model[Any]:
        profile = OpenAIModelProfile(json_schema_transformer=None)
        return OpenAIResponsesModel(self.name, provider=self.provider(http), profile=profile)

    def option_settings(self, options: dict[str, Any]) -> dict[str, Any]:
        return {
            # The whole history is sent each time, so the server need not keep it.
            "openai_store": options.pop("store", False),
            "openai_reasoning_summary": options.pop("reasoningSummary", None),
            **super().option_settings(options),
        }
