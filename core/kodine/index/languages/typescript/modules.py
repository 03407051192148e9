"""Finds what an import names: a file, by its path or an alias, or a package, be it installed."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from posixpath import join, normpath, splitext

from kodine.index.languages.typescript import installed, manifests
from kodine.index.languages.typescript.ambient import Ambient
from kodine.index.languages.typescript.bundlers import aliased
from kodine.index.languages.typescript.class_binder import ambient_key
from kodine.index.languages.typescript.global_types import files_declaring
from kodine.index.languages.typescript.module_binder import WHOLE
from kodine.index.languages.typescript.tsconfig import configured
from kodine.index.languages.typescript.types.operators import ALL
from kodine.index.languages.typescript.types.values import operands_of
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.modules import Modules
from kodine.index.resolver.settings import table, upwards
from kodine.index.resolver.stubs import package_stub
from kodine.index.resolver.values import NOTHING, Module, Resolution, Value, among
from kodine.index.syntax.declarations import PUBLIC, STATIC, Declaration, Scope
from kodine.index.syntax.expressions import ANY, VALUE, Computed
from kodine.index.syntax.unit import STUB, SourceUnit
from kodine.workspace.system import pathnames

_SOURCES = {".js": (".ts", ".tsx"), ".jsx": (".tsx",), ".mjs": (".mts",), ".cjs": (".cts",)}


class TypeScriptModules(Modules):
    """ES modules, CommonJS modules and scripts."""

    default_export = "default"
    whole_export = WHOLE

    def find(self, name: str, importer: SourceUnit) -> Module | None:
        if importer.is_stub:
            return None
        folder, ask = importer.path.rpartition("/")[0], self._project.ask
        is_inside = importer.is_installed or pathnames.isabs(folder)
        if not is_inside and (paths := ask(find_files, name, folder)):
            return Module(paths[0], paths, is_file=True)
        if installed.is_relative(name) and not is_inside:
            return None
        path = ask(installed.typed_file, name, folder)
        if path is None and not installed.is_relative(name):
            if scripts := Ambient.of(self._resolver).module_files(name):
                return Module(name, tuple(scripts))
            if package_stub(self._support, name) or self._support.language.is_standard_module(name):
                return None
        path = path or ask(installed.untyped_file, name, folder)
        return Module(path, (path,), is_file=True) if path else None

    def global_files(self, name: str, user: SourceUnit) -> Sequence[SourceUnit]:
        if user.is_library or name in self._project.library(self._support).scope.names:
            return ()
        units = self._project.defining(name, self._support.language)
        # A file that neither imports nor exports is a script, and all that it declares is global.
        return [
            unit for unit in units if unit.exports is unit.scope and not self._only_adds(unit, name)
        ]

    def _only_adds(self, script: SourceUnit, name: str) -> bool:
        """Whether a script merely adds members to an installed global, such as `Window`."""
        kinds = {found.kind for found in script.scope.names.get(name, ())}
        is_mergeable = kinds <= {"interface", "namespace"}
        return is_mergeable and bool(self._project.ask(files_declaring, name))

    def installed_for(self, stub: Declaration) -> Sequence[Declaration]:
        resolver, ambient = self._resolver, Ambient.of(self._resolver)
        if stub.unit is not self._project.library(self._support):
            return ()
        if (owner := stub.owner) is None:
            return ambient.globals_named(stub.name, stub.space)[:1]
        holder = ambient.interface_for(owner, ())
        if stub.traits & STATIC:
            holder = resolver.value_of(among(ambient.globals_named(owner.name, VALUE)))
        return resolver.names.member(holder, stub.name, VALUE).declarations[:1]

    def wildcard_sources(self, scope: Scope) -> list[Value]:
        sources = super().wildcard_sources(scope)
        return [part for source in sources for part in operands_of(source, ALL) or (source,)]

    def export(self, module: Module, name: str, space: int) -> Resolution:
        return self._resolver.memo.memoize(self._export, (module, name, space), NOTHING)

    def _export(self, question: tuple[Module, str, int]) -> Resolution:
        module, name, space = question
        is_ambient = not module.is_file and module.paths != (STUB,)
        if name == WHOLE and module.is_file and len(module.paths) == 1:
            # No `export *` passes it on, so the files behind one need not be read.
            own = [d for unit in self.files(module, name) for d in self.exported(unit, name, space)]
            found = self._resolver.names.follow(own, {})
        else:
            found = self._in_blocks(*question) if is_ambient else super().export(*question)
        declared = found.declarations
        if len(declared) == 1 and isinstance(declared[0].also, Computed):
            original = self._resolver.names.resolution(declared[0].also)
            return original if original.found else found
        if found.found or found.values or name == WHOLE:
            return found
        # With `module.exports = require("./a")`, a module has all the exports of another.
        whole = self.export(module, WHOLE, ANY)
        others = [value for value in whole.values if isinstance(value, Module)]
        return self.export(others[0], name, space) if others else found

    def _in_blocks(self, module: Module, name: str, space: int) -> Resolution:
        """An export of the `declare module` blocks that make up a module."""
        key, units = ambient_key(module.name), self.files(module, name)
        scopes = [b.scope for unit in units for b in unit.scope.names.get(key, ()) if b.scope]
        for scope in scopes:
            own = [
                found
                for found in scope.names.get(name, ())
                if found.kind != "import" or found.traits & PUBLIC
            ]
            if declared := [d for d in scope.names.get(f"export {name}") or own if d.space & space]:
                return self._resolver.names.follow(declared, {})
        passed_on = (self.through_wildcards(s, name, space) for s in scopes if s.wildcards)
        return next((found for found in passed_on if found.found or found.values), NOTHING)

    def exported(self, unit: SourceUnit, name: str, space: int) -> list[Declaration]:
        found = super().exported(unit, name, space)
        if found or not unit.is_installed or ".d." not in unit.path or unit.exports.wildcards:
            return found
        # A declaration file exports even what it does not mark.
        named = unit.scope.names.get(name, ()) if WHOLE not in unit.exports.names else ()
        return [other for other in named if other.kind != "import" and other.space & space]


def find_files(name: str, folder: str, layout: Layout) -> tuple[str, ...]:
    """The file that an import in `folder` names. Several, if that depends on the platform."""
    if installed.is_relative(name):
        return _first_file([join(folder, name)], layout)
    places = chain(
        configured(name, folder, layout),
        aliased(name, folder, layout),
        manifests.in_packages(name, folder, layout),
        _linked(name, folder, layout),
    )
    return _first_file(places, layout) or _subpath_import(name, folder, layout)


def _linked(name: str, folder: str, layout: Layout) -> Iterator[str]:
    """A link in node_modules may give one of the project's folders any name."""
    package, inner = manifests.split_package(name)
    if (home := installed.linked_home(package, folder, layout)) is not None:
        yield from manifests.in_package(home, inner, layout)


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
        # With both `Button.tsx` and `button/index.ts` there, the spelling tells which is meant.
        exact = (guess for guess in guesses if guess in layout.paths)
        if found := next(chain(exact, filter(None, map(layout.listed_as, guesses))), None):
            return (found,)
    return ()
