"""The changes that a caller may review and undo: its own."""

from kodine.tools.base import Context
from kodine.workspace.journal.store import Step


def why_no_own_run(ctx: Context) -> str | None:
    if ctx.caller.run.owner:
        return None
    return "this client cannot be told from others, so add ?client=A_SECRET_NAME to its URL"


async def own_steps(ctx: Context) -> list[Step]:
    """Those of the caller's latest run that changed anything."""
    owner = ctx.caller.run.owner
    run = await ctx.journal.find(None, owner) if owner else None
    return await ctx.journal.steps(run) if run else []
