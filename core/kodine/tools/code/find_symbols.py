"""find_symbols: definitions by name, across the project."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, get_args

from pydantic import BeforeValidator, Field

from kodine.events import ToolResult
from kodine.index.facts import Kind, Symbol
from kodine.index.languages import LANGUAGE_NAMES
from kodine.index.lookup import Name, exact_matches, near_matches
from kodine.index.navigation.answers import Certainty, Place
from kodine.permissions.rules import Need
from kodine.tools.access import Screen, project_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.code.locations import Locations, any_case, describe, report
from kodine.tools.code.targeted import request_for
from kodine.tools.code.unread import where_else
from kodine.tools.insight.served import Served
from kodine.tools.paging import Limit, Offset

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.view import View

_SCOPE = f"Only {LANGUAGE_NAMES} files are indexed; ignored files and links are skipped."
_ROUTE = re.compile(r"(?:(?P<method>[A-Za-z]+) +)?(?:https?://[^/\s]+)?(?P<path>/[^\s]{0,2000})")
_ROUTE_SCOPE = "Only the routes of FastAPI, Flask, Django, Spring and Express are known."


def _kind_or_any(choice: object) -> object:
    kind = any_case(choice)
    return None if kind == "any" else kind


class Arguments(Shape):
    name: str = Field(description="Such as `Paginator.page`, or a route: `GET /users/{id}`.")
    kind: Annotated[Kind | None, BeforeValidator(_kind_or_any)] = Field(
        None,
        description="Only these.",
        # Under a strict schema a model must choose a value, so one of them stands for no choice.
        json_schema_extra={"enum": ["any", *get_args(Kind)]},
    )
    limit: Limit = 50
    offset: Offset = 0


class FindSymbols(Tool[Arguments]):
    name = "find_symbols"
    key = "lsp"
    kind = "search"
    read_only = True
    description = (
        "Code navigation (LSP): go to the definition of a class, function or endpoint by name. "
        "Fuzzy if none is exact."
    )
    arguments = Arguments
    output = Locations

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return project_needs(ctx, self)

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        route = _ROUTE.fullmatch(args.name.strip())
        sought = route or Name.parse(args.name)

        async def answer(view: "View") -> ToolResult:
            screen = Screen(ctx, self, ctx.workspace.root)
            if isinstance(sought, Name):
                return await _search(ctx, view, sought, args, screen)
            return await _search_routes(ctx, view, sought, args, screen)

        return Plan(f"Find symbol {args.name}", lambda: ctx.index.ask(answer))


async def _search(
    ctx: Context, view: "View", name: Name, args: Arguments, screen: Screen
) -> ToolResult:
    served = Served(ctx, screen)

    def is_of_kind(symbol: Symbol) -> bool:
        return args.kind in (None, symbol.definition.kind)

    of_any_kind = await exact_matches(view, name, lambda symbol: screen.admits(symbol.path))
    if not of_any_kind and name.qualifiers:
        of_any_kind = await _passed_on(ctx, view, name, screen)
    indexed = {(path, found.line) for path, found in of_any_kind}
    of_any_kind += [
        s for s in await served.named(name) if (s.path, s.definition.line) not in indexed
    ]
    certainty: Certainty = "exact"
    if symbols := list(filter(is_of_kind, of_any_kind)):
        notes = await view.notes(screen.admits, name.last)
    else:
        certainty, view.is_negative = "possible", True
        symbols = await near_matches(view, name, lambda s: is_of_kind(s) and screen.admits(s.path))
        notes = [
            "No exact match; these are fuzzy matches." if symbols else "",
            await _explain_miss(ctx, view, name, of_any_kind, screen),
            "" if of_any_kind else await where_else(ctx, view, screen, name.last),
            *await view.notes(screen.admits),
            _SCOPE,
        ]
    return report(
        ctx.workspace,
        [Place(symbol, certainty) for symbol in symbols],
        args.offset,
        args.limit,
        lambda place: describe(Place(place.symbol)),
        empty=f"No {args.kind or 'definition'} of that name or a similar one was found.",
        notes=[*notes, *served.notes, screen.note(), ctx.workspace.unsearched_note],
        generated=await view.generated_among(symbol.path for symbol in symbols),
    )


async def _search_routes(
    ctx: Context, view: "View", route: re.Match[str], args: Arguments, screen: Screen
) -> ToolResult:
    def find(navigator: "Navigator") -> list[Place]:
        from kodine.index.navigation.routes import handlers_of

        method = (route["method"] or "").upper()
        return handlers_of(navigator, method, route["path"], screen.admits)

    places = [place for place in await view.navigate(find) if screen.admits(place.symbol.path)]
    view.is_negative = all(place.certainty == "possible" for place in places)
    notes = ["No route is known to have that whole path." if places else "", _ROUTE_SCOPE]
    return report(
        ctx.workspace,
        places,
        args.offset,
        args.limit,
        describe,
        empty="No route with that path was found.",
        notes=[
            *(notes if view.is_negative else ()),
            *await view.notes(screen.admits),
            screen.note(),
            ctx.workspace.unsearched_note,
        ],
    )


async def _passed_on(ctx: Context, view: "View", name: Name, screen: Screen) -> list[Symbol]:
    """What a class inherits under that name, or a package takes from one of its modules."""
    request = await request_for(ctx, view, screen, name)

    def inherited(navigator: "Navigator") -> list[Symbol]:
        from kodine.index.navigation.navigator import symbol_of
        from kodine.index.navigation.targets import declaration_of, members_of

        holders = [declaration_of(navigator, holder) for holder in request.holders]
        return [symbol_of(member) for member in members_of(navigator, holders, name.last)]

    found = await view.navigate(inherited) if request.holders else request.matches
    return [symbol for symbol in found if screen.admits(symbol.path)]


async def _explain_miss(
    ctx: Context, view: "View", name: Name, of_other_kinds: Sequence[Symbol], screen: Screen
) -> str:
    if kinds := sorted({symbol.definition.kind for symbol in of_other_kinds}):
        return f"That name is defined as: {', '.join(kinds)}. Leave out `kind` to see it."
    if name.qualifiers:
        return ""
    mentions = await view.files_mentioning(name.last)
    if example := next(filter(screen.admits, mentions), None):
        shown = ctx.workspace.display(example)
        return f"`{name.last}` does appear in {shown}; it may be local, or come from a library."
    return ""
