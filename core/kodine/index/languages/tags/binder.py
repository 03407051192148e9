"""Reads a file's definitions with a tree-sitter query, and leaves every use unresolved.

A query uses these captures:

    @definition.KIND  All of a definition, with its @name. Of several for one name, the widest wins.
    @container        What the definition's name is qualified with, as `M` is in `function M.run`.
    @body             Its body, if the grammar puts that beside it or in a node of its own.
    @base             A type that the class around it extends or mixes in.
    @call             A name that is called, unless a @local of its function is spelled like it.
    @super            A keyword that calls the method which the one around it overrides.
    @reference        A token that is no identifier, but whose words may be names.
"""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from typing import NamedTuple, cast

from tree_sitter import Node, Query, QueryCursor

from kodine.index.facts import Kind
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import Binder
from kodine.index.syntax.declarations import (
    CALLABLE_KINDS,
    CLASS_KINDS,
    PRIVATE,
    PUBLIC,
    Declaration,
    Scope,
)

_TYPE_KINDS = CLASS_KINDS | {"namespace"}
_AS_MEMBER: dict[Kind, Kind] = {"function": "method", "variable": "field"}
_RECEIVER = re.compile(rb"(\w+)[?!&]?(?:\.|::?)\Z")
_LOOK_BACK = 80
_JOINERS = ("-", "::", ".", "/", "?", "!")
"""Inside one identifier, each makes the word beside it part of a longer name."""
_START_OF_BODY = re.compile(r"(?: =| \{\}?|;? end)$")
_DASHES = re.compile(r"^\s*--+ ?", re.MULTILINE)


class Tags(ABC):
    """What the binder must know of a grammar."""

    identifiers: frozenset[str]
    """The node types that can name something."""
    line_comment = b"//"
    private: re.Pattern[str] | None = None
    """Found in a definition, up to the end of its name, if no outside code can use it."""

    @abstractmethod
    def query(self) -> Query: ...


class _Tag(NamedTuple):
    kind: Kind
    name: Node
    node: Node
    container: Node | None
    body: Node | None

    @property
    def span(self) -> tuple[int, int]:
        return self.node.start_byte, max(self.node.end_byte, (self.body or self.node).end_byte)


class TagsBinder(Binder):
    """Declares what the query tags as a definition. It knows no locals, imports or types."""

    def read(self) -> None:
        self._tags = cast(Tags, self.unit.syntax)
        self.identifiers, self.line_comment = self._tags.identifiers, self._tags.line_comment
        definitions, captured = self._matches()
        self._declare_all(definitions)
        for base in sorted(captured["base"], key=lambda node: node.start_byte):
            if owner := self.around(base, "class"):
                owner.base_names = [*owner.base_names, _dotted(self.text(base))]
        for keyword in captured["super"]:
            if method := self.around(keyword, "function"):
                method.also = e.Member(None, method.name)
        self._calls = {node.start_byte for node in captured["call"]}
        self._references = {node.id for node in captured["reference"]}
        self._locals = {self._in_function(node) for node in captured["local"]}

    def lower_value(self, node: Node) -> e.Expr:
        return None

    def lower_type(self, node: Node) -> e.Expr:
        return None

    def use(self, node: Node) -> e.Use:
        """A member of something unknown, which may be any symbol of its name."""
        start = node.start_byte
        before = _RECEIVER.search(self.unit.source.data, max(0, start - _LOOK_BACK), start)
        receiver = e.Member(None, before[1].decode()) if before else None
        member = e.Member(receiver, self.text(node))
        is_local = before is None and self._in_function(node) in self._locals
        return e.Use(member, e.Call(member) if start in self._calls and not is_local else None)

    def embedded(self, node: Node, start: int, end: int) -> Node | None:
        if node.type not in self.identifiers:
            return node if node.id in self._references else None
        source = self.unit.source
        before, after = source.between(node.start_byte, start), source.between(end, node.end_byte)
        is_part = before.endswith(_JOINERS) or after.startswith(_JOINERS)
        return None if is_part else node

    def is_shorthand(self, name: Node) -> bool:
        return False

    def header(self, declaration: Declaration) -> tuple[int, int] | None:
        if declaration.kind not in CALLABLE_KINDS | _TYPE_KINDS:
            return None
        node, data = declaration.node, self.unit.source.data
        body = node.child_by_field_name("body")
        end = body.start_byte if body else node.end_byte
        # The header ends with the first line on which all its parentheses are closed.
        name = stop = declaration.offset
        while (stop := data.find(b"\n", stop + 1, end)) >= 0:
            if data.count(b"(", name, stop) <= data.count(b")", name, stop):
                return node.start_byte, stop
        return node.start_byte, end

    def signature(self, declaration: Declaration) -> str:
        return _START_OF_BODY.sub("", super().signature(declaration))

    def documentation(self, declaration: Declaration) -> str:
        return _DASHES.sub("", super().documentation(declaration))

    def opening(self, declaration: Declaration) -> Node:
        node = declaration.node
        while (above := node.prev_sibling) is not None and above.type == "annotation":
            node = above
        return node

    def _in_function(self, name: Node) -> tuple[Declaration | None, str]:
        return self.around(name, "function"), self.text(name)

    def _matches(self) -> tuple[list[_Tag], dict[str, list[Node]]]:
        """The definitions, each before those inside it; and by capture, all other nodes."""
        by_name: dict[int, _Tag] = {}
        captured: dict[str, list[Node]] = defaultdict(list)
        for _, nodes in sorted(
            QueryCursor(self._tags.query()).matches(self.unit.root), key=lambda match: match[0]
        ):
            label = next((label for label in nodes if label.startswith("definition.")), None)
            if label is None:
                for capture in nodes:
                    captured[capture] += nodes[capture]
                continue
            container, body = (
                nodes[key][0] if key in nodes else None for key in ("container", "body")
            )
            kind = cast(Kind, label.partition(".")[2])
            tag = _Tag(kind, nodes["name"][0], nodes[label][0], container, body)
            rival = by_name.get(tag.name.start_byte)
            if self.text(tag.name) and (rival is None or _length(tag) > _length(rival)):
                by_name[tag.name.start_byte] = tag
        tags = sorted(by_name.values(), key=lambda t: (t.span[0], -t.span[1], t.name.start_byte))
        return tags, captured

    def _declare_all(self, tags: list[_Tag]) -> None:
        around: list[Declaration] = []
        for tag in tags:
            start, end = tag.span
            # One statement may declare several names, none of which is inside another.
            while around and (around[-1].end < end or (start, end) == _span_of(around[-1])):
                around.pop()
            scope = self._scope_of(around[-1]) if around else self.unit.scope
            if tag.kind != "variable" or self._is_new_variable(tag, scope):
                around.append(self._declare(tag, scope))

    def _is_new_variable(self, tag: _Tag, scope: Scope) -> bool:
        """False for a local, and for a further assignment, which counts as a use."""
        container = _dotted(self.text(tag.container))
        named = scope.names.get(self.text(tag.name), ())
        is_again = any(d.kind == "variable" and d.receiver_name == container for d in named)
        return scope.kind != "function" and not is_again

    def _scope_of(self, owner: Declaration) -> Scope:
        """A variable gets a scope only if something is defined in its value."""
        return owner.scope or self.open("block", owner.parent, owner.node, owner)

    def _declare(self, tag: _Tag, scope: Scope) -> Declaration:
        kind = _AS_MEMBER.get(tag.kind, tag.kind) if scope.kind == "class" else tag.kind
        head = self.unit.source.between(tag.node.start_byte, tag.name.end_byte)
        is_private = self._tags.private is not None and self._tags.private.search(head)
        # With no scoping, not even a nested definition is known to be out of other files' reach.
        traits = PUBLIC | (PRIVATE if is_private else 0)
        name = self.text(tag.name).removeprefix(":").strip("`")
        declared = self.declare(scope, tag.name, kind, tag.node, name=name, traits=traits)
        declared.end = tag.span[1]
        # Its place is that of the name itself, past the colon of a symbol or a backtick.
        declared.offset += self.text(tag.name).index(name)
        self.unit.declared[declared.offset] = declared
        if tag.container is not None:
            qualifiers = scope.qualified_name, _dotted(self.text(tag.container))
            declared.receiver_name = ".".join(filter(None, qualifiers))
        if kind in CALLABLE_KINDS:
            self.open("function", scope, tag.body or tag.node, declared)
        elif kind in _TYPE_KINDS:
            self.open("class", scope, tag.node, declared)
        elif tag.body is not None:
            self.open("function", scope, tag.body, declared)
        # It may extend or reopen a type of its name, or assign to another file's global.
        if kind in _TYPE_KINDS or (kind == "variable" and not is_private):
            declared.also = e.Member(None, name)
        return declared


def _dotted(written: str) -> str:
    """`A::B<T>` as `A.B`."""
    return ".".join(re.findall(r"\w+", re.split(r"[<\[(]", written)[0]))


def _length(tag: _Tag) -> int:
    return tag.span[1] - tag.span[0]


def _span_of(declaration: Declaration) -> tuple[int, int]:
    return declaration.start, declaration.end
