"""Finds the program that a name stands for."""

import os
import shutil
import sys
from collections.abc import Mapping

from kodine.workspace.system import pathnames
from kodine.workspace.system.pathnames import AnyPath

_STARTABLE = (".com", ".exe", ".bat", ".cmd")

NOT_FROM_CURRENT_FOLDER: Mapping[str, str] = (
    {"NODEFAULTCURRENTDIRECTORYINEXEPATH": "1"} if sys.platform == "win32" else {}
)
"""Variables that keep a child from taking a program in its own folder for one on the PATH."""


def find_program(name: str, path: str | None = None) -> str | None:
    """As `shutil.which`, but the result has `/`, and Windows does not try the current folder.

    On Windows, `npx` finds `npx.cmd`, and so does `tools/npx`.
    """
    if sys.platform != "win32":
        return shutil.which(name, path=path)
    if os.path.dirname(name):
        return _with_extension(name)
    for entry in (os.environ.get("PATH", "") if path is None else path).split(os.pathsep):
        folder = entry.strip('"')
        # A relative folder would stand for one in the project.
        if pathnames.isabs(folder) and (found := _with_extension(os.path.join(folder, name))):
            return found
    return None


def _with_extension(path: AnyPath) -> str | None:
    """The file of that name which Windows can start, by the order of PATHEXT.

    A file without an extension, such as the `npm` beside `npm.cmd`, is a script for other systems.
    """
    name = pathnames.with_slashes(path)
    if name.lower().endswith(_STARTABLE) and os.path.isfile(name):
        return name
    listed = os.environ.get("PATHEXT", "").lower().split(";")
    extensions = [each for each in listed if each in _STARTABLE] or _STARTABLE
    return next(filter(os.path.isfile, (name + each for each in extensions)), None)


def own_command() -> str:
    """The whole path of the running command, as the system spells it for another program."""
    path = os.path.abspath(sys.argv[0])
    # On Windows, a launcher takes the `.exe` off its own name.
    return os.path.normpath(find_program(path) or path)
