"""What the binders share whose names carry a `Site`, and are found by their own rules."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tree_sitter import Language, Node, Parser, Range

from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import Binder, Handler
from kodine.index.syntax.declarations import Declaration, Parameter, Scope

if TYPE_CHECKING:
    from kodine.index.syntax.unit import SourceUnit


class ScopedBinder(Binder):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.handlers: dict[str, Handler] = {}
        self.loose_words: dict[int, Node | None] = {}
        """By offset, the words of code that the file's tree has no identifier for."""
        self._calls: dict[int, e.Call] = {}

    @abstractmethod
    def lower_call(self, node: Node) -> e.Call:
        """It must leave the callee for later, since the callee's site holds the call."""

    def read(self) -> None:
        self.inside(self.unit.root, self.unit.scope)

    def inside(self, node: Node | None, scope: Scope) -> None:
        self.walk(node.named_children if node else (), scope, self.handlers)

    def call_at(self, node: Node) -> e.Call:
        if node.id not in self._calls:
            self._calls[node.id] = self.lower_call(node)
        return self._calls[node.id]

    def site(
        self, node: Node, call: e.Call | None = None, type_arguments: int = 0, qualifier: str = ""
    ) -> e.Site:
        return e.Site(self.unit, node.start_byte, call, type_arguments, qualifier)

    def mention(self, name: str, site: e.Site, space: int = e.ANY) -> e.Name:
        return e.Name(name, self.unit, site.offset, space, site)

    def implied(self, receiver: e.Expr, name: str, node: Node) -> e.Member:
        """A member that the language uses unseen."""
        return e.Member(receiver, name, site=self.site(node))

    def implied_call(self, receiver: e.Expr, name: str, node: Node) -> e.Call:
        call = e.Call(None, is_incomplete=True)
        call.callee = e.Member(receiver, name, site=self.site(node, call))
        return call

    def use_of(self, expression: e.Expr, is_import: bool = False) -> e.Use:
        site = expression.site if isinstance(expression, e.Name | e.Member) else None
        return e.Use(expression, site.call if site else None, is_import)

    def function_type(
        self, node: Node, parameters: Sequence[Parameter], result: e.Expr, receiver: e.Expr = None
    ) -> e.Expr:
        signature = Declaration("", "function", self.unit, self.unit.scope, node, node)
        signature.parameters, signature.type, signature.this_type = parameters, result, receiver
        return e.Declared(signature)

    def note_return(self, value: Node | None, scope: Scope) -> None:
        function = scope.nearest("function")
        if function is not None and function.returned is not None:
            function.returned.append(self.later_value(value))

    def loose_word(self, around: Node, start: int, end: int) -> Node | None:
        """Parses the word by itself, where it stands."""
        if start not in self.loose_words:
            data = self.unit.source.data
            row = around.start_point[0] + data.count(b"\n", around.start_byte, start)
            column = start - data.rfind(b"\n", 0, start) - 1
            place = Range((row, column), (row, column + end - start), start, end)
            grammar = Language(self.unit.syntax.grammar(self.unit.path))
            root = Parser(grammar, included_ranges=[place]).parse(data).root_node
            word = root.descendant_for_byte_range(start, end)
            is_name = word is not None and word.type in self.identifiers
            self.loose_words[start] = word if is_name else None
        return self.loose_words[start]


def is_field(node: Node, *fields: str) -> bool:
    """Whether its parent holds it under one of these names."""
    parent = node.parent
    return parent is not None and any(node in parent.children_by_field_name(f) for f in fields)


def node_at(site: e.Site) -> Node:
    root = site.unit.root
    return root.descendant_for_byte_range(site.offset, site.offset + 1) or root


def parent_type(node: Node) -> str:
    return node.parent.type if node.parent else ""


def blanked(text: bytes) -> bytes:
    """Spaces in its place, and the same lines."""
    return text.translate(_TO_SPACES)


_TO_SPACES = bytes(code if code == ord("\n") else ord(" ") for code in range(256))
