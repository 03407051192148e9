"""Every place where a word stands, with what it means there, as plain data."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from kodine.index.editing.edits import Site
from kodine.index.navigation.answers import Anchor, Role
from kodine.index.navigation.judgement import Verdict
from kodine.index.navigation.navigator import Navigator, anchor_of
from kodine.index.navigation.occurrences import Occurrence, occurrences_in
from kodine.index.navigation.search import Search
from kodine.index.syntax import expressions as e
from kodine.index.syntax.unit import LIBRARY, Unit
from kodine.workspace.text import shorten

_MAX_CODE = 120
_NOTHING: frozenset[Anchor] = frozenset()


class Mention(NamedTuple):
    """One occurrence of a word. Unlike an `Occurrence`, it outlives the file's syntax tree."""

    site: Site
    offset: int
    word: str
    role: Role
    targets: frozenset[Anchor] = _NOTHING
    declares: Anchor | None = None
    variable: frozenset[Anchor] | None = None
    """In a shorthand such as `{x}`, those of its targets that are not the member."""
    is_open: bool = False
    is_guess: bool = False
    """Its one target was chosen by name alone."""
    is_bound: bool = False
    """A scope around it declares or imports the name."""
    is_prose: bool = False
    """It stands in a comment, or in a string that does not hold it as a name or as code."""
    verdict: Verdict | None = None
    """Set if it was found in a search for one symbol."""

    @property
    def anchor(self) -> Anchor:
        return Anchor(self.site.path, self.offset)

    @property
    def project_targets(self) -> frozenset[Anchor]:
        return frozenset(target for target in self.targets if target.path != LIBRARY)


def judged_mentions(navigator: Navigator, search: Search) -> list[Mention]:
    """Runs the search, and gives all that it visits in the order of the files."""
    found = [
        _mention(navigator, unit, word, occurrence)._replace(verdict=verdict)
        for unit, word, occurrence, verdict in search.run()
        if occurrence.form != "syntax"
    ]
    return sorted(found, key=lambda mention: mention.anchor)


def mentions(navigator: Navigator, name: str, paths: Iterable[str], like: Unit) -> list[Mention]:
    return [m for unit in navigator.scan(paths, like) for m in mentions_in(navigator, unit, name)]


def mentions_in(navigator: Navigator, unit: Unit, name: str) -> Iterator[Mention]:
    for occurrence in occurrences_in(navigator, unit, name):
        if occurrence.form != "syntax":
            yield _mention(navigator, unit, name, occurrence)


def site_at(unit: Unit, node: Node, offset: int) -> Site:
    code = shorten(unit.source.line_around(offset), _MAX_CODE)
    return Site(unit.path, *unit.source.position_inside(node, offset), code)


def _mention(navigator: Navigator, unit: Unit, word: str, occurrence: Occurrence) -> Mention:
    offset, node, form, reading = occurrence
    site = site_at(unit, node, offset)
    if reading is None:
        return Mention(site, offset, word, "text", is_prose=form != "string")
    declared = unit.declaration_at(offset)
    variable = None
    kinds = node.type + (node.parent.type if node.parent else "")
    if "shorthand" in kinds and not (declared and declared.kind == "import"):
        meaning = navigator.resolver(unit).names.meaning(e.Name(word, unit, offset, e.VALUE))
        variable = frozenset(anchor_of(d.symbol) for f in meaning.found for d in f.declarations)
        if declared is not None and declared.owner is None:
            variable = frozenset({anchor_of(declared.symbol)})
    scopes = unit.scope_at(offset).outwards()
    return Mention(
        site,
        offset,
        word,
        reading.role,
        targets=frozenset(map(anchor_of, reading.symbols)) | (variable or _NOTHING),
        declares=anchor_of(declared.symbol) if declared else None,
        variable=variable,
        is_open=reading.is_open or reading.is_ambiguous,
        is_guess=reading.is_ambiguous and len(reading.symbols) == 1,
        is_bound=not reading.is_member and any(word in scope.names for scope in scopes),
    )
