"""The second half of the gate: lock, check again, write, run and record."""

import time
from dataclasses import replace

import anyio

from kodine.errors import KodineError, UnansweredError
from kodine.events import CallStarted, ToolResult
from kodine.gate.preparing import Prepared, Refused, check, describe_fault, prepare
from kodine.gate.recording import record
from kodine.permissions.explain import denial, reasons_for, setting_that_allows
from kodine.storage import config_home
from kodine.tools.base import Context
from kodine.tools.refactor.base import RefactoringTool
from kodine.tools.refactor.breakage import what_broke
from kodine.tools.user import Answer
from kodine.workspace.files import write_all
from kodine.workspace.journal.commands import watching_command

STALE = (
    "Nothing was done: the file or the rules changed after this call was prepared. "
    "Read the file again, then repeat the call."
)
_SAID_NO = "The user refused this call, so nothing was done. Do not repeat it; ask what they want."


def refuse(refused: Refused, ctx: Context, decision: str = "") -> ToolResult:
    result = ToolResult(refused.text, is_error=True)
    decision = decision or ("deny" if refused.ruling else "invalid")
    record(refused.call, decision, refused.ruling, ctx, result)
    return result


async def execute(
    prepared: Prepared, answer: Answer | UnansweredError | None, ctx: Context
) -> ToolResult:
    """`answer` is None where no approval was needed."""
    call, ruling = prepared.call, prepared.decision.deciding
    if answer is None and prepared.needs_approval:
        answer = UnansweredError("nobody was asked")
    if isinstance(answer, UnansweredError):
        return refuse(Refused(call, _unanswered(prepared, answer), ruling), ctx, "unanswered")
    if answer == "no":
        return refuse(Refused(call, _SAID_NO, ruling), ctx, "refused")
    if prepared.tool.kind in ("execute", "fetch") or prepared.tool.asks_midway:
        record(call, "running", ruling, ctx)
    started = time.monotonic()
    result = ToolResult("Cancelled.", is_error=True)
    ctx = ctx.at(prepared.workspace.root)
    try:
        with ctx.workspace.displaying():
            result = await _run(prepared, answer, ctx)
    except KodineError as error:
        result = ToolResult(str(error), is_error=True)
    except Exception as error:
        result = ToolResult(describe_fault(call, error), is_error=True)
    finally:
        seconds = time.monotonic() - started
        record(call, "approved" if answer else "allow", ruling, ctx, result, seconds)
    return result


async def _run(prepared: Prepared, answer: Answer | None, ctx: Context) -> ToolResult:
    if answer:
        ctx = await ctx.refreshed()
        await _check_again(prepared, ctx)
        await _keep(prepared, answer, ctx)
    await ctx.emit(CallStarted(prepared.call.id))
    plan, run, kept = prepared.plan, ctx.caller.run, ctx.config.settings.changes.keep_runs
    if prepared.tool.key == "bash":
        async with watching_command(ctx.journal, run, kept):
            return await plan.run()
    if paths := {change.path for change in plan.changes}:
        async with ctx.locks.holding(paths):
            if not all([await ctx.files.read(c.path) == c.before for c in plan.changes]):
                if answer:
                    raise KodineError(STALE)
                # Nobody was shown the first plan, so a new one can take its place.
                again = await prepare(prepared.tool, prepared.call, ctx)
                if isinstance(again, Refused):
                    raise KodineError(again.text)
                plan = again.plan
                if again.needs_approval or any(c.path not in paths for c in plan.changes):
                    raise KodineError(STALE)
            if plan.is_undo:
                await ctx.journal.set_aside(plan.changes, kept)
            try:
                async with ctx.journal.recording(run, () if plan.is_undo else plan.changes, kept):
                    await write_all(ctx.files, plan.changes)
            finally:
                ctx.checkouts.note_written(paths)
            for change in plan.changes:
                ctx.caller.wrote(change)
    result = await plan.run()
    if not plan.changes:
        return result
    needs = (ruling.need for ruling in prepared.decision.rulings)
    readable = {need.absolute for need in needs if need.key == "read" and need.absolute}
    broken = await what_broke(plan.changes, readable, ctx.at(plan.changes[0].path))
    text = "\n".join(filter(None, (result.text, broken)))
    return replace(result, text=text, changes=plan.changes)


async def _check_again(prepared: Prepared, ctx: Context) -> None:
    decision = await check(prepared.tool, prepared.args, ctx)
    if decision.action == "deny":
        raise KodineError(denial(decision.deciding))
    if not set(decision.questions) <= set(prepared.decision.questions):
        raise KodineError(STALE)
    if isinstance(prepared.tool, RefactoringTool) and prepared.plan.changes:
        # While the user decided, a use may have appeared in a file that the plan leaves alone.
        plan = await prepared.tool.plan(prepared.args, ctx)
        if plan.changes != prepared.plan.changes:
            raise KodineError(STALE)


async def _keep(prepared: Prepared, answer: Answer, ctx: Context) -> None:
    grants = prepared.request(ctx).grants
    if answer == "conversation":
        ctx.caller.granted.update(grants)
    elif answer == "project" and grants:
        await anyio.to_thread.run_sync(ctx.caller.kept.add, grants)


def _unanswered(prepared: Prepared, error: UnansweredError) -> str:
    questions = prepared.decision.questions[:5]
    user_file = str(config_home() / "kodine.json")
    reasons = reasons_for(questions)
    settings = dict.fromkeys(setting_that_allows(ruling, user_file) for ruling in questions)
    return (
        f"Nothing was done: this call needs approval, and {error}. "
        f"What asks: {'; '.join(reasons)}. To allow it, the user can {', and '.join(settings)}."
    )
