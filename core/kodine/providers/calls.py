"""Tool calls as models send them, made fit to run and to send back."""

import hashlib
import json
import re
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from kodine.events import ToolCall
from kodine.providers.messages import AssistantMessage, Message, ToolMessage


class CallIds:
    """Hands out ids that no other call of the conversation has."""

    def __init__(self, history: Sequence[Message]) -> None:
        replies = (message for message in history if isinstance(message, AssistantMessage))
        self._taken = {call.id for reply in replies for call in reply.calls}

    def claim(self, offered: str | None) -> str:
        if not offered or offered in self._taken:
            offered = f"call_{secrets.token_hex(8)}"
        self._taken.add(offered)
        return offered


def portable_id(call_id: str, length: int | None = None) -> str:
    """A stable form of the id that any API accepts. Some want exactly `length` characters."""
    if re.fullmatch(rf"[A-Za-z0-9]{{{length}}}" if length else r"[A-Za-z0-9_-]{1,40}", call_id):
        return call_id
    return hashlib.sha256(call_id.encode()).hexdigest()[: length or 24]


def parse_arguments(arguments: object) -> Mapping[str, Any] | str:
    """A JSON object, else the text as it came. Cut JSON is never repaired."""
    if isinstance(arguments, Mapping):
        return arguments
    if arguments is None:
        return {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    try:
        parsed = json.loads(text.strip() or "{}", parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        return text
    return parsed if isinstance(parsed, dict) else text


def sendable_arguments(call: ToolCall) -> dict[str, Any]:
    """Servers reject a history whose arguments are not a JSON object."""
    parsed = parse_arguments(call.arguments)
    return {"INVALID_JSON": parsed} if isinstance(parsed, str) else dict(parsed)


def result_text(result: ToolMessage, *, label_errors: bool) -> str:
    """`label_errors` is for an API that has no error flag."""
    text = result.text if result.text.strip() else "(no output)"
    labelled = text[:5].lower() == "error"
    return f"Error: {text}" if result.is_error and label_errors and not labelled else text


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")
