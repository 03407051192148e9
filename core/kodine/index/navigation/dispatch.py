"""Whether code can run a symbol that it does not name outright. Any doubt means yes."""

import re
from pathlib import PurePosixPath

from kodine.index.languages import language_of
from kodine.index.navigation.implementations import joining
from kodine.index.navigation.navigator import Navigator
from kodine.index.references.records import IS_NOT_VIRTUAL, Key, Usage
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import ABSTRACT, Declaration
from kodine.index.syntax.unit import SourceUnit

# The fixed start of a name that is put together at run time: "visit_" + kind, f"_do_{verb}".
_NAME_PREFIX = re.compile(rb"""["'`](\w{2,}?)(?:["'`]\s*\+|%s|\$?\{)""")


def may_reach(navigator: Navigator, usage: Usage, method: Declaration) -> bool:
    """Whether a use that is judged `override`, and so names a relative of `method`, can run it."""
    if method.kind != "method":
        return True
    classes = navigator.resolver(method.unit).classes
    owner = classes.owner_of(method)
    # What has no body of its own stands for all that implements it.
    if owner is None or owner.kind != "class" or method.traits & ABSTRACT:
        return True
    overridden = navigator.project.memoize(
        ("overridden", method), lambda: set(map(navigator.key, classes.overridden(method)))
    )
    return not overridden.isdisjoint(usage.keys) and may_run(navigator, usage, method)


def may_run(navigator: Navigator, call: Usage, override: Declaration) -> bool:
    """Whether the receiver of a call can have `override`, which overrides what the call names."""
    if not call.receivers:
        return not call.flags & IS_NOT_VIRTUAL
    return any(
        navigator.project.memoize(
            ("may have", receiver, override),
            lambda: _may_have(navigator, receiver, override),  # noqa: B023 - It is called at once.
        )
        for receiver in call.receivers
    )


def _may_have(navigator: Navigator, receiver: tuple[Key, bool], override: Declaration) -> bool:
    classes = navigator.resolver(override.unit).classes
    owner, (key, is_super) = classes.owner_of(override), receiver
    if owner is None or classes.implementers(owner) is not None:
        return True

    def serves(subclass: Declaration) -> bool:
        lineage = classes.lineage(subclass)
        if key not in (keys := [*map(navigator.key, lineage)]):
            return False
        further = lineage[keys.index(key) + 1 :]
        holders = (base for base in further if classes.declared_in(base, override.name))
        return not is_super or next(holders, None) is owner

    # The receiver may be of a class below the override's, which then calls it through `super`.
    below = navigator.declaration_of(key)
    if serves(owner) or (below is not None and owner in classes.lineage(below) and serves(below)):
        return True
    # With several bases, a subclass may join two classes that know nothing of each other.
    return any(map(serves, joining(navigator, owner, key)))


def may_be_spelled_out(navigator: Navigator, symbol: Declaration) -> bool:
    """Whether its file, or that of a base of its class, puts together names that start like it."""
    classes = navigator.resolver(symbol.unit).classes
    owner = classes.owner_of(symbol)
    units = [symbol.unit, *(base.unit for base in (classes.lineage(owner) if owner else ()))]
    return any(symbol.name.encode().startswith(_name_prefixes(navigator, unit)) for unit in units)


def _name_prefixes(navigator: Navigator, unit: SourceUnit) -> tuple[bytes, ...]:
    if unit.is_library:
        return ()
    return navigator.project.memoize(
        ("name prefixes", unit.path), lambda: tuple(_NAME_PREFIX.findall(unit.source.data))
    )


def is_reached_by_import(symbol: Declaration) -> bool:
    """Whether it is a top-level name that another file can use only by importing its module."""
    unit = symbol.unit
    # Where exports are explicit, a file with none is a script, and its names are global.
    is_script = bool(support_of(unit).modules.default_export) and unit.exports is unit.scope
    return (
        symbol.parent is unit.scope and unit.syntax.language.testing.needs_import and not is_script
    )


def module_name(path: str) -> str:
    """The last part of an import that names the file: its own name, or else its folder's."""
    language, stem = language_of(path), PurePosixPath(path).stem
    dotted = language.module_path(path) if language else stem
    return stem if f".{dotted}".endswith(f".{stem}") else dotted.rpartition(".")[2]
