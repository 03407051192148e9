"""Makes the relative paths in a layer's settings absolute, so that they hold from any folder."""

import copy
import glob
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kodine.config.variables import Filling
from kodine.workspace.system import pathnames


def anchored(content: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A copy of a layer's valid settings, with each relative path joined to `folder`."""
    settings = copy.deepcopy(dict(content))

    def absolute(path: str) -> str:
        return pathnames.join(folder, pathnames.expanduser(path))

    for section, key in (("shell", "env_file"), ("backlog", "folder")):
        if isinstance(table := settings.get(section), dict) and table.get(key):
            table[key] = absolute(table[key])
    if isinstance(sandbox := settings.get("sandbox"), dict) and sandbox.get("writable"):
        sandbox["writable"] = list(map(absolute, sandbox["writable"]))
    if patterns := settings.get("instructions"):
        start = glob.escape(folder.as_posix())
        settings["instructions"] = [
            pathnames.join(start, pathnames.expanduser(p)) for p in patterns
        ]
    for server in _with_commands(settings.get("mcp")):
        server["cwd"] = server_folder(server.get("cwd"), folder)
    for server in _with_commands(settings.get("lsp")):
        if "/" in pathnames.with_slashes(server["command"][0]):
            server["command"][0] = absolute(server["command"][0])
    return settings


def server_folder(cwd: str | None, folder: Path) -> str:
    """Where an MCP server runs. Variables are filled in first, as one may hold an absolute path."""
    return pathnames.join(folder, pathnames.expanduser(Filling().text(cwd or "", os.environ)))


def _with_commands(servers: object) -> list[dict[str, Any]]:
    entries = servers.values() if isinstance(servers, dict) else ()
    return [entry for entry in entries if isinstance(entry, dict) and entry.get("command")]
