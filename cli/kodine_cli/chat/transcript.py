"""What has happened in one conversation, and in those of its sub-agents."""

from dataclasses import replace
from typing import Any, assert_never

from kodine import events
from kodine.events import Child, Event, Stop, Todo, ToolResult
from kodine.workspace.diffs import diff_of
from kodine.workspace.text import shorten
from kodine_cli.chat.blocks import Block, Call, Changes, Note, Reply, Said, Status, Thought
from kodine_cli.chat.lines import DIM, Line

_MOST_DIFFED_BYTES = 100_000


class Transcript:
    def __init__(self, title: str = "", agent: str = "", parent: "Transcript | None" = None):
        self.title, self.agent, self.parent = title, agent, parent
        self.blocks: list[Block] = []
        self.children: dict[str, Transcript] = {}
        self.todos: tuple[Todo, ...] = ()
        self.tokens = self.window = 0
        self.cost: float | None = None
        self.stop: Stop | None = None
        """A sub-agent's, once it has ended."""
        self.color = DIM
        """Of the bar beside the user's messages in this turn."""
        self.runs_users_command = False
        """Whether this turn is a `!` line."""
        self._places: dict[str, int] = {}
        self._drawn: dict[int, tuple[tuple[Block, int, bool], list[Line]]] = {}

    def clear(self) -> None:
        """Forgets the messages, so that they can be replayed. Sub-agents that still run stay."""
        self.blocks, self._places, self._drawn, self.tokens = [], {}, {}, 0
        self.children = {name: c for name, c in self.children.items() if c.stop is None}

    def apply(self, event: Event) -> None:
        match event:
            case events.TextDelta(text):
                self._extend(Reply, text)
            case events.ReasoningDelta(text):
                self._extend(Thought, text)
            case events.ReplyRestarted():
                while self.blocks and isinstance(self.blocks[-1], Reply | Thought):
                    self.blocks.pop()
            case events.MessageJoined(prompt=prompt):
                self.blocks.append(Said(prompt.text, self.color))
            case events.Notice(text):
                self.blocks.append(Note(text))
            case events.CallAnnounced(call, _, title, kind):
                self._places[call.id] = len(self.blocks)
                shows_output = kind == "execute" or call.name == "question"
                self.blocks.append(Call(title, "waiting", shows_output, self.runs_users_command))
            case events.CallStarted(call_id):
                self._update(call_id, status="running")
            case events.CallProgress(call_id, message):
                self._update(call_id, progress=message)
            case events.CallFinished(call_id, result):
                self._finish(call_id, result)
            case events.TodosChanged(todos):
                self.todos = todos
            case events.UsageChanged(reply, window, cost):
                self.tokens = reply.input_tokens + reply.output_tokens
                self.window, self.cost = window, cost
            case events.TitleChanged(title):
                self.title = title
            case events.FilesChanged(files):
                self.blocks.append(Changes(files))
            case events.ChildStarted(child, prompt):
                fresh = Transcript(child.title, child.agent, self)
                inner = self.children.setdefault(child.conversation, fresh)
                inner.stop = None
                inner.blocks.append(Said(prompt))
                self._report(child, "running", "thinking")
            case events.ChildEvent(child, inner_event):
                self.children[child.conversation].apply(inner_event)
                if isinstance(inner_event, events.CallAnnounced):
                    self._report(child, "running", inner_event.title)
            case events.ChildEnded(child, stop):
                self.children[child.conversation].stop = stop
                self._report(child, "done" if stop in ("done", "steps") else "failed", stop)
            case _:
                assert_never(event)

    def draw(self, width: int, in_detail: bool, at_least: int) -> list[Line]:
        """The end of it. What is further up is not laid out until the user scrolls there."""
        parts: list[list[Line]] = []
        for place in reversed(range(len(self.blocks))):
            key = (block := self.blocks[place], width, in_detail)
            if place not in self._drawn or self._drawn[place][0] != key:
                is_in_a_row = isinstance(block, Call) and isinstance(self.blocks[place - 1], Call)
                gap: list[Line] = [] if is_in_a_row or place == 0 else [[]]
                self._drawn[place] = key, gap + block.draw(width, in_detail)
            parts.append(self._drawn[place][1])
            if (at_least := at_least - len(parts[-1])) < 0:
                break
        return [line for part in reversed(parts) for line in part]

    def _extend(self, kind: type[Reply | Thought], text: str) -> None:
        if self.blocks and isinstance(last := self.blocks[-1], kind):
            self.blocks[-1] = kind(last.text + text)
        elif text.strip():
            self.blocks.append(kind(text))

    def _finish(self, call_id: str, result: ToolResult) -> None:
        diff = ""
        if len(result.changes) == 1:
            change = result.changes[0]
            if len(change.before or b"") + len(change.after or b"") < _MOST_DIFFED_BYTES:
                diff = "".join(diff_of(change, "").text.partition("@@")[1:])
        kept = ToolResult(result.text, is_error=result.is_error)
        self._update(call_id, status="failed" if kept.is_error else "done", result=kept, diff=diff)

    def _report(self, child: Child, status: Status, doing: str) -> None:
        if call := self._call(child.call_id):
            # Several sub-agents of one call differ only in their titles.
            subject = "" if call.title.endswith(f"{child.agent}: {child.title}") else child.title
            text = " · ".join(filter(None, [f"@{child.agent}", shorten(subject, 32), doing]))
            line = {child.conversation: (status, text)}
            self._update(child.call_id, status="running", children=call.children | line)

    def _update(self, call_id: str, **fields: Any) -> None:
        if call := self._call(call_id):
            self.blocks[self._places[call_id]] = replace(call, **fields)

    def _call(self, call_id: str) -> Call | None:
        block = self.blocks[self._places[call_id]] if call_id in self._places else None
        return block if isinstance(block, Call) else None
