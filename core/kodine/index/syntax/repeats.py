"""What a language may tell a pass over a file, so that a repeated name is resolved only once."""

from collections.abc import Hashable
from typing import Protocol

from tree_sitter import Node

from kodine.index.syntax.declarations import Declaration


class Repeats(Protocol):
    """A language's knowledge of when two dotted names of one file must mean the same."""

    keywords: frozenset[bytes]
    """The words that are never names."""

    def context(self, node: Node, text: bytes) -> Hashable | None:
        """Equal for equal texts only if all their words resolve alike. None if unsure."""

    def local(self, name: bytes, offset: int) -> Declaration | None:
        """For the start of a dotted name that has a context: the local that it surely names."""

    def holds_no_code(self, text: Node) -> bool:
        """Whether it is certain that no word of a text token is read as a name."""
