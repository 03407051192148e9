"""search_files: lines that match a regular expression, found by ripgrep."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import anyio
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.permissions.rules import Need
from kodine.tools.access import Screen, search_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.files.globs import glob_filter, glob_forms
from kodine.tools.files.missing import not_found
from kodine.tools.paging import Limit, Offset, paginate
from kodine.workspace.ripgrep import Output
from kodine.workspace.text import shorten

_MAX_COLUMNS = 250
_FORMAT = (
    *("--null", "--with-filename", "--no-heading", "--line-number", "--no-context-separator"),
    *("--crlf", f"--max-columns={_MAX_COLUMNS}", "--max-columns-preview"),
)

_Lines = dict[int, tuple[bytes, bytes]]
"""By line number: ripgrep's mark (`:` for a match, `-` for context) and the text."""


class Arguments(Shape):
    pattern: str = Field(max_length=10_000, description="Regular expression, matched per line.")
    path: str = Field(".", description="Folder or file to search.")
    file_pattern: str | None = Field(None, description="Glob such as `*.py`.")
    case_sensitive: bool = Field(False, description="Default false.")
    context: int = Field(0, ge=0, le=50, description="Lines to show around each match.")
    limit: Limit = 100
    offset: Offset = 0


class Match(Shape):
    path: str
    line: int
    text: str
    context: str | None = None


class Matches(Shape):
    matches: list[Match]
    total: int
    notes: list[str]


class SearchFiles(Tool[Arguments]):
    name = "search_files"
    key = "grep"
    kind = "search"
    read_only = True
    description = (
        "Search file contents by regex. Skips ignored and binary files. "
        "For where code is defined or used, the symbol tools are more exact."
    )
    arguments = Arguments
    output = Matches

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return search_needs(ctx, self, args.path)

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        return Plan(f"Search for {shorten(args.pattern, 80)}", partial(self._search, args, ctx))

    async def _search(self, args: Arguments, ctx: Context) -> ToolResult:
        path = ctx.workspace.resolve(args.path)
        if not path.exists():
            raise not_found(ctx.workspace, path)
        if not (path.is_dir() or path.is_file()):
            raise ToolError(f"{path} is a pipe, socket or device. Only files can be searched.")
        folder = path if path.is_dir() else path.parent
        wanted = glob_filter(args.file_pattern, folder, ctx.workspace.folder)
        screen = Screen(ctx, self, path)

        async def look_for_protected_files() -> None:
            # A note that came only with a match would tell what a protected file holds.
            files = await ctx.ripgrep.recent_files(path)
            await anyio.to_thread.run_sync(screen.survey, files, wanted)

        failure = None
        async with anyio.create_task_group() as meanwhile:
            meanwhile.start_soon(look_for_protected_files)
            try:
                output = await ctx.ripgrep.run(_ripgrep_arguments(args), path)
            except ToolError as error:
                failure = error
        if failure:
            cause = str(failure).partition("\n\nConsider enabling")[0]
            raise ToolError(
                f"{cause}\nMend the pattern. A backslash makes a symbol literal. Look-around, "
                "backreferences and matches across lines are not supported."
            )
        found = await anyio.to_thread.run_sync(_parse, output, path, wanted, screen)
        notes = [output.gap and f"The search is incomplete: {output.gap}.", screen.note()]
        if not found and ctx.ripgrep.worktrees_below(path):
            notes.append("Nested git worktrees were not searched. Give one as `path` to search it.")
        return _report(found, args, list(filter(None, notes)), ctx)


def _ripgrep_arguments(args: Arguments) -> list[str]:
    case = "--case-sensitive" if args.case_sensitive else "--ignore-case"
    arguments = [*_FORMAT, case, f"--context={args.context}", f"--regexp={args.pattern}"]
    forms = glob_forms(args.file_pattern or "")
    if all(re.fullmatch(r"\*\.\w+", form) for form in forms):
        # Only saves work. A --glob would also bring ignored files back.
        arguments += [*(f"--type-add=wanted:{form}" for form in forms), "--type=wanted"]
    return arguments


def _parse(
    output: Output, searched: Path, wanted: Callable[[str], bool], screen: Screen
) -> dict[str, _Lines]:
    start = re.escape(os.fsencode(searched))
    # Remarks about binary files come between the rows, and a file name may hold a line feed.
    row = rb"(?m)^(%b[^\0\n]*(?:\n(?!%b)[^\0\n]*)*)\0(\d+)([:-])(.*)\n" % (start, start)
    by_file: defaultdict[bytes, _Lines] = defaultdict(dict)
    for name, number, mark, text in re.findall(row, output.data):
        by_file[name][int(number)] = mark, text
    named = ((os.fsdecode(name), lines) for name, lines in sorted(by_file.items()))
    return {name: lines for name, lines in named if wanted(name) and screen.admits(name)}


def _report(
    found: dict[str, _Lines], args: Arguments, notes: list[str], ctx: Context
) -> ToolResult:
    hits = [(p, n) for p, lines in found.items() for n, (mark, _) in lines.items() if mark == b":"]
    shown: set[tuple[str, int]] = set()
    matches = []

    def text_at(path: str, number: int) -> str:
        return found[path][number][1].decode(errors="replace").removesuffix("\r")

    def render(hit: tuple[str, int]) -> str:
        path, number = hit
        name, lines = ctx.workspace.display(path), found[path]
        near = [n for n in range(number - args.context, number + args.context + 1) if n in lines]
        match = {"path": name, "line": number, "text": text_at(path, number)}
        around = {"context": "\n".join(text_at(path, n) for n in near)} if args.context else {}
        matches.append(match | around)
        fresh = [n for n in near if n == number or (lines[n][0] == b"-" and (path, n) not in shown)]
        # Context that follows the next match is left for that match, so that lines stay in order.
        later = next((n for n in near if n > number and lines[n][0] == b":"), near[-1] + 1)
        shown.update((path, n) for n in fresh if n < later)
        marks = ((n, lines[n][0].decode()) for n in fresh if n < later)
        return "\n".join(f"{name}{mark}{n}{mark}{text_at(path, n)}" for n, mark in marks)

    page = paginate(hits, args.offset, args.limit, render, empty="No matches.", notes=notes)
    return ToolResult(page.text, {"matches": matches, "total": len(hits), "notes": notes})
