"""The reserved words of TypeScript and JavaScript, and the strings that name a member."""

import re
from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from kodine.index.languages.typescript.types.operators import KEYS
from kodine.index.languages.typescript.types.values import operands_of
from kodine.index.languages.typescript.uses import UseLowering
from kodine.index.resolver.conventions import Conventions, DefaultImport
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import NOTHING, Resolution, Variable
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import ASSIGNED, CLASS_KINDS, Declaration
from kodine.index.syntax.unit import SourceUnit

_TYPES_ONLY = re.compile(rb"(?:import|export) type\s(?!from\b)")
_CALLED_IMPORT = re.compile(rb"""(?:import|require)\(\s*["']([^"'\n]+)["']""")
_RESERVED = frozenset(
    {"arguments", "await", "break", "case", "catch", "class", "const", "continue", "debugger"}
    | {"default", "delete", "do", "else", "enum", "eval", "export", "extends", "false", "finally"}
    | {"for", "function", "if", "implements", "import", "in", "instanceof", "interface", "let"}
    | {"new", "null", "package", "private", "protected", "public", "return", "static", "super"}
    | {"switch", "this", "throw", "true", "try", "typeof", "undefined", "var", "void", "while"}
    | {"with", "yield"}
)
_BUILT_IN_TYPES = frozenset(
    {"any", "bigint", "boolean", "never", "number", "object", "string", "symbol", "unknown"}
)
_INSIDE_A_VALUE = ("pair", "object", "array", "parenthesized_expression", "ternary_expression")
_TYPED_PLACES = ("arguments", "jsx_expression", "satisfies_expression", "export_statement")
_PASSING = (
    *("arguments", "jsx_expression", "return_statement", "array", "satisfies_expression"),
    "spread_element",
)
_GIVING = ("variable_declarator", "assignment_expression", "pair", "arrow_function")
"""The last part of each of these is a value."""
_VALUES = ("identifier", "member_expression", "call_expression", "await_expression", "this")
_AROUND_KEYS = ("union_type", "parenthesized_type")
_DEFAULT_SPECIFIER = re.compile(rb"[{,]\s*default\b")
_MARKUP_TYPE = re.compile(rb"\b(?:ReactNode|ReactElement|ComponentChildren|JSX\.Element)\b")


class TypeScriptConventions(Conventions):
    matches_by_shape = True

    def is_reserved(self, name: str, symbol: Declaration) -> bool:
        if symbol.owner is not None and not symbol.traits & ASSIGNED:
            return name == "constructor"
        is_type = symbol.kind in (*CLASS_KINDS, "type", "type_parameter")
        return name in _RESERVED or (is_type and name in _BUILT_IN_TYPES)

    def is_called_by_name(self, symbol: Declaration) -> bool:
        """Inside `declare global` or `declare module`, an interface adds to one of its name."""
        holder = symbol.node.parent and symbol.node.parent.parent
        is_ambient = holder is not None and holder.type in ("ambient_declaration", "module")
        augments = is_ambient and symbol.kind in ("interface", "namespace")
        return augments or _takes_jsx_content(symbol) or super().is_called_by_name(symbol)

    def is_shape(self, owner: Declaration) -> bool:
        # In `type User = {...}`, the literal takes the name of its alias.
        return owner.node_type == "object_type" or super().is_shape(owner)

    def is_handed_over(self, owner: Declaration) -> bool:
        holder = owner.node.parent if owner.node_type == "object" else None
        while holder is not None and holder.type in _INSIDE_A_VALUE:
            holder = holder.parent
        if holder is not None and holder.type == "variable_declarator":
            return holder.child_by_field_name("type") is not None
        return holder is not None and holder.type in _TYPED_PLACES

    def checks_arguments(self, unit: SourceUnit) -> bool:
        return unit.syntax.language.name == "TypeScript"

    def passed_values(self, unit: SourceUnit) -> Iterator[tuple[Node, e.Expr, e.Expr]]:
        binder, waiting = unit.binder, [unit.root]
        assert isinstance(binder, UseLowering)
        while waiting:
            holder = waiting.pop()
            inside = holder.named_children
            waiting += reversed(inside)
            if holder.type in _PASSING or holder.type in _GIVING:
                for node in inside if holder.type in _PASSING else inside[1:][-1:]:
                    if node.type in _VALUES:
                        yield node, binder.value(node), binder.context(node)

    def named_by_string(self, unit: SourceUnit, content: Node) -> e.Expr:
        holder = content.parent and content.parent.parent
        binder, name = unit.binder, unit.source.text(content)
        if holder is None or holder.type not in ("subscript_expression", "literal_type"):
            return None
        if holder.type == "subscript_expression":
            return e.Member(binder.value(first_part(holder)), name, e.VALUE)
        while (outer := holder.parent) is not None and outer.type in _AROUND_KEYS:
            holder = outer
        if outer is not None and outer.type == "lookup_type" and holder != first_part(outer):
            return e.Member(binder.type(first_part(outer)), name, e.VALUE)
        generic = binder.type(outer.parent) if outer and outer.type == "type_arguments" else None
        if isinstance(generic, e.Type):
            return e.Computed(partial(_key_argument, generic, parts(outer).index(holder), name))
        return None

    def default_import(self, unit: SourceUnit, content: Node) -> DefaultImport | None:
        holder = content.parent and content.parent.parent
        if holder is None or content.type != "string_fragment":
            return None
        module = e.Import(unit.source.text(content), unit)
        if holder.type == "arguments" and unit.source.text(holder.prev_sibling) == "import":
            return DefaultImport(module, is_dynamic=True)
        if holder.type not in ("import_statement", "export_statement"):
            return None
        has_name = part_of_type(part_of_type(holder, "import_clause"), "identifier") is not None
        is_taken = has_name or unit.binder.holds(_DEFAULT_SPECIFIER, holder)
        return DefaultImport(module, is_dynamic=False) if is_taken else None

    def quoted_imports(self, unit: SourceUnit) -> Iterator[e.Expr]:
        for statement in unit.root.named_children:
            path = statement.child_by_field_name("source")
            if path is not None and not _TYPES_ONLY.match(unit.source.data, statement.start_byte):
                yield e.Import(unit.source.text(path)[1:-1], unit)
        for called in _CALLED_IMPORT.findall(unit.source.data):
            yield e.Import(called.decode(), unit)


def _key_argument(generic: e.Type, place: int, name: str, resolver: Resolver) -> Resolution:
    """The member that a type argument names, as in `Pick<Box, "size">`.

    Its parameter must be constrained to the keys of another one.
    """
    for declared in resolver.names.resolution(generic.of).declarations:
        parameters = list(declared.opened().type_parameters)
        bound = resolver.types.written(parameters[place].type) if place < len(parameters) else None
        for source in operands_of(bound, KEYS):
            if isinstance(source, Variable):
                given = dict(zip(parameters, generic.arguments, strict=False))
                source = resolver.evaluate(given.get(source.of))
            return resolver.names.member(source, name, e.VALUE)
    return NOTHING


def _takes_jsx_content(symbol: Declaration) -> bool:
    """Whether it is the prop that receives what stands between a component's tags."""
    owner = symbol.owner
    if symbol.name != "children" or owner is None:
        return False
    holder = owner.node.parent and owner.node.parent.parent
    is_parameter = holder is not None and holder.type == "required_parameter"
    if owner.name.endswith("Props") or (is_parameter and symbol.unit.path.endswith("sx")):
        return True
    return symbol.unit.binder.holds(_MARKUP_TYPE, symbol.node)
