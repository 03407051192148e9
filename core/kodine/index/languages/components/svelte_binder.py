"""Reads the props, runes, stores and snippets of a Svelte component."""

from __future__ import annotations

import re
from posixpath import basename

from tree_sitter import Node

from kodine.index.languages.components.binder import ComponentBinder
from kodine.index.languages.components.markup import Piece
from kodine.index.languages.components.svelte_markup import SvelteScanner
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import Declaration, Scope
from kodine.index.syntax.unit import SourceUnit

_PROPS = re.compile(rb"\$props\s*[(<]")
_STORE_SHORTHAND = re.compile(rb"[{,]\s*\$([\w\x80-\xff]+)\s*(?=[,}])")
_GIVE_THEIR_ARGUMENT = ("$state", "$state.raw", "$state.snapshot", "$derived", "$bindable")
_RUNES = (*_GIVE_THEIR_ARGUMENT, "$derived.by", "$props", "$props.id", "$effect", "$inspect")


class SvelteBinder(ComponentBinder):
    """The markup sees the top level of the scripts."""

    scanner = SvelteScanner

    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self._prop_variables: set[int] = set()
        """The offsets of the variables that are props by their own names."""
        self.stores: set[str] = set()
        """Each `$name` that may be a shorthand, as in `{ $cart }`."""
        self._props_class, self._own_props = self.make_class()
        self._plain_declaration = self.handlers["function_declaration"]
        self.handlers["function_declaration"] = self._function_or_snippet

    def read_component(self) -> tuple[e.Expr, e.Expr]:
        unit = self.unit
        for statement in unit.root.named_children:
            if statement.type == "labeled_statement":
                self._reactive_statement(statement)
        self._forward_stores()
        exported = e.Import(f"./{basename(unit.path)}", unit)
        for script in self.scripts:
            for found in _PROPS.finditer(unit.source.data, script.start, script.end):
                call = unit.root.named_descendant_for_byte_range(*found.span())
                if call and call.parent and call.parent.type == "variable_declarator":
                    return self._props(call, call.parent), exported
        for prop in (found for named in unit.exports.names.values() for found in named):
            declaration = prop.token.parent and prop.token.parent.parent
            if prop.kind != "import" and self.text(declaration).startswith(("let", "var")):
                self._make_prop(prop)
        return exported, exported

    def variable(self, name: str, offset: int) -> e.Expr:
        scopes = self.unit.scope_at(offset).outwards()
        is_declared = name not in self.stores and any(name in scope.names for scope in scopes)
        if name.startswith("$") and not is_declared:
            return (
                self.top_level(name[1:])
                if name[1:] in self.unit.scope.names
                else self.top_level(name)
            )
        if self.is_in_script(offset):
            return e.Name(name, self.unit, offset, e.VALUE)
        return self.bound(name, offset) or self.top_level(name)

    def component_of(self, tag: Piece) -> e.Expr:
        if tag.key == "svelte:self":
            return e.Declared(self.component)
        value = self.value(self.node_of(tag)) if tag.end > tag.start else None
        return self.meanings.get(value, value)

    def use(self, node: Node) -> e.Use | None:
        return None if self._is_rune(node) else super().use(node)

    def is_shorthand(self, name: Node) -> bool:
        """A variable that is a prop by its name keeps one name with it."""
        piece = self.pieces.get(name.start_byte)
        if piece is not None and piece.kind == "shorthand" and self._passes_own_prop(piece):
            return False
        return name.start_byte not in self._prop_variables and super().is_shorthand(name)

    def lower_value(self, node: Node) -> e.Expr:
        if node.type == "call_expression" and self.text(first_part(node)) in _RUNES:
            return self._rune(node)
        if node.type != "identifier":
            return super().lower_value(node)
        name = self.variable(self.text(node), node.start_byte)
        if not isinstance(name, e.Name) or name.offset == node.start_byte:
            return name
        value: e.Expr = name
        if name.name != self.text(node):
            listener = e.SignaturePart(e.Member(name, "subscribe", e.VALUE), 0)
            value = e.SignaturePart(listener, 0)
        return self.standing_for(name, self.narrowed(node, value))

    def _forward_stores(self) -> None:
        """A rename finds the variable of a shorthand by looking up that very word."""
        scope = self.unit.scope
        for word in _STORE_SHORTHAND.findall(self.unit.source.data):
            if (name := word.decode()) in scope.names and f"${name}" not in scope.names:
                self.stores.add(f"${name}")
                self.forward(scope, f"${name}", self.top_level(name))

    def _passes_own_prop(self, shorthand: Piece) -> bool:
        tag, variables = shorthand.tag, self.unit.scope.names.get(shorthand.key)
        if tag is None or not variables or self.bound(shorthand.key, shorthand.start):
            return False
        imported = self.unit.scope.names.get(self.unit.source.between(tag.start, tag.end), ())
        own_file = f"./{basename(self.unit.path)}"
        is_self = tag.key == "svelte:self" or any(own_file in self.text(i.node) for i in imported)
        return is_self and variables[0].offset in self._prop_variables

    def _is_rune(self, node: Node) -> bool:
        callee = node.parent if node.parent and node.parent.type == "member_expression" else node
        is_called = callee.parent is not None and callee.parent.type == "call_expression"
        return is_called and self.text(callee) in _RUNES

    def _rune(self, call: Node) -> e.Expr:
        rune = self.text(first_part(call))
        argument = self.value(first_part(call.child_by_field_name("arguments")))
        if written := first_part(call.child_by_field_name("type_arguments")):
            return self.type(written)
        if rune == "$derived.by":
            return e.SignaturePart(argument)
        return argument if rune in _GIVE_THEIR_ARGUMENT else None

    def _props(self, call: Node, declarator: Node) -> e.Expr:
        """The type of `$props()`. With none, the variables that take it apart are the props."""
        written = declarator.child_by_field_name("type")
        if written := written or first_part(call.child_by_field_name("type_arguments")):
            literal = self.declared_by(first_part(written) or written)
            for named in literal.scope.fill().names.values() if literal and literal.scope else ():
                named[0].traits &= ~d.UNLISTED
            return self.later_type(written)
        scope = self._own_props
        for entry in parts(first_part(declarator)):
            key = first_part(entry) or entry
            if entry.type == "pair_pattern":
                self.declare(scope, key, "field", entry, space=e.VALUE)
            elif entry.type != "rest_pattern" and (
                variable := self.unit.declared.get(key.start_byte)
            ):
                variable.also = variable.value = None
                variable.traits |= d.PUBLIC
                self._make_prop(variable)
                self.forward(scope, variable.name, self.top_level(variable.name))
        return e.This(self._props_class)

    def _make_prop(self, variable: Declaration) -> None:
        """As a member of the props, it may be what a key of any object fills."""
        self._prop_variables.add(variable.offset)
        variable.receiver = e.This(self._props_class)

    def _reactive_statement(self, statement: Node) -> None:
        """`$: total = a + b` declares `total`, unless the script does."""
        assignment = first_part(statement.child_by_field_name("body"))
        while assignment is not None and assignment.type == "parenthesized_expression":
            assignment = first_part(assignment)
        if assignment is None or assignment.type != "assignment_expression":
            return
        left, scope = assignment.child_by_field_name("left"), self.unit.scope
        if left is None or not left.type.endswith(("identifier", "pattern")):
            return
        if self.text(first_part(statement)) != "$" or self.text(left).startswith("$"):
            return
        value = self.later_value(assignment.child_by_field_name("right"))
        for variable in self.bind(left, value, statement, scope, "variable"):
            if len(named := scope.names[variable.name]) > 1:
                named.remove(variable)
                del self.unit.declared[variable.offset]

    def _function_or_snippet(self, node: Node, scope: Scope) -> object:
        declared = self._plain_declaration(node, scope)
        piece = self.pieces.get(node.start_byte)
        snippet: Declaration | None = self.unit.declared.get(node.start_byte)
        if snippet is not None and piece is not None and (tag := piece.tag) is not None:
            snippet.also = snippet.value = e.Lazy(lambda: self.prop(tag, snippet.name))
            snippet.traits |= d.DECORATED
        return declared
