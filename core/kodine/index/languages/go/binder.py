"""Reads Go's declarations."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.languages.go.lowering import NAMED, Lowering
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Function, Instance, Value, Variable
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import Handler, first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Parameter, Scope
from kodine.index.syntax.expressions import METHOD, VALUE
from kodine.index.syntax.unit import SourceUnit

_BLOCKS = (
    *("block", "if_statement", "for_statement", "expression_switch_statement"),
    *("type_switch_statement", "expression_case", "default_case", "communication_case"),
    "type_case",
)
_DECLARATIONS = ("type_declaration", "var_declaration", "const_declaration")
_SHAPES: dict[str, DeclarationKind] = {"struct_type": "class", "interface_type": "interface"}
_DEFINES = re.compile(rb"\btype\s+[\w(]|\binterface\s*\{\s*\w")
_IOTA = re.compile(rb"\biota\b")
_PACKAGE_NAME = re.compile(r"(?:.*/)??(?:go-)?(\w+)(?:[.-][^/]*)?(?:/v\d+)?")
_USED_BY_A_DIRECTIVE = re.compile(rb"^//(?:export |go:linkname |go:wasmexport )", re.MULTILINE)


class GoBinder(Lowering):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self._last_constant = unit.root
        self._alone: dict[int, Node] = {}
        self._handlers: dict[str, Handler] = {
            "package_clause": self._package,
            "import_spec": self._import,
            "field_declaration": self._field,
            "range_clause": self._range,
            **dict.fromkeys(_DECLARATIONS, self._declarations),
            **dict.fromkeys(("type_spec", "type_alias"), self._type),
            **dict.fromkeys(("var_spec", "const_spec"), self._variables),
            **dict.fromkeys(("short_var_declaration", "receive_statement"), self._short),
            **dict.fromkeys(("function_declaration", "method_declaration"), self._function),
            **dict.fromkeys(("func_literal", "function_type"), self._literal),
            "method_elem": self._function,
            **dict.fromkeys(_SHAPES, self._nameless_type),
            **dict.fromkeys(_BLOCKS, self._block),
        }

    def read(self) -> None:
        self._inside(self.unit.root, self.unit.scope)

    def header(self, declaration: Declaration) -> tuple[int, int] | None:
        spec = declaration.token.parent
        written = spec and spec.child_by_field_name("type")
        if declaration.kind in d.CLASS_KINDS and written and written.type in _SHAPES:
            return declaration.node.start_byte, written.children[0].end_byte
        return super().header(declaration)

    def _inside(self, node: Node | None, scope: Scope) -> None:
        self.walk(node.named_children if node else (), scope, self._handlers)

    def _named(self, scope: Scope, name: Node, kind: DeclarationKind, node: Node) -> Declaration:
        """A declaration that stands alone begins at its keyword, below its comment."""
        node = self._alone.get(node.id, node)
        is_local = scope.kind in ("function", "block")
        traits = d.PUBLIC if self.text(name)[:1].isupper() and not is_local else d.PRIVATE
        if self.text(name) == "_":
            traits |= d.UNLISTED
        return self.declare(scope, name, kind, node, space=NAMED, traits=traits)

    def _declarations(self, node: Node, scope: Scope) -> None:
        specs = parts(node)
        if len(specs) == 1 and not part_of_type(node, "("):
            self._alone[specs[0].id] = node
        self.walk(specs, scope, self._handlers)

    def _package(self, node: Node, scope: Scope) -> None:
        self.unit.package = self.text(first_part(node))

    def _import(self, node: Node, scope: Scope) -> None:
        alias, written = node.child_by_field_name("name"), node.child_by_field_name("path")
        module = e.Import(self.text(written).strip('"`'), self.unit)
        if alias is not None and alias.type == "dot":
            scope.wildcards = [*scope.wildcards, module]
        elif alias is not None:
            self.declare_import(scope, alias, node, module)
        elif written is not None:
            usual = _PACKAGE_NAME.fullmatch(module.module)
            self.declare_import(scope, written, node, module, name=usual[1] if usual else "")

    def _type(self, node: Node, outer: Scope) -> None:
        name, written = node.child_by_field_name("name"), node.child_by_field_name("type")
        if name is None or written is None:
            return
        is_alias = node.type == "type_alias" and written.type not in _SHAPES
        kind = "type" if is_alias else _SHAPES.get(written.type, "class")
        owner = self._named(outer, name, kind, node)
        scope = self.open("block" if is_alias else "class", outer, node, owner)
        self._type_parameters(owner, node, scope)
        if written.type in _SHAPES:
            self._members(owner, written, scope)
            return
        self.walk([written], scope, self._handlers)
        if is_alias:
            owner.alias = self.later_type(written)
        else:
            owner.type = self.later_type(written)

    def _nameless_type(self, node: Node, outer: Scope) -> None:
        owner = self.declare_anonymous(outer, node, _SHAPES[node.type])
        self._members(owner, node, self.open("class", outer, node, owner))

    def _members(self, owner: Declaration, shape: Node, scope: Scope) -> None:
        for member in parts(shape):
            if member.type == "type_elem" and len(terms := parts(member)) == 1:
                self._embed(owner, terms[0])
        self._inside(shape, scope)

    def _embed(self, owner: Declaration, written: Node) -> None:
        owner.bases = [*owner.bases, self.later_type(written)]
        owner.base_names = [*owner.base_names, self.text(written).partition("[")[0]]

    def _type_token(self, written: Node | None) -> Node | None:
        """`T` in `*p.T[X]`."""
        while written is not None and written.type != "type_identifier":
            is_wrapped = written.type in ("pointer_type", "parenthesized_type", "generic_type")
            written = first_part(written) if is_wrapped else written.child_by_field_name("name")
        return written

    def _field(self, node: Node, scope: Scope) -> None:
        written, names = node.child_by_field_name("type"), node.children_by_field_name("name")
        embedded = None if names else self._type_token(written)
        for name in [embedded] if embedded else names:
            field = self._named(scope, name, "field", node)
            field.space, field.type = VALUE, self.later_type(written)
            if embedded or node.child_by_field_name("tag"):
                field.traits |= d.DECORATED
            if embedded and written and scope.owner:
                field.also = self.later_value(written)
                self._embed(scope.owner, written)
        self._inside(node, scope)

    def _type_parameters(self, owner: Declaration, node: Node, scope: Scope) -> None:
        for group in parts(listed := node.child_by_field_name("type_parameters")):
            for name in group.children_by_field_name("name"):
                parameter = self.declare(scope, name, "type_parameter", group, space=NAMED)
                parameter.type = self.later_type(group.child_by_field_name("type"))
                owner.type_parameters = [*owner.type_parameters, parameter]
        self._inside(listed, scope)

    def _function(self, node: Node, outer: Scope) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None:
            return
        is_plain = node.type == "function_declaration"
        function = self._named(outer, name, "function" if is_plain else "method", node)
        function.space = NAMED if is_plain else METHOD
        function.traits |= 0 if body else d.ABSTRACT
        comment = self.unit.source.comment_start(node, self.line_comment)
        if _USED_BY_A_DIRECTIVE.search(self.unit.source.data, comment, node.start_byte):
            function.traits |= d.DECORATED
        receiver = first_part(node.child_by_field_name("receiver"))
        if receiver and (owner := self._type_token(receiver.child_by_field_name("type"))):
            function.receiver_name = self.text(owner)
            function.receiver = e.Type(e.Name(function.receiver_name, self.unit, 0, NAMED))
            self.unit.detached.setdefault(function.name, []).append(function)
        self._open_function(function, outer)

    def _literal(self, node: Node, outer: Scope) -> None:
        self._open_function(self.declare_anonymous(outer, node, "function"), outer)

    def _open_function(self, function: Declaration, outer: Scope) -> None:
        fill = partial(self._signature, function)
        scope = self.open("function", outer, function.node, function, fill)
        scope.may_define = self.holds(_DEFINES, function.node)

    def _signature(self, function: Declaration, scope: Scope) -> None:
        field = function.node.child_by_field_name
        self._type_parameters(function, function.node, scope)
        self._receiver(function, field("receiver"), scope)
        function.parameters = self._parameters(field("parameters"), scope)
        if (result := field("result")) is None or result.type == "parameter_list":
            results = [parameter.type for parameter in self._parameters(result, scope)]
            function.type = results[0] if len(results) == 1 else e.Items(results)
        else:
            function.type = self.later_type(result)
            self.walk([result], scope, self._handlers)
        if body := field("body"):
            self._block(body, scope)

    def _receiver(self, method: Declaration, listed: Node | None, scope: Scope) -> None:
        """A method gives its own names to the type parameters of its type."""
        self._parameters(listed, scope)
        written = (receiver := first_part(listed)) and receiver.child_by_field_name("type")
        generic = (token := self._type_token(written)) and token.parent
        arguments = generic and generic.child_by_field_name("type_arguments")
        for at, argument in enumerate(parts(arguments)):
            renamed = self.declare(scope, argument, "local", argument, space=NAMED)
            renamed.alias = e.Computed(partial(_type_parameter, method.receiver, at))

    def _parameters(self, listed: Node | None, scope: Scope) -> list[Parameter]:
        found = []
        for group in parts(listed):
            written = self.later_type(group.child_by_field_name("type"))
            gathers = group.type == "variadic_parameter_declaration"
            names = group.children_by_field_name("name")
            for name in names:
                parameter = self.declare(scope, name, "parameter", group, space=NAMED)
                parameter.type = e.Builtin("_Slice", [written]) if gathers else written
                # In `func(url *url.URL)`, the signature still sees the package.
                body = listed and listed.parent and listed.parent.child_by_field_name("body")
                parameter.visible_from = body.start_byte if body else scope.end
            found += [Parameter("", written, is_variadic=gathers)] * (len(names) or 1)
        self._inside(listed, scope)
        return found

    def _block(self, node: Node, outer: Scope) -> None:
        scope = self.open("block", outer, node, fill=partial(self._statements, node))
        scope.may_define = self.holds(_DEFINES, node)

    def _statements(self, node: Node, scope: Scope) -> None:
        self._inside(node, scope)
        subject = node.child_by_field_name("value")
        if subject and (alias := first_part(node.child_by_field_name("alias"))):
            self._local(alias, node, scope, subject.end_byte).value = self.later_value(subject)
        types = node.children_by_field_name("type") if node.type == "type_case" else ()
        switch = node.parent
        if len(types) == 1 and switch and self.text(types[0]) != "nil":
            for alias in parts(switch.child_by_field_name("alias")):
                tested = self.later_type(types[0])
                start = types[0].end_byte
                # Each case has a variable of its own, but all are one symbol.
                own = Declaration(self.text(alias), "local", self.unit, scope, alias, switch, NAMED)
                own.type, own.visible_from = tested, start
                own.first = self.unit.declared.get(alias.start_byte)
                scope.names.setdefault(own.name, []).insert(0, own)

    def _local(self, name: Node, node: Node, scope: Scope, visible_from: int) -> Declaration:
        local = self.declare(scope, name, "local", node, space=NAMED)
        local.visible_from = visible_from
        return local

    def _variables(self, node: Node, scope: Scope) -> None:
        names = [name for name in node.children_by_field_name("name") if name.is_named]
        # A constant with no value repeats the one above.
        repeats = node.type == "const_spec" and not node.child_by_field_name("value")
        model = self._last_constant = self._last_constant if repeats else node
        values = parts(model.child_by_field_name("value"))
        for at, name in enumerate(names):
            if scope.kind == "module":
                variable = self._named(scope, name, "variable", node)
                # Removing one of a numbered run would renumber the rest.
                is_numbered = node.type == "const_spec" and self.holds(_IOTA, model)
                variable.traits |= d.DECORATED if is_numbered else 0
            else:
                variable = self._local(name, node, scope, node.end_byte)
            variable.type = self.later_type(model.child_by_field_name("type"))
            variable.value = self._assigned(values, at, len(names))
        self._inside(node, scope)

    def _short(self, node: Node, scope: Scope) -> None:
        names, right = parts(node.child_by_field_name("left")), node.child_by_field_name("right")
        values = [right] if right and right.type != "expression_list" else parts(right)
        # A function's body and its parameters are one block.
        is_body = scope.parent is not None and scope.parent.kind == "function"
        taken = {*scope.names, *(scope.parent.names if is_body and scope.parent else ())}
        for at, name in enumerate(names if part_of_type(node, ":=") else ()):
            if name.type == "identifier" and self.text(name) not in taken:
                local = self._local(name, node, scope, node.end_byte)
                local.value = self._assigned(values, at, len(names))
        self._inside(node, scope)

    def _assigned(self, values: list[Node], at: int, count: int) -> e.Expr:
        if len(values) == count:
            return self.later_value(values[at])
        whole = self.later_value(values[0]) if values else None
        return e.Item(whole, at, whole if at == 0 else None)

    def _range(self, node: Node, scope: Scope) -> None:
        names = parts(node.child_by_field_name("left")) if part_of_type(node, ":=") else []
        source = self.later_value(node.child_by_field_name("right"))
        for at, name in enumerate(names):
            local = self._local(name, node, scope, node.end_byte)
            local.value = e.Computed(partial(_ranged, source, at))
        self._inside(node, scope)


def _type_parameter(receiver: e.Expr, at: int, resolver: Resolver) -> Value:
    owner = resolver.evaluate(receiver)
    listed = owner.of.type_parameters if isinstance(owner, Instance) else ()
    return Variable(listed[at]) if at < len(listed) else None


def _ranged(source: e.Expr, at: int, resolver: Resolver) -> Value:
    value = resolver.evaluate(source)
    if isinstance(value, Function):
        return resolver.calls.signature_part(resolver.calls.signature_part(value, 0), at)
    return resolver.value_of(resolver.names.member(value, "_second" if at else "_first", VALUE))
