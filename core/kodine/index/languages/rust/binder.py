"""Reads Rust's items."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.languages.rust.bodies import DEFINES, Bodies
from kodine.index.languages.rust.builds import attributes
from kodine.index.languages.rust.impls import FIELD, MACRO, is_impl
from kodine.index.languages.rust.inference import computed, module_or_type
from kodine.index.languages.rust.lowering import EVERY, SCOPED
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Parameter, Scope
from kodine.index.syntax.expressions import METHOD, TYPE, VALUE
from kodine.index.syntax.unit import SourceUnit

_TYPES: dict[str, DeclarationKind] = {
    "struct_item": "class",
    "union_item": "class",
    "enum_item": "enum",
    "trait_item": "interface",
}
_STANDARD_DERIVES = r"(?:Debug|Clone|Copy|Default|Hash|(?:Partial)?(?:Eq|Ord)|[\s,])*"
_INERT_ATTRIBUTE = re.compile(
    rf"#\[(?:(?:inline|cold|must_use|doc|cfg|track_caller|non_exhaustive|deprecated)\b"
    rf"|allow\(clippy::|derive\({_STANDARD_DERIVES}\))"
)
_PATH_ATTRIBUTE = re.compile(r'#\[path\s*=\s*"([^"]+)"')


class RustBinder(Bodies):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.handlers |= {
            "use_declaration": self._use,
            "extern_crate_declaration": self._extern_crate,
            "mod_item": self._module,
            "impl_item": self._impl,
            "enum_variant": self._variant,
            "field_declaration": self._named_field,
            "ordered_field_declaration_list": self._numbered_fields,
            "macro_definition": self._macro_rules,
            "macro_invocation": self._macro_call,
            "attribute_item": lambda node, scope: None,
            **dict.fromkeys(_TYPES, self._type),
            **dict.fromkeys(("type_item", "associated_type"), self._alias),
            **dict.fromkeys(("const_item", "static_item"), self._constant),
            **dict.fromkeys(("function_item", "function_signature_item"), self._function),
        }

    def read(self) -> None:
        self.inside(self.unit.root, self.unit.scope)

    def is_shorthand(self, name: Node) -> bool:
        return "shorthand" in name.type + (name.parent.type if name.parent else "")

    def opening(self, declaration: Declaration) -> Node:
        return next(iter(attributes(declaration.node)), declaration.node)

    def _item(
        self, scope: Scope, node: Node, kind: DeclarationKind, space: int
    ) -> Declaration | None:
        if (name := node.child_by_field_name("name")) is None:
            return None
        item = self.declare(scope, name, kind, node, space=space, traits=self._traits(node, scope))
        item.traits |= d.UNLISTED if item.name == "_" else 0
        return item

    def _traits(self, node: Node, scope: Scope) -> int:
        visibility = self.text(part_of_type(node, "visibility_modifier"))
        traits = {"pub": d.PUBLIC, "": d.PRIVATE}.get(visibility, 0)
        if not all(_INERT_ATTRIBUTE.match(self.text(found)) for found in attributes(node)):
            traits |= d.DECORATED
        owner = scope.owner if scope.kind == "class" else None
        if owner is not None and (owner.kind != "class" or owner.node_type == "enum_variant"):
            traits = traits & d.DECORATED | owner.traits & (d.PUBLIC | d.PRIVATE)
        # A derive or an attribute macro may use the members.
        return traits | (owner.traits & d.DECORATED if owner else 0)

    def _use(self, node: Node, scope: Scope) -> None:
        waiting = parts(node)[-1:]
        for part in waiting:
            if part.type in ("use_list", "scoped_use_list"):
                waiting += parts(part) if part.type == "use_list" else parts(part)[-1:]
            elif part.type == "use_wildcard":
                source = self.imported(first_part(part) or self.use_prefix(part), TYPE)
                scope.wildcards = [*scope.wildcards, computed(module_or_type, source)]
            else:
                path = first_part(part) if part.type == "use_as_clause" else part
                is_self = path is not None and path.type == "self"
                original = self._last_name(self.use_prefix(part) if is_self else path)
                token = (
                    part.child_by_field_name("alias") or part.child_by_field_name("name") or part
                )
                name = original if token.type == "self" else None
                found = self.declare_import(scope, token, node, self.imported(path), original, name)
                found.space, found.traits = EVERY, self._traits(node, scope)

    def _extern_crate(self, node: Node, scope: Scope) -> None:
        name, alias = node.child_by_field_name("name"), node.child_by_field_name("alias")
        if name is not None and alias is not None:
            self.declare_import(scope, alias, node, self.name(name, TYPE)).space = TYPE

    def _module(self, node: Node, outer: Scope) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if body and (module := self._item(outer, node, "namespace", TYPE)):
            self.open("module", outer, body, module, partial(self.inside, body))
        elif name is not None:
            inline = [s.owner.name for s in outer.outwards() if s.kind == "module" and s.owner]
            given = _PATH_ATTRIBUTE.search("".join(map(self.text, attributes(node))))
            written = "/".join([*reversed(inline), given[1] if given else self.text(name)])
            found = self.declare_import(outer, name, node, e.Import(written, self.unit))
            found.space, found.traits = TYPE, self._traits(node, outer)

    def _type(self, node: Node, outer: Scope) -> None:
        body = node.child_by_field_name("body")
        is_value = body is None or body.type == "ordered_field_declaration_list"
        if owner := self._item(outer, node, _TYPES[node.type], TYPE | VALUE * is_value):
            bounds = [b for b in parts(node.child_by_field_name("bounds")) if b.type != "lifetime"]
            owner.bases = [self.later_type(bound) for bound in bounds]
            owner.base_names = [self._last_name(bound) for bound in bounds]
            self._members(owner, self.open("class", outer, node, owner))

    def _members(self, owner: Declaration, scope: Scope) -> None:
        self._type_parameters(owner, scope)
        body = owner.node.child_by_field_name("body")
        self.walk([body] if body else [], scope, self.handlers)

    def _impl(self, node: Node, outer: Scope) -> None:
        written, trait = node.child_by_field_name("type"), node.child_by_field_name("trait")
        if written is None:
            return
        block = self.declare_anonymous(outer, node, "class")
        block.name = self._last_name(written) or self.text(written)
        block.place(written, node)
        block.traits = d.UNLISTED | self._traits(node, outer) & d.DECORATED
        block.type, block.value = self.later_type(written), self.later_type(trait)
        block.bases = [block.value or block.type]
        block.base_names = [name for name in (block.name, self._last_name(trait)) if name]
        self._members(block, self.open("class", outer, node, block))

    def _last_name(self, written: Node | None) -> str:
        """`C` in `&a::b::C<T>`."""
        while written is not None and written.child_count:
            field = written.child_by_field_name
            if written.type == "primitive_type":
                break
            written = field("name") if written.type in SCOPED else field("type") or field("trait")
        return self.text(written)

    def _type_parameters(self, owner: Declaration, scope: Scope) -> None:
        clauses = parts(part_of_type(owner.node, "where_clause"))
        for node in parts(owner.node.child_by_field_name("type_parameters")):
            name = node.child_by_field_name("name")
            if name is None or node.type == "lifetime_parameter":
                continue
            parameter = self.declare(scope, name, "type_parameter", node, space=TYPE | VALUE)
            about = [node, *(c for c in clauses if self.text(first_part(c)) == parameter.name)]
            bounds = [self.later_type(b) for n in about if (b := n.child_by_field_name("bounds"))]
            parameter.type = e.Either(bounds) if bounds else None
            owner.type_parameters = [*owner.type_parameters, parameter]

    def _variant(self, node: Node, scope: Scope) -> None:
        """Its fields belong to an unlisted class of its name, which it stands for as a type."""
        variant, enum = self._item(scope, node, "field", TYPE | VALUE), scope.owner
        if variant is None or enum is None:
            return
        body = node.child_by_field_name("body")
        if body is None or body.type == "field_declaration_list":
            variant.type = e.This(enum)
        else:
            maker = Declaration("", "function", self.unit, scope, node, node, type=e.This(enum))
            types = body.children_by_field_name("type")
            maker.parameters = [Parameter("", self.later_type(written)) for written in types]
            maker.type_parameters, variant.value = enum.type_parameters, e.Declared(maker)
        if body is not None:
            shape = self.declare_anonymous(scope, node, "class")
            shape.name, shape.traits = variant.name, variant.traits | d.UNLISTED
            shape.type, shape.type_parameters = e.This(enum), enum.type_parameters
            variant.alias = e.This(shape)
            self.walk([body], self.open("class", scope, body, shape), self.handlers)

    def _named_field(self, node: Node, scope: Scope) -> None:
        if field := self._item(scope, node, "field", FIELD):
            field.type = self.later_type(node.child_by_field_name("type"))

    def _numbered_fields(self, node: Node, scope: Scope) -> None:
        types = node.children_by_field_name("type")
        for at, written in enumerate(types):
            for name in (str(at), str(at - len(types))):
                field = Declaration(name, "field", self.unit, scope, written, written, FIELD)
                field.traits, field.type = d.UNLISTED, self.later_type(written)
                scope.names[name] = [field]

    def _alias(self, node: Node, outer: Scope) -> None:
        if (alias := self._item(outer, node, "type", TYPE)) is None:
            return
        if outer.kind == "class" and outer.owner and not is_impl(outer.owner):
            alias.traits |= d.STANDS_FOR_TYPES
            alias.type = self.later_type(node.child_by_field_name("bounds"))
            outer.owner.type_parameters = [*outer.owner.type_parameters, alias]
            return
        written = node.child_by_field_name("type")
        self._type_parameters(alias, self.open("block", outer, node, alias))
        alias.alias = self.later_type(written)
        if outer.kind == "module":
            alias.original = self._last_name(written)
            self.unit.synonyms.append(alias)

    def _constant(self, node: Node, scope: Scope) -> None:
        if constant := self._item(
            scope, node, "field" if scope.kind == "class" else "variable", VALUE
        ):
            constant.type = self.later_type(node.child_by_field_name("type"))
        self.inside(node, scope)

    def _function(self, node: Node, outer: Scope) -> None:
        taken = parts(node.child_by_field_name("parameters"))
        space = VALUE | METHOD if any(map(_is_receiver, taken[:2])) else VALUE
        kind: DeclarationKind = "method" if outer.kind == "class" else "function"
        if function := self._item(outer, node, kind, space):
            body = node.child_by_field_name("body")
            function.traits |= 0 if body else d.ABSTRACT
            if kind == "method" and not space & METHOD:
                function.traits |= d.STATIC
            scope = self.open("function", outer, node, function, partial(self._signature, function))
            scope.may_define = body is not None and self.holds(DEFINES, body)

    def _signature(self, function: Declaration, scope: Scope) -> None:
        field = function.node.child_by_field_name
        self._type_parameters(function, scope)
        function.type = self.later_type(field("return_type")) or e.Items([])
        for taken in parts(field("parameters")):
            if taken.type == "parameter" and not _is_receiver(taken):
                written = self.later_type(taken.child_by_field_name("type"))
                self.bind(taken.child_by_field_name("pattern"), written, scope, 0, "parameter")
                function.parameters = [*function.parameters, Parameter("", written)]
        if body := field("body"):
            self.block(body, scope)

    def _macro_rules(self, node: Node, scope: Scope) -> None:
        if macro := self._item(scope, node, "function", MACRO):
            macro.traits &= ~d.PRIVATE
            self.open("function", scope, node, macro)

    def _macro_call(self, node: Node, scope: Scope) -> None:
        """Among items, as with `cfg_rt! { fn f() {} }`, what it holds is declared around it."""

        def read(into: Scope) -> None:
            arguments = self.macro_arguments(node)
            is_block = arguments is not None and arguments.type == "block"
            self.walk(
                parts(arguments) if is_block else [arguments] if arguments else [],
                into,
                self.handlers,
            )

        if scope.kind in ("module", "class") and self.holds(DEFINES, node):
            read(scope)
        else:
            self.open("block", scope, node, fill=read).may_define = False


def _is_receiver(parameter: Node) -> bool:
    pattern = parameter.child_by_field_name("pattern")
    return parameter.type == "self_parameter" or (pattern is not None and pattern.type == "self")
