"""find_references: every use of a symbol, with how sure each one is."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.index.facts import Symbol
from kodine.index.languages import language_of
from kodine.index.lookup import is_test_path
from kodine.index.navigation.answers import CERTAINTIES, Coverage, JudgedUses, Reference
from kodine.index.unread import Content, UnreadFile
from kodine.permissions.rules import Need
from kodine.tools.access import search_needs
from kodine.tools.base import Context, Plan, Shape
from kodine.tools.code.by_name import MAY_STILL_BE_USED, by_name_note
from kodine.tools.code.locations import (
    GENERATED_LABEL,
    Location,
    generated_field,
    label,
    one_line,
    page_of,
)
from kodine.tools.code.targeted import Inquiry, TargetArguments, TargetedTool
from kodine.tools.code.unread import (
    Unread,
    UnreadText,
    as_data,
    counted,
    search_unread,
    unread_uses,
)
from kodine.tools.files.missing import not_found_in_project
from kodine.tools.paging import Limit, Offset
from kodine.workspace.text import scrub, some

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.syntax.declarations import Declaration

_DEEP_SECONDS = 30
_BY_NAME = "every use of the name is a possible hit."
_TEXT = ("text", "comment")
_NO_USES = ("declaration", *_TEXT)


class Arguments(TargetArguments):
    path: str = Field("", description="Only hits below it.")
    tests: bool = Field(True, description="Include hits in test files.")
    deep: bool = Field(False, description="Slower; settles more `possible` hits.")
    limit: Limit = 100
    offset: Offset = 0


class Use(Location):
    code: str
    within: str


class Occurrences(Shape):
    """Where each whole-word occurrence of the symbol's own name went."""

    own: int
    """Its declarations, and the uses that are `exact` or `override`."""
    possible: int
    other: int
    """Proven to be something else."""
    text: int
    """In strings, comments and files that are not read as code."""


class Uses(Shape):
    locations: list[Use]
    total: int
    left_out: int = 0
    """Hits that `path` and `tests` have left out, which `total` does not count."""
    occurrences: Occurrences | None = None
    unread: list[UnreadText] = Field(default_factory=list)
    notes: list[str]


class FindReferences(TargetedTool[Arguments]):
    name = "find_references"
    title = "Find references to"
    description = (
        "Find all usages of a symbol: who calls it, its callers, call sites and imports (LSP code"
        " navigation). Hits are exact unless marked `override` or `possible`."
    )
    arguments = Arguments
    output = Uses
    takes_servers = True

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        below = search_needs(ctx, self, args.path) if args.path else []
        return [*await super().needs(args, ctx), *below]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        if args.path:
            place = ctx.workspace.resolve(args.path)
            if not ctx.workspace.is_in_project_folder(place):
                raise ToolError("`path` is outside the project, whose files alone are searched.")
            if not os.path.exists(place):
                raise await not_found_in_project(ctx, place)
        return await super().plan(args, ctx)

    async def answer(self, args: Arguments, inquiry: Inquiry) -> ToolResult:
        ctx, view, screen, notes = inquiry.ctx, inquiry.view, inquiry.screen, []
        coverage: Coverage | None = None
        if inquiry.served:
            symbol, found = await inquiry.served.references(inquiry.request)
            unread = Unread([], hides_uses=False, note="")
        else:
            work = partial(_references, is_first_page=not args.offset)
            answer = await inquiry.about_symbol(work, with_installed=True, needs_only_name=True)
            symbol, (found, coverage), has_unnamed_uses = answer
            has_uses = any(use.role not in _NO_USES for use in found)
            notes.append(by_name_note([symbol.path], _BY_NAME if has_uses else MAY_STILL_BE_USED))
            if has_unnamed_uses:
                notes.append("It can also be used without its name; such uses are not listed.")
            unread = await unread_uses(ctx, view, screen, coverage)
        own = language_of(symbol.path)
        # A source file that was not judged may be one that the index has not heard of yet.
        view.is_negative |= any(
            own and own.can_use(file.language) for file in unread.doubtful if file.language
        )
        paths = {use.path for use in found}
        shown_paths = {path: ctx.workspace.display(path) for path in filter(screen.admits, paths)}
        if not (is_all_shown := len(shown_paths) == len(paths)):
            found = [use for use in found if use.path in shown_paths]
        all_uses = [use for use in found if use.role not in _NO_USES]
        uses, note = _filtered(all_uses, args, ctx)
        left_out = len(all_uses) - len(uses)
        notes.append(note)
        if args.deep:
            uses, note = await _settle(inquiry, symbol, await _located(inquiry, uses))
            notes.append(note)
        counts = Counter(use.certainty for use in uses)
        if counts.keys() - {"exact"}:
            notes.append(", ".join(f"{counts[how]} {how}" for how in CERTAINTIES if counts[how]))
        page = slice(args.offset, args.offset + args.limit)
        located = await _located(inquiry, uses[page])
        generated = {shown_paths[p] for p in await view.generated_among(u.path for u in located)}
        uses[page] = [use._replace(path=shown_paths[use.path]) for use in located]
        texts = [use for use in found if use.role in _TEXT]
        strings = _by_file([use for use in texts if not use.is_prose], "code", shown_paths)
        prose = _by_file([use for use in texts if use.is_prose], "prose", shown_paths)
        notes += [_not_read(unread, strings, prose), unread.note]
        is_doubtful = strings or unread.doubtful or unread.hides_uses or not is_all_shown
        where = " in the code that was read" if is_doubtful else ""
        if left_out:
            where = " in the files that were asked for"
        text, shown, notes = page_of(
            uses,
            args.offset,
            args.limit,
            lambda use: _render(use, use.path in generated),
            empty=f"No references to {symbol.definition.qualified_name} were found{where}.",
            notes=[*notes, *await inquiry.notes(symbol.definition.name)],
        )
        locations = [_location(use) | generated_field(use.path in generated) for use in shown]
        data = {"locations": locations, "total": len(uses), "notes": notes}
        if left_out:
            data["left_out"] = left_out
        if coverage is not None:
            data["unread"] = as_data([*unread.files, *strings, *prose])
            # The counts would tell how often a protected file holds the word.
            if all(map(screen.admits, coverage.judged)):
                data["occurrences"] = await _occurrences(inquiry, found, coverage, unread)
        return ToolResult(text, data)


def _references(
    navigator: "Navigator", symbol: "Declaration", *, is_first_page: bool
) -> tuple[Symbol, JudgedUses, bool]:
    from kodine.index.navigation.navigator import symbol_of
    from kodine.index.navigation.references import judge_uses
    from kodine.index.resolver.support import support_of

    work = partial(judge_uses, navigator, symbol)
    account = navigator.paged(navigator.key(symbol), work, is_first_page=is_first_page)
    return symbol_of(symbol), account, support_of(symbol.unit).has_unnamed_uses(symbol)


def _filtered(uses: list[Reference], args: Arguments, ctx: Context) -> tuple[list[Reference], str]:
    """The uses that `path` and `tests` ask for, and a note that counts the others."""
    dropped = []
    if args.path:
        place = ctx.workspace.resolve(args.path)
        paths = {use.path for use in uses}
        below = {path for path in paths if (ctx.workspace.root / path).is_relative_to(place)}
        kept = [use for use in uses if use.path in below]
        dropped.append((len(uses) - len(kept), f"outside {ctx.workspace.display(place)}"))
        uses = kept
    if not args.tests:
        kept = [use for use in uses if not is_test_path(use.path)]
        dropped.append((len(uses) - len(kept), "in test files"))
        uses = kept
    counts = ", ".join(f"{count} {where}" for count, where in dropped if count)
    return uses, counts and f"Hits left out: {counts}."


async def _located(inquiry: Inquiry, uses: list[Reference]) -> list[Reference]:
    """With their columns and their code, which a language server has given already."""
    if inquiry.served or not uses:
        return uses

    from kodine.index.navigation.references import located

    return await inquiry.view.navigate(lambda navigator: located(navigator, uses))


def _by_file(
    found: list[Reference], content: Content, shown_paths: dict[str, str]
) -> list[UnreadFile]:
    hits: dict[str, list[tuple[int, str]]] = {}
    for use in found:
        hits.setdefault(use.path, []).append((use.line, use.name))
    return [UnreadFile(shown_paths[path], content, hits[path]) for path in hits]


def _not_read(unread: Unread, strings: list[UnreadFile], prose: list[UnreadFile]) -> str:
    """One note for all the text that holds the name, with the likeliest to use it first."""
    parts = [counted(unread.doubtful)] if unread.doubtful else []
    if strings:
        places = [f"{file.path}:{line}" for file in strings for line, _ in file.hits]
        parts.append(f"{len(places)} in strings, at {some(list(dict.fromkeys(places)), 3)}")
    if harmless := [*prose, *unread.harmless]:
        parts.append(f"as comments, prose or another language, {counted(harmless)}")
    return f"Occurrences not read as code: {'; '.join(parts)}." if parts else ""


async def _occurrences(
    inquiry: Inquiry, found: list[Reference], coverage: Coverage, unread: Unread
) -> dict[str, int]:
    name, others = coverage.name, coverage.others
    if coverage.is_local:
        elsewhere = await search_unread(
            inquiry.ctx, inquiry.view, inquiry.screen, [name], coverage.judged
        )
        others += sum(len(file.hits) for file in elsewhere.files)
    named = [use for use in found if use.name == name]
    in_text = sum(use.role in _TEXT for use in named)
    possible = sum(use.certainty == "possible" and use.role not in _TEXT for use in named)
    in_files = sum(word == name for file in unread.files for _, word in file.hits)
    return {
        "own": len(named) - in_text - possible,
        "possible": possible,
        "other": others,
        "text": in_text + in_files,
    }


async def _settle(
    inquiry: Inquiry, symbol: Symbol, uses: list[Reference]
) -> tuple[list[Reference], str]:
    """A second opinion can confirm a possible use. It is wrong too often to drop one."""
    from kodine.index.lsp import fallback

    servers = inquiry.ctx.servers.under(inquiry.ctx.config.settings.lsp)
    if not fallback.is_available(symbol.path, servers):
        return uses, "There is no second opinion for this language."
    doubtful = [use for use in uses if use.certainty == "possible"]
    if not doubtful:
        return uses, ""
    sites = [fallback.Site(use.path, use.line, use.column) for use in doubtful]
    seconds = inquiry.ctx.seconds_for(_DEEP_SECONDS)
    answers, source, failure = await fallback.consult(servers, sites, seconds)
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


def _render(use: Reference, is_generated: bool) -> str:
    within = f" in {use.within}" if use.within else ""
    labels = label(use.certainty) + GENERATED_LABEL * is_generated
    return f"{use.path}:{use.line}{labels}{within}: {use.code}"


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
