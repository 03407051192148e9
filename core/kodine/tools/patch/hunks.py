"""What a patch says, in either form, and the reading of one hunk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kodine.errors import ToolError
from kodine.workspace.text import shorten

_NUMBERED = re.compile(r"@@ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d{1,9}(?:,(\d{1,9}))? *(?:@@|$)(.*)")


@dataclass(frozen=True)
class Line:
    sign: str
    text: str
    """Without its line feed. A carriage return that the patch spells out is kept."""
    ends_open: bool = False
    """Whether it is marked as having no newline."""


@dataclass(frozen=True)
class Header:
    start: int | None = None
    """The index of the hunk's first line in the old file, as the patch states it."""
    counts: tuple[int, int] | None = None
    anchors: tuple[str, ...] = ()
    """Lines above the hunk, outermost first, such as a class and one of its methods."""


@dataclass(frozen=True)
class Hunk:
    header: Header
    lines: tuple[Line, ...]
    at_end: bool = False

    @property
    def old(self) -> list[Line]:
        return [line for line in self.lines if line.sign != "+"]

    @property
    def new(self) -> list[Line]:
        return [line for line in self.lines if line.sign != "-"]


@dataclass(frozen=True)
class FilePatch:
    """No source adds a file, no target deletes one, and two different names move one."""

    source: str | None
    target: str | None
    hunks: tuple[Hunk, ...] = ()
    is_executable: bool | None = None
    is_copy: bool = False

    @property
    def removes_source(self) -> bool:
        return self.source not in (None, self.target) and not self.is_copy


def read_header(line: str) -> Header:
    if numbered := _NUMBERED.match(line):
        first, old, new = (int(number or 1) for number in numbered.groups()[:3])
        # An empty range names the line before it.
        return Header(max(first - bool(old), 0), (old, new), _anchors(numbered[4]))
    return Header(anchors=_anchors(line.removeprefix("@@").replace("@@", " ")))


def _anchors(text: str) -> tuple[str, ...]:
    text = text.strip().removeprefix("... ").strip()
    return (text,) if text.strip(".") else ()


def read_hunk(header: Header, body: Sequence[str], at_end: bool = False) -> Hunk:
    """Each line of `body` starts with its sign, or is an empty line that lost its space."""
    lines: list[Line] = []
    for text in body:
        if text.startswith("\\"):
            if lines:
                lines[-1] = Line(lines[-1].sign, lines[-1].text, ends_open=True)
        else:
            lines.append(Line(" ", text) if is_blank(text) else Line(text[0], text[1:]))
    return Hunk(header, tuple(lines), at_end or any(line.ends_open for line in lines))


def is_blank(line: str) -> bool:
    return line in ("", "\r")


def is_hunk_line(line: str) -> bool:
    # Any other line that starts with a backslash is content that lost its sign.
    return is_blank(line) or line.startswith((" ", "+", "-", "\\ "))


def without_blank_tail(body: Sequence[str]) -> Sequence[str]:
    end = len(body)
    while end and is_blank(body[end - 1]):
        end -= 1
    return body[:end]


def bad_line(index: int, line: str, problem: str) -> ToolError:
    return ToolError(f"Line {index + 1} of the patch, {shorten(line, 120)!r}, {problem}")


def unsigned_line(index: int, line: str) -> ToolError:
    return bad_line(index, line, "has no sign. Start each line of a hunk with a space, - or +.")
