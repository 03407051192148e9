"""The needs of a patch: each file that it writes, and each whose content it tells."""

import os

from kodine.permissions.rules import Need
from kodine.tools.access import Access, ToolNames, path_needs
from kodine.tools.patch.hunks import FilePatch
from kodine.tools.patch.parsing import parse_patch
from kodine.workspace.paths import Workspace


def patches_in(text: str, workspace: Workspace) -> list[FilePatch]:
    """One for each file of the patch, whose paths start from the working folder."""
    return parse_patch(text, lambda name: os.path.lexists(workspace.spelled(name)))


def patch_needs(patches: list[FilePatch], tool: ToolNames, ctx: Access) -> list[Need]:
    needs = []
    for patch in patches:
        for name in filter(None, (patch.target, None if patch.is_copy else patch.source)):
            needs += path_needs(ctx, tool.key, name, tool.names, grant="*")
        # Matching tells what a file holds, and a move puts it where other rules apply.
        if patch.source and (patch.hunks or patch.target not in (None, patch.source)):
            needs += path_needs(ctx, "read", patch.source, grant="*")
    return needs
