"""What a language supplies, and the source text that it reads from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kodine.index.facts import Definition

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_SIGNATURE_LENGTH = 200


class Source:
    """A file as the valid UTF-8 that was parsed."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._is_ascii = data.isascii()
        self._last_position = 0, 0

    def text(self, node: Node) -> str:
        return self.between(node.start_byte, node.end_byte)

    def between(self, start: int, end: int) -> str:
        return self._data[start:end].decode(errors="ignore")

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


@dataclass(frozen=True)
class Language:
    name: str
    suffixes: tuple[str, ...]
    grammar: Callable[[], object]
    """Imports the tree-sitter grammar."""
    definitions: Callable[[Node, Source], Sequence[Definition]]
    """Everything that a file defines, in outline order. The tree may hold errors."""
    definition_pattern: Callable[[str], str]
    """Turns a regex for names into a multi-line ripgrep one for their definitions.

    It picks the files to parse while the index is unfinished, so it may match too much,
    but never too little.
    """
    module_path: Callable[[str], str]
    """The dotted name that qualifies the definitions of the file at a relative path."""
