"""One page of a text file's lines, read in bounded memory however large the file is."""

import io
from dataclasses import dataclass
from typing import BinaryIO

from kodine.workspace.text import Encoding

MAX_LINE_CHARACTERS = 2000
MAX_PAGE_CHARACTERS = 60_000
_SKIP_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class LinePage:
    lines: list[str]
    """Without their endings."""
    skipped: int
    """The lines before the page. Fewer than asked for if the file is shorter."""
    has_more: bool


def read_page(stream: BinaryIO, encoding: Encoding, skip: int, limit: int) -> LinePage:
    stream.seek(len(encoding.mark))
    with io.TextIOWrapper(stream, encoding.name, "replace", newline="\n") as text:
        skipped = 0
        while skipped < skip and _skip_line(text):
            skipped += 1
        if (rest := _short_rest(text)) is not None:
            return LinePage(rest[:limit], skipped, len(rest) > limit)
        lines: list[str] = []
        size = 0
        while len(lines) < limit and size < MAX_PAGE_CHARACTERS:
            if not (line := text.readline(MAX_LINE_CHARACTERS + 2)):
                break
            if line.endswith("\n"):
                line = line[:-1].removesuffix("\r")
            elif len(line) > MAX_LINE_CHARACTERS:
                left_out = len(line) - MAX_LINE_CHARACTERS + _skip_line(text)
                line = f"{line[:MAX_LINE_CHARACTERS]}… [line cut: {left_out:,} more characters]"
            lines.append(line)
            size += len(line)
        return LinePage(lines, skipped, bool(text.read(1)))


def _short_rest(text: io.TextIOWrapper) -> list[str] | None:
    """All remaining lines at once, if none needs cutting. Otherwise it reads nothing."""
    start, rest = text.tell(), text.read(MAX_PAGE_CHARACTERS)
    lines = rest.replace("\r\n", "\n").removesuffix("\n").split("\n") if rest else []
    if len(rest) < MAX_PAGE_CHARACTERS and max(map(len, lines), default=0) <= MAX_LINE_CHARACTERS:
        return lines
    text.seek(start)
    return None


def _skip_line(text: io.TextIOWrapper) -> int:
    """How many characters it passed."""
    passed = 0
    while piece := text.readline(_SKIP_CHARACTERS):
        passed += len(piece)
        if piece.endswith("\n"):
            break
    return passed
