"""Imports that may take a file's default export, and name only the file."""

import re
from pathlib import PurePosixPath

from kodine.index.navigation.navigator import Navigator
from kodine.index.references.records import Usage
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import Declaration

_PATH_END = rb"""(?:/index)?(?:\.\w+)?["']"""


class DefaultExport:
    """A symbol that importers name as they like. They must still spell out its file."""

    def __init__(self, navigator: Navigator, path: str) -> None:
        self._navigator, self._path = navigator, path
        file = PurePosixPath(path)
        self.word = file.parent.name if file.stem == "index" and file.parent.name else file.stem
        written = re.escape(self.word.encode(errors="replace"))
        self._in_path = re.compile(rb"""(?<=[/"'])""" + written + _PATH_END)

    @classmethod
    def of(cls, navigator: Navigator, symbol: Declaration) -> "DefaultExport | None":
        defaults = symbol.unit.exports.names.get(support_of(symbol.unit).modules.default_export, ())
        is_default = any(d is symbol or d.original == symbol.name for d in defaults)
        return cls(navigator, symbol.unit.path) if is_default and symbol.owner is None else None

    def may_be_taken_by(self, usage: Usage) -> bool:
        """Whether it stands in a dynamic import of the file, or in an import that is lost."""
        return usage.imported is not None and (not usage.imported or self._path in usage.imported)

    def is_named_at(self, path: str, offset: int) -> bool:
        """Whether the word there is the last part of a quoted path."""
        return self._in_path.match(self._navigator.files.source(path).data, offset) is not None
