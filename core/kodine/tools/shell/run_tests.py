"""run_tests: the project's tests, judged as the command that runs them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import anyio
from pydantic import Field

from kodine.events import ToolResult
from kodine.permissions.rules import Need
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.shell.launching import Launch, describe, working_folder
from kodine.tools.shell.needs import command_needs
from kodine.tools.shell.tested import Tested
from kodine.tools.shell.waiting import attend, still_running
from kodine.workspace.text import shorten

if TYPE_CHECKING:
    from kodine.tools.shell.runners.base import Runner


class Arguments(Shape):
    test_target: str = Field("", description="One test file, folder or name. Default: all.")
    working_dir: str = Field(".", description="Folder with the build file.")


class RunTests(Tool[Arguments]):
    name = "run_tests"
    key = "bash"
    kind = "execute"
    read_only = False
    description = (
        "Run the project's tests (pytest, npm, Cargo, Go, Maven, Gradle, Make). "
        "Returns the status, counts, and each failure's message and location."
    )
    arguments = Arguments
    output = Tested

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        runner, _ = await _choose(args, ctx)
        return await self._needs_of(runner, ctx)

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        runner, others = await _choose(args, ctx)
        settings, cwd = ctx.config.settings, runner.request.cwd
        approved = await self._needs_of(runner, ctx) if settings.sandbox.enabled else ()
        launch = Launch(runner.command, cwd, settings.tests.timeout, approved)
        return Plan(
            shorten(runner.command, 120),
            partial(_start, runner, others, launch, ctx),
            detail=describe(ctx, runner.command, cwd),
        )

    async def _needs_of(self, runner: "Runner", ctx: Context) -> list[Need]:
        needs = await command_needs(ctx, runner.command, runner.request.cwd, self.names)
        return [
            replace(need, spellings=need.spellings + runner.spellings)
            if need.key == "bash" and need.reach == "target"
            else need
            for need in needs
        ]


async def _choose(args: Arguments, ctx: Context) -> tuple["Runner", list[str]]:
    cwd, template = working_folder(ctx, args.working_dir), ctx.config.settings.tests.command

    def choose_runner() -> tuple["Runner", list[str]]:
        from kodine.tools.shell.runners.detection import choose

        return choose(ctx.at(cwd).workspace, cwd, args.test_target.strip(), template)

    return await anyio.to_thread.run_sync(choose_runner)


async def _start(runner: "Runner", others: list[str], launch: Launch, ctx: Context) -> ToolResult:
    from kodine.tools.shell.runners.session import run_tests

    # The sandbox may have been turned on while the user was being asked.
    ctx = await ctx.refreshed()
    work = partial(run_tests, runner, others, launch, ctx)
    job = ctx.jobs.start(ctx.caller.id, shorten(runner.command, 120), work)
    if result := await attend(job, ctx):
        return result
    tested = Tested(
        status="RUNNING",
        command=runner.command,
        reason=still_running(job),
        output=job.output.last_line(),
        seconds=round(job.seconds, 2),
        job=job.id,
    )
    text = f"RUNNING: {tested.reason}.\n$ {tested.command}\n{tested.output}"
    return ToolResult(text.rstrip(), tested.model_dump())
