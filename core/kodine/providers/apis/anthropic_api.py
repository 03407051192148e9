"""Anthropic's Messages API, on any server."""

from typing import Any

import httpx2
from anthropic import AsyncAnthropic, AsyncAnthropicVertex
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.profiles.anthropic import AnthropicModelProfile
from pydantic_ai.providers.anthropic import AnthropicProvider

from kodine.providers.apis.library_client import LibraryClient
from kodine.providers.apis.library_options import COMPATIBLE_VERSION, AnthropicOptions
from kodine.providers.clouds import UNKNOWN_PROJECT, Cloud
from kodine.providers.transport import NO_KEY


class _VertexOptions(AnthropicOptions):
    """Sends the version that Anthropic documents for Vertex. The SDK's own takes no temperature."""

    def option_settings(self, options: dict[str, Any]) -> dict[str, Any]:
        return super().option_settings({"anthropic_version": "vertex-2023-10-16", **options})


class AnthropicClient(LibraryClient):
    options_type: type[AnthropicOptions] = AnthropicOptions
    flags_errors = True

    def build_model(self, http: httpx2.AsyncClient) -> Model[Any]:
        endpoint = self.endpoint
        if endpoint.cloud and endpoint.cloud.name == "vertex":
            return self._vertex_model(endpoint.cloud, http)
        client = AsyncAnthropic(
            base_url=endpoint.root, api_key=endpoint.key or NO_KEY, http_client=http, max_retries=0
        )
        profile = _base_profile()
        if endpoint.provider != "anthropic":
            # The SDK fills these from a variable that is meant for Anthropic alone.
            client._custom_headers = {"anthropic-version": COMPATIBLE_VERSION}
            profile["supports_auto_cache"] = False
        if endpoint.key and endpoint.address != "api.anthropic.com":
            # The SDK sends only a bearer token, which some other servers do not read.
            client._custom_headers = {**client._custom_headers, "x-api-key": endpoint.key}
        provider = AnthropicProvider(anthropic_client=client)
        return AnthropicModel(self.name, provider=provider, profile=profile)

    def _vertex_model(self, cloud: Cloud, http: httpx2.AsyncClient) -> Model[Any]:
        self.options_type = _VertexOptions
        client = AsyncAnthropicVertex(
            base_url=f"{self.endpoint.root}/v1",
            region=cloud.region or "global",
            project_id=cloud.project or UNKNOWN_PROJECT,
            access_token=NO_KEY,
            http_client=http,
            max_retries=0,
        )
        client._custom_headers = {}  # The SDK fills these from Anthropic's own variable.
        provider = AnthropicProvider(anthropic_client=client)
        return AnthropicModel(self.name, provider=provider, profile=_base_profile())


def _base_profile() -> AnthropicModelProfile:
    # The library would retry a stale thinking block by itself. `Recovery` does that for every
    # API, and tells the user.
    return AnthropicModelProfile(
        json_schema_transformer=None, anthropic_binds_thinking_blocks=False
    )
