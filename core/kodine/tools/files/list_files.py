"""list_files: a folder's entries, or every file below it that a glob matches."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import anyio
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import Location, ToolResult
from kodine.permissions.prefilter import Prefilter
from kodine.permissions.rules import Need
from kodine.tools.access import file_need, outside_needs, path_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.files.missing import not_found
from kodine.tools.files.scope import Scope, has_content, unmatched_note
from kodine.tools.paging import Limit, Offset, paginate
from kodine.workspace.listing import ALWAYS_SKIPPED
from kodine.workspace.recipient import mention
from kodine.workspace.system import pathnames
from kodine.workspace.system.links import is_link

# Deep enough to tell an ignored folder from a kept one, without walking a whole disk.
_PROBE_DEPTH = 3


class Arguments(Shape):
    path: str = Field(".", description="Folder to list.")
    recursive: bool = Field(False, description="List every file below it.")
    pattern: str | None = Field(None, description="Glob such as `*.py`; implies recursive.")
    limit: Limit = 200
    offset: Offset = 0


class Listing(Shape):
    files: list[str]
    total: int
    notes: list[str]


class ListFiles(Tool[Arguments]):
    name = "list_files"
    key = "list"
    kind = "search"
    read_only = True
    description = "List a folder, or find files by glob. Skips ignored files."
    arguments = Arguments
    output = Listing

    @property
    def other_keys(self) -> tuple[str, ...]:
        return ("glob",)

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return path_needs(ctx, _key(args), args.path, self.names, grant="*")

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        folder = ctx.workspace.resolve(args.path)
        name = ctx.workspace.display(folder)
        title = f"Find {args.pattern} in {name}" if args.pattern else f"List {name}"
        return Plan(title, partial(self._list, folder, args, ctx), locations=(Location(folder),))

    async def _list(self, folder: Path, args: Arguments, ctx: Context) -> ToolResult:
        if not folder.exists():
            raise not_found(ctx.workspace, folder)
        if not folder.is_dir():
            raise ToolError(
                f"{ctx.workspace.display(folder)} is a file. Use {mention('read_file')}."
            )
        if args.recursive or args.pattern:
            scope = await Scope.of(ctx, folder, args.pattern)
            paths, notes = scope.files, [scope.note]
            notes.append(scope.gap and f"The list is incomplete: {scope.gap}.")
            notes.append(ctx.workspace.additional_folders_note(folder, self.name))
            if args.pattern and not paths:
                ignored, _ = self._permitted(await scope.ignored_files(ctx), folder, args, ctx)
                notes.append(unmatched_note([ctx.workspace.display(path) for path in ignored]))
        else:
            paths, notes = await _own_entries(folder, ctx)
        return await anyio.to_thread.run_sync(self._report, folder, paths, notes, args, ctx)

    def _report(
        self, folder: Path, paths: list[str], notes: list[str], args: Arguments, ctx: Context
    ) -> ToolResult:
        paths, note = self._permitted(sorted(paths), folder, args, ctx)
        notes = list(filter(None, [*notes, note]))
        names = [ctx.workspace.display(path) for path in paths]
        empty = "No file matches." if args.pattern else "Nothing to list."
        page = paginate(names, args.offset, args.limit, str, empty=empty, notes=notes)
        return ToolResult(page.text, {"files": page.hits, "total": len(names), "notes": notes})

    def _permitted(
        self, paths: list[str], folder: Path, args: Arguments, ctx: Context
    ) -> tuple[list[str], str]:
        """The paths that the rules allow to be named, and a note if they hide any."""
        note = ""
        names = (_key(args), *self.names)
        if ctx.policy.has_patterns_for(names):
            prefilter = Prefilter(ctx.policy, names, ctx.workspace.work_tree)
            verdicts: dict[str, bool] = {}

            def is_denied(path: str) -> bool:
                # One verdict serves for all the paths that no pattern can match.
                group = path if prefilter.may_match(path) else ""
                if group not in verdicts:
                    need = file_need(ctx, _key(args), path, self.names)
                    verdicts[group] = ctx.policy.decide([need]).action == "deny"
                return verdicts[group]

            paths = [path for path in paths if not is_denied(path)]
            denied = any(verdicts.values())
            note = "Files that the permission rules protect were left out." * bool(denied)
        if not ctx.workspace.contains(folder):
            paths = [path for path in paths if not outside_needs(ctx, folder, path)]
        return paths, note


async def _own_entries(folder: Path, ctx: Context) -> tuple[list[str], list[str]]:
    """The paths of the folder's entries, and notes on those that are ignored."""
    kept, _ = await ctx.ripgrep.files(folder, f"--max-depth={_PROBE_DEPTH}")
    note = ""
    if not has_content(kept):
        scope = await Scope.of(ctx, folder, None)
        kept, note = scope.files, scope.note
    paths, ignored = await anyio.to_thread.run_sync(_entries, folder, kept)
    return paths, [note, f"{ignored} ignored, not shown." if ignored else ""]


def _key(args: Arguments) -> str:
    return "glob" if args.pattern else "list"


def _entries(folder: Path, kept_below: list[str]) -> tuple[list[str], int]:
    """The folder's own entries that are not ignored, and how many are."""
    start = len(pathnames.join(folder, ""))
    kept = {path[start:].partition("/")[0] for path in kept_below}
    entries = list(os.scandir(folder))
    shown = [
        pathnames.with_slashes(entry.path) + "/" * os.path.isdir(entry)
        for entry in entries
        if entry.name not in ALWAYS_SKIPPED
        and (entry.name in kept or not _holds_files(entry, _PROBE_DEPTH))
    ]
    return shown, len(entries) - len(shown)


def _holds_files(entry: os.DirEntry[str], depth: int) -> bool:
    """Whether ripgrep would have listed something here, had it not been ignored."""
    if depth == 1 or not entry.is_dir(follow_symlinks=False):
        return entry.is_file(follow_symlinks=False)
    if is_link(entry):
        return False
    try:
        with os.scandir(entry) as inner:
            kept = (child for child in inner if child.name not in ALWAYS_SKIPPED)
            return any(_holds_files(child, depth - 1) for child in kept)
    except OSError:
        return False
