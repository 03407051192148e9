"""Gives new text the line endings of the text that it replaces. Models write only line feeds."""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from kodine.errors import ToolError
from kodine.workspace.files import MAX_WHOLE_FILE_BYTES
from kodine.workspace.text import split_lines

_ENDING = re.compile(r"\r?\n")

ENDINGS_KEPT = "Line endings are always kept; to convert them, use run_command."


class Replacement(NamedTuple):
    """New text for a range of characters, counted as if every line ended in a line feed alone."""

    start: int
    end: int
    text: str


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n")


def with_replacements(text: str, replacements: Iterable[Replacement]) -> str:
    """Makes the replacements, which are in order and apart. Every other character stays."""
    dropped = [match.start() - n for n, match in enumerate(re.finditer("\r\n", text))]
    pieces: list[str] = []
    size, done = len(text), 0
    for start, end, new in replacements:
        start += bisect_left(dropped, start)
        end += bisect_left(dropped, end)
        size += len(new) - (end - start)
        if size > MAX_WHOLE_FILE_BYTES:
            raise ToolError(f"The new text is over the {MAX_WHOLE_FILE_BYTES >> 20} MB limit.")
        if dropped and "\n" in new:
            new = with_endings_of(text[start:end], new, ending_at(text, start))
        pieces += (text[done:start], new)
        done = end
    return "".join(pieces) + text[done:]


def usual_ending(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def ending_at(text: str, position: int) -> str:
    """That of the line holding `position`, or of the line before if it has none."""
    feed = text.find("\n", position)
    feed = feed if feed >= 0 else text.rfind("\n")
    return "\r\n" if feed > 0 and text[feed - 1] == "\r" else "\n"


def with_endings_of(old: str, new: str, default: str) -> str:
    """A line that stays keeps its own ending. An ending that `new` spells out is kept too."""
    if "\r\n" not in old and (default == "\n" or "\n" in old):
        return new
    endings = _ENDING.findall(old)
    own: defaultdict[str, deque[str]] = defaultdict(deque)
    for text, ending in zip(_ENDING.split(old), endings, strict=False):
        own[text].append(ending)
    lines = split_lines(new)
    if new.count("\n") != len(endings):
        # Changed lines cannot be paired with old ones.
        endings = [usual_ending(old) if endings else default] * len(lines)
    for number, line in enumerate(lines):
        if line.endswith("\n") and not line.endswith("\r\n"):
            text = line[:-1]
            lines[number] = text + (own[text].popleft() if own[text] else endings[number])
    return "".join(lines)
