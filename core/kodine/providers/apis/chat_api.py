"""OpenAI chat completions, on any server, OpenRouter included.

It is spoken without an SDK, which would cost some 70 MB and seconds to import, and would drop
the fields that servers add and want back.
"""

import json
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from typing import Any

import anyio
import httpx2

from kodine.events import EventSink, ToolCall
from kodine.providers.apis.chat_history import ChatHistory
from kodine.providers.apis.chat_options import chat_settings
from kodine.providers.apis.chat_stream import ChatStream, as_chunk
from kodine.providers.calls import CallIds, parse_arguments
from kodine.providers.endpoints import Endpoint
from kodine.providers.failures import RequestFailure, finish_of
from kodine.providers.messages import AssistantMessage, ModelRequest
from kodine.providers.schemas import function_tools
from kodine.providers.transport import parse_event, post_for_lines

Json = dict[str, Any]

_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


class ChatClient:
    def __init__(self, endpoint: Endpoint, name: str, http: httpx2.AsyncClient) -> None:
        self._endpoint = endpoint
        self._name = name
        self._http = http
        self._mark = endpoint.signature_mark(name)
        self._history = ChatHistory(name, self._mark)
        self.warning: str | None = None

    def unsupported(self, request: ModelRequest) -> frozenset[str]:
        return frozenset()  # no table covers every server, so `Connection` learns from refusals

    async def stream(self, request: ModelRequest, emit: EventSink) -> AssistantMessage:
        body, stream = self._body(request), ChatStream()
        url = f"{self._endpoint.openai_url}/chat/completions"
        async with aclosing(post_for_lines(self._http, self._endpoint, url, body)) as lines:
            await _read(lines, stream, emit)
        return self._reply(request, stream)

    def _reply(self, request: ModelRequest, stream: ChatStream) -> AssistantMessage:
        is_required = self._endpoint.require_finish_reason or not (stream.text or stream.calls)
        finish = finish_of(str(stream.finish_reason), is_required=is_required)
        if stream.refused and finish == "stop":
            finish = "refusal"
        ids = CallIds(request.messages)
        calls = [
            ToolCall(ids.claim(c.id), c.name, parse_arguments(c.arguments)) for c in stream.calls
        ]
        native = {
            "reasoning_field": stream.reasoning_field,
            "reasoning_details": stream.reasoning_details,
            "extra_content": {
                call.id: streamed.extra_content
                for call, streamed in zip(calls, stream.calls, strict=True)
                if streamed.extra_content
            },
        }
        return AssistantMessage(
            text=stream.text,
            reasoning=stream.reasoning,
            calls=tuple(calls),
            model=request.model,
            finish=finish,
            usage=stream.usage,
            native=self._mark + json.dumps(native) if any(native.values()) else None,
        )

    def _body(self, request: ModelRequest) -> Json:
        name = self._name.lower()
        openrouter = self._endpoint.api == "openrouter"
        system = [{"role": "system", "content": request.system}] if request.system.strip() else []
        messages = [*system, *self._history.convert(request)]
        tools = function_tools(request.tools, unions="gemini" not in name)
        if openrouter and "claude" in name:  # other models are cached unasked
            _mark_for_cache(tools, [*system, *messages[-1:]])
        settings = {
            "stream_options": None if "no usage" in request.demands else {"include_usage": True},
            **chat_settings(self._endpoint, self._name, request),
            "model": self._name,
            "messages": messages,
            "tools": tools or None,
            "stream": True,
        }
        if request.text_only and tools:
            settings["tool_choice"] = "none"
        return {key: value for key, value in settings.items() if value is not None}


async def _read(lines: AsyncGenerator[str], stream: ChatStream, emit: EventSink) -> None:
    """Reads server-sent events, or one whole completion from a server that does not stream."""

    async def add(data: str, *, is_whole: bool = False) -> None:
        try:
            event = await parse_event(data)
            deltas = stream.add(as_chunk(event) if is_whole else event)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise RequestFailure("cut", "a chunk of it is malformed") from None
        for delta in deltas:
            await emit(delta)

    # The body decides, since servers put the wrong content type on both forms.
    whole: list[str] = []
    is_streamed = False
    async for line in lines:
        line = line.removeprefix("\ufeff")
        is_json = bool(whole) or line.startswith("{")
        if is_json and not is_streamed and not line.startswith("data:"):
            whole.append(line)
        elif line.startswith(("data:", '{"error"')):
            is_streamed = True
            data = line.removeprefix("data:").lstrip()
            if data == "[DONE]":
                # The connection can be reused only once its end has been read.
                with anyio.move_on_after(0.1), suppress(RequestFailure):
                    await anext(lines, None)
                break
            await add(data)
    if whole:
        await add("\n".join(whole), is_whole=True)
    for delta in stream.end():
        await emit(delta)


def _mark_for_cache(tools: Sequence[Json], messages: Sequence[Json]) -> None:
    if tools:
        tools[-1].update(_CACHE_MARK)
    for message in messages:
        if isinstance(message["content"], str):
            message["content"] = [{"type": "text", "text": message["content"]}]
        if message["content"]:
            message["content"][-1].update(_CACHE_MARK)
