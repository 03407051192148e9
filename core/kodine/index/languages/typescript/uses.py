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
        self._contexts: dict[tuple[int, object], e.Expr] = {}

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
                return e.Use(e.Member(self._props(parent.parent, "", None), self.text(node), VALUE))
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
            self._contexts[key] = self.context(node, horizon)
        return self._contexts[key]

    def context(self, node: Node, horizon: Declaration | None = None) -> e.Expr:
        """The type that is wanted where a value stands.

        `horizon` is the function or object literal that asks, and may lie inside the value.
        """
        parent = node.parent
        if parent is None:
            return None
        outer = partial(self.context, horizon=horizon)
        match parent.type:
            case "arguments" if parent.parent and (call := self.call(parent.parent)):
                place = parts(parent).index(node)
                return o.Wanted(call, place, horizon, self.later_context(parent.parent))
            case _ if parent.type in _TYPED:
                return self.type(parent.child_by_field_name("type")) or self.documented_type(parent)
            case "assignment_expression":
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
                return outer(parent.parent)
            case "jsx_attribute":
                name = self.text(first_part(parent))
                return e.Member(self._props(parent.parent, name, horizon), name, VALUE)
            case "jsx_element":
                return e.Member(
                    self._props(first_part(parent), "children", horizon), "children", VALUE
                )
            case "array":
                items = outer(parent)
                return e.Item(items, parts(parent).index(node), o.element(items))
            case "member_expression" if node.type == "array" and parent.parent:
                keeps_items = self.text(parts(parent)[-1]) in _KEEP_THEIR_ITEMS
                return outer(parent.parent) if keeps_items else None
            case "return_statement" | "arrow_function":
                function = self.unit.scope_at(node.start_byte - 1).nearest("function")
                if function is None:
                    return None
                return o.awaited(function.type or e.SignaturePart(function.value))
            case "parenthesized_expression" if cast := self.documented_type(parent):
                return cast
            case "ternary_expression" | "binary_expression" | "as_expression" | "await_expression":
                return outer(parent)
        return outer(parent) if parent.type in WRAPPERS else None

    def filled_member(self, literal: Node | None, name: str, horizon: Declaration | None) -> e.Expr:
        """The member of the wanted type that a key of an object literal fills."""
        if literal is None:
            return None
        wanted = self.later_context(literal, horizon)
        owner = self._anonymous.get(literal.id)
        return e.Member(o.Filled(wanted, owner, name) if owner else wanted, name, VALUE)

    def _props(self, tag: Node | None, attribute: str, horizon: Declaration | None) -> e.Expr:
        name = tag and tag.child_by_field_name("name")
        if tag is None or name is None:
            return None
        if name.type != "member_expression" and self.text(name)[:1].islower():
            return e.Computed(partial(element_props, self.text(name), self.unit))
        if (key := (tag.id, (attribute, horizon))) not in self._contexts:
            self._contexts[key] = o.Wanted(self._rendering(tag), attribute, horizon, None)
        return self._contexts[key]

    def _rendering(self, tag: Node) -> e.Call:
        """A JSX element is a call of its component, with its attributes as keywords."""
        if tag.id not in self._renderings:
            attributes: dict[str, e.Expr] = {}
            for attribute in tag.children_by_field_name("attribute"):
                name, value = first_part(attribute), next(iter(parts(attribute)[1:]), None)
                if attribute.type == "jsx_attribute":
                    attributes[self.text(name)] = self.later_value(value)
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
