"""Reads Kotlin's declarations."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.languages.kotlin.lowering import LAMBDAS, TYPES, Lowering, after, receiver_type
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Parameter, Scope
from kodine.index.syntax.expressions import METHOD, TYPE, VALUE
from kodine.index.syntax.unit import SourceUnit

CONSTRUCTOR = "<init>"
OBJECTS = ("object_declaration", "companion_object")
ACCESSORS = ("getter", "setter")

_BODIES = ("class_body", "enum_class_body")
_BLOCKS = ("block", "for_statement", "catch_block", "when_expression")
_VARIABLES = ("variable_declaration", "catch_block")
_DEFINES = re.compile(rb"\b(?:class|interface|object|fun)\b")
_LEAVES = re.compile(r"\{?\s*(?:return|throw|continue|break)\b")


def modifiers(node: Node) -> set[str]:
    """Each annotation is given as `@`."""
    return {
        "@" if word.type == "annotation" else (word.children or [word])[0].type
        for word in parts(part_of_type(node, "modifiers"))
    }


class KotlinBinder(Lowering):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.handlers = {
            "package_header": self._package,
            "import": self._import,
            "type_alias": self._alias,
            "enum_entry": self._entry,
            "object_literal": self._object,
            "function_declaration": self._function,
            "secondary_constructor": self._function,
            "property_declaration": self._property,
            "if_expression": self._test,
            "binary_expression": self._conjunction,
            **dict.fromkeys(("class_declaration", *OBJECTS), self._class),
            **dict.fromkeys(ACCESSORS, self._accessor),
            **dict.fromkeys(LAMBDAS, self._lambda),
            **dict.fromkeys(_BLOCKS, self._block),
        }

    def header(self, declaration: Declaration) -> tuple[int, int] | None:
        node = declaration.node
        listed = part_of_type(node, "modifiers")
        words = [*(listed.children if listed else ()), *node.children]
        first = next((w for w in words if w.type not in ("modifiers", "annotation")), node)
        if declaration.scope is None:
            named = part_of_type(node, "variable_declaration")
            return (first.start_byte, named.end_byte) if named and after(named, ":") else None
        body = part_of_type(node, *_BODIES, "function_body", "block")
        return first.start_byte, body.start_byte if body else node.end_byte

    def _package(self, node: Node, scope: Scope) -> None:
        self.unit.package = ".".join(map(self.name_of, parts(first_part(node))))

    def _import(self, node: Node, scope: Scope) -> None:
        if not (names := parts(first_part(node))):
            return
        if part_of_type(node, "*"):
            scope.usings = [*scope.usings, ".".join(map(self.name_of, names))]
            scope.wildcards = [*scope.wildcards, self.imported(names[-1])]
        else:
            token, original = after(node, "as") or names[-1], self.name_of(names[-1])
            value = self.imported(names[-1])
            self.declare_import(scope, token, node, value, original, self.name_of(token))

    def _declare(
        self, scope: Scope, token: Node, kind: DeclarationKind, node: Node, space: int
    ) -> Declaration:
        words = modifiers(node) if kind not in ("local", "parameter") else {"internal"}
        traits = d.DECORATED if "@" in words else 0
        if "private" in words:
            traits |= d.PRIVATE
        elif "internal" not in words and scope.kind in ("module", "class"):
            traits |= d.PUBLIC
        name = {"constructor": CONSTRUCTOR, "object": "Companion"}.get(
            token.type.removeprefix("primary_"), self.name_of(token)
        )
        declared = self.declare(scope, token, kind, node, name=name, space=space, traits=traits)
        owner = scope.owner
        if kind == "constructor" and owner is not None:
            declared.name = owner.name
        elif scope.kind == "class" and owner is not None and owner.token.type == "object":
            # A nameless companion's members go by the name of the class.
            declared.receiver_name = owner.container
        return declared

    def _alias(self, node: Node, outer: Scope) -> None:
        if name := node.child_by_field_name("type"):
            alias = self._declare(outer, name, "type", node, TYPE)
            alias.alias = self.later_type(after(node, "="))
            self._type_parameters(alias, self.open("function", outer, node, alias))

    def _class(self, node: Node, outer: Scope) -> None:
        name = node.child_by_field_name("name") or part_of_type(node, "object")
        if name is None:
            return
        kind: DeclarationKind = "interface" if part_of_type(node, "interface") else "class"
        owner = self._declare(
            outer, name, "enum" if "enum" in modifiers(node) else kind, node, TYPE
        )
        self._bases(owner, node)
        if owner.kind == "enum":
            owner.bases = [e.Builtin("Enum"), *owner.bases]
        scope = self.open("class", outer, node, owner, partial(self._members, owner))
        body = part_of_type(node, *_BODIES)
        scope.start, scope.body_start = name.end_byte, body.start_byte if body else node.end_byte

    def _bases(self, owner: Declaration, node: Node) -> None:
        bases = [
            written
            for base in parts(part_of_type(node, "delegation_specifiers"))
            if (written := part_of_type(base, *TYPES) or part_of_type(first_part(base), *TYPES))
        ]
        owner.bases = [self.later_type(base) for base in bases]
        owner.base_names = [self.text(b).partition("<")[0] for b in bases if b.type == "user_type"]

    def _members(self, owner: Declaration, scope: Scope) -> None:
        self._type_parameters(owner, scope)
        if primary := part_of_type(owner.node, "primary_constructor"):
            made = self._declare(scope, primary, "constructor", primary, e.ANY)
            made.traits |= d.UNLISTED
            own = self.open("block", scope, primary, made)
            self._parameters(made, part_of_type(primary, "class_parameters"), own)
        self.walk([p for p in parts(owner.node) if p != primary], scope, self.handlers)

    def _type_parameters(self, generic: Declaration, scope: Scope) -> None:
        constraints = parts(part_of_type(generic.node, "type_constraints"))
        for written in parts(part_of_type(generic.node, "type_parameters")):
            if name := part_of_type(written, "identifier"):
                parameter = self.declare(scope, name, "type_parameter", written, space=TYPE)
                own = [c for c in constraints if self.text(first_part(c)) == parameter.name]
                bounds = [self.later_type(b) for c in (written, *own) if (b := after(c, ":"))]
                parameter.type = e.Either(bounds) if bounds else None
                generic.type_parameters = [*generic.type_parameters, parameter]

    def _entry(self, node: Node, scope: Scope) -> None:
        name = part_of_type(node, "identifier")
        if name is not None and scope.owner is not None:
            entry = self._declare(scope, name, "field", node, VALUE)
            entry.type, entry.traits = e.This(scope.owner), d.STATIC | d.PUBLIC
            if (made := self._object(node, scope)) is not None:
                made.bases, made.base_names = [entry.type], [scope.owner.name]

    def _object(self, node: Node, outer: Scope) -> Declaration | None:
        body = part_of_type(node, "class_body")
        self.walk([part for part in parts(node) if part != body], outer, self.handlers)
        if body is None:
            return None
        owner = self.declare_anonymous(outer, node, "class")
        self._bases(owner, node)
        self.open("class", outer, body, owner, partial(self.inside, body))
        return owner

    def _function(self, node: Node, outer: Scope) -> None:
        name = node.child_by_field_name("name") or part_of_type(node, "constructor")
        if name is None:
            return
        kind: DeclarationKind = "method" if outer.kind == "class" else "function"
        kind = "constructor" if name.type == "constructor" else kind
        function = self._declare(outer, name, kind, node, METHOD)
        function.this_type = self.later_type(receiver_type(node))
        body = part_of_type(node, "function_body")
        function.traits |= d.ABSTRACT if body is None and kind == "method" else 0
        scope = self.open("function", outer, node, function, partial(self._signature, function))
        scope.may_define = body is not None and self.holds(_DEFINES, body)

    def _signature(self, function: Declaration, scope: Scope) -> None:
        node, listed = function.node, part_of_type(function.node, "function_value_parameters")
        self._type_parameters(function, scope)
        self._parameters(function, listed, scope)
        if function.kind != "constructor":
            function.type = self.later_type(after(node, ":"))
        if result := after(part_of_type(node, "function_body"), "="):
            function.returned = [self.later_value(result)]
        self.walk([part for part in parts(node) if part != listed], scope, self.handlers)

    def _parameters(self, function: Declaration, listed: Node | None, scope: Scope) -> None:
        parameters: list[Parameter] = []
        for node in parts(listed):
            name = part_of_type(node, "identifier")
            if name is None or node.type not in ("parameter", "class_parameter"):
                continue
            if part_of_type(node, "val", "var") and scope.parent is not None:
                declared = self._declare(scope.parent, name, "field", node, VALUE)
            else:
                declared = self._declare(scope, name, "parameter", node, VALUE)
            declared.type = written = self.later_type(after(node, ":"))
            before = node.prev_sibling
            is_marked = before is not None and before.type == "parameter_modifiers"
            gathers = "vararg" in (self.text(before).split() if is_marked else modifiers(node))
            if gathers:
                declared.type = e.Builtin("Array", [written])
            has_default = bool(part_of_type(node, "=")) or self.text(node.next_sibling) == "="
            # An override has the defaults of what it overrides.
            is_optional = has_default or "override" in modifiers(function.node)
            parameters.append(Parameter(declared.name, written, is_optional, gathers))
        function.parameters = parameters
        self.inside(listed, scope)

    def _property(self, node: Node, outer: Scope) -> None:
        value = self.later_value(after(node, "="))
        if delegate := part_of_type(node, "property_delegate"):
            value = self.implied(self.later_value(first_part(delegate)), "value", node)
        elif result := after(part_of_type(part_of_type(node, "getter"), "function_body"), "="):
            value = value or self.later_value(result)
        named = part_of_type(node, "variable_declaration")
        name = part_of_type(named, "identifier")
        if name is None or outer.kind not in ("class", "module"):
            self._locals(node, outer, value, node.end_byte)
            self.inside(node, outer)
            return
        kind: DeclarationKind = "field" if outer.kind == "class" else "variable"
        prop = self._declare(outer, name, kind, node, VALUE)
        prop.type, prop.value = self.later_type(after(named, ":")), value
        prop.this_type = self.later_type(receiver_type(node))
        if any(part_of_type(part_of_type(node, word), "function_body") for word in ACCESSORS):
            prop.traits |= d.PROPERTY
        scope = self.open("block", outer, node, fill=partial(self.inside, node))
        scope.owner, scope.may_define = prop, self.holds(_DEFINES, node)
        self._type_parameters(prop, scope)

    def _accessor(self, node: Node, outer: Scope) -> None:
        scope = self.open("function", outer, node, fill=partial(self.inside, node))
        scope.owner = outer.owner if outer.kind == "block" else None
        if (name := part_of_type(node, "identifier")) and scope.owner is not None:
            parameter = self._declare(scope, name, "parameter", name, VALUE)
            parameter.value = e.Declared(scope.owner)

    def _locals(self, holder: Node | None, scope: Scope, value: e.Expr, visible_from: int) -> None:
        for node in parts(holder):
            self._local(node, scope, value, visible_from)

    def _local(self, node: Node, scope: Scope, value: e.Expr, visible_from: int) -> None:
        if node.type == "multi_variable_declaration":
            for at, part in enumerate(parts(node)):
                declared = self.implied_call(value, f"component{at + 1}", node)
                self._local(part, scope, e.First([declared, e.Item(value, at)]), visible_from)
        elif node.type in _VARIABLES and (name := part_of_type(node, "identifier")):
            local = self._declare(scope, name, "local", node, VALUE)
            local.type, local.value = self.later_type(after(node, ":")), value
            local.visible_from = visible_from

    def _block(self, node: Node, outer: Scope) -> None:
        scope = self.open("block", outer, node, fill=partial(self._statements, node))
        scope.may_define = self.holds(_DEFINES, node)

    def _statements(self, node: Node, scope: Scope) -> None:
        if node.type == "for_statement" and (source := after(node, "in")):
            iterator = self.implied_call(self.later_value(source), "iterator", node)
            self._locals(node, scope, self.implied_call(iterator, "next", node), source.end_byte)
        elif node.type == "catch_block":
            self._local(node, scope, None, 0)
        elif subject := part_of_type(node, "when_subject"):
            self._locals(subject, scope, self.later_value(after(subject, "=")), subject.end_byte)
            tested = part_of_type(
                part_of_type(subject, "variable_declaration") or subject, "identifier"
            )
            for entry in parts(node):
                tests = entry.children_by_field_name("condition")
                if tested and len(tests) == 1 and (written := after(tests[0], "is")):
                    self.narrow(
                        scope, tested, written.end_byte, entry.end_byte, self.later_type(written)
                    )
        self.inside(node, scope)

    def _test(self, node: Node, scope: Scope) -> None:
        if len(pieces := parts(node)) > 1:
            self._smart_casts(pieces[0], "is", pieces[1].start_byte, pieces[1].end_byte, scope)
            if node.parent is not None and _LEAVES.match(self.text(pieces[1])):
                self._smart_casts(pieces[0], "!is", pieces[1].end_byte, node.parent.end_byte, scope)
        self.inside(node, scope)

    def _conjunction(self, node: Node, scope: Scope) -> None:
        # A long chain of operators leans left, and is followed in a loop to spare the stack.
        while node.type == "binary_expression" and len(pieces := parts(node)) == 2:
            if sign := {"&&": "is", "||": "!is"}.get(node.children[1].type):
                self._smart_casts(pieces[0], sign, pieces[0].end_byte, node.end_byte, scope)
            self.walk(pieces[1:], scope, self.handlers)
            node = pieces[0]
        self.walk(parts(node) if node.type == "binary_expression" else [node], scope, self.handlers)

    def _smart_casts(self, test: Node, sign: str, start: int, end: int, scope: Scope) -> None:
        waiting = [test]
        while waiting:
            node = waiting.pop()
            if part_of_type(node, "&&" if sign == "is" else "||"):
                waiting += parts(node)
            elif (written := after(node, sign)) and (name := first_part(node)):
                self.narrow(scope, name, start, end, self.later_type(written))

    def _lambda(self, node: Node, outer: Scope) -> None:
        function = self.declare_anonymous(outer, node, "function")
        function.value = e.Lazy(partial(self.context, node))
        fill = self._signature if node.type == "anonymous_function" else self._lambda_body
        scope = self.open("function", outer, node, function, partial(fill, function))
        scope.may_define = self.holds(_DEFINES, node)

    def _lambda_body(self, function: Declaration, scope: Scope) -> None:
        listed = parts(part_of_type(function.node, "lambda_parameters"))
        for at, written in enumerate(listed):
            self._local(written, scope, e.SignaturePart(function.value, at), 0)
        implicit = [Parameter("it", None, is_variadic=True)]
        function.parameters = [Parameter("", None) for _ in listed] or implicit
        function.returned = [self.later_value(last) for last in parts(function.node)[-1:]]
        self.inside(function.node, scope)
