"""trace_call_chains: how execution reaches a function, or where it goes from there."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BeforeValidator, Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.index.facts import Symbol
from kodine.index.lookup import Name
from kodine.index.navigation.answers import Place
from kodine.tools.code.by_name import by_name_note
from kodine.tools.code.locations import (
    Locations,
    SymbolLocation,
    any_case,
    displayed,
    label,
    location,
    one_line,
    page_of,
)
from kodine.tools.code.targeted import Inquiry, TargetArguments, TargetedTool, request_for
from kodine.tools.code.unread import not_followed
from kodine.tools.paging import Limit, Offset
from kodine.workspace.recipient import mention, with_mentions
from kodine.workspace.text import some

if TYPE_CHECKING:
    from kodine.index.navigation.chains import Chains
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.syntax.declarations import Declaration

_GUESSES = "Calls whose receiver is unknown are not followed; only the likeliest show."
_BY_NAME = (
    "only direct callers show, and only where the name is plainly called. "
    "find_references lists all its uses."
)


class Arguments(TargetArguments):
    direction: Annotated[Literal["callers", "callees"], BeforeValidator(any_case)] = Field(
        "callers", description="Which way to follow calls."
    )
    target: str | None = Field(None, description="Only chains that reach this symbol.")
    depth: int = Field(5, ge=1, le=10, description="Most steps.")
    limit: Limit = 30
    offset: Offset = 0


class Traced(Locations):
    chains: list[list[SymbolLocation]]


class TraceCallChains(TargetedTool[Arguments]):
    name = "trace_call_chains"
    title = "Trace the calls of"
    description = (
        "Call graph or hierarchy: trace who calls a function (callers), or its callees. For "
        "usages and call sites, use find_references."
    )
    arguments = Arguments
    output = Traced

    async def answer(self, args: Arguments, inquiry: Inquiry) -> ToolResult:
        ctx, view, screen = inquiry.ctx, inquiry.view, inquiry.screen
        goal = (
            await request_for(ctx, view, screen, Name.parse(args.target)) if args.target else None
        )

        def work(navigator: "Navigator", start: "Declaration") -> tuple[Symbol, "Chains"]:
            from kodine.index.navigation.chains import trace
            from kodine.index.navigation.navigator import symbol_of
            from kodine.index.navigation.targets import locate

            problem = by_name_note(
                [start.unit.path], f"calls cannot be followed. Use {mention('find_callees')}."
            )
            if problem and args.direction == "callees":
                raise ToolError(problem)
            return symbol_of(start), trace(
                navigator,
                start,
                towards_callers=args.direction == "callers",
                depth=args.depth,
                goals=locate(navigator, goal).symbols if goal else (),
                admits=screen.admits,
            )

        first, (chains, at_limit, unexplored) = await inquiry.about_symbol(work)
        name, unread = first.definition.name, []
        if args.direction == "callers":
            followed = {p.symbol: None for c in chains for p in c if p.certainty != "possible"}
            unread = await not_followed(ctx, view, screen, list({first: None, **followed}))
        chains = [[displayed(inquiry.ctx.workspace, place) for place in chain] for chain in chains]
        arrow = "<-" if args.direction == "callers" else "->"
        reaching = f" that reaches {args.target}" if args.target else ""
        has_guess = any(chain[-1].certainty == "possible" for chain in chains)
        too_deep = f"Chains were not followed past depth {args.depth}: {at_limit} may go on."
        text, shown, notes = page_of(
            chains,
            args.offset,
            args.limit,
            lambda chain: f" {arrow} ".join([name, *map(_step, chain[1:])]),
            empty=f"No chain of {args.direction} from {name}{reaching} was found.",
            notes=[
                too_deep if at_limit else "",
                _unexplored(unexplored),
                by_name_note([first.path], with_mentions(_BY_NAME))
                or (_GUESSES if has_guess or not chains else ""),
                *unread,
                *await inquiry.notes(name),
            ],
        )
        if len(shown) > 1 and not args.target:
            footer = text.split("\n")[len(shown) :]
            text = "\n".join([*map(one_line, _tree(shown, 0, arrow)), *footer])
        reached = {place.symbol: place for chain in shown for place in chain[1:]}
        data = {
            "chains": [[location(place) for place in chain] for chain in shown],
            "locations": [location(place) for place in reached.values()],
            "total": len(chains),
            "notes": notes,
        }
        return ToolResult(text, data)


def _tree(chains: Sequence[list[Place]], level: int, arrow: str) -> Iterator[str]:
    """Chains share most of their steps, and so each step is shown once."""
    branches: dict[Place, list[list[Place]]] = {}
    for chain in chains:
        if len(chain) > level:
            branches.setdefault(chain[level], []).append(chain)
    for place, through in branches.items():
        yield f"{'  ' * (level - 1)}{arrow} {_step(place)}" if level else _step(place)
        yield from _tree(through, level + 1, arrow)


def _step(place: Place) -> str:
    (path, found), certainty, remark = place
    where = ", ".join(filter(None, (f"{path}:{found.line}", remark)))
    return f"{found.qualified_name} ({where}){label(certainty)}"


def _unexplored(names: Sequence[str]) -> str:
    advice = "Start from one of them, or give `target`."
    return f"Incomplete: not followed from {some(names)}. {advice}" if names else ""
