"""What the tools that take a target have in common."""

import os
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.index.lookup import Name, exact_matches
from kodine.index.navigation.answers import Request
from kodine.permissions.rules import Need
from kodine.tools.access import Screen, search_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.code.locations import Count, Locations, Start
from kodine.tools.code.outlines import source_language

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.navigation.targets import Target
    from kodine.index.syntax.declarations import Declaration
    from kodine.index.view import View

AnswerT = TypeVar("AnswerT")


class TargetArguments(Shape):
    symbol: str | None = Field(None, description="Like `Class.method`; or give file and line.")
    file: str | None = Field(None, description="Declares or uses it.")
    line: int | None = Field(None, description="From 1.")
    column: int | None = Field(None, description="From 1.")


class PagedArguments(TargetArguments):
    limit: Count = 100
    offset: Start = 0


ArgumentsT = TypeVar("ArgumentsT", bound=TargetArguments)


@dataclass(frozen=True)
class Inquiry:
    """One attempt to answer a call."""

    ctx: Context
    view: "View"
    screen: Screen
    request: Request

    async def about_target(self, work: Callable[["Navigator", "Target"], AnswerT]) -> AnswerT:
        def run(navigator: "Navigator") -> AnswerT:
            from kodine.index.navigation.targets import locate

            return work(navigator, locate(navigator, self.request))

        return await self.view.navigate(run)

    async def about_symbol(self, work: Callable[["Navigator", "Declaration"], AnswerT]) -> AnswerT:
        def run(navigator: "Navigator", target: "Target") -> AnswerT:
            from kodine.index.navigation.targets import only_symbol

            return work(navigator, only_symbol(target, self.screen.admits))

        return await self.about_target(run)

    async def notes(self, name: str) -> list[str]:
        """Call it last, since it tells of what was left out so far."""
        return [*await self.view.notes(self.screen.admits, name), self.screen.note()]


class TargetedTool(Tool[ArgumentsT]):
    key = "lsp"
    kind = "search"
    read_only = True
    output: type[Shape] = Locations
    title: str

    @abstractmethod
    async def answer(self, args: ArgumentsT, inquiry: Inquiry) -> ToolResult: ...

    async def needs(self, args: ArgumentsT, ctx: Context) -> Sequence[Need]:
        own = search_needs(ctx, self, args.file) if args.file else []
        return [*search_needs(ctx, self, "."), *own]

    async def plan(self, args: ArgumentsT, ctx: Context) -> Plan:
        name, searched, shown = target_of(args, ctx)

        async def ask(view: "View") -> ToolResult:
            screen = Screen(ctx, self, searched)
            request = await request_for(view, screen, name, shown, args.line, args.column)
            return await self.answer(args, Inquiry(ctx, view, screen, request))

        return Plan(
            f"{self.title} {args.symbol or f'{shown}:{args.line}'}", lambda: ctx.index.ask(ask)
        )


def target_of(args: TargetArguments, ctx: Context) -> tuple[Name | None, Path, str | None]:
    """The name, the file or else the root, and the file as it is shown."""
    name = Name.parse(args.symbol) if args.symbol else None
    if name is None and not (args.file and args.line is not None):
        raise ToolError("Give `symbol`, such as `Paginator.page`, or `file` and `line`.")
    if any(number is not None and number < 1 for number in (args.line, args.column)):
        raise ToolError("Lines and columns start at 1.")
    if args.line is not None and not args.file:
        raise ToolError("`line` needs `file`.")
    searched, shown = ctx.workspace.root, None
    if args.file:
        searched = ctx.workspace.resolve(args.file)
        shown = ctx.workspace.display(searched)
        if not os.path.exists(searched):
            raise ToolError(f"{shown} does not exist. Find it with list_files.")
        source_language(ctx, searched)
    return name, searched, shown


async def request_for(
    view: "View",
    screen: Screen,
    name: Name | None,
    path: str | None = None,
    line: int | None = None,
    column: int | None = None,
) -> Request:
    if path is not None or name is None:
        return Request(path, line, column, name)
    matches = await exact_matches(view, name, lambda symbol: screen.admits(symbol.path))
    if matches or not name.qualifiers:
        return Request(name=name, matches=matches)
    holder = Name(name.qualifiers[:-1], name.qualifiers[-1])
    if holders := await exact_matches(view, holder, lambda symbol: screen.admits(symbol.path)):
        return Request(name=name, holders=holders)
    # A package may pass on what one of its modules defines.
    folder = f"/{'/'.join(name.qualifiers)}/"
    named = await exact_matches(view, Name((), name.last), lambda s: screen.admits(s.path))
    below = [s for s in named if folder in f"/{s.path}" and not s.definition.container]
    return Request(name=name, matches=below)
