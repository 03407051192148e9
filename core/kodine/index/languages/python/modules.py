"""Finds the file or the folder that a Python import names."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator

from kodine.index.languages.python.environments import (
    find_installed,
    installed_at,
    package_roots,
    standard_stubs,
)
from kodine.index.languages.python.scoping import reaching
from kodine.index.languages.python.settings import Mount, mounts, pytest_path
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.modules import Modules
from kodine.index.resolver.project import Project
from kodine.index.resolver.settings import upwards
from kodine.index.resolver.values import Module, Resolution, Value
from kodine.index.syntax.declarations import Declaration, Scope
from kodine.index.syntax.expressions import Member
from kodine.index.syntax.unit import STUB, SourceUnit
from kodine.workspace.system import pathnames

_STUB_ALONE = frozenset({"abc", "builtins", "collections.abc", "typing", "typing_extensions"})
"""Typeshed's versions of these would bring a second `list` and a second `Iterable`."""
_IN_LIBRARY = _STUB_ALONE.union(
    ("collections", "contextlib", "copy", "dataclasses", "enum", "itertools", "queue", "weakref")
)
# The interpreter has these before it searches any folder.
_PRELOADED = frozenset({"abc", "builtins", "codecs", "io", "itertools", "os", "sys", "time"})
_FILES = ("/__init__.py", ".py", "/__init__.pyi", ".pyi")
_MAX_MEMBER_DEPTH = 3
"""How far below the root the other projects of a repository are sought."""


class PythonModules(Modules):
    """A module offers all that its top level binds by the end, imports included."""

    def find(self, name: str, importer: SourceUnit) -> Module | None:
        return find_module(name, importer, self._project)

    def module_of(self, unit: SourceUnit) -> Module:
        base = posixpath.splitext(unit.path)[0].removesuffix("/__init__")
        return Module(base, (unit.path,), is_file=True)

    def export(self, module: Module, name: str, space: int) -> Resolution:
        """Typeshed has the rest of a module whose main names are in the stub."""
        resolution = super().export(module, name, space)
        if resolution.found or module.name in _STUB_ALONE or module != stub_of(module.name):
            return resolution
        whole = self._project.ask(_standard_module, module.name)
        return super().export(whole, name, space) if whole and name != "abc" else resolution

    def submodule(self, module: Module, name: str) -> Module | None:
        if module.paths == (STUB,):
            return stub_of("collections.abc") if name == "abc" else None
        return self._project.ask(module_at, posixpath.join(module.name, name))

    def exported(self, unit: SourceUnit, name: str, space: int) -> list[Declaration]:
        declared = super().exported(unit, name, space)
        if len(declared) > 1:
            declared = reaching(declared, unit.scope.end - 1)
        # `from . import a` in a package names its submodule, and following it would be a cycle.
        return [] if len(declared) == 1 and self._is_self_import(declared[0]) else declared

    def passes_wildcards_on(self, unit: SourceUnit) -> bool:
        return True

    def wildcard_sources(self, scope: Scope) -> list[Value]:
        """A later import overwrites an earlier one."""
        return super().wildcard_sources(scope)[::-1]

    def _is_self_import(self, declared: Declaration) -> bool:
        if declared.kind != "import" or declared.original or not isinstance(declared.value, Member):
            return False
        source = self._resolver.evaluate(declared.value.of)
        return isinstance(source, Module) and source.paths == (declared.unit.path,)


def find_module(name: str, importer: SourceUnit, project: Project) -> Module | None:
    """What an import names, be it relative or absolute."""
    folder = posixpath.dirname(importer.path)
    relative = name.lstrip(".").replace(".", "/")
    if name.startswith("."):
        for _ in range(len(name) - len(name.lstrip(".")) - 1):
            folder = posixpath.dirname(folder)
        return project.ask(module_at, posixpath.join(folder, relative).rstrip("/"))
    if importer.is_stub:
        return stub_of(name)
    if importer.is_installed:
        return project.ask(_find_for_library, name, _top_package(folder))
    return project.ask(find_absolute, name, project.ask(import_context, folder))


def stub_of(name: str) -> Module | None:
    return Module(name, (STUB,)) if name in _IN_LIBRARY else None


def module_at(base: str, layout: Layout) -> Module | None:
    """The module or package with this path, which is given without a suffix."""
    if pathnames.isabs(base):
        # A package of stubs may leave some modules to the package itself.
        return installed_at(base) or installed_at(base.replace("-stubs/", "/"))
    for ending in _FILES:
        if (path := (base + ending).lstrip("/")) in layout.paths:
            return Module(base, (path,), is_file=True)
    return Module(base) if layout.is_folder(base) else None


def import_context(folder: str, layout: Layout) -> str:
    """The highest folder whose absolute imports all lead where those in `folder` do.

    Asking from there lets the files of a large package share their answers.
    """
    while _is_package(folder, layout) and _is_package(above := posixpath.dirname(folder), layout):
        if not folder or pytest_path(folder, layout) != pytest_path(above, layout):
            break
        folder = above
    return folder


def find_absolute(name: str, folder: str, layout: Layout) -> Module | None:
    """What an absolute import in `folder` names."""
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names or top in _IN_LIBRARY:
        for root in _script_roots(folder, layout):
            if _hides_library(top, root, layout):
                return module_at(posixpath.join(root, *name.split(".")), layout)
        return stub_of(name) or _standard_module(name, layout)
    bare_folder = None
    for base in _places(name, _search_path(top, folder, layout)):
        module = module_at(base, layout)
        if module and module.paths:
            return module
        bare_folder = bare_folder or module
    # A folder with no __init__.py is a package only if no real one has its name.
    installed = find_installed(name, package_roots(folder, layout))
    if installed is None or _may_be_own(name, layout):
        return bare_folder
    return installed if installed.paths or not bare_folder else bare_folder


def _may_be_own(name: str, layout: Layout) -> bool:
    """Whether the project has such a module too, in a folder that may be put on the path."""
    inner = name.replace(".", "/")
    files = (f"/{path}" for path in layout.named(f"{posixpath.basename(inner)}.py"))
    homes = [path.removesuffix(f"/{inner}.py") for path in files if path.endswith(f"/{inner}.py")]
    if "." in name:
        homes += (f"/{p}".partition(f"/{inner}/")[0] for p in layout.paths if f"/{inner}/" in p)
    return not all(_is_package(home.lstrip("/"), layout) for home in homes)


def _standard_module(name: str, layout: Layout) -> Module | None:
    return find_installed(name, standard_stubs())


def _find_for_library(name: str, folder: str, layout: Layout) -> Module | None:
    """What an absolute import in an installed package names."""
    roots = [*standard_stubs(), *package_roots(folder, layout)]
    return stub_of(name) or find_installed(name, roots) or find_absolute(name, "", layout)


def _top_package(folder: str) -> str:
    """The files of one installed package all import from the same places."""
    before, mark, inner = folder.partition("-packages/")
    return before + mark + inner.partition("/")[0] if mark else "/"


def _script_roots(folder: str, layout: Layout) -> Iterator[str]:
    """The folders that come before the standard library, for a file in `folder`."""
    yield from pytest_path(folder, layout)
    yield next((above for above in upwards(folder) if not _is_package(above, layout)), "")
    yield ""


def _hides_library(name: str, root: str, layout: Layout) -> bool:
    """Whether `root` holds a module that is imported in place of the library's."""
    module = module_at(posixpath.join(root, name), layout)
    if module is None or not module.paths or name in _PRELOADED or _is_package(root, layout):
        return False
    # One that imports its namesake wraps it, and so cannot be on the import path itself.
    own_import = re.compile(rf"^(?:import {name}\s|from {name} import)", re.MULTILINE)
    return not own_import.search(layout.text(module.paths[0]) or "")


def _places(name: str, search_path: Iterable[Mount]) -> Iterator[str]:
    words = name.split(".")
    for package, folder in search_path:
        prefix = package.split(".") if package else []
        if words[: len(prefix)] == prefix:
            yield posixpath.join(folder, *words[len(prefix) :])


def _search_path(top: str, folder: str, layout: Layout) -> Iterator[Mount]:
    """The folders that a file in `folder` may import from, the likeliest first."""
    yield from (Mount("", root) for root in pytest_path(folder, layout))
    for above in upwards(folder):
        if not above or not _is_package(above, layout):
            # The longest name wins, as `a.b` may lie apart from the rest of `a`.
            own = sorted(mounts(above, layout), key=lambda mount: -len(mount.package))
            yield from (*own, Mount("", above), Mount("", posixpath.join(above, "src")))
    holders = layout.memoize("python roots", lambda: _package_holders(layout)).get(top, [])
    for root in sorted(holders, key=lambda root: -len(posixpath.commonprefix([root, folder]))):
        yield Mount("", root)
    yield from layout.memoize("python members", lambda: _mounts_of_members(layout))


def _is_package(folder: str, layout: Layout) -> bool:
    return posixpath.join(folder, "__init__.py") in layout.paths


def _package_holders(layout: Layout) -> dict[str, list[str]]:
    """By the name of each outermost package, the folders that hold one."""
    holders: dict[str, list[str]] = {}
    for path in layout.named("__init__.py"):
        holder, name = posixpath.split(posixpath.dirname(path))
        if not holder or not _is_package(holder, layout):
            holders.setdefault(name, []).append(holder)
    return holders


def _mounts_of_members(layout: Layout) -> list[Mount]:
    """Those of all the projects in the repository, any of which may be installed."""
    sources = (path for path in layout.paths if path.endswith(".py"))
    deepest = {"/".join(path.split("/")[:-1][:_MAX_MEMBER_DEPTH]) for path in sources}
    folders = sorted({above for folder in deepest for above in upwards(folder)})
    homes = [folder for folder in folders if not _is_package(folder, layout)]
    return [mount for home in homes for mount in mounts(home, layout)]
