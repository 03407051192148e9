"""The slash commands that Kodine answers itself, without a turn of the model."""

from typing import TYPE_CHECKING

from kodine.agent.commands import Invocation
from kodine.agent.compaction import compact
from kodine.agent.history import History
from kodine.agent.loop import Outcome
from kodine.agent.review import show_run, undo_run
from kodine.events import TextDelta

if TYPE_CHECKING:
    from kodine.agent.session import Session


async def run_built_in(invoked: Invocation, session: "Session", history: History) -> Outcome:
    """Carries out a built-in command, and shows its answer as the agent's reply."""
    if invoked.name == "compact":
        ctx = await session.situation()
        models, settings = session.runtime.models, ctx.config.settings
        window = await models.context_window(settings, await session.model())
        has_shrunk = await compact(session.runtime, history, ctx, window)
        text = "The conversation is compacted." if has_shrunk else "There is nothing to compact."
    elif invoked.name == "undo":
        text = await undo_run(invoked.arguments, history, await session.ctx.refreshed())
    else:
        text = await show_run(invoked.arguments, session.ctx)
    await session.ctx.emit(TextDelta(text))
    return Outcome("done", text)
