"""Explains why some text was not found in a file, by showing what is there instead."""

import difflib
import re

from kodine.workspace.text import shorten

_SHOWN_LINES = 12
_MOST_LINES_COMPARED = 20_000


def nearest_lines(text: str, wanted: str) -> str:
    """Both have plain line feeds."""
    lines, wanted_lines = text.split("\n"), wanted.strip("\n").split("\n")
    if all(re.match(r"\s*\d+\t", line) for line in wanted_lines):
        return "Leave out the line numbers that read_file adds."
    start = _best_start([line.strip() for line in lines], [line.strip() for line in wanted_lines])
    if start is None:
        return "Nothing in the file is close to it. Read the file again."
    pairs = enumerate(zip(lines[start:], wanted_lines, strict=False))
    differs = next((n for n, (found, line) in pairs if found != line), 0)
    first = start + max(differs - _SHOWN_LINES // 2, 0)
    shown = lines[first : min(first + _SHOWN_LINES, start + len(wanted_lines))]
    rows = (f"{number}\t{_visible(line)}" for number, line in enumerate(shown, first + 1))
    return "The nearest lines, with → for a tab and · for a space at either end:\n" + "\n".join(
        rows
    )


def _best_start(lines: list[str], wanted: list[str]) -> int | None:
    longest = sorted(range(len(wanted)), key=lambda n: -len(wanted[n]))[:5]
    starts = [n - k for k in longest for n, line in enumerate(lines) if line == wanted[k] != ""]
    if not starts:
        candidates = [line[:200] for line in lines[:_MOST_LINES_COMPARED]]
        close = difflib.get_close_matches(wanted[longest[0]][:200], candidates, 1, 0.5)
        starts = [candidates.index(line) - longest[0] for line in close]

    def agreement(start: int) -> int:
        return sum(map(str.__eq__, lines[start : start + len(wanted)], wanted))

    return max((max(start, 0) for start in starts[:1000]), key=agreement, default=None)


def _visible(line: str) -> str:
    line = re.sub(r"^\s+|(?<!\s)\s+$", lambda run: run[0].replace(" ", "·"), shorten(line, 300))
    return line.replace("\t", "→").replace("\u00a0", "<U+00A0>")
