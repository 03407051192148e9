"""task: hands one piece of work to a sub-agent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from pydantic import Field

from kodine.agent.delegation import Assignment, delegate, why_no_delegation
from kodine.agent.long_calls import run_in_background, run_long_call
from kodine.agent.runtime import Runtime
from kodine.config.model import Agent
from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.permissions.rules import Need
from kodine.providers.messages import UserMessage
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.workspace.text import scrub, shorten


class Arguments(Shape):
    subagent_type: str = Field(description="The sub-agent's name.")
    prompt: str = Field(min_length=1, description="The whole task; it sees nothing else.")
    description: str = Field("", description="A few words for the user.")
    task_id: str = Field("", description="Continue this earlier task.")
    background: bool = Field(False, description="Go on at once; it runs as a job.")


class Done(Shape):
    task_id: str
    text: str
    running: bool = False
    job: str | None = None
    """For the job tool, while the sub-agent is still at work. `text` is then its progress."""


@dataclass
class Task(Tool[Arguments]):
    runtime: Runtime

    name = key = "task"
    kind = "think"
    read_only = False
    asks_midway = True
    starts_jobs = True
    description = (
        "Hand work to a sub-agent and get its report. Several can run at once. Sub-agents:"
    )
    arguments = Arguments
    output = Done

    @property
    def runs_beside_others(self) -> bool:
        return True

    def why_unavailable(self, ctx: Context) -> str | None:
        models = (agent.model for agent in self._offered(ctx))
        why = why_no_delegation(ctx, next(filter(None, models), None))
        return why or (None if self._offered(ctx) else "no sub-agent may be called")

    def describe(self, ctx: Context) -> str:
        lines = (f"- {agent.name}: {agent.description}" for agent in self._offered(ctx))
        return "\n".join([super().describe(ctx), *lines])

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return [Need(self.key, args.subagent_type)]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        agent = ctx.config.agents.get(args.subagent_type)
        if agent is None or not agent.is_callable:
            names = ", ".join(agent.name for agent in self._offered(ctx))
            raise ToolError(f'"{args.subagent_type}" is not a sub-agent. Choose one of: {names}.')
        title = shorten(" ".join((args.description or args.prompt).split()), 60)
        message = UserMessage(scrub(args.prompt))
        work = Assignment(agent.name, title, message, resumes=args.task_id or None)
        title = f"{agent.name}: {title}"
        start = partial(self._start, title, work, args.background, ctx)
        return Plan(title, start, detail=args.prompt)

    async def _start(
        self, title: str, work: Assignment, background: bool, ctx: Context
    ) -> ToolResult:
        run = run_in_background if background else run_long_call
        outcome = await run(title, partial(self._run, work), ctx)
        if isinstance(outcome, ToolResult):
            return outcome
        task_id = outcome.children[0].conversation if outcome.children else work.resumes or ""
        done = Done(task_id=task_id, text=outcome.progress, running=True, job=outcome.job)
        return ToolResult(outcome.text, dict(done))

    async def _run(self, work: Assignment, ctx: Context) -> ToolResult:
        report = await delegate(self.runtime, work, ctx)
        return ToolResult(
            f"{report.text}\n\n[task_id: {report.conversation}]",
            dict(Done(task_id=report.conversation, text=report.text)),
            is_error=report.has_failed,
        )

    def _offered(self, ctx: Context) -> list[Agent]:
        return [
            agent
            for agent in ctx.config.agents.values()
            if agent.is_callable
            and ctx.policy.decide([Need(self.key, agent.name)]).action != "deny"
        ]
