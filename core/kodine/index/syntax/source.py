"""A file as the valid UTF-8 that was parsed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

_WORD_BYTES = frozenset(code for code in range(128) if re.match(r"\w", chr(code)))
_LOOK_AROUND = 300


class Source:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self._is_ascii = data.isascii()
        self._last_position = 0, 0

    def text(self, node: Node | None) -> str:
        return "" if node is None else self.between(node.start_byte, node.end_byte)

    def between(self, start: int, end: int) -> str:
        return self.data[start:end].decode(errors="ignore")

    def position(self, node: Node) -> tuple[int, int]:
        """The line and the column in characters, where tree-sitter counts bytes."""
        row, column = node.start_point
        if not self._is_ascii:
            # Counting on from the last position keeps a very long line from taking quadratic time.
            line_start = node.start_byte - column
            start, counted = self._last_position
            if not line_start <= start <= node.start_byte:
                start, counted = line_start, 0
            column = counted + len(self.between(start, node.start_byte))
            self._last_position = node.start_byte, column
        return row + 1, column + 1

    def position_inside(self, node: Node, offset: int) -> tuple[int, int]:
        line, column = self.position(node)
        *earlier, last = self.between(node.start_byte, offset).split("\n")
        return line + len(earlier), len(last) + (1 if earlier else column)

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
        data, wanted = self.data, word.encode()
        at = data.find(wanted) if wanted else -1
        while at >= 0:
            end = at + len(wanted)
            starts_word = at == 0 or data[at - 1] not in _WORD_BYTES
            if starts_word and (end == len(data) or data[end] not in _WORD_BYTES):
                yield at
            at = data.find(wanted, end)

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
