"""Finds the file that an import names: by its path, by an alias, or in a workspace package."""

from collections.abc import Iterable, Sequence
from itertools import chain
from posixpath import join, normpath, splitext

from kodine.index.languages.typescript import manifests
from kodine.index.languages.typescript.bundlers import aliased
from kodine.index.languages.typescript.module_binder import WHOLE
from kodine.index.languages.typescript.tsconfig import configured
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.modules import Modules
from kodine.index.resolver.settings import table, upwards
from kodine.index.resolver.values import Module
from kodine.index.syntax.unit import SourceUnit

_SOURCES = {".js": (".ts", ".tsx"), ".jsx": (".tsx",), ".mjs": (".mts",), ".cjs": (".cts",)}


class TypeScriptModules(Modules):
    """ES modules, CommonJS modules and scripts."""

    default_export = "default"
    whole_export = WHOLE

    def find(self, name: str, importer: SourceUnit) -> Module | None:
        folder = importer.path.rpartition("/")[0]
        paths = self._project.ask(find_files, name, folder)
        return Module(paths[0], paths, is_file=True) if paths else None

    def global_files(self, name: str, user: SourceUnit) -> Sequence[SourceUnit]:
        if user.is_stub or name in self._project.library(self._support).scope.names:
            return ()
        units = self._project.defining(name, self._support.language)
        # A file that neither imports nor exports is a script, and all that it declares is global.
        return [unit for unit in units if unit.exports is unit.scope]


def find_files(name: str, folder: str, layout: Layout) -> tuple[str, ...]:
    """The file that an import in `folder` names. Several, if that depends on the platform."""
    if name.startswith("."):
        return _first_file([join(folder, name)], layout)
    places = chain(
        configured(name, folder, layout),
        aliased(name, folder, layout),
        manifests.in_packages(name, folder, layout),
    )
    return _first_file(places, layout) or _subpath_import(name, folder, layout)


def _subpath_import(name: str, folder: str, layout: Layout) -> tuple[str, ...]:
    """The files that the `imports` of the nearest package.json give, under any condition."""
    for home in upwards(folder) if name.startswith("#") else ():
        if manifest := manifests.document(join(home, "package.json"), layout):
            break
    else:
        return ()
    files: list[str] = []
    for target in manifests.best_targets(name, table(manifest, "imports")):
        if target.startswith("."):
            own = join(home, target)
            files += _first_file([own, *manifests.sources_of(target, home, layout)], layout)
        else:
            files += _first_file(manifests.in_packages(target, home, layout), layout)
    return tuple(dict.fromkeys(files))


def _first_file(places: Iterable[str], layout: Layout) -> tuple[str, ...]:
    """The first source file at any of these places, or nothing."""
    for place in map(normpath, places):
        stem, suffix = splitext(place)
        guesses = [*(stem + source for source in _SOURCES.get(suffix, ())), place]
        bases = place, normpath(f"{place}/index")
        guesses += [base + end for base in bases for end in manifests.SUFFIXES]
        for guess in guesses:
            if guess in layout.paths:
                return (guess,)
    return ()
