"""Parses code that is scattered through a file of another format, and puts it back in its place."""

from tree_sitter import Tree

_Point = tuple[int, int]


class Excerpt:
    """A program that is made of parts of a file, from its start to its end, and of added text.

    The tree of that program is then edited, so that each node has its offsets and lines in the
    file. A token that was added ends up with no width.
    """

    def __init__(self, source: bytes) -> None:
        self._source = source
        self._shown: list[bytes] = []
        self._edits: list[tuple[int, int, int, _Point, _Point, _Point]] = []
        self._offset, self._point = 0, (0, 0)

    @property
    def program(self) -> bytes:
        """What the parser is to be shown."""
        return b"".join(self._shown)

    def copy(self, end: int, shown: bytes | None = None) -> None:
        """Takes the file's text up to `end`, or other text of the same length and lines."""
        text = self._source[self._offset : end]
        self._shown.append(text if shown is None else shown)
        self._offset, self._point = end, _after(self._point, text)

    def replace(self, end: int, shown: bytes) -> None:
        """Lets one token, or else white space, stand for the file's text up to `end`."""
        start, point = self._offset, self._point
        if end > start:
            self.copy(end, shown)
            old_end = start + len(shown)
            self._edits.append((start, old_end, end, point, _after(point, shown), self._point))

    def add(self, text: bytes) -> None:
        """Adds tokens that the file does not hold."""
        start, point = self._offset, self._point
        if text:
            self._shown.append(text)
            self._edits.append((start, start + len(text), start, point, _after(point, text), point))

    def placed(self, tree: Tree) -> Tree:
        """Moves the nodes of the program's tree to where they are in the file."""
        for edit in self._edits:
            tree.edit(*edit)
        return tree


def _after(point: _Point, text: bytes) -> _Point:
    if breaks := text.count(b"\n"):
        return point[0] + breaks, len(text) - text.rfind(b"\n") - 1
    return point[0], point[1] + len(text)
