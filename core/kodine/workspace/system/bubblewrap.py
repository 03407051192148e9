"""Finds bubblewrap, which only Linux has, and checks that it can start. It all blocks."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from kodine.workspace.system import pathnames

ISOLATION = (
    *("--unshare-all", "--die-with-parent", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
"""The options of every sandbox."""
_PROBE_SECONDS = 20


def why_unsupported() -> str | None:
    """Why this system can have no sandbox at all, and what to do about it. None on Linux."""
    if sys.platform == "linux":
        return None
    if sys.platform == "win32":
        return "the sandbox needs Linux. Run Kodine in WSL 2, or turn `sandbox` off."
    return "the sandbox needs Linux. Run Kodine in a Linux container, or turn `sandbox` off."


def find_program(untrusted: Sequence[Path]) -> str | None:
    """The `bwrap` on PATH, but none that a confined program could have left in `untrusted`."""
    for folder in filter(pathnames.isabs, os.get_exec_path()):
        if found := shutil.which("bwrap", path=folder):
            places = Path(pathnames.realpath(folder)), Path(pathnames.realpath(found))
            if not any(place.is_relative_to(top) for top in untrusted for place in places):
                return places[1].as_posix()
    return None


def why_unusable(program: str | None) -> str | None:
    """Why this bubblewrap cannot confine a command, and what to do about it. None if it can."""
    if why := why_unsupported():
        return why
    if program is None:
        return "bubblewrap (`bwrap`) is not on PATH. Install the `bubblewrap` package."
    try:
        probe = subprocess.run(
            [program, *ISOLATION, "/bin/sh", "-c", ":"],
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        said = str(error)
    else:
        if probe.returncode == 0:
            return None
        said = (probe.stdout + probe.stderr)[:500].decode(errors="replace").strip()
    return (
        f"bubblewrap cannot start here ({said or 'no message'}). It needs "
        "unprivileged user namespaces, which an administrator or the container must allow."
    )
