"""OpenAI chat completions, on any server, OpenRouter included.

It is spoken without an SDK, which would cost some 70 MB and seconds to import, and would drop
the fields that servers add and want back.
"""

import json
import re
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from contextlib import aclosing, suppress
from typing import Any

import anyio
import httpx2

from kodine.events import EventSink, Image, ToolCall
from kodine.providers.calls import (
    CallIds,
    parse_arguments,
    portable_id,
    result_text,
    sendable_arguments,
)
from kodine.providers.chat_stream import ChatStream
from kodine.providers.endpoints import Endpoint
from kodine.providers.failures import RequestFailure
from kodine.providers.messages import AssistantMessage, Message, ModelRequest, ToolMessage
from kodine.providers.schemas import function_tools
from kodine.providers.transport import parse_event, post_for_lines

Json = dict[str, Any]

_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
_MISTRAL_ID_LENGTH = 9
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
# What some servers demand, by the words of their refusal. Others would refuse the remedy.
_DEMANDS = {
    "no usage": r"stream_options",
    "reasoning": r"(?i)missing\W+reasoning_content|reasoning_content.{0,40}(missing|passed back)",
    "signatures": r"missing a .?thought_signature",
}


class ChatClient:
    def __init__(self, endpoint: Endpoint, name: str, http: httpx2.AsyncClient) -> None:
        self._endpoint = endpoint
        self._name = name
        self._http = http
        self._mark = endpoint.signature_mark(name)
        self._is_mistral = bool(re.search(r"[sx]tral", name, re.IGNORECASE))
        self._demands: set[str] = set()
        self.warning: str | None = None

    def unsupported(self, request: ModelRequest) -> frozenset[str]:
        return frozenset()  # no table covers every server, so `Connection` learns from refusals

    async def stream(self, request: ModelRequest, emit: EventSink) -> AssistantMessage:
        body, stream, met = self._body(request), ChatStream(), set(self._demands)
        url = f"{self._endpoint.openai_url}/chat/completions"
        try:
            async with aclosing(post_for_lines(self._http, self._endpoint, url, body)) as lines:
                await _read(lines, stream, emit)
        except RequestFailure as failure:
            demands = {name for name, words in _DEMANDS.items() if re.search(words, failure.detail)}
            if demands <= met:
                raise
            self._demands |= demands
            return await self.stream(request, emit)
        return self._reply(request, stream)

    def _reply(self, request: ModelRequest, stream: ChatStream) -> AssistantMessage:
        label = stream.finish_reason
        if label == "error":
            raise RequestFailure("server", "the reply ended with an error")
        said = stream.text or stream.calls
        if not label and (self._endpoint.require_finish_reason or not said):
            raise RequestFailure("cut")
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
        too_long = label in ("length", "max_tokens", "model_length")
        refused = stream.refused or label == "content_filter"
        return AssistantMessage(
            text=stream.text,
            reasoning=stream.reasoning,
            calls=tuple(calls),
            model=request.model,
            finish="length" if too_long else "refusal" if refused else "stop",
            usage=stream.usage,
            native=self._mark + json.dumps(native) if any(native.values()) else None,
        )

    def _body(self, request: ModelRequest) -> Json:
        options, name = dict(request.options), self._name.lower()
        openrouter = self._endpoint.api == "openrouter"
        system = [{"role": "system", "content": request.system}] if request.system.strip() else []
        messages = [*system, *self._messages(request.messages)]
        tools = function_tools(request.tools, unions="gemini" not in name)
        if openrouter and "claude" in name:  # other models are cached unasked
            _mark_for_cache(tools, [*system, *messages[-1:]])
        effort = options.pop("reasoningEffort", None)
        is_openai = self._endpoint.provider == "openai" or re.match(r"gpt-\d|o\d", name)
        limit = "max_completion_tokens" if is_openai else "max_tokens"
        settings = {
            "temperature": request.temperature,
            "top_p": request.top_p,
            limit: options.pop("maxOutputTokens", None),
            "reasoning": {"effort": effort} if effort and openrouter else None,
            "reasoning_effort": None if openrouter else effort,
            "verbosity": options.pop("textVerbosity", None),
            "stream_options": None if "no usage" in self._demands else {"include_usage": True},
            **options,
            "model": self._name,
            "messages": messages,
            "tools": tools or None,
            "stream": True,
        }
        if request.text_only and tools:
            settings["tool_choice"] = "none"
        return {key: value for key, value in settings.items() if value is not None}

    def _messages(self, messages: Sequence[Message]) -> Iterator[Json]:
        waiting: list[Message] = []
        for message in messages:
            if not isinstance(message, AssistantMessage):
                waiting.append(message)
            elif message.text.strip() or message.calls:
                yield from self._inputs(waiting)
                yield self._earlier_reply(message)
                waiting = []
        yield from self._inputs(waiting)

    def _inputs(self, messages: Sequence[Message]) -> Iterator[Json]:
        """Results come first, and user messages become one, as strict chat templates demand."""
        texts: list[str] = []
        images: list[Image] = []
        has_results = False
        for message in messages:
            assert not isinstance(message, AssistantMessage)
            images += message.images  # a result cannot hold one, so the user shows it
            if isinstance(message, ToolMessage):
                has_results = True
                yield {
                    "role": "tool",
                    "tool_call_id": self._wire_id(message.call_id),
                    "content": result_text(message, label_errors=True),
                }
                texts += [f"The image from {message.name}:"] if message.images else []
            elif message.text.strip():
                texts.append(message.text)
        if texts or images:
            if has_results and self._is_mistral:  # it refuses a user message after a result
                yield {"role": "assistant", "content": "OK"}
            yield {"role": "user", "content": _content("\n\n".join(texts), images)}

    def _earlier_reply(self, message: AssistantMessage) -> Json:
        native: Mapping[str, Any] = {}
        if message.native and message.native.startswith(self._mark):
            with suppress(ValueError):
                native = json.loads(message.native.removeprefix(self._mark))
        text = message.text if message.text.strip() else None
        entry: Json = {"role": "assistant", "content": text}
        if details := native.get("reasoning_details"):
            entry["reasoning_details"] = details
        elif field := native.get("reasoning_field"):
            entry[field] = message.reasoning
        # A reply from another model, or one that was cut off, has neither of its own.
        if "reasoning" in self._demands:
            entry.setdefault("reasoning_content", " ")
        for call in message.calls:
            arguments = json.dumps(sendable_arguments(call), ensure_ascii=False)
            function = {"name": call.name, "arguments": arguments}
            sent = {"id": self._wire_id(call.id), "type": "function", "function": function}
            if extra := native.get("extra_content", {}).get(call.id):
                sent["extra_content"] = extra
            elif "signatures" in self._demands and "tool_calls" not in entry:
                sent["extra_content"] = _UNSIGNED
            entry.setdefault("tool_calls", []).append(sent)
        return entry

    def _wire_id(self, call_id: str) -> str:
        if "kimi" in self._name.lower():  # it reads the tool's name out of its own ids
            return call_id
        return portable_id(call_id, _MISTRAL_ID_LENGTH if self._is_mistral else None)


async def _read(lines: AsyncGenerator[str], stream: ChatStream, emit: EventSink) -> None:
    async for line in lines:
        if not line.startswith(("data:", '{"error"')):
            continue
        data = line.removeprefix("data:").lstrip()
        if data == "[DONE]":
            # The connection can be reused only once its end has been read.
            with anyio.move_on_after(0.1), suppress(RequestFailure):
                await anext(lines, None)
            break
        try:
            deltas = stream.add(parse_event(data))
        except (AttributeError, LookupError, TypeError, ValueError):
            raise RequestFailure("cut", "a chunk of it is malformed") from None
        for delta in deltas:
            await emit(delta)
    for delta in stream.end():
        await emit(delta)


def _content(text: str, images: Sequence[Image]) -> str | list[Json]:
    if not images:
        return text
    urls = (f"data:{image.media_type};base64,{image.base64}" for image in images)
    parts: list[Json] = [{"type": "text", "text": text}] if text else []
    return parts + [{"type": "image_url", "image_url": {"url": url}} for url in urls]


def _mark_for_cache(tools: Sequence[Json], messages: Sequence[Json]) -> None:
    if tools:
        tools[-1].update(_CACHE_MARK)
    for message in messages:
        if isinstance(message["content"], str):
            message["content"] = [{"type": "text", "text": message["content"]}]
        if message["content"]:
            message["content"][-1].update(_CACHE_MARK)
