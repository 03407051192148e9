"""The classes below a type, and the members that override a member."""

from collections.abc import Iterable, Iterator, Sequence

from kodine.index.facts import EXTENDS, RENAMES
from kodine.index.navigation.aliases import spellings
from kodine.index.navigation.answers import Place
from kodine.index.navigation.navigator import Navigator, able_to_use, symbol_of
from kodine.index.references.records import CLASSES, Key, Subclass
from kodine.index.syntax.declarations import ABSTRACT, CLASS_KINDS, Declaration
from kodine.index.syntax.unit import Unit


def implementations(navigator: Navigator, symbol: Declaration) -> list[Place]:
    """The nearest first."""
    if symbol.kind in (*CLASS_KINDS, "type"):
        return [Place(symbol_of(heir)) for heir in subtypes(navigator, symbol)]
    own = overriders(navigator, symbol)
    inherited = [member for member in _inherited(navigator, symbol) if member not in own]
    remark = "a subclass inherits this as its implementation"
    return [Place(symbol_of(member)) for member in own] + [
        Place(symbol_of(member), "possible", remark) for member in inherited
    ]


def subtypes(navigator: Navigator, base: Declaration) -> Iterator[Declaration]:
    """All the classes below it, the nearest first."""
    if (known := navigator.resolver(base.unit).classes.implementers(base)) is not None:
        return iter(known)
    return _declarations(navigator, subclasses(navigator, base))


def subclasses(navigator: Navigator, base: Declaration) -> list[Subclass]:
    """Like `subtypes`, from the stored lists of bases alone, with no summary loaded."""

    def find() -> list[Subclass]:
        is_local = base.parent.nearest("function") is not None
        start = Subclass(navigator.key(base), base.name, is_local, (), (), ())
        return _below(navigator, [start], base.unit, is_alias=base.kind == "type")[1:]

    return navigator.project.keep(("subclasses", navigator.key(base)), find)


def joining(
    navigator: Navigator, owner: Declaration, other: Key | None = None
) -> Iterator[Declaration]:
    """The classes below `owner` that have several bases, and so can join unrelated members.

    With `other`, only those that are below that class too.
    """
    heirs = [heir for heir in subclasses(navigator, owner) if heir.lineage]
    return _declarations(navigator, [h for h in heirs if other is None or other in h.lineage])


def overriders(navigator: Navigator, member: Declaration) -> list[Declaration]:
    classes = navigator.resolver(member.unit).classes
    if (known := classes.implementers(member)) is not None:
        return list(known)
    if (owner := classes.owner_of(member)) is None:
        return []
    found = [
        symbol
        for heir in may_declare(navigator, owner, member.name)
        for other in classes.declared_in(heir, member.name)
        if member in classes.overridden(other)
        for symbol in navigator.resolver(other.unit).symbols(other)
    ]
    return list(dict.fromkeys(found))


def may_declare(navigator: Navigator, owner: Declaration, name: str) -> Iterator[Declaration]:
    """At least those of the classes below `owner` that declare a member of this name."""
    heirs = subclasses(navigator, owner)
    if heirs and not owner.unit.rules.has_unwritten_members:
        paths = set(navigator.finder.mentioning(name))
        heirs = [heir for heir in heirs if heir.key[0] in paths]
    return _declarations(navigator, heirs)


def heirs_of_library_type(navigator: Navigator, name: str) -> list[Place]:
    """The classes that name it as a base, then all that extend those."""
    places: dict[Key, Place] = {}
    for path in navigator.finder.mentioning(name, EXTENDS):
        if navigator.is_out_of_time:
            navigator.unsearched.add(path)
        elif unit := navigator.unit(path):
            classes = navigator.resolver(unit).classes
            for heir in unit.classes_extending({name}):
                own = (base for base in classes.lineage(heir)[1:] if not base.unit.is_library)
                if all(base.name != name for base in own):
                    places[navigator.key(heir)] = Place(symbol_of(heir))
    for direct in filter(None, map(navigator.declaration_of, list(places))):
        for heir in _declarations(navigator, subclasses(navigator, direct)):
            places.setdefault(navigator.key(heir), Place(symbol_of(heir)))
    return list(places.values())


def _inherited(navigator: Navigator, member: Declaration) -> list[Declaration]:
    """Members of unrelated classes that meet an abstract one in a shared subclass."""
    classes = navigator.resolver(member.unit).classes
    owner = classes.owner_of(member)
    if owner is None or not (member.traits & ABSTRACT or owner.kind == "interface"):
        return []
    if classes.implementers(member) is not None:
        return []
    found = []
    for heir in joining(navigator, owner):
        lineage = [c for c in classes.lineage(heir) if c.kind == "class" and not c.unit.is_library]
        found += classes.matching(member, lineage, heir)[:1]
    return [other for other in dict.fromkeys(found) if other is not member]


def _declarations(navigator: Navigator, heirs: Iterable[Subclass]) -> Iterator[Declaration]:
    for heir in heirs:
        if navigator.is_out_of_time:
            navigator.unsearched.add(heir.key[0])
        elif found := navigator.declaration_of(heir.key):
            yield found


def _below(
    navigator: Navigator, parents: Sequence[Subclass], like: Unit, *, is_alias: bool
) -> list[Subclass]:
    """The parents, and then each generation below them."""
    found = {parent.key: parent for parent in parents}
    by_file: dict[str, list[Subclass]] = navigator.project.keep("subclasses by file", dict)
    while parents:
        paths = sorted(_may_extend(navigator, parents, like))
        unread = able_to_use([path for path in paths if path not in by_file], like)
        by_file.update(navigator.records(unread, CLASSES))
        wanted, parents = {parent.key for parent in parents}, []
        for heir in (heir for path in paths for heir in by_file.get(path, ())):
            bases = heir.bases + heir.written if is_alias else heir.bases
            if heir.key not in found and not wanted.isdisjoint(bases):
                found[heir.key] = heir
                parents.append(heir)
        is_alias = False
    return list(found.values())


def _may_extend(navigator: Navigator, bases: Iterable[Subclass], like: Unit) -> set[str]:
    """The files that may extend one of the classes, under its own name or under an alias."""
    finder = navigator.finder
    paths: set[str] = set()
    anywhere: set[str] = set()
    # Most classes have no subclass and no alias, and knowing that spares a search for each.
    extended, renamed = finder.marked_words(EXTENDS), finder.marked_words(RENAMES)
    for base in bases:
        paths.add(base.key[0])
        if base.is_local or not base.name:
            continue
        names: dict[str, set[str] | None] = {base.name: None}
        may_have_alias = like.rules.modules.default_export or _may_be_among(base.name, renamed)
        if may_have_alias and (declaration := navigator.declaration_of(base.key)):
            names = spellings(navigator, declaration, with_synonyms=True)
        for name, files in names.items():
            if files is not None:
                paths |= files
            elif _may_be_among(name, extended):
                anywhere.add(name)
    return paths | finder.mentioning_any(anywhere, EXTENDS)


def _may_be_among(name: str, words: frozenset[str] | None) -> bool:
    return words is None or name in words or not name.isidentifier()
