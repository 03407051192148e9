"""write_file: creates a file, or replaces all its text while keeping how it is saved."""

from collections.abc import Sequence
from pathlib import Path

import anyio
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import Change, Location, ToolResult
from kodine.permissions.rules import Need
from kodine.tools.access import path_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.files.elision import check_not_elided, unread_loss
from kodine.tools.files.endings import ENDINGS_KEPT, with_endings_of
from kodine.tools.files.rewriting import Written, check_text, encoded, encoding_for
from kodine.workspace.caller import Caller
from kodine.workspace.diffs import diff_of, text_of
from kodine.workspace.recipient import mention, with_mentions
from kodine.workspace.text import Encoding, has_raw_bytes


class Arguments(Shape):
    path: str = Field(description="File to write. Missing folders are made.")
    content: str = Field(description="Its whole text.")


class Overwritten(Written):
    warning: str | None = None


class WriteFile(Tool[Arguments]):
    name = "write_file"
    key = "edit"
    aliases = ("write",)
    kind = "edit"
    read_only = False
    description = "Create a file, or replace all of one. To change a part, use edit_file."
    arguments = Arguments
    output = Overwritten

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return path_needs(ctx, self.key, args.path, self.names, grant="*")

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        ctx.workspace.check_new(args.path)
        path = ctx.workspace.resolve(args.path)
        name, before = ctx.workspace.display(path), await ctx.files.read(path)
        if ctx.caller.is_behind(path, before):
            raise ToolError(
                f"{name} has changed since you read it, and writing would lose that change. "
                "Read it again first."
            )
        return await anyio.to_thread.run_sync(_plan, path, name, before, args.content, ctx.caller)


def _plan(path: Path, name: str, before: bytes | None, text: str, caller: Caller) -> Plan:
    check_text(text)
    encoding, given, warning = Encoding(), text, ""
    if before and (old := text_of(before)) is not None:
        if "\ufffd" in text and has_raw_bytes(old):
            raise ToolError(
                f"{name} is not UTF-8, and each � in your text stands for a byte that would be "
                f"lost. Use {mention('edit_file')} on the parts that you want to change."
            )
        check_not_elided(name, old, text)
        warning = unread_loss(old, text, caller.lines_seen(path))
        encoding, text = encoding_for(path, before, text), with_endings_of(old, text, "\n")
    change = Change(path, before, encoded(text, encoding))
    diff = diff_of(change, name)
    only_endings = change.after == before and text != given
    verb, done = ("Create", "Created") if before is None else ("Overwrite", "Overwrote")
    summary = (
        f"{done} {name} (+{diff.added} -{diff.removed})."
        + f" {with_mentions(ENDINGS_KEPT)}" * only_endings
    )
    data = Overwritten(path=name, added=diff.added, removed=diff.removed, warning=warning or None)

    async def report() -> ToolResult:
        caller.saw(path, change.after or b"")
        return ToolResult(f"{summary}\n{warning}".rstrip(), data.model_dump(exclude_none=True))

    return Plan(f"{verb} {name}", report, (change,), (Location(path),))
