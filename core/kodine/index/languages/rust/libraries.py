"""Finds the sources of the crates that Cargo has downloaded, or that a project vendors."""

import os
import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from kodine.index.resolver.layout import Layout, paths_matching
from kodine.index.resolver.settings import table, tables, texts, upwards
from kodine.index.syntax.parsing import read_bytes
from kodine.workspace.system import pathnames

_IMPL = re.compile(rb"^\s*(?:unsafe )?impl\b[^{;]*", re.MULTILINE)
_TRAIT = re.compile(rb"^( *)pub (?:unsafe )?trait \w(?:.*\n)+?\1\}", re.MULTILINE)


class _Index(NamedTuple):
    """Which files of a crate are worth parsing for a name."""

    impls: Mapping[str, list[str]]
    """By the name of a type or a trait, the files with an `impl` that names it."""
    trait_methods: Mapping[str, list[str]]
    """By the name of a method, the files with a public trait that declares it."""


def installed_crate(package: str, wanted: str, home: str, layout: Layout) -> str | None:
    """The folder of a package that the project in `home` has locked. `wanted` is a requirement."""
    locks = (layout.settings(posixpath.join(f, "Cargo.lock"), tomllib.loads) for f in upwards(home))
    lock = next(filter(None, locks), {})
    locked = [entry for entry in tables(lock.get("package")) if entry.get("name") == package]
    versions = [version for entry in locked for version in texts(entry.get("version"))]
    # A project may need two versions that differ in their first number that is not zero.
    series = re.search(r"(?:0\.)*\d+", wanted)
    versions.sort(key=lambda version: not f"{version}.".startswith(f"{series and series[0]}."))
    for registry in _registries(home, layout):
        for name in (*(f"{package}-{version}" for version in versions), package):
            if os.path.isfile(posixpath.join(registry, name, "Cargo.toml")):
                return pathnames.realpath(posixpath.join(registry, name))
    return None


@lru_cache(maxsize=1024)
def installed_manifest(folder: str) -> dict[str, Any]:
    """The Cargo.toml of a downloaded crate, which never changes. Empty if there is none."""
    try:
        return tomllib.loads((read_bytes(posixpath.join(folder, "Cargo.toml")) or b"").decode())
    except ValueError:
        return {}


def crate_folder(path: str) -> str:
    """The folder of the installed crate that holds a file."""
    return next(filter(installed_manifest, upwards(posixpath.dirname(path))), "")


def files_with_impls(name: str, path: str, layout: Layout) -> Sequence[str]:
    """The files of the installed crate around `path` in which an `impl` may name a type."""
    return _index(crate_folder(path)).impls.get(name, ())


def files_with_trait_method(name: str, crate: str) -> Sequence[str]:
    return _index(crate).trait_methods.get(name, ())


def _registries(home: str, layout: Layout) -> list[str]:
    """The folders that hold one folder for each crate."""

    def find() -> Iterator[str]:
        for folder in upwards(home):
            settings = layout.settings(posixpath.join(folder, ".cargo/config.toml"), tomllib.loads)
            for source in table(settings, "source").values():
                yield from (
                    pathnames.join(folder, d) for d in texts(table(source).get("directory"))
                )
        cargo = os.environ.get("CARGO_HOME") or pathnames.expanduser("~/.cargo")
        if downloads := layout.watch(pathnames.join(cargo, "registry/src")):
            yield from paths_matching("*", downloads)

    return layout.memoize(("cargo", home), lambda: list(filter(None, map(layout.watch, find()))))


@lru_cache(maxsize=256)
def _index(crate: str) -> _Index:
    impls: dict[str, list[str]] = {}
    trait_methods: dict[str, list[str]] = {}
    patterns = ("src/**/*.rs", "*.rs") if crate else ()
    for path in sorted(path for pattern in patterns for path in paths_matching(pattern, crate)):
        data = read_bytes(path) or b""
        for word in sorted(set(re.findall(rb"\b[A-Z]\w*", b" ".join(_IMPL.findall(data))))):
            impls.setdefault(word.decode(), []).append(path)
        traits = b" ".join(trait[0] for trait in _TRAIT.finditer(data)) if b"trait" in data else b""
        for word in sorted(set(re.findall(rb"\bfn (\w+)", traits))):
            trait_methods.setdefault(word.decode(), []).append(path)
    return _Index(impls, trait_methods)
