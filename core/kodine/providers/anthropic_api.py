"""Anthropic's Messages API, on any server."""

from typing import Any

import httpx2
from anthropic import AsyncAnthropic
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.providers.anthropic import AnthropicProvider

from kodine.providers.library_client import NO_KEY, LibraryClient, thinking_level
from kodine.providers.messages import ModelRequest

# The API version that other servers imitate. Unlike the current one, it takes a temperature.
COMPATIBLE_VERSION = "2023-06-01"


class AnthropicClient(LibraryClient):
    flags_errors = True

    def build_model(self, http: httpx2.AsyncClient) -> Model[Any]:
        endpoint = self.endpoint
        client = AsyncAnthropic(
            base_url=endpoint.root, api_key=endpoint.key or NO_KEY, http_client=http, max_retries=0
        )
        profile = ModelProfile(json_schema_transformer=None)
        if endpoint.provider != "anthropic":
            # The SDK fills these from a variable that is meant for Anthropic alone.
            client._custom_headers = {"anthropic-version": COMPATIBLE_VERSION}
            profile["supports_auto_cache"] = False
        provider = AnthropicProvider(anthropic_client=client)
        return AnthropicModel(self.name, provider=provider, profile=profile)

    def unsupported(self, request: ModelRequest) -> frozenset[str]:
        return super().unsupported(request) | {"textVerbosity"}

    def option_settings(self, options: dict[str, Any]) -> dict[str, Any]:
        thinking = options.pop("thinking", None)
        if isinstance(thinking, dict):  # OpenCode's files spell the budget in camel case
            thinking = {key.replace("Tokens", "_tokens"): value for key, value in thinking.items()}
        options.pop("textVerbosity", None)
        return {
            "thinking": thinking_level(options.pop("reasoningEffort", None)),
            "anthropic_thinking": thinking,
            "extra_headers": dict(self.endpoint.headers),
            "extra_body": options,
        }
