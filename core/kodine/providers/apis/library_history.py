"""Turns our messages into pydantic-ai's, and keeps a reply's signatures for its provider."""

import base64
import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from pydantic_ai import messages as library

from kodine.events import Image
from kodine.providers.calls import portable_id, sendable_arguments
from kodine.providers.messages import AssistantMessage, Message, ToolMessage
from kodine.providers.repair import HistoryRules, repair_history


class History:
    def __init__(self, mark: str, *, flags_errors: bool) -> None:
        self._mark = mark
        self._rules = HistoryRules(flags_errors=flags_errors)
        self._parse = lru_cache(maxsize=4096)(self._parse_native)

    def native(self, response: library.ModelResponse) -> str | None:
        """None when the text and the calls say it all."""
        signed = any(
            isinstance(part, library.ThinkingPart) or getattr(part, "provider_details", None)
            for part in response.parts
        )
        if not signed:
            return None
        return self._mark + library.ModelMessagesTypeAdapter.dump_json([response]).decode()

    def convert(self, messages: Sequence[Message]) -> list[library.ModelMessage]:
        converted: list[library.ModelMessage] = []
        parts: list[library.ModelRequestPart] = []
        for message in repair_history(messages, self._rules):
            if isinstance(message, AssistantMessage):
                converted.append(library.ModelRequest(parts))
                converted.append(self._own_reply(message) or _plain_reply(message))
                parts = []
            elif isinstance(message, ToolMessage):
                parts.append(self._result(message))
            else:
                parts.append(library.UserPromptPart(_content(message.text, message.images)))
        return [*converted, library.ModelRequest(parts)]

    def _parse_native(self, native: str) -> library.ModelResponse | None:
        try:
            [response] = library.ModelMessagesTypeAdapter.validate_json(native[len(self._mark) :])
        except ValueError:  # written by another release of the library
            return None
        return response if isinstance(response, library.ModelResponse) else None

    def _own_reply(self, message: AssistantMessage) -> library.ModelResponse | None:
        if not message.native or not message.native.startswith(self._mark):
            return None
        response = self._parse(message.native)
        if response is None or reply_text(response).strip() != message.text.strip():
            return None
        # The calls are the message's, since the loop may have taken some out, and their ids and
        # names may be respelled.
        calls = {call.id: call for call in message.calls}
        parts: list[library.ModelResponsePart] = []
        for part in response.parts:
            if isinstance(part, library.ToolCallPart):
                if call := calls.pop(portable_id(part.tool_call_id), None):
                    sent = copy.copy(part)
                    sent.tool_name, sent.tool_call_id = call.name, call.id
                    parts.append(sent)
            elif message.text or not isinstance(part, library.TextPart) or part.provider_details:
                parts.append(part)
        return None if calls else replace(response, parts=parts)

    def _result(self, message: ToolMessage) -> library.ToolReturnPart:
        is_flagged = message.is_error and self._rules.flags_errors
        return library.ToolReturnPart(
            message.name,
            _content(message.text, message.images),
            message.call_id,
            outcome="failed" if is_flagged else "success",
        )


def _plain_reply(message: AssistantMessage) -> library.ModelResponse:
    parts: list[library.ModelResponsePart] = []
    if message.text:
        parts.append(library.TextPart(message.text))
    for call in message.calls:
        parts.append(library.ToolCallPart(call.name, sendable_arguments(call), call.id))
    return library.ModelResponse(parts)


def _content(text: str, images: Sequence[Image]) -> str | list[library.UserContent]:
    if not images:
        return text
    files = [
        library.BinaryContent(base64.b64decode(image.base64), media_type=image.media_type)
        for image in images
    ]
    return [text, *files] if text else [*files]


def reply_text(response: library.ModelResponse) -> str:
    return "".join(part.content for part in response.parts if isinstance(part, library.TextPart))
