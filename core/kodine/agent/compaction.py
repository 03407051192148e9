"""Replaces the older part of a conversation with a summary, so that work can go on."""

import json
import re
from dataclasses import dataclass
from typing import Literal

from kodine.agent.history import CHARACTERS_PER_TOKEN, History, estimate
from kodine.agent.hooking import after_compaction
from kodine.agent.records import Entry
from kodine.agent.runtime import Runtime
from kodine.agent.working_state import working_state
from kodine.config.model import Agent
from kodine.config.schema import CompactionSettings
from kodine.errors import ContextOverflowError, ModelError
from kodine.events import Notice, Usage, UsageChanged
from kodine.providers.messages import AssistantMessage, Message, ToolMessage, UserMessage
from kodine.providers.recovery.changes import digest, stored_changes, subjects, without_text
from kodine.providers.windows import window_guess_note
from kodine.tools.base import Context

_RESULT_CHARACTERS = 2000
_REQUEST_CHARACTERS = 4000
_SMALLEST_PIECE = 1000
_BE_BRIEF = "Your last summary was cut at the output limit. Write one of at most 300 words."
# Many servers report a refusal as an ordinary answer.
_APOLOGY = re.compile(r"(?i)(sorry|I.m sorry|I am sorry|I can.?t|I cannot|I won.t)\b.{0,300}")


@dataclass(frozen=True)
class Compaction:
    """How an attempt to compact a conversation ended."""

    status: Literal["done", "nothing", "failed"]
    text: str
    """What to tell the user."""


_NOTHING = Compaction("nothing", "There is nothing to compact.")


def is_due(history: History, overhead: int, window: int, settings: CompactionSettings) -> bool:
    reserved = min(window // 5, 20_000) if settings.reserved is None else settings.reserved
    return settings.auto and history.tokens(overhead) > window - reserved


async def compact(
    runtime: Runtime, history: History, ctx: Context, window: int, focus: str = ""
) -> Compaction:
    """Summarises the older messages. `focus` is what the user wants the summary to keep."""
    agent, live = ctx.config.agents.get("compaction"), history.live()
    kept = ctx.config.settings.compaction.preserve_recent_tokens
    kept = min(window // 5, 15_000) if kept is None else kept
    cut = _cut([entry.message for _, entry in live], kept)
    older = [entry.message for _, entry in live[:cut]]
    # A prompt that was too long to be answered would otherwise stop every later one.
    is_in_the_way = cut < len(live) and estimate(older) > window // 2
    if not is_in_the_way and not any(isinstance(message, AssistantMessage) for message in older):
        return _NOTHING
    if agent is None:
        return _failure("The agent `compaction` is turned off.")

    await _announce(runtime, ctx)
    transcript = _transcript(history, live[:cut], ctx.origin.model or "")
    try:
        summary = await _summarise(runtime, agent, transcript, focus, ctx)
    except ModelError as error:
        return _failure(str(error))
    replaces = live[cut][0] if cut < len(live) else len(history.entries)
    state = await working_state(history, replaces, window, ctx)
    message = UserMessage(_introduce("\n\n".join([summary, *state]), history, live[cut:]))
    if estimate([message]) >= estimate(older):
        is_short = estimate(older) < _SMALLEST_PIECE
        return _NOTHING if is_short else _failure("The summary was longer than what it covers.")

    overhead = max(0, history.tokens(0) - estimate(history.messages()))
    await history.add(Entry(message, replaces=replaces))
    await after_compaction(history, ctx)
    cost = (await runtime.store.get(history.conversation)).cost
    await ctx.emit(UsageChanged(Usage(history.tokens(overhead)), window, cost, is_estimate=True))
    return Compaction("done", "The conversation is compacted.")


def _failure(why: str) -> Compaction:
    return Compaction("failed", f"Compaction failed, and the conversation is kept. {why}")


async def _announce(runtime: Runtime, ctx: Context) -> None:
    text, model = "Compacting the conversation.", ctx.origin.model or ""
    if await runtime.models.is_window_guessed(ctx.config.settings, model):
        text += f" {window_guess_note(model)}"
    await ctx.emit(Notice(text))


async def _summarise(
    runtime: Runtime, agent: Agent, transcript: str, focus: str, ctx: Context
) -> str:
    """Works through the transcript in pieces that fit. Raises ModelError if any piece fails."""
    model = agent.model or ctx.origin.model or ""
    piece = await runtime.models.context_window(ctx.config.settings, model) * 2
    wish = f"\nThe user asks this of the summary: {focus.strip()}" if focus.strip() else ""
    rest, summary = transcript, ""
    while rest:
        earlier = f"<earlier_summary>\n{summary}\n</earlier_summary>\n" * bool(summary)
        text = f"{earlier}<transcript>\n{rest[:piece]}\n</transcript>{wish}"
        try:
            reply = await runtime.consult(agent, model, text, ctx)
            if _flaw(reply):
                text += f"\n{_BE_BRIEF}" if reply.finish == "length" else ""
                reply = await runtime.consult(agent, model, text, ctx)
        except ContextOverflowError:
            # The window is smaller than we were told.
            if (piece := min(piece, len(rest)) // 2) < _SMALLEST_PIECE:
                raise
            continue
        if flaw := _flaw(reply):
            raise ModelError(flaw)
        summary, rest = reply.text.strip(), rest[piece:]
    return summary


def _flaw(reply: AssistantMessage) -> str | None:
    """Why a reply cannot stand for the conversation."""
    if reply.finish == "refusal" or _APOLOGY.fullmatch(reply.text.strip()):
        return "The model declined to write the summary."
    if reply.finish == "length":
        return "The summary was cut at the model's output limit."
    return None if reply.text.strip() else "The model gave an empty summary."


def _transcript(history: History, older: list[tuple[int, Entry]], model: str) -> str:
    """A dropped result is put back unless the agent can simply look it up again."""
    restored = {position for position, stub in history.stubs().items() if stub.is_retrievable}
    entries = (history.entries[n] if n in restored else entry for n, entry in older)
    # A text that the service has refused would make it refuse the whole transcript.
    refused = subjects(stored_changes(history.messages(), model), "text")
    messages = (entry.message for entry in entries)
    sendable = (without_text(m) if digest(m) in refused else m for m in messages)
    return "\n\n".join(map(_render, sendable))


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
