"""Ollama's own chat route. Its OpenAI-style route cannot set the context size, and cuts prompts."""

import json
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from typing import Any

import httpx

from kodine.events import EventSink, ReasoningDelta, TextDelta, ToolCall, Usage
from kodine.providers.calls import CallIds, parse_arguments, result_text, sendable_arguments
from kodine.providers.discovery import OllamaModel
from kodine.providers.endpoints import CONNECT_TIMEOUT, Endpoint
from kodine.providers.failures import RequestFailure, retry_delay, server_failure
from kodine.providers.messages import (
    UNSEEN_IMAGE,
    AssistantMessage,
    Message,
    ModelRequest,
    ToolMessage,
)
from kodine.providers.schemas import clean_schema

# Any other option belongs in `options`.
_TOP_LEVEL_OPTIONS = ("think", "keep_alive", "format")


class OllamaClient:
    def __init__(self, endpoint: Endpoint, name: str, model: OllamaModel, window: int) -> None:
        self._endpoint = endpoint
        self._name = name
        self._model = model
        self._window = window
        self._http = httpx.AsyncClient(
            headers=endpoint.request_headers(),
            timeout=httpx.Timeout(endpoint.idle_timeout, connect=CONNECT_TIMEOUT),
        )

    def unsupported(self, request: ModelRequest) -> frozenset[str]:
        thinks = self._model.can("thinking")
        return frozenset({"textVerbosity"} if thinks else {"textVerbosity", "reasoningEffort"})

    async def stream(self, request: ModelRequest, emit: EventSink) -> AssistantMessage:
        text, reasoning = "", ""
        calls: list[ToolCall] = []
        ids = CallIds(request.messages)
        line: dict[str, Any] = {}
        async with aclosing(self._lines(self._body(request))) as lines:
            async for line in lines:
                message = line.get("message") or {}
                if piece := message.get("thinking"):
                    reasoning += piece
                    await emit(ReasoningDelta(piece))
                if piece := message.get("content"):
                    text += piece
                    await emit(TextDelta(piece))
                for call in message.get("tool_calls") or ():
                    function = call.get("function") or {}
                    arguments = parse_arguments(function.get("arguments"))
                    name = function.get("name", "")
                    calls.append(ToolCall(ids.claim(call.get("id")), name, arguments))
        if not line.get("done"):
            raise RequestFailure("cut")
        return AssistantMessage(
            text=text,
            reasoning=reasoning,
            calls=tuple(calls),
            model=request.model,
            finish="length" if line.get("done_reason") == "length" else "stop",
            usage=Usage(line.get("prompt_eval_count", 0), line.get("eval_count", 0)),
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _lines(self, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any]]:
        url = f"{self._endpoint.root}/api/chat"
        try:
            async with self._http.stream("POST", url, content=json.dumps(body)) as response:
                if not response.is_success:
                    await response.aread()
                    error = parse_arguments(response.text)
                    raise server_failure(response.status_code, error, retry_delay(response.headers))
                # Not `aiter_lines`, which also splits at separators that JSON text may hold.
                pending = b""
                async for data in response.aiter_bytes():
                    *complete, pending = (pending + data).split(b"\n")
                    for line in filter(bytes.strip, complete):
                        yield _parse_line(line)
                if pending.strip():
                    yield _parse_line(pending)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise RequestFailure("unreachable", str(error)) from None
        except httpx.TimeoutException:
            raise RequestFailure("silent") from None
        except httpx.HTTPError as error:
            raise RequestFailure("cut", str(error)) from None

    def _body(self, request: ModelRequest) -> dict[str, Any]:
        extra = dict(request.options)
        body = {name: extra.pop(name) for name in _TOP_LEVEL_OPTIONS if name in extra}
        if effort := extra.pop("reasoningEffort", None):
            body.setdefault("think", False if effort == "none" else effort)
        options = {
            "num_ctx": self._window,
            "num_predict": extra.pop("maxOutputTokens", None),
            "temperature": request.temperature,
            "top_p": request.top_p,
            **extra,
        }
        system = [{"role": "system", "content": request.system}] if request.system.strip() else []
        # Ollama has no tool_choice, so a text-only request offers no tools.
        tools = [
            {
                "type": "function",
                "function": {
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": clean_schema(tool.parameters, unions=False),
                },
            }
            for tool in (() if request.text_only else request.tools)
        ]
        return body | {
            "model": self._name,
            "messages": [*system, *self._messages(request.messages)],
            **({"tools": tools} if tools else {}),
            "options": {key: value for key, value in options.items() if value is not None},
            "stream": True,
            # With these, a prompt that is too long is an error and is not silently cut.
            "truncate": False,
            "shift": False,
        }

    def _messages(self, messages: Sequence[Message]) -> Iterator[dict[str, Any]]:
        for message in messages:
            if isinstance(message, AssistantMessage):
                if message.text.strip() or message.calls:
                    yield self._reply(message)
                continue
            entry: dict[str, Any] = {"role": message.role, "content": message.text}
            if isinstance(message, ToolMessage):
                entry["content"] = result_text(message, label_errors=True)
                entry |= {"tool_name": message.name, "tool_call_id": message.call_id}
            if message.images and self._model.can("vision"):
                entry["images"] = [image.base64 for image in message.images]
            elif message.images:
                entry["content"] = f"{entry['content']}\n\n{UNSEEN_IMAGE}".lstrip()
            if entry["content"].strip() or message.images:
                yield entry

    def _reply(self, message: AssistantMessage) -> dict[str, Any]:
        entry: dict[str, Any] = {"role": "assistant", "content": message.text}
        if message.reasoning and message.model.startswith(f"{self._endpoint.provider}/"):
            entry["thinking"] = message.reasoning
        if message.calls:
            entry["tool_calls"] = [
                {
                    "id": call.id,
                    "function": {"name": call.name, "arguments": sendable_arguments(call)},
                }
                for call in message.calls
            ]
        return entry


def _parse_line(line: bytes) -> dict[str, Any]:
    parsed = parse_arguments(line.decode(errors="replace"))
    if isinstance(parsed, str):
        raise RequestFailure("cut", "a line of it is not JSON")
    if parsed.get("error"):
        raise server_failure(None, parsed, None)
    return dict(parsed)
