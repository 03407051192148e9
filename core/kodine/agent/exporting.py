"""Writes a conversation as Markdown, for `/export` and `kodine sessions --export`."""

import json
import os
from collections.abc import Iterator, Sequence
from itertools import count

from kodine.agent.records import Conversation, Entry
from kodine.errors import UsageError
from kodine.events import Change, ToolCall
from kodine.providers.messages import AssistantMessage, ToolMessage, UserMessage
from kodine.tools.base import Context
from kodine.workspace.system import pathnames
from kodine.workspace.text import fenced, one_line, printable


def as_markdown(conversation: Conversation, entries: Sequence[Entry]) -> str:
    """What the user and the agent said, with every call and its whole result."""
    title = one_line(conversation.state.title) or "Conversation"
    parts = [f"# {title}", f"Conversation `{conversation.id}`", *_sections(entries)]
    return "\n\n".join(parts) + "\n"


async def export(
    name: str, conversation: Conversation, entries: Sequence[Entry], ctx: Context
) -> str:
    """Writes a new file, on the user's own order, and says where. It never replaces one."""
    if not entries:
        raise UsageError("This conversation has no messages to export.")
    if len(name) > 1 and name[0] == name[-1] and name[0] in "\"'":
        name = name[1:-1]
    path = ctx.workspace.resolve(name or ".")
    if pathnames.with_slashes(name).endswith("/") or path.is_dir():
        stem = f"conversation-{conversation.id[:8]}"
        names = (f"{stem}-{number}.md" if number > 1 else f"{stem}.md" for number in count(1))
        path = next(free for free in map(path.joinpath, names) if not os.path.lexists(free))
    shown = ctx.workspace.display(path)
    async with ctx.locks.holding([path]):
        if path.exists():
            raise UsageError(f"{shown} exists already. Name a new file, as in `/export notes.md`.")
        await ctx.files.write(Change(path, None, as_markdown(conversation, entries).encode()))
    ctx.checkouts.note_written({path})
    return f"The conversation is exported to {shown}."


def _sections(entries: Sequence[Entry]) -> Iterator[str]:
    calls: dict[str, ToolCall] = {}
    needs_heading = True
    for entry in entries:
        message = entry.message
        if entry.replaces is not None:
            yield "*The conversation was compacted here.*"
        elif entry.failure:
            yield f"**The turn failed.**\n\n{fenced(entry.failure)}"
        elif isinstance(message, UserMessage) and entry.shown is not None:
            images = [f"*[{image.media_type}]*" for image in message.images]
            yield from filter(None, ["## User", _plain(entry.shown), *images])
            if entry.shown.startswith("!") and not message.text.startswith("!"):
                # The user ran a command, and the message holds its output.
                yield _plain(message.text)
            needs_heading = True
        elif isinstance(message, UserMessage):
            yield from ["### Told to the agent", fenced(message.text)]
        elif isinstance(message, AssistantMessage) and (message.text.strip() or message.calls):
            calls |= {call.id: call for call in message.calls}
            yield from filter(None, ["## Agent" * needs_heading, _plain(message.text)])
            needs_heading = False
        elif isinstance(message, ToolMessage):
            yield f"### {one_line(message.name)}" + " (failed)" * message.is_error
            if call := calls.get(message.call_id):
                yield fenced(json.dumps(call.arguments, indent=2, ensure_ascii=False), "json")
            yield fenced(message.text)


def _plain(text: str) -> str:
    return printable(text.replace("\r\n", "\n")).strip()
