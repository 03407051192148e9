"""One step of a change's reach: the code that runs a symbol, by its name or without it.

Missing a test costs more than running one too many, so every doubt counts as a use.
"""

import re
from collections.abc import Iterator

from kodine.index.insight import suites
from kodine.index.insight.differences import is_loop_variable
from kodine.index.navigation.answers import Reference
from kodine.index.navigation.navigator import Navigator
from kodine.index.syntax.declarations import (
    ABSTRACT,
    ASSIGNED,
    CALLABLE_KINDS,
    DECORATED,
    OVERLOAD,
    PRIVATE,
    PROPERTY,
    STATIC,
    Declaration,
)
from kodine.index.syntax.unit import Unit

_CALLED_BY_THE_LANGUAGE = re.compile(r"__\w+__|operator\W.*|~\w+|init")
# The fixed start of a name that is put together at run time: "visit_" + kind, f"_do_{verb}".
_NAME_PREFIX = re.compile(rb"""["'`](\w{2,}?)(?:["'`]\s*\+|%s|\$?\{)""")
_ONLY_AS_A_PROGRAM = re.compile(r"if\W+(?:__name__\s*==|require\.main\s*==|import\.meta\.main)")
_ANNOTATIONS = ("type", "type_annotation")


def holders(unit: Unit, offset: int) -> list[Declaration]:
    """The function, field or variable whose code is at `offset`, else its class or its file."""
    found = [unit.module]
    for scope in reversed(list(unit.scope_at(offset).outwards())):
        owner = scope.owner
        if scope.kind == "function" or (owner is not None and not owner.name):
            found = [owner] if owner is not None and owner.is_listed else found
            break
        if scope.kind != "block":
            members = (member for same in scope.names.values() for member in same)
            found = [member for member in members if _holds(member, offset)] or found
    if found == [unit.module] and _runs_only_as_a_program(unit, offset):
        return []
    return [holder.symbol for holder in found]


def container(navigator: Navigator, symbol: Declaration) -> Declaration:
    return navigator.resolver(symbol.unit).classes.owner_of(symbol) or symbol.unit.module


def receiver_class(navigator: Navigator, symbol: Declaration) -> Declaration | None:
    """The class that must have an instance for this method to run."""
    if symbol.kind != "method" or symbol.traits & (STATIC | DECORATED) or is_nameless_call(symbol):
        return None
    owner = navigator.resolver(symbol.unit).classes.owner_of(symbol)
    return owner if owner is not None and owner.name and owner.kind == "class" else None


def is_nameless_call(symbol: Declaration) -> bool:
    """Whether the language runs it unnamed, as it does a constructor or an operator."""
    if symbol.kind in CALLABLE_KINDS:
        return symbol.kind == "constructor" or bool(_CALLED_BY_THE_LANGUAGE.fullmatch(symbol.name))
    return symbol.kind == "field" and symbol.name.startswith("__") and symbol.name.endswith("__")


def may_run_unnamed(navigator: Navigator, symbol: Declaration, uses: list[Reference]) -> bool:
    """Whether a library, a decorator or a computed name may reach it, besides these uses."""
    classes = navigator.resolver(symbol.unit).classes
    owner = classes.owner_of(symbol)
    is_decorated = symbol.traits & DECORATED and not symbol.traits & (
        PROPERTY | ABSTRACT | OVERLOAD
    )
    lineage = classes.lineage(owner) if owner else []
    if any(_may_be_spelled_out(navigator, symbol.name, s.unit) for s in (symbol, *lineage)):
        return True
    if owner is None:
        is_registered = is_decorated or (symbol.bases and symbol.unit.rules.open_classes)
        is_loaded = suites.is_test_code(symbol.unit) and symbol.kind != "class"
        return not uses and bool(
            is_loaded or (is_registered and not suites.is_test_code(symbol.unit))
        )
    if symbol.kind not in CALLABLE_KINDS or is_decorated or not uses:
        return not symbol.traits & ASSIGNED
    if any(base.unit.is_library for base in classes.overridden(symbol)):
        return True
    return not symbol.traits & (PRIVATE | STATIC) and classes.has_unseen_ancestor(owner)


def is_use(unit: Unit, use: Reference) -> bool:
    """False for prose, for a path, and for an annotation that nothing reads at run time."""
    if use.role == "text":
        is_path = unit.source.between(use.offset - 1, use.offset) == "/"
        return not is_path and names_something(unit, use.offset, use.name)
    node = unit.root.descendant_for_byte_range(use.offset, use.offset + 1)
    while node is not None and node.type not in _ANNOTATIONS:
        node = node.parent
    if node is None:
        return True
    function = unit.scope_at(use.offset).nearest("function")
    return function is None or bool(function.traits & DECORATED and not function.traits & PROPERTY)


def names_something(unit: Unit, offset: int, name: str) -> bool:
    """Whether the string there is a name or a path, as for `getattr` or `require`."""
    # A docstring may quote a name in an example.
    if len(unit.source.text(unit.string_at(offset)).split()) > 1:
        return False
    end = offset + len(name.encode())
    before, after = (
        unit.source.between(max(0, offset - 200), offset),
        unit.source.between(end, end + 8),
    )
    if not (
        re.search(r"""["'`][\w@~./:-]*$""", before) and re.match(r"""(?:\.\w+)?["'`]""", after)
    ):
        return False
    return all(holder.name != "__all__" for holder in holders(unit, offset))


def _holds(member: Declaration, offset: int) -> bool:
    if not (member.spans(offset) and member.is_listed) or member.traits & ASSIGNED:
        return False
    return member.kind != "namespace" and not is_loop_variable(member.node_type)


def _runs_only_as_a_program(unit: Unit, offset: int) -> bool:
    statement = unit.root.first_child_for_byte(offset)
    start = statement.start_byte if statement else offset
    return _ONLY_AS_A_PROGRAM.match(unit.source.between(start, start + 40)) is not None


def _may_be_spelled_out(navigator: Navigator, name: str, unit: Unit) -> bool:
    def prefixes() -> Iterator[bytes]:
        yield from (p for p in _NAME_PREFIX.findall(unit.source.data) if p.strip(b"_"))

    kept = navigator.project.keep(("dispatch prefixes", unit.path), lambda: tuple(prefixes()))
    return name.encode().startswith(kept)
