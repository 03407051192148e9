"""Ollama's own chat route. Its OpenAI-style route cannot set the context size, and cuts prompts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import aclosing
from typing import Any

import httpx2

from kodine.events import EventSink, ReasoningDelta, TextDelta, ToolCall, Usage
from kodine.providers.apis.ollama_options import OllamaOptions
from kodine.providers.calls import CallIds, parse_arguments
from kodine.providers.discovery import OllamaModel
from kodine.providers.endpoints import Endpoint
from kodine.providers.failures import RequestFailure, finish_of
from kodine.providers.messages import AssistantMessage, Message, ModelRequest, ToolMessage
from kodine.providers.repair import HistoryRules, repair_history
from kodine.providers.schemas import function_tools
from kodine.providers.transport import parse_event, post_for_lines


class OllamaClient:
    def __init__(
        self,
        endpoint: Endpoint,
        name: str,
        http: httpx2.AsyncClient,
        model: OllamaModel,
        window: int,
    ) -> None:
        self._endpoint = endpoint
        self._name = name
        self._options = OllamaOptions(model, window)
        self._http = http
        self.warning: str | None = None

    def unsupported(self, request: ModelRequest) -> frozenset[str]:
        return self._options.unsupported(request)

    async def stream(self, request: ModelRequest, emit: EventSink) -> AssistantMessage:
        text, reasoning = "", ""
        calls: list[ToolCall] = []
        ids = CallIds(request.messages)
        line: Mapping[str, Any] = {}
        url, body = f"{self._endpoint.root}/api/chat", self._body(request)
        async with aclosing(post_for_lines(self._http, self._endpoint, url, body)) as lines:
            async for data in lines:
                line = await parse_event(data)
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
            finish=finish_of(str(line.get("done_reason")), is_required=False),
            usage=Usage(
                input_tokens=line.get("prompt_eval_count", 0),
                output_tokens=line.get("eval_count", 0),
                cache_read_tokens=line.get("prompt_eval_cached_count", 0),
            ),
        )

    def _body(self, request: ModelRequest) -> dict[str, Any]:
        system = [{"role": "system", "content": request.system}] if request.system.strip() else []
        # Ollama has no tool_choice, so a text-only request offers no tools.
        tools = function_tools(() if request.text_only else request.tools, unions=False)
        return self._options.fields(request) | {
            "model": self._name,
            "messages": [*system, *self._messages(request.messages)],
            **({"tools": tools} if tools else {}),
            "stream": True,
            # With these, a prompt that is too long is an error and is not silently cut.
            "truncate": False,
            "shift": False,
        }

    def _messages(self, messages: Sequence[Message]) -> Iterator[dict[str, Any]]:
        for message in repair_history(messages, HistoryRules(spell_id=str)):
            if isinstance(message, AssistantMessage):
                yield self._reply(message)
                continue
            entry: dict[str, Any] = {"role": message.role, "content": message.text}
            if isinstance(message, ToolMessage):
                entry |= {"tool_name": message.name, "tool_call_id": message.call_id}
            if message.images:
                entry["images"] = [image.base64 for image in message.images]
            yield entry

    def _reply(self, message: AssistantMessage) -> dict[str, Any]:
        entry: dict[str, Any] = {"role": "assistant", "content": message.text}
        if message.reasoning and message.model.startswith(f"{self._endpoint.provider}/"):
            entry["thinking"] = message.reasoning
        if message.calls:
            entry["tool_calls"] = [
                {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
                for call in message.calls
            ]
        return entry
