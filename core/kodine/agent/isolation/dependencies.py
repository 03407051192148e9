"""Lends a project's virtual environments and node_modules to its worktree. It all blocks.

A plain link would not do. An editable install or a workspace package would still lead to the
user's own sources, and tests would pass or fail on code that the sub-agent has not changed.
"""

import os
import re
import shutil
import zipfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from kodine.workspace.environments import USUAL_NAMES, managed_environment, virtual_environment
from kodine.workspace.system import pathnames
from kodine.workspace.system.lending import delete_tree, lend
from kodine.workspace.system.links import link_destination
from kodine.workspace.system.python_layout import LIBRARIES_PATTERN, scripts_folder

_PROJECT_FILES = (
    *("package.json", "pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"),
    *("manage.py", "Pipfile"),
)
_LARGEST_SCRIPT = 64 << 10
# On Windows, scripts and installers write a path in each of these ways.
_SPELLINGS: tuple[Callable[[Path], str], ...] = (
    os.path.normcase,
    lambda path: str(path).replace("\\", "\\\\"),
    Path.as_posix,
    str,
)
_LIBRARY_POINTER = "00-kodine.pth"
"""Python reads these files in order, and the others may import from the libraries."""


def share_dependencies(
    original: Path, copy: Path, names: Collection[str], may_read: Callable[[str], bool]
) -> tuple[dict[str, str], list[str]]:
    """Gives the real place of each folder that was lent, and the names of those that could not be.

    `names` are the project's files.
    """
    shared, not_lent = {}, []
    for name, source in _dependencies(original, copy, names):
        target = copy / name
        if os.path.lexists(target) or not may_read(f"{source.as_posix()}/"):
            continue
        try:
            if target.name == "node_modules":
                _link_packages(source, target, original, copy)
            else:
                _overlay_environment(source, target, original, copy)
        except OSError:
            delete_tree(target)
            not_lent.append(name)
        else:
            shared[name] = pathnames.realpath(source)
    return shared, not_lent


def _dependencies(original: Path, copy: Path, names: Collection[str]) -> Iterator[tuple[str, Path]]:
    """Each folder to lend, after its name in the worktree. Outer projects come first."""
    folders = {os.path.dirname(name) for name in names if os.path.basename(name) in _PROJECT_FILES}
    for folder in sorted({"", *folders}):
        if (original / folder / "node_modules").is_dir():
            yield pathnames.join(folder, "node_modules"), original / folder / "node_modules"
        for name in USUAL_NAMES:
            if (original / folder / name / "pyvenv.cfg").is_file():
                yield pathnames.join(folder, name), original / folder / name
        # Poetry and Pipenv keep an environment elsewhere, and find it by the project's path.
        managed = managed_environment(original / folder, original / folder, os.environ)
        is_usable = managed and (managed / "pyvenv.cfg").is_file()
        if managed and is_usable and not virtual_environment(copy / folder, copy / folder):
            yield pathnames.join(folder, ".venv"), managed


def _link_packages(source: Path, target: Path, original: Path, copy: Path) -> None:
    """Links each package. One that is itself a link to the project leads to the worktree."""
    target.mkdir(parents=True)
    # In this order, `.pnpm` is there before the links that lead into it.
    for entry in sorted(source.iterdir()):
        if (leads_to := link_destination(entry)) and link_destination(source) is None:
            # A relative link keeps its text. A junction is always absolute.
            if Path(leads_to).is_relative_to(original):
                counterpart = copy / Path(leads_to).relative_to(original)
                leads_to = counterpart.as_posix() if counterpart.exists() else leads_to
            lend(leads_to, target / entry.name)
        elif entry.is_dir() and (entry.name == ".bin" or entry.name.startswith("@")):
            _link_packages(entry, target / entry.name, original, copy)
        elif entry.name.startswith(".") and entry.is_file():
            # A package manager rewrites its records in place, which would go through a link.
            shutil.copy(entry, target / entry.name)
        elif not entry.name.startswith((".cache", ".vite", ".tmp")):
            lend(entry, target / entry.name)


def _overlay_environment(source: Path, target: Path, original: Path, copy: Path) -> None:
    """Makes an environment that imports the libraries of `source`, and installs into itself."""
    places = {source: target, source.resolve(): target, original: copy}
    moves = {
        os.fsencode(spell(old)): os.fsencode(spell(new))
        for old, new in places.items()
        for spell in _SPELLINGS
    }
    old_places = re.compile(rb"(?:%b)(?![\w.-])" % b"|".join(map(re.escape, moves)))

    def relocate(file: Path) -> None:
        text = old_places.sub(lambda match: moves[match[0]], file.read_bytes())
        relocated = target / file.relative_to(source)
        relocated.write_bytes(text)
        shutil.copymode(file, relocated)

    scripts = scripts_folder(target)
    scripts.mkdir(parents=True)
    (target / ".gitignore").write_bytes(b"*\n")
    shutil.copyfile(source / "pyvenv.cfg", target / "pyvenv.cfg")
    for program in scripts_folder(source).glob("*"):
        if _is_script(program):
            relocate(program)
        elif program.suffix == ".exe" and zipfile.is_zipfile(program):
            _replace_launcher(program, scripts)
        elif program.name != "__pycache__":
            lend(program, scripts / program.name)
    for libraries in source.glob(LIBRARIES_PATTERN):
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


def _replace_launcher(launcher: Path, scripts: Path) -> None:
    """Writes scripts that stand for a package's program on Windows, for cmd.exe and Git Bash.

    Such a program would start the user's own Python. It is also an archive, which ours can run.
    """
    archive = scripts / f"{launcher.stem}.pyz"
    shutil.copyfile(launcher, archive)
    batch = f'@"%~dp0python.exe" "%~dp0{archive.name}" %*\r\n'
    (scripts / f"{launcher.stem}.cmd").write_bytes(batch.encode())
    script = '#!/bin/sh\nexec "${0%/*}/python.exe" "$0.pyz" "$@"\n'
    (scripts / launcher.stem).write_bytes(script.encode())


def _is_script(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST_SCRIPT:
        return False
    return b"\0" not in path.read_bytes()
