"""What the tools that take a target have in common."""

import os
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.index.facts import Symbol
from kodine.index.languages import language_of
from kodine.index.lookup import Name, exact_matches, modules_named, near_matches
from kodine.index.lsp.launches import ServerError
from kodine.index.navigation.answers import NotDefinedError, Request
from kodine.permissions.rules import Need
from kodine.tools.access import Screen, project_needs, search_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.code.by_name import by_name_note
from kodine.tools.code.locations import Locations, finds_nothing_certain
from kodine.tools.code.outlines import source_language
from kodine.tools.code.progress import ask_index
from kodine.tools.code.unread import where_else
from kodine.tools.files.missing import not_found_in_project
from kodine.tools.insight.served import Served, server_for
from kodine.tools.paging import Limit, Offset
from kodine.workspace.recipient import mention
from kodine.workspace.system import pathnames
from kodine.workspace.text import printable

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.navigation.targets import Target
    from kodine.index.syntax.declarations import Declaration
    from kodine.index.view import View

_MAX_SUGGESTIONS = 5

AnswerT = TypeVar("AnswerT")


class TargetArguments(Shape):
    symbol: str | None = Field(None, description="`Class.method`; or give file and line.")
    file: str | None = Field(None, description="Declares or uses it.")
    line: int | None = Field(None, description="From 1.")
    column: int | None = Field(None, description="From 1.")


class PagedArguments(TargetArguments):
    limit: Limit = 100
    offset: Offset = 0


ArgumentsT = TypeVar("ArgumentsT", bound=TargetArguments)


@dataclass(frozen=True)
class Inquiry:
    """One attempt to answer a call."""

    ctx: Context
    view: "View"
    screen: Screen
    request: Request
    served: Served | None = None
    """Set if a language server is to answer."""
    server_notes: list[str] = field(default_factory=list)
    """Why a server that was asked first gave no answer."""

    async def about_target(self, work: Callable[["Navigator", "Target"], AnswerT]) -> AnswerT:
        def run(navigator: "Navigator") -> AnswerT:
            from kodine.index.navigation.targets import locate

            return work(navigator, locate(navigator, self.request))

        return await navigate_to_target(self.ctx, self.view, self.screen, run)

    async def about_symbol(
        self,
        work: Callable[["Navigator", "Declaration"], AnswerT],
        *,
        with_installed: bool = False,
        needs_only_name: bool = False,
    ) -> AnswerT:
        """With `needs_only_name`, several symbols that have the same uses count as one."""

        def run(navigator: "Navigator", target: "Target") -> AnswerT:
            admits = self.screen.admits
            shown = [symbol for symbol in target.symbols if admits(symbol.unit.path)]
            if needs_only_name and _have_same_uses(target, shown):
                return work(navigator, shown[0])
            symbol = the_symbol(
                navigator, self.request, target, admits, with_installed=with_installed
            )
            return work(navigator, symbol)

        return await self.about_target(run)

    async def notes(self, name: str) -> list[str]:
        """Call it last, since it tells of what was left out so far."""
        notes = (
            self.served.notes if self.served else await self.view.notes(self.screen.admits, name)
        )
        return [*self.server_notes, *notes, self.screen.note(), self.ctx.workspace.unsearched_note]


class TargetedTool(Tool[ArgumentsT]):
    key = "lsp"
    kind = "search"
    read_only = True
    output: type[Shape] = Locations
    title: str
    takes_servers = False
    """Whether a language server can answer in place of the index."""

    @abstractmethod
    async def answer(self, args: ArgumentsT, inquiry: Inquiry) -> ToolResult: ...

    async def completed(self, args: ArgumentsT, ctx: Context) -> ArgumentsT:
        """Where a tool lists `path` as a filter, a `path` beside a `line` still means the file."""
        path = getattr(args, "path", "")
        if path and args.line is not None and not args.file:
            return args.model_copy(update={"file": path, "path": ""})
        return args

    async def needs(self, args: ArgumentsT, ctx: Context) -> Sequence[Need]:
        own = search_needs(ctx, self, args.file) if args.file else []
        return [*project_needs(ctx, self), *own]

    async def plan(self, args: ArgumentsT, ctx: Context) -> Plan:
        name, searched, path = await target_of(args, ctx, takes_servers=self.takes_servers)

        async def ask(view: "View") -> ToolResult:
            screen = Screen(ctx, self, searched)
            request = await request_for(ctx, view, screen, name, path, args.line, args.column)
            inquiry = Inquiry(ctx, view, screen, request)
            result = await self._server_answer(args, inquiry) if self.takes_servers else None
            result = result or await self.answer(args, inquiry)
            view.is_negative |= finds_nothing_certain(result)
            return result

        subject = args.symbol or f"{ctx.workspace.display(searched)}:{args.line}"
        return Plan(f"{self.title} {subject}", lambda: ask_index(ctx, ask))

    async def _server_answer(self, args: ArgumentsT, inquiry: Inquiry) -> ToolResult | None:
        """None leaves the question to the index, which takes over if it reads the language too."""
        request, served = inquiry.request, Served(inquiry.ctx, inquiry.screen)
        known = [symbol.path for symbol in (*request.matches, *request.holders)]
        paths = [request.path] if request.path else known
        if not all(server_for(inquiry.ctx, path) for path in paths):
            return None
        is_indexed = any(map(language_of, paths))
        if request.path is None and (name := request.name) is not None:
            request = request._replace(matches=await served.named(name))
            if served.notes and not (request.matches or is_indexed):
                raise ToolError(" ".join([f"`{name.dotted}` was not found.", *served.notes]))
            if not request.matches:
                inquiry.server_notes.extend(served.notes)
                return None
        try:
            result = await self.answer(args, replace(inquiry, request=request, served=served))
        except ToolError as error:
            if not is_indexed:
                raise
            if isinstance(error, ServerError):
                inquiry.server_notes.append(f"{error} This is the index's answer.")
            return None
        if is_indexed and not (result.data and result.data["total"]):
            inquiry.server_notes.append(
                "The language server found none. This is the index's answer."
            )
            return None
        return result


def _have_same_uses(target: "Target", symbols: Sequence["Declaration"]) -> bool:
    """True of namesakes that are read by name, and of one prototype's definitions in many files."""
    names = {(symbol.unit.syntax.language, symbol.qualified_name) for symbol in symbols}
    if len(names) != 1:
        return False
    is_prototype = target.resolved is not None and target.resolved.role == "declaration"
    is_one_per_file = len({symbol.unit.path for symbol in symbols}) == len(symbols)
    return names.pop()[0].is_read_by_name or (is_prototype and is_one_per_file)


def the_symbol(
    navigator: "Navigator",
    request: Request,
    target: "Target",
    admits: Callable[[str], bool],
    *,
    with_installed: bool = False,
) -> "Declaration":
    """Raises ToolError unless one symbol is meant."""
    from kodine.index.navigation.targets import only_symbol

    consequence = f"locals and libraries are unknown, and no definition is called `{target.name}`."
    if not target.symbols and (problem := by_name_note([request.path or ""], consequence)):
        raise ToolError(f"{problem} Use {mention('search_files')} for its text.")
    paths = [symbol.unit.path for symbol in target.symbols if admits(symbol.unit.path)]
    generated = [path for path in paths if path in navigator.generated]
    # The first symbol of a name that is resolved is the one that it refers to.
    if generated and (target.resolved is None or target.resolved.is_ambiguous):
        ranked = sorted(target.symbols, key=lambda symbol: symbol.unit.path in generated)
        target = target._replace(symbols=ranked)
    try:
        return only_symbol(target, admits, with_installed=with_installed)
    except ToolError as error:
        if len(paths) < 2 or not generated:
            raise
        last = "The last is" if len(generated) == 1 else f"The last {len(generated)} are"
        raise ToolError(f"{error}\n[{last} generated.]") from None


async def navigate_to_target(
    ctx: Context, view: "View", screen: Screen, work: Callable[["Navigator"], AnswerT]
) -> AnswerT:
    """Where a name is unknown, the error tells what may have been meant."""
    try:
        return await view.navigate(work)
    except NotDefinedError as error:
        name = error.name
        near = await near_matches(view, name, lambda symbol: screen.admits(symbol.path))
        names = list(dict.fromkeys(found.qualified_name for _, found in near))[:_MAX_SUGGESTIONS]
        if elsewhere := await where_else(ctx, view, screen, name.last):
            raise NotDefinedError(name, elsewhere, where="any file that is indexed") from None
        advice = f"Similar: {printable(', '.join(names))}. " * bool(names)
        advice += f"No installed library has it either; try {mention('search_files')}. "
        advice += ctx.workspace.unsearched_note
        gaps = filter(None, [*await view.notes(screen.admits, name.last), screen.note()])
        raise NotDefinedError(name, " ".join([advice.rstrip(), *gaps])) from None


async def target_of(
    args: TargetArguments, ctx: Context, *, takes_servers: bool = False
) -> tuple[Name | None, Path, str | None]:
    """The name, the file or else the root, and the file as the index names it."""
    name = Name.parse(args.symbol) if args.symbol else None
    if name is None and not (args.file and args.line is not None):
        raise ToolError("Give `symbol`, such as `Paginator.page`, or `file` and `line` (from 1).")
    if any(number is not None and number < 1 for number in (args.line, args.column)):
        raise ToolError("Lines and columns start at 1.")
    if args.line is not None and not args.file:
        raise ToolError("`line` needs `file`.")
    searched, path = ctx.workspace.root, None
    if args.file:
        searched = ctx.workspace.resolve(args.file)
        path = ctx.workspace.relative(searched)
        if not os.path.exists(searched):
            raise await not_found_in_project(ctx, searched)
        if not (takes_servers and server_for(ctx, path)):
            source_language(ctx, searched)
    return name, searched, path


async def request_for(
    ctx: Context,
    view: "View",
    screen: Screen,
    name: Name | None,
    path: str | None = None,
    line: int | None = None,
    column: int | None = None,
) -> Request:
    if path is not None or name is None:
        # A line is searched word by word.
        return Request(path, line, column, name.as_words() if name and line else name)

    async def named(wanted: Name) -> list[Symbol]:
        return await exact_matches(view, wanted, lambda symbol: screen.admits(symbol.path))

    folder = pathnames.join(ctx.workspace.relative(ctx.workspace.folder), "")

    def near(symbols: list[Symbol]) -> list[Symbol]:
        return [symbol for symbol in symbols if symbol.path.startswith(folder)]

    def nearest(symbols: list[Symbol]) -> list[Symbol]:
        """Those in the working folder hide their namesakes in the rest of the project."""
        return near(symbols) or symbols

    matches = await named(name)
    is_at_root = ctx.workspace.folder == ctx.workspace.root
    if not name.qualifiers or near(matches) or (matches and is_at_root):
        return Request(name=name, matches=nearest(matches))
    holders = await named(Name(name.qualifiers[:-1], name.qualifiers[-1]))
    if matches or holders:
        # A class in the working folder may inherit what its namesake elsewhere declares.
        return Request(
            name=name, matches=matches, holders=near(holders) if matches else nearest(holders)
        )
    # A package may pass on what one of its modules defines.
    package = f"/{'/'.join(name.qualifiers)}/"
    anywhere = await named(Name((), name.last))
    below = [s for s in anywhere if package in f"/{s.path}" and not s.definition.container]
    matches = below or [s for s in modules_named(view, name) if screen.admits(s.path)]
    return Request(name=name, matches=nearest(matches))
