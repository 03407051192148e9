"""The first half of the gate: validate, judge and plan. It changes nothing."""

import difflib
import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kodine.errors import KodineError, UsageError
from kodine.events import CallAnnounced, ToolCall, ToolResult
from kodine.gate.arguments import parse_arguments
from kodine.gate.hooks.answers import Verdict
from kodine.permissions.explain import denial, rule_text
from kodine.permissions.grants import Grant
from kodine.permissions.rules import Decision, Need, Rule, Ruling
from kodine.tools.base import AnyTool, Context, Plan, reporting
from kodine.tools.user import ApprovalRequest
from kodine.workspace.paths import Workspace
from kodine.workspace.system.pathnames import with_slashes

_ATTEMPTS = 3
"""A file can appear between judging a call and planning it, and must then be judged too."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Refused:
    call: ToolCall
    text: str
    ruling: Ruling | None = None
    """Set where a rule refused it."""


class HookRule(Rule):
    """Stands for a hook's answer among a call's rulings. `pattern` holds what the hook said."""

    def __str__(self) -> str:
        return self.pattern


class _HookRequest(ApprovalRequest):
    """A hook decides anew each time, so no answer to its question can last."""

    @property
    def grants(self) -> list[Grant]:
        return []


@dataclass(frozen=True)
class Prepared:
    call: ToolCall
    tool: AnyTool
    args: Any
    decision: Decision
    plan: Plan
    workspace: Workspace
    """That of the worktree which the call is answered from."""
    screening: Verdict | None = None
    """What the PreToolUse hooks said. None until `screen` has run them."""

    @property
    def needs_approval(self) -> bool:
        return self.decision.action == "ask"

    @property
    def fingerprint(self) -> str:
        """Covers all that an approval was given for: arguments, targets and file contents."""
        needs = list(dict.fromkeys(ruling.need for ruling in self.decision.rulings))
        digest = hashlib.sha256(
            ascii((self.call.name, self.args, self.plan.detail, needs)).encode()
        )
        for change in self.plan.changes:
            digest.update(ascii((change.path, change.mode)).encode())
            for content in (change.before, change.after):
                digest.update(b"-" if content is None else hashlib.sha256(content).digest())
        return digest.hexdigest()

    def announcement(self, ctx: Context) -> CallAnnounced:
        plan = self.plan
        return CallAnnounced(
            self.call, ctx.origin, plan.title, self.tool.kind, plan.locations, plan.changes
        )

    def request(self, ctx: Context) -> ApprovalRequest:
        kind = _HookRequest if self.screening and self.screening.asks else ApprovalRequest
        return kind(self.announcement(ctx), self.plan.detail, self.decision)


def why_off(tool: AnyTool, ctx: Context) -> str | None:
    """Why a tool is not listed for this caller. None if it is."""
    if ban := _ban_on(tool, ctx):
        return f"{rule_text(ban)} ({ban.rule.source})"
    return tool.why_unavailable(ctx)


def find_tool(tools: Sequence[AnyTool], name: str, ctx: Context) -> AnyTool:
    if tool := next((tool for tool in tools if tool.name == name), None):
        return tool
    names = [tool.name for tool in tools if why_off(tool, ctx) is None]
    close = "".join(f" Did you mean {n}?" for n in difflib.get_close_matches(name, names, 1))
    raise UsageError(f"There is no tool {name[:80]!r}.{close} The tools are: {', '.join(names)}.")


async def check(tool: AnyTool, args: Any, ctx: Context) -> Decision:
    # This runs again after an approval, and the folder can go while the user decides.
    ctx.workspace.check_present()
    if ban := _ban_on(tool, ctx):
        return Decision((ban,))
    return await _decide(tool, args, _in_named_worktree(tool, args, ctx))


async def _decide(tool: AnyTool, args: Any, ctx: Context) -> Decision:
    return ctx.policy.decide(await tool.needs(args, ctx), ctx.caller.grants())


async def prepare(tool: AnyTool, call: ToolCall, ctx: Context) -> Prepared | Refused:
    try:
        ctx.workspace.check_present()
        if ban := _ban_on(tool, ctx):
            return Refused(call, denial(ban), ban)
        if why := tool.why_unavailable(ctx):
            return Refused(call, f"{tool.name} cannot be used: {why}.")
        args = parse_arguments(tool, call.arguments)
        ctx = _in_named_worktree(tool, args, ctx)
        with ctx.wording():
            completed = await tool.completed(args, ctx)
            located = ctx if completed is args else _in_named_worktree(tool, completed, ctx)
            return await _judge_and_plan(tool, call, completed, located)
    except KodineError as error:
        return Refused(call, str(error))
    except Exception as error:
        return Refused(call, describe_fault(call, error))


async def _judge_and_plan(
    tool: AnyTool, call: ToolCall, args: Any, ctx: Context
) -> Prepared | Refused:
    for _ in range(_ATTEMPTS):
        decision = await _decide(tool, args, ctx)
        if decision.action == "deny":
            return Refused(call, denial(decision.deciding), decision.deciding)
        plan = await _plan(tool, args, decision, ctx)
        judged = {r.need.absolute for r in decision.rulings if r.need.key == "edit"}
        if tool.key != "edit" or all(change.path.as_posix() in judged for change in plan.changes):
            return Prepared(call, tool, args, decision, plan, ctx.workspace)
    return Refused(call, "Nothing was done: the files to change keep changing. Try again.")


def describe_fault(call: ToolCall, error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        place = f": {with_slashes(str(error.filename))}" if error.filename else ""
        return f"{call.name} failed: {error.strerror}{place}"
    log.error("%s failed unexpectedly", call.name, exc_info=error)
    return (
        f"{call.name} failed with an internal error ({type(error).__name__}). "
        "The details are on Kodine's stderr. Try another way."
    )


def _in_named_worktree(tool: AnyTool, args: Any, ctx: Context) -> Context:
    """A call is answered from the worktree that holds the file or folder which it names."""
    named = tool.named_path(args)
    return ctx.at(ctx.workspace.resolve(named) if named else ctx.workspace.folder)


async def _plan(tool: AnyTool, args: Any, decision: Decision, ctx: Context) -> Plan:
    try:
        return await tool.plan(args, ctx)
    except KodineError as error:
        if not any(r.need.key in ("read", "external_directory") for r in decision.questions):
            raise
        # The error may quote a file that is not to be read without approval, so it waits for it.
        return Plan(tool.name, reporting(ToolResult(str(error), is_error=True)))


def _ban_on(tool: AnyTool, ctx: Context) -> Ruling | None:
    keys = (tool.key, *tool.other_keys)
    bans = [ctx.policy.ban_on(key, tool.name, tool.aliases) for key in keys]
    if tool.counts_as and not all(bans):
        bans = [ctx.policy.ban_on(tool.key, tool.name, tool.aliases + tool.counts_as)]
    return Ruling(Need(tool.name, "*"), bans[0]) if bans[0] and all(bans) else None
