"""The rules that all the languages that are read by name share."""

import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.resources import files

import tree_sitter
from tree_sitter import Node, Tree

from kodine.index.languages.tags.binder import Tags, TagsBinder
from kodine.index.resolver.support import LanguageSupport
from kodine.index.syntax.declarations import PRIVATE, Declaration
from kodine.index.syntax.parsing import TOO_COMPLEX, UnparsableError
from kodine.index.syntax.testing import Testing

_MAX_HEREDOC_BYTES = 800
"""A scanner keeps a line's delimiters in 1,024 bytes, and ends the process if they overflow."""


class TagsSupport(Tags, LanguageSupport):
    """A subclass names a grammar. Its query is the file in `queries/` that is called like it."""

    binder = TagsBinder
    wheel: str
    """The module of its grammar."""
    implicit: re.Pattern[str] | None = None
    """The names that the language or its library uses where no word says so."""
    heredoc: re.Pattern[bytes] | None = None
    """The start of a heredoc, with its delimiter."""
    branch_nodes = frozenset[str]()
    branch_tokens = frozenset[str]()
    """The keywords and operators that add one to a function's complexity."""
    branch_operators = frozenset[bytes]()
    """Likewise, where the grammar takes operators for names."""
    default_nodes = frozenset[str]()
    """The node types that show that one of `branch_nodes` is only the case that remains."""

    def grammar(self, path: str) -> object:
        try:
            return import_module(self.wheel).language()
        except ModuleNotFoundError as error:
            # Not every grammar has a wheel for every system.
            raise UnparsableError("no grammar installed") from error

    def parse(self, path: str, source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
        if self.heredoc is not None:
            for line in (line for line in source.split(b"\n") if b"<<" in line):
                if sum(len(start) + 2 for start in self.heredoc.findall(line)) > _MAX_HEREDOC_BYTES:
                    raise UnparsableError(TOO_COMPLEX)
        return parser(source)

    @cache  # noqa: B019 - There is one instance for each language.
    def query(self) -> tree_sitter.Query:
        file = files(__package__) / "queries" / f"{self.language.name.lower()}.scm"
        return tree_sitter.Query(tree_sitter.Language(self.grammar("")), file.read_text("utf-8"))

    def decisions(self, node: Node) -> int:
        if not node.is_named:
            return int(node.type in self.branch_tokens)
        if node.type == "operator_identifier":
            return int(node.text in self.branch_operators)
        return (node.type in self.branch_nodes) - (node.type in self.default_nodes)

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        is_operator = re.search(r"\w", symbol.name) is None
        is_implicit = self.implicit is not None and self.implicit.fullmatch(symbol.name)
        return symbol.kind == "constructor" or is_operator or bool(is_implicit)

    def may_hold_dead(self, source: str) -> bool:
        return self.private is not None

    def may_be_dead(self, declaration: Declaration) -> bool:
        # An extension is used through its members.
        is_private = bool(declaration.traits & PRIVATE) and declaration.kind != "namespace"
        node = declaration.node
        # An annotation may register it, and an enum's cases are also reached through their list.
        is_annotated = node.prev_sibling is not None and node.prev_sibling.type == "annotation"
        is_reached = is_annotated or node.type == "enum_constant"
        return is_private and not is_reached and not self.has_unnamed_uses(declaration)


class TagsTesting(Testing):
    """Tells test files by the names that the usual runners look for."""

    test_file = re.compile(
        r"(?:^|/)test[-_][^/]*$|[-_.](?:spec|test)\.\w+$|(?:Spec|Suite|Tests?)\.(?:swift|scala)$"
    )
