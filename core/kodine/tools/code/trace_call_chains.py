"""trace_call_chains: how execution reaches a function, or where it goes from there."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BeforeValidator, Field

from kodine.events import ToolResult
from kodine.index.lookup import Name
from kodine.index.navigation.answers import Place
from kodine.tools.code.locations import (
    Count,
    Locations,
    Start,
    SymbolLocation,
    any_case,
    label,
    location,
    page_of,
)
from kodine.tools.code.targeted import Inquiry, TargetArguments, TargetedTool, request_for

if TYPE_CHECKING:
    from kodine.index.navigation.chains import Chains
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.syntax.declarations import Declaration


class Arguments(TargetArguments):
    direction: Annotated[Literal["callers", "callees"], BeforeValidator(any_case)] = Field(
        "callers", description="Which way to follow calls."
    )
    target: str | None = Field(None, description="Only chains that reach this symbol.")
    depth: int = Field(5, ge=1, le=10, description="Most steps.")
    limit: Count = 30
    offset: Start = 0


class Traced(Locations):
    chains: list[list[SymbolLocation]]


class TraceCallChains(TargetedTool[Arguments]):
    name = "trace_call_chains"
    title = "Trace the calls of"
    description = "Trace chains of callers (the default) or callees from a function."
    arguments = Arguments
    output = Traced

    async def answer(self, args: Arguments, inquiry: Inquiry) -> ToolResult:
        view, screen = inquiry.view, inquiry.screen
        goal = await request_for(view, screen, Name.parse(args.target)) if args.target else None

        def work(navigator: "Navigator", start: "Declaration") -> tuple[str, "Chains"]:
            from kodine.index.navigation.chains import trace
            from kodine.index.navigation.targets import locate

            return start.name, trace(
                navigator,
                start,
                towards_callers=args.direction == "callers",
                depth=args.depth,
                goals=locate(navigator, goal).symbols if goal else (),
                admits=screen.admits,
            )

        name, (chains, at_limit, unexplored) = await inquiry.about_symbol(work)
        arrow = " <- " if args.direction == "callers" else " -> "
        reaching = f" that reaches {args.target}" if args.target else ""
        has_guess = any(chain[-1].certainty == "possible" for chain in chains)
        text, shown, notes = page_of(
            chains,
            args.offset,
            args.limit,
            lambda chain: arrow.join([name, *map(_step, chain[1:])]),
            empty=f"No chain of {args.direction} from {name}{reaching} was found.",
            notes=[
                f"{at_limit} functions lie at depth {args.depth}, and were not followed."
                * bool(at_limit),
                f"Incomplete: {unexplored} functions were not followed. Start from one of them, "
                "or give `target`." * bool(unexplored),
                "Calls whose receiver is unknown are not followed; only the likeliest show."
                * (has_guess or not chains),
                *await inquiry.notes(name),
            ],
        )
        reached = {place.symbol: place for chain in shown for place in chain[1:]}
        data = {
            "chains": [[location(place) for place in chain] for chain in shown],
            "locations": [location(place) for place in reached.values()],
            "total": len(chains),
            "notes": notes,
        }
        return ToolResult(text, data)


def _step(place: Place) -> str:
    path, found = place.symbol
    return f"{found.qualified_name} ({path}:{found.line}){label(place.certainty)}"
