"""One page of a text file's lines, read in bounded memory however large the file is."""

import io
from dataclasses import dataclass
from typing import BinaryIO

from kodine.errors import ToolError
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


def read_page(
    stream: BinaryIO, encoding: Encoding, skip: int, limit: int, column: int = 1
) -> LinePage:
    """The first line starts at `column`. Bytes that are not UTF-8 come as lone surrogates."""
    stream.seek(len(encoding.mark))
    errors = "surrogateescape" if encoding.name == "utf-8" else "replace"
    with io.TextIOWrapper(stream, encoding.name, errors, newline="\n") as text:
        skipped = 0
        while skipped < skip and _skip_line(text):
            skipped += 1
        if column > 1 and skipped == skip:
            _skip_to_column(text, skip + 1, column)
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
                next_column = MAX_LINE_CHARACTERS + (1 if lines else column)
                line = (
                    f"{line[:MAX_LINE_CHARACTERS]}… [line cut: {left_out:,} more characters from "
                    f"offset={skipped + len(lines) + 1} column={next_column}]"
                )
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


def _skip_to_column(text: io.TextIOWrapper, line: int, column: int) -> None:
    left = column - 1
    while left:
        piece = text.readline(min(left, _SKIP_CHARACTERS))
        if not piece or piece.endswith("\n"):
            raise ToolError(f"Line {line} ends before column {column}. Use a smaller column.")
        left -= len(piece)


def _skip_line(text: io.TextIOWrapper) -> int:
    """How many characters it passed."""
    passed = 0
    while piece := text.readline(_SKIP_CHARACTERS):
        passed += len(piece)
        if piece.endswith("\n"):
            break
    return passed
