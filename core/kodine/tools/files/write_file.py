"""write_file: creates a file, or replaces all its text while keeping how it is saved."""

from collections.abc import Sequence
from pathlib import Path

import anyio
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import Change, Location, ToolResult
from kodine.permissions.rules import Need
from kodine.tools.access import path_needs
from kodine.tools.base import Context, Plan, Shape, Tool, reporting
from kodine.tools.files.endings import ENDINGS_KEPT, with_endings_of
from kodine.tools.files.rewriting import Written, check_text, encoded
from kodine.workspace.diffs import diff_of, text_of
from kodine.workspace.text import Encoding, has_raw_bytes


class Arguments(Shape):
    path: str = Field(description="File to write. Missing folders are made.")
    content: str = Field(description="Its whole text.")


class WriteFile(Tool[Arguments]):
    name = "write_file"
    key = "edit"
    aliases = ("write",)
    kind = "edit"
    read_only = False
    description = "Create a file, or replace all of one. To change a part, use edit_file."
    arguments = Arguments
    output = Written

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return path_needs(ctx, self.key, args.path, self.names, grant="*")

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        if args.path.endswith("/"):
            raise ToolError(f"{args.path} names a folder. Give the path of a file in it.")
        path = ctx.workspace.resolve(args.path)
        name, before = ctx.workspace.display(path), await ctx.files.read(path)
        if ctx.caller.is_behind(path, before):
            raise ToolError(
                f"{name} has changed since you read it, and writing would lose that change. "
                "Read it again first."
            )
        return await anyio.to_thread.run_sync(_plan, path, name, before, args.content)


def _plan(path: Path, name: str, before: bytes | None, text: str) -> Plan:
    check_text(text)
    encoding, given = Encoding(), text
    if before and (old := text_of(before)) is not None:
        if "\ufffd" in text and has_raw_bytes(old):
            raise ToolError(
                f"{name} is not UTF-8, and each � in your text stands for a byte that would be "
                "lost. Use edit_file on the parts that you want to change."
            )
        encoding, text = Encoding.of(before), with_endings_of(old, text, "\n")
    change = Change(path, before, encoded(text, encoding))
    diff = diff_of(change, name)
    only_endings = change.after == before and text != given
    verb, done = ("Create", "Created") if before is None else ("Overwrite", "Overwrote")
    result = ToolResult(
        f"{done} {name} (+{diff.added} -{diff.removed})." + f" {ENDINGS_KEPT}" * only_endings,
        dict(Written(path=name, added=diff.added, removed=diff.removed)),
    )
    return Plan(f"{verb} {name}", reporting(result), (change,), (Location(path),))
