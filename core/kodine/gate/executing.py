"""The second half of the gate: lock, check again, write, run and record."""

import time
from collections.abc import Sequence
from dataclasses import replace

import anyio

from kodine.errors import KodineError, UnansweredError
from kodine.events import CallStarted, Change, ToolResult
from kodine.gate.preparing import Prepared, Refused, check, describe_fault, prepare
from kodine.gate.recording import record
from kodine.gate.screening import screen, with_hooks
from kodine.gate.unapproved import why_unapproved
from kodine.permissions.explain import denial
from kodine.permissions.grants import READ_ONLY_COMMANDS
from kodine.permissions.keys import TOOLS_BY_KEY
from kodine.tools.base import Context
from kodine.tools.refactor.base import RefactoringTool
from kodine.tools.refactor.breakage import what_broke
from kodine.tools.user import Answer, Refusal
from kodine.workspace.jobs import Job
from kodine.workspace.journal.records import Note
from kodine.workspace.journal.review import read_now
from kodine.workspace.journal.undo import write_undo
from kodine.workspace.text import one_line, shorten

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
    # A caller that can put a hook's question to the user has screened the call already.
    screened = await screen(prepared, ctx)
    if isinstance(screened, Refused):
        return refuse(screened, ctx)
    prepared = screened
    call, ruling = prepared.call, prepared.decision.deciding
    if answer is None and prepared.needs_approval:
        answer = UnansweredError("nobody was asked")
    if isinstance(answer, UnansweredError):
        return refuse(
            Refused(call, why_unapproved(prepared, answer, ctx), ruling), ctx, "unanswered"
        )
    if isinstance(answer, Refusal):
        text = f"The user refused this call, so nothing was done. They said: {answer.reason}"
        return refuse(Refused(call, text, ruling), ctx, "refused")
    if answer == "no":
        return refuse(Refused(call, _SAID_NO, ruling), ctx, "refused")
    if prepared.tool.kind in ("execute", "fetch") or prepared.tool.asks_midway:
        record(call, "running", ruling, ctx)
    started = time.monotonic()
    result = ToolResult("Cancelled.", is_error=True)
    ctx = ctx.at(prepared.workspace.root)
    try:
        with ctx.wording():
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
    run = ctx.caller.run.for_one_call()
    if prepared.tool.key == "bash":
        return await with_hooks(prepared, await _run_command(prepared, ctx), run, ctx)
    plan, settings = prepared.plan, ctx.config.settings.changes
    notes: list[Note] = []
    if paths := {change.path for change in plan.changes}:
        async with ctx.locks.holding(paths):
            if not all([await _is_as_planned(c, plan.is_undo, ctx) for c in plan.changes]):
                if answer:
                    raise KodineError(STALE)
                # Nobody was shown the first plan, so a new one can take its place.
                again = await prepare(prepared.tool, prepared.call, ctx)
                if isinstance(again, Refused):
                    raise KodineError(again.text)
                plan = again.plan
                if again.needs_approval or any(c.path not in paths for c in plan.changes):
                    raise KodineError(STALE)
            try:
                if plan.is_undo:
                    # What an undo writes must not be taken for the work of a slow command.
                    await ctx.recorder.stop_following(run)
                    await write_undo(ctx.journal, plan.changes, ctx.files, ctx.workspace, settings)
                elif plan.changes:
                    notes = await ctx.recorder.write(ctx.files, plan.changes, run, settings)
            finally:
                ctx.checkouts.note_written(paths)
            for change in plan.changes:
                ctx.caller.wrote(change)
    result = await plan.run()
    if not plan.changes:
        return await with_hooks(prepared, result, run, ctx)
    result = replace(result, changes=plan.changes)
    # An isolated sub-agent's patch passes here too, but its edits were formatted as it made them.
    is_edit = prepared.tool.name in TOOLS_BY_KEY["edit"] and not plan.is_undo
    if is_edit and ctx.config.settings.formatter:
        from kodine.gate.formatters.running import with_formatting

        result = await with_formatting(result, run, ctx)
    result = await with_hooks(prepared, result, run, ctx)
    needs = (ruling.need for ruling in prepared.decision.rulings)
    readable = {need.absolute for need in needs if need.key == "read" and need.absolute}
    broken = await what_broke(result.changes, readable, ctx.at(plan.changes[0].path))
    text = "\n".join(filter(None, (result.text, broken)))
    return _with_notes(replace(result, text=text), notes)


async def _is_as_planned(change: Change, is_undo: bool, ctx: Context) -> bool:
    now = await (read_now(change.path, ctx.files) if is_undo else ctx.files.read(change.path))
    return now == change.before


async def _run_command(prepared: Prepared, ctx: Context) -> ToolResult:
    subject = f"`{shorten(one_line(prepared.plan.title), 60)}`"
    targets = _places_of_work(prepared, ctx)
    run, settings = ctx.caller.run, ctx.config.settings.changes
    slow_job: Job | None = None
    async with ctx.recorder.command(subject, targets, run, settings, lambda: slow_job) as notes:
        result = await prepared.plan.run()
        jobs = ctx.jobs.owned_by(ctx.caller.id)
        job = next((job for job in jobs if job.id == result.data.get("job")), None)
        if job and job.is_slow_command:
            slow_job = job
        elif job:
            text = f"{subject} went on as a job. What it changes after its call is not recorded."
            notes.append(Note("gap", text))
    return _with_notes(result, notes)


def _places_of_work(prepared: Prepared, ctx: Context) -> list[str]:
    """The folder that a command starts in, those that it may enter, and the paths it writes."""
    needs = [ruling.need for ruling in prepared.decision.rulings]
    moves = any({"cd", "pushd", "-C"} & set(need.words[:2]) for need in needs)
    places = [ctx.workspace.resolve(getattr(prepared.args, "working_dir", ".")).as_posix()]
    for need in needs:
        if need.absolute and (need.key == "edit" or (moves and need.absolute.endswith("/"))):
            places.append(need.absolute)
    return places


def _with_notes(result: ToolResult, notes: Sequence[Note]) -> ToolResult:
    """Adds what the change journal could not record."""
    lines = [f"[{note.text}]" for note in notes if note.kind != "git"]
    return replace(result, text="\n".join([result.text, *lines]))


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
    request = prepared.request(ctx)
    grants = request.grants
    if answer == "conversation":
        ctx.caller.granted.update(grants)
    elif answer == "project" and grants:
        await anyio.to_thread.run_sync(ctx.caller.kept.add, grants)
    elif answer == "read_only" and request.only_reads:
        await anyio.to_thread.run_sync(ctx.caller.kept.add, [READ_ONLY_COMMANDS])
