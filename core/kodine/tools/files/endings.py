"""Gives new text the line endings of the text that it replaces. Models write only line feeds."""

import re
from collections import defaultdict, deque

from kodine.workspace.text import split_lines

_ENDING = re.compile(r"\r?\n")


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
    own: defaultdict[str, deque[str]] = defaultdict(deque)
    for line in split_lines(old):
        if ending := _ENDING.search(line):
            own[line[: ending.start()]].append(ending[0])
    usual = usual_ending(old) if own else default
    lines = []
    for line in split_lines(new):
        if line.endswith("\n") and not line.endswith("\r\n"):
            text = line[:-1]
            line = text + (own[text].popleft() if own[text] else usual)
        lines.append(line)
    return "".join(lines)
