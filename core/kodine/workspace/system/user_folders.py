"""Where programs keep a user's configuration, data and caches."""

import os
import sys
from pathlib import Path

from kodine.workspace.system.pathnames import realpath


def config_folder() -> Path:
    """It is `~/.config` on every system, as it is for git and OpenCode."""
    return _named_by("XDG_CONFIG_HOME") or Path(realpath(Path.home() / ".config"))


def data_folder(program: str) -> Path:
    return _program_folder(program, "XDG_DATA_HOME", ".local/share", "data")


def cache_folder(program: str) -> Path:
    return _program_folder(program, "XDG_CACHE_HOME", ".cache", "cache")


def _program_folder(program: str, variable: str, in_home: str, on_windows: str) -> Path:
    if named := _named_by(variable):
        return named / program
    if sys.platform == "win32":
        # The two lie side by side, so that deleting the cache never takes data with it.
        return _local_app_data() / program / on_windows
    return Path(realpath(Path.home() / in_home)) / program


def _named_by(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(realpath(value)) if value else None


def _local_app_data() -> Path:
    """The variable comes first, since platformdirs asks Windows and would pass over it."""
    if named := _named_by("LOCALAPPDATA"):
        return named
    import platformdirs

    return Path(realpath(platformdirs.user_data_dir()))
