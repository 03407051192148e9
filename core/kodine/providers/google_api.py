"""Google's Gemini API."""

from typing import Any, cast

import httpx2
from google.genai import Client
from google.genai.types import HttpOptions
from pydantic_ai.models import Model
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider

from kodine.providers.library_client import LibraryClient
from kodine.providers.library_options import GoogleOptions
from kodine.providers.transport import NO_KEY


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
    options_type = GoogleOptions
    flags_errors = True

    def build_model(self, http: httpx2.AsyncClient) -> Model[Any]:
        options = HttpOptions(
            base_url=self.endpoint.root, api_version="v1beta", httpx_async_client=http
        )
        client = Client(vertexai=False, api_key=self.endpoint.key or NO_KEY, http_options=options)
        return _ModelWithExtraBody(self.name, provider=GoogleProvider(client=client))
