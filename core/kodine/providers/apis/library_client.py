"""The client of every API that pydantic-ai speaks. Each `*_api` module supplies the model."""

import json
import warnings
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import httpx2
from pydantic_ai import exceptions
from pydantic_ai import messages as library
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from kodine.events import EventSink, ReasoningDelta, TextDelta, ToolCall, Usage
from kodine.providers.apis.library_history import History, reply_text
from kodine.providers.apis.library_options import LibraryOptions
from kodine.providers.calls import CallIds, parse_arguments, sendable_arguments
from kodine.providers.endpoints import Endpoint
from kodine.providers.failures import finish_of
from kodine.providers.library_failures import classify_error, library_failure
from kodine.providers.messages import AssistantMessage, ModelRequest
from kodine.providers.schemas import clean_schema
from kodine.providers.transport import reply_was_json

_WHOLE_REPLY_TOKENS = 32_000


class LibraryClient(ABC):
    """Building one takes seconds, so it is done off the event loop."""

    options_type: type[LibraryOptions]
    flags_errors = False
    """Whether the API can mark a tool result as an error."""

    def __init__(self, endpoint: Endpoint, name: str, http: httpx2.AsyncClient) -> None:
        self.endpoint = endpoint
        self.name = name
        self.model = self.build_model(http)
        self.options = self.options_type(endpoint, name, self.model)
        self._history = History(endpoint.signature_mark(name), flags_errors=self.flags_errors)
        self._server_streams = True
        self.warning: str | None = None
        if ending := self.model.profile.get("deprecation"):
            self.warning = f"{name} is deprecated by its provider: see {ending.source_url}"
            warnings.filterwarnings("ignore", category=exceptions.DeprecatedModelWarning)
        library.ModelMessagesTypeAdapter.rebuild()

    @abstractmethod
    def build_model(self, http: httpx2.AsyncClient) -> Model[Any]: ...

    def unsupported(self, request: ModelRequest) -> frozenset[str]:
        return self.options.unsupported(request)

    async def stream(self, request: ModelRequest, emit: EventSink) -> AssistantMessage:
        try:
            response = await self._respond(request, emit)
        except (
            exceptions.AgentRunError,
            exceptions.UserError,
            httpx2.HTTPError,
            json.JSONDecodeError,
        ) as error:
            raise library_failure(error) from None
        return await self._reply(request, response, emit)

    async def _respond(self, request: ModelRequest, emit: EventSink) -> library.ModelResponse:
        messages = self._history.convert(request.messages)
        settings, parameters = self.options.settings(request), self._parameters(request)
        if self._server_streams:
            try:
                async with model_request_stream(
                    self.model,
                    messages,
                    model_settings=settings,
                    model_request_parameters=parameters,
                    instrument=False,
                ) as stream:
                    async for event in stream:
                        if delta := _delta(event):
                            await emit(delta)
                    return stream.get()
            except exceptions.ModelEmptyResponseError:
                if not reply_was_json.get():
                    raise
        # The server answers a request for a stream with one whole reply. The library reads such
        # a reply only if it has asked for one, so it asks again.
        if self.endpoint.api == "anthropic":
            # Without both of these, the library would stream a request that may take long.
            limits = ModelSettings(
                max_tokens=_WHOLE_REPLY_TOKENS, timeout=self.endpoint.idle_timeout
            )
            settings = limits | settings
        response = await model_request(
            self.model,
            messages,
            model_settings=settings,
            model_request_parameters=parameters,
            instrument=False,
        )
        self._server_streams = False
        for index, part in enumerate(response.parts):
            if delta := _delta(library.PartStartEvent(index=index, part=part)):
                await emit(delta)
        return response

    def _parameters(self, request: ModelRequest) -> ModelRequestParameters:
        gemini = self.endpoint.api == "google" or "gemini" in self.name.lower()
        tools = [
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=clean_schema(tool.parameters, unions=not gemini),
                strict=False,  # strict mode would make every optional argument required
            )
            for tool in request.tools
        ]
        system = [library.InstructionPart(request.system)] if request.system.strip() else []
        return ModelRequestParameters(function_tools=tools, instruction_parts=system)

    async def _reply(
        self, request: ModelRequest, response: library.ModelResponse, emit: EventSink
    ) -> AssistantMessage:
        details = response.provider_details or {}
        if response.finish_reason == "error" and details.get("error"):
            raise classify_error(None, details["error"], None)
        finish = finish_of(
            str(details.get("finish_reason") or ""),
            response.finish_reason or "",
            is_required=self.endpoint.require_finish_reason,
        )
        ids = CallIds(request.messages)
        calls: list[ToolCall] = []
        parts: list[library.ModelResponsePart] = []
        for part in response.parts:
            if isinstance(part, library.ToolCallPart):
                call_id = ids.claim(part.tool_call_id)
                calls.append(ToolCall(call_id, part.tool_name, parse_arguments(part.args)))
                part.tool_call_id, part.args = call_id, sendable_arguments(calls[-1])
            parts.append(part)
        text = reply_text(response)
        if not text and isinstance(refusal := details.get("refusal"), str):
            text = refusal
            await emit(TextDelta(refusal))
        usage = Usage(
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
            cache_read_tokens=response.usage.cache_read_tokens,
            cache_write_tokens=response.usage.cache_write_tokens,
        )
        return AssistantMessage(
            text=text,
            reasoning="".join(_thought(part) for part in parts),
            calls=tuple(calls),
            model=request.model,
            finish=finish,
            usage=usage,
            native=self._history.native(replace(response, parts=parts)),
        )


def _thought(part: object) -> str:
    if not isinstance(part, library.ThinkingPart):
        return ""
    # Open models served over the Responses API send their reasoning whole, with no summary.
    return part.content or "".join((part.provider_details or {}).get("raw_content", ()))


def _delta(event: library.ModelResponseStreamEvent) -> TextDelta | ReasoningDelta | None:
    match event:
        case library.PartStartEvent(part=library.TextPart(content=text)) if text:
            return TextDelta(text)
        case library.PartDeltaEvent(delta=library.TextPartDelta(content_delta=text)) if text:
            return TextDelta(text)
        case library.PartStartEvent(part=library.ThinkingPart(content=text)) if text:
            return ReasoningDelta(text)
        case library.PartDeltaEvent(delta=library.ThinkingPartDelta(content_delta=more)) if more:
            return ReasoningDelta(more)
        case library.PartEndEvent(part=library.ThinkingPart(content="") as part) if _thought(part):
            return ReasoningDelta(_thought(part))
    return None
