"""Where a Python environment keeps its programs, and where tools keep whole environments."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from kodine.workspace.system.programs import find_program

if sys.platform == "win32":
    PYTHON_NAMES = ("python", "py", "python3")
    """The names under which a Python may be on PATH, the most usual first."""
    LIBRARIES_PATTERN = "Lib/site-packages"
    """A glob for an environment's installed packages."""
else:
    PYTHON_NAMES = ("python3", "python")
    LIBRARIES_PATTERN = "lib*/python*/site-packages"


def scripts_folder(environment: Path) -> Path:
    """The folder into which an environment's packages install their programs."""
    return environment / ("Scripts" if sys.platform == "win32" else "bin")


def program_folders(environment: Path) -> list[Path]:
    """The folders that go on PATH when an environment is activated, in order."""
    if sys.platform == "win32" and os.path.isfile(environment / "python.exe"):
        # Conda has Python at the top, and programs that are not written in Python in `Library`.
        return [environment, environment / "Library/bin", scripts_folder(environment)]
    return [scripts_folder(environment)]


def python_of(environment: Path) -> Path:
    """The interpreter of a virtual or conda environment. It need not exist."""
    return program_folders(environment)[0] / ("python.exe" if sys.platform == "win32" else "python")


def python_on_path(path: str) -> str | None:
    """The name by which the PATH `path` finds a Python, if it does."""
    places = {name: place for name in PYTHON_NAMES if (place := find_program(name, path))}
    # Windows comes with a `python.exe` in this folder that may only offer to install one.
    return min(places, key=lambda name: "/WindowsApps/" in places[name], default=None)


def poetry_cache(variables: Mapping[str, str]) -> Path:
    """Poetry's default cache folder, which holds its environments."""
    if sys.platform == "win32":
        local = variables.get("LOCALAPPDATA") or Path.home() / "AppData/Local"
        return Path(local, "pypoetry/Cache")
    usual = Path(variables.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pypoetry")
    # On macOS, only newer releases heed the variable.
    return usual if usual.is_dir() else Path.home() / "Library/Caches/pypoetry"


def pipenv_store(variables: Mapping[str, str]) -> Path:
    """Pipenv's default folder for its environments."""
    if sys.platform == "win32":
        return Path.home() / ".virtualenvs"
    return Path(variables.get("XDG_DATA_HOME") or Path.home() / ".local/share", "virtualenvs")
