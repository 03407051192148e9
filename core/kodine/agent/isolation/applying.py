"""Brings a task's change into the project as one call through the gate."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kodine.agent.holding import run_unless_user_writes
from kodine.agent.isolation.git import Difference
from kodine.agent.isolation.merging import combine
from kodine.agent.isolation.worktree import TaskWorktree
from kodine.config.model import Config
from kodine.errors import ToolError
from kodine.events import Change, Location, ToolCall, ToolResult
from kodine.permissions.policy import Policy
from kodine.permissions.rules import Need
from kodine.tools.access import path_needs
from kodine.tools.base import Context, Plan, Shape, Tool, reporting
from kodine.workspace.text import some

_MOST_NAMED_FILES = 40


class Arguments(Shape):
    task_id: str


@dataclass
class ApplyTask(Tool[Arguments]):
    """The edit that carries one task's change. No model is offered it."""

    worktree: TaskWorktree
    differences: Sequence[Difference]

    name = "apply_task"
    key = "edit"
    kind = "edit"
    read_only = False
    description = "Apply the change that a sub-agent made in its worktree."
    arguments = Arguments
    output = Shape

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        needs = []
        for name, before, _ in self.differences:
            names = () if before else ("write",)
            path = (self.worktree.original / name).as_posix()
            needs += path_needs(ctx, "edit", path, names, grant="*")
        return needs

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        combined = await combine(self.worktree, self.differences, ctx.files)
        problems = list(combined.obstacles)
        if names := [self._shown(conflict.name, ctx) for conflict in combined.conflicts]:
            listed = some(names, _MOST_NAMED_FILES)
            problems.insert(0, f"it conflicts with changes made in the project meanwhile: {listed}")
        if problems:
            raise ToolError(f"Nothing was changed: {'; '.join(problems[:_MOST_NAMED_FILES])}.")
        changes = combined.changes
        text = "The project already has its change."
        if changes:
            listed = some([_described(change, ctx) for change in changes], _MOST_NAMED_FILES)
            text = f"Its change was applied to the project, uncommitted: {listed}."
        if names := [self._shown(name, ctx) for name in combined.merged]:
            text += f" Merged with changes made meanwhile: {some(names, _MOST_NAMED_FILES)}."
        return Plan(
            f"Apply the change of {self.worktree.facts.agent}: {self.worktree.facts.title}",
            reporting(ToolResult(text)),
            tuple(changes),
            tuple(Location(change.path) for change in changes),
        )

    def _shown(self, name: str, ctx: Context) -> str:
        return ctx.workspace.display(self.worktree.original / name)


async def apply_task(
    worktree: TaskWorktree, differences: Sequence[Difference], ctx: Context
) -> ToolResult:
    """`ctx` is the sub-agent's, in the workspace that the worktree was copied from."""

    async def reload() -> tuple[Config, Policy]:
        config, policy = await ctx.reload()
        return config, _without_tool_lists(policy)

    call = ToolCall(f"apply_{uuid.uuid4().hex[:12]}", ApplyTask.name, {"task_id": worktree.task_id})
    applying = await replace(ctx, reload=reload).refreshed()
    return await run_unless_user_writes(ApplyTask(worktree, differences), call, applying)


def _without_tool_lists(policy: Policy) -> Policy:
    """An agent's `tools` list says how it may make a change, and cannot name this last step."""
    return replace(
        policy,
        rule_sets=tuple(replace(rules, only_tools=None) for rules in policy.rule_sets),
        inherited=tuple(replace(rules, only_tools=None) for rules in policy.inherited),
    )


def _described(change: Change, ctx: Context) -> str:
    name = ctx.workspace.display(change.path)
    if change.before is None:
        return f"{name} (added)"
    return f"{name} (deleted)" if change.after is None else name
