"""Google's Gemini API."""

from typing import Any, cast

import httpx2
from google.genai import Client
from google.genai.types import HttpOptions
from pydantic_ai.models import Model
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider

from kodine.providers.library_client import LibraryClient, thinking_level
from kodine.providers.messages import ModelRequest
from kodine.providers.transport import NO_KEY

# Any other option belongs in `generationConfig`.
_TOP_LEVEL_OPTIONS = ("safetySettings", "cachedContent", "toolConfig", "serviceTier", "store")


class _ModelWithExtraBody(GoogleModel):
    """The SDK takes extra fields, but the library does not hand them on."""

    async def _build_content_and_config(
        self, messages: Any, model_settings: Any, model_request_parameters: Any
    ) -> Any:
        contents, config = await super()._build_content_and_config(
            messages, model_settings, model_request_parameters
        )
        cast(Any, config)["http_options"]["extra_body"] = model_settings["gemini_body"]
        return contents, config


class GoogleClient(LibraryClient):
    flags_errors = True

    def build_model(self, http: httpx2.AsyncClient) -> Model[Any]:
        options = HttpOptions(
            base_url=self.endpoint.root, api_version="v1beta", httpx_async_client=http
        )
        client = Client(vertexai=False, api_key=self.endpoint.key or NO_KEY, http_options=options)
        return _ModelWithExtraBody(self.name, provider=GoogleProvider(client=client))

    def unsupported(self, request: ModelRequest) -> frozenset[str]:
        return super().unsupported(request) | {"textVerbosity"}

    def option_settings(self, options: dict[str, Any]) -> dict[str, Any]:
        thinking = thinking_level(options.pop("reasoningEffort", None))
        options.pop("textVerbosity", None)
        body = {name: options.pop(name) for name in _TOP_LEVEL_OPTIONS if name in options}
        if isinstance(options.get("generationConfig"), dict):
            options = {**options.pop("generationConfig"), **options}
        if options:
            body["generationConfig"] = options
        return {"thinking": thinking, "gemini_body": body}
