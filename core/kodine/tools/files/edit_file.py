"""edit_file: replaces exact text, and keeps every byte outside it."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice

import anyio
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import Location, ToolResult
from kodine.permissions.rules import Need
from kodine.tools.access import path_needs
from kodine.tools.base import Context, Plan, Shape, Tool, reporting
from kodine.tools.files.endings import ENDINGS_KEPT, ending_at, with_endings_of
from kodine.tools.files.nearest import nearest_lines
from kodine.tools.files.rewriting import TextFile, Written
from kodine.workspace.diffs import diff_of
from kodine.workspace.files import MAX_WHOLE_FILE_BYTES

_LINES_NAMED = 20


class Arguments(Shape):
    path: str = Field(description="File to change.")
    old_string: str = Field(description="Exact text to replace, whitespace included.")
    new_string: str = Field(description="Its replacement.")
    replace_all: bool = Field(False, description="Replace every occurrence.")


class Edited(Written):
    replacements: int
    line: int


class EditFile(Tool[Arguments]):
    name = "edit_file"
    key = "edit"
    kind = "edit"
    read_only = False
    description = (
        "Replace text in a file. old_string must occur exactly once unless replace_all is set. "
        "Line endings and encoding are kept."
    )
    arguments = Arguments
    output = Edited

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        # Whether old_string matches, and what lies near it, tells what the file holds.
        reading = path_needs(ctx, "read", args.path, grant="*")
        return [*path_needs(ctx, self.key, args.path, self.names, grant="*"), *reading]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        if not args.old_string:
            raise ToolError("old_string is empty. Give the text to replace, or use write_file.")
        file = await TextFile.read(ctx.workspace.resolve(args.path), ctx)
        return await anyio.to_thread.run_sync(_plan, file, args)


def _plan(file: TextFile, args: Arguments) -> Plan:
    spans = _find(file, args)
    if len(spans) * len(args.new_string) > MAX_WHOLE_FILE_BYTES:
        raise ToolError(f"The new text is over the {MAX_WHOLE_FILE_BYTES >> 20} MB limit.")
    text, done = file.text, 0
    pieces: list[str] = []
    is_one_line = "\n" not in args.new_string
    for start, end in spans:
        new = args.new_string
        if not is_one_line:
            new = with_endings_of(text[start:end], new, ending_at(text, start))
        pieces += (text[done:start], new)
        done = end
    change = file.edited("".join(pieces) + text[done:], args.new_string)
    if change.after == change.before:
        same = "new_string is the same as old_string, so there is nothing to change."
        raise ToolError(same if args.old_string == args.new_string else ENDINGS_KEPT)
    line, diff = text.count("\n", 0, spans[0][0]) + 1, diff_of(change, file.name)
    where = f"line {line}" if len(spans) == 1 else f"{len(spans)} places from line {line}"
    data = Edited(
        path=file.name, added=diff.added, removed=diff.removed, replacements=len(spans), line=line
    )
    result = ToolResult(
        f"Edited {file.name} at {where} (+{diff.added} -{diff.removed}).", dict(data)
    )
    return Plan(f"Edit {file.name}", reporting(result), (change,), (Location(file.path, line),))


def _find(file: TextFile, args: Arguments) -> list[tuple[int, int]]:
    """Where old_string lies in the file's text. Any line ending matches any other."""
    plain, old = file.text.replace("\r\n", "\n"), args.old_string.replace("\r\n", "\n")
    if args.replace_all:
        starts = list(_occurrences(plain, old, step=len(old)))
    else:
        starts = list(islice(_occurrences(plain, old, step=1), _LINES_NAMED))
    if not starts:
        raise ToolError(f"old_string is not in {file.name}. {nearest_lines(plain, old)}")
    if len(starts) > 1 and not args.replace_all:
        lines = ", ".join(str(plain.count("\n", 0, start) + 1) for start in starts)
        raise ToolError(
            f"old_string occurs {max(plain.count(old), len(starts))} times in {file.name}, at "
            f"lines {lines}. Add surrounding text to single one out, or set replace_all."
        )
    dropped = [match.start() - n for n, match in enumerate(re.finditer("\r\n", file.text))]
    ends = (start + len(old) for start in starts)
    return [
        (start + bisect_left(dropped, start), end + bisect_left(dropped, end))
        for start, end in zip(starts, ends, strict=True)
    ]


def _occurrences(text: str, part: str, step: int) -> Iterator[int]:
    position = text.find(part)
    while position >= 0:
        yield position
        position = text.find(part, position + step)
