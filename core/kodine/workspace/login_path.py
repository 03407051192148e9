"""Asks the user's shell for the PATH that a terminal would have. Editors start us without it."""

import os
import shlex
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from kodine.workspace.system import pathnames
from kodine.workspace.system.launch import run_blocking
from kodine.workspace.system.login_shell import login_shell

OFF_SWITCH = "KODINE_NO_LOGIN_PATH"
_PATIENCE_SECONDS = 5
_BASE_FOLDERS = ("/usr/bin", "/bin")
_SYSTEM_FOLDERS = (*_BASE_FOLDERS, "/usr/local/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")
_asking = threading.Lock()


@dataclass(frozen=True)
class LoginPath:
    """The folders on the PATH of the user's shell, as far as it got through its start-up files."""

    folders: tuple[str, ...] = ()
    failure: str = ""
    """Why folders may be missing."""

    def merged_into(self, inherited: Sequence[str]) -> list[str]:
        """Adds the missing folders, before the system's own where the shell has them there.

        What Kodine inherited keeps its order, so an environment that the user activated still wins.
        """
        base = _first_of(_BASE_FOLDERS, self.folders)
        ahead = [folder for folder in self.folders[:base] if folder not in inherited]
        system = _first_of(_SYSTEM_FOLDERS, inherited)
        merged = [*inherited[:system], *ahead, *inherited[system:], *self.folders[base:]]
        return list(dict.fromkeys(merged))


def search_path() -> str:
    """Kodine's own PATH, with the folders of the login PATH. The first call blocks."""
    return os.pathsep.join(login_path().merged_into(os.get_exec_path()))


def login_path() -> LoginPath:
    """Starts the shell at the first call only, and blocks for up to five seconds then."""
    if os.environ.get(OFF_SWITCH):
        return LoginPath(failure=f"{OFF_SWITCH} is set")
    if (shell := login_shell()) is None:
        return LoginPath()
    with _asking:
        return _ask(shell, Path.home())


@cache
def _ask(shell: str, home: Path) -> LoginPath:
    try:
        # The answer goes to a file, since start-up files print things and leave pipes open.
        with tempfile.NamedTemporaryFile(prefix="kodine-path-") as answers:
            report = shlex.join(["/bin/sh", "-c", 'printf "%s\\0" "$PATH" >>"$0"', answers.name])
            # As on a desktop, a login shell starts an interactive one. Each reads its own files.
            script = f"{report}; exec {shlex.join([shell, '-i', '-c', report])}"
            in_time = _run([shell, "-l", "-c", script], home, typed=report)
            paths = os.fsdecode(answers.read()).split("\0")[:-1]
    except OSError as error:
        return LoginPath(failure=f"{shell} could not be asked ({error.strerror})")
    # A relative folder would stand for one in the project.
    folders = tuple(filter(pathnames.isabs, paths[-1].split(os.pathsep))) if paths else ()
    if len(paths) >= 2:
        return LoginPath(folders)
    what = "ended the shell" if in_time else f"took over {_PATIENCE_SECONDS} s"
    return LoginPath(folders, f"the start-up files of {shell} {what}")


def _run(argv: Sequence[str], home: Path, typed: str) -> bool:
    """Whether the shell ended in time.

    `typed` is its input, for start-up files that hand over to another shell with `exec fish`.
    """
    try:
        run_blocking(
            argv,
            # Hooks such as direnv's must not see the project.
            cwd=home if home.is_dir() else "/",
            env={**os.environ, OFF_SWITCH: "1", "TERM": "dumb"},
            input=os.fsencode(f"{typed}\n"),
            timeout=_PATIENCE_SECONDS,
            capture_output=False,
        )
    except subprocess.TimeoutExpired:
        return False
    return True


def _first_of(wanted: Sequence[str], folders: Sequence[str]) -> int:
    return next((at for at, folder in enumerate(folders) if folder in wanted), len(folders))
