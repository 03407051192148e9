"""Finds the installed packages of a Python project, and the standard library's type stubs.

No interpreter is run. Every path that it gives is absolute.
"""

import base64
import locale
import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

from kodine.index.resolver.layout import Layout, paths_matching
from kodine.index.resolver.settings import upwards
from kodine.index.resolver.values import Module
from kodine.index.syntax.parsing import read_bytes
from kodine.workspace.spelling import is_spelled_as_on_disk
from kodine.workspace.system import pathnames, python_layout
from kodine.workspace.system.pathnames import join
from kodine.workspace.system.programs import find_program

_PACKAGE_FOLDERS = ("site-packages", "dist-packages")
_USUAL_NAMES = (".venv", "venv", "env", ".env", ".pixi/envs/default")
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile")
_BELOW_A_PREFIX = ("lib/python3*/*-packages", "local/lib/python3*/*-packages", "Lib/site-packages")
_BASE_HOME = re.compile(r"^home *= *([^\0\n]+)", re.MULTILINE)
_SEES_BASE = re.compile(r"^include-system-site-packages *= *true", re.MULTILINE | re.IGNORECASE)
# A stub says more about types than the source beside it does.
_FILES = ("/__init__.pyi", "/__init__.py", ".pyi", ".py")


def find_installed(name: str, roots: Sequence[str]) -> Module | None:
    """The module of a dotted name, in the first of these folders that has it."""
    top, *inner = name.split(".")
    tops = (f"{top}-stubs", top)
    found = (_installed_below(root, [package, *inner]) for package in tops for root in roots)
    modules = [module for module in found if module is not None]
    # A folder with no __init__.py is a package only if no real one has its name.
    return min(modules, key=lambda module: not module.paths, default=None)


def _installed_below(root: str, names: list[str]) -> Module | None:
    module = installed_at(join(root, *names))
    packages = (join(root, *names[:count]) for count in range(1, len(names)))
    return module if module and all(map(is_spelled_as_on_disk, packages)) else None


def installed_at(base: str) -> Module | None:
    """The module or package with this path, which is given without a suffix."""
    # Python minds letter case on every disk: `queue.py` is not the `Queue` of its package.
    is_folder = os.path.isdir(base) and is_spelled_as_on_disk(base)
    for ending in _FILES:
        path = base + ending
        if os.path.isfile(path) and (is_folder if "/" in ending else is_spelled_as_on_disk(path)):
            return Module(base, (path,), is_file=True)
    return Module(base) if is_folder else None


@cache
def standard_stubs() -> tuple[str, ...]:
    """The folder of typeshed's stubs of the standard library, which jedi ships."""
    spec = find_spec("jedi")
    homes = (spec and spec.submodule_search_locations) or ()
    return tuple(pathnames.realpath(join(home, "third_party/typeshed/stdlib")) for home in homes)


def package_roots(folder: str, layout: Layout) -> list[str]:
    """The folders of installed packages that a file in `folder` can import from."""
    if pathnames.isabs(folder):
        own = [above for above in upwards(folder) if above.endswith(_PACKAGE_FOLDERS)]
        return list(dict.fromkeys([*own[:1], *package_roots("", layout)]))

    def find() -> list[str]:
        prefix = _own_environment(folder, layout)
        if prefix is None and folder:
            return package_roots(folder.rpartition("/")[0], layout)
        prefix = prefix or _active_environment()
        prefixes = [prefix, *_shared_prefixes(prefix)] if prefix else []
        return [root for each in prefixes for root in _roots_below(each, layout)]

    return layout.memoize(("python packages", folder), find)


def _own_environment(folder: str, layout: Layout) -> str | None:
    """The virtual environment that belongs to the project in this very folder."""
    home = pathnames.join(layout.root, folder)
    if folder and not any(os.path.exists(join(home, name)) for name in _BUILD_FILES):
        return None
    for name in _USUAL_NAMES:
        if (prefix := layout.watch(join(folder, name))) and _package_folders(prefix):
            return prefix
    return next(_managed_environments(pathnames.normpath(home), layout), None)


def _managed_environments(home: str, layout: Layout) -> Iterator[str]:
    """Poetry and Pipenv keep theirs elsewhere, under a digest of the project's path."""
    caches = ("~/.cache/pypoetry", python_layout.poetry_cache(os.environ))
    stores = ("~/.local/share/virtualenvs", python_layout.pipenv_store(os.environ))
    # Both take the digest of the system's own spelling, and on Windows Poetry lowers its case.
    places = [(os.path.normcase(home), join(cache, "virtualenvs")) for cache in caches]
    places += [(str(Path(home, "Pipfile")), join(store)) for store in stores]
    for path, place in places:
        digest = base64.urlsafe_b64encode(sha256(os.fsencode(path)).digest())[:8].decode()
        if folder := layout.watch(pathnames.expanduser(place)):
            yield from paths_matching(f"*-{digest}*", folder)


def _active_environment() -> str | None:
    """The environment that is activated, or else that of the Python on PATH."""
    if activated := os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX"):
        return activated
    program = next(filter(None, map(find_program, python_layout.PYTHON_NAMES)), None)
    if program is None:
        return None
    prefix = _prefix_of(os.path.dirname(program))
    # A launcher such as uvx puts Kodine's own environment on PATH, which is not the project's.
    is_kodines = Path(prefix) == Path(sys.prefix) != Path(sys.base_prefix)
    return None if is_kodines else prefix


def _prefix_of(folder: str) -> str:
    """The environment whose interpreter is in this folder. On Windows that may be its top."""
    is_top = os.path.isfile(join(folder, "python.exe")) and os.path.isdir(join(folder, "Lib"))
    return folder if is_top else os.path.dirname(folder)


def _shared_prefixes(prefix: str) -> list[str]:
    """The Python that a virtual environment was made from, if it sees that one's packages."""
    settings = _text_of(join(prefix, "pyvenv.cfg"))
    home = _BASE_HOME.search(settings)
    return [_prefix_of(home[1].strip())] if home and _SEES_BASE.search(settings) else []


def _text_of(path: str) -> str:
    """Python writes these files in UTF-8 or, as older ones do on Windows, in the locale's code."""
    data = read_bytes(path) or b""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode(locale.getencoding(), errors="surrogateescape")


def _package_folders(prefix: str) -> list[str]:
    found = (path for pattern in _BELOW_A_PREFIX for path in paths_matching(pattern, prefix))
    return sorted(found, reverse=True)


def _roots_below(prefix: str, layout: Layout) -> Iterator[str]:
    """Its folders of packages, and those outside the project that their .pth files add."""
    for root in filter(None, map(layout.watch, _package_folders(prefix))):
        yield root
        for path in paths_matching("*.pth", root):
            for line in _text_of(path).splitlines():
                if line.strip() and not line.startswith(("#", "import")) and "\0" not in line:
                    added = pathnames.realpath(join(root, line.strip()))
                    if os.path.isdir(added) and not f"{added}/".startswith(f"{layout.root}/"):
                        yield added
