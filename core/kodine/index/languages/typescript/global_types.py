"""Finds the installed files that declare globals: the compiler's library, and packages of types."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from posixpath import basename, dirname, join, splitext

from kodine.index.languages.typescript import installed, manifests
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.settings import table, texts
from kodine.index.stamps import version_of
from kodine.index.syntax.parsing import read_bytes
from kodine.workspace.system import pathnames

_LIBRARY_FILE = re.compile(r"lib\.(?:es5|es(?:20\d\d|next)\.(?!full)[\w.]+|dom[\w.]*)\.d\.ts")
_DECLARATION = (
    rb"(?:(?:export|declare|abstract) )*"
    rb"(?:var|let|const|function|class|interface|namespace|type|enum) +([\w$]+)"
)
_AT_TOP = re.compile(rb"\n" + _DECLARATION)
_INSIDE = re.compile(rb"\n[ \t]+" + _DECLARATION)
_GLOBAL_BLOCK = re.compile(rb"\n([ \t]*)(?:declare )?global \{(?s:.*?)\n\1\}")
_MODULE = re.compile(rb"""\ndeclare module ["']([^"'\n]+)["']""")
_AUGMENTS = re.compile(rb"""declare module ["']\.""")
_IS_MODULE = re.compile(rb"\n(?:import|export)[ {]")
_REFERENCE = re.compile(rb"""\n/// *<reference +(path|types) *= *["']([^"']+)["']""")
_MAX_FILES = 600
_MAX_PACKAGE_FILES = 2000


def files_declaring(name: str, layout: Layout) -> Sequence[str]:
    """At least the files that declare a global, or under `module NAME`, an ambient module."""
    return layout.memoize("web globals", lambda: _scan(layout)).get(name, ())


def files_augmenting(path: str, layout: Layout) -> list[str]:
    """The files of the same package as `path` that add to a module by its relative path."""
    shelf, folder, inside = path.rpartition(f"/{installed.FOLDER}/")
    home = shelf + folder + manifests.split_package(inside)[0]

    def scan() -> list[str]:
        walked = (pathnames.join(top, name) for top, _, names in os.walk(home) for name in names)
        paths = sorted(other for other in walked if ".d." in basename(other))[:_MAX_PACKAGE_FILES]
        return [other for other in paths if _AUGMENTS.search(read_bytes(other) or b"")]

    suffix = splitext(path)[1]
    found = layout.memoize(("web augmentations", home), scan) if folder else []
    return [other for other in found if other.endswith(suffix)]


def _scan(layout: Layout) -> dict[str, list[str]]:
    """It reads the text alone, since parsing all these files would take many seconds."""
    found: dict[str, list[str]] = defaultdict(list)
    paths = list(dict.fromkeys([*_library_files(layout), *_type_packages(layout)]))
    for path in paths:
        version = version_of(path)
        names, references = _contents(path, version and version.stamp)
        for name in names:
            found[name].append(path)
        for kind, target in references if len(paths) < _MAX_FILES else ():
            written = ("./" if kind == b"path" else "") + target.decode(errors="surrogateescape")
            other = installed.typed_file(written, dirname(path), layout)
            if other is not None and other not in paths:
                paths.append(other)
    return dict(found)


@lru_cache(maxsize=2 * _MAX_FILES)
def _contents(path: str, stamp: str | None) -> tuple[list[str], list[tuple[bytes, bytes]]]:
    """A file's globals and its references. They are kept, since each new file starts a new scan."""
    data = b"\n" + (read_bytes(path) or b"")
    names: list[bytes] = []
    if b"global {" in data:
        names += [n for block in _GLOBAL_BLOCK.finditer(data) for n in _INSIDE.findall(block[0])]
    if not _IS_MODULE.search(data):
        names += [*_AT_TOP.findall(data), *(b"module " + n for n in _MODULE.findall(data))]
    distinct = [name.decode(errors="replace") for name in dict.fromkeys(names)]
    return distinct, _REFERENCE.findall(data)


def _library_files(layout: Layout) -> list[str]:
    for folder in manifests.package_folders(layout):
        if home := installed.package_home("typescript", folder, layout):
            with suppress(OSError):
                names = filter(_LIBRARY_FILE.fullmatch, os.listdir(join(home, "lib")))
                # The later editions add to what the first one declares.
                ordered = sorted(names, key=lambda n: ("es5" not in n, "dom" in n, n.count("."), n))
                return [join(home, "lib", name) for name in ordered]
    return []


def _type_packages(layout: Layout) -> Iterator[str]:
    """The entries of the packages that the project asks for. Of each name, one version is taken."""
    taken: set[str] = set()
    for folder in manifests.package_folders(layout):
        manifest = manifests.document(join(folder, "package.json"), layout)
        options = table(
            manifests.document(join(folder, "tsconfig.json"), layout), "compilerOptions"
        )
        needed = [*table(manifest, "dependencies"), *table(manifest, "devDependencies")]
        typed = [name for name in needed if name.startswith("@types/")]
        for name in ("@types/node", *texts(options.get("types")), *typed):
            if name not in taken and (path := installed.typed_file(name, folder, layout)):
                taken.add(name)
                yield path
