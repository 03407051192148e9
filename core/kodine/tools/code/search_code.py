"""search_code: the definitions that a question or a bug report is about, with their source."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.index.lookup import is_test_path
from kodine.permissions.rules import Need
from kodine.tools.access import Screen, project_needs, search_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.code.progress import ask_index
from kodine.tools.code.search_report import Matches, report_results
from kodine.tools.files.missing import not_found_in_project
from kodine.tools.paging import Limit
from kodine.workspace.recipient import mention, with_mentions
from kodine.workspace.text import scrub, shorten

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.retrieval.results import Results
    from kodine.index.view import View

_MAX_QUERY_CHARACTERS = 100_000
_SCOPE = (
    "Ignored files, lock files, translations and large data files are not searched here; "
    "search_files reaches them."
)
_UNRESOLVED = (
    "The index is unfinished, so callers may be missing and the order may change. "
    "Ask again, or run `kodine index`."
)


class Arguments(Shape):
    query: str = Field(description="Words, a question or a whole bug report.")
    path: str | None = Field(None, description="Only below this.")
    limit: Limit = 10
    size: int = Field(6000, ge=500, le=100_000, description="Most characters.")


class SearchCode(Tool[Arguments]):
    name = "search_code"
    key = "lsp"
    kind = "search"
    read_only = True
    description = (
        "Semantic search of the codebase and docs. Start here if you lack a name. Gives the best "
        "definitions, with source."
    )
    arguments = Arguments
    output = Matches

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        own = search_needs(ctx, self, args.path) if args.path else []
        return [*project_needs(ctx, self), *own]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        if len(args.query) > _MAX_QUERY_CHARACTERS:
            raise ToolError(
                f"A query cannot exceed {_MAX_QUERY_CHARACTERS:,} characters. "
                "Send the description and the end of the log."
            )
        if not any(map(str.isalnum, args.query)):
            raise ToolError(
                f"The query has no words. Use {mention('search_files')} for punctuation."
            )
        searched = await _searched_path(args, ctx)

        async def answer(view: "View") -> ToolResult:
            return await _search(args, ctx, view, Screen(ctx, self, searched), searched)

        title = f"Search code for {shorten(' '.join(scrub(args.query).split()), 80)}"
        return Plan(title, lambda: ask_index(ctx, answer))


async def _searched_path(args: Arguments, ctx: Context) -> Path:
    if not args.path:
        return ctx.workspace.root
    searched = ctx.workspace.resolve(args.path)
    if not os.path.exists(searched):
        if "*" in args.path:
            raise ToolError("`path` takes a folder or a file, and no glob.")
        raise await not_found_in_project(ctx, searched)
    if not searched.is_relative_to(ctx.workspace.root):
        raise ToolError(
            f"{ctx.workspace.display(searched)} is outside the project, and so is not indexed. "
            f"Use {mention('search_files')} there."
        )
    return searched


async def _search(
    args: Arguments, ctx: Context, view: "View", screen: Screen, searched: Path
) -> ToolResult:
    workspace = ctx.workspace
    prefix = _prefix(ctx, searched)

    def is_below(path: str) -> bool:
        return f"{path}/".startswith(prefix)

    corpus = await view.corpus(is_urgent=lambda path: is_below(path) and not is_test_path(path))

    def search(navigator: "Navigator") -> "Results":
        from kodine.index.retrieval.query import parse_query
        from kodine.index.retrieval.results import find_results
        from kodine.index.retrieval.search import SearchScope

        # The note on protected files must not depend on whether one of them matches.
        screen.survey(corpus.sizes, is_below)
        preferred = _prefix(ctx, workspace.folder)
        scope = SearchScope(is_below, screen.admits, preferred, ctx.index.limits.optional)
        return find_results(parse_query(scrub(args.query)), corpus, navigator, scope, args.limit)

    results = await view.navigate(search)
    view.is_negative = not results.best
    shown = {result.symbol.path for result in results.best}

    def is_worth_naming(path: str) -> bool:
        """A file with syntax errors has all its words searched, so it matters only as a result."""
        is_relevant = path in shown or path not in corpus.sizes
        return is_relevant and is_below(path) and screen.admits(path)

    notes = [
        with_mentions(_SCOPE) if results.absent_words or not results.best else "",
        "" if results.is_resolved else _UNRESOLVED,
        *await view.notes(is_worth_naming),
        screen.note(),
        workspace.unsearched_note,
    ]
    generated = await view.generated_among(shown)
    return report_results(workspace, results, generated, args.size, notes)


def _prefix(ctx: Context, folder: Path) -> str:
    """What the index's paths below a folder start with."""
    return "" if folder == ctx.workspace.root else f"{ctx.workspace.relative(folder)}/"
