"""Finds where a value is passed as another type that has a member of the same name.

Where types are matched by their shape, such a place breaks once only one of the two is renamed.
"""

from collections.abc import Iterator, Sequence, Set

from kodine.index.deadline import Deadline
from kodine.index.editing.edits import Site
from kodine.index.editing.mentions import Mention, site_at
from kodine.index.navigation.aliases import may_import
from kodine.index.navigation.answers import Anchor
from kodine.index.navigation.navigator import Navigator, anchor_of
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.support import support_of
from kodine.index.resolver.values import Instance, Special, Value, options
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.expressions import ANY
from kodine.index.syntax.unit import SourceUnit

_MAX_FILES = 100
_SHARE_OF_TIME = 0.25
"""This work is not stored, so a rename that spent all its time here could never finish."""
_MAX_DEPTH = 4


def conversion_sites(
    navigator: Navigator, member: Declaration, renamed: Set[Anchor], found: Sequence[Mention]
) -> tuple[list[Site], list[str]]:
    """Where a type with a `renamed` member meets one that keeps the name; and a note of any gap.

    `found` holds the mentions of that name. A library's member always keeps its name.
    """
    if member.owner is None or not support_of(member.unit).conventions().matches_by_shape:
        return [], []
    declared = (m.anchor for m in found if m.declares and m.anchor not in renamed)
    kept = {anchor for anchor in declared if _is_similar(navigator.declaration(anchor), member)}
    if kept:
        paths = _files_near(navigator, [anchor_of(member), *sorted(kept)])
    else:
        paths = _files_naming_owner(navigator, member)
    sites: list[Site] = []
    left, deadline = len(paths), navigator.finder.deadline.share(_SHARE_OF_TIME)
    for path in paths[:_MAX_FILES]:
        for unit in navigator.parsed_units([path], member.unit):
            for offset, one, other in _passed_members(navigator, unit, member.name, deadline):
                is_library_type = any(navigator.files.is_installed(each.path) for each in other)
                is_left_behind = one & renamed and (other & kept or is_library_type)
                if is_left_behind or (one & kept and other & renamed):
                    sites.append(site_at(path, unit.source, offset))
        if deadline.has_cut_work:
            break
        left -= 1
    gap = (
        f"Not searched for values that are passed as another type with a `{member.name}`: "
        f"{left} of {len(paths)} files. Run the type checker."
    )
    return sites, [gap] if left else []


def _passed_members(
    navigator: Navigator, unit: SourceUnit, name: str, deadline: Deadline
) -> Iterator[tuple[int, set[Anchor], set[Anchor]]]:
    """Each passed value with a member of the name: its offset, those members, and the wanted."""
    resolver = navigator.resolver(unit)
    for node, given, wanted in support_of(unit).conventions().passed_values(unit):
        navigator.finder.deadline.check_in_thread()
        if deadline.should_skip():
            return
        if own := _members(resolver, resolver.evaluate(given), name):
            yield node.start_byte, own, _members(resolver, resolver.evaluate(wanted), name)


def _is_similar(namesake: Declaration | None, member: Declaration) -> bool:
    """Whether their types share a second member, or one of them has no other."""
    if namesake is None or namesake.owner is None:
        return False
    own, other = _siblings(member), _siblings(namesake)
    return len(own & other) >= min(2, len(own), len(other))


def _siblings(member: Declaration) -> set[str]:
    return set(member.parent.fill().names) - {""}


def _files_near(navigator: Navigator, members: Sequence[Anchor]) -> list[str]:
    """The files that declare the members, then those that may import one of these."""
    homes = list(dict.fromkeys(anchor.path for anchor in members))
    users = navigator.finder.mentioning("import")
    importers = (path for home in homes for path in may_import(navigator, users, home))
    return list(dict.fromkeys([*homes, *importers]))


def _files_naming_owner(navigator: Navigator, member: Declaration) -> list[str]:
    """The member's own file, then those that name its type."""
    name = member.owner.name if member.owner else ""
    naming = sorted(navigator.finder.mentioning(name)) if name else []
    return list(dict.fromkeys([member.unit.path, *naming]))


def _members(resolver: Resolver, value: Value, name: str, depth: int = 0) -> set[Anchor]:
    """The members of that name in a value, or in the items of a library's container."""
    anchors: set[Anchor] = set()
    for option in options(resolver.types.settle(value)):
        if isinstance(option, Instance) and option.of.unit.is_stub:
            items = option.arguments if depth < _MAX_DEPTH else ()
            anchors.update(*(_members(resolver, item, name, depth + 1) for item in items))
        elif isinstance(option, Instance | Special):
            found = resolver.names.member(option, name, ANY).found
            anchors.update(anchor_of(d) for group in found for d in group.declarations)
    return anchors
