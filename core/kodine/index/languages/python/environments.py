"""Finds the installed packages of a Python project, and the standard library's type stubs.

No interpreter is run. Every path that it gives is absolute.
"""

import base64
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from glob import glob
from hashlib import sha256
from importlib.util import find_spec
from posixpath import join

from kodine.index.resolver.layout import Layout
from kodine.index.resolver.settings import upwards
from kodine.index.resolver.values import Module
from kodine.index.syntax.parsing import read_bytes
from kodine.workspace.system import pathnames

_PACKAGE_FOLDERS = ("site-packages", "dist-packages")
_USUAL_NAMES = (".venv", "venv", "env", ".env", ".pixi/envs/default")
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile")
_BELOW_A_PREFIX = ("lib/python3*/*-packages", "local/lib/python3*/*-packages", "Lib/site-packages")
# A stub says more about types than the source beside it does.
_FILES = ("/__init__.pyi", "/__init__.py", ".pyi", ".py")


def find_installed(name: str, roots: Sequence[str]) -> Module | None:
    """The module of a dotted name, in the first of these folders that has it."""
    top, *inner = name.split(".")
    tops = (f"{top}-stubs", top)
    found = (installed_at(join(root, package, *inner)) for package in tops for root in roots)
    modules = [module for module in found if module is not None]
    # A folder with no __init__.py is a package only if no real one has its name.
    return min(modules, key=lambda module: not module.paths, default=None)


def installed_at(base: str) -> Module | None:
    """The module or package with this path, which is given without a suffix."""
    for ending in _FILES:
        if os.path.isfile(base + ending):
            return Module(base, (base + ending,), is_file=True)
    return Module(base) if os.path.isdir(base) else None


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
        return list(_roots_below(prefix, layout)) if prefix else []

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
    places = {
        home: ("~/.cache/pypoetry/virtualenvs", "~/Library/Caches/pypoetry/virtualenvs"),
        join(home, "Pipfile"): ("~/.local/share/virtualenvs",),
    }
    for path, folders in places.items():
        digest = base64.urlsafe_b64encode(sha256(os.fsencode(path)).digest())[:8].decode()
        for folder in filter(
            None, (layout.watch(pathnames.expanduser(place)) for place in folders)
        ):
            yield from (
                join(folder, name) for name in sorted(glob(f"*-{digest}*", root_dir=folder))
            )


def _active_environment() -> str | None:
    """The environment that is activated, or else that of the Python on PATH."""
    if activated := os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX"):
        return activated
    program = shutil.which("python3") or shutil.which("python")
    prefix = program and os.path.dirname(os.path.dirname(program))
    # A launcher such as uvx puts Kodine's own environment on PATH, which is not the project's.
    return None if prefix == sys.prefix != sys.base_prefix else prefix


def _package_folders(prefix: str) -> list[str]:
    found = (name for pattern in _BELOW_A_PREFIX for name in glob(pattern, root_dir=prefix))
    return [join(prefix, name) for name in sorted(found, reverse=True)]


def _roots_below(prefix: str, layout: Layout) -> Iterator[str]:
    """Its folders of packages, and those outside the project that their .pth files add."""
    for root in filter(None, map(layout.watch, _package_folders(prefix))):
        yield root
        for name in sorted(glob("*.pth", root_dir=root)):
            for line in os.fsdecode(read_bytes(join(root, name)) or b"").splitlines():
                if line.strip() and not line.startswith(("#", "import")) and "\0" not in line:
                    added = pathnames.realpath(join(root, line.strip()))
                    if os.path.isdir(added) and not f"{added}/".startswith(f"{layout.root}/"):
                        yield added
