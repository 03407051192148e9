"""Go's packages: the folder that an import path names, and the files that declare a name."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kodine.index.languages.go import GO
from kodine.index.languages.go.libraries import (
    PLATFORM,
    installed_declaring,
    installed_files,
    installed_package,
)
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.modules import Modules
from kodine.index.resolver.project import Project
from kodine.index.resolver.scoping import Scoping
from kodine.index.resolver.values import Candidates, External, Module, Resolution, Value
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.expressions import METHOD, Expr, Import, Member, Name
from kodine.index.syntax.syntax_facts import syntax_fact
from kodine.index.syntax.unit import STUB, SourceUnit
from kodine.workspace.system import pathnames

_STUBBED = frozenset({"fmt", "io", "iter", "maps", "slices", "sort", "sync/atomic"})
_MAX_INSTALLED_FILES = 2
_MODULE = re.compile(r'^\s*module\s+"?([^\s"]+)', re.MULTILINE)
_REPLACED = re.compile(r"^\s*(?:replace\s+)?(\S+)(?:\s+v\S+)?\s*=>\s*(\.\S*)", re.MULTILINE)
_CONSTRAINT = re.compile(rb"^//(?:go:| \+)build ", re.MULTILINE)


class Packages(Modules):
    """A module is a package, and its one path is its folder."""

    def find(self, name: str, importer: SourceUnit) -> Module | None:
        # All libraries get their packages in the versions that the project has chosen.
        here = "/" if importer.is_installed else posixpath.dirname(importer.path)
        return self._project.ask(_package_seen_from, name, here)

    def module_of(self, unit: SourceUnit) -> Module:
        return Module(unit.package, (posixpath.dirname(unit.path),))

    def files(self, module: Module, name: str) -> Sequence[SourceUnit]:
        units = declaring(name, module.paths[0], self._project) if name[:1].isupper() else ()
        return [u for u in units if u.package != "main" and not u.package.endswith("_test")]

    def global_files(self, name: str, user: SourceUnit) -> Sequence[SourceUnit]:
        if user.is_stub:
            return ()
        units = declaring(name, posixpath.dirname(user.path), self._project)
        return [unit for unit in units if unit.package == user.package]

    def export(self, module: Module, name: str, space: int) -> Resolution:
        """A method is declared at the top level too, but is no member of its package."""
        return super().export(module, name, space & ~METHOD)


def _package_seen_from(path: str, here: str, layout: Layout) -> Module | None:
    folders = [posixpath.join(here, path)] if path.startswith(".") else []
    modules = modules_in(layout)
    owners = [(name, folder) for name, folder in modules if f"{path}/".startswith(f"{name}/")]
    # Of two modules with one name, the importer means the nearer.
    owners.sort(key=lambda m: (-len(m[0]), -len(posixpath.commonprefix([m[1], here]))))
    folders += [posixpath.join(folder, path[len(name) + 1 :]) for name, folder in owners]
    folders.append(f"vendor/{path}")
    if not modules and "." in path.partition("/")[0]:
        # With no go.mod, the root is some prefix of the path.
        folders += [path.split("/", count)[-1] for count in range(path.count("/") + 1)]
    for folder in map(_normal, folders):
        if any(file.endswith(".go") for file in layout.in_folder(folder)):
            return Module(path, (folder,))
    homes = sorted({folder for _, folder in modules}, key=lambda home: (-_shared(home, here), home))
    if installed := installed_package(path, homes, layout):
        return Module(path, (installed,))
    return Module(path, (STUB,)) if path in _STUBBED else None


def _shared(folder: str, here: str) -> int:
    """How long a folder's path is, if `here` lies in it. Otherwise less than nothing."""
    return len(folder) if not folder or f"{here}/".startswith(f"{folder}/") else -1


def declaring(name: str, folder: str, project: Project) -> Sequence[SourceUnit]:
    """The files of a folder with `name` at their top level, tests last."""
    if pathnames.isabs(folder):
        # Of a library, one platform's declaration is enough.
        found = project.ask(installed_declaring, name, folder)
        return [unit for path in found[:_MAX_INSTALLED_FILES] if (unit := project.unit(path))]

    def find() -> list[str]:
        rows = project.definitions(name)
        paths = {path for path, found in rows if not found.container and path.endswith(".go")}
        return sorted(paths, key=lambda path: (path.endswith("_test.go"), path))

    paths = project.memoize(("go declaring", name), find)
    return [u for p in paths if posixpath.dirname(p) == folder and (u := project.unit(p))]


@syntax_fact(False, kinds=("module",))
def is_conditional(module: Declaration) -> bool:
    """Whether only some builds include a file."""
    unit = module.unit
    clause = next((n for n in unit.root.children if n.type == "package_clause"), unit.root)
    has_line = _CONSTRAINT.search(unit.source.data, 0, clause.start_byte)
    return bool(has_line or PLATFORM.search(unit.path))


@dataclass(slots=True, eq=False)
class Key(Member):
    """In a composite literal: a field of a struct, but a value in a map or a slice."""

    otherwise: Expr = None


class GoScoping(Scoping):
    """Lexical scoping, with the keys of literals and the declarations of other platforms."""

    ordered_locals = True

    def member_levels(self, receiver: Value) -> Iterable[Resolution]:
        names = self.resolver.names
        if isinstance(self.use, Key):
            if names.member(receiver, "_item", self.space).found:
                return [names.resolution(self.use.otherwise)]
            if isinstance(receiver, External):
                return [names.resolution(self.use.otherwise)._replace(is_guess=True)]
        return super().member_levels(receiver)

    def conclude_name(self, chosen: Resolution) -> Resolution:
        if chosen.values == (External(self.name),):
            return self._package_called() or chosen
        return self._in_every_build(super().conclude_name(chosen))

    def conclude_member(self, chosen: Resolution, receiver: Value) -> Resolution:
        if isinstance(self.use, Key):
            return chosen
        return self._in_every_build(super().conclude_member(chosen, receiver))

    def _package_called(self) -> Resolution | None:
        """A package need not be named after its folder."""
        imports = [d for named in self.unit.scope.names.values() for d in named]
        for path in (d.value for d in imports if isinstance(d.value, Import)):
            module = self.resolver.modules.find(path.module, self.unit)
            for file in self.resolver.project.ask(_files_in, module.paths[0]) if module else ():
                if file.endswith(".go") and not file.endswith("_test.go"):
                    if (unit := self.resolver.project.unit(file)) and unit.package == self.name:
                        return Resolution(values=(module,))
                    break
        return None

    def _in_every_build(self, resolution: Resolution) -> Resolution:
        """A name that each platform declares for itself means all of those declarations."""
        if len(resolution.found) != 1:
            return resolution
        first = resolution.found[0].declarations[0]
        home = first.unit
        is_own = isinstance(self.use, Name) and self.unit is home
        if (
            is_own
            or first.parent is not home.scope
            or first.receiver
            or not is_conditional(home.module)
        ):
            return resolution
        rivals = [
            Candidates((found,))
            for unit in declaring(first.name, posixpath.dirname(home.path), self.resolver.project)
            if unit is not home and unit.package == home.package
            for found in unit.scope.names.get(first.name, ())
            if found.space & self.space and found.kind != "import"
        ]
        return resolution._replace(found=(*resolution.found, *rivals))


def _files_in(folder: str, layout: Layout) -> Sequence[str]:
    return installed_files(folder) if pathnames.isabs(folder) else layout.in_folder(folder)


def modules_in(layout: Layout) -> list[tuple[str, str]]:
    """Each of the project's modules, as its path with its folder."""
    return layout.memoize("go modules", lambda: _modules(layout))


def _modules(layout: Layout) -> list[tuple[str, str]]:
    folders = {""}
    for path in layout.paths:
        while path.endswith(GO.suffixes) and (folder := posixpath.dirname(path)) not in folders:
            folders.add(folder)
            path = f"{folder}.go"
    found = []
    for folder in sorted(folders):
        places = layout.settings(posixpath.join(folder, "go.mod"), _parse_go_mod)
        found += [
            (name, posixpath.join(folder, to) if to else folder) for name, to in places.items()
        ]
    return found


def _parse_go_mod(text: str) -> dict[str, str]:
    """By module path, its folder relative to the file. The file's own module has an empty one."""
    own = _MODULE.findall(text)
    # A file of comments alone only keeps its folder out of the module around it.
    if not own and re.sub(r"//.*", "", text).strip():
        raise ValueError("it has no `module` line")
    return dict(_REPLACED.findall(text)) | dict.fromkeys(own, "")


def _normal(folder: str) -> str:
    return "" if (normal := posixpath.normpath(folder)) == "." else normal
