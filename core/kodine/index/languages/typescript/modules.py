"""Finds the file that an import names: relative paths, tsconfig paths and workspace packages."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from posixpath import basename, dirname, join, normpath, splitext
from typing import Any

from kodine.index.resolver.project import Project

_SUFFIXES = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mts", ".cts", ".mjs", ".cjs")
_SOURCES = {".js": (".ts", ".tsx"), ".jsx": (".tsx",), ".mjs": (".mts",), ".cjs": (".cts",)}
_BUILD_FOLDERS = ("dist", "lib", "build", "out")
_MAX_EXTENDS = 8


@dataclass(frozen=True)
class _Paths:
    base: str | None = None
    patterns: dict[str, Any] = field(default_factory=dict)
    declared_in: str = ""


def find_file(name: str, folder: str, project: Project) -> str | None:
    if name.startswith("."):
        return _file_at(join(folder, name), project)
    places = (*_configured(name, folder, project), *_in_packages(name, folder, project))
    return next(filter(None, (_file_at(place, project) for place in places)), None)


def _file_at(place: str, project: Project) -> str | None:
    place = normpath(place)
    stem, suffix = splitext(place)
    guesses = [*(stem + source for source in _SOURCES.get(suffix, ())), place]
    guesses += [base + end for base in (place, normpath(f"{place}/index")) for end in _SUFFIXES]
    return next((guess for guess in guesses if guess in project.paths), None)


def _configured(name: str, folder: str, project: Project) -> Iterator[str]:
    for paths in project.keep(("tsconfig", folder), lambda: _nearest_paths(folder, project)):
        base = paths.declared_in if paths.base is None else paths.base
        # An exact pattern wins, and then the one with the longest text before its star.
        for pattern in sorted(paths.patterns, key=lambda p: ("*" in p, -p.find("*"))):
            before, star, after = pattern.partition("*")
            if name.startswith(before) and name.endswith(after) and (star or name == before):
                middle = name[len(before) : len(name) - len(after)]
                targets = _texts(paths.patterns[pattern])
                yield from (join(base, target.replace("*", middle)) for target in targets)
        if paths.base is not None:
            yield join(paths.base, name)


def _nearest_paths(folder: str, project: Project) -> list[_Paths]:
    for name in ("tsconfig.json", "jsconfig.json"):
        if settings := _document(path := join(folder, name), project):
            listed = settings.get("references")
            others = (
                [r.get("path") for r in listed if isinstance(r, dict)]
                if isinstance(listed, list)
                else []
            )
            siblings = [normpath(join(folder, p)) for p in _texts(others) if p.endswith(".json")]
            return [_paths(config, project, 0) for config in (path, *siblings)]
    return _nearest_paths(dirname(folder), project) if folder.strip("/") else []


def _paths(path: str, project: Project, depth: int) -> _Paths:
    settings, folder, paths = _document(path, project), dirname(path), _Paths()
    for parent in _texts(settings.get("extends")) if depth < _MAX_EXTENDS else ():
        if parent.startswith("."):
            file = normpath(join(folder, parent.removesuffix(".json") + ".json"))
            inherited = _paths(file, project, depth + 1)
            paths = inherited if inherited != _Paths() else paths
    if isinstance(options := settings.get("compilerOptions"), dict):
        if isinstance(base := options.get("baseUrl"), str):
            paths = replace(paths, base=join(folder, base))
        if isinstance(patterns := options.get("paths"), dict):
            paths = replace(paths, patterns=patterns, declared_in=folder)
    return paths


def _in_packages(name: str, folder: str, project: Project) -> Iterator[str]:
    """A package's manifest names built files, so their sources are tried too."""
    pieces = name.split("/")
    length = 2 if name.startswith("@") else 1
    package, inner = "/".join(pieces[:length]), "/".join(pieces[length:])
    homes = project.keep("web packages", lambda: _packages(project)).get(package, [])
    for home in sorted(homes, key=lambda home: not folder.startswith(home)):
        manifest = _document(join(home, "package.json"), project)
        exported = manifest.get("exports")
        if isinstance(exported, dict) and any(key.startswith(".") for key in exported):
            exported = exported.get(f"./{inner}".rstrip("/"))
        elif inner:
            exported = None
        fields = [] if inner else [manifest.get(key) for key in ("source", "module", "main")]
        for entry in map(normpath, _texts([exported, fields])):
            top, _, rest = entry.partition("/")
            if top in _BUILD_FOLDERS:
                yield join(home, "src", splitext(rest)[0].removesuffix(".d"))
            yield join(home, entry)
        yield from (join(home, "src", inner), join(home, inner))


def _packages(project: Project) -> dict[str, list[str]]:
    """By name, the folders of the project's own packages."""
    folders = {""}
    for path in project.paths:
        if path.endswith(_SUFFIXES):
            while (path := dirname(path)) not in folders:
                folders.add(path)
    packages: dict[str, list[str]] = {}
    for folder in sorted(folders):
        is_inside_sources = "/src/" in f"/{folder}/" and basename(folder) != "src"
        manifest = {} if is_inside_sources else _document(join(folder, "package.json"), project)
        for name in _texts(manifest.get("name")):
            packages.setdefault(name, []).append(folder)
    return packages


def _document(path: str, project: Project) -> dict[str, Any]:
    def load() -> object:
        if (text := project.text(path)) is None:
            return None
        with suppress(ValueError, RecursionError):
            if basename(path) == "package.json":
                return json.loads(text)
            import json5

            return json5.loads(text)
        return None

    document = project.keep(("json", path), load)
    return document if isinstance(document, dict) else {}


def _texts(value: object) -> list[str]:
    """All the strings in a piece of JSON."""
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [text for part in inner for text in _texts(part)]
    return [value] if isinstance(value, str) else []
