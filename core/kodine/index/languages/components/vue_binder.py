"""Gives the names in a Vue template their meaning, and the macros of `setup` their values."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING

from tree_sitter import Node

from kodine.index.languages.components.auto_imports import auto_imported, global_component
from kodine.index.languages.components.binder import ComponentBinder
from kodine.index.languages.components.markup import Piece
from kodine.index.languages.components.spelling import camel_case, lower_first, pascal_case
from kodine.index.languages.components.vue_markup import VueScanner
from kodine.index.languages.components.vue_options import Options
from kodine.index.resolver.values import External, Instance, Value, among, options, union
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import Scope

if TYPE_CHECKING:
    from kodine.index.resolver.resolver import Resolver

_SHORTHAND_KEY = re.compile(rb"[{,]\s*([\w$\x80-\xff]+)\s*(?=[,}])")
# These are all the globals that a template can use.
_GLOBALS = frozenset(
    {"Array", "BigInt", "Boolean", "Date", "Error", "Infinity", "Intl", "JSON", "Map", "Math"}
    | {"NaN", "Number", "Object", "RegExp", "Set", "String", "Symbol", "console", "decodeURI"}
    | {"decodeURIComponent", "encodeURI", "encodeURIComponent", "isFinite", "isNaN", "parseFloat"}
    | {"parseInt", "require"}
)
# Nuxt and many Vite projects let a script use these with no import.
_REACTIVITY = frozenset(
    {"computed", "inject", "markRaw", "reactive", "readonly", "ref", "shallowReactive"}
    | {"shallowRef", "toRaw", "toRef", "toRefs", "toValue", "unref", "watch"}
)


class VueBinder(ComponentBinder):
    """A template sees the top level of `<script setup>`, and the members of the instance."""

    scanner = VueScanner
    has_entities = True
    props_are_members = True

    def read(self) -> None:
        self.options = Options(self)
        super().read()
        for scope in self.template_scopes:
            scope.may_define = False
            self._forward_shorthands(scope)

    def read_component(self) -> tuple[e.Expr, e.Expr]:
        self.options.read()
        return self.options.props, self.options.exposed

    def variable(self, name: str, offset: int) -> e.Expr:
        return self.bound(name, offset) or self._of_component(name)

    def component_of(self, tag: Piece) -> e.Expr:
        written = self.unit.source.between(tag.start, tag.end)
        if not written or "." in written:
            return self.value(self.node_of(tag)) if written else None
        name = self._registered(written, self.options.components)
        if name is None and pascal_case(written) == self.options.name:
            return e.Computed(lambda _: among([self.unit.module]))
        return name or e.Computed(partial(global_component, pascal_case(written), self.unit))

    def props_of(self, tag: Piece) -> e.Expr:
        """What `defineComponent` gives in a TypeScript file is a class, which has `$props`."""
        made = e.Call(self.component_of(tag), constructs=True, is_incomplete=True)
        return e.First([super().props_of(tag), e.Member(made, "$props", e.VALUE)])

    def use_of_piece(self, piece: Piece) -> e.Use | None:
        written = self.unit.source.between(piece.start, piece.end)
        if piece.kind == "name":
            local = self._registered(written, None)
            found = local or self._registered(written[2:], self.options.directives, in_setup=False)
            return e.Use(found or self.top_level(camel_case(written)))
        if piece.kind == "ref":
            return e.Use(self._of_component(written)) if self._is_template_ref(written) else None
        return super().use_of_piece(piece)

    def is_shorthand(self, name: Node) -> bool:
        return name.start_byte not in self.options.forwarded and super().is_shorthand(name)

    def lower_value(self, node: Node) -> e.Expr:
        if node.type == "call_expression" and (value := self._macro(node)) is not None:
            return value
        if node.type not in ("identifier", "shorthand_property_identifier"):
            return super().lower_value(node)
        if self.is_in_script(node.start_byte):
            return self._script_name(node)
        name = self.variable(self.text(node), node.start_byte)
        if node.type != "identifier":
            return name
        return self.standing_for(name, self.narrowed(node, e.Computed(partial(_unwrapped, name))))

    def context(self, node: Node) -> e.Expr:
        call = node.parent.parent if node.parent and node.parent.type == "arguments" else None
        if self.text(first_part(call)) == "withDefaults":
            return self.options.props
        return super().context(node)

    def _of_component(self, name: str) -> e.Expr:
        """What a name refers to that the template does not declare."""
        if self._is_set_up(name):
            return self.top_level(name)
        if name == "$props":
            return self.options.props
        if name in _GLOBALS and name not in self.unit.scope.names:
            return self.top_level(name)
        member = e.Member(self.options.instance, name, e.VALUE)
        if self.markup.has_setup:
            return e.First([member, e.Computed(partial(auto_imported, name, self.unit))])
        return member

    def _is_set_up(self, name: str) -> bool:
        declared = self.unit.scope.names.get(name, ()) if self.markup.has_setup else ()
        return any(
            found.space & e.VALUE and not self._is_type_import(found.node) for found in declared
        )

    def _is_type_import(self, statement: Node) -> bool:
        return self.unit.source.data.startswith(b"import type ", statement.start_byte)

    def _registered(self, written: str, registry: Scope | None, *, in_setup: bool = True) -> e.Expr:
        """The component or directive that the file itself has under any spelling of a name."""
        for name in (written, camel_case(written), pascal_case(written)):
            if in_setup and self._is_set_up(name) and not self._is_outranked(name):
                return self.top_level(name)
            if registry is not None and registry.owner is not None and name in registry.names:
                return e.Member(e.This(registry.owner), name, e.VALUE)
        return None

    def _is_outranked(self, name: str) -> bool:
        """`<user-card>` is the imported `UserCard`, even beside a ref that is called `userCard`."""
        rival = pascal_case(name)
        return name == lower_first(rival) != rival and self._is_set_up(rival)

    def _is_template_ref(self, name: str) -> bool:
        """Whether `ref="name"` fills the variable of that name."""
        asked_for = re.compile(rb"[tT]emplateRef\b[^(]*\(\s*.%s\W" % re.escape(name.encode()))
        is_variable = self._is_set_up(name) or name in self.options.set_up
        return is_variable and not asked_for.search(self.unit.source.data)

    def _script_name(self, node: Node) -> e.Expr:
        text, name = self.text(node), super().lower_value(node)
        if any(text in scope.names for scope in self._lexical_scopes(node)):
            return name
        if text in _REACTIVITY:
            return self.standing_for(name, e.Member(e.Import("vue", self.unit), text, e.VALUE))
        return e.Computed(partial(auto_imported, text, self.unit))

    def _lexical_scopes(self, node: Node) -> list[Scope]:
        return [s for s in self.unit.scope_at(node.start_byte).outwards() if s.kind != "class"]

    def _macro(self, call: Node) -> e.Expr:
        match self.text(first_part(call)):
            case "defineProps" | "withDefaults":
                return self.options.props
            case "defineModel":
                written = [*map(self.type, parts(call.child_by_field_name("type_arguments")))]
                ref = e.Member(e.Import("vue", self.unit), "ref", e.VALUE)
                return e.Call(ref, [None], type_arguments=written[:1])
        return None

    def _forward_shorthands(self, scope: Scope) -> None:
        """A rename finds the variable of `{ active }` or `:active` by looking up that very word."""
        data = self.unit.source.data
        words = {key.decode() for key in _SHORTHAND_KEY.findall(data, scope.start, scope.end)}
        shorthands = (piece for piece in self.markup.pieces if piece.kind == "shorthand")
        words.update(self.unit.source.between(piece.start, piece.end) for piece in shorthands)
        for word in sorted(words):
            self.forward(scope, word, self._of_component(camel_case(word)))


def _unwrapped(name: e.Expr, resolver: Resolver) -> Value:
    """What a name gives in a template, which reads through a ref."""
    return union([_content(value, resolver) for value in options(resolver.evaluate(name))])


def _content(value: Value, resolver: Resolver) -> Value:
    if isinstance(value, External) and value.name.endswith("Ref"):
        return None
    lineage = resolver.classes.lineage(value.of) if isinstance(value, Instance) else ()
    is_named_so = any(owner.unit.is_library and owner.name.endswith("Ref") for owner in lineage)
    # Vue marks its refs with this member, which the types that libraries derive from them keep.
    if is_named_so or resolver.names.member(value, "[RefSymbol]", e.VALUE).found:
        return resolver.value_of(resolver.names.member(value, "value", e.VALUE))
    return value
