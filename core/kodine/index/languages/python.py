"""Python: classes, functions, methods, type aliases, module variables and fields."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from kodine.index.facts import Definition, Kind
from kodine.index.languages.base import MAX_SIGNATURE_LENGTH, Language, Source
from kodine.workspace.text import shorten

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_ASSIGNMENT_LENGTH = 80
_HOLDS_STATEMENTS = frozenset(
    {"block", "decorated_definition", "ERROR"}
    | {f"{word}_statement" for word in ("if", "for", "while", "try", "with", "match")}
    | {f"{word}_clause" for word in ("elif", "else", "except", "finally", "case")}
)
_UNPACKS = frozenset({"pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern"})
_RECEIVERS = ("self", "cls")
_BRACKET_PADDING = re.compile(r"(?<=[(\[]) |,? (?=[)\]])")
_DOTTED_NAME = re.compile(r"[\w.]+")


@dataclass(frozen=True)
class _Scope:
    name: str = ""
    kind: Kind | None = None
    """None for the module."""
    attributes: list[Definition] = field(default_factory=list)
    """Assignments through `self`, shared by a class and the functions inside it."""
    owner: str = ""
    """The class that `self` stands for."""


class _Reader:
    """Walks statements only, which is several times faster than a query over every node."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.found: list[Definition] = []

    def read(self, parent: Node, scope: _Scope) -> None:
        for node in parent.named_children:
            match node.type:
                case "expression_statement":
                    self._assignment(node.named_child(0), scope)
                case "function_definition":
                    self._function(node, parent, scope)
                case "class_definition":
                    self._class(node, parent, scope)
                case "type_alias_statement":
                    self._alias(node, scope)
                case other if other in _HOLDS_STATEMENTS:
                    self.read(node, scope)

    def _function(self, node: Node, parent: Node, scope: _Scope) -> None:
        kind: Kind = "method" if scope.kind == "class" else "function"
        if name := self._declare(node, parent, scope, kind):
            self.read(node, _Scope(name, kind, scope.attributes, scope.owner))

    def _class(self, node: Node, parent: Node, scope: _Scope) -> None:
        if not (name := self._declare(node, parent, scope, "class", self._bases(node))):
            return
        start = len(self.found)
        inside = _Scope(name, "class", owner=name)
        self.read(node, inside)
        members = {member.name for member in self.found[start:] if member.container == name}
        for attribute in inside.attributes:
            if attribute.name not in members:
                members.add(attribute.name)
                self.found.append(attribute)

    def _declare(self, node: Node, parent: Node, scope: _Scope, kind: Kind, bases: str = "") -> str:
        """Returns the qualified name, or nothing if an error took the name."""
        name = node.child_by_field_name("name")
        if name is None or name.is_missing:
            return ""
        whole = parent if parent.type == "decorated_definition" else node
        self.found.append(self._define(name, whole, scope.name, kind, self._header(node), bases))
        return self.found[-1].qualified_name

    def _alias(self, node: Node, scope: _Scope) -> None:
        name = node.named_child(0)
        while name.type in ("type", "generic_type"):
            name = name.named_child(0)
        # The grammar takes `type(x).y = z` for an alias too.
        if name.type == "identifier" and scope.kind in (None, "class"):
            signature = self._first_line(node, node)
            self.found.append(self._define(name, node, scope.name, "type", signature))

    def _assignment(self, node: Node | None, scope: _Scope) -> None:
        is_local = scope.kind in ("function", "method")
        if is_local and not scope.owner:
            return
        while node is not None and node.type == "assignment":
            left = node.named_child(0)
            for target in _targets(left):
                name = self._attribute(target) if is_local else target
                if name is None or name.type != "identifier" or name.is_missing:
                    continue
                signature = self._first_line(name, node if target == left else name)
                if is_local:
                    attribute = self._define(name, node, scope.owner, "field", signature)
                    scope.attributes.append(attribute)
                else:
                    kind: Kind = "field" if scope.kind else "variable"
                    self.found.append(self._define(name, node, scope.name, kind, signature))
            node = node.child_by_field_name("right")

    def _attribute(self, target: Node) -> Node | None:
        """The `x` of `self.x`."""
        if target.type == "attribute" and self._source.text(target.child(0)) in _RECEIVERS:
            return target.child_by_field_name("attribute")
        return None

    def _define(
        self, name: Node, whole: Node, container: str, kind: Kind, signature: str, bases: str = ""
    ) -> Definition:
        line, column = self._source.position(name)
        start_line, end_line = whole.start_point[0] + 1, whole.end_point[0] + 1
        text = self._source.text(name)
        return Definition(
            text, container, kind, line, column, start_line, end_line, signature, bases
        )

    def _bases(self, node: Node) -> str:
        arguments = node.child_by_field_name("superclasses")
        return " ".join(
            name[0]
            for base in (arguments.named_children if arguments else ())
            if base.type in ("identifier", "attribute", "subscript")
            and (name := _DOTTED_NAME.match(self._source.text(base)))
        )

    def _header(self, node: Node) -> str:
        """All that comes before the colon, on one line and without comments."""
        end = next((part.start_byte for part in node.children if part.type == ":"), node.end_byte)
        text = self._source.between(node.start_byte, end)
        if "\n" in text:
            pieces, start = [], node.start_byte
            for comment in _comments(node, end) if "#" in text else ():
                pieces.append(self._source.between(start, comment.start_byte))
                start = comment.end_byte
            words = "".join([*pieces, self._source.between(start, end)]).split()
            text = _BRACKET_PADDING.sub("", " ".join(word for word in words if word != "\\"))
        return shorten(text, MAX_SIGNATURE_LENGTH)

    def _first_line(self, first: Node, last: Node) -> str:
        end = min(last.end_byte, first.start_byte + 4 * _MAX_ASSIGNMENT_LENGTH)
        line, more, _ = self._source.between(first.start_byte, end).partition("\n")
        return shorten(line.rstrip() + ("…" if more else ""), _MAX_ASSIGNMENT_LENGTH)


def _targets(node: Node) -> Iterator[Node]:
    if node.type in _UNPACKS:
        for child in node.named_children:
            yield from _targets(child)
    else:
        yield node


def _comments(node: Node, end: int) -> Iterator[Node]:
    for child in node.named_children:
        if child.start_byte >= end:
            return
        if child.type == "comment":
            yield child
        else:
            yield from _comments(child, end)


def _grammar() -> object:
    import tree_sitter_python

    return tree_sitter_python.language()


def _definitions(module: Node, source: Source) -> list[Definition]:
    reader = _Reader(source)
    reader.read(module, _Scope())
    return reader.found


def _definition_pattern(name: str) -> str:
    outside_a_call = r"(?:^|[)\];:])[^(\n]*"
    gap = r"(?:[\s\\]|#.*\n)*"
    other_targets = r"(?:[\w\s\\,.*()\[\]'\x22:-]|#.*\n)*"
    forms = (
        rf"(?:def|class|type)[\s\\]+{name}",
        rf"{outside_a_call}{name}{gap}(?:,{other_targets})?=[^=]",
        rf"{name}{gap}(?:,{other_targets})?[)\]]{gap}(?:,{other_targets})?=[^=]",
        rf"{name}[ \t)]*:[ \t]*[^\s#]",
    )
    return "|".join(forms)


def _module_path(path: str) -> str:
    return path.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")


PYTHON = Language(
    name="Python",
    suffixes=(".py", ".pyi", ".pyw"),
    grammar=_grammar,
    definitions=_definitions,
    definition_pattern=_definition_pattern,
    module_path=_module_path,
)
