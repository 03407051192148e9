"""Amazon Bedrock's Converse API, for the models of every maker."""

from dataclasses import replace
from typing import Any

import httpx2
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError
from pydantic_ai.models import Model
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.providers.bedrock import BEDROCK_GEO_PREFIXES, BedrockProvider

from kodine.errors import NoModelError
from kodine.events import EventSink, Notice
from kodine.providers.apis.library_client import LibraryClient
from kodine.providers.apis.library_options import LibraryOptions, thinking_level
from kodine.providers.clouds import Cloud
from kodine.providers.credentials.aws import open_session
from kodine.providers.credentials.relay import relaying
from kodine.providers.failures import RequestFailure
from kodine.providers.messages import AssistantMessage, ModelRequest, ToolSchema
from kodine.providers.transport import response_failure

# The start of a region's name, and the prefix of the inference profiles that stay in its area.
_AREAS = {"us-gov-": "us-gov", "us-": "us", "eu-": "eu", "ap-": "apac"}
_NO_TOOL = ToolSchema("no_tool", "Do not call this. No tool is available.", {"type": "object"})


class BedrockOptions(LibraryOptions):
    inference_profile: str | None = None

    def unsupported(self, request: ModelRequest) -> frozenset[str]:
        return super().unsupported(request) | {"textVerbosity"}

    def option_settings(self, options: dict[str, Any]) -> dict[str, Any]:
        options.pop("textVerbosity", None)
        return {
            "thinking": thinking_level(options.pop("reasoningEffort", None)),
            "bedrock_inference_profile": self.inference_profile,
            "bedrock_guardrail_config": options.pop("guardrailConfig", None),
            "bedrock_additional_model_requests_fields": options or None,
        }


class BedrockClient(LibraryClient):
    """botocore forms each request. The endpoint's HTTP client signs and sends it."""

    options_type = BedrockOptions
    options: BedrockOptions
    flags_errors = True

    def build_model(self, http: httpx2.AsyncClient) -> Model[Any]:
        self._http = http
        endpoint = self.endpoint
        cloud = endpoint.cloud or Cloud("bedrock", needs_sign_in=False, has_own_url=True)
        try:
            client = open_session(cloud).create_client(
                "bedrock-runtime",
                endpoint_url=endpoint.url if cloud.has_own_url else None,
                # The server's refusal of a request says more than botocore's own check.
                config=Config(signature_version=UNSIGNED, parameter_validation=False),
            )
        except (BotoCoreError, ValueError) as error:
            raise NoModelError(
                f"The AWS settings of {endpoint.provider} cannot be used ({str(error).strip()}). "
                f"Check AWS_PROFILE, provider.{endpoint.provider}.options and ~/.aws/config."
            ) from None
        self._region: str = client.meta.region_name
        provider = BedrockProvider(bedrock_client=client)
        profile = ModelProfile(json_schema_transformer=None)
        return BedrockConverseModel(self.name, provider=provider, profile=profile)

    async def stream(self, request: ModelRequest, emit: EventSink) -> AssistantMessage:
        # Converse refuses a history with calls unless the request offers a tool (dify issue 17545).
        if not request.tools and any(message.role == "tool" for message in request.messages):
            request = replace(request, tools=[_NO_TOOL], text_only=True)
        try:
            async with relaying(self._send):
                return await super().stream(request, emit)
        except RequestFailure as failure:
            profile = self._area_profile()
            is_bare = "on-demand throughput" in failure.detail
            if not is_bare or not profile or self.options.inference_profile:
                raise
        # OpenCode adds the prefix by itself, so its users' files lack it.
        self.options.inference_profile = profile
        await emit(Notice(f"{self.name} needs an inference profile, so {profile} is used."))
        return await self.stream(request, emit)

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        response = await self._http.send(request, stream=True)
        # botocore would drop the words of an error that is not in AWS's form, such as a gateway's.
        if response.is_error and "x-amzn-errortype" not in response.headers:
            raise await response_failure(response)
        return response

    def _area_profile(self) -> str | None:
        """The model's inference profile for the region's area, unless its name is one already."""
        if self.name.startswith("arn:") or self.name.partition(".")[0] in BEDROCK_GEO_PREFIXES:
            return None
        areas = (area for start, area in _AREAS.items() if self._region.startswith(start))
        return next((f"{area}.{self.name}" for area in areas), None)
