"""Joins what a header declares to its definition, which stands for both."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from kodine.index.languages.c import SUFFIXES, is_header
from kodine.index.languages.c.binder import CONSTRUCTOR, inner_node
from kodine.index.languages.c.declarators import parameter_list, take_apart
from kodine.index.languages.c.facts import is_macro
from kodine.index.languages.c.includes import seen_from
from kodine.index.languages.c.macros.expansion import Expanded
from kodine.index.languages.c.macros.uses import declared_in_sight
from kodine.index.resolver.namespaces import definitions_of, in_namespace, nearest, outside_classes
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Instance
from kodine.index.syntax.binder import part_of_type
from kodine.index.syntax.declarations import CALLABLE_KINDS, PRIVATE, Declaration
from kodine.index.syntax.syntax_facts import syntax_fact

_INSIGNIFICANT = re.compile(r"\w+\s*::|\b(?:struct|class|enum|typename|register)\b|\s+")


@syntax_fact(False, kinds=(*CALLABLE_KINDS, "variable"))
def is_forward(declaration: Declaration) -> bool:
    """A prototype, or an `extern` variable. In a header, a macro may stand for that word."""
    node = inner_node(declaration)
    if declaration.kind in CALLABLE_KINDS:
        return node.type in ("declaration", "field_declaration")
    if node.type != "declaration" or part_of_type(node, "init_declarator") is not None:
        return False
    is_shared = declaration.unit.path.endswith(".h") and not declaration.traits & PRIVATE
    return node.children[0].text == b"extern" or (is_shared and declaration.receiver is None)


def function_declarator(function: Declaration) -> Node | None:
    for part in inner_node(function).children_by_field_name("declarator"):
        if part.start_byte <= function.offset < part.end_byte:
            return take_apart(part).function
    return None


@syntax_fact(False, kinds=CALLABLE_KINDS)
def is_const(method: Declaration) -> bool:
    return part_of_type(function_declarator(method), "type_qualifier") is not None


@syntax_fact((False, ()), kinds=CALLABLE_KINDS)
def spelling(function: Declaration) -> tuple[bool, tuple[str, ...]]:
    """What tells it from its overloads, as it is written."""
    source, types = function.unit.source, []
    for parameter in parameter_list(function_declarator(function)):
        part = parameter.child_by_field_name("declarator")
        name, end = take_apart(part).name, part_of_type(parameter, "=")
        stop = end.start_byte if end else parameter.end_byte
        text = source.between(parameter.start_byte, name.start_byte if name else stop)
        text = re.sub(
            r"/\*.*?\*/", "", text + (source.between(name.end_byte, stop) if name else "")
        )
        if not re.search(r"[*&\[<(]", text):
            text = re.sub(r"\bconst\b", "", text)
        types.append(_INSIGNIFICANT.sub("", text))
    return is_const(function), tuple(types)


def symbols_of(key: tuple[Declaration, Resolver]) -> Sequence[Declaration]:
    declaration, resolver = key
    name = declaration.name
    if isinstance(declaration, Expanded):
        return _expanded_symbols(declaration, resolver)
    if declaration.kind == "namespace":
        named = in_namespace(resolver.project, declaration.container, name, SUFFIXES)
        return [d for d in named if d.kind == "namespace"] or [declaration]
    if declaration.kind == "type":
        # In `typedef struct node node`, one name has one meaning.
        meant = resolver.evaluate(declaration.alias)
        is_tag = isinstance(meant, Instance) and meant.of.name == name
        is_typedef = declaration.node_type == "type_definition"
        if isinstance(meant, Instance) and is_tag and is_typedef and not meant.of.unit.is_stub:
            return [meant.of]
    elif declaration.kind == "variable" and declaration.receiver is not None:
        owner = resolver.classes.owner_of(declaration)
        if owner is not None and owner.kind == "class":
            return resolver.classes.declared_in(owner, name)[:1] or [declaration]
    elif declaration.kind == "variable" and (function := _declared_by_typedef(declaration)):
        return resolver.symbols(function)
    elif is_forward(declaration):
        return _definitions(declaration, resolver) or _first_declaration(declaration, resolver)
    return [declaration.symbol]


def _declared_by_typedef(variable: Declaration) -> Declaration | None:
    """`static handler_fn quit;` is a prototype if the file has a function of that name."""
    named = () if is_macro(variable) else variable.parent.names.get(variable.name, ())
    functions = (found for found in named if found.kind == "function" and not is_macro(found))
    return next(functions, None)


def _expanded_symbols(made: Expanded, resolver: Resolver) -> Sequence[Declaration]:
    """What a macro declares is the same as a declaration that is written out, if there is one."""
    project = resolver.project
    if made.kind in (*CALLABLE_KINDS, "variable") and (others := _namesakes(made, resolver)):
        if made.kind in CALLABLE_KINDS:
            others = (
                _same_function(made, others)
                if made.owner or not made.unit.path.endswith((".c", ".h"))
                else others
            )
        if others:
            own = [other for other in others if other.unit is made.unit]
            return resolver.symbols((own or nearest(others, made.unit.path))[0])
    written = made.unit.declaration_at(made.offset)
    if written is not None and written.name == made.name:
        return resolver.symbols(written)
    if (
        made.kind in ("function", "variable")
        and made.owner is None
        and made.parent.kind == "module"
    ):
        # One macro declares it in a header, and another defines it.
        same = declared_in_sight(project, made.unit.path, made.name)
        made = next(
            (
                d
                for d in same
                if isinstance(d, Expanded)
                and d.kind == made.kind
                and d.container == made.container
                and spelling(d) == spelling(made)
            ),
            made,
        )
    # No summary has it, so references to it hold its offset.
    project.files.consult("text", made.unit.path)
    return [made]


def _namesakes(forward: Declaration, resolver: Resolver) -> list[Declaration]:
    """Those outside any class that may declare the same thing, whatever their parameters."""
    project, tail = resolver.project, forward.container.rpartition(".")[2]
    named = definitions_of(project, forward.name, SUFFIXES)
    paths = {s.path for s in named if s.definition.container.rpartition(".")[2] == tail}
    found = [
        other
        for path in sorted(paths)
        for other in outside_classes(project.unit(path), forward.name)
        if other.space == forward.space and not is_macro(other)
    ]
    if forward.owner is not None:
        owner = forward.owner.symbol
        return [d for d in found if d.receiver and resolver.classes.owner_of(d) is owner]
    found = [d for d in found if d.container == forward.container]
    if forward.traits & PRIVATE and not is_header(forward.unit.path):
        return [d for d in found if d.unit.path in seen_from(forward.unit.path, project)]
    return [d for d in found if d.unit is forward.unit or not (d.traits ^ forward.traits) & PRIVATE]


def _definitions(forward: Declaration, resolver: Resolver) -> list[Declaration]:
    found = [d for d in _namesakes(forward, resolver) if not is_forward(d)]
    if forward.kind in CALLABLE_KINDS:
        found = _same_function(forward, found)
    if len(found) > 1:
        path, project = forward.unit.path, resolver.project
        including = [d for d in found if path in seen_from(d.unit.path, project)]
        found = [d for d in found if d.unit is forward.unit] or including or nearest(found, path)
    return list(dict.fromkeys(definition.symbol for definition in found))


def _same_function(forward: Declaration, others: list[Declaration]) -> list[Declaration]:
    own = spelling(forward)
    if same := [d for d in others if d.unit.path.endswith(".c") or spelling(d) == own]:
        return same
    # The types may be spelled differently. What matches no overload of this one is left.
    stored = CONSTRUCTOR if forward.kind == "constructor" else forward.name
    rivals = [d for d in forward.parent.names.get(stored, ()) if d.kind in CALLABLE_KINDS]
    taken = {spelling(rival) for rival in rivals if is_forward(rival) or rival.owner}
    return [
        other
        for other in others
        if (written := spelling(other)) not in taken
        if written[0] == own[0] and len(written[1]) == len(own[1])
    ]


def _first_declaration(forward: Declaration, resolver: Resolver) -> list[Declaration]:
    """For what is defined outside the project, or by a macro."""
    if forward.owner is not None:
        return [forward]
    same = [
        other
        for other in _namesakes(forward, resolver)
        if is_forward(other) and (other.kind == "variable" or spelling(other) == spelling(forward))
    ]
    return same[:1] or [forward]
