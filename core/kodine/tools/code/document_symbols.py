"""document_symbols: the outline of one file. It needs no index, so any readable file will do."""

import os
from collections.abc import Sequence

from anyio import to_thread
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import Location, ToolResult
from kodine.index.facts import MAX_FILE_BYTES, SYNTAX_ERRORS, TOO_LARGE, Outline, Symbol
from kodine.index.languages import LANGUAGE_NAMES, language_of
from kodine.index.languages.base import Language
from kodine.permissions.rules import Need
from kodine.tools.access import search_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.code.locations import Locations, after_name, report
from kodine.tools.paging import Limit, Offset


class Arguments(Shape):
    file: str = Field(description="Path of a source file.")
    limit: Limit = 500
    offset: Offset = 0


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
        if os.path.isdir(path):
            raise ToolError(f"{shown} is a folder. Give one file; list_files shows them.")
        language = language_of(path.name) or language_of(args.file)
        if language is None:
            raise ToolError(
                f"{shown} is not supported: symbols are known for {LANGUAGE_NAMES} files only. "
                "Use read_file or search_files."
            )

        async def run() -> ToolResult:
            if os.path.isfile(path) and os.path.getsize(path) > MAX_FILE_BYTES:
                raise _refusal(shown, TOO_LARGE)
            if (data := await ctx.files.read(path)) is None:
                raise ToolError(f"{shown} does not exist. Find it with list_files.")
            outline = await to_thread.run_sync(_outline, language, data)
            if outline.problem not in ("", SYNTAX_ERRORS):
                raise _refusal(shown, outline.problem)
            return report(
                [Symbol(shown, definition) for definition in outline.definitions],
                args.offset,
                args.limit,
                _render,
                empty="No definitions were found in this file.",
                notes=[outline.problem and "The file has syntax errors, so some may be missing."],
            )

        return Plan(f"Outline {shown}", run, locations=(Location(path),))


def _outline(language: Language, data: bytes) -> Outline:
    from kodine.index.parsing import outline

    return outline(language, data)


def _refusal(shown: str, problem: str) -> ToolError:
    return ToolError(f"{shown} cannot be outlined ({problem}). Use search_files or read_file.")


def _render(symbol: Symbol) -> str:
    found = symbol.definition
    lines = f"{found.line}-{found.end_line}" if found.end_line > found.line else found.line
    return f"{'  ' * found.depth}{lines} {found.kind} {found.name}{after_name(found)}"
