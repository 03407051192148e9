"""find_implementations: the classes below a type, or the overrides of a member."""

from typing import TYPE_CHECKING

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.index.languages import LANGUAGES
from kodine.index.navigation.answers import InstalledSymbolError, NotDefinedError, Place
from kodine.tools.code.by_name import by_name_note, is_read_by_name
from kodine.tools.code.locations import describe, report
from kodine.tools.code.targeted import Inquiry, PagedArguments, TargetedTool
from kodine.workspace.recipient import mention

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.syntax.declarations import Declaration

_BY_NAME = "only the bases that a type's declaration spells out are followed."


class FindImplementations(TargetedTool[PagedArguments]):
    name = "find_implementations"
    title = "Find implementations of"
    description = (
        "List all subclasses of a class or interface (type hierarchy, inheritance), or overrides "
        "of a method."
    )
    arguments = PagedArguments

    async def answer(self, args: PagedArguments, inquiry: Inquiry) -> ToolResult:
        note = path = ""
        try:
            name, path, places = await inquiry.about_symbol(_implementations, needs_only_name=True)
        except (NotDefinedError, InstalledSymbolError) as error:
            name = error.name.last if isinstance(error, NotDefinedError) else error.name
            places = await inquiry.view.navigate(lambda n: _heirs_of_library_type(n, name))
            if not any(inquiry.screen.admits(place.symbol.path) for place in places):
                raise
            note = f"`{name}` is a library's, so heirs through other library types are left out."
        places = [place for place in places if inquiry.screen.admits(place.symbol.path)]
        paths = [path, *(place.symbol.path for place in places)]
        generated = await inquiry.view.generated_among(paths)
        places.sort(key=lambda place: place.symbol.path in generated)
        return report(
            inquiry.ctx.workspace,
            places,
            args.offset,
            args.limit,
            describe,
            empty=f"Nothing in the project was found to extend or override {name}.",
            notes=[note, by_name_note(paths, _BY_NAME), *await inquiry.notes(name)],
            generated=generated,
        )


def _heirs_of_library_type(navigator: "Navigator", name: str) -> list[Place]:
    from kodine.index.navigation.by_name import heirs
    from kodine.index.navigation.implementations import subclasses_of_library_type

    places = subclasses_of_library_type(navigator, name)
    resolved = [place for place in places if not is_read_by_name(place.symbol.path)]
    by_name = (language for language in LANGUAGES if language.is_read_by_name)
    return resolved + [place for language in by_name for place in heirs(navigator, name, language)]


def _implementations(navigator: "Navigator", symbol: "Declaration") -> tuple[str, str, list[Place]]:
    from kodine.index.navigation import by_name
    from kodine.index.navigation.implementations import implementations

    if symbol.unit.syntax.language.is_read_by_name:
        return symbol.name, symbol.unit.path, by_name.implementations(navigator, symbol)
    if symbol.kind not in ("class", "interface", "enum", "type", "method", "field"):
        raise ToolError(
            f"`{symbol.name}` is a {symbol.kind}, and only types and their members have "
            f"implementations. Use {mention('find_references')}."
        )
    return symbol.name, symbol.unit.path, implementations(navigator, symbol)
