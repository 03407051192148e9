"""list_changes: the files that the caller's run has changed."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ChangedFile, ToolResult
from kodine.permissions.rules import Need
from kodine.tools.access import Screen
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.changes.own_run import own_review, why_no_own_run
from kodine.tools.paging import Limit, Offset, paginate
from kodine.workspace.journal.review import first_steps, row_of, texts_of
from kodine.workspace.system import pathnames

_MAX_DIFF_CHARACTERS = 20_000


class Arguments(Shape):
    diff: bool = Field(False, description="Add the diffs.")
    limit: Limit = 100
    offset: Offset = 0


class Changes(Shape):
    files: list[ChangedFile]
    total: int
    notes: list[str] = Field(default_factory=list)
    """What the run did that is not recorded, or that undo leaves."""


class ListChanges(Tool[Arguments]):
    name = "list_changes"
    key = "read"
    kind = "read"
    read_only = True
    description = "List the files that you have changed."
    arguments = Arguments
    output = Changes

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return [Need(self.key, "*", self.names, reach="any file", grant="*")]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        if why := why_no_own_run(ctx):
            raise ToolError(f"There is no list: {why}.")
        return Plan("List changed files", partial(self._list, args, ctx))

    async def _list(self, args: Arguments, ctx: Context) -> ToolResult:
        screen = Screen(ctx, self, ctx.workspace.root)

        def shown(file: ChangedFile) -> ChangedFile:
            if not (
                args.diff and screen.admits(pathnames.normpath(ctx.workspace.folder / file.path))
            ):
                return replace(file, diff="")
            cut = "\n[diff cut]" * (len(file.diff) > _MAX_DIFF_CHARACTERS)
            return replace(file, diff=file.diff[:_MAX_DIFF_CHARACTERS] + cut)

        review = await own_review(ctx)
        changed, notes = await first_steps(review.steps, ctx.files), texts_of(review.notes)
        # Only the files of this page are diffed.
        rows = {
            first: shown(await row_of(ctx.journal, first, ctx.files, ctx.workspace))
            for first in changed[args.offset : args.offset + args.limit]
        }
        page = paginate(
            changed,
            args.offset,
            args.limit,
            lambda first: f"{rows[first]}\n{rows[first].diff}".rstrip(),
            empty="No changes of yours are recorded." if notes else "You have changed no files.",
            notes=[screen.note(), *notes],
        )
        files = [asdict(rows[first]) for first in page.hits]
        return ToolResult(page.text, {"files": files, "total": len(changed), "notes": notes})
