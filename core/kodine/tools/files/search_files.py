"""search_files: the lines that match a regex, a literal or a syntax pattern."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.permissions.rules import Need
from kodine.tools.access import Screen, search_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.files.hits import RIPGREP_FORMAT, FileHits, HitPrinter, parse_hits
from kodine.tools.files.matching import Matches as ExactMatches
from kodine.tools.files.queries import (
    MAX_PATTERN_CHARACTERS,
    SYNTAX_ADVICE,
    Mode,
    Query,
    bad_pattern,
)
from kodine.tools.files.scanning import Scan
from kodine.tools.files.scope import IGNORED_SKIPPED, Scope, searchable, type_flags, unmatched_note
from kodine.tools.paging import Limit, Offset, paginate
from kodine.workspace.recipient import mention
from kodine.workspace.ripgrep import Output
from kodine.workspace.text import SNIFF_BYTES, is_binary, shorten


class Arguments(Shape):
    pattern: str = Field(
        max_length=MAX_PATTERN_CHARACTERS, description="Regex, unless mode is set."
    )
    mode: Mode = Field("regex", description="syntax is ast-grep: `f($A, $$$REST)`.")
    path: str = Field(".", description="Folder or file.")
    file_pattern: str | None = Field(None, description="Glob such as `*.py`.")
    case_sensitive: bool = Field(False, description="Default false.")
    multiline: bool = Field(False, description="Match across lines.")
    files_only: bool = Field(False, description="Only paths.")
    context: int = Field(0, ge=0, le=50, description="Lines around each match.")
    limit: Limit = 100
    offset: Offset = 0


class Match(Shape):
    path: str
    line: int
    text: str
    end_line: int | None = None
    context: str | None = None


class Matches(Shape):
    """With `files_only`, each file counts once, and `matches` has its first."""

    matches: list[Match]
    files: list[str] | None = None
    total: int
    notes: list[str]


class SearchFiles(Tool[Arguments]):
    name = "search_files"
    key = "grep"
    kind = "search"
    read_only = True
    description = "Search file contents, as grep does. Skips ignored and binary files."
    arguments = Arguments
    output = Matches

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return search_needs(ctx, self, args.path)

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        return Plan(f"Search for {shorten(args.pattern, 80)}", partial(self._search, args, ctx))

    async def _search(self, args: Arguments, ctx: Context) -> ToolResult:
        path = searchable(ctx, args.path)
        query = Query(args.pattern, args.mode, args.case_sensitive, args.multiline)
        screen = Screen(ctx, self, path)
        scan, found = await _find(ctx, path, query, args, screen)
        notes = [scan.gap and f"The search is incomplete: {scan.gap}.", scan.scope.note]
        notes += [*scan.notes(), screen.note()]
        notes.append(ctx.workspace.additional_folders_note(path, self.name))
        if query.spans_lines and scan.query.by_line:
            notes.append("Each line was matched alone. To match across lines, set `multiline`.")
        if query.spells_crlf and found:
            notes.append("A line break in a pattern matches LF and CRLF alike.")
        if not found:
            notes += await _why_nothing(ctx, scan.scope, screen)
            notes += [SYNTAX_ADVICE] * (args.mode == "syntax")
        notes = list(filter(None, notes))
        return await anyio.to_thread.run_sync(_report, found, args, notes, ctx)


async def _find(
    ctx: Context, path: Path, query: Query, args: Arguments, screen: Screen
) -> tuple[Scan, dict[str, FileHits]]:
    """The hits by path. Without `multiline`, a regex spans lines only if it needs a line break."""
    if not query.spans_lines or (query.mode == "regex" and not query.multiline):
        try:
            return await _find_by_line(ctx, path, replace(query, by_line=True), args, screen)
        except ToolError:
            # ripgrep refuses a line break here. Any other fault is met again below.
            if not query.spans_lines:
                raise
    scan = Scan(ctx, query, await _surveyed(ctx, path, args, screen), screen)
    return scan, await _as_hits(await scan.run(), scan, args)


async def _find_by_line(
    ctx: Context, path: Path, query: Query, args: Arguments, screen: Screen
) -> tuple[Scan, dict[str, FileHits]]:
    scope, output = await _search_lines(ctx, path, query, args, screen)
    scan = Scan(ctx, query, scope, screen, gap=output.gap)
    found = await anyio.to_thread.run_sync(_admitted_hits, output, scope, screen)
    if not query.pattern.isascii():
        found |= await _as_hits(await scan.run_on_other_encodings(), scan, args)
    return scan, found


async def _surveyed(ctx: Context, path: Path, args: Arguments, screen: Screen) -> Scope:
    scope = await Scope.of(ctx, path, args.file_pattern, may_be_old=True)
    # A note that came only with a match would tell what a protected file holds.
    await anyio.to_thread.run_sync(screen.survey, scope.files, scope.wanted)
    return scope


async def _search_lines(
    ctx: Context, path: Path, query: Query, args: Arguments, screen: Screen
) -> tuple[Scope, Output]:
    """Has ripgrep search line by line, while the scope is worked out."""
    arguments = [*RIPGREP_FORMAT, "--crlf", *query.flags(), *type_flags(args.file_pattern)]
    arguments.append("--max-count=1" if args.files_only else f"--context={args.context}")
    outputs: list[Output] = []

    async def search(*flags: str) -> None:
        try:
            outputs.append(await ctx.ripgrep.run([*arguments, *flags], path))
        except ToolError as error:
            raise bad_pattern(error) from error

    try:
        async with anyio.create_task_group() as meanwhile:
            meanwhile.start_soon(search)
            scope = await _surveyed(ctx, path, args, screen)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    if scope.flags:
        await search(*scope.flags)
    return scope, outputs[-1]


def _admitted_hits(output: Output, scope: Scope, screen: Screen) -> dict[str, FileHits]:
    found = parse_hits(output.data, scope.path).items()
    return {path: hits for path, hits in found if scope.wanted(path) and screen.admits(path)}


async def _as_hits(matches: ExactMatches, scan: Scan, args: Arguments) -> dict[str, FileHits]:
    def convert() -> dict[str, FileHits]:
        found = matches.found.items()
        return {path: FileHits.of(scan.texts[path], spans, args.context) for path, spans in found}

    return await anyio.to_thread.run_sync(convert)


async def _why_nothing(ctx: Context, scope: Scope, screen: Screen) -> list[str]:
    notes = []
    if scope.glob and not scope.files:
        ignored = filter(screen.admits, await scope.ignored_files(ctx))
        notes.append(unmatched_note([ctx.workspace.display(path) for path in ignored]))
    elif scope.may_skip_files(ctx):
        notes.append(IGNORED_SKIPPED)
    elif _is_binary_file(scope.path):
        notes.append(
            f"The file is binary, so it was not searched. "
            f"Use {mention('run_command')} to inspect it."
        )
    if ctx.ripgrep.worktrees_below(scope.path):
        notes.append("Nested git worktrees were not searched. Give one as `path` to search it.")
    return notes


def _is_binary_file(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return is_binary(stream.read(SNIFF_BYTES))
    return False


def _report(
    found: dict[str, FileHits], args: Arguments, notes: list[str], ctx: Context
) -> ToolResult:
    most = 1 if args.files_only else None
    hits = [(path, line) for path in sorted(found) for line in sorted(found[path].columns)[:most]]
    printer = HitPrinter(args.context)

    def render(hit: tuple[str, int]) -> str:
        path, line = hit
        name = ctx.workspace.display(path)
        text = printer.render(path, name, found[path], line)
        return name if args.files_only else text

    page = paginate(hits, args.offset, args.limit, render, empty="No matches.", notes=notes)
    # The hit that no longer fitted the page was rendered too.
    del printer.data[len(page.hits) :]
    data = {"matches": printer.data, "total": len(hits), "notes": notes}
    if args.files_only:
        data["files"] = [match["path"] for match in printer.data]
    return ToolResult(page.text, data)
