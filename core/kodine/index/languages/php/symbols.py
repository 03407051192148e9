"""Finds PHP's classes, functions, constants and global variables by their full names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from posixpath import basename, dirname, join, normpath, splitext
from typing import cast, get_args

from kodine.index.facts import PROVIDES, Symbol
from kodine.index.languages.php import composer
from kodine.index.languages.php.namespaces import CONSTANT, VARIABLE, Sort, folded, full_name
from kodine.index.resolver.modules import Modules
from kodine.index.resolver.namespaces import definitions_of, nearest
from kodine.index.resolver.values import NULL, External, Resolution, among
from kodine.index.syntax.declarations import CLASS_KINDS, Declaration
from kodine.index.syntax.unit import SourceUnit


class Symbols(Modules):
    """PHP has no modules, so an import names one symbol. See `symbol_path`."""

    def imported(self, name: str, importer: SourceUnit) -> Resolution:
        first, *full_names = name.split(" ")
        if first not in get_args(Sort) or not full_names:
            # It is a name as a person wrote it.
            written = name.replace(".", "\\").lstrip("\\")
            sorts: tuple[Sort, ...] = ("class", "function")
            return among(d for sort in sorts for d in self._find(sort, written, importer))
        if first == "global":
            return self._global(full_names[0], importer)
        if first == "file":
            return self._in_file(importer, *full_names)
        for full in full_names:
            if found := self._find(cast(Sort, first), full, importer):
                symbols = {declared.symbol for declared in found}
                return among(found, is_guess=len(symbols) > 1)
        return Resolution(values=(External(full_names[-1].rpartition("\\")[2]),))

    def _global(self, name: str, importer: SourceUnit) -> Resolution:
        """Another file's variable is only a guess, since that depends on what was included."""
        if own := [d for d in importer.scope.names.get(name, ()) if d.space & VARIABLE]:
            return among(own)._replace(is_incomplete=True)
        paths = (s.path for s in self._definitions(name) if not s.definition.container)
        found = [d for d in self._declared(paths, name) if d.space & VARIABLE]
        if not found:
            return Resolution(values=(NULL,))
        return among(found, is_guess=True)._replace(is_incomplete=True)

    def _in_file(self, importer: SourceUnit, written: str, relative: str = "") -> Resolution:
        """`written` is the end of a path. `relative` is given if it starts beside the importer."""
        name, tail = splitext(basename(written))[0], f"/{written.lstrip('./')}"
        paths = [s.path for s in self._definitions(name) if f"/{s.path}".endswith(tail)]
        beside = normpath(join(dirname(importer.path), relative))
        named = self._declared([beside] if beside in paths else paths, name)
        if not (classes := [found for found in named if found.kind in CLASS_KINDS]):
            return Resolution(values=(NULL,))
        is_sure = beside in paths or (len(classes) == 1 and "/" in tail[1:])
        return among(classes, is_guess=not is_sure)

    def _find(self, sort: Sort, full: str, importer: SourceUnit) -> list[Declaration]:
        wanted, short = folded(sort, full), full.rpartition("\\")[2]
        for units in self._places(sort, full, importer):
            found = [
                declared
                for unit in units
                for name, named in unit.scope.names.items()
                if folded(sort, name) == folded(sort, short)
                for declared in named
                if _sort_of(declared) == sort and folded(sort, full_name(declared)) == wanted
            ]
            if found:
                return nearest(found, importer.path)
        return []

    def _places(self, sort: Sort, full: str, importer: SourceUnit) -> Iterator[list[SourceUnit]]:
        """The files that may declare a name, those that are the cheapest to find first."""
        project, (namespace, _, short) = self._project, full.rpartition("\\")
        if not namespace:
            yield [project.library(self._support)]
        if importer.is_stub:
            return
        yield [importer]
        roots = project.ask(composer.roots, dirname(importer.path))
        if sort == "class":
            for root in roots:
                yield self._units(project.ask(composer.class_files, full, root))
        container = namespace.replace("\\", ".").lower()
        defined = self._definitions(short)
        yield self._units(s.path for s in defined if s.definition.container.lower() == container)
        if sort != "class":
            for root in roots:
                yield self._units(project.ask(composer.helper_files, short, root))
        if sort != "const" and not importer.is_installed:
            yield self._units(project.marked(short.lower(), PROVIDES))

    def _definitions(self, name: str) -> Sequence[Symbol]:
        return definitions_of(self._project, name, self._support.language.suffixes)

    def _units(self, paths: Iterable[str]) -> list[SourceUnit]:
        own = (path for path in paths if path.endswith(self._support.language.suffixes))
        return [unit for path in dict.fromkeys(own) if (unit := self._project.unit(path))]

    def _declared(self, paths: Iterable[str], name: str) -> list[Declaration]:
        return [found for unit in self._units(paths) for found in unit.scope.names.get(name, ())]


def _sort_of(declared: Declaration) -> Sort | None:
    if declared.kind in CLASS_KINDS:
        return "class"
    if declared.kind == "function":
        return "function"
    return "const" if declared.kind == "variable" and declared.space & CONSTANT else None
