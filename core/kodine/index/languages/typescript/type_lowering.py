"""Turns the types of TypeScript into the resolver's expressions."""

from __future__ import annotations

import re

from tree_sitter import Node

from kodine.index.languages.typescript.types import operators as o
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import Binder, first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Scope
from kodine.index.syntax.expressions import ANY, TYPE
from kodine.index.syntax.unit import SourceUnit

_PRIMITIVES = {"string": "String", "number": "Number", "boolean": "Boolean", "bigint": "BigInt"}
_WRAPPERS = frozenset(
    {"type_annotation", "opting_type_annotation", "omitting_type_annotation", "default_type"}
    | {"adding_type_annotation", "parenthesized_type", "readonly_type", "optional_type"}
    | {"constraint", "type_predicate_annotation", "rest_type", "template_type"}
    | {"asserts_annotation", "asserts"}
)
_WORD = re.compile(rb"[\w$\x80-\xff]+")
_IMPORT_TYPE = re.compile(r"""import\s*\(\s*["']([^"']+)""")


class TypeLowering(Binder):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.is_untyped = unit.syntax.language.name == "JavaScript"
        self.generics: dict[Scope, list[Declaration]] = {}
        """The type parameters that each scope holds."""

    def lower_type(self, node: Node) -> e.Expr:
        kind, inner = node.type, parts(node)
        match kind:
            case "type_identifier" if self.text(node) == "bigint":
                return e.Builtin("BigInt")
            case "type_identifier" | "nested_type_identifier" | "member_expression":
                return e.Type(self.type_name(node))
            case "identifier" | "call_expression" if module := self.import_type(node):
                return e.Type(module)
            case "generic_type":
                return e.Type(self.type_name(inner[0]), [*map(self.type, parts(inner[-1]))])
            case "predefined_type":
                return self._predefined(self.text(node))
            case "literal_type":
                return self.value(first_part(node))
            case "infer_type" if inner:
                return e.Type(self.type_name(inner[0]))
            case "type_predicate" if len(inner) == 2:
                guard = "$ReceiverGuard" if inner[0].type == "this" else "$Guard"
                return e.Builtin(guard, [self.type(inner[1])])
            case "array_type":
                return e.Builtin("Array", [self.type(inner[0])])
            case "tuple_type":
                return self._tuple(inner)
            case "union_type":
                return e.Either([*map(self.later_type, _flattened(node))])
            case "intersection_type":
                return o.Applied(o.ALL, [*map(self.later_type, _flattened(node))])
            case "index_type_query" if inner:
                return o.Applied(o.KEYS, [self.type(inner[0])])
            case "lookup_type" if len(inner) == 2:
                return o.Applied(o.ITEM, [*map(self.type, inner)])
            case "conditional_type" if len(inner) == 4:
                return self._conditional(node, inner)
            case "template_literal_type":
                return self._template(node)
            case "type_query":
                return self.value(first_part(node))
            case "this_type" if owner := self._this_class(self.unit.scope_at(node.start_byte)):
                return e.This(owner, is_type=True)
            case "function_type" | "constructor_type" if signature := self.declared_by(node):
                return o.FunctionType(self.used_generics(node, signature.parent), signature)
            case "object_type" if clause := mapped_clause(node):
                return self._mapped(node, clause)
            case "object_type" if declaration := self.declared_by(node):
                return e.This(declaration)
        return self.type(first_part(node)) if kind in _WRAPPERS else None

    def type_name(self, node: Node) -> e.Expr:
        if imported := self.import_type(node):
            return imported
        if not node.named_child_count:
            # In JavaScript, a function is the type of what it constructs.
            return self.name(node, ANY if self.is_untyped else TYPE)
        return e.Member(self.type_name(parts(node)[0]), self.text(parts(node)[-1]), TYPE)

    def import_type(self, node: Node) -> e.Import | None:
        """The module of `import("a")`, which the grammar may have been shown as an identifier."""
        is_plain = node.type in ("identifier", "type_identifier", "call_expression")
        is_import = is_plain and self.unit.source.data.startswith(b"import", node.start_byte)
        found = _IMPORT_TYPE.match(self.text(node)) if is_import else None
        return e.Import(found[1], self.unit) if found else None

    def used_generics(self, node: Node, scope: Scope) -> list[Declaration]:
        """The type parameters around a type that it uses. A class stands for the type `this`."""
        around = [p for outer in scope.outwards() for p in self.generics.get(outer, ())]
        owner = self._this_class(scope)
        if not around and owner is None:
            return []
        words = set(_WORD.findall(self.unit.source.data, node.start_byte, node.end_byte))
        used = [p for p in around if p.name.encode() in words or b"typeof" in words]
        return [*used, owner.symbol] if owner and b"this" in words else used

    def _this_class(self, scope: Scope) -> Declaration | None:
        owners = (outer.owner for outer in scope.outwards() if outer.kind == "class")
        return next((owner for owner in owners if owner and owner.node_type != "object_type"), None)

    def _predefined(self, word: str) -> e.Expr:
        if word in ("any", "unknown", "never", "object"):
            return o.Constant(word)
        return e.Null() if word == "void" else e.Builtin(_PRIMITIVES.get(word, "Symbol"))

    def _tuple(self, items: list[Node]) -> e.Expr:
        types = [self.type(item.child_by_field_name("type") or item) for item in items]
        data = self.unit.source.data
        spread = [at for at, item in enumerate(items) if data.startswith(b"...", item.start_byte)]
        return o.Variadic(spread, types) if spread else e.Items(types)

    def _template(self, node: Node) -> e.Expr:
        holes = [part for part in parts(node) if part.type == "template_type"]
        edges = [edge for hole in holes for edge in hole.byte_range]
        edges = [node.start_byte + 1, *edges, node.end_byte - 1]
        texts = [*map(self.unit.source.between, edges[::2], edges[1::2])]
        return o.Template(texts, [*map(self.type, holes)])

    def _conditional(self, node: Node, inner: list[Node]) -> e.Expr:
        scope = self.unit.scope_at(node.start_byte)
        start = inner[1].start_byte
        own = (
            s
            for s in self.unit.scope_at(start).outwards()
            if s.kind == "block" and s.start == start
        )
        inferred = next((self.generics[s] for s in own if s in self.generics), [])
        checked, pattern, then, otherwise = map(self.later_type, inner)
        is_filter = self._gives_only(node, self.text(inner[0]))
        outer = self.used_generics(node, scope)
        return o.Conditional(outer, checked, pattern, then, otherwise, inferred, is_filter)

    def _mapped(self, node: Node, clause: Node) -> e.Expr:
        field, signature = clause.child_by_field_name, clause.parent
        token = field("name")
        key = token and self.unit.declaration_at(token.start_byte)
        if key is None or signature is None:
            return None
        annotation, name = signature.child_by_field_name("type"), field("alias")
        mark = self.text(annotation)[:2]
        return o.Mapped(
            self.used_generics(node, self.unit.scope_at(node.start_byte)),
            key,
            self.later_type(field("type")),
            self.later_type(name),
            self.later_type(annotation),
            "-" if mark == "-?" else "+" if "?" in mark else "",
            keeps_names=name is None or self._gives_only(name, key.name),
            is_filter=name is None and self._gives_only(first_part(annotation), key.name),
        )

    def _gives_only(self, node: Node | None, name: str) -> bool:
        """Whether each branch of a type is either `never` or this name."""
        while node is not None and node.type == "parenthesized_type":
            node = first_part(node)
        if node is not None and node.type == "conditional_type":
            return all(self._gives_only(branch, name) for branch in parts(node)[2:])
        return self.text(node) in (name, "never")


def mapped_clause(object_type: Node) -> Node | None:
    signature = first_part(object_type)
    is_index = signature is not None and signature.type == "index_signature"
    return part_of_type(signature, "mapped_type_clause") if is_index else None


def _flattened(node: Node) -> list[Node]:
    """The parts of `A | B | C`, which nests to the left and can be very long."""
    found, waiting = [], [node]
    while waiting:
        if (part := waiting.pop()).type == node.type:
            waiting += reversed(parts(part))
        else:
            found.append(part)
    return found
