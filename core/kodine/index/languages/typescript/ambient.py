"""Globals and `declare module` blocks, whose declarations are spread over several files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from kodine.index.facts import PROVIDES
from kodine.index.languages.typescript.class_binder import GLOBAL, ambient_key
from kodine.index.languages.typescript.global_types import files_augmenting, files_declaring
from kodine.index.languages.typescript.module_binder import WHOLE
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Instance, Value
from kodine.index.syntax.declarations import Declaration, Scope
from kodine.index.syntax.expressions import ANY, TYPE, Import, Member
from kodine.index.syntax.unit import SourceUnit

DECLARE = "declare"
"""The word that a file provides if it has a `declare module` block."""


class Ambient:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver, self._project = resolver, resolver.project

    @classmethod
    def of(cls, resolver: Resolver) -> Ambient:
        return resolver.project.memoize((cls, resolver), lambda: cls(resolver))

    @staticmethod
    def is_global(scope: Scope, unit: SourceUnit) -> bool:
        """Whether it is the top level of a script, or a `declare global` block."""
        if scope is unit.scope:
            return unit.exports is scope
        return scope.owner is not None and scope.owner in unit.scope.names.get(GLOBAL, ())

    def installed_files(self, name: str) -> Iterator[SourceUnit]:
        return filter(None, map(self._project.unit, self._project.ask(files_declaring, name)))

    def globals_named(self, name: str, space: int) -> list[Declaration]:
        """The first declarations of a global. `other_parts` adds the rest of an interface."""

        def find() -> list[Declaration]:
            for scopes in (
                self._installed_scopes(name),
                self._own_scopes(name, with_scripts=False),
            ):
                for scope in scopes:
                    if found := [d for d in scope.names.get(name, ()) if d.space & space]:
                        return found
            return []

        return self._project.memoize(("global", name, space), find)

    def interface_for(self, stub: Declaration, arguments: tuple[Value, ...]) -> Value:
        """An instance of the installed interface that a class of the stub stands for."""
        found = self.globals_named(stub.name, TYPE)
        return Instance(found[0].symbol, arguments) if found and found[0].scope else None

    def module_files(self, name: str) -> list[str]:
        """The scripts that declare a module. In any other file, such a block only adds to one."""
        units = [*self.installed_files(f"module {name}"), *self._declaring_files()]
        key = ambient_key(name)
        return [
            unit.path for unit in units if key in unit.scope.names and unit.exports is unit.scope
        ]

    def other_parts(self, owner: Declaration) -> list[Declaration]:
        """The declarations elsewhere that merge with an interface or a namespace."""
        path, scope = [owner.name], owner.parent
        while scope.owner is not None and scope.owner.kind == "namespace" and scope.owner.name:
            path, scope = [scope.owner.name, *path], scope.owner.parent
        if owner.kind == "class" and not owner.unit.is_installed:
            return []
        if not self.is_global(scope, owner.unit):
            return list(self._augmentations(owner)) if owner.unit.is_installed else []
        scopes = list(self._installed_scopes(path[0]))
        if scopes or scope is not owner.unit.scope:
            scopes += self._own_scopes(path[0], with_scripts=True)
        parts: list[Declaration] = []
        for name in path:
            named = (found for inner in scopes for found in inner.names.get(name, ()))
            parts = [found for found in named if found.kind in ("interface", "namespace", "class")]
            scopes = [part.scope for part in parts if part.kind == "namespace" and part.scope]
        return parts

    def _augmentations(self, owner: Declaration) -> Iterator[Declaration]:
        """What `declare module` blocks add to a library's interface."""
        own = self._project.memoize("augmentations", lambda: _added_by(self._declaring_files()))
        added = own.get(owner.name, [])
        members = owner.scope.fill().names.values() if owner.scope else ()
        is_empty = all(named[0].kind == "type_parameter" for named in members)
        if owner.kind == "interface" and is_empty and not owner.bases:
            # Such an interface is there to be added to, often by its own package's plugins.
            plugins = map(self._project.unit, self._project.ask(files_augmenting, owner.unit.path))
            added = added + _added_by(filter(None, plugins)).get(owner.name, [])
        for module, part in added:
            named = Member(Import(module, part.unit), owner.name, ANY)
            # Where the module is a value of this very interface, resolving it would be a cycle.
            is_home = self._file_of(module, part.unit) == owner.unit.path
            if is_home or owner in self._resolver.names.resolution(named).declarations:
                yield part

    def in_added_to(
        self, scope: Scope, unit: SourceUnit, name: str, space: int
    ) -> list[Declaration]:
        """What a name means in a library's `declare module "./a"` block, beyond that block.

        It sees the exports of that module, and what the other such blocks add to it.
        """
        around = {outer.owner for outer in scope.outwards()}
        for module, block in self._project.memoize(("blocks", unit), lambda: [*_blocks(unit)]):
            if block not in around or not module.startswith("."):
                continue
            if (home := self._project.unit(self._file_of(module, unit))) is None:
                continue
            scopes = self._project.memoize(("added to", home), partial(self._scopes_of, home))
            for inner in scopes:
                if found := [d for d in inner.names.get(name, ()) if d.space & space]:
                    return found
        return []

    def _scopes_of(self, home: SourceUnit) -> list[Scope]:
        whole = [found.original for found in home.exports.names.get(WHOLE, ())]
        owners = [found for name in whole for found in home.scope.names.get(name, ())]
        paths = self._project.ask(files_augmenting, home.path)
        for unit in filter(None, map(self._project.unit, paths)):
            owners += (b for name, b in _blocks(unit) if self._file_of(name, unit) == home.path)
        return [home.exports, *(owner.scope for owner in owners if owner.scope)]

    def _file_of(self, module: str, importer: SourceUnit) -> str:
        """The path of the file that an import names, or else nothing."""
        found = self._resolver.modules.find(module, importer)
        return found.paths[0] if found and found.is_file else ""

    def _declaring_files(self) -> list[SourceUnit]:
        paths = (p for p in self._project.marked(DECLARE, PROVIDES) if p.endswith(("ts", ".tsx")))
        return [unit for path in paths if (unit := self._project.unit(path))]

    def _installed_scopes(self, name: str) -> Iterator[Scope]:
        for unit in self.installed_files(name):
            yield from _global_scopes(unit, with_script=True)

    def _own_scopes(self, name: str, with_scripts: bool) -> Iterator[Scope]:
        for unit in self._project.defining(name, self._resolver.support.language):
            yield from _global_scopes(unit, with_scripts)


def _added_by(units: Iterable[SourceUnit]) -> dict[str, list[tuple[str, Declaration]]]:
    """By name, the interfaces in `declare module` blocks, each with its module."""
    added: dict[str, list[tuple[str, Declaration]]] = {}
    for module, block in (found for unit in units for found in _blocks(unit)):
        for named in block.scope.names.values() if block.scope else ():
            for part in (found for found in named if found.kind == "interface"):
                added.setdefault(part.name, []).append((module, part))
    return added


def _blocks(unit: SourceUnit) -> Iterator[tuple[str, Declaration]]:
    """A file's `declare module` blocks, each with its module."""
    prefix = ambient_key("")
    for key, blocks in unit.scope.names.items():
        if key.startswith(prefix):
            yield from ((key.removeprefix(prefix), block) for block in blocks)


def _global_scopes(unit: SourceUnit, with_script: bool) -> Iterator[Scope]:
    if with_script and unit.exports is unit.scope:
        yield unit.scope
    yield from (block.scope for block in unit.scope.names.get(GLOBAL, ()) if block.scope)
