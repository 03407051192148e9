"""Declarations that share a keyword or a numbering, such as those in Go's `const ( ... )`."""

import re
from textwrap import dedent
from typing import NamedTuple

from tree_sitter import Node

from kodine.errors import ToolError
from kodine.index.syntax.parsing import parse_tree
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.text import some

_GO_GROUPS = ("const_declaration", "var_declaration", "type_declaration")
_SCRIPT_GROUPS = ("lexical_declaration", "variable_declaration")
_NUMBERED_MEMBERS = ("enumerator", "enum_member_declaration", "property_identifier")
_KEYWORD = re.compile(r"(?:export\s+)?(const|var|let|type|func|function|class|import)\s+(\()?")
_IOTA = re.compile(r"\biota\b")


class _Value(NamedTuple):
    """What decides the value of a Go constant."""

    expression: str
    """With its type. It is empty if the constant has none, and none to repeat."""
    iota: int | None


def group_of(member: Node, unit: SourceUnit) -> Node | None:
    """The statement whose keyword this member shares with others, if there is one."""
    group = member.parent
    if group is not None and group.type == "var_spec_list":
        group = group.parent
    if group is None:
        return None
    if unit.syntax.language.name == "Go":
        return group if group.type in _GO_GROUPS else None
    is_shared = member.type == "variable_declarator" and group.type in _SCRIPT_GROUPS
    return group if is_shared and group.children[0].type in ("const", "let", "var") else None


def as_members(content: str, group: Node, unit: SourceUnit) -> str | None:
    """The content without the group's keyword. None if it cannot be part of the group."""
    source = dedent(content.replace("\r\n", "\n")).encode()
    data, tree = parse_tree(unit.syntax.language, unit.path, source)
    is_go = group.type in _GO_GROUPS
    statements = [node for node in tree.root_node.named_children if not node.is_extra]
    for statement in reversed(statements):
        start, end = statement.byte_range
        text = data[start:end].decode()
        if (keyword := _KEYWORD.match(text)) is None:
            continue
        is_same = keyword[1] == group.children[0].type and not keyword[2]
        if not is_same or (len(statements) > 1 and not is_go):
            return None
        data = data[:start] + text[keyword.end() :].removesuffix(";").encode() + data[end:]
    return data.decode()


def gives_later_values(member: Node, unit: SourceUnit) -> bool:
    """Whether other Go constants would change, or lose their values, without this one."""
    if member.type != "const_spec" or member.parent is None:
        return False
    specs = _specs(member.parent)
    before = _values(specs, unit)
    after = _values([spec for spec in specs if spec != member], unit)
    return any(before[name] != value for name, value in after.items())


def changed_values_note(member: Node, unit: SourceUnit, edited: SourceUnit) -> str:
    """Names the other Go constants that the edit changes. Raises ToolError if one has no value."""
    group = member.parent
    if member.type != "const_spec" or group is None:
        return ""
    keyword = edited.root.descendant_for_byte_range(*group.children[0].byte_range)
    if keyword is None or keyword.parent is None:
        return ""
    before, after = _values(_specs(group), unit), _values(_specs(keyword.parent), edited)
    if missing := [name for name, value in after.items() if not value.expression]:
        raise ToolError(
            f"{some(missing)} would have no value, so nothing was changed. "
            "The first constant of a group needs one."
        )
    own = _values([member], unit)
    changed = [n for n, value in after.items() if n not in own and before.get(n, value) != value]
    return f"This changes the value of {some(changed)}." if changed else ""


def renumbering_note(following: Node | None, unit: SourceUnit) -> str:
    """Warns if the enum member after an added or deleted one takes its number from its place."""
    while following is not None and following.is_extra:
        following = following.next_named_sibling
    if following is None or following.type not in _NUMBERED_MEMBERS:
        return ""
    is_in_enum = following.parent is not None and following.parent.type.startswith("enum")
    if not is_in_enum or any(child.type == "=" for child in following.children):
        return ""
    name = unit.source.text(following.child_by_field_name("name") or following)
    return f"`{name}` has no value of its own, so the numbers from there on may change."


def _specs(group: Node) -> list[Node]:
    return [child for child in group.named_children if child.type == "const_spec"]


def _values(specs: list[Node], unit: SourceUnit) -> dict[str, _Value]:
    """By name. A constant with no expression repeats the one above it."""
    values, expression = {}, ""
    for place, spec in enumerate(specs):
        names = spec.children_by_field_name("name")
        if names and (value := spec.child_by_field_name("value")):
            expression = "".join(unit.source.between(names[-1].end_byte, value.end_byte).split())
        for name in names:
            if name.is_named and unit.source.text(name) != "_":
                iota = place if _IOTA.search(expression) else None
                values[unit.source.text(name)] = _Value(expression, iota)
    return values
