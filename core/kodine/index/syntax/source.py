"""A file as the valid UTF-8 that was parsed."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

_WORD = re.compile(r"\w")
_LOOK_AROUND = 300


class Source:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self._is_ascii = data.isascii()
        self._last_position = 0, 1, 1
        self._line_at: Callable[[int], int] | None = None

    def text(self, node: Node | None) -> str:
        return "" if node is None else self.between(node.start_byte, node.end_byte)

    def between(self, start: int, end: int) -> str:
        return self.data[start:end].decode(errors="ignore")

    @property
    def line_count(self) -> int:
        return self.data.count(b"\n") + 1

    def position(self, offset: int) -> tuple[int, int]:
        """The line and the column in characters, both from 1."""
        # Counting on from the last position keeps a file of many names from taking quadratic time.
        data, (start, line, column) = self.data, self._last_position
        if offset < start:
            start, line, column = data.rfind(b"\n", 0, offset) + 1, line, 1
            line -= data.count(b"\n", offset, self._last_position[0])
        elif breaks := data.count(b"\n", start, offset):
            start, line, column = data.rfind(b"\n", 0, offset) + 1, line + breaks, 1
        column += offset - start if self._is_ascii else len(self.between(start, offset))
        self._last_position = offset, line, column
        return line, column

    def line(self, number: int) -> tuple[int, str] | None:
        """Its offset and its text, or None if the file is shorter."""
        lines = self.data.split(b"\n", number)
        if len(lines) < number:
            return None
        return sum(len(line) + 1 for line in lines[: number - 1]), lines[number - 1].decode()

    def line_around(self, offset: int) -> str:
        """Of a very long line, only the part near `offset`."""
        floor = max(0, offset - _LOOK_AROUND // 2)
        start = self.data.rfind(b"\n", floor, offset) + 1 or floor
        return self.between(start, offset + _LOOK_AROUND).partition("\n")[0].strip()

    def occurrences(self, word: str) -> Iterator[int]:
        """The offsets at which it stands with no letter, digit or underscore beside it."""
        data, wanted = self.data, word.encode()
        at = data.find(wanted) if wanted else -1
        while at >= 0:
            end = at + len(wanted)
            before, after = self.between(max(0, at - 4), at)[-1:], self.between(end, end + 4)[:1]
            if not _WORD.search(before + after):
                yield at
            at = data.find(wanted, end)

    def lines_at(self, offsets: Iterable[int]) -> list[int]:
        """The line of each offset."""
        if self._line_at is None:
            lengths = (len(line) + 1 for line in self.data.split(b"\n"))
            self._line_at = partial(bisect_right, list(accumulate(lengths, initial=0)))
        return list(map(self._line_at, offsets))

    def comment_start(self, node: Node, line_comment: bytes) -> int:
        """Where the comments directly above `node` begin, or else where it does."""
        data = self.data
        start = node.start_byte - node.start_point[1]
        if node.start_point[1] > _LOOK_AROUND or data[start : node.start_byte].strip():
            return node.start_byte
        while start:
            above = data.rfind(b"\n", 0, start - 1) + 1
            line = data[above:start].strip()
            if line.endswith(b"*/") and (opening := data.rfind(b"/*", 0, start)) >= 0:
                above = data.rfind(b"\n", 0, opening) + 1
                return start if data[above:opening].strip() else above
            if not line.startswith(line_comment) or line.startswith(b"#!"):
                break
            start = above
        return start
