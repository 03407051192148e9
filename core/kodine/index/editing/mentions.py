"""Every place where a word stands, with what it means there, in terms of names' offsets."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from kodine.index.editing.edits import Site
from kodine.index.navigation.answers import Anchor
from kodine.index.navigation.judgement import Verdict
from kodine.index.navigation.navigator import Navigator
from kodine.index.navigation.search import Search
from kodine.index.references.records import IS_AMBIGUOUS, IS_INCOMPLETE, IS_MEMBER, Role, Usage
from kodine.index.syntax.source import Source
from kodine.index.syntax.unit import STUB
from kodine.workspace.text import shorten

_MAX_CODE = 120
_NOTHING: frozenset[Anchor] = frozenset()


class Mention(NamedTuple):
    """One occurrence of a word."""

    site: Site
    offset: int
    word: str
    role: Role
    targets: frozenset[Anchor] = _NOTHING
    declares: Anchor | None = None
    variable: frozenset[Anchor] | None = None
    """In a shorthand such as `{x}`, those of its targets that are not the member."""
    is_incomplete: bool = False
    is_guess: bool = False
    """Its one target was chosen by name alone."""
    is_member: bool = False
    is_prose: bool = False
    """It stands in a comment, or in a string that does not hold it as a name or as code."""
    verdict: Verdict | None = None
    """Set if it was found in a search for one symbol."""

    @property
    def anchor(self) -> Anchor:
        return Anchor(self.site.path, self.offset)

    @property
    def project_targets(self) -> frozenset[Anchor]:
        """Its targets but those of stubs, which stand for a library too loosely to tie a name."""
        return frozenset(target for target in self.targets if target.path != STUB)


def judged_mentions(navigator: Navigator, search: Search) -> list[Mention]:
    """Runs the search, and gives all that it visits in the order of the files."""
    maker = _Maker(navigator)
    found = [mention for judged in search.run() for mention in maker.mentions(*judged)]
    return sorted(found, key=lambda mention: mention.anchor)


def mentions(navigator: Navigator, word: str, paths: Iterable[str]) -> list[Mention]:
    """Those of locals included. The mentions of one file come in order."""
    maker, found = _Maker(navigator), []
    for path, groups in navigator.records(paths, word):
        if any(usage.form == "local" for usage, _ in groups):
            groups = navigator.with_locals(path, word)
        own = [mention for group in groups for mention in maker.mentions(path, word, *group)]
        found += sorted(own, key=lambda mention: mention.offset)
    return found


def site_at(path: str, source: Source, offset: int) -> Site:
    return Site(path, *source.position(offset), shorten(source.line_around(offset), _MAX_CODE))


class _Maker:
    def __init__(self, navigator: Navigator) -> None:
        self._files, self._anchor = navigator.files, cache(navigator.anchor)

    def mentions(
        self,
        path: str,
        word: str,
        usage: Usage,
        places: Sequence[int],
        verdict: Verdict | None = None,
    ) -> Iterator[Mention]:
        if usage.form in ("syntax", "local"):
            return
        source, resolution = self._files.source(path), self._resolution(usage)
        for offset in places[::2]:
            yield Mention(site_at(path, source, offset), offset, word, *resolution, verdict)

    def _resolution(self, usage: Usage) -> "_Meaning":
        if usage.form != "name":
            return "text", _NOTHING, None, None, False, False, False, usage.form != "string"
        variable = None if usage.variable is None else frozenset(map(self._anchor, usage.variable))
        is_ambiguous = bool(usage.flags & IS_AMBIGUOUS)
        return (
            usage.role,
            frozenset(map(self._anchor, usage.keys)) | (variable or _NOTHING),
            usage.declares and self._anchor(usage.declares),
            variable,
            is_ambiguous or bool(usage.flags & IS_INCOMPLETE),
            is_ambiguous and len(usage.targets) == 1,
            bool(usage.flags & IS_MEMBER),
            False,
        )


_Meaning = tuple[
    Role, frozenset[Anchor], Anchor | None, frozenset[Anchor] | None, bool, bool, bool, bool
]
"""The fields of a Mention from `role` to `is_prose`."""
