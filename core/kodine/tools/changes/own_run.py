"""The changes that a caller may review and undo: its own."""

from kodine.tools.base import Context
from kodine.workspace.journal.review import Review


def why_no_own_run(ctx: Context) -> str | None:
    if ctx.caller.run.owner:
        return None
    return "this client cannot be told from others, so add ?client=A_SECRET_NAME to its URL"


async def own_review(ctx: Context, untried: bool = False) -> Review:
    """The caller's latest run that changed anything."""
    owner = ctx.caller.run.owner
    return await Review.of(ctx.journal, None, owner, untried) if owner else Review(None)
