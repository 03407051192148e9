"""Makes Go code follow a package that moves, or a file that goes to another package."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from kodine.errors import ToolError
from kodine.index.editing.edits import Relocation, Splice
from kodine.index.editing.imports.go import import_path
from kodine.index.editing.imports.statements import Entry
from kodine.index.editing.moving.cycles import ImportGraph
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.go_names import GoFile, package_in
from kodine.index.editing.moving.jvm_files import top_level
from kodine.index.editing.moving.names import all_uses, is_taken
from kodine.index.syntax.declarations import Declaration
from kodine.workspace.paths import display_path
from kodine.workspace.recipient import mention
from kodine.workspace.text import some

GO = (".go",)
_INTERNAL = re.compile(r"(.*)/internal(?:/|$)")


def move_go_folder(draft: Draft, relocation: Relocation, moves: Mapping[str, str]) -> None:
    """A package that is named after its folder gets the new folder's name."""
    after = draft.layout_after(moves)
    old_name, new_name = posixpath.basename(relocation.old), posixpath.basename(relocation.new)
    is_renamed = package_in(draft, relocation.old) == old_name != new_name
    is_renamed &= new_name.isidentifier() and "main" not in (old_name, new_name)
    for unit in draft.units(GO):
        file = GoFile(draft, unit)
        clause = file.imports.package_name
        if is_renamed and clause and file.folder == relocation.old and unit.package != "main":
            name = new_name + unit.package.removeprefix(old_name)
            draft.edit(unit.path, [Splice(*clause.byte_range, name)])
        for entry in file.imports.entries:
            if (folder := file.folder_of(entry)) is None or not relocation.covers(folder):
                continue
            if (path := import_path(relocation.moved(folder), after)) is None:
                draft.mark("import", unit.path, entry.node.start_byte)
                continue
            imported = entry.imported._replace(module=path)
            if is_renamed and folder == relocation.old and not imported.alias:
                if is_taken(unit, new_name, file.imports):
                    imported = imported._replace(alias=old_name)
                else:
                    draft.edit(unit.path, file.requalified(file.qualified_by(entry), new_name))
            if imported != entry.imported:
                file.imports.drop(entry)
                file.imports.add(imported)
        draft.edit(unit.path, file.imports.splices())


def package_for(draft: Draft, folder: str, old_package: str, *, has_main: bool) -> str:
    """The package of a file that comes to a folder."""
    name = package_in(draft, folder) or ("main" if has_main else posixpath.basename(folder))
    name = re.sub(r"\W", "", name) or old_package.removesuffix("_test")
    return name + "_test" * old_package.endswith("_test")


class PackageChange:
    """The edits to all files, when the file `path` leaves its package for the one in `folder`.

    Raises ToolError where Go has no way to say what the code said before.
    """

    def __init__(self, draft: Draft, path: str, folder: str) -> None:
        self._draft, self._folder = draft, folder
        self._file = GoFile(draft, draft.unit(path))
        self._declared = top_level(self._file.unit)
        self._names = {found.name for found in self._declared if not found.receiver_name}
        self._old = self._file.unit.package
        self._new = package_for(draft, folder, self._old, has_main="main" in self._names)
        self._hidden: dict[str, None] = {}

    def rewrite(self) -> None:
        self._check_methods_and_names()
        for unit in self._draft.units(GO):
            file = self._file if unit is self._file.unit else GoFile(self._draft, unit)
            if file.folder == self._file.folder and unit.package == self._old:
                self._qualify(file)
            for entry in file.imports.entries:
                self._follow(file, entry)
            self._draft.edit(unit.path, file.imports.splices())
        if self._hidden:
            raise ToolError(
                f"Nothing was moved: {some(list(self._hidden))} would be used across packages, "
                f"but not exported. Export them with {mention('rename_symbol')}, "
                f"or move within the package."
            )
        if (clause := self._file.imports.package_name) and self._new != self._old:
            self._draft.edit(self._file.unit.path, [Splice(*clause.byte_range, self._new)])

    def _check_methods_and_names(self) -> None:
        draft, path = self._draft, self._file.unit.path
        for other in draft.layout.in_folder(self._file.folder):
            unit = draft.navigator.unit(other) if other.endswith(GO) else None
            for method in unit.definitions() if unit and unit.package == self._old else ():
                if method.receiver_name and (other == path) != (
                    method.receiver_name in self._names
                ):
                    where = draft.shown(other) if other != path else "the moved code"
                    raise ToolError(
                        f"Nothing was moved: a method in {where} would be parted from its type "
                        f"`{method.receiver_name}`. Move both into one file of their package first."
                    )
        for other in draft.layout.in_folder(self._folder):
            unit = draft.navigator.unit(other) if other.endswith(GO) else None
            for rival in unit.definitions() if unit and unit.package == self._new else ():
                if not rival.container and rival.name in self._names - {"_", "init"}:
                    raise ToolError(
                        f"The name would clash: {draft.shown(other)} defines `{rival.name}`. "
                        "Rename one of the two first."
                    )

    def _qualify(self, file: GoFile) -> None:
        """Puts the package before each name of what is no longer in the same one."""
        is_moved = file is self._file
        names = None if is_moved else {found.name for found in self._file.unit.definitions()}
        for use in all_uses(self._draft.navigator, file.unit, names):
            symbol = next((s for s in use.symbols if self._is_parted(s, is_moved)), None)
            if symbol is None or use.resolved.is_ambiguous or use.resolved.role == "declaration":
                continue
            if not symbol.name[:1].isupper():
                self._hidden[f"`{symbol.qualified_name}`"] = None
            elif not symbol.container:
                home = (self._file.folder, self._old) if is_moved else (self._folder, self._new)
                prefix = f"{self._qualifier(file, *home)}."
                self._draft.edit(file.unit.path, [Splice(use.start, use.start, prefix)])

    def _is_parted(self, symbol: Declaration, is_seen_from_moved_file: bool) -> bool:
        home = symbol.unit
        if symbol.kind == "module" or posixpath.dirname(home.path) != self._file.folder:
            return False
        is_neighbour = home.package == self._old and not home.is_library
        return is_neighbour and (home.path == self._file.unit.path) != is_seen_from_moved_file

    def _follow(self, file: GoFile, entry: Entry) -> None:
        """Changes the qualifiers that an import of the old or the new package gave."""
        folder = file.folder_of(entry)
        if file is self._file and folder == self._folder and not self._new.endswith("_test"):
            names, is_inside = file.qualified_by(entry), True
        elif file is not self._file and folder == self._file.folder:
            if entry.imported.alias == ".":
                self._draft.mark("import", file.unit.path, entry.node.start_byte)
            names = [name for name in file.qualified_by(entry) if name.member in self._names]
            is_inside = (file.folder, file.unit.package) == (self._folder, self._new)
        else:
            return
        if names:
            qualifier = "" if is_inside else self._qualifier(file, self._folder, self._new)
            self._draft.edit(file.unit.path, file.requalified(names, qualifier))
            if len(names) == len(file.qualified_by(entry)):
                file.imports.drop(entry)

    def _qualifier(self, file: GoFile, folder: str, package: str) -> str:
        path = import_path(folder, self._draft.layout)
        if path is None or package == "main" or package.endswith("_test"):
            why = "no go.mod covers it" if path is None else f"it is the package {package}"
            raise ToolError(
                f"Nothing was moved: code would have to import {display_path(folder or '.')}, but "
                f"{why}. Choose another package."
            )
        return file.qualifier_for(path, package)


def check_go_imports(draft: Draft, folder: str) -> None:
    """Refuses a cycle through a package, and marks the imports that `internal` now forbids."""

    def imported_by(package: str) -> Iterator[str]:
        for path in draft.layout.in_folder(package):
            # A package's own tests are compiled with it, but not for those who import it.
            if path.endswith(GO) and (package == folder or not path.endswith("_test.go")):
                yield from _imported_folders(draft, path)

    if cycle := ImportGraph(imported_by).cycle_through(folder):
        raise ToolError(
            f"Nothing was moved: the packages would import each other, which Go forbids: "
            f"{' -> '.join(display_path(step or '.') for step in cycle)}. Choose another package."
        )
    for unit in draft.units(GO):
        file = GoFile(draft, unit)
        own = import_path(file.folder, draft.layout)
        for entry in file.imports.entries:
            guard = _INTERNAL.match(entry.imported.module)
            if own and guard and not f"{own}/".startswith(f"{guard[1]}/"):
                draft.mark("access", unit.path, entry.node.start_byte)


def _imported_folders(draft: Draft, path: str) -> list[str]:
    unit = draft.parse(path)
    if unit is None or unit.package.endswith("_test"):
        return []
    file = GoFile(draft, unit)
    is_generator = unit.package == "main" != package_in(draft, file.folder)
    folders = () if is_generator else map(file.folder_of, file.imports.entries)
    return [folder for folder in folders if folder is not None]
