"""The packages that a Go file imports, and the names that it qualifies with them."""

import posixpath
import re
from functools import cached_property
from typing import NamedTuple

from kodine.index.editing.edits import Splice
from kodine.index.editing.imports.go import GoImports
from kodine.index.editing.imports.statements import Entry, Imported
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.names import is_taken, outer_uses
from kodine.index.syntax.unit import SourceUnit

_SELECTOR = re.compile(rb"\s*\.\s*(\w+)")
_BEFORE_DOT = re.compile(rb"(\w+)\s*\.")


class Qualified(NamedTuple):
    """A name such as `fmt.Println`."""

    start: int
    member_start: int
    member: str


class GoFile:
    """One parsed file with its imports."""

    def __init__(self, draft: Draft, unit: SourceUnit) -> None:
        self.unit, self.imports, self._draft = unit, GoImports(unit), draft
        self.folder = posixpath.dirname(unit.path)
        self._modules = draft.navigator.resolver(unit).modules

    def folder_of(self, entry: Entry) -> str | None:
        """That of the imported package, if it is the project's."""
        module = self._modules.find(entry.imported.module, self.unit)
        folder = module.paths[0] if module else "/"
        return folder if self._draft.layout.is_folder(folder) else None

    def name_of(self, entry: Entry) -> str:
        """The name that an import binds, which need not be the last part of its path."""
        imported, folder = entry.imported, self.folder_of(entry)
        if imported.alias or folder is not None:
            return imported.alias or package_in(self._draft, folder or "") or imported.local
        path = re.sub(r"/v\d+$", "", imported.module)
        if (last := Imported(path).local).isidentifier() and last in self._qualifiers:
            return last
        others = {other.imported.local for other in self.imports.entries if other != entry}
        letters = re.sub(r"\W", "", posixpath.basename(path)).lower()
        fitting = [name for name in self._qualifiers.keys() - others if name in letters]
        if imported.local in self._qualifiers:
            return imported.local
        return max(sorted(fitting), key=len, default=last)

    def qualified_by(self, entry: Entry) -> list[Qualified]:
        return self._qualifiers.get(self.name_of(entry), [])

    def qualifier_for(self, path: str, package: str) -> str:
        """The name by which the file reaches a package, which it now imports if it did not."""
        for entry in self.imports.entries:
            if entry.imported.module == path and entry.imported.alias not in ("_", "."):
                return self.name_of(entry)
        name = package
        while is_taken(self.unit, name, self.imports) or self._is_in_package(name):
            name += "pkg"
        self.imports.add(Imported(path, alias=name * (name != package)))
        return name

    def requalified(self, names: list[Qualified], qualifier: str) -> list[Splice]:
        prefix = f"{qualifier}." if qualifier else ""
        return [Splice(name.start, name.member_start, prefix) for name in names]

    def _is_in_package(self, name: str) -> bool:
        return bool(self._modules.global_files(name, self.unit))

    @cached_property
    def _qualifiers(self) -> dict[str, list[Qualified]]:
        """By the name before the dot, where that is no variable or type."""
        data, found = self.unit.source.data, dict[str, list[Qualified]]()
        heads = {head.decode() for head in _BEFORE_DOT.findall(data)}
        for use in outer_uses(self._draft.navigator, self.imports, heads):
            selector = _SELECTOR.match(data, use.end)
            if selector and all(symbol.kind == "module" for symbol in use.symbols):
                name = Qualified(use.start, selector.start(1), selector[1].decode())
                found.setdefault(use.name, []).append(name)
        return found


def package_in(draft: Draft, folder: str) -> str | None:
    """The name of the package in a folder, if it has Go files."""
    paths = (path for path in draft.layout.in_folder(folder) if path.endswith(".go"))
    names = [
        unit.package.removesuffix("_test") for unit in map(draft.navigator.unit, paths) if unit
    ]
    # A generator that is built by itself is a `main` among the files of another package.
    return min(names, key=lambda name: name == "main", default=None)
