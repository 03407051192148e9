"""Shows a headless turn: as text for people, or as JSON lines for programs."""

import sys
from dataclasses import asdict
from typing import Any, assert_never

import click

from kodine import events
from kodine.events import Event
from kodine.host import Host
from kodine.workspace.text import one_line, printable, shorten
from kodine_cli.output import complain, say_json


class TextPrinter:
    """The agent's words go to stdout if `streams_words`, and all else goes to stderr."""

    def __init__(self, host: Host, streams_words: bool = True) -> None:
        self._host, self.streams_words = host, streams_words
        self._is_mid_line = False
        self._has_words = False
        """Whether the agent's words are the last thing printed."""

    async def emit(self, event: Event) -> None:
        if isinstance(event, events.TextDelta):
            if self.streams_words:
                sys.stdout.write(printable(event.text.replace("\r", "")))
                sys.stdout.flush()
                self._is_mid_line = not event.text.endswith("\n")
                self._has_words = True
            return
        if isinstance(event, events.ReplyRestarted) and self._has_words:
            self._note(event.text)
        settings = (await self._host.config.current()).settings
        match event := events.innermost(event):
            case events.CallAnnounced(call, origin):
                arguments = self._host.activity.arguments_text(settings, call)
                self._note(f"{origin.label} {call.name} {arguments}")
            case events.CallFinished(result=result) if result.is_error or settings.log.debug:
                text = self._host.activity.without_keys(settings, result.text)
                self._note("  " + (text if settings.log.debug else shorten(text, 600)))
            case events.Notice(text):
                self.end_line()
                complain(text)
            case events.FilesChanged(files):
                self._note("Changed files (`kodine undo` takes them back):")
                for file in files:
                    self._note(f"  {file}")

    def end_line(self) -> None:
        if self._is_mid_line:
            click.echo()
        self._is_mid_line = self._has_words = False

    def _note(self, text: str) -> None:
        self.end_line()
        click.echo(one_line(text), err=True)


async def print_json_line(event: Event) -> None:
    say_json(_as_json(event), indent=None)


def _as_json(event: Event) -> dict[str, Any]:
    match event:
        case events.TextDelta(text):
            return {"type": "text", "text": text}
        case events.ReasoningDelta(text):
            return {"type": "reasoning", "text": text}
        case events.ReplyRestarted():
            return {"type": "restart"}
        case events.Notice(text):
            return {"type": "notice", "text": text}
        case events.CallAnnounced(call, origin, title):
            facts = {"tool": call.name, "arguments": call.arguments, "title": title}
            return {"type": "tool_call", "id": call.id, **facts, "label": origin.label}
        case events.CallStarted(call_id):
            return {"type": "tool_start", "id": call_id}
        case events.CallProgress(call_id, message):
            return {"type": "tool_progress", "id": call_id, "text": message}
        case events.CallFinished(call_id, result):
            return {
                "type": "tool_result",
                "id": call_id,
                "text": result.text,
                "error": result.is_error,
            }
        case events.TodosChanged():
            return {"type": "todos", **asdict(event)}
        case events.UsageChanged(reply, window, cost):
            return {"type": "usage", **asdict(reply), "window": window, "total_cost": cost}
        case events.TitleChanged(title):
            return {"type": "title", "title": title}
        case events.FilesChanged():
            return {"type": "changes", **asdict(event)}
        case events.ChildStarted(child):
            return {"type": "subagent_start", **asdict(child)}
        case events.ChildEvent(child, inner):
            return {"type": "subagent_event", **asdict(child), "event": _as_json(inner)}
        case events.ChildEnded(child, stop):
            return {"type": "subagent_end", **asdict(child), "stop": stop}
        case _:
            assert_never(event)
