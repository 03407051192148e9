"""find_references: every use of a symbol, with how sure each one is."""

from collections import Counter
from typing import TYPE_CHECKING

from pydantic import Field

from kodine.events import ToolResult
from kodine.index.facts import Symbol
from kodine.index.navigation.answers import CERTAINTIES, Reference
from kodine.tools.base import Shape
from kodine.tools.code.locations import Count, Location, Start, label, one_line, page_of, some
from kodine.tools.code.targeted import Inquiry, TargetArguments, TargetedTool
from kodine.workspace.text import scrub

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.syntax.declarations import Declaration

_DEEP_SECONDS = 30


class Arguments(TargetArguments):
    deep: bool = Field(False, description="Slower; settles more `possible` hits.")
    limit: Count = 100
    offset: Start = 0


class Use(Location):
    code: str
    within: str


class Uses(Shape):
    locations: list[Use]
    total: int
    notes: list[str]


class FindReferences(TargetedTool[Arguments]):
    name = "find_references"
    title = "Find references to"
    description = (
        "List the uses of a symbol, resolved by type. Hits are exact unless marked `override` "
        "or `possible` (receiver unknown)."
    )
    arguments = Arguments
    output = Uses
    takes_servers = True

    async def answer(self, args: Arguments, inquiry: Inquiry) -> ToolResult:
        notes = []
        if inquiry.served:
            symbol, found = await inquiry.served.references(inquiry.request)
        else:
            symbol, found, has_unnamed_uses = await inquiry.about_symbol(_references)
            if has_unnamed_uses:
                notes.append("It can also be used without its name; such uses are not listed.")
        admitted = set(filter(inquiry.screen.admits, {use.path for use in found}))
        found = [use for use in found if use.path in admitted]
        uses = [use for use in found if use.role not in ("declaration", "text")]
        if args.deep:
            uses, note = await _settle(inquiry, symbol, uses)
            notes.append(note)
        counts = Counter(use.certainty for use in uses)
        if counts.keys() - {"exact"}:
            notes.append(", ".join(f"{counts[how]} {how}" for how in CERTAINTIES if counts[how]))
        display = inquiry.ctx.workspace.display
        uses = [use._replace(path=display(use.path)) for use in uses]
        in_strings = (use for use in found if use.role == "text" and not use.is_prose)
        strings = {f"{display(use.path)}:{use.line}": None for use in in_strings}
        if strings:
            notes.append(f"Not listed: its name in strings, at {some(list(strings), 3)}.")
        text, shown, notes = page_of(
            uses,
            args.offset,
            args.limit,
            _render,
            empty=f"No references to {symbol.definition.qualified_name} were found.",
            notes=[*notes, *await inquiry.notes(symbol.definition.name)],
        )
        locations = [_location(use) for use in shown]
        return ToolResult(text, {"locations": locations, "total": len(uses), "notes": notes})


def _references(
    navigator: "Navigator", symbol: "Declaration"
) -> tuple[Symbol, list[Reference], bool]:
    from kodine.index.navigation.navigator import symbol_of
    from kodine.index.navigation.references import references

    has_unnamed_uses = symbol.unit.rules.has_unnamed_uses(symbol)
    return symbol_of(symbol), references(navigator, symbol), has_unnamed_uses


async def _settle(
    inquiry: Inquiry, symbol: Symbol, uses: list[Reference]
) -> tuple[list[Reference], str]:
    """A second opinion can confirm a possible use. It is wrong too often to drop one."""
    from kodine.index import second_opinion

    servers = inquiry.ctx.servers.under(inquiry.ctx.config.settings.lsp)
    if not second_opinion.is_available(symbol.path, servers):
        return uses, "There is no second opinion for this language."
    doubtful = [use for use in uses if use.certainty == "possible"]
    if not doubtful:
        return uses, ""
    sites = [second_opinion.Site(use.path, use.line, use.column) for use in doubtful]
    answers, source, failure = await second_opinion.consult(servers, sites, _DEEP_SECONDS)
    if not source:
        return uses, failure
    wanted = symbol.path, symbol.definition.qualified_name
    confirmed: set[Reference] = set()
    doubted: set[Reference] = set()
    for use, places in zip(doubtful, answers, strict=False):
        meant = {(place.symbol.path, place.symbol.definition.qualified_name) for place in places}
        if meant:
            (confirmed if wanted in meant else doubted).add(use)
    settled = [use._replace(certainty="exact") if use in confirmed else use for use in uses]
    settled.sort(key=lambda use: (CERTAINTIES.index(use.certainty), use in doubted))
    return settled, (
        f"{failure} {source} checked {len(answers)} of {len(doubtful)} possible hits: it confirmed "
        f"{len(confirmed)}, and reads the last {len(doubted)} as something else."
    ).lstrip()


def _render(use: Reference) -> str:
    within = f" in {use.within}" if use.within else ""
    return f"{use.path}:{use.line}{label(use.certainty)}{within}: {use.code}"


def _location(use: Reference) -> dict[str, object]:
    return {
        "path": scrub(use.path),
        "line": use.line,
        "column": use.column,
        "name": use.name,
        "kind": use.role,
        "certainty": use.certainty,
        "code": one_line(use.code),
        "within": use.within,
    }
