"""One call from start to finish, for callers that can wait while the user is asked."""

from contextlib import AsyncExitStack
from dataclasses import replace

import anyio

from kodine.errors import UnansweredError
from kodine.events import CallAnnounced, CallFinished, ToolCall, ToolKind, ToolResult
from kodine.gate.executing import execute, refuse
from kodine.gate.preparing import Prepared, Refused, prepare
from kodine.gate.recording import record
from kodine.gate.screening import screen
from kodine.tools.base import AnyTool, Context
from kodine.tools.user import Answer, FormFiller


async def run_call(tool: AnyTool, call: ToolCall, ctx: Context) -> ToolResult:
    ctx = replace(ctx, call_id=call.id)
    prepared = await prepare(tool, call, ctx)
    result = ToolResult("Cancelled.", is_error=True)

    async def report_end() -> None:
        with anyio.CancelScope(shield=True):
            await ctx.emit(CallFinished(call.id, result))

    async with AsyncExitStack() as turn:
        if isinstance(prepared, Prepared) and prepared.needs_approval and prepared.plan.changes:
            # Approving one edit would make a second question about that file stale, so it waits.
            for path in sorted({change.path for change in prepared.plan.changes}):
                await turn.enter_async_context(ctx.caller.asking_about[path])
            prepared = await prepare(tool, call, ctx)
        prepared = await screen(prepared, ctx)
        if isinstance(prepared, Refused):
            return await decline(prepared, ctx, tool.kind)
        await ctx.emit(prepared.announcement(ctx))
        turn.push_async_callback(report_end)
        result = await execute(prepared, await _ask(prepared, ctx), ctx)
    return result


async def decline(refused: Refused, ctx: Context, kind: ToolKind = "other") -> ToolResult:
    """Reports a call that does not run."""
    result = refuse(refused, ctx)
    with anyio.CancelScope(shield=True):
        await ctx.emit(CallAnnounced(refused.call, ctx.origin, refused.call.name, kind))
        await ctx.emit(CallFinished(refused.call.id, result))
    return result


async def _ask(prepared: Prepared, ctx: Context) -> Answer | UnansweredError | None:
    if not prepared.needs_approval:
        return None
    call, ruling = prepared.call, prepared.decision.deciding
    if ctx.user.takes_questions or isinstance(ctx.user, FormFiller):
        record(call, "asking", ruling, ctx)
    try:
        return await ctx.user.approve(prepared.request(ctx))
    except UnansweredError as error:
        return error
    except anyio.get_cancelled_exc_class():
        refuse(Refused(call, "Cancelled.", ruling), ctx, "cancelled")
        raise
