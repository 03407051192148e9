"""Finds the Python virtual environment that a folder's commands should use. It all blocks."""

import base64
import hashlib
import os
import re
import subprocess
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from kodine.workspace.storage import file_stamp
from kodine.workspace.system import pathnames
from kodine.workspace.system.launch import run_blocking
from kodine.workspace.system.python_layout import (
    pipenv_store,
    poetry_cache,
    program_folders,
    python_of,
)
from kodine.workspace.work_trees import work_tree_of

USUAL_NAMES = (".venv", "venv", "env")
# No Python package has reason to replace these, and other programs start them by name.
_STANDARD_PROGRAM = re.compile(
    r"((ba|z|da|k|fi|s)?sh|env|git(-(upload|receive|remote|credential)-.*)?|gpg|sudo|less|more|perl"
    r"|ls|cat|cp|mv|rm|ln|mkdir|touch|chmod|head|tail|wc|sort|uniq|cut|tr|tee|diff|find|xargs"
    r"|[ef]?grep|sed|awk|basename|dirname|readlink|uname|which|date|tar|gzip|curl|wget|make"
    r"|cmd|powershell|pwsh|where|findstr)(\.(exe|com|bat|cmd))?",
    re.IGNORECASE,
)
_GIT_SECONDS = 10


def virtual_environment(folder: Path, root: Path) -> Path | None:
    """The nearest `.venv`, `venv` or `env` with a Python in it, from `folder` up to `root`."""
    places = (above / name for above in _folders_up(folder, root) for name in USUAL_NAMES)
    return next(filter(_has_python, places), None)


def managed_environment(folder: Path, root: Path, variables: Mapping[str, str]) -> Path | None:
    """The environment that uv, Poetry or Pipenv keeps elsewhere for the nearest locked project.

    The tools themselves are not asked: they are slow to start, and can load a project's plugins.
    """
    finders = {"uv.lock": _of_uv, "poetry.lock": _of_poetry, "Pipfile.lock": _of_pipenv}
    for project in _folders_up(folder, root):
        for lock, find in finders.items():
            if os.path.isfile(project / lock):
                return next(filter(_has_python, find(project, variables)), None)
    return None


def why_distrusted(environment: Path, variables: Mapping[str, str]) -> str | None:
    """Why an environment must stay off PATH. None if it looks like one that the user made."""
    folders = (Path(pathnames.realpath(folder)) for folder in program_folders(environment))
    try:
        for programs in filter(os.path.exists, folders):
            if standard := sorted(filter(_STANDARD_PROGRAM.fullmatch, os.listdir(programs))):
                return f"it would replace `{standard[0]}`"
            if _is_tracked(programs, variables.get("PATH", os.defpath), file_stamp(programs)):
                return "git tracks it, so it came with the repository"
    except (OSError, subprocess.SubprocessError):
        return "it could not be checked whether it came with the repository"
    return None


@lru_cache(maxsize=64)
def _is_tracked(folder: Path, path: str, stamp: object) -> bool:
    """`stamp` makes the answer last only until the folder changes."""
    if (top := work_tree_of(folder)) is None:
        return False
    git = ["git", "--git-dir=.git", "--literal-pathspecs", "-c", "core.fsmonitor=false"]
    listed = run_blocking(
        [*git, "ls-files", "--", folder.relative_to(top).as_posix()],
        cwd=top,
        env={"PATH": os.pathsep.join(filter(pathnames.isabs, path.split(os.pathsep)))},
        timeout=_GIT_SECONDS,
        check=True,
    )
    return bool(listed.stdout)


def _of_uv(project: Path, variables: Mapping[str, str]) -> list[Path]:
    return [project / variables.get("UV_PROJECT_ENVIRONMENT", ".venv")]


def _of_poetry(project: Path, variables: Mapping[str, str]) -> list[Path]:
    """Poetry names each `PROJECT-HASH-py3.X`, and notes the chosen version in `envs.toml`."""
    if "VIRTUAL_ENV" in variables:
        return []
    cache = Path(variables.get("POETRY_CACHE_DIR") or poetry_cache(variables))
    store = Path(variables.get("POETRY_VIRTUALENVS_PATH") or cache / "virtualenvs")
    # On Windows, Poetry hashes the native path in lower case.
    hashed = hashlib.sha256(os.fsencode(os.path.normcase(project)))
    digest = base64.urlsafe_b64encode(hashed.digest()).decode()[:8]
    version = "*"
    with suppress(OSError, ValueError, LookupError, TypeError):
        for name, chosen in tomllib.loads((store / "envs.toml").read_text("utf-8")).items():
            if name.endswith(digest):
                version = chosen["minor"]
    found = list(store.glob(f"*-{digest}-py{version}"))
    return found if len(found) == 1 else []


def _of_pipenv(project: Path, variables: Mapping[str, str]) -> list[Path]:
    """Pipenv writes the project's path into the `.project` file of its environment."""
    if "VIRTUAL_ENV" in variables:
        return []
    store = Path(pathnames.expanduser(variables.get("WORKON_HOME") or pipenv_store(variables)))
    found = []
    for record in sorted(store.glob("*/.project")):
        with suppress(OSError, ValueError):
            if Path(os.fsdecode(record.read_bytes().strip())) == project:
                found.append(record.parent)
    return found


def _has_python(environment: Path) -> bool:
    return os.path.exists(python_of(environment))


def _folders_up(folder: Path, root: Path) -> list[Path]:
    return [folder, *(above for above in folder.parents if above.is_relative_to(root))]
