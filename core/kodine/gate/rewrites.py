"""Makes what a formatter or a hook did to an edited file part of the edit."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import anyio

from kodine.events import Change, ToolResult
from kodine.tools.access import path_needs
from kodine.tools.base import Context
from kodine.workspace.caller import Run
from kodine.workspace.diffs import diff_of
from kodine.workspace.files import mode_of
from kodine.workspace.journal.records import Step, digest_of
from kodine.workspace.recipient import mention
from kodine.workspace.text import scrub, some

_MOST_DIFF_CHARACTERS = 3000


async def record_rewrites(rewrites: Sequence[Change], run: Run, ctx: Context) -> None:
    """Records changes that another program has made already, in ignored folders too."""
    found = []
    for change in rewrites:
        digests, mode = (digest_of(change.before), digest_of(change.after)), mode_of(change.path)
        found.append((Step(change.path, *digests, mode, mode, 0), change.before))
    if found:
        with anyio.CancelScope(shield=True):
            await ctx.journal.record(run, found, ctx.config.settings.changes)


def with_rewrites(
    result: ToolResult, rewrites: Sequence[tuple[str, Change]], ctx: Context
) -> ToolResult:
    """The result with the files' final texts, and with the diffs that led to them.

    Each rewrite comes with the name of its author. The caller counts as having seen it.
    """
    if not rewrites:
        return result
    lines, unshown, room = [result.text], [], _MOST_DIFF_CHARACTERS
    for author, change in rewrites:
        ctx.caller.wrote(change)
        name = ctx.workspace.display(change.path)
        diff = diff_of(change, name)
        hunks = scrub(diff.text.split("\n", 2)[-1].replace("\r\n", "\n").rstrip("\n"))
        if len(hunks) <= room and may_read(change.path, ctx):
            lines.append(f"{author} then changed {name}:\n{hunks}")
            room -= len(hunks)
        else:
            unshown.append((author, f"{name} (+{diff.added} -{diff.removed})"))
    for author in dict(unshown):
        names = some([name for by, name in unshown if by == author])
        lines.append(f"{author} then changed {names}. Use {mention('read_file')} for the new text.")
    ctx.checkouts.note_written([change.path for _, change in rewrites])
    final = {change.path: change.after for _, change in rewrites}
    changes = tuple(
        replace(each, after=final.get(each.path, each.after)) for each in result.changes
    )
    return replace(result, text="\n".join(lines), changes=changes)


def may_read(path: Path, ctx: Context) -> bool:
    """Whether the caller may be shown the file's content without a question."""
    needs = path_needs(ctx, "read", path.as_posix())
    return ctx.policy.decide(needs, ctx.caller.grants()).action == "allow"
