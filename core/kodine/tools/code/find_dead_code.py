"""find_dead_code: symbols that nothing in the project seems to use."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from kodine.events import ToolResult
from kodine.index.languages import language_of
from kodine.index.navigation.answers import Place
from kodine.permissions.rules import Need
from kodine.tools.access import Screen, project_needs, search_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.code.by_name import by_name_words
from kodine.tools.code.locations import Locations, describe, report
from kodine.tools.code.outlines import source_files
from kodine.tools.code.progress import ask_index
from kodine.tools.code.unread import unread_users
from kodine.tools.paging import Limit, Offset

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.view import View

_CAUTION = (
    "These are candidates, not certainties: reflection, injection and outside callers cannot be "
    "seen. Confirm each before deleting it."
)
_SCOPE = "Public, decorated and overriding symbols, constructors and entry points are not checked."


class Arguments(Shape):
    file: str = Field(description="A file or folder.")
    limit: Limit = 100
    offset: Offset = 0


class FindDeadCode(Tool[Arguments]):
    name = "find_dead_code"
    key = "lsp"
    kind = "search"
    read_only = True
    description = "List non-public symbols that seem unused. Confirm each."
    arguments = Arguments
    output = Locations

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return [*project_needs(ctx, self), *search_needs(ctx, self, args.file)]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        place = ctx.workspace.resolve(args.file)

        async def answer(view: "View") -> ToolResult:
            screen = Screen(ctx, self, place)
            paths, gap = await source_files(ctx, place, screen)

            def work(navigator: "Navigator") -> list[Place]:
                from kodine.index.navigation.dead_code import unused

                return unused(navigator, paths)

            # A candidate is said to have no use, and an empty list to have missed no candidate.
            view.is_negative = True
            places = await view.navigate(work)
            users, other_gap = await unread_users(
                ctx, view, screen, [place.symbol for place in places]
            )
            places = [place for place in places if place.symbol not in users]
            notes = [
                other_gap,
                _unchecked(paths),
                *await view.notes(screen.admits),
                ctx.workspace.unsearched_note,
            ]
            if count := len(await view.generated_among(paths)):
                notes.append(f"Generated files are left out: {count}.")
            return report(
                ctx.workspace,
                places,
                args.offset,
                args.limit,
                lambda place: describe(Place(place.symbol)),
                empty="No dead-code candidates were found.",
                notes=[_CAUTION if places else "", _SCOPE, *notes, gap, screen.note()],
            )

        title = f"Find dead code in {ctx.workspace.display(place)}"
        return Plan(title, lambda: ask_index(ctx, answer))


def _unchecked(paths: Sequence[str]) -> str:
    """Tells of the languages in which no definition is known to be private."""
    from kodine.index.resolver.support import support_of

    languages = set(filter(None, map(language_of, paths)))
    by_name = (language for language in languages if language.is_read_by_name)
    unchecked = (language for language in by_name if not support_of(language).may_hold_dead(""))
    return by_name_words(unchecked, "such files were not checked.")
