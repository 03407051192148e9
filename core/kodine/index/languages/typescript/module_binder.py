"""Reads imports and exports, in both module systems, and members that assignments declare."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.languages.typescript.class_binder import ClassBinder
from kodine.index.languages.typescript.lowering import FUNCTIONS
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import External, Resolution
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Scope
from kodine.index.syntax.expressions import ANY, VALUE
from kodine.index.syntax.unit import SourceUnit

WHOLE = "exports"
"""The name under which `module.exports = x` and `export = x` are kept."""
_DEFAULT = "default"
_MAX_GIVEN = 8


class ModuleBinder(ClassBinder):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self._given: dict[Declaration, list[e.Expr]] = {}
        """What later statements put into each variable that starts out empty."""
        self.handlers |= {
            "import_statement": self._import,
            "import_alias": self._import_alias,
            "export_statement": self._export,
            "assignment_expression": self._assignment,
        }

    def read(self) -> None:
        self.inside(self.unit.root, self.unit.scope)
        if any(found.kind == "import" for found in self.unit.declared.values()):
            self._exports()
        for definition in self.read_comments():
            if self.unit.exports is not self.unit.scope and definition.parent is self.unit.scope:
                self.unit.exports.names.setdefault(definition.name, []).append(definition)

    def _exports(self) -> Scope:
        """Asking for them makes the file a module."""
        unit = self.unit
        if unit.exports is unit.scope:
            unit.exports = Scope("module", None, 0, unit.scope.end, None)
        return unit.exports

    def _import(self, node: Node, scope: Scope) -> None:
        clause = part_of_type(node, "import_clause", "import_require_clause")
        source = node.child_by_field_name("source") or part_of_type(clause, "string")
        module = self.module(source)
        for part in parts(clause):
            if part.type == "identifier" and source and source.parent == node:
                self.declare_import(scope, part, node, e.Member(module, _DEFAULT), _DEFAULT)
            elif part.type == "identifier":
                self.declare_import(scope, part, node, module, WHOLE)
            elif part.type == "namespace_import" and (name := first_part(part)):
                self.declare_import(scope, name, node, module)
            elif part.type == "named_imports":
                self._specifiers(part, node, module, scope)

    def _import_alias(self, node: Node, scope: Scope) -> list[Declaration]:
        name, target = parts(node)[0], parts(node)[-1]
        original = self.text(target).rpartition(".")[2]
        return [self.declare_import(scope, name, node, self.type_name(target), original)]

    def _specifiers(self, listed: Node, whole: Node, module: e.Expr, scope: Scope) -> None:
        for specifier in parts(listed):
            if name := specifier.child_by_field_name("name"):
                original = self.text(name)
                value = e.Member(module, original) if module else self.name(name)
                token = specifier.child_by_field_name("alias") or name
                self.declare_import(scope, token, whole, value, original)

    def _export(self, node: Node, scope: Scope) -> None:
        if part_of_type(node, "namespace") and not node.child_by_field_name("declaration"):
            return
        if scope is self.unit.scope:
            self._export_into(self._exports(), node, scope)
            return
        # What a namespace passes on is not in scope inside it, so it gets keys that are no names.
        exports = Scope("module", None, 0, 0, None)
        self._export_into(exports, node, scope)
        scope.wildcards = [*scope.wildcards, *exports.wildcards]
        for name, exported in exports.names.items():
            for passed_on in (found for found in exported if found.parent is exports):
                passed_on.parent = scope
                scope.names.setdefault(f"export {name}", []).append(passed_on)

    def _export_into(self, exports: Scope, node: Node, scope: Scope) -> None:
        source = node.child_by_field_name("source")
        module = source and self.module(source)
        keyword = part_of_type(node, "default", "=")
        exported_as = _DEFAULT if keyword is not None and keyword.type == _DEFAULT else WHOLE
        if listed := part_of_type(node, "export_clause"):
            self._specifiers(listed, node, module, exports)
        elif name := first_part(part_of_type(node, "namespace_export")):
            self.declare_import(exports, name, node, module)
        elif module:
            exports.wildcards = [*exports.wildcards, module]
        elif declaration := node.child_by_field_name("declaration"):
            for found in self._declarations(declaration, scope):
                if keyword is None and self.text(declaration).startswith("default "):
                    # See `repairs`, which shows the grammar a name that is not there.
                    found.name = _DEFAULT
                found.traits |= d.PUBLIC
                if found.node == declaration:
                    found.place(found.token, node)
                if keyword is None:
                    exports.names.setdefault(found.name, []).append(found)
                else:
                    value = self.name(found.token)
                    self.declare_import(exports, keyword, node, value, found.name, exported_as)
        elif keyword is not None and parts(node):
            self._export_value(exported_as, keyword, parts(node)[-1], node, scope, exports)

    def _declarations(self, node: Node, scope: Scope) -> list[Declaration]:
        if node.type == "ambient_declaration":
            node = first_part(node) or node
        declared = self.handlers.get(node.type, self.inside)(node, scope)
        return declared if isinstance(declared, list) else []

    def _export_value(
        self,
        name: str,
        token: Node,
        value: Node,
        whole: Node,
        scope: Scope,
        exports: Scope | None = None,
    ) -> None:
        exports = exports or self._exports()
        if value.type in ("identifier", "shorthand_property_identifier"):
            self.declare_import(
                exports, token, whole, self.name(value, ANY), self.text(value), name
            )
            return
        if name == WHOLE and (imported := self.required(value)):
            self.declare_import(exports, token, whole, imported, name=name)
            return
        own_name = (
            value.child_by_field_name("name") if value.type in (*FUNCTIONS, "class") else None
        )
        holder = self.declare(exports, token, "variable", whole, name=name, traits=d.PUBLIC)
        holder.value, holder.parent = self.later_value(value), scope
        if value.type == "member_expression" or self.required(value):
            holder.also = e.Computed(partial(passed_on, holder.value))
            if value.type == "member_expression" and self.text(parts(value)[-1]) != name:
                holder.original = self.text(parts(value)[-1])
                self.unit.renamings.append(holder)
        if own_name is not None and name in (_DEFAULT, WHOLE):
            holder.name = self.text(own_name)
            holder.place(own_name, whole)
            self.unit.declared[own_name.start_byte] = holder
        # The outline finds it under a key that no use can spell.
        scope.names.setdefault(f"export {name}", []).append(holder)
        self.initialise(holder, value, scope)

    def _assignment(self, node: Node, scope: Scope) -> None:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if left is not None and right is not None and left.type == "member_expression":
            owner, name = parts(left)[0], parts(left)[-1]
            if self.text(left) == "module.exports":
                self._export_whole(name, right, node, scope)
                return
            if self.text(owner) in ("exports", "module.exports"):
                # A compiler first sets each export to `void 0`, and gives it its value later.
                if self.unit.source.data.endswith(b"void 0", 0, right.end_byte):
                    return
                self._export_value(self.text(name), name, right, node, scope)
                return
            member = self._assigned_member(owner, name, node, scope) if self.is_untyped else None
            if member := member or self._added_member(owner, name, right, node, scope):
                member.value = self.changing_value(right)
                member.type = None if right.type in FUNCTIONS else self.documented_type(node)
                self.initialise(member, right, scope)
                return
        elif left is not None and left.type == "identifier" and right is not None:
            self._assigned_later(left, right, scope)
        self.inside(node, scope)

    def statement(self, node: Node, scope: Scope) -> None:
        """An array that starts out empty and has no type holds what is pushed onto it."""
        call = first_part(node)
        callee = first_part(call) if call and call.type == "call_expression" else None
        if call and callee and callee.type == "member_expression":
            is_push = self.text(parts(callee)[-1]) == "push"
            variable = self._untyped_local(parts(callee)[0], scope) if is_push else None
            if variable is not None and self._first_value(variable) == "[]":
                items = self._given.setdefault(variable, [])
                items += map(self.item, parts(call.child_by_field_name("arguments")))
                variable.value = e.Builtin("Array", [e.Either(items[:_MAX_GIVEN])])
        super().statement(node, scope)

    def _assigned_later(self, name: Node, value: Node, scope: Scope) -> None:
        """A variable declared with no type and no value takes the types of what it is given."""
        variable = self._untyped_local(name, scope)
        if variable is not None and self._first_value(variable) in ("", "null", "undefined"):
            values = self._given.setdefault(variable, [])
            # A value that is made from the variable itself would be a cycle.
            if not re.search(rf"(?<![\w$.]){re.escape(variable.name)}\b", self.text(value)):
                values.append(self.changing_value(value))
            variable.value = e.Either(values[:_MAX_GIVEN]) if values else variable.value

    def _untyped_local(self, name: Node, scope: Scope) -> Declaration | None:
        """The variable that a name refers to, if it has no type and is of the same function."""
        variable = self._holder_named(name, scope)
        if variable is None or variable.kind != "local" or variable.type is not None:
            return None
        is_near = variable.parent.nearest("function") is scope.nearest("function")
        return variable if is_near else None

    def _first_value(self, variable: Declaration) -> str | None:
        """The text that a variable is declared with. None in a pattern or the head of a loop."""
        declarator = variable.token.parent
        if declarator is None or declarator.type != "variable_declarator":
            return None
        return self.text(declarator.child_by_field_name("value"))

    def _export_whole(self, token: Node, value: Node, whole: Node, scope: Scope) -> None:
        if value.type != "object":
            self._export_value(WHOLE, token, value, whole, scope)
            return
        exports = self._exports()
        for entry in parts(value):
            key = entry.child_by_field_name("key") or entry.child_by_field_name("name") or entry
            if entry.type == "spread_element":
                exports.wildcards = [*exports.wildcards, self.later_value(first_part(entry))]
            elif entry.type == "method_definition":
                function = self.declare(exports, key, "function", entry, traits=d.PUBLIC)
                function.parent = scope
                scope.names.setdefault(f"export {function.name}", []).append(function)
                self.function(function, entry, scope)
            else:
                held = entry.child_by_field_name("value") or entry
                self._export_value(self.text(key), key, held, entry, scope)

    def _added_member(
        self, owner: Node, name: Node, value: Node, whole: Node, scope: Scope
    ) -> Declaration | None:
        """The member that `a.x = ...` adds to a function, or in JavaScript to an object too."""
        holder = self._holder_named(owner, scope)
        if holder is None or (holder.type is not None and holder.kind != "function"):
            return None
        traits = d.ASSIGNED if value.type in FUNCTIONS else d.ASSIGNED | d.UNLISTED
        if holder.kind == "function":
            if holder.parent is not scope or self.text(name) == "prototype":
                return None
            key = f"{holder.name}.{self.text(name)}"
            member = self.declare(
                scope, name, "field", whole, name=key, traits=traits & ~d.ASSIGNED
            )
            member.name, member.receiver = self.text(name), e.Declared(holder)
            member.receiver_name = holder.name
            return member
        made = holder if holder.kind == "class" else self._literal_in(holder)
        if not self.is_untyped or made is None or made.scope is None:
            return None
        members = made.scope.fill()
        if any(not found.traits & d.ASSIGNED for found in members.names.get(self.text(name), ())):
            return None
        traits |= d.STATIC if made.node_type != "object" else 0
        return self.declare(members, name, "field", whole, space=VALUE, traits=traits)

    def _holder_named(self, node: Node, scope: Scope) -> Declaration | None:
        """The declaration that a plain name refers to, as far as the file has been read."""
        outwards = scope.outwards() if node.type == "identifier" else ()
        named = (outer.names.get(self.text(node)) for outer in outwards if outer.kind != "class")
        return next((found[0] for found in named if found), None)

    def _literal_in(self, variable: Declaration) -> Declaration | None:
        declarator = variable.token.parent if variable.kind in ("variable", "local") else None
        value = declarator and declarator.child_by_field_name("value")
        return self._anonymous.get(value.id) if value and value.type == "object" else None

    def _assigned_member(
        self, owner: Node, name: Node, whole: Node, scope: Scope
    ) -> Declaration | None:
        """The member that `this.x = ...` or `A.prototype.x = ...` declares."""
        receiver: e.Expr = None
        if owner.type == "this":
            receiver = next(
                (self.receivers[s] for s in scope.outwards() if s in self.receivers), None
            )
            own = receiver.instance if isinstance(receiver, e.ClassOf) else receiver
            if isinstance(own, e.This) and (members := own.owner.scope):
                traits = d.ASSIGNED if own is receiver else d.ASSIGNED | d.STATIC
                return self.declare(members, name, "field", whole, space=VALUE, traits=traits)
        elif owner.type == "member_expression" and self.text(parts(owner)[-1]) == "prototype":
            receiver = self.later_value(owner)
        if receiver is None or isinstance(receiver, e.ClassOf):
            return None
        member = self.declare(scope, name, "field", whole, name=f"member {len(scope.names)}")
        member.name, member.receiver = self.text(name), receiver
        if owner.type != "this":
            member.receiver_name = self.text(first_part(owner))
        self.unit.detached.setdefault(member.name, []).append(member)
        return member


def passed_on(value: e.Expr, resolver: Resolver) -> Resolution:
    """The function or class that an export such as `{ stop: server.close }` gives another name."""
    named = resolver.names.resolution(value)
    kept = named.keeping(lambda found: found.kind in (*d.CALLABLE_KINDS, *d.CLASS_KINDS))
    if kept.found and not named.is_guess:
        return Resolution(kept.found)
    # Any other value makes the export a symbol of its own, and that is beyond doubt.
    return Resolution(values=(External("", is_standard=True),))
