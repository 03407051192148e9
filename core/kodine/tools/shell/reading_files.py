"""Checks that links and odd file names lead a reading command to no file that was not judged."""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice
from typing import TYPE_CHECKING

from kodine.tools.access import Access, path_needs
from kodine.workspace.listing import ALWAYS_SKIPPED
from kodine.workspace.system import links, pathnames, shares

if TYPE_CHECKING:
    from kodine.permissions.shell import PathUse

_MAX_ENTRIES = 200_000
_SPLIT_BY_XARGS = re.compile(r"""[\s'"\\]""")


def opens_only_judged_files(use: "PathUse", ctx: Access) -> bool:
    """Whether the path rules have seen all that this argument leads to. Blocks."""
    paths = [use.path]
    if shares.closed_end(use.path):
        return False
    if use.is_glob:
        paths = list(islice(map(pathnames.with_slashes, glob.iglob(use.path)), _MAX_ENTRIES))
    # Beside a file named `-r`, `grep x *` searches every folder.
    root = ctx.workspace.root.as_posix()
    if use.is_glob and any("/-" in path.removeprefix(root) for path in paths):
        return False
    if not (use.follows_links or use.is_handed_on):
        return True
    entries = ((start, path) for start in paths for path in _entries_below(start, use))
    for count, (start, path) in enumerate(entries):
        if count == _MAX_ENTRIES:
            return False
        name = os.path.basename(path)
        is_wanted = not use.name_filter or any(fnmatchcase(name, form) for form in use.name_filter)
        if is_wanted and use.splits_names and _SPLIT_BY_XARGS.search(path.removeprefix(start)):
            return False
        if not links.is_link(path):
            continue
        if os.path.isdir(path):
            # Nobody has looked at the files behind this link.
            if use.follows_links or is_wanted:
                return False
        elif is_wanted and not _may_read(path, ctx):
            return False
    return True


def _entries_below(start: str, use: "PathUse") -> Iterator[str]:
    for parent, folders, files in os.walk(start):
        if not use.follows_links:
            # Every virtual environment has links that lead out of the project.
            folders[:] = [name for name in folders if name not in ALWAYS_SKIPPED]
        yield from (pathnames.join(parent, name) for name in folders + files)


def _may_read(path: str, ctx: Access) -> bool:
    return ctx.policy.decide(path_needs(ctx, "read", path), ctx.grants()).action == "allow"
