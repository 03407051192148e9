"""Finds Go's installed packages: the standard library, the module cache and an ignored `vendor`."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from glob import glob

from kodine.index.resolver.layout import Layout
from kodine.index.stamps import version_of
from kodine.index.syntax.parsing import read_bytes
from kodine.workspace.system import pathnames
from kodine.workspace.system.programs import find_program

PLATFORM = re.compile(
    r"_(?:aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris"
    r"|wasip1|windows|zos|386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm)\.go$"
)
_REQUIRED = re.compile(r"^\s*(?:require\s+)?(\S+)\s+(v\S+)\s*(?://.*)?$", re.MULTILINE)
_REPLACED = re.compile(
    r"^\s*(?:replace\s+)?(\S+)(?:\s+v\S+)?\s*=>\s*(\S+)(?: +(v\S+))?", re.MULTILINE
)
# Published code is formatted by gofmt, so a declaration starts its line.
_DECLARED = re.compile(
    rb"^func (?:\((?:\w+ )?\*?(\w+)[^)]*\) )?(\w+)"
    rb"|^(?:type|var|const) (?:\(\s*\n((?:.*\n)*?)\)|(\w+(?:, \w+)*))",
    re.MULTILINE,
)
_IN_GROUP = re.compile(rb"^\t(\w+(?:, \w+)*)", re.MULTILINE)
_NEVER_BUILT = re.compile(rb"^(?://go:build ignore|package main\r?$)", re.MULTILINE)
_MAX_WATCHED = 8


def installed_package(path: str, homes: Sequence[str], layout: Layout) -> str | None:
    """The folder of an imported package, by the go.mod files in these folders."""
    for folder in _places(path, homes, layout):
        if glob("*.go", root_dir=folder):
            return pathnames.realpath(folder)
    return None


def installed_declaring(name: str, folder: str, layout: Layout) -> Sequence[str]:
    """The files of an installed package that declare a name, or a method such as `Client.Do`."""
    version = version_of(folder)
    return _declarations(folder, version and version.stamp).get(name, ())


def installed_files(folder: str) -> list[str]:
    """The files of an installed package but its tests, those of the usual platform first."""
    names = sorted(name for name in glob("*.go", root_dir=folder) if not name.endswith("_test.go"))
    names.sort(key=lambda name: bool(PLATFORM.search(name)) and "_linux" not in name)
    return [posixpath.join(folder, name) for name in names]


def _places(path: str, homes: Sequence[str], layout: Layout) -> Iterator[str]:
    if "." not in path.partition("/")[0] and (root := layout.memoize("go root", _go_root)):
        yield pathnames.join(root, "src", path)
    for home in homes:
        yield posixpath.join(layout.root, home, "vendor", path)
        for module, folder in _required(home, layout):
            if f"{path}/".startswith(f"{module}/"):
                yield posixpath.join(folder, path[len(module) + 1 :])


def _required(home: str, layout: Layout) -> list[tuple[str, str]]:
    """Each module that a go.mod requires, with its folder. A longer path comes first."""

    def read() -> list[tuple[str, str]]:
        text = layout.text(posixpath.join(home, "go.mod")) or ""
        folders = {module: _cached(module, version) for module, version in _REQUIRED.findall(text)}
        for module, other, version in _REPLACED.findall(text):
            place = pathnames.join(layout.root, home, other)
            folders[module] = _cached(other, version) if version else place
        missing = [folder for folder in folders.values() if not os.path.isdir(folder)]
        # The next build may download them.
        for folder in (posixpath.join(home, "vendor"), *missing[:_MAX_WATCHED]):
            layout.watch(folder)
        return sorted(folders.items(), key=lambda entry: -len(entry[0]))

    return layout.memoize(("go required", home), read)


def _cached(module: str, version: str) -> str:
    """The module cache writes a capital as `!` and the small letter."""
    go_path = os.environ.get("GOPATH", "").split(os.pathsep)[0] or pathnames.expanduser("~/go")
    cache = os.environ.get("GOMODCACHE") or posixpath.join(go_path, "pkg/mod")
    name = re.sub("[A-Z]", lambda capital: f"!{capital[0].lower()}", f"{module}@{version}")
    return pathnames.join(cache, name)


def _go_root() -> str | None:
    program = find_program("go")
    beside = program and posixpath.dirname(posixpath.dirname(pathnames.realpath(program)))
    return os.environ.get("GOROOT") or beside


@lru_cache(maxsize=512)
def _declarations(folder: str, stamp: str | None) -> Mapping[str, list[str]]:
    """By name, the files that may declare it. Only those are then parsed."""
    files: dict[str, list[str]] = {}
    for path in installed_files(folder):
        if _NEVER_BUILT.search(data := read_bytes(path) or b""):
            continue
        for receiver, function, group, single in _DECLARED.findall(data):
            method = receiver + b"." + function if receiver else function
            for listed in filter(None, (method, single, *_IN_GROUP.findall(group))):
                for name in listed.decode().split(", "):
                    files.setdefault(name, []).append(path)
    return files
