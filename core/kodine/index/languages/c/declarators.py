"""Takes apart declarators, such as `*name[2]`, and qualified names."""

from typing import NamedTuple

from tree_sitter import Node

from kodine.index.syntax.binder import part_of_type, parts
from kodine.index.syntax.scoped_binder import is_field

QUALIFIED = ("qualified_identifier", "nested_namespace_specifier")
TEMPLATES = ("template_type", "template_function", "template_method", "dependent_name")
PARAMETERS = (
    "parameter_declaration",
    "optional_parameter_declaration",
    "variadic_parameter_declaration",
)


class Declarator(NamedTuple):
    name: Node | None
    """With its qualifiers."""
    layers: list[Node]
    """The pointers, arrays and parameter lists, in the order that they apply to the type."""

    @property
    def function(self) -> Node | None:
        """None for a variable, even one that points to a function."""
        is_function = self.layers and self.layers[-1].type.endswith("function_declarator")
        return self.layers[-1] if is_function else None


def take_apart(node: Node | None) -> Declarator:
    layers = []
    while node is not None and node.type.endswith("declarator"):
        if node.type == "structured_binding_declarator":
            break
        if any(word in node.type for word in ("pointer", "array", "function")):
            layers.append(node)
            node = node.child_by_field_name("declarator")
        else:
            inner = [p for p in parts(node) if not p.type.startswith(("attribute_", "ms_"))]
            node = node.child_by_field_name("declarator") or next(iter(inner), None)
    if node is not None and (cast := last_name(node)).type == "operator_cast":
        layers += take_apart(cast.child_by_field_name("declarator")).layers
    return Declarator(node, layers)


def last_name(node: Node) -> Node:
    """The `c` of `a::b<T>::c<U>`."""
    while node.type in (*QUALIFIED, *TEMPLATES) and parts(node):
        node = node.child_by_field_name("name") or parts(node)[-1]
    return node


def with_arguments(name: Node) -> Node:
    while name.parent is not None and name.parent.type in TEMPLATES:
        name = name.parent
    return name


def qualifiers(name: Node) -> tuple[list[Node], Node]:
    """The scopes that are written before a name, and all that ends with it or goes on after."""
    scopes: list[Node] = []
    node = with_arguments(name)
    while node.parent is not None and node.parent.type in QUALIFIED:
        first = parts(node.parent)[0]
        if first != node:
            scopes.insert(0, first)
        node = node.parent
    return scopes, node


def is_qualifier(name: Node) -> bool:
    return name.type == "namespace_identifier" or is_field(with_arguments(name), "scope")


def parameter_list(function: Node | None) -> list[Node]:
    listed = function and function.child_by_field_name("parameters")
    found = [p for p in parts(listed) if p.type in PARAMETERS or p.type == "identifier"]
    is_void = len(found) == 1 and found[0].text == b"void"
    return [] if is_void else found


def are_arguments(function: Node | None) -> bool:
    """In a body, `T x(a, b);` is parsed as a function whose parameters have no names."""
    listed = parameter_list(function)
    return bool(listed) and all(
        not part_of_type(p, "primitive_type", "sized_type_specifier", "type_qualifier")
        and take_apart(p.child_by_field_name("declarator")).name is None
        for p in listed
    )
