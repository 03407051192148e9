"""What an identifier refers to, and which type is wanted where a value stands."""

from __future__ import annotations

from functools import partial

from tree_sitter import Node

from kodine.index.languages.typescript.frameworks.base import element_props
from kodine.index.languages.typescript.lowering import WRAPPERS, Lowering
from kodine.index.languages.typescript.types import operators as o
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.expressions import ANY, VALUE
from kodine.index.syntax.unit import SourceUnit

_JSX_TAGS = ("jsx_opening_element", "jsx_self_closing_element", "jsx_closing_element")
_KEEP_THEIR_ITEMS = ("concat", "filter", "reverse", "slice", "sort", "toSorted")
_CONSTANTS = ("string", "number", "true", "false")
_KINDS = ("type", "kind", "status")
"""Only under these keys is a name worked out to see if it stands for a constant."""
_NAMES = ("identifier", "shorthand_property_identifier", "member_expression")
_MAX_CONSTANTS = 12
_TYPED = (
    "variable_declarator",
    "public_field_definition",
    "required_parameter",
    "optional_parameter",
)


class UseLowering(Lowering):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self._renderings: dict[int, e.Call] = {}
        self._constants: dict[int, dict[str, e.Expr]] = {}
        self._contexts: dict[tuple[int, object], e.Expr] = {}
        self._horizon: Declaration | None = None
        """The function or object literal for which `context` is being asked."""

    def use(self, node: Node) -> e.Use | None:
        parent = node.parent
        if parent is None:
            return None
        if self.import_type(node):
            return None
        is_first, whole = node == first_part(parent), node
        match parent.type:
            case "import_specifier" | "export_specifier":
                declaration = self.unit.declaration_at(parts(parent)[-1].start_byte)
                return e.Use(declaration.value, is_import=True) if declaration else None
            case "export_statement":
                return e.Use(self.name(node, ANY), is_import=True)
            case "nested_type_identifier" | "nested_identifier":
                return e.Use(self.type_name(node if is_first else parent))
            case "pair_pattern" if is_first:
                return e.Use(e.Member(self.destructured(parent.parent), self.text(node), VALUE))
            case "jsx_attribute":
                return e.Use(self._prop(parent.parent, self.text(node), "", None))
            case "member_expression" if not is_first and _is_import_type(parent):
                return e.Use(self.type_name(parent))
            case "member_expression" if not is_first:
                whole, parent = parent, parent.parent or parent
            case "index_signature":
                return None
        if node.type == "type_identifier":
            return e.Use(self.type_name(node))
        if whole.type.endswith("property_identifier") and not whole.type.startswith("shorthand"):
            return None
        if node.type == "shorthand_property_identifier_pattern":
            return e.Use(self.name(node, VALUE))
        while parent.type in ("non_null_expression", "parenthesized_expression") and parent.parent:
            whole, parent = parent, parent.parent
        if parent.type in _JSX_TAGS:
            if whole == node and self.text(node)[:1].islower():
                return None
            call = None if parent.type == "jsx_closing_element" else self._rendering(parent)
            return e.Use(self.value(whole), call)
        if parent.type in ("call_expression", "new_expression") and whole == first_part(parent):
            call = self.call(parent)
            if node.type == "super" and call:
                return e.Use(call.callee, call)
            return e.Use(self.value(whole), call)
        return None if node.type == "super" else e.Use(self.value(whole))

    def destructured(self, pattern: Node | None) -> e.Expr:
        """The value that a pattern takes apart."""
        return None

    def later_context(self, node: Node, horizon: Declaration | None = None) -> e.Expr:
        """Like `context`, and always the same object, so that the resolver works on it once."""
        if (key := (node.id, horizon)) not in self._contexts:
            self._contexts[key] = e.Lazy(partial(self._kept_context, node, horizon))
        return self._contexts[key]

    def _kept_context(self, node: Node, horizon: Declaration | None) -> e.Expr:
        if (key := (-node.id, horizon)) not in self._contexts:
            outer, self._horizon = self._horizon, horizon
            try:
                self._contexts[key] = self.context(node)
            finally:
                self._horizon = outer
        return self._contexts[key]

    def context(self, node: Node) -> e.Expr:
        """The type that is wanted where a value stands."""
        parent, horizon = node.parent, self._horizon
        if parent is None:
            return None
        match parent.type:
            case "arguments" if parent.parent and (call := self.call(parent.parent)):
                place = parts(parent).index(node)
                return o.Wanted(call, place, horizon, self.later_context(parent.parent))
            case "template_substitution" if template := parent.parent:
                if call := self.call(template.parent):
                    holes = [part for part in parts(template) if part.type == parent.type]
                    return o.Wanted(call, 1 + holes.index(parent), horizon, None)
            case "type_assertion":
                return self.type(first_part(first_part(parent)))
            case _ if parent.type in _TYPED:
                return self.type(parent.child_by_field_name("type")) or self.documented_type(parent)
            case "assignment_expression" | "augmented_assignment_expression":
                return self.documented_type(parent) or self.value(
                    parent.child_by_field_name("left")
                )
            case "as_expression" | "satisfies_expression" if len(parts(parent)) > 1:
                return self.type(parts(parent)[-1])
            case "pair" | "object":
                entry = parent if parent.type == "pair" else node
                name = self.text(
                    entry.child_by_field_name("key") or entry.child_by_field_name("name")
                )
                return self.filled_member(entry.parent, name.strip("'\""), horizon)
            case "spread_element" if parent.parent and parent.parent.type in ("object", "array"):
                return self.context(parent.parent)
            case "spread_element" if parent.parent and (tag := parent.parent.parent):
                if tag.type in _JSX_TAGS:
                    wanted = o.Wanted(self._rendering(tag), o.SPREAD, horizon, None)
                    return self._element_props(tag) or wanted
            case "jsx_attribute":
                name = self.text(first_part(parent))
                return self._prop(parent.parent, name, name, horizon)
            case "jsx_element":
                return self._prop(first_part(parent), "children", "children", horizon)
            case "array":
                items = self.context(parent)
                return e.Item(items, parts(parent).index(node), o.element(items))
            case "member_expression" if node.type == "array" and parent.parent:
                keeps_items = self.text(parts(parent)[-1]) in _KEEP_THEIR_ITEMS
                return self.context(parent.parent) if keeps_items else None
            case "return_statement" | "arrow_function" | "yield_expression":
                return self._result_context(node, is_yielded=parent.type == "yield_expression")
            case "parenthesized_expression" if cast := self.documented_type(parent):
                return cast
            case "ternary_expression" | "binary_expression" | "as_expression" | "await_expression":
                return self.context(parent)
        return self.context(parent) if parent.type in WRAPPERS else None

    def _result_context(self, node: Node, is_yielded: bool) -> e.Expr:
        function = self.unit.scope_at(node.start_byte - 1).nearest("function")
        if function is None:
            return None
        result = function.type or e.SignaturePart(function.value)
        if is_yielded:
            return o.element(result)
        if self.text(node.child_by_field_name("constructor")) == "Promise":
            return e.Builtin("Promise", [o.awaited(result)])
        return o.awaited(result)

    def filled_member(self, literal: Node | None, name: str, horizon: Declaration | None) -> e.Expr:
        """The member of the wanted type that a key of an object literal fills."""
        if literal is None:
            return None
        wanted = self.later_context(literal, horizon)
        return e.Member(o.Filled(wanted, self._constants_in(literal), name), name, VALUE)

    def _constants_in(self, holder: Node) -> dict[str, e.Expr]:
        """The keys or attributes whose values may tell the options of a union apart."""
        if holder.id not in self._constants:
            found = self._constants[holder.id] = {}
            for entry in parts(holder)[:_MAX_CONSTANTS]:
                name, *rest = parts(entry) if entry.type in ("pair", "jsx_attribute") else [entry]
                value = rest[0] if rest else None
                value = first_part(value) if value and value.type == "jsx_expression" else value
                value = entry if entry.type == "shorthand_property_identifier" else value
                if entry.type == "jsx_attribute" and not rest:
                    found[self.text(name)] = o.Constant("true", "Boolean")
                elif value is not None and (
                    value.type in _CONSTANTS or (value.type in _NAMES and self.text(name) in _KINDS)
                ):
                    found[self.text(name)] = self.later_value(value)
        return self._constants[holder.id]

    def _prop(self, tag: Node | None, name: str, place: str, horizon: Declaration | None) -> e.Expr:
        """The prop that an attribute fills. Nothing is inferred from the attribute `place`."""
        if tag is None or tag.child_by_field_name("name") is None:
            return None
        if props := self._element_props(tag):
            return e.Member(props, name, VALUE)
        if (key := (tag.id, (place, horizon))) not in self._contexts:
            self._contexts[key] = o.Wanted(self._rendering(tag), place, horizon, None)
        return e.Member(o.Filled(self._contexts[key], self._constants_in(tag), name), name, VALUE)

    def _element_props(self, tag: Node) -> e.Expr:
        """The props of a built-in element, such as `input`. None for a component."""
        name = tag.child_by_field_name("name")
        if name is None or name.type == "member_expression" or not self.text(name)[:1].islower():
            return None
        return e.Computed(partial(element_props, self.text(name), self.unit))

    def _rendering(self, tag: Node) -> e.Call:
        """A JSX element is a call of its component, with its attributes as keywords."""
        if tag.id not in self._renderings:
            attributes: dict[str, e.Expr] = {}
            for attribute in tag.children_by_field_name("attribute"):
                name, value = first_part(attribute), next(iter(parts(attribute)[1:]), None)
                if attribute.type == "jsx_attribute":
                    attributes[self.text(name)] = self.later_value(value) or o.Constant(
                        "true", "Boolean"
                    )
                else:
                    attributes[f"{o.SPREAD}{len(attributes)}"] = self.later_value(first_part(name))
            component = self.value(tag.child_by_field_name("name"))
            explicit = [*map(self.type, parts(tag.child_by_field_name("type_arguments")))]
            self._renderings[tag.id] = e.Call(
                component, (), attributes, explicit, is_incomplete=True
            )
        return self._renderings[tag.id]


def _is_import_type(member: Node) -> bool:
    """Whether it is `import("a").B` where a type stands, which the grammar reads as a value."""
    callee, holder = first_part(first_part(member)), member.parent
    return bool(callee and callee.type == "import" and holder and "type" in holder.type)
