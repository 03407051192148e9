"""Replaces the older part of a conversation with a summary, so that work can go on."""

import json

from kodine.agent.history import CHARACTERS_PER_TOKEN, History, estimate
from kodine.agent.records import Entry
from kodine.agent.runtime import Runtime
from kodine.config.schema import CompactionSettings
from kodine.errors import ContextOverflowError
from kodine.events import Notice
from kodine.providers.messages import AssistantMessage, Message, ToolMessage, UserMessage
from kodine.tools.base import Context

_RESULT_CHARACTERS = 2000
_REQUEST_CHARACTERS = 4000
_SMALLEST_PIECE = 1000


def is_due(history: History, overhead: int, window: int, settings: CompactionSettings) -> bool:
    reserved = min(window // 5, 20_000) if settings.reserved is None else settings.reserved
    return settings.auto and history.tokens(overhead) > window - reserved


async def compact(runtime: Runtime, history: History, ctx: Context, window: int) -> bool:
    """Whether the conversation became smaller."""
    agent, live = ctx.config.agents.get("compaction"), history.live()
    kept = ctx.config.settings.compaction.preserve_recent_tokens
    kept = min(window // 5, 15_000) if kept is None else kept
    cut = _cut([entry.message for _, entry in live], kept)
    older = [entry for _, entry in live[:cut]]
    if agent is None or not any(isinstance(e.message, AssistantMessage) for e in older):
        return False

    await ctx.emit(Notice("Compacting the conversation."))
    model = agent.model or ctx.origin.model or ""
    piece = await runtime.models.context_window(ctx.config.settings, model) * 2
    rest, summary = "\n\n".join(_render(entry.message) for entry in older), ""
    while rest:
        earlier = f"<earlier_summary>\n{summary}\n</earlier_summary>\n" * bool(summary)
        try:
            text = f"{earlier}<transcript>\n{rest[:piece]}\n</transcript>"
            summary, rest = await runtime.consult(agent, model, text, ctx), rest[piece:]
        except ContextOverflowError:
            # The window is smaller than we were told.
            if (piece := min(piece, len(rest)) // 2) < _SMALLEST_PIECE:
                return False

    message = UserMessage(_introduce(summary, history, live[cut:]))
    if not summary or estimate([message]) >= estimate(entry.message for entry in older):
        return False
    replaces = live[cut][0] if cut < len(live) else len(history.entries)
    await history.add(Entry(message, replaces=replaces))
    return True


def _cut(messages: list[Message], kept_tokens: int) -> int:
    """Where the part that stays whole begins. It never parts a result from its call."""
    room = min(kept_tokens, estimate(messages) // 4)
    cut = len(messages)
    for position in reversed(range(1, len(messages))):
        room -= estimate([messages[position]])
        is_new_request = position == len(messages) - 1 and messages[position].role == "user"
        if room < 0 and not is_new_request:
            break
        if messages[position].role != "tool":
            cut = position
    return cut


def _introduce(summary: str, history: History, kept: list[tuple[int, Entry]]) -> str:
    text = f"Summary of the conversation so far:\n\n{summary}"
    if any(entry.message.role == "user" for _, entry in kept):
        return text
    requests = (
        e for e in history.entries[::-1] if e.message.role == "user" and e.shown is not None
    )
    latest = _clip(next(requests, history.entries[0]).message.text, _REQUEST_CHARACTERS)
    return f"{text}\n\nThe user's latest request was:\n{latest}"


def _render(message: Message) -> str:
    if isinstance(message, ToolMessage):
        return f"Result of {message.name}: {_clip(message.text, _RESULT_CHARACTERS)}"
    if isinstance(message, UserMessage):
        return f"User: {message.text}"
    calls = (
        f"\nCall {call.name} {_clip(json.dumps(call.arguments), _RESULT_CHARACTERS)}"
        for call in message.calls
    )
    return f"Agent: {message.text}{''.join(calls)}"


def _clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}\n[…]\n{text[-limit // 2 :]}"


def result_budget(window: int) -> int:
    """The characters that one reply's tool results may have in all."""
    return min(window * CHARACTERS_PER_TOKEN // 2, 200_000)
