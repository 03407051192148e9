"""Reads what a Vue component declares through its options, or through the macros of `setup`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node

from kodine.index.languages.components.binder import ComponentBinder
from kodine.index.languages.components.spelling import camel_case, pascal_case
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import Declaration, Scope

_MACRO = re.compile(rb"\bdefine(?:Props|Model|Expose)\b")
_WRAPPERS = ("as_expression", "satisfies_expression", "parenthesized_expression")
_TABLES = ("computed", "methods", "filters", "inject")
_MAX_STEPS = 6


class Options:
    """The props, the members and the registered components of one component."""

    def __init__(self, binder: ComponentBinder) -> None:
        self._binder, self._unit = binder, binder.unit
        self._props, self._own_props = binder.make_class()
        self._instance, _ = binder.make_class()
        self.props, self.instance = e.This(self._props), e.This(self._instance)
        self._instance.bases = [self.props]
        self.exposed: e.Expr = self.instance
        """What a parent can use through a template ref."""
        self.name = ""
        """Its `name` option, by which its own template can use it."""
        self.components: Scope | None = None
        self.directives: Scope | None = None
        self.set_up: set[str] = set()
        """The names that `setup()` returns."""
        self.literals: set[Declaration] = set()
        """The object literals whose keys the component chooses freely."""
        self.forwarded: set[int] = set()
        """The offsets of the shorthands that only hand a variable to the template."""

    def read(self) -> None:
        self._read_default_export()
        data = self._unit.source.data
        for script in self._binder.scripts if self._binder.markup.has_setup else ():
            for found in _MACRO.finditer(data, script.start, script.end):
                name = self._unit.root.descendant_for_byte_range(*found.span())
                if name and name.parent and name.parent.type == "call_expression":
                    self._read_macro(found[0], name.parent)

    def _read_default_export(self) -> None:
        exports = self._unit.exports.names
        if not (exported := exports.get("default")):
            return
        statement = exported[0].node
        value = statement.child_by_field_name("value")
        if (options := self._literal(value)) is not None:
            exported[0].traits |= d.UNLISTED
            del exports["default"]
            self._read_options(options)
        else:
            # It is a class, or what some function makes of one.
            made = e.Call(exported[0].value, constructs=True, is_incomplete=True)
            self._instance.bases = [made]

    def _read_macro(self, name: bytes, call: Node) -> None:
        binder = self._binder
        written = first_part(call.child_by_field_name("type_arguments"))
        argument = first_part(call.child_by_field_name("arguments"))
        if name == b"defineExpose":
            self.exposed = e.Either([binder.later_value(argument), self.props])
        elif name == b"defineModel":
            if argument is not None and (model := self._declare_prop(argument)):
                model.type = binder.later_type(written)
        elif written is not None:
            self._props.bases = [*self._props.bases, binder.later_type(written)]
            if literal := binder.declared_by(written):
                self._show(literal)
        elif argument is not None:
            self._read_props(argument)

    def _read_options(self, options: Declaration) -> None:
        self._give_this(options)
        options.name = ""
        values = {member.name: member for member in _members(options)}
        if (props := self._value_of(values.get("props"))) is not None:
            self._read_props(props)
        if (own := self._value_of(values.get("name"))) is not None and own.type == "string":
            self.name = pascal_case(self._binder.text(first_part(own)))
        if setup := values.get("setup"):
            self._read_setup(setup)
        for name in ("data", "asyncData"):
            if (function := values.get(name)) and function.scope:
                self._add_result(function)
        for name in _TABLES:
            if table := self._literal(self._value_of(values.get(name))):
                self._read_table(name, table)
        if watchers := self._literal(self._value_of(values.get("watch"))):
            self._give_this(watchers)
            for watcher in _members(watchers):
                watcher.also = e.Member(self.instance, watcher.name, e.VALUE)
        self.components = self._registry(values.get("components"))
        self.directives = self._registry(values.get("directives"))
        mixins = parts(self._value_of(values.get("mixins")))
        for mixin in filter(None, [*mixins, self._value_of(values.get("extends"))]):
            self._add_mixin(self._binder.later_value(mixin))

    def _read_table(self, name: str, table: Declaration) -> None:
        self._add_base(e.This(table))
        self._give_this(table)
        for member in self._show(table):
            if name == "computed" and member.scope is not None:
                member.traits |= d.PROPERTY
            elif name in ("computed", "inject"):
                getter = e.invoke(member.value, "get") if name == "computed" else None
                member.value = getter

    def _read_props(self, node: Node) -> None:
        if node.type == "array":
            for string in parts(node):
                self._declare_prop(string)
        elif literal := self._literal(node):
            self._props.bases = [*self._props.bases, e.This(literal)]
            for prop in self._show(literal):
                written = self._value_of(prop)
                prop.value, prop.type = None, self._prop_type(written)
                self._add_camel_case(prop, literal)
                details = self._binder.declared_by(written) if written else None
                for detail in _members(details) if details else ():
                    detail.traits |= d.UNLISTED

    def _declare_prop(self, string: Node) -> Declaration | None:
        if string.type != "string" or (name := first_part(string)) is None:
            return None
        prop = self._binder.declare(self._own_props, name, "field", string, space=e.VALUE)
        self._add_camel_case(prop, self._props)
        return prop

    def _add_camel_case(self, prop: Declaration, owner: Declaration) -> None:
        """Code reads a prop that is declared as `user-name` by the name `userName`."""
        if (name := camel_case(prop.name)) != prop.name:
            self._binder.forward(self._own_props, name, e.Member(e.This(owner), prop.name, e.VALUE))

    def _prop_type(self, node: Node | None) -> e.Expr:
        """The type that `User`, `Array as PropType<User[]>` or `{ type: ... }` gives a prop."""
        binder = self._binder
        if node is not None and node.type == "object":
            pairs = (pair for pair in parts(node) if binder.text(first_part(pair)) == "type")
            node = next((pair.child_by_field_name("value") for pair in pairs), None)
        if node is None or binder.text(node) in ("Object", "Function"):
            return None
        if node.type != "as_expression":
            return e.Call(binder.later_value(node), constructs=True, is_incomplete=True)
        written = parts(node)[-1]
        if written.type == "function_type":
            return binder.later_type(written.child_by_field_name("return_type"))
        return binder.later_type(first_part(written.child_by_field_name("type_arguments")))

    def _read_setup(self, setup: Declaration) -> None:
        if setup.scope is None:
            return
        # Its first parameter is then that of the component's own signature.
        setup.value, setup.scope.may_define = e.Declared(self._binder.component), True
        setup.traits &= ~d.UNLISTED
        for literal in self._add_result(setup):
            self.set_up.update(member.name for member in _members(literal))
            self._forward_shorthands(literal)

    def _add_result(self, function: Declaration) -> list[Declaration]:
        """Makes members of what a function returns. Returns the literals among that."""
        waiting = [function.scope] if function.scope else []
        while waiting:
            waiting += [inner for inner in waiting.pop().fill().children if inner.kind == "block"]
        returned: list[e.Expr] = [
            value.make() if isinstance(value, e.Lazy) else value
            for value in function.returned or ()
        ]
        literals = [value.owner for value in returned if isinstance(value, e.This)]
        for value in returned:
            self._add_base(value)
        for literal in literals:
            self._show(literal)
        assert function.scope is not None
        function.scope.may_define = True
        return literals

    def _forward_shorthands(self, literal: Declaration) -> None:
        """With `{ total }`, the template uses the variable itself, and a rename changes both."""
        assert literal.scope is not None
        for member in _members(literal):
            scopes = (scope for scope in literal.parent.outwards() if scope.kind != "class")
            variables = next((s.names[member.name] for s in scopes if member.name in s.names), ())
            if member.node_type != "shorthand_property_identifier" or not variables:
                continue
            if variables[0].kind == "parameter":
                continue
            if variables[0].parent is not self._unit.scope:
                # A parent can reach it through a template ref, so it is no local.
                variables[0].traits |= d.PUBLIC
                variables[0].kind = (
                    "variable" if variables[0].kind == "local" else variables[0].kind
                )
            del self._unit.declared[member.offset]
            self.forwarded.add(member.offset)
            self._binder.forward(literal.scope, member.name, self._binder.name(member.token))

    def _registry(self, option: Declaration | None) -> Scope | None:
        if (literal := self._literal(self._value_of(option))) is None:
            return None
        self.literals.add(literal)
        for member in _members(literal):
            member.also = None if member.node_type == "pair" else member.also
        self._forward_shorthands(literal)
        return literal.scope

    def _add_mixin(self, mixin: e.Expr) -> None:
        for table in ("methods", "computed"):
            self._add_base(e.Member(mixin, table, e.VALUE))
        self._add_base(e.invoke(mixin, "data"))
        # The mixin may be a whole component, which gives its instance.
        self._add_base(e.SignaturePart(mixin))
        self._props.bases = [*self._props.bases, e.Member(mixin, "props", e.VALUE)]

    def _add_base(self, base: e.Expr) -> None:
        self._instance.bases = [*self._instance.bases, base]

    def _show(self, literal: Declaration) -> list[Declaration]:
        """Lists its members in the outline, as the component's own."""
        self.literals.add(literal)
        literal.name, members = "", _members(literal)
        for member in members:
            member.traits &= ~d.UNLISTED
            member.also = member.value if "shorthand" in member.node_type else None
        return members

    def _give_this(self, literal: Declaration) -> None:
        """Vue calls its functions with the instance for `this`, also those of `{ get, set }`."""
        for function in self._functions_in(literal, 2):
            if function.scope in self._binder.receivers:
                self._binder.receivers[function.scope] = self.instance

    def _functions_in(self, literal: Declaration, depth: int) -> Iterator[Declaration]:
        for member in _members(literal):
            value = self._value_of(member)
            if member.scope is not None:
                yield member
            elif depth > 1 and value and (inner := self._binder.declared_by(value)):
                yield from self._functions_in(inner, depth - 1)

    def _value_of(self, member: Declaration | None) -> Node | None:
        if member is None or member.node_type == "shorthand_property_identifier":
            return member.node if member else None
        return member.node.child_by_field_name("value")

    def _literal(self, node: Node | None) -> Declaration | None:
        """The object literal that an expression is, wraps, or names at the top of the file."""
        for _ in range(_MAX_STEPS):
            if node is None or node.type == "object":
                return node and self._binder.declared_by(node)
            if node.type == "call_expression":
                node = next(reversed(parts(node.child_by_field_name("arguments"))), None)
            elif node.type in _WRAPPERS:
                node = first_part(node)
            else:
                named = self._unit.scope.names.get(self._binder.text(node))
                declarator = named[0].token.parent if named else None
                node = declarator and declarator.child_by_field_name("value")
        return None


def _members(literal: Declaration) -> list[Declaration]:
    named = literal.scope.fill().names.values() if literal.scope else ()
    members = (member for same in named for member in same)
    return [m for m in members if m.kind in ("field", "method") and m.name]
