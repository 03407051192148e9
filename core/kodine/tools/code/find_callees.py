"""find_callees: what one function calls."""

from typing import TYPE_CHECKING

from kodine.events import ToolResult
from kodine.tools.code.by_name import by_name_note
from kodine.tools.code.locations import describe, report
from kodine.tools.code.targeted import Inquiry, PagedArguments, TargetedTool
from kodine.workspace.text import some

if TYPE_CHECKING:
    from kodine.index.navigation.callees import Callees
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.syntax.declarations import Declaration

_MAX_UNPLACED = 30
_BY_NAME = "calls are matched by name, and one that looks like a variable may be missing."


class FindCallees(TargetedTool[PagedArguments]):
    name = "find_callees"
    title = "Find the callees of"
    description = "List what a function calls: its dependencies."
    arguments = PagedArguments

    async def answer(self, args: PagedArguments, inquiry: Inquiry) -> ToolResult:
        name, path, (places, unplaced) = await inquiry.about_symbol(_callees)
        others = some(unplaced, _MAX_UNPLACED)
        return report(
            inquiry.ctx.workspace,
            [place for place in places if inquiry.screen.admits(place.symbol.path)],
            args.offset,
            args.limit,
            describe,
            empty=f"No call from {name} into the project was found.",
            notes=[
                by_name_note([path], _BY_NAME),
                others and f"Library or unresolved calls: {others}.",
                *await inquiry.notes(name),
            ],
            generated=await inquiry.view.generated_among(p.symbol.path for p in places),
        )


def _callees(navigator: "Navigator", symbol: "Declaration") -> tuple[str, str, "Callees"]:
    from kodine.index.navigation import by_name
    from kodine.index.navigation.callees import callees

    find = by_name.callees if symbol.unit.syntax.language.is_read_by_name else callees
    return symbol.name, symbol.unit.path, find(navigator, symbol)
