"""The changes that can make a refused request acceptable, and how they are applied to one."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, cast

from kodine.events import Image
from kodine.providers.calls import sendable_arguments
from kodine.providers.messages import (
    AssistantMessage,
    Message,
    ModelRequest,
    ToolMessage,
    ToolSchema,
)
from kodine.providers.schemas import plain_schema

REFUSED_TEXT = "[This text was left out, because the model's service refused it.]"
_LONGEST_PLAIN_DESCRIPTION = 1024

ChangeKind = Literal[
    # These hold for the model, whatever the conversation.
    "setting",
    "demand",
    "tool limit",
    "image limit",
    # These name one item by its digest.
    "reasoning",
    "smaller image",
    "image",
    "plain schema",
    "tool",
    "calls",
    "text",
]
MODEL_KINDS = ("setting", "demand", "tool limit", "image limit")


class Change(NamedTuple):
    """One thing that is sent differently, or not at all."""

    kind: ChangeKind
    subject: str
    """The name of a setting or a demand, a number, or the digest of an item."""


Changes = frozenset[Change]


def subjects(changes: Iterable[Change], kind: ChangeKind) -> frozenset[str]:
    return frozenset(change.subject for change in changes if change.kind == kind)


def to_stored(changes: Changes) -> tuple[str, ...]:
    """The changes to items, as a reply records them. A new process learns the others afresh."""
    return tuple(sorted(":".join(change) for change in changes if change.kind not in MODEL_KINDS))


def stored_changes(messages: Sequence[Message], model: str) -> Changes:
    """All that this model's earlier replies have recorded."""
    replies = (m for m in messages if isinstance(m, AssistantMessage) and m.model == model)
    parts = (text.partition(":") for reply in replies for text in reply.changes)
    return frozenset(Change(cast(ChangeKind, kind), subject) for kind, _, subject in parts)


def limit_of(changes: Changes, kind: ChangeKind, default: int) -> int:
    return min([default, *map(int, subjects(changes, kind))])


def digest(item: Message | ToolSchema | Image) -> str:
    """Names an item by its content, which is the same after a restart, a fork or a compaction."""
    content: object
    if isinstance(item, Image):
        content = item.base64
    elif isinstance(item, ToolSchema):
        content = item.name, item.description, item.parameters
    elif isinstance(item, AssistantMessage):
        # Pruning takes arguments out of old calls, so they must not count.
        content = item.text, item.native, [call.id for call in item.calls]
    else:
        content = item.text
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:16]


def changed_tools(tools: Sequence[ToolSchema], changes: Changes) -> list[ToolSchema]:
    """The tools less the refused ones, and with plain schemas where those were needed."""
    refused, plain = subjects(changes, "tool"), subjects(changes, "plain schema")
    if not (refused or plain):
        return list(tools)
    kept = []
    for tool in tools:
        key = digest(tool)
        if key not in refused:
            kept.append(with_plain_schema(tool) if key in plain else tool)
    return kept


def with_plain_schema(tool: ToolSchema) -> ToolSchema:
    description = tool.description[:_LONGEST_PLAIN_DESCRIPTION]
    return replace(tool, description=description, parameters=plain_schema(tool.parameters))


def tools_over_limit(
    tools: Sequence[ToolSchema], messages: Sequence[Message], limit: int
) -> list[ToolSchema]:
    """The upstream tools that must go: the last listed, but those already called stay longest."""
    excess = len(tools) - limit
    if excess <= 0:
        return []
    called = {message.name for message in messages if isinstance(message, ToolMessage)}
    upstream = [tool for tool in tools if tool.is_upstream]
    return sorted(upstream, key=lambda tool: tool.name not in called)[-excess:]


def changed_messages(request: ModelRequest, changes: Changes) -> Sequence[Message]:
    """The messages with their reasoning, text and calls changed. Images are left as they are."""
    unsigned, as_text, refused = (subjects(changes, k) for k in ("reasoning", "calls", "text"))
    if not (unsigned or as_text or refused):
        return request.messages
    prompts = prompt_positions(request)
    changed: list[Message] = []
    for position, message in enumerate(request.messages):
        # Results are most of a conversation, so they are hashed only where that can matter.
        key = digest(message) if refused or isinstance(message, AssistantMessage) else ""
        if key in refused and position not in prompts:
            message = without_text(message)
        if isinstance(message, AssistantMessage):
            if key in unsigned:
                message = replace(message, reasoning="", native=None)
            if key in as_text:
                message = _with_calls_as_text(message)
        changed.append(message)
    return changed


def prompt_positions(request: ModelRequest) -> Collection[int]:
    """Where the words are that the model is to answer, which are therefore never left out."""
    if request.prompts:
        return request.prompts
    return [n for n, message in enumerate(request.messages) if message.role == "user"][-1:]


def without_text(message: Message) -> Message:
    """The message with a note in place of its text and of its calls' arguments."""
    if not isinstance(message, AssistantMessage):
        return replace(message, text=REFUSED_TEXT)
    calls = tuple(replace(call, arguments={}) for call in message.calls)
    return AssistantMessage(REFUSED_TEXT, calls=calls, model=message.model)


def _with_calls_as_text(reply: AssistantMessage) -> AssistantMessage:
    """The results then have no call, and so the history's repair turns them into text too."""
    lines = [reply.text] if reply.text.strip() else []
    for call in reply.calls:
        arguments = json.dumps(sendable_arguments(call), ensure_ascii=False)
        lines.append(f"[I called the tool {call.name} with {arguments}]")
    return AssistantMessage("\n".join(lines), model=reply.model)
