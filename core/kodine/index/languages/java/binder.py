"""Reads Java's declarations."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.languages.java.lowering import Lowering, array_of
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import Handler, first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Parameter, Scope
from kodine.index.syntax.expressions import METHOD, TYPE, VALUE
from kodine.index.syntax.unit import SourceUnit

CONSTRUCTOR = "<init>"

_CLASSES: dict[str, DeclarationKind] = {
    "class_declaration": "class",
    "record_declaration": "class",
    "interface_declaration": "interface",
    "annotation_type_declaration": "interface",
    "enum_declaration": "enum",
}
_METHODS = (
    "method_declaration",
    "annotation_type_element_declaration",
    "constructor_declaration",
    "compact_constructor_declaration",
)
_BLOCKS = (
    *("block", "constructor_body", "switch_block", "switch_rule", "catch_clause"),
    *("for_statement", "enhanced_for_statement", "try_with_resources_statement"),
)
_VARIABLES = ("field_declaration", "constant_declaration", "local_variable_declaration")
_SINGLE_VARIABLES = (
    *("resource", "catch_formal_parameter", "instanceof_expression"),
    *("type_pattern", "record_pattern_component"),
)
_MODIFIERS = {
    "static": d.STATIC,
    "private": d.PRIVATE,
    "public": d.PUBLIC,
    "protected": d.PUBLIC,
    "native": d.PUBLIC,
    "annotation": d.DECORATED,
    "marker_annotation": d.DECORATED,
}
_ENUM_BASES = ("Enum", "$Enum")
"""The second holds the methods that the compiler adds to each enum."""
_DEFINES = re.compile(rb"\bnew\b[^;]*\{|\b(?:class|interface|enum|record)\s+\w")


class JavaBinder(Lowering):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self._handlers: dict[str, Handler] = {
            "package_declaration": self._package,
            "import_declaration": self._import,
            "enum_constant": self._constant,
            "object_creation_expression": self._creation,
            "lambda_expression": self._lambda,
            "method_reference": self._reference,
            "return_statement": self._return,
            **dict.fromkeys(_CLASSES, self._class),
            **dict.fromkeys(_METHODS, self._method),
            **dict.fromkeys(_BLOCKS, self._block),
            **dict.fromkeys(_VARIABLES, self._variables),
            **dict.fromkeys(_SINGLE_VARIABLES, self._single_variable),
        }

    def read(self) -> None:
        self._inside(self.unit.root, self.unit.scope)

    def header(self, declaration: Declaration) -> tuple[int, int] | None:
        if declaration.scope is None or (span := super().header(declaration)) is None:
            return None
        modifiers = part_of_type(declaration.node, "modifiers")
        words = [*(modifiers.children if modifiers else ()), *declaration.node.children]
        skipped = ("modifiers", "annotation", "marker_annotation")
        return next(w for w in words if w.type not in skipped).start_byte, span[1]

    def _inside(self, node: Node | None, scope: Scope) -> None:
        self.walk(node.named_children if node else (), scope, self._handlers)

    def _package(self, node: Node, scope: Scope) -> None:
        self.unit.package = self.text(part_of_type(node, "scoped_identifier", "identifier"))

    def _import(self, node: Node, scope: Scope) -> None:
        if (dotted := first_part(node)) is None:
            return
        if part_of_type(node, "asterisk"):
            scope.wildcards = [*scope.wildcards, self.imported(dotted, is_wildcard=True)]
        elif name := dotted.child_by_field_name("name"):
            imported = self.declare_import(scope, name, node, self.imported(dotted))
            imported.space = e.ANY if part_of_type(node, "static") else TYPE

    def _traits(self, node: Node, scope: Scope) -> int:
        modifiers = part_of_type(node, "modifiers")
        traits = 0
        for word in modifiers.children if modifiers else ():
            traits |= _MODIFIERS.get(word.type, 0)
        in_interface = scope.owner is not None and scope.owner.kind == "interface"
        return traits | (d.PUBLIC if in_interface and not traits & d.PRIVATE else 0)

    def _class(self, node: Node, outer: Scope) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None or body is None:
            return
        traits = self._traits(node, outer)
        owner = self.declare(outer, name, _CLASSES[node.type], node, space=TYPE, traits=traits)
        bases = parts(node.child_by_field_name("superclass"))
        listed = part_of_type(node, "super_interfaces", "extends_interfaces")
        bases += parts(first_part(listed))
        owner.bases = [self.later_type(base) for base in bases]
        owner.base_names = [self.text(base).partition("<")[0] for base in bases]
        if owner.kind == "enum":
            owner.bases = [
                *(e.Builtin(name, [e.This(owner)]) for name in _ENUM_BASES),
                *owner.bases,
            ]
        scope = self.open("class", outer, node, owner, partial(self._members, owner, body))
        scope.start = name.end_byte
        scope.body_start = body.start_byte

    def _members(self, owner: Declaration, body: Node, scope: Scope) -> None:
        self._type_parameters(owner, scope)
        self._inside(body, scope)
        for component in parts(owner.node.child_by_field_name("parameters")):
            if field := self._parameter(component, scope, "field"):
                named = scope.names[field.name]
                has_accessor = any(m.kind == "method" and not m.opened().parameters for m in named)
                field.space, field.traits = VALUE if has_accessor else VALUE | METHOD, d.PUBLIC

    def _type_parameters(self, generic: Declaration, scope: Scope) -> None:
        for written in parts(generic.node.child_by_field_name("type_parameters")):
            if name := part_of_type(written, "type_identifier"):
                parameter = self.declare(scope, name, "type_parameter", written, space=TYPE)
                parameter.type = self.later_type(part_of_type(written, "type_bound"))
                generic.type_parameters = [*generic.type_parameters, parameter]

    def _constant(self, node: Node, scope: Scope) -> None:
        name = node.child_by_field_name("name")
        if name is None or scope.owner is None:
            return
        constant = self.declare(scope, name, "field", node, space=VALUE, traits=d.STATIC | d.PUBLIC)
        constant.type = e.This(scope.owner)
        self._inside(node.child_by_field_name("arguments"), scope)
        if body := node.child_by_field_name("body"):
            self._anonymous_class(body, scope, constant.type, scope.owner.name)

    def _creation(self, node: Node, scope: Scope) -> None:
        body, written = part_of_type(node, "class_body"), node.child_by_field_name("type")
        self.walk([part for part in node.named_children if part != body], scope, self._handlers)
        if body is not None:
            name = self.text(written).partition("<")[0]
            anonymous = self._anonymous_class(body, scope, self.later_type(written), name)
            anonymous.place(written or body, anonymous.node)

    def _anonymous_class(self, body: Node, outer: Scope, base: e.Expr, name: str) -> Declaration:
        owner = self.declare_anonymous(outer, body, "class")
        owner.bases, owner.base_names = [base], [name]
        self.open("class", outer, body, owner, partial(self._inside, body))
        return owner

    def _method(self, node: Node, outer: Scope) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None:
            return
        traits = self._traits(node, outer) | (d.ABSTRACT if body is None else 0)
        if "constructor" in node.type:
            method = self.declare(outer, name, "constructor", node, name=CONSTRUCTOR, traits=traits)
            method.name = self.text(name)
        else:
            method = self.declare(outer, name, "method", node, space=METHOD, traits=traits)
        scope = self.open("function", outer, node, method, partial(self._signature, method))
        scope.may_define = body is not None and self.holds(_DEFINES, body)

    def _signature(self, method: Declaration, scope: Scope) -> None:
        node = method.node
        self._type_parameters(method, scope)
        method.type = self.later_type(node.child_by_field_name("type"))
        if node.type == "compact_constructor_declaration" and method.owner:
            listed = parts(method.owner.node.child_by_field_name("parameters"))
            types = [self.later_type(part.child_by_field_name("type")) for part in listed]
            method.parameters = [Parameter("", written) for written in types]
        else:
            self._parameters(method, parts(node.child_by_field_name("parameters")), scope)
        if body := node.child_by_field_name("body"):
            self._block(body, scope)

    def _parameters(self, function: Declaration, listed: list[Node], scope: Scope) -> None:
        parameters = []
        for at, node in enumerate(listed):
            if declared := self._parameter(node, scope, "parameter"):
                declared.value = function.value and e.SignaturePart(function.value, at)
                gathers = node.type == "spread_parameter"
                written = self.later_type(parts(node)[-2]) if gathers else declared.type
                parameters.append(Parameter(declared.name, written, is_variadic=gathers))
        function.parameters = parameters

    def _parameter(self, node: Node, scope: Scope, kind: DeclarationKind) -> Declaration | None:
        if node.type == "identifier":
            return self.declare(scope, node, kind, node, space=VALUE)
        if node.type != "spread_parameter":
            return self._variable(node, node, node.child_by_field_name("type"), scope, kind)
        if len(pieces := parts(node)) < 2:
            return None
        if declared := self._variable(pieces[-1], node, pieces[-2], scope, kind):
            declared.type = array_of(declared.type)
        return declared

    def _variable(
        self, named: Node, whole: Node, written: Node | None, scope: Scope, kind: DeclarationKind
    ) -> Declaration | None:
        name = named if named.type == "identifier" else named.child_by_field_name("name")
        if name is None:
            return None
        variable = self.declare(scope, name, kind, whole, space=VALUE)
        variable.visible_from = name.start_byte if kind == "local" else 0
        if self.text(written) == "var":
            variable.value = self.later_value(named.child_by_field_name("value"))
        else:
            depth = self.text(named.child_by_field_name("dimensions")).count("[")
            variable.type = array_of(self.later_type(written), depth)
        return variable

    def _variables(self, node: Node, scope: Scope) -> None:
        kind: DeclarationKind = "field" if scope.kind == "class" else "local"
        written = node.child_by_field_name("type")
        for declarator in node.children_by_field_name("declarator"):
            if variable := self._variable(declarator, node, written, scope, kind):
                variable.traits = self._traits(node, scope) if kind == "field" else 0
            self._inside(declarator, scope)

    def _single_variable(self, node: Node, scope: Scope) -> None:
        pieces = parts(node)
        if node.type in ("type_pattern", "record_pattern_component") and len(pieces) > 1:
            self._variable(pieces[-1], node, pieces[-2], scope, "local")
            return
        field = node.child_by_field_name
        written = field("type") or field("right") or part_of_type(node, "catch_type")
        self._variable(node, node, written, scope, "local")
        self._inside(node, scope)

    def _block(self, node: Node, outer: Scope) -> None:
        scope = self.open("block", outer, node, fill=partial(self._statements, node))
        scope.may_define = self.holds(_DEFINES, node)

    def _statements(self, node: Node, scope: Scope) -> None:
        if node.type == "enhanced_for_statement":
            written, source = node.child_by_field_name("type"), node.child_by_field_name("value")
            if source and (variable := self._variable(node, node, written, scope, "local")):
                variable.value = e.invoke(e.invoke(variable.value, "iterator"), "next")
                variable.visible_from = source.end_byte
        self._inside(node, scope)

    def _lambda(self, node: Node, outer: Scope) -> None:
        function = self.declare_anonymous(outer, node, "function")
        function.value, function.returned = e.Lazy(partial(self.context, node)), []
        scope = self.open("function", outer, node, function)
        listed, body = node.child_by_field_name("parameters"), node.child_by_field_name("body")
        is_bare = listed is not None and listed.type == "identifier"
        self._parameters(function, [listed] if listed and is_bare else parts(listed), scope)
        if body is not None:
            if body.type != "block":
                function.returned.append(self.later_value(body))
            self.walk([body], scope, self._handlers)

    def _reference(self, node: Node, scope: Scope) -> None:
        """A method reference is read as a lambda that calls the method."""
        function = self.declare_anonymous(scope, node, "function")
        function.parameters = [Parameter("", None, is_variadic=True)]
        constructs = node.children[-1].type == "new"
        callee = e.Lazy(partial(self.referred, node))
        function.returned = [e.Call(callee, constructs=constructs, is_incomplete=True)]
        self._inside(node, scope)

    def _return(self, node: Node, scope: Scope) -> None:
        function = scope.nearest("function")
        if function is not None and function.returned is not None:
            function.returned.append(self.later_value(first_part(node)))
        self._inside(node, scope)
