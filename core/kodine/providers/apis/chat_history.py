"""A conversation as the messages of chat completions."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from kodine.events import Image
from kodine.providers.calls import portable_id
from kodine.providers.messages import AssistantMessage, ModelRequest, ToolMessage
from kodine.providers.repair import HistoryRules, repair_history

Json = dict[str, Any]

_MISTRAL_ID_LENGTH = 9
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class ChatHistory:
    """Spells conversations for one model."""

    def __init__(self, name: str, mark: str) -> None:
        """`mark` starts the native form of the replies whose signatures the model can read."""
        self._name = name
        self._mark = mark
        self._is_mistral = bool(re.search(r"[sx]tral", name, re.IGNORECASE))
        self._rules = HistoryRules(
            results_hold_images=False,
            user_may_follow_result=not self._is_mistral,
            spell_id=self._wire_id,
        )

    def convert(self, request: ModelRequest) -> Iterator[Json]:
        for message in repair_history(request.messages, self._rules):
            if isinstance(message, AssistantMessage):
                yield self._earlier_reply(message, request.demands)
            elif isinstance(message, ToolMessage):
                yield {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
            else:
                yield {"role": "user", "content": _content(message.text, message.images)}

    def _earlier_reply(self, message: AssistantMessage, demands: frozenset[str]) -> Json:
        native: Mapping[str, Any] = {}
        if message.native and message.native.startswith(self._mark):
            with suppress(ValueError):
                native = json.loads(message.native.removeprefix(self._mark))
        entry: Json = {"role": "assistant", "content": message.text or None}
        if details := native.get("reasoning_details"):
            entry["reasoning_details"] = details
        elif field := native.get("reasoning_field"):
            entry[field] = message.reasoning
        # A reply from another model, or one that was cut off, has neither of its own.
        if "reasoning" in demands:
            entry.setdefault("reasoning_content", " ")
        extras = {
            self._wire_id(id_): extra for id_, extra in native.get("extra_content", {}).items()
        }
        for call in message.calls:
            arguments = json.dumps(call.arguments, ensure_ascii=False)
            function = {"name": call.name, "arguments": arguments}
            sent = {"id": call.id, "type": "function", "function": function}
            if extra := extras.get(call.id):
                sent["extra_content"] = extra
            elif "signatures" in demands and "tool_calls" not in entry:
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
