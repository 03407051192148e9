"""The user's own call of a sub-agent, by a mention or a command."""

import uuid
from dataclasses import replace

import anyio

from kodine.agent.delegation import Assignment, Report, delegate
from kodine.agent.naming import as_title
from kodine.agent.runtime import Runtime
from kodine.events import CallAnnounced, CallFinished, ToolCall, ToolResult
from kodine.providers.messages import UserMessage
from kodine.tools.base import Context


async def call_sub_agent(
    runtime: Runtime, agent: str, message: UserMessage, model: str | None, ctx: Context
) -> Report:
    """Runs the sub-agent and shows it as a task call. No task rule stands in the way."""
    call = ToolCall(f"mention_{uuid.uuid4().hex[:12]}", "task", {"subagent_type": agent})
    work = Assignment(agent, as_title(message.text), message, model)
    result = ToolResult("Cancelled.", is_error=True)
    await ctx.emit(CallAnnounced(call, ctx.origin, f"{agent}: {work.title}", "think"))
    try:
        report = await delegate(runtime, work, replace(ctx, call_id=call.id))
        result = ToolResult(f"[task_id: {report.conversation}]", is_error=report.has_failed)
    finally:
        with anyio.CancelScope(shield=True):
            await ctx.emit(CallFinished(call.id, result))
    return report
