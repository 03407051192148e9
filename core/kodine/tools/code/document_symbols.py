"""document_symbols: the outline of one file. It needs no index, so any readable file will do."""

from collections.abc import Sequence

from pydantic import Field

from kodine.events import Location, ToolResult
from kodine.index.facts import Symbol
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
                [Place(Symbol(shown, definition)) for definition in outline.definitions],
                args.offset,
                args.limit,
                _render,
                empty="No definitions were found in this file.",
                notes=[outline.problem and "The file has syntax errors, so some may be missing."],
            )

        return Plan(f"Outline {shown}", run, locations=(Location(path),))


def _render(place: Place) -> str:
    found = place.symbol.definition
    lines = f"{found.line}-{found.end_line}" if found.end_line > found.line else found.line
    return f"{'  ' * found.depth}{lines} {found.kind} {found.name}{after_name(found)}"
