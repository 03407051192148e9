"""Runs the PreToolUse and PostToolUse hooks of a call."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kodine.errors import ToolError
from kodine.events import Change, ToolResult
from kodine.gate.hooks.answers import Verdict
from kodine.gate.hooks.running import Firing, hooks_for, run_hooks
from kodine.gate.hooks.tool_events import firings_for
from kodine.gate.preparing import HookRule, Prepared, Refused
from kodine.gate.rewrites import record_rewrites, with_rewrites
from kodine.permissions.rules import Decision, Ruling
from kodine.tools.base import Context
from kodine.workspace.caller import Run
from kodine.workspace.files import Disk
from kodine.workspace.text import one_line, shorten


async def before_call(prepared: Prepared, ctx: Context, earlier: str) -> Prepared | Refused:
    """The call with its PreToolUse hooks' questions among its rulings, or else their refusal."""
    if earlier:
        verdict = Verdict.parse(earlier)
    elif ctx.caller.halted:
        verdict = Verdict(blocks=[ctx.caller.halted])
    else:
        verdict = await run_hooks(_firings("PreToolUse", prepared, None, ctx), ctx)
        _note_halt(verdict, ctx)
    need = prepared.decision.deciding.need
    if refusals := verdict.blocks or verdict.halts:
        lines = [f"Denied by the {text}" for text in refusals]
        lines += ["Nothing was done. Do not work around the hook.", *_remarks(verdict, ctx)]
        rule = HookRule(need.key, shorten(one_line(refusals[0]), 300), "deny", "hooks")
        return Refused(prepared.call, "\n".join(lines), Ruling(need, rule))
    questions = (Ruling(need, HookRule(need.key, why, "ask", "hooks")) for why in verdict.asks)
    decision = Decision((*questions, *prepared.decision.rulings))
    return replace(prepared, decision=decision, screening=verdict)


async def after_call(prepared: Prepared, result: ToolResult, run: Run, ctx: Context) -> ToolResult:
    """Runs the PostToolUse hooks of a call that succeeded, and adds what all its hooks said."""
    verdict = Verdict()
    verdict.add(prepared.screening or Verdict())
    # A hook that formats files would change what an undo has just restored.
    is_due = not (result.is_error or prepared.plan.is_undo)
    if is_due and (firings := _firings("PostToolUse", prepared, result, ctx)):
        if result.changes:
            result, said = await _run_recorded(firings, result, run, ctx)
        else:
            said = await run_hooks(firings, ctx)
        _note_halt(said, ctx)
        verdict.add(said)
    objections = [
        f"The call has run. Feedback from the {t}" for t in verdict.blocks + verdict.halts
    ]
    lines = [*objections, *_remarks(verdict, ctx)]
    return replace(result, text="\n".join([result.text, *lines])) if lines else result


async def _run_recorded(
    firings: list[Firing], result: ToolResult, run: Run, ctx: Context
) -> tuple[ToolResult, Verdict]:
    """Runs hooks after an edit. What they change becomes part of that edit."""
    paths = [change.path for change in result.changes]
    async with ctx.recorder.command("A hook", (), run, ctx.config.settings.changes) as notes:
        before = await _on_disk(paths)
        verdict = await run_hooks(firings, ctx)
        after = await _on_disk(paths)
        rewrites = [
            Change(path, before[path], now)
            for path, now in after.items()
            if before.get(path, now) != now
        ]
        await record_rewrites(rewrites, run, ctx)
    verdict.failures += (note.text for note in notes if note.kind != "git")
    return with_rewrites(result, [("A hook", change) for change in rewrites], ctx), verdict


async def _on_disk(paths: list[Path]) -> dict[Path, bytes | None]:
    contents = {}
    for path in paths:
        with suppress(ToolError):
            contents[path] = await Disk().read(path)
    return contents


def _firings(
    event: str, prepared: Prepared, result: ToolResult | None, ctx: Context
) -> list[Firing]:
    hooks = hooks_for(event, ctx)
    # The question about a repeated call passes the gate too, but it is no tool.
    if not hooks or prepared.tool.key == "doom_loop":
        return []
    return firings_for(hooks, prepared, result, ctx)


def _note_halt(verdict: Verdict, ctx: Context) -> None:
    """Only Kodine's own agent can be stopped. Another client gets the reason in the result."""
    if verdict.halts and ctx.origin.conversation:
        ctx.caller.halted = verdict.halts[0]


def _remarks(verdict: Verdict, ctx: Context) -> list[str]:
    # Outside a conversation, the result is the only way to the user.
    for_user = [] if ctx.origin.conversation else verdict.messages
    context = [f"Context from a hook: {text}" for text in verdict.context]
    return [*context, *(f"[{text}]" for text in (*verdict.failures, *for_user))]
