"""A conversation as the messages of chat completions."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from kodine.events import Image
from kodine.providers.calls import (
    portable_id,
    result_text,
    sendable_arguments,
)
from kodine.providers.messages import AssistantMessage, Message, ToolMessage

Json = dict[str, Any]

_MISTRAL_ID_LENGTH = 9
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class ChatHistory:
    def __init__(self, name: str, mark: str, demands: set[str]) -> None:
        """`demands` is what the server has been seen to demand, which the client adds to."""
        self._name = name
        self._mark = mark
        self._demands = demands
        self._is_mistral = bool(re.search(r"[sx]tral", name, re.IGNORECASE))

    def convert(self, messages: Sequence[Message]) -> Iterator[Json]:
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


def _content(text: str, images: Sequence[Image]) -> str | list[Json]:
    if not images:
        return text
    urls = (f"data:{image.media_type};base64,{image.base64}" for image in images)
    parts: list[Json] = [{"type": "text", "text": text}] if text else []
    return parts + [{"type": "image_url", "image_url": {"url": url}} for url in urls]
