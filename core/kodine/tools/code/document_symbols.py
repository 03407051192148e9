"""document_symbols: the outline of one file. It needs no index, so any readable file will do."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from kodine.errors import ToolError
from kodine.events import Location, ToolResult
from kodine.index.facts import SYNTAX_ERRORS, Definition, Outline, Symbol
from kodine.index.languages import language_of
from kodine.index.lsp.launches import Launch, ServerError
from kodine.index.navigation.answers import Place
from kodine.index.problems import problem_words
from kodine.permissions.rules import Need
from kodine.tools.access import search_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.code.declaring_file import declaring_file
from kodine.tools.code.locations import Locations, after_name, report
from kodine.tools.code.outlines import outline_of, source_language
from kodine.tools.code.spans import symbol_span
from kodine.tools.insight import served
from kodine.tools.paging import Limit, Offset


class Arguments(Shape):
    file: str = Field("", description="A source file.")
    symbol: str | None = Field(None, description="A class or module by name, a library's too.")
    limit: Limit = 500
    offset: Offset = 0

    @model_validator(mode="after")
    def _has_target(self) -> Self:
        if not (self.file or self.symbol):
            raise ValueError("give `file`, or `symbol`")
        return self


class DocumentSymbols(Tool[Arguments]):
    name = "document_symbols"
    key = "lsp"
    kind = "search"
    read_only = True
    description = "Outline a file's structure: classes, methods and fields, with line ranges."
    arguments = Arguments
    output = Locations

    async def completed(self, args: Arguments, ctx: Context) -> Arguments:
        if args.file and (args.symbol or not _may_be_name(ctx, args.file)):
            return args
        try:
            file, symbol = await declaring_file(ctx, args.symbol or args.file)
        except ToolError:
            if args.symbol:
                raise
            # It is no name either, so the error for a missing file is the one to give.
            return args
        return args.model_copy(update={"file": file, "symbol": symbol})

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return search_needs(ctx, self, args.file)

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        path = ctx.workspace.resolve(args.file)
        shown = ctx.workspace.display(path)
        if (server := served.server_for(ctx, shown)) is None:
            source_language(ctx, path)

        async def run() -> ToolResult:
            outline, note = await _outline(ctx, server, path)
            definitions = outline.definitions
            if args.symbol:
                first, last = await symbol_span(ctx, path, args.symbol)
                definitions = tuple(found for found in definitions if first <= found.line <= last)
            return report(
                ctx.workspace,
                [Place(Symbol(path.as_posix(), definition)) for definition in definitions],
                args.offset,
                args.limit,
                partial(_render, _depths(definitions)),
                empty="No definitions were found in this file. Re-exports are not listed.",
                notes=[note, outline.problem and _unparsed(path)],
            )

        return Plan(f"Outline {shown}", run, locations=(Location(path),))


async def _outline(ctx: Context, server: Launch | None, path: Path) -> tuple[Outline, str]:
    """With a note, if the grammar had to stand in for the server."""
    note = ""
    if server is not None:
        is_indexed = language_of(path.as_posix()) is not None
        try:
            outline = await served.outline(ctx, server, path)
        except ServerError as error:
            if not is_indexed:
                raise
            note = f"{error} This is the index's answer."
        else:
            if outline.definitions or not is_indexed:
                return outline, ""
    return await outline_of(ctx, path), note


def _unparsed(path: Path) -> str:
    return f"The file has {problem_words(path.as_posix(), SYNTAX_ERRORS)}, so some may be missing."


def _may_be_name(ctx: Context, file: str) -> bool:
    return language_of(file) is None and not os.path.lexists(ctx.workspace.spelled(file))


def _depths(definitions: Sequence[Definition]) -> dict[Definition, int]:
    """How far to indent each. One that does not follow its container, as in Go, is not indented."""
    depths: dict[Definition, int] = {}
    above: list[str] = []
    for found in definitions:
        while above and not f"{found.container}.".startswith(f"{above[-1]}."):
            above.pop()
        depths[found] = len(above)
        above.append(found.qualified_name)
    return depths


def _render(depths: dict[Definition, int], place: Place) -> str:
    found = place.symbol.definition
    lines = f"{found.line}-{found.end_line}" if found.end_line > found.line else found.line
    name = found.name if depths[found] else found.qualified_name
    return f"{'  ' * depths[found]}{lines} {found.kind} {name}{after_name(found)}"
