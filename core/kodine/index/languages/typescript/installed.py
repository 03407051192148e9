"""Finds the files of the packages in node_modules. Every path that it gives is absolute."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from os.path import basename, dirname, splitext
from typing import Any

from kodine.index.languages.typescript import manifests
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.settings import table, texts, upwards
from kodine.index.syntax.parsing import read_bytes
from kodine.workspace.system import pathnames
from kodine.workspace.system.pathnames import join, normpath

FOLDER = "node_modules"
_TYPED = (".d.ts", ".ts", ".tsx", ".d.mts", ".d.cts")
_UNTYPED = (".js", ".cjs", ".mjs")
_DECLARATIONS = {".js": (".d.ts", ".ts"), ".mjs": (".d.mts", ".d.ts"), ".cjs": (".d.cts", ".d.ts")}
_CONDITIONS = ("types", "import", "node", "default")
_MAX_UNTYPED_BYTES = 200_000
"""Anything larger is a bundle, which takes long to read and tells little."""


def is_relative(name: str) -> bool:
    return name in (".", "..") or name.startswith(("./", "../"))


def typed_file(name: str, folder: str, layout: Layout) -> str | None:
    """The declarations that an import in `folder` leads to: a package's own, or those in @types."""
    if is_relative(name):
        return _file([join(folder, name)], _TYPED)
    package, inner = manifests.split_package(name)
    types = "@types/" + package.removeprefix("@").replace("/", "__")
    for home in _homes((package, types), folder, layout):
        if found := _file(entries(home, inner, layout), _TYPED):
            return found
    return _file(_subpath_entries(name, folder, layout), _TYPED)


def untyped_file(name: str, folder: str, layout: Layout) -> str | None:
    """The JavaScript that an import leads to, for a package that comes with no types."""
    if is_relative(name):
        found = _file([join(folder, name)], _UNTYPED)
    else:
        package, inner = manifests.split_package(name)
        homes = _homes((package,), folder, layout)
        found = _file((place for home in homes for place in entries(home, inner, layout)), _UNTYPED)
    with suppress(OSError):
        return found if found and os.path.getsize(found) <= _MAX_UNTYPED_BYTES else None
    return None


def linked_home(package: str, folder: str, layout: Layout) -> str | None:
    """The project's own folder that a package in node_modules is a link to. It is relative."""
    for home in _real_homes((package,), folder, layout):
        return pathnames.relpath(home, layout.root) if _is_own(home, layout) else None
    return None


def package_home(package: str, folder: str, layout: Layout) -> str | None:
    return next(_homes((package,), folder, layout), None)


def manifest_of(home: str, layout: Layout) -> dict[str, Any]:
    """An installed package.json. The folder of packages is watched, so this file need not be."""

    def load() -> object:
        with suppress(ValueError, RecursionError):
            return json.loads(read_bytes(join(home, "package.json")) or b"")
        return None

    return table(layout.memoize(("installed manifest", home), load))


def entries(home: str, inner: str, layout: Layout) -> Iterator[str]:
    """The places that a path inside a package may mean, the likeliest first."""
    manifest = manifest_of(home, layout)
    exports = manifest.get("exports")
    if not any(key.startswith(".") for key in table(exports)):
        exports = {".": exports}
    chosen = {path: _by_condition(target) for path, target in table(exports).items()}
    for target in manifests.best_targets(f"./{inner}".rstrip("/"), chosen):
        yield join(home, target)
    own = manifest_of(join(home, inner), layout) if inner else manifest
    fields = texts([own.get(key) for key in ("types", "typings", "main")])
    versions = table(manifest, "typesVersions")
    redirects = next((table(versions[key]) for key in versions if not key.startswith("<")), {})
    for path in (*(normpath(join(inner, field)) for field in fields), inner or "index"):
        yield from (join(home, target) for target in manifests.best_targets(path, redirects))
        yield join(home, path)


def _by_condition(target: object) -> list[str]:
    """The targets of an entry of `exports`. Those for `require` and the like come last."""
    if not isinstance(target, dict):
        return texts(target)
    usual = [key for key in target if key in _CONDITIONS or key.startswith("types@>")]
    ordered = [*usual, *(key for key in target if key not in usual)]
    return [path for key in ordered for path in _by_condition(target[key])]


def _subpath_entries(name: str, folder: str, layout: Layout) -> Iterator[str]:
    for home in upwards(folder) if name.startswith("#") and pathnames.isabs(folder) else ():
        imports = table(manifest_of(home, layout), "imports")
        chosen = {path: _by_condition(target) for path, target in imports.items()}
        yield from (join(home, target) for target in manifests.best_targets(name, chosen))


def _file(places: Iterable[str], suffixes: tuple[str, ...]) -> str | None:
    for place in map(normpath, places):
        stem, suffix = splitext(place)
        guesses = [stem + twin for twin in _DECLARATIONS.get(suffix, ())]
        guesses += [place, *(base + end for base in (place, f"{place}/index") for end in suffixes)]
        for guess in guesses:
            if guess.endswith(suffixes) and os.path.isfile(guess):
                return guess
    return None


def _homes(packages: tuple[str, ...], folder: str, layout: Layout) -> Iterator[str]:
    return (home for home in _real_homes(packages, folder, layout) if not _is_own(home, layout))


def _real_homes(packages: tuple[str, ...], folder: str, layout: Layout) -> Iterator[str]:
    """With links followed, since pnpm puts a package's dependencies beside its real folder."""
    for shelf in package_folders(folder, layout):
        for package in packages:
            if package and ".." not in package and os.path.isdir(home := join(shelf, package)):
                yield pathnames.realpath(home)
            elif package.startswith("@") and not pathnames.isabs(folder):
                # A package that joins its scope's folder leaves node_modules itself as it is.
                layout.watch(dirname(join(shelf, package)))


def package_folders(folder: str, layout: Layout) -> list[str]:
    """Each node_modules that a file in `folder` can import from, the nearest first."""

    def find() -> list[str]:
        absolute = normpath(join(layout.root, folder))
        own = join(absolute, FOLDER)
        is_package = not folder or os.path.isfile(join(absolute, "package.json"))
        if not pathnames.isabs(folder) and is_package:
            layout.watch(join(folder, FOLDER))
        found = [own] if basename(absolute) != FOLDER and os.path.isdir(own) else []
        if absolute == dirname(absolute):
            return found
        return found + package_folders(dirname(folder or absolute), layout)

    return layout.memoize(("node_modules", folder), find)


def _is_own(home: str, layout: Layout) -> bool:
    inside = f"{home}/".removeprefix(f"{layout.root}/")
    return not pathnames.isabs(inside) and f"/{FOLDER}/" not in f"/{inside}"
