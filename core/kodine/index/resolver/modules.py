"""The module strategy: what an import names, and what a module offers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kodine.index.resolver.stubs import package_stub
from kodine.index.resolver.values import (
    NOTHING,
    External,
    Module,
    Resolution,
    Static,
    Value,
    merge,
    options,
)
from kodine.index.syntax.declarations import Declaration, Scope
from kodine.index.syntax.unit import STUB, SourceUnit

if TYPE_CHECKING:
    from kodine.index.resolver.resolver import Resolver


class Modules:
    """Finds modules and their members. As it stands, it suits a language that has none."""

    default_export = ""
    """The export that importers name as they like."""
    whole_export = ""
    """The export that takes the place of its module."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver, self._support, self._project = resolver, resolver.support, resolver.project

    def find(self, name: str, importer: SourceUnit) -> Module | None:
        """What an import names. None if it is not the project's, nor installed, nor in a stub."""
        return None

    def module_of(self, unit: SourceUnit) -> Module:
        """The module that an import of this file gives."""
        return Module(unit.path, (unit.path,), is_file=True)

    def submodule(self, module: Module, name: str) -> Module | None:
        """A module that is reached as a member of another."""
        return None

    def files(self, module: Module, name: str) -> Sequence[SourceUnit]:
        """The files in which a module's member may be declared."""
        return [unit for path in module.paths if (unit := self._project.unit(path))]

    def global_files(self, name: str, user: SourceUnit) -> Sequence[SourceUnit]:
        """The files whose top level is in scope with no import, such as those of a package."""
        return ()

    def library(self, name: str) -> Sequence[Declaration]:
        """What the standard library declares under a name."""
        return self._project.library(self._support).scope.names.get(name, ())

    def installed_for(self, stub: Declaration) -> Sequence[Declaration]:
        """The declarations of an installed library that one of a stub stands in for."""
        return ()

    def exported(self, unit: SourceUnit, name: str, space: int) -> list[Declaration]:
        """The declarations of a name that a file offers to others."""
        return [found for found in unit.exports.names.get(name, ()) if found.space & space]

    def passes_wildcards_on(self, unit: SourceUnit) -> bool:
        """Whether a file exports what the wildcards of its `exports` bring in."""
        return unit.exports is not unit.scope

    def wildcard_sources(self, scope: Scope) -> list[Value]:
        """What a scope's wildcard imports name. The first that has a name wins."""
        evaluate = self._resolver.evaluate
        return [source for wildcard in scope.wildcards for source in options(evaluate(wildcard))]

    def imported(self, name: str, importer: SourceUnit) -> Resolution:
        """The resolution of an import's path."""
        module = self.find(name, importer)
        if module is None and package_stub(self._support, name):
            module = Module(name, (STUB,))
        if module is None:
            is_standard = self._support.language.is_standard_module(name)
            return Resolution(values=(External(name, is_module=True, is_standard=is_standard),))
        return self.imported_module(module)

    def imported_module(self, module: Module) -> Resolution:
        """What an import of a module gives, which may be the export that takes its place."""
        if self.whole_export and (whole := self.export(module, self.whole_export, ~0)).found:
            return whole._replace(values=(module,))
        return Resolution(values=(module,))

    def member(self, value: Value, name: str, space: int) -> Resolution | None:
        """A member of a module. None if the value is no module."""
        if not isinstance(value, Module):
            return None
        resolution = self.export(value, name, space)
        if resolution.found or resolution.values:
            return resolution
        if submodule := self.submodule(value, name):
            return Resolution(values=(submodule,))
        if name == self.default_export:
            # A module with no default export stands in for it.
            whole = self.export(value, self.whole_export, space)
            return whole if whole.found else Resolution(values=(value,))
        is_in_stub = value.paths == (STUB,)
        is_standard = is_in_stub and self._support.language.is_standard_module(value.name)
        missing = External(name, is_standard=is_standard)
        return Resolution(
            values=(missing,), is_incomplete=self._support.open_classes and not is_in_stub
        )

    def export(self, module: Module, name: str, space: int) -> Resolution:
        """What a module declares or passes on under a name. It is empty if there is nothing."""
        if module.is_file and len(module.paths) > 1:
            # The platform decides which of the files is imported.
            choices = (Module(path, (path,), is_file=True) for path in module.paths)
            resolution = merge([self.export(choice, name, space) for choice in choices])
            return resolution._replace(is_guess=len(resolution.found) > 1)
        if module.paths == (STUB,):
            units: Sequence[SourceUnit] = [self._project.library(self._support, module.name)]
        else:
            units = self.files(module, name)
            units = units or self._project.in_sibling_package(module.name, name, self._support)
        for unit in units:
            if declared := self.exported(unit, name, space):
                return self._resolver.names.follow(declared, {})
        for unit in units:
            if name != self.default_export and self.passes_wildcards_on(unit):
                resolution = self.through_wildcards(unit.exports, name, space)
                if resolution.found or resolution.values:
                    return resolution
        return NOTHING

    def through_wildcards(self, scope: Scope, name: str, space: int) -> Resolution:
        """What a scope's wildcard imports bring in under a name."""
        return self._resolver.memo.memoize(self._search_wildcards, (scope, name, space), NOTHING)

    def _search_wildcards(self, key: tuple[Scope, str, int]) -> Resolution:
        scope, name, space = key
        module = None
        for source in self.wildcard_sources(scope):
            if isinstance(source, Module):
                hit = self.export(source, name, space)
            elif isinstance(source, Static):
                hit = self._resolver.names.member(source, name, space)
            else:
                continue
            if hit.found:
                return hit
            if module is None and any(isinstance(value, Module) for value in hit.values):
                module = hit
        return module or NOTHING
