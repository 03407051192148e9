"""Spares a pass over a PHP file from looking for names in prose. Translations are full of it."""

from collections.abc import Hashable

from tree_sitter import Node

from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit


class PhpRepeats:
    keywords: frozenset[bytes] = frozenset()

    def __init__(self, unit: SourceUnit) -> None:
        self._data = unit.source.data

    def context(self, node: Node, text: bytes) -> Hashable | None:
        return None

    def local(self, name: bytes, offset: int) -> Declaration | None:
        return None

    def holds_no_code(self, text: Node) -> bool:
        """A string that names something has no space."""
        return text.type == "text" or self._data.find(b" ", *text.byte_range) >= 0
