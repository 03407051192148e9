"""Runs the hooks of a conversation: at its start, at each prompt, and at the end of a turn."""

from dataclasses import dataclass, replace
from typing import Any

from kodine.agent.history import History
from kodine.agent.records import Entry
from kodine.events import Notice
from kodine.gate.hooks.answers import Verdict
from kodine.gate.hooks.running import Firing, hooks_for, run_hooks
from kodine.providers.messages import UserMessage
from kodine.tools.base import Context

MOST_STOP_BLOCKS = 8


@dataclass(frozen=True)
class PromptVerdict:
    """What the hooks said about a prompt."""

    refusal: str = ""
    context: str = ""

    def added_to(self, message: UserMessage) -> UserMessage:
        if not self.context:
            return message
        return replace(message, text=f"{message.text}\n\n{self.context}")


class SessionHooks:
    """The SessionStart and UserPromptSubmit hooks of one open conversation."""

    def __init__(self) -> None:
        self._has_started = False
        self._unsent: list[str] = []
        self._run_key = ""

    async def on_prompt(self, text: str, is_first: bool, ctx: Context) -> PromptVerdict:
        """Runs the SessionStart hooks if they have not run, then the prompt's own."""
        if ctx.caller.run.key != self._run_key:
            # A turn that was cancelled may have left a hook's order to stop behind.
            self._run_key, ctx.caller.halted = ctx.caller.run.key, ""
        if not self._has_started and hooks_for("SessionStart", ctx):
            started = await _session_start("startup" if is_first else "resume", ctx)
            if started.halts:
                return await _refusal(started.halts, ctx)
            self._unsent = started.context
        self._has_started = True
        firings = [Firing(hook, {"prompt": text}) for hook in hooks_for("UserPromptSubmit", ctx)]
        verdict = await run_hooks(firings, ctx)
        if refusals := verdict.blocks or verdict.halts:
            return await _refusal(refusals, ctx)
        context, self._unsent = self._unsent + verdict.context, []
        return PromptVerdict(context=_as_context(context))


class TurnHooks:
    """Lets hooks end one turn early, or keep it from ending."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._blocks = 0

    async def must_stop(self, ctx: Context) -> bool:
        """Whether a tool's hook has answered `"continue": false`."""
        why, ctx.caller.halted = ctx.caller.halted, ""
        if why:
            await ctx.emit(Notice(f"The turn was stopped by the {why}"))
        return bool(why)

    async def sends_back(self, answer: str, ctx: Context) -> bool:
        """Whether a Stop hook wants more work. Its reason is then the next message."""
        verdict = await self._run_stop_hooks(answer, ctx)
        for why in verdict.halts:
            await ctx.emit(Notice(f"The turn was stopped by the {why}"))
        if verdict.halts or not (verdict.blocks or verdict.context):
            return False
        feedback = [f"Feedback from the {why}" for why in verdict.blocks]
        text = "\n".join([*feedback, _as_context(verdict.context)]).strip()
        if self._blocks == MOST_STOP_BLOCKS:
            limit = f"Hooks sent the agent back {MOST_STOP_BLOCKS} times, so the turn ends here."
            await ctx.emit(Notice(f"{limit} {text}"))
            return False
        self._blocks += 1
        await ctx.emit(Notice(text))
        await self._history.add(Entry(UserMessage(text)))
        return True

    async def _run_stop_hooks(self, answer: str, ctx: Context) -> Verdict:
        hooks = hooks_for("Stop", ctx)
        fields: dict[str, Any] = {
            "stop_hook_active": self._blocks > 0,
            "last_assistant_message": answer,
        }
        if ctx.origin.depth:
            # A sub-agent's end is not the turn's, so only its own Stop hooks apply.
            hooks = [hook for hook in hooks if hook.agent]
            hooks += (
                h for h in hooks_for("SubagentStop", ctx) if h.matches(ctx.origin.agent or "")
            )
            fields["hook_event_name"] = "SubagentStop"
        if not hooks:
            return Verdict()
        # Such hooks often format the project, and an undo of the turn must cover that.
        async with ctx.recorder.command("A hook", (), ctx.caller.run, ctx.config.settings.changes):
            return await run_hooks([Firing(hook, fields) for hook in hooks], ctx)


async def after_compaction(history: History, ctx: Context) -> None:
    """Lets the SessionStart hooks put back what a summary may have lost."""
    if not ctx.origin.depth and (context := (await _session_start("compact", ctx)).context):
        await history.add(Entry(UserMessage(_as_context(context))))


async def _session_start(source: str, ctx: Context) -> Verdict:
    fields = {"source": source, "model": ctx.origin.model}
    hooks = [hook for hook in hooks_for("SessionStart", ctx) if hook.matches(source)]
    verdict = await run_hooks([Firing(hook, fields) for hook in hooks], ctx)
    for objection in verdict.blocks:
        await ctx.emit(Notice(objection))
    return verdict


async def _refusal(reasons: list[str], ctx: Context) -> PromptVerdict:
    text = "\n".join(f"The prompt was not sent, because of the {why}" for why in reasons)
    await ctx.emit(Notice(text))
    return PromptVerdict(refusal=text)


def _as_context(texts: list[str]) -> str:
    return "\n".join(f"<hook-context>\n{text}\n</hook-context>" for text in texts)
