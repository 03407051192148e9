"""Symbols that nothing seems to use. Any doubt keeps a symbol off the list."""

import re
from collections.abc import Iterable

from kodine.index.languages import language_of
from kodine.index.navigation.answers import Place, Reference
from kodine.index.navigation.implementations import subtypes
from kodine.index.navigation.navigator import Navigator, symbol_of
from kodine.index.navigation.references import any_reference
from kodine.index.resolver.project import Project
from kodine.index.syntax.declarations import PRIVATE, STATIC, Declaration
from kodine.index.syntax.unit import Unit

# The fixed start of a name that is put together at run time: "visit_" + kind, f"_do_{verb}".
_NAME_PREFIX = re.compile(rb"""["'`](\w{2,}?)(?:["'`]\s*\+|%s|\$?\{)""")


def unused(navigator: Navigator, paths: Iterable[str]) -> list[Place]:
    found: list[Place] = []
    for path in paths:
        if navigator.is_out_of_time:
            navigator.unsearched.add(path)
        elif _is_worth_parsing(navigator.project, path) and (unit := navigator.unit(path)):
            dead: list[Declaration] = []
            for symbol in unit.definitions():
                is_inside_dead = any(other.spans(symbol.offset) for other in dead)
                if not is_inside_dead and _is_unused(navigator, symbol):
                    dead.append(symbol)
            found += [Place(symbol_of(symbol), "possible") for symbol in dead]
    return found


def _is_worth_parsing(project: Project, path: str) -> bool:
    language, source = language_of(path), project.text(path)
    return language is not None and language.rules.may_hold_dead(source)


def _is_unused(navigator: Navigator, symbol: Declaration) -> bool:
    if not symbol.is_listed or symbol.first is not None:
        return False
    same = [d for d in symbol.parent.names.get(symbol.name, ()) if d.symbol is symbol]
    if not all(map(symbol.unit.rules.may_be_dead, [symbol, *same])):
        return False
    if symbol.bases and symbol.unit.rules.open_classes:
        # A base class may register its subclasses.
        return False
    classes = navigator.resolver(symbol.unit).classes
    units = [symbol.unit]
    if (owner := classes.owner_of(symbol)) is not None:
        # A base that cannot be seen, or is known only from the stub, may call it.
        lineage = classes.lineage(owner)
        is_known = not classes.has_unseen_ancestor(owner) and not any(
            base.unit.is_library and base.name != symbol.unit.rules.root_class for base in lineage
        )
        may_override = not symbol.traits & (PRIVATE | STATIC) and not is_known
        if may_override or classes.overridden(symbol):
            return False
        units += [base.unit for base in lineage]
    if any(_may_be_spelled_out(symbol.name, unit, navigator.project) for unit in set(units)):
        return False
    symbol, *rivals = navigator.resolver(symbol.unit).symbols(symbol)
    is_used = bool(rivals) or any_reference(
        navigator, symbol, lambda use: _keeps_alive(use, symbol)
    )
    return not (is_used or _is_mixed_in(navigator, symbol) or navigator.unsearched)


def _is_mixed_in(navigator: Navigator, member: Declaration) -> bool:
    """Whether a subclass sets it in front of another base, which may call it."""
    classes = navigator.resolver(member.unit).classes
    if (owner := classes.owner_of(member)) is None or member.traits & PRIVATE:
        return False
    for heir in subtypes(navigator, owner):
        others = [base for base in classes.lineage(heir) if owner not in classes.lineage(base)]
        if classes.has_unseen_ancestor(heir) or classes.matching(member, others, heir):
            return True
    return False


def _keeps_alive(use: Reference, symbol: Declaration) -> bool:
    if use.role in ("declaration", "comment") or (use.role == "write" and use.certainty == "exact"):
        return False
    is_inside = use.path == symbol.unit.path and symbol.spans(use.offset)
    return not is_inside or symbol.scope is None


def _may_be_spelled_out(name: str, unit: Unit, project: Project) -> bool:
    data = unit.source.data
    prefixes = project.keep(("name prefixes", unit.path), lambda: tuple(_NAME_PREFIX.findall(data)))
    return name.encode().startswith(prefixes)
