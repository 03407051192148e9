"""What every listing of files shares. It needs no event loop, so it is quick to import."""

import os
import sysconfig
from functools import cache

from kodine.errors import ToolError
from kodine.workspace.system.programs import find_program

ALWAYS_SKIPPED = (".git", ".hg", ".svn", "node_modules", "__pycache__", ".venv")


@cache
def program() -> str:
    """The path of ripgrep: the one that was installed with Kodine, or else the user's."""
    folders = [sysconfig.get_path("scripts"), os.environ.get("PATH", "")]
    if found := find_program("rg", os.pathsep.join(folders)):
        return found
    raise ToolError(
        "ripgrep was not found. The user can install it so that `rg` is on PATH "
        "(`apk add ripgrep` on Alpine), or reinstall Kodine."
    )
