"""Gives Java and Kotlin files the package of their new folder, and makes all imports follow."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from kodine.errors import ToolError
from kodine.index.editing.edits import Splice
from kodine.index.editing.imports.jvm import JvmImports
from kodine.index.editing.imports.statements import WILDCARD, Entry, Imported
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.names import Use, all_uses, words_in
from kodine.index.resolver.settings import upwards
from kodine.index.resolver.support import support_of
from kodine.index.syntax.binder import parts
from kodine.index.syntax.declarations import PRIVATE, PUBLIC, Declaration
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.paths import display_path
from kodine.workspace.recipient import mention

JVM = (".java", ".kt", ".kts")
_SOURCE_ROOT = re.compile(r"(?:^|.*/)src/\w+/(?:java|kotlin)(?=/|$)")


def top_level(unit: SourceUnit) -> list[Declaration]:
    """What a file defines for its package."""
    declared = (found for named in unit.scope.names.values() for found in named)
    return [found for found in declared if found.is_listed and found.parent is unit.scope]


def package_at(draft: Draft, path: str, model: SourceUnit) -> str:
    """The package of a file at `path` whose code comes from the file `model`."""
    folder, old_folder = posixpath.dirname(path), posixpath.dirname(model.path)
    if folder == old_folder or (model.path.endswith(".kts") and not model.package):
        return model.package
    own_root = _SOURCE_ROOT.match(folder)
    for above in upwards(folder):
        package = model.package if above == old_folder else _package_in(draft, above)
        if package is not None:
            return _joined(package, folder.removeprefix(above), model)
        if own_root and above == own_root[0]:
            break
    # Kotlin's convention leaves the common start of all packages out of the folders.
    root, prefix = old_folder.split("/"), model.package.split(".")
    while root and prefix and root[-1] == prefix[-1]:
        del root[-1], prefix[-1]
    home = posixpath.join("/".join(root), "")
    if f"{folder}/".startswith(home) and (not own_root or home.startswith(own_root[0])):
        return _joined(".".join(prefix), folder[len(home) :], model)
    if own_root:
        return _joined("", folder[own_root.end() :], model)
    draft.notes.append(f"{display_path(path)} is in no source folder, so its package is kept.")
    return model.package


def _package_in(draft: Draft, folder: str) -> str | None:
    paths = (path for path in draft.layout.in_folder(folder) if path.endswith((".java", ".kt")))
    units = filter(None, map(draft.navigator.unit, paths))
    return next((unit.package for unit in units if unit.package), None)


def _joined(package: str, folders: str, model: SourceUnit) -> str:
    steps = [step for step in folders.split("/") if step]
    conventions = support_of(model).conventions()
    for step in steps:
        if not step.isidentifier() or conventions.is_reserved(step, model.module):
            raise ToolError(f"`{step}` cannot be part of a package's name. Choose another folder.")
    return ".".join(filter(None, (package, *steps)))


def check_file_name(unit: SourceUnit, declared: list[Declaration], path: str) -> None:
    """Raises ToolError unless Java allows these classes in a file at `path`."""
    stem = posixpath.splitext(posixpath.basename(path))[0]
    for found in declared if unit.path.endswith(".java") else ():
        if found.traits & PUBLIC and found.name != stem:
            raise ToolError(
                f"The public class {found.name} must be in a file called {found.name}.java. "
                f"To give both another name, use {mention('rename_symbol')}."
            )


class PackageChange:
    """The edits to all files, when those in `packages` get the package that it gives them."""

    def __init__(self, draft: Draft, packages: Mapping[str, str]) -> None:
        self._draft, self._packages = draft, packages
        self.moved: dict[tuple[str, str], str] = {}
        """By old package and name, the new package of each definition."""
        self.emptied: dict[str, str] = {}
        """The packages whose folder keeps no source file, with the ones that take their place."""
        for path, package in packages.items():
            unit = draft.unit(path)
            for found in top_level(unit):
                self._check_free(found, package)
                self.moved[unit.package, found.name] = package
            neighbours = draft.layout.in_folder(posixpath.dirname(path))
            if unit.package and all(p in packages for p in neighbours if p.endswith(JVM)):
                self.emptied[unit.package] = package
        self._names = {name for _, name in self.moved}

    def rewrite(self) -> None:
        for unit in self._draft.units(JVM):
            imports = JvmImports(unit)
            is_emptied = any(entry.imported.module in self.emptied for entry in imports.entries)
            if unit.path in self._packages or is_emptied or self._names & words_in(unit):
                self._rewrite(imports)

    def dotted_names(self) -> dict[str, str]:
        """The qualified names that are gone, with those that replace them."""
        names = {f"{old}.{name}": f"{new}.{name}" for (old, name), new in self.moved.items() if old}
        for old, new in self.emptied.items():
            folder = "/" + old.replace(".", "/") + "/"
            others = self._draft.layout.paths - self._packages.keys()
            names |= {} if any(folder in f"/{path}" for path in others) else {old: new}
        return names

    def _check_free(self, found: Declaration, package: str) -> None:
        if found.kind != "function" and not found.traits & PRIVATE:
            for rival in self._defining(found.name, package, found.unit):
                raise ToolError(
                    f"The name would clash: {self._draft.shown(rival.path)} defines `{found.name}` "
                    f"in the package {package}. Rename one of the two first."
                )

    def _defining(self, name: str, package: str, user: SourceUnit) -> list[SourceUnit]:
        """The files that stay in a package and define a name there."""
        units = self._draft.navigator.project.defining(name, user.syntax.language)
        return [u for u in units if u.package == package and u.path not in self._packages]

    def _rewrite(self, imports: JvmImports) -> None:
        unit = imports.unit
        package = self._packages.get(unit.path, unit.package)
        wildcards = {e.imported.module: e for e in imports.entries if e.imported.name == WILDCARD}
        replaced = wildcards.keys() & self.emptied.keys()
        in_scope = {package, *wildcards, *(self.emptied[old] for old in replaced)}
        still_used = set()
        is_whole = unit.path in self._packages or bool(replaced)
        for name, old, new in self._unimported(imports, None if is_whole else self._names):
            still_used.add(new)
            is_hidden = self._is_defined_after(name, package, unit)
            is_lost = new not in in_scope and (old != new or old == unit.package)
            if new != package and (is_lost or is_hidden):
                imports.add(self._import(new, name))
        for entry in imports.entries:
            self._follow(imports, entry, package)
        for old in sorted(replaced):
            if old not in still_used:
                imports.drop(wildcards[old])
            if self.emptied[old] != package:
                imports.add(self._import(self.emptied[old], WILDCARD), wildcards[old])
        self._draft.edit(unit.path, [*imports.splices(), *self._qualified_names(imports)])
        if package != unit.package:
            self._draft.edit(unit.path, [_package_line(imports, package)])

    def _is_defined_after(self, name: str, package: str, user: SourceUnit) -> bool:
        """Whether the move brings a namesake into the file's package, or the file to one."""
        if any(key[1] == name and new == package for key, new in self.moved.items()):
            return True
        return package != user.package and bool(self._defining(name, package, user))

    def _unimported(
        self, imports: JvmImports, names: set[str] | None
    ) -> Iterator[tuple[str, str, str]]:
        """Each name that a package or a wildcard brings in, with its old and its new package."""
        unit = imports.unit
        bound = {entry.imported.local for entry in imports.entries}
        wanted = (words_in(unit) if names is None else names) - bound
        if imports.is_java:
            wanted = {name for name in wanted if not name.islower() or name in self._names}
        body = [(max([0, *(e.node.end_byte for e in imports.entries)]), len(unit.source.data))]
        for use in all_uses(self._draft.navigator, unit, wanted, body):
            for home in self._homes(use, imports):
                qualifier = f"{home.package}.".encode()
                is_qualified = home.package and unit.source.data.endswith(qualifier, 0, use.start)
                if (
                    home.path != unit.path
                    and not is_qualified
                    and (home.package or not home.is_library)
                ):
                    yield use.name, home.package, self._packages.get(home.path, home.package)

    def _homes(self, use: Use, imports: JvmImports) -> list[SourceUnit]:
        """The files at whose top level the name may be defined."""
        symbols = [s for s in use.symbols if s.name == use.name and s.kind != "module"]
        if imports.is_java or (symbols and not use.resolved.is_incomplete):
            return [symbol.unit for symbol in symbols if symbol.parent.kind == "module"]
        # An extension may be called on a value of unknown type. A spare import does no harm.
        open_packages = {e.imported.module for e in imports.entries if e.imported.name == WILDCARD}
        units = self._draft.navigator.project.defining(use.name, imports.unit.syntax.language)
        return [
            unit
            for unit in units
            if unit.package in (imports.unit.package, *open_packages)
            if not all(found.traits & PRIVATE for found in unit.scope.names.get(use.name, ()))
        ]

    def _follow(self, imports: JvmImports, entry: Entry, package: str) -> None:
        imported = entry.imported
        steps = [*imported.module.split("."), imported.name]
        for at, name in enumerate(steps):
            old = ".".join(steps[:at])
            if (new := self.moved.get((old, name))) is None:
                continue
            is_top_level = at == len(steps) - 1
            if not self._defining(name, old, imports.unit):
                imports.drop(entry)
            if not is_top_level or new != package or imported.alias:
                module = ".".join([self._import(new, name).module, *steps[at:-1]])
                imports.add(imported._replace(module=module))
            return
        is_spare = imported.module == package != imports.unit.package and not imported.alias
        if is_spare and imported.form != "static":
            imports.drop(entry)

    def _qualified_names(self, imports: JvmImports) -> Iterator[Splice]:
        """Those in code and in doc comments."""
        unit = imports.unit
        body = max([0, *(entry.node.end_byte for entry in imports.entries)])
        for old in {package for package, _ in self.moved if package}:
            pattern = re.compile(rb"(?<![\w.])(%s)\s*\.\s*(\w+)" % re.escape(old.encode()))
            for match in pattern.finditer(unit.source.data, body):
                node = unit.root.descendant_for_byte_range(*match.span(2)) or unit.root
                new = self.moved.get((old, match[2].decode()))
                if new and "string" not in node.type:
                    yield Splice(*match.span(1), new)

    def _import(self, package: str, name: str) -> Imported:
        if not package:
            raise ToolError(
                f"`{name}` would be in the default package, from which nothing can be imported. "
                "Move it to a named package."
            )
        return Imported(package, name)


def _package_line(imports: JvmImports, package: str) -> Splice:
    line = imports.package_line
    if line is not None and package:
        return Splice(*parts(line)[-1].byte_range, package)
    if line is not None:
        return Splice(*line.byte_range, "")
    text, at = f"package {package}" + ";" * imports.is_java, imports.header_end()
    return Splice(at, at, f"\n\n{text}" if at else f"{text}\n\n")
