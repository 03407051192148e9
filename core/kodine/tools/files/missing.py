"""The error for a path that does not exist, with the names that may have been meant."""

import difflib
import os
from contextlib import suppress
from pathlib import Path

from kodine.errors import ToolError
from kodine.workspace.paths import Workspace

_MOST_NAMES_COMPARED = 5000


def not_found(workspace: Workspace, path: Path) -> ToolError:
    names: dict[str, str] = {}
    with suppress(OSError):
        names = {name.lower(): name for name in os.listdir(path.parent)[:_MOST_NAMES_COMPARED]}
    close = difflib.get_close_matches(path.name.lower(), names, 3, 0.7)
    similar = ", ".join(workspace.display(path.with_name(names[name])) for name in close)
    advice = f"Did you mean {similar}?" if close else "Use list_files with a pattern to find it."
    return ToolError(f"{workspace.display(path)} does not exist. {advice}")
