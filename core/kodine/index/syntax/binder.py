"""What a language's binder must do, and the steps that all binders share."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from kodine.index.facts import DeclarationKind
from kodine.index.syntax.declarations import (
    CALLABLE_KINDS,
    Declaration,
    Narrowing,
    Scope,
    ScopeKind,
)
from kodine.index.syntax.expressions import ANY, Call, Expr, First, Lazy, Name, Use
from kodine.workspace.text import shorten

if TYPE_CHECKING:
    from tree_sitter import Node

    from kodine.index.syntax.unit import SourceUnit

_MAX_SIGNATURE = 200
_MAX_ASSIGNMENT = 80
MAX_LEAD = _MAX_ASSIGNMENT // 2
"""How much of what stands before a variable's name its signature shows."""
_MAX_SUMMARY = 300
_BRACKET_PADDING = re.compile(r"(?<=[(\[]) |,? (?=[)\]])")
_COMMENT_MARKS = re.compile(r"^\s*(?:/\*+|\*+(?!/)|//+!?|#+:?)? ?|\s*\*+/\s*$", re.MULTILINE)
_DIRECTIVE = re.compile(
    r"^(?:[et]slint[:-]|prettier-|noqa|pylint:|type: |go:|nolint).*", re.MULTILINE
)
_END_OF_SUMMARY = re.compile(r"\n\s*\n|\n\s*@")

Handler = Callable[["Node", Scope], object]


class Binder(ABC):
    """Reads one file. The tree may hold errors, so any field of a node may be missing."""

    identifiers: frozenset[str]
    """The node types that can name something."""
    line_comment = b"//"

    def __init__(self, unit: SourceUnit) -> None:
        self.unit = unit
        self.text = unit.source.text
        self._values: dict[int, Expr] = {}
        self._anonymous: dict[int, Declaration] = {}

    @abstractmethod
    def read(self) -> None:
        """Fill the file's scope. Bodies should be left to `Scope.pending`."""

    @abstractmethod
    def lower_value(self, node: Node) -> Expr: ...

    @abstractmethod
    def lower_type(self, node: Node) -> Expr: ...

    @abstractmethod
    def use(self, node: Node) -> Use | None:
        """What an identifier refers to, given that it declares nothing. None for a label."""

    def embedded(self, node: Node, start: int, end: int) -> Node | None:
        """The identifier at these offsets inside a string, if the language reads code there."""
        return None

    def names_in_comment(self, comment: Node) -> Mapping[int, Node]:
        """By offset, the identifiers in a comment that the language reads as code."""
        return {}

    def is_shorthand(self, name: Node) -> bool:
        """Whether it names a member and a variable at once, as in `{x}`."""
        return "shorthand" in name.type

    def value(self, node: Node | None) -> Expr:
        """Always the same object for one node, so that the resolver works on it once."""
        if node is None:
            return None
        if (key := node.id) not in self._values:
            self._values[key] = self.lower_value(node)
        return self._values[key]

    def type(self, node: Node | None) -> Expr:
        return None if node is None else self.lower_type(node)

    def call(self, node: Node | None) -> Call | None:
        return found if isinstance(found := self.value(node), Call) else None

    def later_value(self, node: Node | None) -> Expr:
        return None if node is None else Lazy(partial(self.value, node))

    def later_type(self, node: Node | None) -> Expr:
        return None if node is None else Lazy(partial(self.lower_type, node))

    def name(self, node: Node, space: int = ANY) -> Name:
        return Name(self.text(node), self.unit, node.start_byte, space)

    def around(self, node: Node, kind: ScopeKind) -> Declaration | None:
        """The class or function that `node` is in."""
        return self.unit.scope_at(node.start_byte).nearest(kind)

    def holds(self, pattern: re.Pattern[bytes], node: Node) -> bool:
        return pattern.search(self.unit.source.data, node.start_byte, node.end_byte) is not None

    def declare(
        self,
        scope: Scope,
        token: Node,
        kind: DeclarationKind,
        node: Node,
        *,
        name: str | None = None,
        space: int = ANY,
        traits: int = 0,
    ) -> Declaration:
        """`name` is the token's text unless given."""
        name = self.text(token) if name is None else name
        declaration = Declaration(name, kind, self.unit, scope, token, node, space, traits)
        if (earlier := scope.names.get(name)) is None:
            scope.names[name] = [declaration]
        else:
            if kind != "import":
                continues = self.unit.syntax.continues
                declaration.first = next(
                    (e for e in earlier if e.kind != "import" and continues(e, declaration)), None
                )
            earlier.append(declaration)
        self.unit.declared[token.start_byte] = declaration
        return declaration

    def declare_anonymous(self, scope: Scope, node: Node, kind: DeclarationKind) -> Declaration:
        """For a lambda or a nameless class. `declared_by` finds it again."""
        declaration = Declaration("", kind, self.unit, scope, node, node)
        scope.names.setdefault("", []).append(declaration)
        self._anonymous[node.id] = declaration
        return declaration

    def declared_by(self, node: Node) -> Declaration | None:
        self.unit.scope_at(node.start_byte)
        return self._anonymous.get(node.id)

    def walk(self, nodes: Sequence[Node], scope: Scope, handlers: Mapping[str, Handler]) -> None:
        """Gives each node to the handler for its type, or else looks among its children."""
        waiting = list(reversed(nodes))
        while waiting:
            node = waiting.pop()
            if (handler := handlers.get(node.type)) is not None:
                handler(node, scope)
            elif node.child_count:
                waiting += reversed(node.named_children)

    def declare_import(
        self,
        scope: Scope,
        token: Node,
        node: Node,
        value: Expr,
        original: str = "",
        name: str | None = None,
    ) -> Declaration:
        declaration = self.declare(scope, token, "import", node, name=name)
        declaration.value = value
        if original and original != declaration.name:
            declaration.original = original
            self.unit.renamings.append(declaration)
        return declaration

    def open(
        self,
        kind: ScopeKind,
        parent: Scope,
        node: Node,
        owner: Declaration | None = None,
        fill: Callable[[Scope], None] | None = None,
    ) -> Scope:
        """A scope that spans `node`. It must not overlap another child of `parent`."""
        scope = Scope(kind, parent, node.start_byte, node.end_byte, owner)
        if owner is not None:
            owner.scope = scope
        if fill is not None:
            scope.pending = partial(fill, scope)
        return scope

    def narrow(self, scope: Scope, subject: Node, start: int, end: int, to: Expr) -> None:
        scope.narrowings = [*scope.narrowings, Narrowing(self.text(subject), start, end, to)]

    def tested(self, node: Node | None) -> Expr:
        """Its value, or for a path such as `a.b` the type that a test around it has shown.

        The resolver does this itself for a plain name.
        """
        if node is None or not node.child_count:
            return self.value(node)
        offset, shown = node.start_byte, []
        for scope in self.unit.scope_at(offset).outwards():
            for test in reversed(scope.narrowings):
                if test.start <= offset < test.end and test.name == self.text(node):
                    shown.append(test.type)
        return First([*shown, self.value(node)]) if shown else self.value(node)

    def header(self, declaration: Declaration) -> tuple[int, int] | None:
        """The offsets of all that comes before its body, or None to show its first line."""
        body = declaration.node.child_by_field_name("body")
        if body is None and declaration.kind not in CALLABLE_KINDS:
            return None
        return declaration.node.start_byte, body.start_byte if body else declaration.node.end_byte

    def signature(self, declaration: Declaration) -> str:
        source, node = self.unit.source, declaration.node
        if (header := self.header(declaration)) is None:
            token = declaration.token
            start = token.start_byte if declaration.traits or declaration.first else node.start_byte
            start = max(start, token.start_byte - min(token.start_point[1], MAX_LEAD))
            end = min(node.end_byte, start + 4 * _MAX_ASSIGNMENT)
            return assignment_signature(source.between(start, end))
        text = source.between(header[0], min(header[1], header[0] + 8 * _MAX_SIGNATURE))
        return header_signature(text, self.line_comment.decode())

    def opening(self, declaration: Declaration) -> Node:
        """Its first node, for a grammar that puts attributes beside what they describe."""
        return declaration.node

    def documentation(self, declaration: Declaration) -> str:
        source, node = self.unit.source, self.opening(declaration)
        comment = source.between(source.comment_start(node, self.line_comment), node.start_byte)
        return _DIRECTIVE.sub("", _COMMENT_MARKS.sub("", comment))

    def summary(self, declaration: Declaration) -> str:
        """The first paragraph of its documentation."""
        paragraph = _END_OF_SUMMARY.split(self.documentation(declaration).strip(), maxsplit=1)[0]
        return shorten(" ".join(paragraph.split()), _MAX_SUMMARY)


def assignment_signature(text: str) -> str:
    line, more, _ = text.strip().partition("\n")
    return shorten(line.rstrip("; \r") + ("…" if more else ""), _MAX_ASSIGNMENT)


def header_signature(text: str, line_comment: str) -> str:
    if "\n" in text:
        remark = rf"\s{line_comment} .*|/\*[\s\S]*?\*/|\\\r?$"
        words = re.sub(remark, " ", text[: 8 * _MAX_SIGNATURE], flags=re.MULTILINE).split()
        text = _BRACKET_PADDING.sub("", " ".join(words))
    return shorten(text.rstrip(";: "), _MAX_SIGNATURE)


def parts(node: Node | None) -> list[Node]:
    """Its named children, without comments."""
    return [] if node is None else [child for child in node.named_children if not child.is_extra]


def first_part(node: Node | None) -> Node | None:
    """Its first named child that is no comment."""
    if node is None or not node.named_child_count:
        return None
    first = node.named_child(0)
    return first if first is not None and not first.is_extra else next(iter(parts(node)), None)


def part_of_type(node: Node | None, *types: str) -> Node | None:
    """Its first child of one of these types. Keywords count too."""
    for child in node.children if node else ():
        if child.type in types:
            return child
    return None
