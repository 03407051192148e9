"""Turns our messages into pydantic-ai's, and keeps a reply's signatures for its provider."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from pydantic_ai import messages as library

from kodine.events import Image
from kodine.providers.calls import portable_id, result_text, sendable_arguments
from kodine.providers.messages import AssistantMessage, Message, ToolMessage, UserMessage


class History:
    def __init__(self, mark: str, *, flags_errors: bool) -> None:
        self._mark = mark
        self._flags_errors = flags_errors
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
        waiting: list[UserMessage | ToolMessage] = []
        wire_ids: dict[str, str] = {}
        for message in messages:
            if not isinstance(message, AssistantMessage):
                waiting.append(message)
            elif message.text.strip() or message.calls:
                converted += self._requests(waiting, wire_ids)
                converted.append(self._own_reply(message) or self._plain_reply(message, wire_ids))
                waiting = []
        return converted + self._requests(waiting, wire_ids)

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
        if response is None or reply_text(response) != message.text:
            return None
        # The loop may have taken calls out since, and a call with no result is an error.
        kept = {call.id for call in message.calls}
        parts = [
            part
            for part in response.parts
            if not isinstance(part, library.ToolCallPart) or part.tool_call_id in kept
        ]
        return response if len(parts) == len(response.parts) else replace(response, parts=parts)

    def _plain_reply(
        self, message: AssistantMessage, wire_ids: dict[str, str]
    ) -> library.ModelResponse:
        parts: list[library.ModelResponsePart] = []
        if message.text.strip():
            parts.append(library.TextPart(message.text))
        for call in message.calls:
            wire_id = wire_ids[call.id] = portable_id(call.id, None)
            parts.append(library.ToolCallPart(call.name, sendable_arguments(call), wire_id))
        return library.ModelResponse(parts)

    def _requests(
        self, messages: Sequence[UserMessage | ToolMessage], wire_ids: dict[str, str]
    ) -> list[library.ModelRequest]:
        """Results come first, and user messages become one, as strict chat templates demand."""
        parts: list[library.ModelRequestPart] = []
        texts: list[str] = []
        images: list[Image] = []
        for message in messages:
            if isinstance(message, ToolMessage):
                parts.append(self._result(message, wire_ids.get(message.call_id, message.call_id)))
            else:
                texts += [message.text] if message.text.strip() else []
                images += message.images
        if texts or images:
            parts.append(library.UserPromptPart(self._content("\n\n".join(texts), images)))
        return [library.ModelRequest(parts)] if parts else []

    def _result(self, message: ToolMessage, call_id: str) -> library.ToolReturnPart:
        flags_errors = self._flags_errors
        content = self._content(result_text(message, label_errors=not flags_errors), message.images)
        return library.ToolReturnPart(
            message.name,
            content,
            call_id,
            outcome="failed" if message.is_error and flags_errors else "success",
        )

    def _content(self, text: str, images: Sequence[Image]) -> str | list[library.UserContent]:
        if not images:
            return text
        files = [
            library.BinaryContent(base64.b64decode(image.base64), media_type=image.media_type)
            for image in images
        ]
        return [text, *files] if text else [*files]


def reply_text(response: library.ModelResponse) -> str:
    return "".join(part.content for part in response.parts if isinstance(part, library.TextPart))
