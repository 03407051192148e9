"""Anthropic's Messages API, on any server."""

import warnings
from typing import Any

import httpx2
from anthropic import AsyncAnthropic
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicStaleThinkingBlockWarning
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.settings import ModelSettings

from kodine.providers.library_client import LibraryClient, thinking_level
from kodine.providers.messages import ModelRequest
from kodine.providers.transport import NO_KEY

# The API version that other servers imitate. Unlike the current one, it takes a temperature.
COMPATIBLE_VERSION = "2023-06-01"


class AnthropicClient(LibraryClient):
    flags_errors = True

    def build_model(self, http: httpx2.AsyncClient) -> Model[Any]:
        # Pruning and compaction change what came before a thinking block. Where a model refuses
        # that, the library asks again without the block, and its warning would garble the chat.
        warnings.filterwarnings("ignore", category=AnthropicStaleThinkingBlockWarning)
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

    def settings(self, request: ModelRequest) -> ModelSettings:
        settings = super().settings(request)
        samples = settings.keys() & {"temperature", "top_p"} or "top_k" in request.options
        version = {"anthropic-version": COMPATIBLE_VERSION} if samples else {}
        settings["extra_headers"] = version | dict(self.endpoint.headers)
        return settings

    def option_settings(self, options: dict[str, Any]) -> dict[str, Any]:
        thinking = options.pop("thinking", None)
        if isinstance(thinking, dict):  # OpenCode's files spell the budget in camel case
            thinking = {key.replace("Tokens", "_tokens"): value for key, value in thinking.items()}
        options.pop("textVerbosity", None)
        level = thinking_level(options.pop("reasoningEffort", None))
        is_known = self.name.startswith("claude")  # the library drops the level for other models
        return {
            "thinking": level if is_known else None,
            "anthropic_effort": None if is_known else level or None,
            "anthropic_thinking": thinking,
            "extra_body": options,
        }
