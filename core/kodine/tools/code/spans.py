"""The lines that one named symbol takes up in a file. It needs no index."""

from pathlib import Path

from kodine.errors import ToolError
from kodine.index.facts import Symbol
from kodine.index.fuzzy_match import FuzzyMatcher
from kodine.index.lookup import Name
from kodine.index.syntax.scripts import in_project
from kodine.tools.base import Context
from kodine.tools.code.outlines import outline_of
from kodine.workspace.recipient import mention

_MAX_CANDIDATES = 20
_MAX_SIMILAR = 5


async def symbol_span(ctx: Context, path: Path, symbol: str) -> tuple[int, int]:
    """The first and the last line, decorators and doc comments included."""
    name, shown = Name.parse(symbol).spelled_in(path.name), ctx.workspace.display(path)
    outline = await outline_of(ctx, path)
    symbols = [
        Symbol(ctx.workspace.relative(path), definition) for definition in outline.definitions
    ]
    with in_project(ctx.workspace.root):
        named = [s for s in symbols if s.definition.name in name.spellings and name.qualifies(s)]
    spelled_out = [s for s in named if s.definition.qualified_name == name.dotted]
    if not (matches := name.pick_overloads(spelled_out or named)):
        likeness = FuzzyMatcher(name.last)
        near = [s for s in symbols if likeness.distance(s.definition.name) is not None]
        near.sort(key=lambda s: (likeness.distance(s.definition.name), len(s.definition.name)))
        hint = (
            f"Similar: {_list(near[:_MAX_SIMILAR])}."
            if near
            else f"{mention('document_symbols')} lists what is."
        )
        raise ToolError(f"`{name.dotted}` is not defined in {shown}. {hint}")
    first, last = matches[0].definition, matches[-1].definition
    between = {
        found.qualified_name
        for _, found in symbols
        if first.line <= found.line <= last.line and found.depth <= max(first.depth, last.depth)
    }
    # Overloads, or a property and its setter, read as one when nothing stands between them.
    if len(matches) > 1 and len(between) > 1:
        raise ToolError(
            f"`{name.dotted}` is ambiguous in {shown}: {_list(matches)}. "
            "Qualify it, or use offset and limit."
        )
    return first.start_line, last.end_line


def _list(symbols: list[Symbol]) -> str:
    shown = [found for _, found in symbols[:_MAX_CANDIDATES]]
    return ", ".join(f"{d.qualified_name} (lines {d.start_line}-{d.end_line})" for d in shown)
