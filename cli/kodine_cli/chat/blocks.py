"""The things that a conversation is made of on screen, and how each looks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from kodine.config.model import Agent
from kodine.events import ChangedFile, ToolResult
from kodine.workspace.text import one_line
from kodine_cli.chat import lines
from kodine_cli.chat.lines import ACCENT, BAD, DIM, GOOD, WARNING, Line

Status = Literal["waiting", "running", "done", "failed"]

MARKS: dict[Status, tuple[str, str]] = {
    "waiting": (WARNING, "○ "),
    "running": (ACCENT, "● "),
    "done": (GOOD, "✓ "),
    "failed": (BAD, "✗ "),
}
_AGENT_COLORS = {
    "primary": "ansiblue",
    "secondary": "ansimagenta",
    "accent": ACCENT,
    "success": GOOD,
    "warning": WARNING,
    "error": BAD,
    "info": "ansibrightblue",
    "blue": "ansiblue",
    "red": BAD,
    "green": GOOD,
    "yellow": WARNING,
    "purple": "ansimagenta",
    "cyan": ACCENT,
    "orange": "#ff8700",
    "pink": "#ff87af",
}
_UNSET_COLORS = ("ansiblue", WARNING, "ansimagenta", GOOD, ACCENT)
_BRIEF_LINES, _DETAILED_LINES = 4, 200


def agent_color(agent: Agent, among: Sequence[Agent]) -> str:
    if agent.color:
        return _AGENT_COLORS.get(agent.color.lower(), agent.color.lower())
    return _UNSET_COLORS[among.index(agent) % len(_UNSET_COLORS)]


@dataclass(frozen=True)
class Said:
    """By the user, or by the agent that briefs a sub-agent."""

    text: str
    color: str = DIM

    def draw(self, width: int, in_detail: bool) -> list[Line]:
        shown = _head(lines.prose(self.text, width - 2, "bold"), None if in_detail else 12)
        return [[(self.color, "┃ "), *line] for line in shown]


@dataclass(frozen=True)
class Reply:
    text: str

    def draw(self, width: int, in_detail: bool) -> list[Line]:
        return lines.markdown(self.text, width)


@dataclass(frozen=True)
class Thought:
    text: str

    def draw(self, width: int, in_detail: bool) -> list[Line]:
        if in_detail:
            return lines.prose(self.text.strip(), width, f"italic {DIM}")
        last = self.text.strip().rpartition("\n")[2]
        return [[(f"italic {DIM}", lines.clipped(f"Thinking: {last}", width))]]


@dataclass(frozen=True)
class Note:
    """Kodine's own words."""

    text: str
    style: str = WARNING

    def draw(self, width: int, in_detail: bool) -> list[Line]:
        return lines.prose(self.text, width, self.style)


@dataclass(frozen=True)
class Table:
    """Names with their meanings, under a heading."""

    heading: str
    rows: tuple[tuple[str, str], ...]

    def draw(self, width: int, in_detail: bool) -> list[Line]:
        shown = lines.prose(self.heading, width, "bold")
        column = min(max(len(name) for name, _ in self.rows), width // 3)
        for name, meaning in self.rows:
            label = f"  {one_line(name):{column}}  "
            shown += lines.indented(lines.prose(meaning, width - len(label)), (ACCENT, label))
        return shown


@dataclass(frozen=True)
class Call:
    title: str
    status: Status = "waiting"
    shows_output: bool = False
    is_users_own: bool = False
    """The user typed the command to see its output, so that is not cut to a few lines."""
    progress: str = ""
    result: ToolResult | None = None
    diff: str = ""
    children: dict[str, tuple[Status, str]] = field(default_factory=dict)
    """The latest of each sub-agent that it runs."""

    def draw(self, width: int, in_detail: bool) -> list[Line]:
        title = lines.exact(self.title, width - 2) if in_detail else None
        shown = title or [[("", lines.clipped(self.title, width - 2))]]
        for status, text in self.children.values():
            shown.append([MARKS[status], (DIM, lines.clipped(text, width - 4))])
        shown += lines.barred(self._output(width - 4, in_detail), DIM)
        return lines.indented(shown, MARKS[self.status])

    def _output(self, width: int, in_detail: bool) -> list[Line]:
        most = _DETAILED_LINES if in_detail or self.is_users_own else _BRIEF_LINES
        if self.result is None:
            progress = self.progress.strip()
            return lines.exact(progress, width, DIM)[-most:] if progress else []
        text = self.result.text.rstrip().lstrip("\r\n")
        cut = _ends if self.shows_output else _head
        if self.result.is_error:
            return cut(lines.prose(text, width, BAD), most)
        if self.diff:
            return _head(lines.diff(self.diff, width), most * 3)
        is_shown = text and (in_detail or self.shows_output)
        return cut(lines.exact(text, width, DIM), most) if is_shown else []


@dataclass(frozen=True)
class Changes:
    files: tuple[ChangedFile, ...]

    def draw(self, width: int, in_detail: bool) -> list[Line]:
        rows: list[Line] = []
        for file in self.files:
            counts: Line = [(GOOD, f"  +{file.added}"), (BAD, f" -{file.removed}")]
            if file.added is None:
                counts = [(DIM, "  not diffed")]
            status = "" if file.status == "modified" else f" ({file.status})"
            rows.append([("", "  " + lines.clipped(file.path, width - 26)), *counts, (DIM, status)])
        heading: Line = [("bold", "Changed files"), (DIM, "  /changes shows them · /undo reverts")]
        return [heading, *_head(rows, None if in_detail else 20)]


Block = Said | Reply | Thought | Note | Table | Call | Changes


def _head(shown: list[Line], most: int | None) -> list[Line]:
    if most is None or len(shown) <= most + 1:
        return shown
    return [*shown[:most], [(DIM, f"… {len(shown) - most:,} more lines")]]


def _ends(shown: list[Line], most: int) -> list[Line]:
    """A command's verdict is in its first line or its last ones."""
    first = max(most // 4, 1)
    return _head(shown[: first - most], first) + shown[first - most :] if shown[most:] else shown
