"""Imports that may take a file's default export, and name only the file."""

import re
from pathlib import PurePosixPath

from kodine.index.navigation.navigator import Navigator
from kodine.index.navigation.occurrences import Occurrence
from kodine.index.resolver.values import Module, options
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import Unit

_PATH_END = r"""(?:/index)?(?:\.\w+)?["']"""


class DefaultExport:
    """A symbol that importers name as they like. They must still spell out its file."""

    def __init__(self, navigator: Navigator, path: str) -> None:
        self._navigator, self._path = navigator, path
        file = PurePosixPath(path)
        self.word = file.parent.name if file.stem == "index" and file.parent.name else file.stem
        self._in_path = re.compile(rf"""[/"']{re.escape(self.word)}{_PATH_END}""")

    @classmethod
    def of(cls, navigator: Navigator, symbol: Declaration) -> "DefaultExport | None":
        defaults = symbol.unit.exports.names.get(symbol.unit.rules.default_export, ())
        is_default = any(d is symbol or d.original == symbol.name for d in defaults)
        return cls(navigator, symbol.unit.path) if is_default and symbol.owner is None else None

    def importers(self) -> list[str]:
        """The files in which a quoted path ends with the word."""
        project = self._navigator.project
        paths = project.finder.mentioning(self.word)
        return sorted(path for path in paths if self._in_path.search(project.text(path) or ""))

    def may_be_taken_at(self, unit: Unit, word: str, occurrence: Occurrence) -> bool:
        """Whether it is the path of a dynamic import of the file, or of an import that is lost."""
        if word != self.word or occurrence.reading is not None:
            return False
        taken = unit.rules.conventions().default_import(unit, occurrence.node)
        if taken is None or not self._in_path.search(unit.source.text(occurrence.node.parent)):
            return False
        modules = options(self._navigator.resolver(unit).evaluate(taken.module))
        paths = [path for module in modules if isinstance(module, Module) for path in module.paths]
        # A static import that resolves is found under the name that it declares.
        return not paths or (taken.is_dynamic and self._path in paths)
