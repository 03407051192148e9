"""Reads package.json and its like, and finds the sources of the project's own packages."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from posixpath import basename, dirname, join, normpath, splitext
from typing import Any

from kodine.config.jsonc import without_extensions
from kodine.index.resolver.layout import Layout, names_matching
from kodine.index.resolver.settings import table, texts
from kodine.workspace.system import pathnames

SUFFIXES = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mts", ".cts", ".mjs", ".cjs")
_BUILD_FOLDERS = ("dist", "lib", "build", "out")
_USUAL_MEMBERS = ("*", "packages/*")
_LIST_ITEM = re.compile(r"""^\s*-\s*["']?([^\s"'#]+)""", re.MULTILINE)
_COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")


def document(path: str, layout: Layout) -> dict[str, Any]:
    """A JSON file. All but package.json may have comments and trailing commas."""
    return layout.settings(path, json.loads if basename(path) == "package.json" else _parse_jsonc)


def best_targets(name: str, patterns: Mapping[str, object]) -> list[str]:
    """The targets of the pattern that fits a name best, with their `*` filled in."""
    # An exact pattern wins, and then the one with the longest text before its star.
    for pattern in sorted(patterns, key=lambda p: ("*" in p, -p.find("*"), -len(p))):
        before, star, after = pattern.partition("*")
        if name.startswith(before) and name.endswith(after) and (star or name == before):
            middle = name[len(before) : len(name) - len(after)]
            return [target.replace("*", middle) for target in texts(patterns[pattern])]
    return []


def split_package(name: str) -> tuple[str, str]:
    """The package that an import names, and the path inside it."""
    pieces = name.split("/")
    length = 2 if name.startswith("@") else 1
    return "/".join(pieces[:length]), "/".join(pieces[length:])


def homes(package: str, folder: str, layout: Layout) -> list[str]:
    """The folders of the project's packages of this name, those around `folder` first."""
    found = layout.memoize("web packages", lambda: _packages(layout)).get(package, [])
    return sorted(found, key=lambda home: not folder.startswith(home))


def package_folders(layout: Layout) -> list[str]:
    """The root, and the folders of the project's own packages."""
    packages = layout.memoize("web packages", lambda: _packages(layout))
    return sorted({"", *(folder for folders in packages.values() for folder in folders)})


def exported(home: str, inner: str, layout: Layout) -> list[str]:
    """The files that a package's `exports` give for a path inside it."""
    exports = document(join(home, "package.json"), layout).get("exports")
    if any(key.startswith(".") for key in table(exports)):
        return best_targets(f"./{inner}".rstrip("/"), table(exports))
    return [] if inner else texts(exports)


def in_packages(name: str, folder: str, layout: Layout) -> Iterator[str]:
    """The places where an import of one of the project's packages may lead."""
    package, inner = split_package(name)
    for home in homes(package, folder, layout) if package else ():
        yield from in_package(home, inner, layout)


def in_package(home: str, inner: str, layout: Layout) -> Iterator[str]:
    """The places that a path inside one of the project's packages may mean."""
    manifest = document(join(home, "package.json"), layout)
    fields = [] if inner else [manifest.get(key) for key in ("source", "module", "main", "types")]
    for entry in (*exported(home, inner, layout), *texts(fields)):
        yield from sources_of(entry, home, layout)
    yield from (join(home, "src", inner), join(home, inner))


def sources_of(entry: str, home: str, layout: Layout) -> Iterator[str]:
    """A manifest names built files, so the places of their sources come before the entry."""
    options = table(document(join(home, "tsconfig.json"), layout), "compilerOptions")
    entry = normpath(entry)
    for built in (*map(normpath, texts(options.get("outDir"))), *_BUILD_FOLDERS):
        if entry.startswith(f"{built}/"):
            stem = splitext(entry.removeprefix(f"{built}/"))[0].removesuffix(".d")
            yield from (join(home, root, stem) for root in (*texts(options.get("rootDir")), "src"))
    yield join(home, entry)


def _packages(layout: Layout) -> dict[str, list[str]]:
    """By name, the folders of the project's own packages."""
    folders = {""}
    for path in layout.paths:
        if path.endswith(SUFFIXES):
            while (path := dirname(path)) not in folders:
                folders.add(path)
    # A package of shared settings holds no source file, so only the workspace's list finds it.
    folders.update(_workspace_members(layout))
    packages: dict[str, list[str]] = {}
    for folder in sorted(folders):
        is_inside_sources = "/src/" in f"/{folder}/" and basename(folder) != "src"
        manifest = {} if is_inside_sources else document(join(folder, "package.json"), layout)
        for name in texts(manifest.get("name")) or [""] * bool(manifest):
            packages.setdefault(name, []).append(folder)
    return packages


def _workspace_members(layout: Layout) -> Iterator[str]:
    listed = texts(document("package.json", layout).get("workspaces"))
    listed += _LIST_ITEM.findall(layout.text("pnpm-workspace.yaml") or "")
    for pattern in listed or _USUAL_MEMBERS:
        if pattern.startswith("!") or pathnames.isabs(pattern) or ".." in pattern:
            continue
        # A search at any depth would walk through every node_modules.
        for shallow in {pattern.replace("**", "*"), pattern.replace("**", "*/*")}:
            found = names_matching(join(shallow, "package.json"), layout.root)
            yield from (dirname(normpath(path)) for path in found if "node_modules" not in path)


def _parse_jsonc(text: str) -> object:
    if not _COMMENT.sub("", text).strip():
        return None
    # json5 takes more forms, but is a thousand times slower.
    with suppress(ValueError):
        return json.loads(without_extensions(text))
    import json5

    try:
        return json5.loads(text)
    except ValueError as error:
        raise ValueError(str(error).replace("<string>:", "line ")) from error
