"""parallel_explore: read-only sub-agents that each answer one question, at the same time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import anyio
from pydantic import Field

from kodine.agent.delegation import Assignment, delegate, why_no_delegation
from kodine.agent.first_search import EXPLORER
from kodine.agent.long_calls import run_long_call
from kodine.agent.runtime import Runtime
from kodine.agent.turn_values import Limits
from kodine.errors import KodineError
from kodine.events import ToolResult
from kodine.permissions.rules import Need
from kodine.providers.messages import UserMessage
from kodine.tools.base import AnyTool, Context, Plan, Shape, Tool
from kodine.workspace.text import scrub, shorten

_READ_TOOLS = ("read_file", "list_files", "search_files", "fetch_page")


class Arguments(Shape):
    queries: list[Annotated[str, Field(min_length=1)]] = Field(
        min_length=1, max_length=50, description="Self-contained questions."
    )


class Finding(Shape):
    query: str
    text: str
    failed: bool


class Findings(Shape):
    findings: list[Finding]
    running: bool = False
    job: str | None = None
    """For the job tool, while the explorers are still at work. It gives all the findings."""


@dataclass
class ParallelExplore(Tool[Arguments]):
    runtime: Runtime

    name = "parallel_explore"
    key = "task"
    kind = "search"
    read_only = True
    asks_midway = True
    starts_jobs = True
    description = "Answer several separate questions about the project with read-only sub-agents."
    arguments = Arguments
    output = Findings

    def why_unavailable(self, ctx: Context) -> str | None:
        if EXPLORER not in ctx.config.agents:
            return f"the {EXPLORER} agent is off"
        if ctx.policy.decide([Need(self.key, EXPLORER, self.names)]).action == "deny":
            return f"the task rules deny the {EXPLORER} agent"
        settings = ctx.config.settings.explore
        models = [settings.model, ctx.config.agents[EXPLORER].model, settings.slots[0].model]
        return why_no_delegation(ctx, next(filter(None, models), None))

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return [Need(self.key, EXPLORER, self.names)]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        queries = [scrub(query) for query in args.queries]
        title = f"Explore: {shorten('; '.join(queries), 100)}"
        return Plan(title, partial(self._start, title, queries, ctx), detail="\n".join(queries))

    async def _start(self, title: str, queries: list[str], ctx: Context) -> ToolResult:
        outcome = await run_long_call(title, partial(self._run, queries), ctx)
        if isinstance(outcome, ToolResult):
            return outcome
        findings = Findings(findings=[], running=True, job=outcome.job)
        return ToolResult(outcome.text, findings.model_dump())

    async def _run(self, queries: list[str], ctx: Context) -> ToolResult:
        settings = ctx.config.settings.explore
        waiting = iter(enumerate(queries))
        found: dict[int, Finding] = {}

        async def work_slot(model: str | None) -> None:
            for number, query in waiting:
                found[number] = await self._explore(number + 1, query, model, ctx)

        async with anyio.create_task_group() as slots:
            for slot in settings.slots:
                slots.start_soon(work_slot, slot.model or settings.model)
        findings = [found[number] for number in range(len(queries))]
        return ToolResult(
            "\n\n".join(f"## {' '.join(f.query.split())}\n\n{f.text}" for f in findings),
            Findings(findings=findings).model_dump(),
            is_error=all(finding.failed for finding in findings),
        )

    async def _explore(self, number: int, query: str, model: str | None, ctx: Context) -> Finding:
        settings = ctx.config.settings.explore
        work = Assignment(
            EXPLORER,
            shorten(" ".join(query.split()), 60),
            UserMessage(query),
            model,
            limits=Limits(_only_reads, settings.max_tool_calls),
            timeout=settings.timeout,
            number=number,
        )
        try:
            report = await delegate(self.runtime, work, ctx)
        except KodineError as error:
            return Finding(query=query, text=f"[It failed: {error}]", failed=True)
        return Finding(query=query, text=report.text, failed=report.has_failed)


def _only_reads(tool: AnyTool) -> bool:
    return tool.name in _READ_TOOLS or tool.key == "lsp"
