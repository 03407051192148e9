"""Reads the types that JSDoc comments give to JavaScript.

The grammar sees a comment as one token. So each comment is parsed once more by itself, with its
tags rewritten as TypeScript in such a way that every type and every name keeps its offset.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from kodine.index.languages.typescript.repairs import IMPORT_TYPE
from kodine.index.languages.typescript.types.operators import FunctionType
from kodine.index.languages.typescript.uses import UseLowering
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import Handler, first_part
from kodine.index.syntax.declarations import Declaration, Parameter, Scope
from kodine.index.syntax.scoped_binder import blanked
from kodine.index.syntax.unit import SourceUnit

_TAG = re.compile(
    rb"(?<=[\s*])@(?P<tag>param|argument|arg|returns?|typedef|type|property|prop|template|callback"
    rb"|extends|augments|implements|throws|satisfies|this)\b[ \t]*"
)
_NAME = re.compile(
    rb"[ \t]*(?P<optional>\[)?(?P<path>(?:[\w$]+(?:\[\])?\.)*)(?P<name>[A-Za-z_$][\w$]*)"
)
_BRACE = re.compile(rb"[{}]")
_DEFINITION = re.compile(rb"@(?:typedef|callback)\b")
_OPENING = re.compile(rb"/\*\*")
# The marks of the Closure dialect say nothing that the resolver needs.
_IGNORED = re.compile(
    rb"(?<=\n)[ \t]*\*|\.(?=<)|(?:^|(?<=[<,|(]))\s*(?:[?!](?=[\w({])|\.\.\.)|[=?!]\s*$"
)
_UNKNOWN = re.compile(rb"\*|\bfunction\s*\(.*", re.DOTALL)
_TYPE_START = b"let _:"
_PARAMETERS = ("param", "arg", "argument")
_COMMENTED = frozenset(
    {"variable_declarator", "lexical_declaration", "variable_declaration", "export_statement"}
    | {"assignment_expression", "expression_statement", "pair", "public_field_definition"}
)


class _Tag(NamedTuple):
    kind: str
    type: Node | None
    name: Node | None
    path: str
    """What stands before the name, as `options.` does in `options.depth`."""
    is_optional: bool
    start: int


@dataclass
class Comment:
    """What one comment says."""

    type: e.Expr = None
    result: e.Expr = None
    parameters: dict[str, e.Expr] = field(default_factory=dict)
    parameter_names: dict[str, Node] = field(default_factory=dict)
    type_parameters: list[Declaration] = field(default_factory=list)
    definitions: list[Declaration] = field(default_factory=list)

    def parameter(self, key: str | int) -> e.Expr:
        """The type of a parameter by its name, or by its place if it is a pattern."""
        if isinstance(key, str):
            return self.parameters.get(key)
        return next(iter(list(self.parameters.values())[key:]), None)


class DocumentedBinder(UseLowering):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.handlers: dict[str, Handler] = {}
        self._comments: dict[int, Comment] = {}
        self._names: dict[int, Node] = {}
        self._described: dict[int, Declaration] = {}
        """By the offset of its name in a comment, the parameter that a tag describes."""

    def inside(self, node: Node | None, scope: Scope) -> None:
        self.walk(node.named_children if node else (), scope, self.handlers)

    def visit(self, node: Node | None, scope: Scope) -> None:
        self.walk([node] if node else (), scope, self.handlers)

    def type_parameter(self, token: Node, node: Node, scope: Scope) -> Declaration:
        parameter = self.declare(scope, token, "type_parameter", node, space=e.TYPE)
        self.generics.setdefault(scope, []).append(parameter)
        return parameter

    def read_comments(self) -> list[Declaration]:
        """Gives the types that comments define. The other comments wait until a use needs them."""
        if not self.is_untyped:
            return []
        defining = [*self._comments_holding(_DEFINITION)]
        self.unit.scope.details = self._read_all
        return list(dict.fromkeys(found for each in defining for found in each.definitions))

    def _read_all(self) -> None:
        list(self._comments_holding(_OPENING))

    def names_in_comment(self, comment: Node) -> dict[int, Node]:
        return self._names

    def use(self, node: Node) -> e.Use | None:
        if (parameter := self._described.get(node.start_byte)) is not None:
            return e.Use(self.name(parameter.token, e.VALUE))
        return super().use(node)

    def describe(self, parameter: Declaration, comment: Comment) -> None:
        """Makes the name in a `@param` tag a use of the parameter."""
        if (name := comment.parameter_names.get(parameter.name)) is not None:
            self._names[name.start_byte], self._described[name.start_byte] = name, parameter

    def documented_type(self, node: Node) -> e.Expr:
        return self.comment_on(node).type if self.is_untyped else None

    def comment_on(self, node: Node) -> Comment:
        """The comment before a node, or before the statement that gives it a name."""
        data, holder = self.unit.source.data, node if self.is_untyped else None
        while holder is not None:
            start = holder.start_byte
            before = data[max(0, start - 200) : start]
            if (text := before.rstrip()).endswith(b"*/"):
                return self._comment_at(start - len(before) + len(text) - 1)
            holder = holder.parent if node.type != "parenthesized_expression" else None
            if holder is not None and holder.type not in _COMMENTED:
                break
        return Comment()

    def _comments_holding(self, pattern: re.Pattern[bytes]) -> Iterator[Comment]:
        return (
            self._comment_at(found.start()) for found in pattern.finditer(self.unit.source.data)
        )

    def _comment_at(self, offset: int) -> Comment:
        node = self.unit.root.descendant_for_byte_range(offset, offset + 1)
        if node is None or node.type != "comment" or not self.text(node).startswith("/**"):
            return Comment()
        if node.start_byte not in self._comments:
            # Finding the scope may read the function that it describes, and so the comment.
            outer = self.unit.scope_at(node.start_byte)
            if node.start_byte not in self._comments:
                comment = self._comments[node.start_byte] = Comment()
                if tags := self._tags(node):
                    self._interpret(tags, comment, self.open("block", outer, node), outer)
        return self._comments[node.start_byte]

    def _interpret(self, tags: list[_Tag], comment: Comment, scope: Scope, outer: Scope) -> None:
        for tag in tags:
            if tag.kind == "template" and tag.name is not None:
                parameter = self.type_parameter(tag.name, tag.name, scope)
                parameter.type = self.later_type(tag.type)
                comment.type_parameters.append(parameter)
                self._names[parameter.offset] = tag.name
        waiting = tags[::-1]
        while waiting:
            tag = waiting.pop()
            written = self._type_of(tag, waiting, comment, scope)
            if tag.kind in ("typedef", "callback") and tag.name is not None:
                comment.definitions.append(self._define(tag.name, written, comment, outer))
            elif tag.kind in _PARAMETERS and not tag.path:
                comment.parameters[self.text(tag.name)] = written
                if tag.name is not None:
                    comment.parameter_names[self.text(tag.name)] = tag.name
            elif tag.kind in ("return", "returns"):
                comment.result = written
            elif tag.kind == "type":
                comment.type = written
        inner = list(scope.children)
        while inner:
            inner += inner.pop().fill_all().children

    def _define(self, name: Node, written: e.Expr, comment: Comment, outer: Scope) -> Declaration:
        while outer.kind == "class" and outer.parent is not None:
            outer = outer.parent
        alias = self.declare(outer, name, "type", name, space=e.TYPE, traits=d.PUBLIC)
        alias.alias, alias.type_parameters = written, comment.type_parameters
        self._names[alias.offset] = name
        if isinstance(written, e.This):
            written.owner.name, written.owner.traits = alias.name, d.UNLISTED
            for named in written.owner.scope.names.values() if written.owner.scope else ():
                named[0].traits &= ~d.UNLISTED
        return alias

    def _type_of(self, tag: _Tag, waiting: list[_Tag], comment: Comment, scope: Scope) -> e.Expr:
        """The type of a tag. It takes the tags that give it members or parameters off `waiting`."""
        self.visit(tag.type, scope)
        self._names |= {node.start_byte: node for node in self._identifiers_in(tag.type)}
        if tag.kind == "callback" and tag.name is not None:
            return self._callback(tag.name, waiting, comment, scope)
        written = self.later_type(tag.type)
        kinds = ("property", "prop") if tag.kind == "typedef" else (tag.kind,)
        path = "" if tag.kind == "typedef" else f"{tag.path}{self.text(tag.name)}."

        def has_member() -> bool:
            return bool(waiting) and waiting[-1].kind in kinds and waiting[-1].path == path

        if tag.name is None or not has_member():
            return written
        owner = Declaration("", "class", self.unit, scope, tag.name, tag.name)
        owner.node_type, owner.type_parameters = "object_type", comment.type_parameters
        scope.names.setdefault("", []).append(owner)
        members = owner.scope = Scope("class", scope, waiting[-1].start, scope.end, owner)
        while has_member():
            member = waiting.pop()
            held = self._type_of(member, waiting, comment, members)
            if member.name is not None:
                traits = d.UNLISTED | (d.OPTIONAL if member.is_optional else 0)
                self.declare(
                    members, member.name, "field", member.name, space=e.VALUE, traits=traits
                ).type = held
                self._names[member.name.start_byte] = member.name
        members.end = waiting[-1].start if waiting else scope.end
        is_array = self.text(tag.type).endswith("[]")
        return e.Builtin("Array", [e.This(owner)]) if is_array else e.This(owner)

    def _callback(self, name: Node, waiting: list[_Tag], comment: Comment, scope: Scope) -> e.Expr:
        signature = Declaration("", "function", self.unit, scope, name, name)
        while waiting and waiting[-1].kind in (*_PARAMETERS, "return", "returns"):
            tag = waiting.pop()
            written = self._type_of(tag, waiting, comment, scope)
            if tag.kind in _PARAMETERS:
                parameter = Parameter(self.text(tag.name), written, tag.is_optional)
                signature.parameters = [*signature.parameters, parameter]
            else:
                signature.type = written
        return FunctionType(comment.type_parameters, signature)

    def _identifiers_in(self, node: Node | None) -> Iterator[Node]:
        waiting = [node] if node else []
        while waiting:
            if (inner := waiting.pop()).type in self.identifiers:
                yield inner
            waiting += inner.named_children

    @cached_property
    def _rewritten(self) -> bytearray:
        """What the parser is shown of the file."""
        return bytearray(blanked(self.unit.source.data))

    def _tags(self, comment: Node) -> list[_Tag]:
        data, end = self.unit.source.data, comment.end_byte - 2
        places = []
        for tag in _TAG.finditer(data, comment.start_byte, end):
            type_end = _closing_brace(data, tag.end(), end)
            has_type = type_end is not None and tag.end() + 1 - tag.start() >= len(_TYPE_START)
            if type_end is not None and has_type:
                text = _as_typescript(data[tag.end() + 1 : type_end])
                start = tag.end() + 1 - len(_TYPE_START)
                self._rewritten[start : type_end + 1] = _TYPE_START + text + b";"
            name = None
            if tag["tag"] not in (b"type", b"return", b"returns", b"throws"):
                name = _NAME.match(data, tag.end() if type_end is None else type_end + 1, end)
            if name is not None:
                # A name may be a reserved word. Its text is read from the source in any case.
                self._rewritten[name.start("name") : name.end("name")] = b"_" * len(name["name"])
                if data[name.end()] != ord("\n"):
                    self._rewritten[name.end()] = ord(";")
            places.append((tag, has_type, name))
        if not places:
            return []
        grammar = Language(tree_sitter_typescript.language_typescript())
        root = Parser(grammar, included_ranges=[comment.range]).parse(self._rewritten).root_node
        return [self._tag(root, *place) for place in places]

    def _tag(
        self, root: Node, tag: re.Match[bytes], has_type: bool, name: re.Match[bytes] | None
    ) -> _Tag:
        colon = root.descendant_for_byte_range(tag.end(), tag.end() + 1) if has_type else None
        annotation = colon and colon.parent
        if annotation is None or annotation.type != "type_annotation" or annotation.has_error:
            written = None
        else:
            written = first_part(annotation)
        token = name and root.descendant_for_byte_range(*name.span("name"))
        if name is None or token is None or token.byte_range != name.span("name"):
            return _Tag(tag["tag"].decode(), written, None, "", False, tag.start())
        path = name["path"].decode().replace("[]", "")
        return _Tag(tag["tag"].decode(), written, token, path, bool(name["optional"]), tag.start())


def _closing_brace(data: bytes, start: int, end: int) -> int | None:
    """The offset of the brace that closes the one at `start`, if there is one."""
    depth = 0
    for brace in _BRACE.finditer(data, start, end) if data.startswith(b"{", start) else ():
        depth += 1 if brace[0] == b"{" else -1
        if not depth:
            return brace.start()
    return None


def _as_typescript(written: bytes) -> bytes:
    plain = _IGNORED.sub(lambda found: blanked(found[0]), written)
    plain = _UNKNOWN.sub(lambda found: b"_" + blanked(found[0][1:]), plain)
    return IMPORT_TYPE.sub(lambda found: b"_" * len(found[0]), plain)
