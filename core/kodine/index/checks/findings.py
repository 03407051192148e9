"""What a check is asked to look at, and what it finds. This is plain data."""

from collections.abc import Sequence, Set
from typing import Literal, NamedTuple

from kodine.index.editing.edits import Site

Kind = Literal["name", "import", "member", "arguments", "interface", "removed"]
KIND_WORDS: dict[Kind, str] = {
    "name": "unbound names",
    "import": "imports",
    "member": "members",
    "arguments": "arguments",
    "interface": "interfaces",
}
"""The kinds that one state of a file can show. It takes a change to show a removal."""

Span = tuple[int, int]
"""The offsets of a start and an end."""


class Focus(NamedTuple):
    """The parts of one file that are to be checked."""

    spans: Sequence[Span] = ()
    words: Set[str] = frozenset()
    """Each use of these is checked, wherever it stands."""
    classes: Set[str] = frozenset()
    """The classes with one of these names, or with such a base, must fulfil their interfaces."""
    names: Set[str] = frozenset()
    """Each bare use of these must still be bound."""
    narrowed: Set[str] = frozenset()
    """The functions whose parameters the change has altered."""
    wants_names_only: bool = False
    """Nothing is checked but that the names are bound."""
    earlier_text: bytes = b""
    """The file before a change. In the spans, a member or call that it has too is skipped."""

    def touches(self, start: int, end: int) -> bool:
        return any(first < end and start < last for first, last in self.spans)


WHOLE_FILE = Focus(spans=((0, 1 << 30),))


class Finding(NamedTuple):
    """One proven mistake."""

    kind: Kind
    site: Site
    word: str
    """The name or the module that is written at the site."""
    message: str
    """It reads well before `at a.py:3`."""
    hint: str = ""
    """A whole sentence that helps to mend it."""
    sources: tuple[str, ...] = ()
    """The other files whose content it tells of."""
    offset: int = 0

    @property
    def identity(self) -> tuple[str, str]:
        """What stays the same when the mistake moves to another line or file."""
        return self.kind, self.message if self.kind == "interface" else self.word
