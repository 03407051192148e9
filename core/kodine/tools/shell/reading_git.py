"""Checks that a reading git command is harmless in the repository where it would run."""

import os
import re
import subprocess
from typing import TYPE_CHECKING

from kodine.permissions.guards import is_secret
from kodine.tools.access import Access, file_need
from kodine.workspace.system import pathnames, shares
from kodine.workspace.system.launch import run_blocking

if TYPE_CHECKING:
    from kodine.permissions.shell import GitUse

_SECONDS = 5
_MAX_SUBMODULE_DEPTH = 4
_SUBMODULE_MODE = "160000"
# Through these, even `git status` or `git log` starts a program. A partial clone starts a fetch.
_STARTS_A_PROGRAM = re.compile(
    r"(pager|hook|filter)\..*|.*\.(pager|fsmonitor|external|textconv|driver|showsignature"
    r"|promisor|partialclone|\w*(command|program))"
)


def git_is_harmless(use: "GitUse", ctx: Access) -> bool:
    """Whether it starts no program of the repository's and shows no protected file. Blocks."""
    if shares.closed_end(use.folder):
        return False
    try:
        return _is_harmless(use.folder, use.shows_content, ctx, _MAX_SUBMODULE_DEPTH)
    except (OSError, subprocess.SubprocessError):
        return False


def _is_harmless(folder: str, shows_content: bool, ctx: Access, depth_left: int) -> bool:
    # This comes first, since listing the index would start such a program.
    if depth_left < 0 or _has_own_programs(folder):
        return False
    top = _ask(folder, "rev-parse", "--show-toplevel").removesuffix("\n")
    entries = _ask(top, "ls-files", "--stage", "-z").split("\0")[:-1]
    names = [entry.partition("\t")[2] for entry in entries]
    # `git status` and `git diff` run git in each submodule, under that one's settings.
    for entry, name in zip(entries, names, strict=True):
        if entry.startswith(_SUBMODULE_MODE) and os.path.lexists(pathnames.join(top, name, ".git")):
            inner = pathnames.join(top, name)
            if not _is_harmless(inner, shows_content, ctx, depth_left - 1):
                return False
    return not (shows_content and _tracks_protected_file(top, names, ctx))


def _has_own_programs(folder: str) -> bool:
    """The user's global settings name the user's programs, so only the repository's count."""
    fields = _ask(folder, "config", "--list", "--show-scope", "-z").split("\0")
    for scope, setting in zip(fields[::2], fields[1::2], strict=False):
        key, _, value = setting.partition("\n")
        is_own = scope in ("local", "worktree")
        if is_own and _STARTS_A_PROGRAM.fullmatch(key) and value not in ("", "false"):
            return True
    # `git status` and `git diff` may renew the index, and this hook runs when they do.
    hook = _ask(folder, "rev-parse", "--git-path", "hooks/post-index-change").removesuffix("\n")
    return os.path.lexists(pathnames.join(folder, hook))


def _tracks_protected_file(top: str, in_index: list[str], ctx: Access) -> bool:
    if not ctx.workspace.contains(top):
        return True
    # After `git rm --cached .env`, the staged changes hold the whole file.
    staged = _ask(top, "diff", "--cached", "--name-only", "--no-renames", "-z")
    names = in_index + staged.split("\0")[:-1]
    if not ctx.policy.has_patterns_for(["read"]):
        names = list(filter(is_secret, names))
    needs = (file_need(ctx, "read", pathnames.join(top, name)) for name in names)
    rulings = ctx.policy.decide(needs, ctx.grants()).rulings
    return any(ruling.action != "allow" for ruling in rulings)


def _ask(folder: str, *arguments: str) -> str:
    done = run_blocking(["git", "-C", folder, *arguments], timeout=_SECONDS, check=True)
    return os.fsdecode(done.stdout)
