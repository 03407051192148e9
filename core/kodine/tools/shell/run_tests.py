"""run_tests: the project's tests, judged as the commands that run them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
from pydantic import Field

from kodine.events import ToolResult
from kodine.permissions.rules import Need
from kodine.tools.access import path_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.shell.launching import Launch, describe, working_folder
from kodine.tools.shell.needs import command_needs
from kodine.tools.shell.tested import Tested
from kodine.tools.shell.toolchain import Toolchain
from kodine.tools.shell.waiting import attend, still_running
from kodine.workspace.processes import command_environment
from kodine.workspace.system.shells import find_shell
from kodine.workspace.text import shorten

if TYPE_CHECKING:
    from kodine.tools.shell.runners.base import Runner
    from kodine.tools.shell.runners.planning import Schedule


class Arguments(Shape):
    test_target: str = Field(
        "", description="A file, folder, test name, file::name or file:line. Default: all."
    )
    test_targets: list[str] = Field([], description="Several targets.", max_length=500)
    working_dir: str = Field(".", description="Folder of the project.")


class RunTests(Tool[Arguments]):
    name = "run_tests"
    key = "bash"
    kind = "execute"
    read_only = False
    starts_jobs = True
    description = (
        "Run tests (pytest, Jest, Vitest, Cargo, Go, Maven, Gradle, Make). Gives counts and each "
        "failure."
    )
    arguments = Arguments
    output = Tested

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        launches = await self._launches(await _schedule(args, ctx), ctx)
        return [need for launch in launches.values() for need in launch.approved]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        planned = await _schedule(args, ctx)
        details = [
            "If a target has not run by then:\n" * (runner not in planned.runs)
            + describe(ctx, runner.command, runner.cwd)
            for runner in planned.possible_runs()
        ]
        action = partial(_start, planned, await self._launches(planned, ctx), ctx)
        return Plan(_title(planned), action, detail="\n".join(details))

    async def _launches(self, planned: "Schedule", ctx: Context) -> dict["Runner", Launch]:
        """How to start each run that may be needed, with the needs of its command."""
        launches = {}
        for runner in planned.possible_runs():
            toolchain = await anyio.to_thread.run_sync(Toolchain.find, ctx, runner.cwd)
            shell = find_shell(ctx.config.settings.shell.program, toolchain.user_path)
            dialect = shell.dialect if runner.is_users_line else "bash"
            found = await command_needs(ctx, runner.command, runner.cwd, self.names, dialect, shell)
            needs = [
                replace(need, spellings=need.spellings + runner.spellings)
                if need.key == "bash" and need.reach == "target"
                else need
                for need in found
            ]
            toolchain, added = await anyio.to_thread.run_sync(toolchain.judged, needs, ctx)
            timeout = ctx.config.settings.tests.timeout
            launch = Launch(runner.command, runner.cwd, timeout, needs + added, toolchain=toolchain)
            launches[runner] = replace(launch, program=shell)
        return launches


async def _schedule(args: Arguments, ctx: Context) -> "Schedule":
    cwd, template = working_folder(ctx, args.working_dir), ctx.config.settings.tests.command
    workspace = ctx.at(cwd).workspace
    given = (text.strip() for text in (args.test_target, *args.test_targets))
    texts = list(dict.fromkeys(filter(None, given)))

    def may_read(file: Path) -> bool:
        needs = path_needs(ctx, "read", file.as_posix())
        return ctx.policy.decide(needs, ctx.caller.grants()).deciding.action != "deny"

    def plan_runs() -> "Schedule":
        from kodine.tools.shell.runners.planning import schedule
        from kodine.tools.shell.runners.tree import Tree

        search_path = command_environment(workspace.root, workspace.folder).get("PATH", os.defpath)
        tree = Tree(workspace.root, cwd, search_path, may_read)
        shell = find_shell(ctx.config.settings.shell.program, search_path)
        return schedule(workspace, tree, texts, template, shell.dialect)

    return await anyio.to_thread.run_sync(plan_runs)


def _title(planned: "Schedule") -> str:
    return shorten("; ".join(map(planned.line, planned.runs)), 120)


async def _start(planned: "Schedule", launches: dict["Runner", Launch], ctx: Context) -> ToolResult:
    from kodine.tools.shell.runners.session import run_tests

    # The sandbox may have been turned on while the user was being asked.
    ctx = await ctx.refreshed()
    job = ctx.jobs.start(ctx.caller.id, _title(planned), partial(run_tests, planned, launches, ctx))
    if result := await attend(job, ctx):
        return result
    tested = Tested(
        status="RUNNING",
        command="\n".join(map(planned.line, planned.runs)),
        reason=still_running(job),
        output=job.output.last_line(),
        seconds=round(job.seconds, 2),
        job=job.id,
    )
    text = f"RUNNING: {tested.reason}.\n$ {tested.command}\n{tested.output}"
    return ToolResult(text.rstrip(), tested.model_dump())
