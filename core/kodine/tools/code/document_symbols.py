"""document_symbols: the outline of one file. It needs no index, so any readable file will do."""

from collections.abc import Sequence
from functools import partial

from pydantic import Field

from kodine.events import Location, ToolResult
from kodine.index.facts import Definition, Symbol
from kodine.index.navigation.answers import Place
from kodine.permissions.rules import Need
from kodine.tools.access import search_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.code.locations import Count, Locations, Start, after_name, report
from kodine.tools.code.outlines import outline_of, source_language
from kodine.tools.insight import served


class Arguments(Shape):
    file: str = Field(description="A source file.")
    limit: Count = 500
    offset: Start = 0


class DocumentSymbols(Tool[Arguments]):
    name = "document_symbols"
    key = "lsp"
    kind = "search"
    read_only = True
    description = "Outline a file: its classes, functions and fields, nested, with line ranges."
    arguments = Arguments
    output = Locations

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return search_needs(ctx, self, args.file)

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        path = ctx.workspace.resolve(args.file)
        shown = ctx.workspace.display(path)
        if (server := served.server_for(ctx, shown)) is None:
            source_language(ctx, path)

        async def run() -> ToolResult:
            outline = await (served.outline(ctx, server, path) if server else outline_of(ctx, path))
            return report(
                ctx.workspace,
                [Place(Symbol(str(path), definition)) for definition in outline.definitions],
                args.offset,
                args.limit,
                partial(_render, _apart(outline.definitions)),
                empty="No definitions were found in this file. Re-exports are not listed.",
                notes=[outline.problem and "The file has syntax errors, so some may be missing."],
            )

        return Plan(f"Outline {shown}", run, locations=(Location(path),))


def _apart(definitions: Sequence[Definition]) -> set[Definition]:
    """Those that do not follow their container, as a method in Go or Rust need not."""
    apart, above = set(), ""
    for found in definitions:
        if found.container and not f"{above}.".startswith(f"{found.container}."):
            apart.add(found)
        above = "" if found in apart else found.qualified_name
    return apart


def _render(apart: set[Definition], place: Place) -> str:
    found = place.symbol.definition
    lines = f"{found.line}-{found.end_line}" if found.end_line > found.line else found.line
    if found in apart:
        return f"{lines} {found.kind} {found.qualified_name}{after_name(found)}"
    return f"{'  ' * found.depth}{lines} {found.kind} {found.name}{after_name(found)}"
