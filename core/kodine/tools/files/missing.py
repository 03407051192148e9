"""The error for a path that does not exist, with the names that may have been meant."""

import difflib
import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from kodine.errors import ToolError
from kodine.tools.access import path_needs
from kodine.tools.base import Context
from kodine.workspace.paths import Workspace
from kodine.workspace.recipient import mention

_MOST_NAMES_COMPARED = 5000
_MOST_SUGGESTED = 3


def not_found(workspace: Workspace, path: Path) -> ToolError:
    names: dict[str, str] = {}
    with suppress(OSError):
        names = {name.lower(): name for name in os.listdir(path.parent)[:_MOST_NAMES_COMPARED]}
    close = difflib.get_close_matches(path.name.lower(), names, _MOST_SUGGESTED, 0.7)
    similar = ", ".join(workspace.display(path.with_name(names[name])) for name in close)
    advice = (
        f"Did you mean {similar}?"
        if close
        else f"Use {mention('list_files')} with a pattern to find it."
    )
    return ToolError(f"{workspace.display(path)} does not exist. {advice}")


async def not_found_in_project(ctx: Context, path: Path) -> ToolError:
    """As `not_found`, but a file of that very name in another folder comes first."""
    workspace = ctx.workspace
    is_inside = workspace.is_in_project_folder(path)
    files = await ctx.ripgrep.recent_files(workspace.root) if is_inside else []
    namesakes = [Path(file) for file in files if file.endswith(f"/{path.name}")]
    namesakes.sort(
        key=lambda file: (-len(set(file.parts) & set(path.parts)), len(file.parts), file)
    )
    shown = list(islice((file for file in namesakes if _may_name(ctx, file)), _MOST_SUGGESTED))
    if not shown:
        return not_found(workspace, path)
    similar = ", ".join(map(workspace.display, shown))
    return ToolError(f"{workspace.display(path)} does not exist. Did you mean {similar}?")


def _may_name(ctx: Context, file: Path) -> bool:
    name = file.as_posix()
    needs = [need for key in ("read", "list", "glob") for need in path_needs(ctx, key, name)]
    return file.exists() and ctx.policy.decide(needs, ctx.caller.grants()).action == "allow"
