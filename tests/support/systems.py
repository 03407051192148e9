"""Marks that skip a test where the system cannot run it, each with its reason.

Where it can, a mark tries the ability and does not ask which system this is, so that a test
which Wine cannot run still runs on Windows.
"""

import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from kodine.workspace.system.shells import find_bash

IS_WINDOWS = sys.platform == "win32"
IS_MACOS = sys.platform == "darwin"
IS_LINUX = sys.platform == "linux"
PROGRAM_SUFFIX = ".exe" if IS_WINDOWS else ""
VENV_PYTHON = "Scripts/python.exe" if IS_WINDOWS else "bin/python"


def _is_wine():
    if not IS_WINDOWS:
        return False
    import ctypes

    return hasattr(ctypes.windll.ntdll, "wine_get_version")


def _holds(probe):
    """Whether the probe is true of a new folder that has one file, named `file`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "file").touch()
        try:
            return probe(Path(folder))
        except (OSError, ValueError):
            return False


def _makes_symlinks(folder):
    # Wine 8 reports success and makes nothing.
    (folder / "link").symlink_to("file")
    return (folder / "link").is_symlink()


def _makes_junctions(folder):
    if not IS_WINDOWS:
        return False
    import _winapi

    (folder / "target").mkdir()
    _winapi.CreateJunction(str(folder / "target"), str(folder / "link"))
    return (folder / "link").resolve().name == "target"


def _keeps_modes(folder):
    (folder / "file").chmod(0o750)
    return (folder / "file").stat().st_mode & 0o777 == 0o750


def _takes_any_bytes(folder):
    (folder / os.fsdecode(b"\xff")).touch()
    return True


IS_WINE = _is_wine()
HAS_SYMLINKS = _holds(_makes_symlinks)
HAS_FILE_MODES = _holds(_keeps_modes)
MINDS_CASE = _holds(lambda folder: not (folder / "FILE").exists())
HAS_GIT = shutil.which("git") is not None
HAS_BASH = find_bash() is not None


def needs(is_there, what):
    return pytest.mark.skipif(not is_there, reason=f"needs {what}")


def needs_program(name):
    return needs(shutil.which(name), f"{name} on PATH")


def needs_posix(what):
    """For something that Windows does not have, such as `needs_posix("process groups")`."""
    return needs(not IS_WINDOWS, f"{what}, which Windows lacks")


def linux_only(what):
    return needs(IS_LINUX, f"{what}, which only Linux has")


def windows_only(what):
    return needs(IS_WINDOWS, f"{what}, which only Windows has")


def wine_defect(what):
    """For a test that should pass on Windows. `what` says what Wine does wrong."""
    return pytest.mark.skipif(IS_WINE, reason=f"a defect of Wine: {what}")


def skip_by(mark):
    """Applies one of these marks from inside a test or a fixture."""
    if mark.args[0]:
        pytest.skip(mark.kwargs["reason"])


needs_symlinks = needs(HAS_SYMLINKS, "symbolic links")
needs_junctions = needs(_holds(_makes_junctions), "the junctions of Windows")
needs_file_modes = needs(HAS_FILE_MODES, "POSIX file modes")
needs_fifos = needs(hasattr(os, "mkfifo"), "FIFOs")
needs_signals = needs(hasattr(signal, "SIGHUP"), "POSIX signals")
needs_pty = needs(hasattr(os, "openpty"), "a POSIX pseudo-terminal")
needs_git = needs(HAS_GIT, "git")
needs_git_shell = needs(
    HAS_GIT and not IS_WINE, "a git with a shell, for clones, hooks and filters"
)
needs_bash = needs(HAS_BASH, "bash")
needs_shebangs = needs_posix("programs that start with #!")
needs_posix_names = needs(not IS_WINDOWS, "file names that Windows forbids")
needs_byte_names = needs(_holds(_takes_any_bytes), "file names that are not UTF-8")
