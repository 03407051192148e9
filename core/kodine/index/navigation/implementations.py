"""The classes below a type, and the members that override a member."""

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
    found = dict.fromkeys(waiting := [base])
    for parent in waiting:
        if navigator.is_out_of_time:
            navigator.unsearched += 1
            continue
        for heir in _direct_subtypes(navigator, parent) if parent.name else ():
            if heir not in found:
                found[heir] = None
                waiting.append(heir)
    return waiting[1:]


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


def _direct_subtypes(navigator: Navigator, parent: Declaration) -> list[Declaration]:
    project, resolver = navigator.project, navigator.resolver(parent.unit)
    paths = {parent.unit.path}
    names = {parent.name}
    if parent.parent.nearest("function") is None:
        for name, files in spellings(navigator, parent, with_synonyms=True).items():
            names.add(name)
            paths |= set(project.finder.extending(name)) if files is None else files
    found: list[Declaration] = []
    for unit in navigator.scan(sorted(paths), parent.unit):
        for heir in unit.classes_extending(names):
            if parent.kind == "type":
                written = resolver.classes.written_bases(heir)
            else:
                bases = resolver.classes.bases(heir)
                written = [base.of for base in bases if isinstance(base, Instance)]
            if parent in written:
                project.unit(unit.path)
                found += resolver.symbols(heir)
    return found
