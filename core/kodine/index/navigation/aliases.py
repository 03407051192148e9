"""The other names that imports and exports give a symbol."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from kodine.index.facts import RENAMES
from kodine.index.navigation.navigator import Navigator
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import Declaration


def spellings(
    navigator: Navigator, symbol: Declaration, *, with_synonyms: bool = False
) -> dict[str, set[str] | None]:
    """Its name and its aliases, each with the files where it holds, or None for any file."""
    support, exports = support_of(symbol.unit), symbol.unit.exports.names
    unnamed = [
        name for name in (support.modules.default_export, support.modules.whole_export) if name
    ]
    found: dict[str, set[str] | None] = {symbol.name: None}
    waiting: list[tuple[str, str]] = []
    seen: set[tuple[str, str]] = set()

    def follow(name: str, path: str) -> None:
        """An export with no name is told from all the others by its file."""
        entries = {(word, path) for word in unnamed} if name in unnamed else {(name, "")}
        waiting.extend(sorted(entries - seen))
        seen.update(entries)

    for name in (symbol.name, *(word for word in unnamed if symbol in exports.get(word, ()))):
        follow(name, symbol.unit.path)
    while waiting:
        name, origin = waiting.pop()
        paths = may_import(navigator, navigator.finder.mentioning(name, RENAMES), origin)
        for unit in navigator.units(paths, symbol.unit):
            for alias in [*unit.renamings, *(unit.synonyms if with_synonyms else ())]:
                if alias.original != name or not _stands_for(navigator, alias, symbol):
                    continue
                follow(alias.name, unit.path)
                if alias.parent is unit.exports or alias.name in unit.exports.names:
                    found[alias.name] = None
                elif (files := found.setdefault(alias.name, set())) is not None:
                    files.add(unit.path)
    return {name: files for name, files in found.items() if name not in unnamed}


def exported_as(navigator: Navigator, name: str) -> list[Declaration]:
    """The project's symbols that an export gives this name, as `export { a as b }` gives `b`."""
    # Thousands of files may import a library's name, so their text rules them out first.
    clause = re.compile(rf"\bexport\s*(?:type\s*)?[{{*][^}};]*\b{re.escape(name)}\b")
    holders = navigator.finder.mentioning(name)
    paths = (path for path in holders if clause.search(navigator.project.text(path)))
    return [
        symbol
        for unit in filter(None, map(navigator.unit, paths))
        for alias in unit.exports.names.get(name, ())
        for found in navigator.resolver(unit).names.resolution(alias.value).found
        for symbol in found.declarations
        if not symbol.unit.is_library
    ]


def may_import(navigator: Navigator, candidates: Iterable[str], origin: str) -> list[str]:
    """Those of the files that may import the file `origin`. With no origin, all of them."""
    finder = navigator.finder
    paths, file = set(candidates), PurePosixPath(origin)
    words = re.findall(r"\w+", file.name.partition(".")[0])
    # An import spells out its file's name, unless it names the folder.
    if words and words != ["index"]:
        paths &= set(finder.mentioning(max(words, key=len)))
    return sorted(paths)


def _stands_for(navigator: Navigator, alias: Declaration, symbol: Declaration) -> bool:
    resolution = navigator.resolver(alias.unit).names.resolution(alias.value)
    return any(d.symbol is symbol for found in resolution.found for d in found.declarations)
