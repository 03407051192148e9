"""Definitions of one name of which each build takes one: by a condition, or by its list of files.

A use of the name is a use of each, so they are renamed together.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from kodine.index.languages.c import SUFFIXES, facts, is_header, linkage
from kodine.index.languages.c.includes import seen_from
from kodine.index.resolver.namespaces import definitions_of, outside_classes, shared_folders
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Resolution, among, merge
from kodine.index.syntax.declarations import PRIVATE, Declaration

_NATIVE = frozenset({"linux", "unix", "posix"})
_PLATFORM = re.compile(
    r"(?<![a-z])(?:linux|unix|posix|darwin|mac_?osx?|osx|ios|android|win(?:32|64|dows)|msvc|mingw"
    r"|cygwin|(?:free|net|open|dragonfly)?bsd|dragonfly|solaris|sunos|aix|hpux|haiku|os2|vms"
    r"|emscripten|wasm)(?![a-z])"
)
_FOR_TESTS = re.compile(r"(?<![a-z])(?:test|mock|stub|fake|fuzz)")


def across_files(resolution: Resolution, user: str, resolver: Resolver) -> Resolution:
    """Makes each alternative sure, with the likeliest first. Other rivals stay in doubt."""
    declared = resolution.declarations
    if len(resolution.found) != 1 or declared[0].parent.kind != "module":
        return resolution
    symbols = list(dict.fromkeys(s for found in declared for s in resolver.symbols(found)))
    if len(symbols) < 2 or not _are_alternatives(symbols, declared, resolver):
        return resolution
    headers = {_stem(found.unit.path) for found in declared if is_header(found.unit.path)}

    def unlikeliness(symbol: Declaration) -> tuple[int, ...]:
        path, platforms = symbol.unit.path, _platforms(symbol.unit.path)
        is_suited = bool(platforms & (_platforms(user) or _NATIVE))
        return (
            path != user,
            facts.is_foreign(symbol),
            -1 if is_suited else bool(platforms),
            -shared_folders(path, user),
            _FOR_TESTS.search(path) is not None,
            _stem(path) not in headers,
        )

    groups = merge([among([symbol]) for symbol in sorted(symbols, key=unlikeliness)])
    return resolution._replace(found=groups.found)


def _are_alternatives(
    symbols: Sequence[Declaration], declared: Sequence[Declaration], resolver: Resolver
) -> bool:
    """Whether one prototype stands for them all, or their files are for different platforms."""
    if len({symbol.unit.path for symbol in symbols}) < len(symbols):
        return False
    if any(_platforms(symbol.unit.path) != _platforms(symbols[0].unit.path) for symbol in symbols):
        return len(set(map(_sort, symbols))) == 1
    return any(len(resolver.symbols(found)) == len(symbols) for found in declared)


def alternatives_of(symbol: Declaration, resolver: Resolver) -> Iterator[Declaration]:
    """The symbols that must keep the same name as this one."""
    if symbol.parent.kind != "module" or symbol.receiver is not None:
        return
    project = resolver.project
    paths = dict.fromkeys(found.path for found in definitions_of(project, symbol.name, SUFFIXES))
    named = [
        found
        for path in paths
        for found in outside_classes(project.unit(path), symbol.name)
        if found.container == symbol.container and found.is_listed and found.kind != "namespace"
    ]
    own = [found for found in named if symbol in resolver.symbols(found)]
    for other in named:
        if other in own or any(_take_turns(mine, other, resolver) for mine in own):
            yield from resolver.symbols(other)


def _take_turns(one: Declaration, other: Declaration, resolver: Resolver) -> bool:
    path, other_path = one.unit.path, other.unit.path
    if facts.is_macro(one) != facts.is_macro(other):
        macro, replaced = (one, other) if facts.is_macro(one) else (other, one)
        project = resolver.project
        is_seen = other_path in seen_from(path, project) or path in seen_from(other_path, project)
        return is_seen and can_replace(macro, replaced)
    is_shared = all(is_header(d.unit.path) or not d.traits & PRIVATE for d in (one, other))
    return is_shared and _platforms(path) != _platforms(other_path) and _sort(one) == _sort(other)


def can_replace(macro: Declaration, other: Declaration) -> bool:
    """Whether the uses of a declaration are also those of a macro of its name."""
    is_global = other.parent.kind == "module" and not other.container and not other.receiver
    is_matched = macro.kind != "function" or other.kind == "function"
    return is_global and is_matched and not facts.is_undone(macro)


def _sort(symbol: Declaration) -> object:
    """It keeps the overloads of C++ apart."""
    is_in_c = symbol.unit.path.endswith((".c", ".h"))
    return symbol.kind, symbol.container, None if is_in_c else linkage.spelling(symbol)


@lru_cache(maxsize=1024)
def _platforms(path: str) -> frozenset[str]:
    return frozenset(_PLATFORM.findall(path.lower()))


def _stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]
