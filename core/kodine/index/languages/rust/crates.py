"""Where Rust's modules lie on disk: the file of a `mod`, its parent, and a workspace's crates."""

from __future__ import annotations

import os
import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from kodine.index.facts import PROVIDES
from kodine.index.languages.rust.libraries import (
    files_with_trait_method,
    installed_crate,
    installed_manifest,
)
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.project import Project
from kodine.index.resolver.settings import table, upwards
from kodine.index.syntax.declarations import Scope
from kodine.index.syntax.expressions import Import
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.system import pathnames

_OWN_THEIR_FOLDER = ("mod.rs", "lib.rs", "main.rs")
_DEPENDENCIES = ("dependencies", "dev-dependencies", "build-dependencies")
_MODULE = re.compile(r'''\bmod\s+(?:r#)?(\w+)\s*;|\bpath\s*=\s*"([^"\n]+)\.rs"''')


def module_names(source: str) -> list[str]:
    """At least the names of the files that a file brings in as its modules."""
    return ["".join(groups) for groups in _MODULE.findall(source)]


def module_file(written: str, parent: str, layout: Layout) -> str | None:
    """`written` is `a/b` for a `mod b;` inside `mod a {}`, or the text of a `#[path]`."""
    folders = [posixpath.dirname(parent)]
    is_explicit = written.endswith(".rs")
    if not (is_explicit or posixpath.basename(parent) in _OWN_THEIR_FOLDER):
        # Unless it is the root of a crate, as a test or an example is.
        folders.insert(0, parent.removesuffix(".rs"))
    endings = [written] if is_explicit else [f"{written}.rs", f"{written}/mod.rs"]
    paths = (posixpath.normpath(posixpath.join(f, end)) for f in folders for end in endings)
    return next((path for path in paths if _exists(path, layout) and path != parent), None)


def parent_module(
    scope: Scope, unit: SourceUnit, project: Project
) -> tuple[Scope, SourceUnit] | None:
    if scope.parent is not None:
        return module_around(scope.parent), unit
    found = project.memoize(("rust parent", unit.path), lambda: _declared_at(unit.path, project))
    if found is None or (parent := project.unit(found[0])) is None:
        return None
    return module_around(parent.scope_at(found[1])), parent


def module_around(scope: Scope) -> Scope:
    return next(outer for outer in scope.outwards() if outer.kind == "module")


def crate_root(name: str, user: str, layout: Layout) -> str | None:
    """The root file of the library that the file `user` knows by this name."""
    for folder in _folders_above(user):
        if (library := _dependencies(folder, layout).get(name)) and "path" in library:
            return _library(pathnames.normpath(pathnames.join(folder, library["path"])), layout)[1]
        if _manifest(folder, layout) and (own := _library(folder, layout))[0] == name:
            return own[1]
    own_root = layout.memoize("rust crates", lambda: _libraries(layout)).get(name)
    if own_root and not pathnames.isabs(user):
        return own_root
    crates = (_installed(name, folder, layout) for folder in _folders_above(user))
    return next((_library(crate, layout)[1] for crate in crates if crate), None)


def installed_traits(method: str, layout: Layout) -> list[str]:
    """The files in which the project's own dependencies declare a trait with this method."""

    def crates() -> list[str]:
        homes = {home for folder in _packages(layout) for home in upwards(folder)}
        found = {_installed(n, home, layout) for home in homes for n in _dependencies(home, layout)}
        return sorted(filter(None, found))

    direct = layout.memoize("rust dependencies", crates)
    return [path for crate in direct for path in files_with_trait_method(method, crate)]


def default_features(path: str, layout: Layout) -> list[str]:
    """Of the package that holds a file."""
    manifests = (_manifest(folder, layout) for folder in _folders_above(path))
    features = table(next(filter(None, manifests), {}), "features")
    enabled = ["default"]
    for name in enabled:
        implied = features.get(name)
        enabled += (
            [f for f in map(str, implied) if f not in enabled] if isinstance(implied, list) else []
        )
    return enabled


def _dependencies(folder: str, layout: Layout) -> dict[str, dict[str, str]]:
    """By the name that code uses, the `package`, `version` and `path` of each in one manifest."""

    def read() -> dict[str, dict[str, str]]:
        manifest = _manifest(folder, layout)
        holders = [manifest, table(manifest, "workspace"), *table(manifest, "target").values()]
        found: dict[str, dict[str, str]] = {}
        for listed in (table(holder, kind) for holder in holders for kind in _DEPENDENCIES):
            for key, entry in listed.items():
                written = {"version": entry} if isinstance(entry, str) else table(entry)
                texts = {name: text for name, text in written.items() if isinstance(text, str)}
                # What a package takes from its workspace is found in the workspace's manifest.
                if not written.get("workspace"):
                    found.setdefault(key.replace("-", "_"), {"package": key} | texts)
        return found

    return layout.memoize(("rust manifest", folder), read)


def _installed(name: str, folder: str, layout: Layout) -> str | None:
    """The folder of the downloaded crate that a manifest lists under a name."""
    if (library := _dependencies(folder, layout).get(name)) is None or "path" in library:
        return None
    # The project's lock file settles the versions for its dependencies too.
    homes = _packages(layout) if pathnames.isabs(folder) else [folder]
    package, wanted = library["package"], library.get("version", "")
    return next(filter(None, (installed_crate(package, wanted, h, layout) for h in homes)), None)


def _packages(layout: Layout) -> list[str]:
    roots = (f"/{path}" for name in ("lib.rs", "main.rs") for path in layout.named(name))
    return sorted({path.rpartition("/src/")[0].lstrip("/") for path in roots})


def _exists(path: str, layout: Layout) -> bool:
    return os.path.isfile(path) if pathnames.isabs(path) else path in layout.paths


def _libraries(layout: Layout) -> dict[str, str | None]:
    roots = [path for path in layout.named("lib.rs") if f"/{path}".endswith("/src/lib.rs")]
    return dict(_library(path.removesuffix("src/lib.rs"), layout) for path in roots)


def _library(folder: str, layout: Layout) -> tuple[str, str | None]:
    manifest = _manifest(folder, layout)
    library = table(manifest, "lib")
    name = str(library.get("name") or table(manifest, "package").get("name") or "")
    root = pathnames.normpath(pathnames.join(folder, str(library.get("path", "src/lib.rs"))))
    return name.replace("-", "_"), root if _exists(root, layout) else None


def _manifest(folder: str, layout: Layout) -> dict[str, Any]:
    if folder.startswith(".."):
        return {}
    if pathnames.isabs(folder):
        return installed_manifest(folder)
    return layout.settings(posixpath.join(folder, "Cargo.toml"), tomllib.loads)


def _folders_above(path: str) -> Iterator[str]:
    return upwards(posixpath.dirname(path))


def _declared_at(path: str, project: Project) -> tuple[str, int] | None:
    """The file and offset of the `mod` that brings a file in. None for the root of a crate."""
    if posixpath.basename(path) in ("lib.rs", "main.rs"):
        return None
    for candidate in _likely_parents(path, project):
        if (unit := project.unit(candidate)) is None:
            continue
        unit.definitions()
        waiting = [unit.scope]
        for scope in waiting:
            waiting += [child for child in scope.children if child.kind == "module"]
            for found in (found for named in scope.names.values() for found in named):
                written = found.value
                file = isinstance(written, Import) and project.ask(
                    module_file, written.module, candidate
                )
                if file == path:
                    return candidate, found.start
    return None


def _likely_parents(path: str, project: Project) -> Iterator[str]:
    folder, name = posixpath.split(path.removesuffix("/mod.rs").removesuffix(".rs"))
    usual = [f"{folder}.rs", *(posixpath.join(folder, file) for file in _OWN_THEIR_FOLDER)]
    yield from (other for other in usual if other != path and project.ask(_exists, other))
    above = set(_folders_above(path))
    for other in project.marked(name, PROVIDES):
        if other.endswith(".rs") and other != path and posixpath.dirname(other) in above:
            yield other
