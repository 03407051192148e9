"""Reads PHP's classes: their bases, their members, and those that their doc comments promise."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.languages.php.functions import Functions
from kodine.index.languages.php.inference import SCALAR
from kodine.index.languages.php.lowering import NAMES
from kodine.index.languages.php.namespaces import CLASS, CONSTANT, FUNCTION, VARIABLE
from kodine.index.languages.php.phpdoc import Tag
from kodine.index.languages.php.variables import ASSIGNMENTS
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Scope
from kodine.index.syntax.syntax_facts import syntax_fact

CONSTRUCTOR = "__construct"
CLASSES: dict[str, DeclarationKind] = {
    "class_declaration": "class",
    "trait_declaration": "class",
    "interface_declaration": "interface",
    "enum_declaration": "enum",
}
_MODIFIERS = {
    "static_modifier": d.STATIC,
    "abstract_modifier": d.ABSTRACT,
    "attribute_list": d.DECORATED,
}
_PROPERTY_WRITE = re.compile(
    rb"(?:\$this->|(?:self|static)::\$)([\w\x80-\xff]+)(?=\s*(?:\[|(?:\?\?)?=[^=>]))"
)


@syntax_fact((), kinds=("class", "enum"))
def preferred_methods(owner: Declaration) -> tuple[tuple[str, e.Expr], ...]:
    """Each name that an `insteadof` decides, in lower case, with the method that wins."""
    binder = owner.unit.binder
    assert isinstance(binder, Members)
    return tuple(
        (binder.text(parts(method)[-1]).lower(), binder.trait_method(method))
        for statement in _trait_statements(owner.node)
        for rule in parts(part_of_type(statement, "use_list"))
        if rule.type == "use_instead_of_clause" and (method := first_part(rule)) and parts(method)
    )


def _trait_statements(owner: Node) -> list[Node]:
    members = parts(owner.child_by_field_name("body"))
    return [member for member in members if member.type == "use_declaration"]


class Members(Functions):
    """The part of the binder that reads classes."""

    def traits(self, node: Node) -> int:
        """The modifiers of a declaration, as bits."""
        traits = 0
        for child in node.named_children:
            traits |= _MODIFIERS.get(child.type, 0)
            if child.type == "visibility_modifier" and self.text(child).lower() == "private":
                traits |= d.PRIVATE
        if self.tags_of(node, "annotation"):
            traits |= d.DECORATED
        return traits if traits & d.PRIVATE else traits | d.PUBLIC

    def anonymous_class(self, node: Node, scope: Scope) -> None:
        self.inside(part_of_type(node, "arguments"), scope)
        if body := node.child_by_field_name("body"):
            self.open_class(self.declare_anonymous(scope, node, "class"), body, scope)

    def open_class(self, owner: Declaration, body: Node, outer: Scope) -> None:
        """Its bases come in the order in which members are found: traits, parent, interfaces."""
        node, anchor = owner.node, body.start_byte
        extended = parts(part_of_type(node, "base_clause"))
        implemented = parts(part_of_type(node, "class_interface_clause"))
        written = [
            (name, statement)
            for statement in _trait_statements(node)
            for name in parts(statement)
            if name.type in NAMES
        ]
        written += [(name, node) for name in (*extended, *implemented)]
        bases = {name: self._base(name, documented, anchor) for name, documented in written}
        owner.bases = list(bases.values())
        owner.base_names = [self._last_word(self.text(name)) for name in bases]
        if extended and owner.kind == "class":
            self.parents[owner] = bases[extended[0]]
        if owner.kind == "enum":
            is_backed = part_of_type(node, "primitive_type") is not None
            owner.bases = [*owner.bases, e.Builtin("BackedEnum" if is_backed else "UnitEnum")]
        # It is read at once, since a method may define a constant or a function of the file.
        self._members(owner, body, self.open("class", outer, body, owner))

    def constants(self, node: Node, scope: Scope, kind: DeclarationKind) -> Iterator[Declaration]:
        for element in parts(node):
            if element.type == "const_element" and len(pieces := parts(element)) > 1:
                constant = self.declare(scope, pieces[0], kind, node, space=CONSTANT)
                constant.value = self.later_value(pieces[-1])
                yield constant

    def _last_word(self, name: str) -> str:
        return name.rpartition("\\")[2]

    def _base(self, name: Node, documented: Node, anchor: int) -> e.Expr:
        """With the type arguments that `@extends`, `@implements` or `@use` gives it."""
        for tag in self.tags_of(documented, "extends"):
            word = tag.type and tag.type.word
            if word and self._last_word(word.text) == self._last_word(self.text(name)):
                return e.First([self.later_doc_type(tag.type, anchor), self.later_type(name)])
        return self.later_type(name)

    def _members(self, owner: Declaration, body: Node, scope: Scope) -> None:
        self.templates(owner, scope)
        for node in parts(body):
            match node.type:
                case "method_declaration":
                    self._method(node, scope)
                case "property_declaration":
                    self._properties(node, scope)
                case "const_declaration":
                    for constant in self.constants(node, scope, "field"):
                        constant.traits = self.traits(node) | d.STATIC
                case "enum_case" if name := node.child_by_field_name("name"):
                    case = self.declare(scope, name, "field", node, space=CONSTANT)
                    case.traits, case.type = d.STATIC | d.PUBLIC, e.This(owner)
                case "use_declaration":
                    self._trait_aliases(node, scope)
                case "ERROR":
                    for method in parts(node):
                        if method.type == "method_declaration":
                            self._method(method, scope)
        for tag in self.tags(self.doc_comment(owner.node)):
            self._documented_member(tag, scope)
        self._assigned_properties(owner, body, scope)

    def _method(self, node: Node, scope: Scope) -> None:
        if (name := node.child_by_field_name("name")) is None:
            return
        is_constructor = self.text(name).lower() == CONSTRUCTOR
        kind: DeclarationKind = "constructor" if is_constructor else "method"
        traits = self.traits(node) | (0 if node.child_by_field_name("body") else d.ABSTRACT)
        method = self.declare(scope, name, kind, node, space=FUNCTION, traits=traits)
        for parameter in parts(node.child_by_field_name("parameters")) if is_constructor else ():
            promoted = parameter.type == "property_promotion_parameter"
            if promoted and (token := self.parameter_name(parameter)):
                field = self.declare(scope, token, "field", parameter, space=VARIABLE)
                field.traits = self.traits(parameter)
                field.type = self.parameter_type(parameter, node)
        self.open_function(method, scope)

    def _properties(self, node: Node, scope: Scope) -> None:
        written, traits = node.child_by_field_name("type"), self.traits(node)
        for element in parts(node):
            if element.type != "property_element" or not (name := self.parameter_name(element)):
                continue
            field = self.declare(scope, name, "field", node, space=VARIABLE, traits=traits)
            tag = self.tag_of(node, "var", field.name)
            field.type = self.declared_type(written, tag, node.start_byte)
            # Any other class may assign to a property that is not private.
            first_value = self.later_value(element.child_by_field_name("default_value")) or SCALAR
            field.value = first_value if traits & d.PRIVATE else None
            self.hooks(node, scope)

    def _trait_aliases(self, statement: Node, scope: Scope) -> None:
        for rule in parts(part_of_type(statement, "use_list")):
            pieces = parts(rule)
            if rule.type == "use_as_clause" and pieces[1:] and pieces[-1].type == "name":
                alias = self.declare(scope, pieces[-1], "method", rule, space=FUNCTION)
                alias.traits = self.traits(rule)
                original = e.Lazy(partial(self.trait_method, pieces[0]))
                alias.type = e.Call(original, is_incomplete=True)

    def _documented_member(self, tag: Tag, scope: Scope) -> None:
        said = self.later_doc_type(tag.type, scope.start)
        if tag.name == "mixin":
            scope.wildcards = [*scope.wildcards, said]
        if tag.word is None or tag.name not in ("property", "method", "type", "import-type"):
            return
        space = {"property": VARIABLE, "method": FUNCTION}.get(tag.name, CLASS)
        if any(found.space & space for found in scope.names.get(tag.word.text, ())):
            return
        token, node = self.token(tag.word.start, tag.word.end), self.token(tag.start, tag.end)
        if tag.name == "import-type":
            exported = e.Member(e.ClassOf(said), tag.word.text, CLASS)
            self.declare_import(scope, token, node, exported).space = CLASS
        elif tag.name == "type":
            self.declare(scope, token, "type", node, space=CLASS, traits=d.UNLISTED).alias = said
        else:
            # It stands above its class, and `ASSIGNED` lists it at the end instead.
            traits = d.PUBLIC | d.ASSIGNED | (d.STATIC if tag.is_static else 0)
            kind: DeclarationKind = "method" if tag.name == "method" else "field"
            self.declare(scope, token, kind, node, space=space, traits=traits).type = said

    def _assigned_properties(self, owner: Declaration, body: Node, scope: Scope) -> None:
        """A property with no type holds what its class assigns to it."""
        # Where no base and no `__set` can take it, an assignment makes the property.
        may_add = not (owner.bases or "__set" in scope.names or "trait" in owner.node_type)
        for write in _PROPERTY_WRITE.finditer(self.unit.source.data, *body.byte_range):
            named = scope.names.get(write[1].decode(), ())
            field = next((found for found in named if found.space & VARIABLE), None)
            if field.type is not None if field else not may_add:
                continue
            token = body.descendant_for_byte_range(*write.span(1))
            if token is None or (assignment := self._assignment_to(token, body)) is None:
                continue
            added = self.declare(scope, token, "field", assignment, space=VARIABLE)
            added.first, added.traits = field, d.ASSIGNED | (field.traits if field else d.PUBLIC)
            given = self.later_operand(assignment.child_by_field_name("right"))
            added.value = self.wrapped(assignment.named_children[0], given)[1]

    def _assignment_to(self, name: Node, body: Node) -> Node | None:
        """The assignment to this property or to an item of it, unless it is another class's."""
        target = name.parent if name.type == "name" else None
        if target is not None and target.type == "variable_name":
            target = target.parent
        while target is not None and (holder := target.parent) and first_part(holder) == target:
            if holder.type in ASSIGNMENTS:
                around: Node | None = holder
                while around is not None and not around.type.endswith("declaration_list"):
                    around = around.parent
                return holder if around == body else None
            target = holder if holder.type == "subscript_expression" else None
        return None
