"""Runs a command line that the user typed, and puts its output into the conversation."""

import uuid
from collections.abc import Sequence
from dataclasses import replace

from kodine.agent.history import INTERRUPTED, History
from kodine.agent.job_news import follow_job
from kodine.agent.store import now
from kodine.errors import UnansweredError
from kodine.events import ToolCall, ToolResult
from kodine.gate import run_call
from kodine.providers.messages import UserMessage
from kodine.tools.base import Context
from kodine.tools.shell.run_command import RunCommand
from kodine.tools.user import Answer, ApprovalRequest, Question
from kodine.workspace.text import fenced, scrub


class _Author:
    """The user who typed the line, which answers any question about running it."""

    takes_questions = False

    async def approve(self, request: ApprovalRequest) -> Answer:
        return "once"

    async def answer(self, call_id: str, questions: Sequence[Question]) -> list[list[str]]:
        raise UnansweredError("a command asks no questions")


async def run_user_command(line: str, history: History, ctx: Context) -> ToolResult:
    """It passes the gate, so that a deny holds and its changes can be undone."""
    call = ToolCall(f"shell_{uuid.uuid4().hex[:12]}", RunCommand.name, {"command": line})
    result = ToolResult(INTERRUPTED, is_error=True)
    began = now()
    try:
        result = await run_call(RunCommand(), call, replace(ctx, user=_Author()))
        follow_job(result, ctx)
    finally:
        shown = fenced(f"$ {line}\n{result.text}")
        message = UserMessage(scrub(f"I ran this command myself:\n{shown}"))
        await history.add_prompt(message, f"!{line}", ctx.caller.run, began)
    return result
