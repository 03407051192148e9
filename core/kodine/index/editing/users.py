"""What still uses a symbol that is to be deleted."""

from typing import NamedTuple

from kodine.index.editing.edits import Site
from kodine.index.editing.extents import Extent
from kodine.index.editing.mentions import Mention, judged_mentions
from kodine.index.navigation.answers import Coverage
from kodine.index.navigation.navigator import Navigator, anchor_of
from kodine.index.navigation.search import Search
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import (
    ABSTRACT,
    CALLABLE_KINDS,
    PRIVATE,
    STATIC,
    Declaration,
)


class Users(NamedTuple):
    """The occurrences of a symbol's names outside its own text, in any file."""

    sure: list[Site]
    possible: list[Site]
    """Names that did not resolve, and strings that are just the name."""
    prose: list[Site]
    coverage: Coverage | None
    """None if no search was needed."""
    notes: list[str]
    has_unnamed_uses: bool = False
    """The language or a library may use it where no word says so."""


def users_of(navigator: Navigator, symbol: Declaration, extent: Extent) -> Users:
    """`extent` is the text that the deletion removes."""
    classes = navigator.resolver(symbol.unit).classes
    search = Search(navigator, symbol)
    # An inherited constructor takes other arguments, and so cannot stand in for this one.
    overridden = [] if search.judge.is_constructor else classes.overridden(symbol)
    if any(not (base.traits & ABSTRACT or _is_in_interface(base)) for base in overridden):
        note = "Its callers now reach the member that it overrode."
        return Users([], [], [], None, [note])
    implemented = {anchor_of(base) for base in overridden if not base.unit.is_library}

    def is_sure(mention: Mention) -> bool:
        is_use = mention.role not in ("declaration", "write")
        return is_use and (mention.verdict == "exact" or bool(mention.targets & implemented))

    sure, possible, prose = [], [], []
    for mention in judged_mentions(navigator, search):
        if mention.site.path == symbol.unit.path and extent.start <= mention.offset < extent.end:
            continue
        if is_sure(mention):
            sure.append(mention.site)
        elif mention.is_prose and mention.verdict == "text":
            prose.append(mention.site)
        elif mention.verdict in ("possible", "text"):
            possible.append(mention.site)
    notes = ["It implemented an abstract member."] if overridden else []
    owner = search.judge.owner
    can_override = symbol.kind in CALLABLE_KINDS and not symbol.traits & (PRIVATE | STATIC)
    if can_override and owner is not None and classes.has_foreign_ancestor(owner):
        notes.append(f"A base of {owner.name} is outside the project, and may have called it.")
    is_unnamed = (
        support_of(symbol.unit).has_unnamed_uses(symbol) and not search.judge.is_constructor
    )
    # What implements a library's member is called by the library.
    is_unnamed |= any(base.unit.is_library for base in overridden)
    return Users(sure, possible, prose, search.coverage(), notes, is_unnamed)


def _is_in_interface(member: Declaration) -> bool:
    has_body = member.node.child_by_field_name("body") is not None
    return member.owner is not None and member.owner.kind == "interface" and not has_body
