"""Finds the files that a client's own search will read, and what reading them needs."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from kodine.errors import ToolError
from kodine.permissions.imported import PathRule
from kodine.permissions.rules import Need
from kodine.tools.access import Access, ToolNames, protected_needs, search_needs
from kodine.workspace.listing import program
from kodine.workspace.spelling import real_path
from kodine.workspace.system.launch import run_blocking
from kodine.workspace.system.pathnames import with_slashes
from kodine_cli.hook.events import Call


def grep_needs(call: Call, path: str, tool: ToolNames, ctx: Access) -> list[Need]:
    """A client's search cannot be screened, so it needs each protected file that it would read."""
    needs = search_needs(ctx, tool, path)
    folder = real_path(path)
    if folder.is_dir():
        needs += protected_needs(ctx, folder.as_posix(), _files_read(call, folder, ctx), "read")
        if ctx.policy.has_patterns_for((tool.key, *tool.names)):
            files = _files_read(call, folder, ctx)
            needs += protected_needs(ctx, folder.as_posix(), files, tool.key, tool.names)
    return needs


def searched_files(
    folder: Path, cwd: Path, globs: Sequence[str] = (), sees_ignored: bool = False
) -> Iterator[str]:
    """The absolute paths below `folder` that ripgrep reads, when it is started in `cwd`.

    The clients search with ripgrep or `git grep`. Where the two differ, this lists more.
    """
    flags = ["--no-config", "--files", "--null", "--hidden", "--no-messages"]
    flags.append("--no-ignore" if sees_ignored else "--no-ignore-dot")
    flags += (f"--glob={glob}" for glob in (*globs, "!.git"))
    listing = run_blocking([program(), *flags, "--", folder.as_posix()], cwd=cwd)
    # Exit code 2 also stands for a folder that cannot be opened, which the client cannot read.
    if listing.returncode < 0 or (listing.returncode > 1 and listing.stderr and not listing.stdout):
        problem = listing.stderr.decode(errors="replace").strip()
        raise ToolError(f"The files in {folder.as_posix()} could not be listed. {problem}")
    yield from sorted(filter(None, with_slashes(os.fsdecode(listing.stdout)).split("\0")))


def _files_read(call: Call, folder: Path, ctx: Access) -> Iterator[str]:
    own_denies = [
        rule
        for rule_set in (ctx.policy.rule_sets if call.obeys_claude_denies else ())
        for rule in rule_set.live_rules(["read"])
        if isinstance(rule, PathRule) and rule.action == "deny"
    ]
    for path in searched_files(folder, call.cwd, call.globs, call.sees_ignored):
        if not any(rule.covers(Need("read", path, absolute=path)) for rule in own_denies):
            yield path
