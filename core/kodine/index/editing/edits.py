"""The plain data that editing hands to the tools. It is cheap to import."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from kodine.index.navigation.answers import Coverage

Action = Literal["replace", "delete", "insert_before", "insert_after"]
Doubt = Literal["possible", "shared", "derived", "string", "namesake", "prose"]
"""Why a site is left alone, the most pressing first."""
Leftover = Literal["access", "cycle", "import", "loading", "location", "string", "prose"]
"""Why a site may have to follow a move by hand, the most pressing first."""


class Splice(NamedTuple):
    """Its offsets count the UTF-8 that was parsed."""

    start: int
    end: int
    text: str


class Site(NamedTuple):
    """A place in a file, with the code of its line."""

    path: str
    line: int
    column: int
    code: str


class Renaming(NamedTuple):
    """The edits of one rename, and the sites that it leaves."""

    title: str
    """The symbol's kind and qualified name."""
    sites: Sequence[Site]
    splices: Mapping[str, Sequence[Splice]]
    moves: Mapping[str, str]
    left: Sequence[tuple[Doubt, Site]]
    notes: Sequence[str]
    coverage: Coverage
    hides_uses: bool
    """A file that may not be read holds a use, or what may be one."""
    is_name_needed: bool
    """The language may look it up by its name where no word says so, as a loop does `begin`."""


class Relocation(NamedTuple):
    """A file or a folder that moves. Its paths are relative to the root."""

    old: str
    new: str
    files: Sequence[str]
    """The file itself, or all those below the folder."""
    twins: tuple[tuple[str, str], ...] = ()
    """The old and the new path of a file that imports cannot tell from it, such as its stub."""

    @property
    def is_folder(self) -> bool:
        return self.old not in self.files[:1]

    def covers(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self.old}/")

    def moved(self, path: str) -> str:
        """Where a file or a folder is afterwards."""
        if self.covers(path):
            return self.new + path.removeprefix(self.old)
        return dict(self.twins).get(path, path)


class Moving(NamedTuple):
    """A move that is worked out. Its sites are at their places after the move."""

    title: str
    texts: Mapping[str, str | None]
    """The new text of each file that changes, by its new path. None deletes the file."""
    moves: Mapping[str, str]
    sites: Sequence[Site]
    left: Sequence[tuple[Leftover, Site]]
    notes: Sequence[str]
    gaps: Sequence[str]
    """Why something may have to follow that `left` does not hold."""


def spliced(text: str, source: bytes, splices: Iterable[Splice]) -> str:
    """`text` may hold bytes that are not UTF-8, where `source` has a stand-in for each."""
    pieces: list[str] = []
    offset = position = 0
    for start, end, new in sorted(splices):
        kept = len(source[offset:start].decode())
        pieces += (text[position : position + kept], new)
        offset, position = end, position + kept + len(source[start:end].decode())
    return "".join(pieces) + text[position:]
