"""The `paths` and `baseUrl` that apply to a folder, through `extends` and `references`."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from posixpath import dirname, join, normpath, relpath, splitext
from typing import Any

from kodine.index.languages.typescript import manifests
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.settings import table, tables, texts, upwards

_MAX_EXTENDS = 8
_OWN_FOLDER = "${configDir}"
"""In an inherited setting, the folder of the file that inherits it."""


@dataclass(frozen=True)
class _Config:
    home: str
    base: str | None = None
    patterns: dict[str, Any] = field(default_factory=dict)
    declared_in: str = ""
    """The folder of the file that gives the patterns."""
    included: tuple[str, ...] = ()
    """The folders that hold its files. With none given, that is its own."""

    def place(self, folder: str, written: str) -> str:
        """A path as it is written in a file of `folder`, made relative to the root."""
        if written.startswith(_OWN_FOLDER):
            folder, written = self.home, "." + written.removeprefix(_OWN_FOLDER)
        return normpath(join(folder, written))

    def covers(self, folder: str) -> bool:
        roots = self.included or (normpath(self.home),)
        return any(not relpath(f"/{folder}", f"/{root}").startswith("..") for root in roots)


def configured(name: str, folder: str, layout: Layout) -> Iterator[str]:
    """The places where the compiler's settings send an import that is written in `folder`."""
    for config in layout.memoize(("tsconfig", folder), lambda: _nearest(folder, layout)):
        base = config.declared_in if config.base is None else config.base
        for target in manifests.best_targets(name, config.patterns):
            yield config.place(base, target)
        if config.base is not None:
            yield join(config.base, name)


def mapped(name: str, folder: str, layout: Layout) -> Iterator[str]:
    """Like `configured`, by the patterns alone that a package's name would not match as well."""
    for config in layout.memoize(("tsconfig", folder), lambda: _nearest(folder, layout)):
        base = config.declared_in if config.base is None else config.base
        own = {key: to for key, to in config.patterns.items() if key not in ("*", "@*")}
        yield from (config.place(base, target) for target in manifests.best_targets(name, own))


def _nearest(folder: str, layout: Layout) -> list[_Config]:
    for above in upwards(folder):
        for name in ("tsconfig.json", "jsconfig.json"):
            if manifests.document(path := join(above, name), layout):
                own, *others = (
                    _read(file, _Config(dirname(file)), layout, 0)
                    for file in _with_references(path, layout)
                )
                return [*(config for config in others if config.covers(folder)), own]
    return []


def _with_references(path: str, layout: Layout) -> list[str]:
    files = [path]
    for file in files:
        listed = tables(manifests.document(file, layout).get("references"))
        for written in texts([reference.get("path") for reference in listed]):
            other = written if written.endswith(".json") else join(written, "tsconfig.json")
            other = normpath(join(dirname(file), other))
            # Another package's files have a nearer tsconfig.json of their own.
            is_inside = other.startswith(join(dirname(path), "")) and not other.startswith("..")
            if is_inside and other not in files:
                files.append(other)
    return files


def _read(path: str, config: _Config, layout: Layout, depth: int) -> _Config:
    """`config` with the settings of this file and of those that it extends."""
    settings, folder = manifests.document(path, layout), dirname(path)
    for parent in texts(settings.get("extends")) if depth < _MAX_EXTENDS else ():
        files = _extended(parent, folder, layout)
        if file := next((file for file in files if manifests.document(file, layout)), None):
            config = _read(file, config, layout, depth + 1)
    options = table(settings, "compilerOptions")
    if isinstance(base := options.get("baseUrl"), str):
        config = replace(config, base=config.place(folder, base))
    if isinstance(patterns := options.get("paths"), dict):
        config = replace(config, patterns=patterns, declared_in=folder)
    if listed := texts([settings.get("include"), settings.get("files")]):
        included = (config.place(folder, _fixed_folder(pattern)) for pattern in listed)
        config = replace(config, included=tuple(included))
    return config


def _fixed_folder(pattern: str) -> str:
    """The folder below which all the matches of a pattern lie."""
    fixed, star, _ = pattern.partition("*")
    return dirname(fixed) if star or splitext(fixed)[1] else fixed


def _extended(name: str, folder: str, layout: Layout) -> Iterator[str]:
    """The files that an `extends` may mean, the likeliest first."""
    if name.startswith("."):
        yield normpath(join(folder, name.removesuffix(".json") + ".json"))
        return
    package, inner = manifests.split_package(name)
    installed = [join(above, "node_modules", package) for above in upwards(folder)]
    for home in (*manifests.homes(package, folder, layout), *installed):
        manifest = manifests.document(join(home, "package.json"), layout)
        entries = manifests.exported(home, inner, layout)
        entries += [inner, f"{inner}.json"] if inner else texts(manifest.get("tsconfig"))
        entries.append(join(inner, "tsconfig.json"))
        yield from (normpath(join(home, entry)) for entry in entries if entry.endswith(".json"))
