"""What must be known of a language to parse and read its files, with no resolver."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

    from kodine.index.facts import Definition
    from kodine.index.syntax.binder import Binder
    from kodine.index.syntax.declarations import Declaration
    from kodine.index.syntax.expressions import Site
    from kodine.index.syntax.language import Language
    from kodine.index.syntax.repeats import Repeats
    from kodine.index.syntax.syntax_facts import SyntaxFact
    from kodine.index.syntax.unit import SourceUnit


class SyntaxSupport(ABC):
    """A language's grammar, its binder, and the way its complexity is counted."""

    binder: type[Binder]
    """Turns a syntax tree into scopes, declarations and expressions."""
    soft_keywords: tuple[str, ...] = ()
    """Words that may be names, but that its grammar takes for keywords everywhere."""
    assignment_declares = False
    """Each assignment to a variable is a further declaration of it."""
    has_overloads = False
    """Methods of one name are separate symbols, told apart by their parameter types."""
    program_guard: re.Pattern[bytes] | None = None
    """The start of a statement whose body runs only if the file is run as a program."""
    declaration_facts: Sequence[SyntaxFact[Declaration, Any]] = ()
    """All that its rules read from the syntax of another file's declarations."""
    site_facts: Sequence[SyntaxFact[Site, Any]] = ()
    """All that its scoping reads from the syntax around a name."""
    function_nodes: frozenset[str]
    """The node types whose complexity is measured by itself."""
    branch_nodes: frozenset[str]
    """The node types that add one to it."""

    def __init__(self, language: Language) -> None:
        self.language = language

    @abstractmethod
    def grammar(self, path: str) -> object:
        """What the tree-sitter wheel's `language()` returns."""

    def parse(self, path: str, source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
        """The parser may be shown other bytes, as long as every offset and line stays."""
        return parser(source)

    def repeats(self, unit: SourceUnit) -> Repeats | None:
        """It only saves time. With None, each word of the file is resolved by itself."""
        return None

    def continues(self, earlier: Declaration, later: Declaration) -> bool:
        """Whether two declarations of one name in one scope are one symbol."""
        return False

    def skim(self, source: str) -> tuple[Sequence[Definition], Sequence[str]] | None:
        """A short cut to the binder's outline and the names that it renames. None if unsure."""
        return None

    def provided_words(self, source: str) -> Iterable[str]:
        """The words under which the resolver must find this file, though it defines none of them.

        It asks with `Project.marked` and `PROVIDES`. Each must stand in the text, in any case.
        """
        return ()

    def joined_words(self, words: Iterable[str]) -> Iterable[str]:
        """The names that a framework may have made these words from. See `JOINS`."""
        return ()

    def route_words(self, source: str) -> Iterable[str]:
        """The words of the text that show that it may add HTTP routes. See `ROUTES`."""
        return ()

    def decisions(self, node: Node) -> int:
        """How many branches this node adds to a function, not counting its children."""
        return int(node.type in self.branch_nodes)

    def is_measured(self, node: Node) -> bool:
        """False for one of `function_nodes` that holds no code, such as a plain property."""
        return True

    def stops_counting(self, node: Node) -> bool:
        """Whether this node's children add nothing to the function around it."""
        return False
