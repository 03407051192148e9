"""Finds the file of a class or a function as Composer's autoloader would, without running it.

A file that the index leaves out, as it does an ignored `vendor/`, is given by its absolute path.
"""

import json
import os
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path

from kodine.index.resolver.layout import Layout
from kodine.index.resolver.settings import table, tables, texts, upwards
from kodine.index.syntax.parsing import read_bytes
from kodine.workspace.system import pathnames

_MAPPED_CLASS = re.compile(r"'([^'\n]+)' => \$(vendorDir|baseDir) \. '/([^'\n]+)'")
_DEFINED = re.compile(rb"""\b(?:function\s+&?|const\s+|define\s*\(\s*['"])(\w+)""")
_REQUIRED = re.compile(rb"""\b(?:require|include)(?:_once)?[\s(]*__DIR__\s*\.\s*['"]/([^'"$]+)""")


@dataclass
class _Autoloader:
    """The rules of one project and of its installed packages. Paths are relative to the root."""

    psr4: dict[str, list[str]] = field(default_factory=dict)
    psr0: dict[str, list[str]] = field(default_factory=dict)
    classes: dict[str, str] = field(default_factory=dict)
    """By full name in lower case."""
    files: list[str] = field(default_factory=list)
    """Those that every request loads."""

    def add(self, rules: object, folder: str) -> None:
        for standard, prefixes in (("psr-4", self.psr4), ("psr-0", self.psr0)):
            for prefix, paths in table(rules, standard).items():
                folders = [posixpath.join(folder, path) for path in texts(paths)]
                prefixes.setdefault(prefix.strip("\\"), []).extend(folders)
        self.files += [posixpath.join(folder, path) for path in texts(table(rules).get("files"))]

    def candidates(self, full_name: str) -> list[str]:
        words = full_name.split("\\")
        found = [path] if (path := self.classes.get(full_name.lower())) else []
        for count in reversed(range(len(words))):
            rest = "/".join(words[count:])
            found += [f"{f or '.'}/{rest}.php" for f in self.psr4.get("\\".join(words[:count]), ())]
        whole = "/".join([*words[:-1], words[-1].replace("_", "/")])
        for prefix, folders in self.psr0.items():
            if full_name.startswith(prefix):
                found += [f"{folder or '.'}/{whole}.php" for folder in folders]
        return found


def roots(folder: str, layout: Layout) -> list[str]:
    """The folders with a composer.json whose rules hold for a file in `folder`, nearest first."""
    if pathnames.isabs(folder):
        folder = pathnames.relpath(folder, pathnames.realpath(layout.root))
    # A package's own manifest says nothing that the project's list of packages does not.
    is_outside = folder.startswith("..") or pathnames.isabs(folder)
    own = "" if is_outside else f"/{folder}/".partition("/vendor/")[0].strip("/")
    manifests = ((above, posixpath.join(above, "composer.json")) for above in upwards(own))
    return [above for above, path in manifests if not above or layout.text(path) is not None]


def class_files(full_name: str, root: str, layout: Layout) -> list[str]:
    """The files in which the autoloader of `root` would look for a class."""
    candidates = _autoloader(root, layout).candidates(full_name)
    return [path for candidate in candidates if (path := _located(candidate, layout))]


def helper_files(name: str, root: str, layout: Layout) -> list[str]:
    """Those of the files that are always loaded which may define a function or a constant."""
    return layout.memoize(("php helpers", root), lambda: _helpers(root, layout)).get(
        name.lower(), []
    )


def _helpers(root: str, layout: Layout) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    paths = [_located(path, layout) for path in _autoloader(root, layout).files]
    # The project's own files are found through the index, which notices their edits.
    installed = [path for path in paths if path and pathnames.isabs(path)]
    for path in installed:
        source = read_bytes(path) or b""
        for name in dict.fromkeys(_DEFINED.findall(source)):
            found.setdefault(name.decode().lower(), []).append(path)
        for required in _REQUIRED.findall(source):
            other = pathnames.realpath(
                pathnames.join(os.path.dirname(path), required.decode(errors="surrogateescape"))
            )
            if other not in installed and os.path.isfile(other):
                installed.append(other)
    return found


def _autoloader(root: str, layout: Layout) -> _Autoloader:
    return layout.memoize(("php autoloader", root), lambda: _read_autoloader(root, layout))


def _read_autoloader(root: str, layout: Layout) -> _Autoloader:
    manifest = layout.settings(posixpath.join(root, "composer.json"), json.loads)
    loader = _Autoloader()
    for key in ("autoload", "autoload-dev"):
        loader.add(manifest.get(key), root)
    named = texts(table(manifest, "config").get("vendor-dir")) or ["vendor"]
    vendor = posixpath.normpath(posixpath.join(root, named[0]))
    listing = layout.settings(f"{vendor}/composer/installed.json", _package_list)
    for package in tables(listing.get("packages")):
        place = texts(package.get("install-path")) or [f"../{package.get('name')}"]
        loader.add(package.get("autoload"), f"{vendor}/composer/{place[0]}")
    # An optimized map is larger than a build file may be, so it is read apart.
    if mapped := layout.watch(f"{vendor}/composer/autoload_classmap.php"):
        for name, base, path in _MAPPED_CLASS.findall(_text_of(mapped)):
            folder = vendor if base == "vendorDir" else root
            loader.classes[name.replace("\\\\", "\\").lower()] = posixpath.join(folder, path)
    return loader


def _package_list(text: str) -> object:
    """Composer 1 wrote the bare list."""
    parsed = json.loads(text)
    return {"packages": parsed} if isinstance(parsed, list) else parsed


def _text_of(path: str) -> str:
    try:
        return Path(path).read_text("utf-8", errors="replace") if os.path.isfile(path) else ""
    except OSError:
        return ""


def _located(path: str, layout: Layout) -> str | None:
    """The name under which the index knows a file, if there is such a file."""
    if "\0" in path:
        return None
    if (path := posixpath.normpath(path)) in layout.paths:
        return path
    real = pathnames.realpath(pathnames.join(layout.root, path))
    # A package may be a link to a folder of the project itself.
    if (own := pathnames.relpath(real, pathnames.realpath(layout.root))) in layout.paths:
        return own
    return real if os.path.isfile(real) else None
