"""One file's scopes and declarations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from kodine.index.facts import Definition
from kodine.index.syntax.declarations import ASSIGNED, Declaration, Scope
from kodine.index.syntax.source import Source

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

    from kodine.index.syntax.support import SyntaxSupport
    from kodine.index.syntax.syntax_facts import SyntaxFact

STUB = "<library>"
"""The path of the declarations of a library that ship with Kodine."""


class SourceUnit:
    """A parsed file. Its subclass `Summary` gives the same declarations without the tree."""

    is_installed = False
    """It belongs to a library that is installed on this machine."""

    def __init__(self, path: str, data: bytes, tree: Tree, syntax: SyntaxSupport) -> None:
        self.path, self.syntax = path, syntax
        self.source, self.root = Source(data), tree.root_node
        self.has_error = self.root.has_error
        self.scope = Scope("module", None, 0, len(data) + 1, None)
        self.namespaces = [self.scope]
        """The file's scope, and each block of a namespace."""
        self.exports = self.scope
        """What other files see. A language with explicit exports replaces it."""
        self.package = ""
        self.module = Declaration(path, "module", self, self.scope, self.root, self.root)
        self.declared: dict[int, Declaration] = {}
        """By the offset of the name. It grows as scopes are read."""
        self.renamings: list[Declaration] = []
        """Imports and exports under another name."""
        self.synonyms: list[Declaration] = []
        """Variables that hold another name, and so may stand for a class."""
        self.detached: dict[str, list[Declaration]] = {}
        """By name, the members that it declares outside their classes."""
        self._definitions: list[Declaration] | None = None
        self.binder = syntax.binder(self)
        self.binder.read()

    @property
    def is_stub(self) -> bool:
        return self.path == STUB

    @property
    def is_library(self) -> bool:
        """Whether it is outside the project: a stub, or a file of an installed library."""
        return self.is_installed or self.path == STUB

    def close(self) -> None:
        """Frees the tree at once, which the cycles among scopes would keep for a while."""
        waiting = [self.scope, self.exports]
        for declaration in self.declared.values():
            declaration.first = declaration.scope = None
        while waiting:
            scope = waiting.pop()
            waiting += scope.children
            scope.children, scope.names, scope.pending, scope.owner = [], {}, None, None
            scope.narrowings = scope.wildcards = ()
            scope.details = None
        vars(self.binder).clear()
        vars(self).clear()

    def read_whole(self) -> SourceUnit:
        """Reads every scope in the order of the text, so that no result depends on that order."""
        waiting = [self.scope]
        while waiting:
            waiting += reversed(waiting.pop().fill_all().children)
        return self

    def nodes_of(self, declaration: Declaration) -> tuple[Node, Node]:
        """The token and the node of a declaration of this file's summary."""
        place = declaration.offset, declaration.start, declaration.end
        own = self.declaration_at(declaration.offset)
        if own is not None and (own.offset, own.start, own.end) == place:
            return own.token, own.node
        node = self.root.descendant_for_byte_range(declaration.start, declaration.end) or self.root
        while node.type != declaration.node_type and node.parent is not None:
            node = node.parent
        token = self.root.descendant_for_byte_range(declaration.offset, declaration.offset + 1)
        return token or node, node

    def scope_at(self, offset: int) -> Scope:
        return self.scope.innermost(offset)

    def declaration_at(self, offset: int) -> Declaration | None:
        self.scope_at(offset)
        return self.declared.get(offset)

    def definitions(self) -> list[Declaration]:
        """All that an outline lists, and the classes that have no name, in outline order."""
        if self._definitions is None:
            self._definitions = self._collect_definitions()
        return self._definitions

    def definitions_named(self, name: str) -> list[Declaration]:
        return [found for found in self._definitions_holding(name) if found.name == name]

    def definitions_with(self, fact: SyntaxFact[Declaration, Any]) -> list[Declaration]:
        """Those for which a fact is true or not empty."""
        return [found for found in self._definitions_holding(fact.name) if fact(found)]

    def _definitions_holding(self, text: str) -> Iterable[Declaration]:
        """At least those that have this text as their name, or as the name of a fact."""
        return self.definitions()

    def classes_extending(self, names: set[str]) -> list[Declaration]:
        """Those with a base that is written with one of these names."""
        return [
            found
            for found in self.definitions()
            if any(base.rpartition(".")[2] in names for base in found.base_names)
        ]

    def _collect_definitions(self) -> list[Declaration]:
        found = [
            declaration
            for scope in _defining_scopes(self.scope)
            for declarations in scope.names.values()
            for declaration in declarations
            if declaration.parent is scope
            and (declaration.is_listed or declaration.bases)
            and not (declaration.first and declaration.kind in ("variable", "field"))
        ]
        return sorted(found, key=_outline_place)

    def identifier_at(self, start: int, end: int) -> Node | None:
        """None in a comment, a string or a keyword."""
        node = self.root.descendant_for_byte_range(start, end)
        return None if node is None else self.identifier_in(node, start, end)

    def identifier_in(self, node: Node, start: int, end: int) -> Node | None:
        """Like `identifier_at`, given the smallest node around those offsets."""
        if not node.is_named and node.parent and node.parent.type in self.binder.identifiers:
            # A word that is a keyword elsewhere may be a token inside the identifier's node.
            node = node.parent
        is_identifier = node.type in self.binder.identifiers
        if is_identifier and node.byte_range == (start, end):
            return node
        # A shell's word, such as `--on-exit=clean`, may hold a name.
        may_hold_name = not is_identifier or self.syntax.language.is_read_by_name
        return self.binder.embedded(node, start, end) if may_hold_name else None

    def describe(self, declaration: Declaration) -> Definition:
        if declaration.kind == "module":
            name = self.syntax.language.module_path(self.path).rpartition(".")[2]
            return Definition(name, "", "module", 1, 1, 1, self.source.line_count, "")
        node = self.binder.opening(declaration)
        line, column = self.source.position(declaration.offset)
        comment = self.source.comment_start(node, self.binder.line_comment)
        start_line = (
            node.start_point[0] + 1 - self.source.data.count(b"\n", comment, node.start_byte)
        )
        # A macro's node takes in its line break.
        end_line = declaration.node.end_point[0] + (declaration.node.end_point[1] > 0)
        # A grammar may put the body beside the node.
        end_line += self.source.data.count(b"\n", declaration.node.end_byte, declaration.end)
        return Definition(
            declaration.name or "(anonymous)",
            declaration.container,
            declaration.kind,
            line,
            column,
            start_line,
            max(line, end_line),
            self.binder.signature(declaration),
            " ".join(declaration.base_names),
        )


def _defining_scopes(top: Scope) -> Iterator[Scope]:
    waiting = [top]
    while waiting:
        yield (scope := waiting.pop().fill())
        waiting += [child for child in scope.children if child.may_define]


def _outline_place(declaration: Declaration) -> float:
    if declaration.traits & ASSIGNED:
        return declaration.parent.end - 1 / (2 + declaration.offset)
    return declaration.offset
