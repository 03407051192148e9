"""The slash commands that Kodine answers itself, without a turn of the model."""

from typing import TYPE_CHECKING

import anyio

from kodine.agent.commands import Invocation
from kodine.agent.compaction import compact
from kodine.agent.context_usage import describe_context
from kodine.agent.effort import show_or_set_effort
from kodine.agent.exporting import export
from kodine.agent.history import History
from kodine.agent.review import show_run, undo_run
from kodine.agent.rewind.commands import fork, rewind
from kodine.agent.turn_values import Outcome
from kodine.events import TextDelta

if TYPE_CHECKING:
    from kodine.agent.session import Session


async def run_built_in(invoked: Invocation, session: "Session", history: History) -> Outcome:
    """Carries out a built-in command, and shows its answer as the agent's reply."""
    # A cancel must not hide from the user that the conversation has moved.
    with anyio.CancelScope(shield=invoked.name in ("rewind", "fork")):
        if invoked.name == "rewind":
            outcome = await rewind(invoked.arguments, session, history)
        elif invoked.name == "fork":
            outcome = await fork(invoked.arguments, session, history)
        elif invoked.name == "compact":
            outcome = await _compact(invoked, session, history)
        else:
            outcome = Outcome("done", await _answer(invoked, session, history))
        await session.ctx.emit(TextDelta(outcome.text))
    return outcome


async def _answer(invoked: Invocation, session: "Session", history: History) -> str:
    match invoked.name:
        case "undo":
            return await undo_run(invoked.arguments, history, await session.ctx.refreshed())
        case "context":
            return await describe_context(session.runtime, history, await session.situation())
        case "effort":
            return await show_or_set_effort(invoked.arguments, session)
        case "export":
            conversation = await session.runtime.store.get(session.id)
            return await export(invoked.arguments, conversation, history.entries, session.ctx)
        case _:
            return await show_run(invoked.arguments, session.ctx)


async def _compact(invoked: Invocation, session: "Session", history: History) -> Outcome:
    ctx = await session.situation()
    models, settings = session.runtime.models, ctx.config.settings
    window = await models.context_window(settings, await session.model())
    compacted = await compact(session.runtime, history, ctx, window, focus=invoked.arguments)
    return Outcome("error" if compacted.status == "failed" else "done", compacted.text)
