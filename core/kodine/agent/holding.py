"""Keeps a call from going ahead over a message of the user's that the model has not read."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

import anyio

from kodine.events import CallFinished, CallStarted, Event, ToolCall, ToolResult
from kodine.gate import Refused, decline, run_call
from kodine.tools.base import AnyTool, Context
from kodine.tools.forwarded_user import AnswerT, forwarded
from kodine.tools.user import User

HELD = (
    "Not run: the user has sent a message, which follows. Read it, and repeat this call only if "
    "it still fits."
)


async def run_unless_user_writes(tool: AnyTool, call: ToolCall, ctx: Context) -> ToolResult:
    """Runs a call, unless a message comes before it could change something or while it asks.

    A call that has begun its work is never cut off, since it might leave that half done.
    """
    if ctx.caller.inbox.messages and not tool.read_only:
        return await decline(Refused(call, HELD), ctx, tool.kind)
    watched = _WatchedCall(tool, call, ctx)
    with watched.scope:
        user = forwarded(ctx.user, watched.ask)
        return await run_call(tool, call, replace(ctx, user=user, emit=watched.emit))
    return ToolResult(HELD, is_error=True)


@dataclass
class _WatchedCall:
    """Stands between a call and its face, and cancels `scope` where the call must give way."""

    tool: AnyTool
    call: ToolCall
    ctx: Context
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    has_started: bool = False

    async def emit(self, event: Event) -> None:
        if event == CallStarted(self.call.id):
            # Judging and planning a call take time, in which a message may have come.
            if self.ctx.caller.inbox.messages and not self.tool.read_only:
                self.scope.cancel()
                await anyio.lowlevel.checkpoint()
            self.has_started = True
        elif isinstance(event, CallFinished) and self.scope.cancel_called:
            event = replace(event, result=ToolResult(HELD, is_error=True))
        await self.ctx.emit(event)

    async def ask(self, title: str, ask: Callable[[User], Awaitable[AnswerT]]) -> AnswerT:
        if self.has_started and self.tool.asks_midway:
            # This question is a sub-agent's, which watches its own calls, or another server's.
            return await ask(self.ctx.user)
        with self.ctx.caller.inbox.interrupting(self.scope):
            await anyio.lowlevel.checkpoint_if_cancelled()
            return await ask(self.ctx.user)
