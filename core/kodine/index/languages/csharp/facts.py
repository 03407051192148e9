"""What the rules of C# read from the syntax of other files."""

import re

from kodine.index.languages.csharp.binder import CSharpBinder, modifiers
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import CLASS_KINDS, Declaration
from kodine.index.syntax.expressions import Expr, Site
from kodine.index.syntax.scoped_binder import node_at
from kodine.index.syntax.syntax_facts import syntax_fact

_MEMBER_KINDS = ("method", "field")
GLOBAL_USING = re.compile(r"^\s*global\s+using\b", re.MULTILINE)
_SELECTED = re.compile(rb"\w+\s*\.\s*(\w+)")


@syntax_fact(0, kinds=(*CLASS_KINDS, "type", "method", "function"))
def arity(declaration: Declaration) -> int:
    return len(parts(part_of_type(declaration.node, "type_parameter_list")))


@syntax_fact(False, kinds=(*CLASS_KINDS, "method"))
def is_partial(declaration: Declaration) -> bool:
    return "partial" in modifiers(declaration.node)


@syntax_fact(False, kinds=("method",))
def has_body(method: Declaration) -> bool:
    return method.node.child_by_field_name("body") is not None


@syntax_fact(False, kinds=_MEMBER_KINDS)
def says_override(member: Declaration) -> bool:
    return "override" in modifiers(member.node)


@syntax_fact("", kinds=_MEMBER_KINDS)
def explicit_interface(member: Declaration) -> str:
    """The `I` of `void I.Run()`."""
    written = first_part(part_of_type(member.node, "explicit_interface_specifier"))
    return member.unit.source.text(written).partition("<")[0].rpartition(".")[2]


@syntax_fact(None, kinds=_MEMBER_KINDS)
def extension_of(member: Declaration) -> tuple[Expr, int] | None:
    """The type that a member extends, and how many of its parameters stand for the receiver."""
    block = member.node.parent and member.node.parent.parent
    if block is not None and block.type == "extension_declaration":
        receiver = part_of_type(block, "receiver_parameter")
        return member.unit.binder.later_type(receiver and receiver.child_by_field_name("type")), 0
    first = first_part(member.node.child_by_field_name("parameters"))
    if first is not None and "this" in modifiers(first) and member.opened().parameters:
        return member.parameters[0].type, 1
    return None


@syntax_fact("", kinds=("import",))
def aliased_name(alias: Declaration) -> str:
    return alias.unit.source.text(parts(alias.node)[-1])


@syntax_fact(False, kinds=("module",))
def has_global_using(module: Declaration) -> bool:
    return GLOBAL_USING.search(module.unit.source.data.decode()) is not None


@syntax_fact([], kinds=("module",))
def global_usings(module: Declaration) -> list[str]:
    binder = module.unit.binder
    assert isinstance(binder, CSharpBinder)
    return binder.global_usings


@syntax_fact(False)
def is_attribute(site: Site) -> bool:
    holder = node_at(site).parent if site.call is not None else None
    while holder is not None and holder.type in ("qualified_name", "generic_name"):
        holder = holder.parent
    return holder is not None and holder.type == "attribute"


@syntax_fact(False)
def is_in_using(site: Site) -> bool:
    statement = site.unit.root.first_child_for_byte(site.offset)
    if statement is None or statement.type != "using_directive":
        return False
    node = node_at(site)
    while node.type in ("identifier", "qualified_name") and node.parent is not None:
        node = node.parent
    return node == statement


@syntax_fact("")
def selected_member(site: Site) -> str:
    """The `Red` of `Color.Red`."""
    selected = _SELECTED.match(site.unit.source.data, site.offset)
    return selected[1].decode() if selected else ""


OF_DECLARATIONS = (
    *(arity, is_partial, has_body, says_override, explicit_interface, extension_of),
    *(aliased_name, has_global_using, global_usings),
)
OF_SITES = (is_attribute, is_in_using, selected_member)
