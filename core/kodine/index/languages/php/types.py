"""Turns PHP's declared types, and those of its doc comments, into the resolver's expressions."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cache, partial
from operator import attrgetter

import tree_sitter_php
from tree_sitter import Language, Node, Parser, Range

from kodine.index.languages.php import inference
from kodine.index.languages.php.inference import SCALAR, array_of, computed
from kodine.index.languages.php.namespaces import CLASS, Namespace, Sort
from kodine.index.languages.php.phpdoc import DocType, Tag, parse_tags
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import Binder, first_part, parts
from kodine.index.syntax.declarations import Declaration, Parameter
from kodine.index.syntax.unit import SourceUnit

_SCALARS = frozenset({"string", "int", "float", "bool", "null", "void", "never", "true", "false"})
_KEYWORDS = _SCALARS | {"array", "iterable", "callable", "mixed", "object"}
_DOC_SCALARS = frozenset(
    {"integer", "boolean", "double", "scalar", "numeric", "number", "resource"}
)
_DOC_ARRAYS = ("array", "list", "non-empty-array", "non-empty-list")
_DOC_CLASS_NAMES = ("class-string", "interface-string", "enum-string")
_OPEN_ENDED = re.compile(r"-of$|callable|closure|object")
_OWN_CLASSES = ("self", "static", "parent")


@cache
def _code_grammar() -> Language:
    return Language(tree_sitter_php.language_php_only())


class Types(Binder):
    """The part of the binder that reads names and types."""

    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.namespaces = [Namespace("", 0)]
        self.parents: dict[Declaration, e.Expr] = {}
        """By class, the type that it extends."""
        self._tags: dict[int, list[Tag]] = {}
        self._tokens: dict[tuple[int, int], Node] = {}

    def namespace_at(self, offset: int) -> Namespace:
        return self.namespaces[bisect_right(self.namespaces, offset, key=attrgetter("start")) - 1]

    def symbol(self, sort: Sort, written: str, offset: int) -> e.Import:
        """The class, function or constant that a name means at an offset."""
        return e.Import(self.namespace_at(offset).path(sort, "".join(written.split())), self.unit)

    def class_at(self, offset: int) -> Declaration | None:
        return self.unit.scope_at(offset).nearest("class")

    def class_named(self, written: str, offset: int) -> e.Expr:
        """The class itself, be it written as `self`, `static` or `parent`."""
        if written.lower() in _OWN_CLASSES:
            return e.ClassOf(self.instance_named(written, offset))
        return self.symbol("class", written, offset)

    def instance_named(self, written: str, offset: int) -> e.Expr:
        """The type that a name stands for."""
        word = written.lower()
        if word in _SCALARS:
            return SCALAR
        if word in _KEYWORDS:
            return {"array": array_of(None), "iterable": e.Builtin("Traversable")}.get(word)
        if word not in _OWN_CLASSES:
            return e.Type(self.symbol("class", written, offset))
        if (owner := self.class_at(offset)) is None or word == "parent":
            return self.parents.get(owner) if owner else None
        return e.This(owner, is_type=word == "static" or owner.node_type == "trait_declaration")

    def lower_type(self, node: Node) -> e.Expr:
        match node.type:
            case "optional_type":
                return self.type(first_part(node))
            case "union_type" | "intersection_type" | "disjunctive_normal_form_type" | "type_list":
                return e.Either([self.type(part) for part in parts(node)])
        return self.instance_named(self.text(node), node.start_byte)

    def declared_type(self, written: Node | None, tag: Tag | None, anchor: int) -> e.Expr:
        """A type that may be both declared and documented. See `doc_type` for `anchor`."""
        if tag is None or tag.type is None:
            return self.later_type(written)
        documented = self.later_doc_type(tag.type, anchor)
        if written is None:
            return documented
        return computed(inference.refined, documented, self.later_type(written))

    def tags(self, comment: Node | None) -> list[Tag]:
        if comment is None:
            return []
        start, end = comment.byte_range
        if start not in self._tags:
            text = self.unit.source.data[start:end]
            has_tags = text.startswith(b"/*") and b"@" in text
            self._tags[start] = parse_tags(text, start) if has_tags else []
        return self._tags[start]

    def tags_of(self, node: Node, name: str) -> list[Tag]:
        """The tags of one name in the doc comment of a declaration."""
        return [tag for tag in self.tags(self.doc_comment(node)) if tag.name == name]

    def tag_of(self, node: Node, name: str, about: str = "") -> Tag | None:
        """The first that gives a type, and is about that variable if it names one."""
        typed = (tag for tag in self.tags_of(node, name) if tag.type is not None)
        is_nameless_enough = name != "param"
        fitting = (t for t in typed if (t.word.text == about if t.word else is_nameless_enough))
        return next(fitting, None)

    def doc_comment(self, node: Node) -> Node | None:
        """The one above a declaration, or else the one after its attributes."""
        data, above = self.unit.source.data, node.prev_sibling
        while above is not None and above.type == "comment":
            if data.startswith(b"/*", above.start_byte):
                return above
            above = above.prev_sibling
        attributes = node.child_by_field_name("attributes")
        below = attributes and attributes.next_sibling
        return below if below is not None and below.type == "comment" else None

    def token(self, start: int, end: int) -> Node:
        """A name node for text inside a comment or a string, which the grammar leaves whole."""
        if (start, end) not in self._tokens:
            data, shown = self.unit.source.data, b"x" * (end - start) + b";"
            row = self.unit.source.lines_at([start])[0] - 1
            column = start - data.rfind(b"\n", 0, start) - 1
            span = Range((row, column), (row, column + len(shown)), start, end + 1)
            parser = Parser(_code_grammar(), included_ranges=[span])
            root = parser.parse(lambda offset, _: shown[offset - start :]).root_node
            self._tokens[start, end] = root.descendant_for_byte_range(start, end) or root
        return self._tokens[start, end]

    def later_doc_type(self, written: DocType | None, anchor: int) -> e.Expr:
        return None if written is None else e.Lazy(partial(self.doc_type, written, anchor))

    def doc_type(self, written: DocType, anchor: int) -> e.Expr:
        """`anchor` lies inside what the comment describes, where its templates are in scope."""
        if written.form == "literal":
            return SCALAR
        arguments = [self.doc_type(argument, anchor) for argument in written.arguments]
        name = written.word.text if written.word else "mixed"
        match written.form:
            case "union":
                return e.Either(arguments)
            case "list":
                return array_of(arguments[0])
            case "this":
                return self.instance_named("static", anchor)
            case "shape":
                is_array = name in _DOC_ARRAYS
                return computed(inference.shape, written.keys, arguments) if is_array else None
            case "callable":
                return self._function_type(arguments)
            case "constant":
                # It may be a case of an enum, or any of the constants that `*` matches.
                return e.Member(self.class_named(name, anchor), self._member_of(written), CLASS)
        return self._named_doc_type(name, arguments, anchor)

    def doc_class(self, name: str, anchor: int) -> e.Expr:
        """The class, template or type alias that a word of a type names. None for a keyword."""
        for scope in self.unit.scope_at(anchor).outwards():
            for found in scope.names.get(name, ()) if scope.owner else ():
                if found.kind in ("type_parameter", "type", "import") and found.space & CLASS:
                    return e.Name(name, self.unit, anchor, CLASS)
        is_keyword = name.lower() in _KEYWORDS or name in _DOC_SCALARS or name in _DOC_ARRAYS
        if is_keyword or "-" in name or name in ("min", "max"):
            return None
        return self.class_named(name, anchor)

    def _named_doc_type(self, name: str, arguments: list[e.Expr], anchor: int) -> e.Expr:
        if name.lower() in (*_DOC_ARRAYS, "iterable"):
            key, value = [SCALAR, *(arguments or [None])][-2:]
            return e.Builtin("Traversable", [key, value]) if name == "iterable" else array_of(value)
        if name in _DOC_CLASS_NAMES:
            return e.Builtin(inference.CLASS_STRING, arguments)
        if name in _DOC_SCALARS or "-" in name:
            return None if _OPEN_ENDED.search(name) else SCALAR
        named = self.doc_class(name, anchor)
        if isinstance(named, e.ClassOf) and arguments and (owner := self.class_at(anchor)):
            named = e.Declared(owner)
        if named is None or isinstance(named, e.ClassOf):
            return self.instance_named(name, anchor)
        return computed(inference.generic, named, arguments) if arguments else e.Type(named)

    def _function_type(self, types: list[e.Expr]) -> e.Expr:
        unit = self.unit
        function = Declaration("", "function", unit, unit.scope, None, None)
        function.parameters = [Parameter("", written) for written in types[:-1]]
        function.type, function.facts = types[-1], {}
        return e.Declared(function)

    def _member_of(self, constant: DocType) -> str:
        return constant.member.text if constant.member else ""
