"""The classes below a type, and the members that override a member."""

from collections.abc import Iterable, Iterator, Sequence

from kodine.index.facts import EXTENDS, RENAMES
from kodine.index.navigation.aliases import spellings
from kodine.index.navigation.answers import Place
from kodine.index.navigation.navigator import Navigator, able_to_use, symbol_of
from kodine.index.references.records import CLASSES, Key, Subclass
from kodine.index.resolver.stubs import stub_words
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import ABSTRACT, CLASS_KINDS, Declaration
from kodine.index.syntax.unit import SourceUnit

_FEW_FILES = 20


def implementations(navigator: Navigator, symbol: Declaration) -> list[Place]:
    """The nearest first."""
    if symbol.kind in (*CLASS_KINDS, "type"):
        return [_place(navigator, subclass, subclass) for subclass in subtypes(navigator, symbol)]
    own = overriders(navigator, symbol)
    inherited = [member for member in _inherited(navigator, symbol) if member not in own]
    remark = "a subclass inherits this as its implementation"
    return [_place(navigator, member, member.owner) for member in own] + [
        Place(symbol_of(member), "possible", remark) for member in inherited
    ]


def _place(navigator: Navigator, found: Declaration, subclass: Declaration | None) -> Place:
    """A class that extends a parameter gets its base from whoever calls the function around it."""
    if subclass is not None and subclass.parent.nearest("function") is not None:
        bases = navigator.resolver(subclass.unit).classes.written_bases(subclass)
        if any(base.kind == "parameter" for base in bases):
            return Place(symbol_of(found), "possible", "the base class is a parameter")
    return Place(symbol_of(found))


def subtypes(navigator: Navigator, base: Declaration) -> Iterator[Declaration]:
    """All the classes below it, the nearest first."""
    if (known := navigator.resolver(base.unit).classes.implementers(base)) is not None:
        return iter(known)
    return _declarations(navigator, stored_subclasses(navigator, base))


def stored_subclasses(navigator: Navigator, base: Declaration) -> list[Subclass]:
    """Like `subtypes`, from the stored lists of bases alone, with no summary loaded."""

    def find() -> list[Subclass]:
        is_local = base.parent.nearest("function") is not None
        start = Subclass(navigator.key(base), base.name, is_local, (), (), ())
        return _below(navigator, [start], base.unit, is_alias=base.kind == "type")[1:]

    return navigator.project.memoize(("subclasses", navigator.key(base)), find)


def joining(
    navigator: Navigator, owner: Declaration, other: Key | None = None
) -> Iterator[Declaration]:
    """The classes below `owner` that have several bases, and so can join unrelated members.

    With `other`, only those that are below that class too.
    """
    start = owner
    # The classes below both can be found from either, and some classes have thousands below them.
    if other is not None and (spread := _files_extending(navigator, owner)) > _FEW_FILES:
        second = navigator.declaration_of(other)
        # The stored classes are the project's, so those below a library's cannot all be found.
        if second and not second.unit.is_installed and _files_extending(navigator, second) < spread:
            start, other = second, navigator.key(owner)
    subclasses = [found for found in stored_subclasses(navigator, start) if found.lineage]
    return _declarations(navigator, [s for s in subclasses if other is None or other in s.lineage])


def joining_namesakes(navigator: Navigator, owner: Declaration, name: str) -> Iterator[Declaration]:
    """At least those of the classes below `owner` that inherit `name` from an unrelated base."""
    if name in stub_words(support_of(owner.unit).rules):
        # The stored lists of ancestors leave the stubs' classes out.
        return joining(navigator, owner)
    classes, below = navigator.resolver(owner.unit).classes, stored_subclasses(navigator, owner)
    related = {*map(navigator.key, classes.lineage(owner)), *(found.key for found in below)}
    unrelated = sorted({key for found in below for key in found.lineage} - related)
    declaring = {
        key
        for key in unrelated
        if (base := navigator.declaration_of(key)) and classes.declared_in(base, name)
    }
    return _declarations(navigator, [s for s in below if not declaring.isdisjoint(s.lineage)])


def _files_extending(navigator: Navigator, base: Declaration) -> int:
    return len(navigator.finder.mentioning(base.name, EXTENDS))


def overriders(navigator: Navigator, member: Declaration) -> list[Declaration]:
    classes = navigator.resolver(member.unit).classes
    if (known := classes.implementers(member)) is not None:
        return list(known)
    if (owner := classes.owner_of(member)) is None:
        return []
    found = [
        symbol
        for subclass in may_declare(navigator, owner, member.name)
        for other in classes.declared_in(subclass, member.name)
        if member in classes.overridden(other)
        for symbol in navigator.resolver(other.unit).symbols(other)
    ]
    return list(dict.fromkeys(found))


def may_declare(navigator: Navigator, owner: Declaration, name: str) -> Iterator[Declaration]:
    """At least those of the classes below `owner` that declare a member of this name."""
    subclasses = stored_subclasses(navigator, owner)
    if subclasses and not support_of(owner.unit).has_unwritten_members:
        paths = set(navigator.finder.mentioning(name))
        subclasses = [subclass for subclass in subclasses if subclass.key[0] in paths]
    return _declarations(navigator, subclasses)


def subclasses_of_library_type(navigator: Navigator, name: str) -> list[Place]:
    """The classes that name it as a base, then all that extend those."""
    places: dict[Key, Place] = {}
    for path in navigator.finder.mentioning(name, EXTENDS):
        if navigator.is_out_of_time:
            navigator.unsearched.add(path)
        elif unit := navigator.unit(path):
            classes = navigator.resolver(unit).classes
            for subclass in unit.classes_extending({name}):
                own = (base for base in classes.lineage(subclass)[1:] if not base.unit.is_library)
                if all(base.name != name for base in own):
                    places[navigator.key(subclass)] = Place(symbol_of(subclass))
    for direct in filter(None, map(navigator.declaration_of, list(places))):
        for subclass in _declarations(navigator, stored_subclasses(navigator, direct)):
            places.setdefault(navigator.key(subclass), Place(symbol_of(subclass)))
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
    for subclass in joining_namesakes(navigator, owner, member.name):
        lineage = [
            c for c in classes.lineage(subclass) if c.kind == "class" and not c.unit.is_library
        ]
        found += classes.matching(member, lineage, subclass)[:1]
    return [other for other in dict.fromkeys(found) if other is not member]


def _declarations(navigator: Navigator, subclasses: Iterable[Subclass]) -> Iterator[Declaration]:
    for subclass in subclasses:
        if navigator.is_out_of_time:
            navigator.unsearched.add(subclass.key[0])
        elif found := navigator.declaration_of(subclass.key):
            yield found


def _below(
    navigator: Navigator, parents: Sequence[Subclass], like: SourceUnit, *, is_alias: bool
) -> list[Subclass]:
    """The parents, and then each generation below them."""
    found = {parent.key: parent for parent in parents}
    by_file: dict[str, list[Subclass]] = navigator.project.memoize("subclasses by file", dict)
    while parents:
        paths = sorted(_may_extend(navigator, parents, like))
        unread = able_to_use([path for path in paths if path not in by_file], like)
        by_file.update(navigator.records(unread, CLASSES))
        wanted, parents = {parent.key for parent in parents}, []
        for subclass in (subclass for path in paths for subclass in by_file.get(path, ())):
            bases = subclass.bases + subclass.written if is_alias else subclass.bases
            if subclass.key not in found and not wanted.isdisjoint(bases):
                found[subclass.key] = subclass
                parents.append(subclass)
        is_alias = False
    return list(found.values())


def _may_extend(navigator: Navigator, bases: Iterable[Subclass], like: SourceUnit) -> set[str]:
    """The files that may extend one of the classes, under its own name or under an alias."""
    finder = navigator.finder
    paths: set[str] = set()
    anywhere: set[str] = set()
    # Most classes have no subclass and no alias, and knowing that spares a search for each.
    extended, renamed = finder.marked_words(EXTENDS), finder.marked_words(RENAMES)
    for base in bases:
        if not navigator.files.is_installed(base.key[0]):
            paths.add(base.key[0])
        if base.is_local or not base.name:
            continue
        names: dict[str, set[str] | None] = {base.name: None}
        may_have_alias = support_of(like).modules.default_export or _may_be_among(
            base.name, renamed
        )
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
