"""The stored files that a search by words can rank, with their terms and their text."""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from pathlib import Path

from kodine.index.facts import Definition
from kodine.index.state.file_state import FileState
from kodine.index.syntax.parsing import UnparsableError, decode_source, read_bytes
from kodine.index.terms import MARK, TERM_TOKEN_LENGTH, term_token
from kodine.workspace.system import pathnames


class Corpus:
    """One checkout's searchable files, for one query. Every method blocks."""

    def __init__(
        self,
        root: Path,
        file_state: FileState,
        outdated: Collection[str],
        current: Callable[[Iterable[str]], set[str]],
    ) -> None:
        """The stored versions of the `outdated` files are left out.

        `current` looks at the disk, and picks the files that have not changed unnoticed.
        """
        self._outdated = outdated
        self._root, self._file_state, self._current = root, file_state, current

    @property
    def paths(self) -> dict[int, str]:
        """The path of each file, by the number of its content."""
        return self._listing[0]

    @property
    def sizes(self) -> dict[str, int]:
        """The size of each file in bytes, by its path."""
        return self._listing[1]

    @cached_property
    def _listing(self) -> tuple[dict[int, str], dict[str, int]]:
        paths, sizes = self._file_state.files_holding(MARK)
        if self._outdated:
            paths = {number: path for number, path in paths.items() if path not in self._outdated}
            sizes = {path: sizes[path] for path in paths.values()}
        return paths, sizes

    def postings(self, term: str) -> dict[str, list[int]]:
        """The contents that hold a term, by the ending of its token. Some may not be in `paths`."""
        found = self._file_state.use(lambda store: store.postings(term_token(term)))
        return {token[TERM_TOKEN_LENGTH:]: contents for token, contents in found.items()}

    def holders(self, word: str) -> set[int]:
        """The contents in `paths` that are source files and hold exactly this word."""
        return self.paths.keys() & self._file_state.use(lambda store: store.mentioning([word]))

    def definitions_named(self, name: str) -> list[tuple[str, Definition]]:
        rows = self._file_state.use(lambda store: store.definitions([name]))
        paths = self.paths
        return [(paths[number], found) for number, found in rows if number in paths]

    def text(self, path: str) -> bytes:
        """A file's text as UTF-8. It is empty if the file has changed meanwhile."""
        data = read_bytes(pathnames.join(self._root, path))
        if data is None or not self._current([path]):
            return b""
        try:
            return decode_source(data).encode()
        except UnparsableError:
            return b""

    def outline(self, path: str) -> list[Definition]:
        content = self._file_state.content(path)
        return self._file_state.use(lambda store: store.outline(content.id)) if content else []
