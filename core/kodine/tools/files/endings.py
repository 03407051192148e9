"""Gives new text the line endings of the text that it replaces. Models write only line feeds."""

import re
from collections import defaultdict, deque

from kodine.workspace.text import split_lines

_ENDING = re.compile(r"\r?\n")

ENDINGS_KEPT = "Line endings are always kept; to convert them, use run_command."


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
