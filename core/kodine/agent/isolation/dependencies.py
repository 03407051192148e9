"""Lends a project's virtual environments and node_modules to its worktree. It all blocks.

A plain link would not do. An editable install or a workspace package would still lead to the
user's own sources, and tests would pass or fail on code that the sub-agent has not changed.
"""

import os
import re
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

from kodine.workspace.environments import USUAL_NAMES, managed_environment, virtual_environment
from kodine.workspace.system import pathnames

_PROJECT_FILES = (
    *("package.json", "pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"),
    *("manage.py", "Pipfile"),
)
_LARGEST_SCRIPT = 64 << 10
_LIBRARY_POINTER = "00-kodine.pth"
"""Python reads these files in order, and the others may import from the libraries."""


def share_dependencies(
    original: Path, copy: Path, names: Collection[str], may_read: Callable[[str], bool]
) -> dict[str, str]:
    """Gives the real place of each folder that was lent. `names` are the project's files."""
    folders = {os.path.dirname(name) for name in names if os.path.basename(name) in _PROJECT_FILES}
    shared = {}
    for folder in sorted({"", *folders}):
        for name in (pathnames.join(folder, each) for each in ("node_modules", *USUAL_NAMES)):
            source, target = original / name, copy / name
            if not source.is_dir() or os.path.lexists(target) or not may_read(f"{source}/"):
                continue
            if source.name == "node_modules":
                _link_packages(source, target)
            elif (source / "pyvenv.cfg").is_file():
                _overlay_environment(source, target, original, copy)
            else:
                continue
            shared[name] = pathnames.realpath(source)
        # Poetry and Pipenv keep an environment elsewhere, and find it by the project's path.
        managed = managed_environment(original / folder, original / folder, os.environ)
        is_usable = managed and (managed / "pyvenv.cfg").is_file()
        if managed and is_usable and not virtual_environment(copy / folder, copy / folder):
            name = pathnames.join(folder, ".venv")
            if not os.path.lexists(copy / name) and may_read(f"{managed}/"):
                _overlay_environment(managed, copy / name, original, copy)
                shared[name] = pathnames.realpath(managed)
    return shared


def _link_packages(source: Path, target: Path) -> None:
    """Links each package. A relative link keeps its text, so it leads to the worktree's sources."""
    target.mkdir(parents=True)
    for entry in source.iterdir():
        if entry.is_symlink() and not source.is_symlink():
            (target / entry.name).symlink_to(entry.readlink())
        elif entry.is_dir() and (entry.name == ".bin" or entry.name.startswith("@")):
            _link_packages(entry, target / entry.name)
        elif entry.name.startswith(".") and entry.is_file():
            # A package manager rewrites its records in place, which would go through a link.
            shutil.copy(entry, target / entry.name)
        elif not entry.name.startswith((".cache", ".vite", ".tmp")):
            (target / entry.name).symlink_to(entry)


def _overlay_environment(source: Path, target: Path, original: Path, copy: Path) -> None:
    """Makes an environment that imports the libraries of `source`, and installs into itself."""
    places = {source: target, source.resolve(): target, original: copy}
    moves = {os.fsencode(old): os.fsencode(new) for old, new in places.items()}
    old_places = re.compile(rb"(?:%b)(?![\w.-])" % b"|".join(map(re.escape, moves)))

    def relocate(file: Path) -> None:
        text = old_places.sub(lambda match: moves[match[0]], file.read_bytes())
        relocated = target / file.relative_to(source)
        relocated.write_bytes(text)
        shutil.copymode(file, relocated)

    (target / "bin").mkdir(parents=True)
    (target / ".gitignore").write_text("*\n")
    shutil.copyfile(source / "pyvenv.cfg", target / "pyvenv.cfg")
    for program in source.glob("bin/*"):
        if _is_script(program):
            relocate(program)
        else:
            (target / "bin" / program.name).symlink_to(program)
    for libraries in source.glob("lib*/python*/site-packages"):
        own = target / libraries.relative_to(source)
        own.mkdir(parents=True)
        (own / _LIBRARY_POINTER).write_bytes(os.fsencode(libraries) + b"\n")
        for pointer in (*libraries.glob("*.pth"), *libraries.glob("_*editable*.py")):
            if pointer.name == _LIBRARY_POINTER:
                # The source is itself an overlay, whose own libraries are needed too.
                with (own / _LIBRARY_POINTER).open("ab") as stream:
                    stream.write(pointer.read_bytes())
            else:
                relocate(pointer)


def _is_script(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST_SCRIPT:
        return False
    return b"\0" not in path.read_bytes()
