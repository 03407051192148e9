"""Finds a declaration of an installed library by its name, in any language."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from kodine.index.languages import language_of
from kodine.index.lookup import Name
from kodine.index.navigation.navigator import Navigator
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Instance, Module, Resolution, Static, among, merge, options
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit

_SEPARATOR = re.compile(r"::?|[.#]")
_FILES_TRIED = 12


def installed_named(navigator: Navigator, name: Name) -> list[Declaration]:
    """What a name such as `fastapi.APIRouter.get` or `APIRouter.get` means in the libraries.

    Its start is either a module, as an import would write it, or a word that the project uses.
    """
    words = [*name.qualifiers, name.last]
    users = navigator.finder.mentioning(words[0])
    for importer in _importers(navigator, users):
        resolver = navigator.resolver(importer)
        starts: list[tuple[e.Expr, list[str]]] = [
            (e.Import(module, importer), rest)
            for module, rest in _splits(name.written or name.dotted)
        ]
        starts.append((e.Name(words[0], importer, importer.scope.end - 1), words[1:]))
        for expression, rest in starts:
            named = _members(resolver, resolver.names.resolution(expression), rest)
            if found := _installed(resolver, named):
                return found
    for used in _used_as(navigator, words[0], users):
        resolver = navigator.resolver(used.unit)
        start = among([used])
        if used.kind == "module":
            start = Resolution(values=(resolver.modules.module_of(used.unit),))
        if found := _installed(resolver, _members(resolver, start, words[1:])):
            return found
    return []


def _importers(navigator: Navigator, users: Sequence[str]) -> Iterator[SourceUnit]:
    """The files to import from, since each part of a project may have its own libraries."""
    by_place: dict[object, str] = {}
    for path in (*users, *sorted(navigator.files.layout.paths)):
        top_folder = path.rpartition("/")[0].partition("/")[0]
        by_place.setdefault((top_folder, language_of(path)), path)
    return filter(None, map(navigator.unit, islice(by_place.values(), _FILES_TRIED)))


def _splits(written: str) -> Iterator[tuple[str, list[str]]]:
    """Each way to read it as a module and the members after that, the longest module first."""
    ends = [found.start() for found in _SEPARATOR.finditer(written) if found.start()]
    for end in reversed([*ends, len(written)]):
        yield written[:end], _SEPARATOR.split(written[end:])[1:]


def _used_as(navigator: Navigator, word: str, users: Sequence[str]) -> Iterator[Declaration]:
    """The installed declarations that the project's first uses of a word refer to."""
    for _, groups in islice(navigator.records(users, word), 4 * _FILES_TRIED):
        keys = (key for usage, _ in groups for key in usage.keys)
        installed = [key for key in keys if navigator.files.is_installed(key[0])]
        yield from filter(None, map(navigator.declaration_of, dict.fromkeys(installed)))


def _members(resolver: Resolver, start: Resolution, names: Sequence[str]) -> Resolution:
    for name in names:
        holders = list(options(resolver.value_of(start)))
        # People write `Router.get` for a member of its instances too.
        holders += [Instance(holder.of) for holder in holders if isinstance(holder, Static)]
        start = merge([resolver.names.member(holder, name, e.ANY) for holder in holders])
    return start


def _installed(resolver: Resolver, resolution: Resolution) -> list[Declaration]:
    files = [v.paths[0] for v in resolution.values if isinstance(v, Module) and v.is_file]
    modules = [unit.module for path in files if (unit := resolver.project.unit(path))]
    return [found for found in resolution.declarations or modules if found.unit.is_installed]
