"""The classes below a type, and the members that override a member."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from kodine.index.navigation.aliases import spellings
from kodine.index.navigation.answers import Place
from kodine.index.navigation.navigator import Navigator, anchor_of, symbol_of
from kodine.index.resolver.values import Instance
from kodine.index.syntax.declarations import ABSTRACT, CLASS_KINDS, Declaration


def implementations(navigator: Navigator, symbol: Declaration) -> list[Place]:
    """The nearest first."""

    def work() -> list[Place]:
        if symbol.kind in (*CLASS_KINDS, "type"):
            return [Place(symbol_of(heir)) for heir in subtypes(navigator, symbol)]
        own = overriders(navigator, symbol)
        inherited = [member for member in _inherited(navigator, symbol) if member not in own]
        remark = "a subclass inherits this as its implementation"
        return [Place(symbol_of(member)) for member in own] + [
            Place(symbol_of(member), "possible", remark) for member in inherited
        ]

    return navigator.remembered(("implementations", anchor_of(symbol)), work)


def subtypes(navigator: Navigator, base: Declaration) -> list[Declaration]:
    if (known := navigator.resolver(base.unit).classes.implementers(base)) is not None:
        return list(known)
    return _with_subtypes(navigator, [base])[1:]


def _with_subtypes(navigator: Navigator, parents: list[Declaration]) -> list[Declaration]:
    found = dict.fromkeys(parents)
    while parents:
        parents = [heir for heir in _direct_subtypes(navigator, parents) if heir not in found]
        found.update(dict.fromkeys(parents))
    return list(found)


def overriders(navigator: Navigator, member: Declaration) -> list[Declaration]:
    classes = navigator.resolver(member.unit).classes
    if (known := classes.implementers(member)) is not None:
        return list(known)
    if (owner := classes.owner_of(member)) is None:
        return []
    found = [
        symbol
        for heir in subtypes(navigator, owner)
        for other in classes.declared_in(heir, member.name)
        if member in classes.overridden(other)
        for symbol in navigator.resolver(other.unit).symbols(other)
    ]
    return list(dict.fromkeys(found))


def _inherited(navigator: Navigator, member: Declaration) -> list[Declaration]:
    """Members of unrelated classes that meet an abstract one in a shared subclass."""
    classes = navigator.resolver(member.unit).classes
    owner = classes.owner_of(member)
    if owner is None or not (member.traits & ABSTRACT or owner.kind == "interface"):
        return []
    if classes.implementers(member) is not None:
        return []
    found = []
    for heir in subtypes(navigator, owner):
        lineage = [c for c in classes.lineage(heir) if c.kind == "class" and not c.unit.is_library]
        found += classes.matching(member, lineage, heir)[:1]
    return [other for other in dict.fromkeys(found) if other is not member]


def _direct_subtypes(navigator: Navigator, parents: list[Declaration]) -> list[Declaration]:
    """Of a whole generation at once, so that a file is read once for all of them."""
    project, like = navigator.project, parents[0].unit
    names_by_file: dict[str, set[str]] = {}
    for parent in (parent for parent in parents if parent.name):
        for name, paths in _spellings(navigator, parent):
            for path in (parent.unit.path, *paths):
                names_by_file.setdefault(path, set()).add(name)
    wanted = set(parents)
    has_alias = any(parent.kind == "type" for parent in parents)
    found: list[Declaration] = []
    for unit in navigator.scan(sorted(names_by_file), like):
        resolver = navigator.resolver(like)
        for heir in unit.classes_extending(names_by_file[unit.path]):
            bases = [base.of for base in resolver.classes.bases(heir) if isinstance(base, Instance)]
            bases += resolver.classes.written_bases(heir) if has_alias else ()
            if not wanted.isdisjoint(bases):
                project.unit(unit.path)
                found += resolver.symbols(heir)
    return list(dict.fromkeys(found))


def _spellings(navigator: Navigator, base: Declaration) -> Iterator[tuple[str, Iterable[str]]]:
    """Each name that it goes by, with the files that may extend it under that name."""
    if base.parent.nearest("function") is not None:
        yield base.name, ()
        return
    for name, files in spellings(navigator, base, with_synonyms=True).items():
        yield name, navigator.project.finder.extending(name) if files is None else files


def heirs_of_library_type(navigator: Navigator, name: str) -> list[Place]:
    """The classes that name it as a base, then all that extend those."""
    project, heirs = navigator.project, []
    for unit in filter(None, map(project.unit, project.finder.extending(name))):
        if navigator.is_out_of_time:
            navigator.unsearched += 1
            break
        resolver = navigator.resolver(unit)
        for heir in unit.classes_extending({name}):
            own = (base for base in resolver.classes.lineage(heir)[1:] if not base.unit.is_library)
            if all(base.name != name for base in own):
                heirs.append(heir)
    by_language = groupby(heirs, lambda heir: heir.unit.rules.language)
    found = (heir for _, same in by_language for heir in _with_subtypes(navigator, list(same)))
    return [Place(symbol_of(heir)) for heir in dict.fromkeys(found)]
