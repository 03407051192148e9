"""Google's Gemini API, also on Vertex."""

from typing import Any, cast

import httpx2
from google.genai import Client
from google.genai.types import HttpOptions
from google.oauth2.credentials import Credentials
from pydantic_ai.models import Model
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.google_cloud import GoogleCloudProvider

from kodine.network.certificates import unused_tls_context
from kodine.providers.apis.library_client import LibraryClient
from kodine.providers.apis.library_options import GoogleOptions
from kodine.providers.clouds import UNKNOWN_PROJECT, Cloud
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
        if self.endpoint.cloud and self.endpoint.cloud.name == "vertex":
            return self._vertex_model(self.endpoint.cloud, http)
        options = _http_options(self.endpoint.root, "v1beta", http)
        client = Client(vertexai=False, api_key=self.endpoint.key or NO_KEY, http_options=options)
        return _ModelWithExtraBody(self.name, provider=GoogleProvider(client=client))

    def _vertex_model(self, cloud: Cloud, http: httpx2.AsyncClient) -> Model[Any]:
        root = self.endpoint.root.removesuffix("/v1beta1")
        client = Client(
            vertexai=True,
            project=cloud.project or UNKNOWN_PROJECT,
            location=cloud.region,
            # Given none, the SDK would look for credentials. `SignIn` supplies the real ones.
            credentials=Credentials(NO_KEY),  # type: ignore[no-untyped-call]
            http_options=_http_options(root, "v1beta1", http),
        )
        return _ModelWithExtraBody(self.name, provider=GoogleCloudProvider(client=client))


def _http_options(url: str, version: str, http: httpx2.AsyncClient) -> HttpOptions:
    """Sends every request through `http`.

    The SDK also sets up clients that we never use. Left to itself, it would read the proxy and
    certificate variables for them, and fail on a bad one.
    """
    context = unused_tls_context()
    return HttpOptions(
        base_url=url,
        api_version=version,
        httpx_async_client=http,
        client_args={"verify": context, "trust_env": False},
        async_client_args={"ssl": context},
    )
