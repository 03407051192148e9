"""find_implementations: the classes below a type, or the overrides of a member."""

from typing import TYPE_CHECKING

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.index.navigation.answers import InstalledSymbolError, NotDefinedError, Place
from kodine.tools.code.locations import describe, report
from kodine.tools.code.targeted import Inquiry, PagedArguments, TargetedTool

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.syntax.declarations import Declaration


class FindImplementations(TargetedTool[PagedArguments]):
    name = "find_implementations"
    title = "Find implementations of"
    description = "List all subclasses of a type, or all overrides of a method, at any depth."
    arguments = PagedArguments

    async def answer(self, args: PagedArguments, inquiry: Inquiry) -> ToolResult:
        note = ""
        try:
            name, places = await inquiry.about_symbol(_implementations)
        except (NotDefinedError, InstalledSymbolError) as error:
            from kodine.index.navigation.implementations import subclasses_of_library_type

            name = error.name.last if isinstance(error, NotDefinedError) else error.name
            places = await inquiry.view.navigate(lambda n: subclasses_of_library_type(n, name))
            if not any(inquiry.screen.admits(place.symbol.path) for place in places):
                raise
            note = f"`{name}` is a library's, so heirs through other library types are left out."
        return report(
            inquiry.ctx.workspace,
            [place for place in places if inquiry.screen.admits(place.symbol.path)],
            args.offset,
            args.limit,
            describe,
            empty=f"Nothing in the project was found to extend or override {name}.",
            notes=[note, *await inquiry.notes(name)],
        )


def _implementations(navigator: "Navigator", symbol: "Declaration") -> tuple[str, list[Place]]:
    from kodine.index.navigation.implementations import implementations

    if symbol.kind not in ("class", "interface", "enum", "type", "method", "field"):
        raise ToolError(
            f"`{symbol.name}` is a {symbol.kind}, and only types and their members have "
            "implementations. Use find_references."
        )
    return symbol.name, implementations(navigator, symbol)
