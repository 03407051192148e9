"""run_command: one shell command line, with bounded time and output."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.permissions.rules import Need
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.shell.launching import Launch, describe, env_file_of, working_folder
from kodine.tools.shell.needs import command_needs
from kodine.tools.shell.toolchain import Toolchain
from kodine.tools.shell.waiting import attend, still_running, unseen_output, with_footer
from kodine.workspace.processes import Exit
from kodine.workspace.saved_output import CommandOutput
from kodine.workspace.system.shells import ShellProgram, find_shell
from kodine.workspace.text import shorten

# Long enough to report a typing error or a port in use straight away.
_BACKGROUND_START_SECONDS = 0.5
_GIT_STOPPED_WRITING = re.compile(
    r"^error: unable to write file .*: (Device or resource busy|Read-only file system)$",
    re.MULTILINE,
)
_ONE_SHOT_CLIENT = "kodine call"


class Arguments(Shape):
    command: str = Field(description="Command line.")
    working_dir: str = Field(".", description="Folder to run it in.")
    timeout: float | None = Field(
        None, ge=0.01, le=3600, description="Seconds; default 30, or none in the background."
    )
    background: bool = Field(False, description="Keep it running as a job: servers, watchers.")


class Ran(Shape):
    exit_code: int | None
    timed_out: bool
    output: str
    running: bool = False
    job: str | None = None
    """For the job tool, if the command is still running or its output was cut."""


class RunCommand(Tool[Arguments]):
    name = "run_command"
    key = "bash"
    kind = "execute"
    read_only = False
    starts_jobs = True
    description = (
        "Run a command in a fresh shell with no input. Prefer other tools to read, search or edit."
    )
    arguments = Arguments
    output = Ran

    def describe(self, ctx: Context) -> str:
        text = super().describe(ctx)
        shell = find_shell(ctx.config.settings.shell.program)
        return text.replace("shell", shell.title) if text == self.description else text

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        cwd = ctx.workspace.resolve(args.working_dir)
        return (await self._judged(args.command, cwd, ctx))[2]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        cwd, settings = working_folder(ctx, args.working_dir), ctx.config.settings
        if args.background and ctx.origin.client == _ONE_SHOT_CLIENT:
            raise ToolError(
                "Nothing was run: `kodine call` exits after this call, and a background job "
                "would end with it. Leave out `background`, and raise `timeout` if need be."
            )
        timeout = args.timeout or (math.inf if args.background else settings.shell.timeout)
        shell, toolchain, approved = await self._judged(args.command, cwd, ctx)
        # `git status` would otherwise take the chance to write the index anew.
        only_reads = any(need.only_reads for need in approved)
        variables = {"GIT_OPTIONAL_LOCKS": "0"} if only_reads else {}
        launch = Launch(
            args.command, cwd, timeout, approved, variables, toolchain=toolchain, program=shell
        )
        title = shorten(" ".join(args.command.split()), 120)
        return Plan(
            title,
            partial(_start, launch, title, args, ctx),
            detail=describe(ctx, args.command, cwd) + "\n(in the background)" * args.background,
        )

    async def _judged(
        self, line: str, cwd: Path, ctx: Context
    ) -> tuple[ShellProgram, Toolchain, list[Need]]:
        found = await anyio.to_thread.run_sync(Toolchain.find, ctx, cwd)
        shell = find_shell(ctx.config.settings.shell.program, found.user_path)
        needs = await command_needs(ctx, line, cwd, self.names, shell.dialect, shell)
        toolchain, added = await anyio.to_thread.run_sync(found.judged, needs, ctx)
        return shell, toolchain, needs + added


async def _start(launch: Launch, title: str, args: Arguments, ctx: Context) -> ToolResult:
    # The sandbox may have been turned on while the user was being asked.
    ctx = await ctx.refreshed()
    if args.background:
        await ctx.jobs.make_room(ctx.caller.id)
        launch = replace(launch, job_after=_BACKGROUND_START_SECONDS)
    elif args.timeout is None and _may_become_job(ctx):
        launch = replace(launch, timeout=math.inf, job_after=launch.timeout)
    job = ctx.jobs.start(ctx.caller.id, title, partial(_run, launch, args.background, ctx))
    if result := await attend(job, ctx, launch.job_after):
        return result
    job.is_slow_command = ctx.caller.is_conversation and not args.background
    text = unseen_output(job)
    ran = Ran(exit_code=None, timed_out=False, output=text, running=True, job=job.id)
    return ToolResult(with_footer(text, still_running(job)), dict(ran))


def _may_become_job(ctx: Context) -> bool:
    """Whether a slow command goes on after `shell.timeout`, since its caller can collect it."""
    return ctx.caller.is_conversation and ctx.jobs.has_room and not ctx.policy.ban_on("job", "job")


async def _run(launch: Launch, background: bool, ctx: Context, output: CommandOutput) -> ToolResult:
    ended = await launch.run(ctx, output.add, None if background else ctx.shell)
    text = output.text()
    notes = [_status(ended, launch.timeout)]
    notes += await anyio.to_thread.run_sync(_setting_notes, launch, ended, text, ctx)
    if ended.left_children:
        notes.append("Processes that it left running were stopped; `background` keeps one going")
    if ended.may_have_left_children:
        notes.append("This system has no /proc, so a program that it detached may still be running")
    if ctx.config.settings.sandbox.enabled:
        notes += _sandbox_notes(ended, text)
    if output.hides_frames:
        notes.append("Lines with carriage returns show only their last state; `| cat -v` shows all")
    if output.omitted:
        notes.append(output.how_to_page())
    ran = Ran(
        exit_code=ended.code,
        timed_out=ended.code is None,
        output=text,
        job=output.id if output.omitted and not output.failure else None,
    )
    return ToolResult(with_footer(ran.output, ". ".join(notes)), dict(ran), ended.code != 0)


def _setting_notes(launch: Launch, ended: Exit, text: str, ctx: Context) -> list[str]:
    """What about PATH or `shell.env_file` may explain the outcome. Blocks."""
    notes = launch.toolchain.notes(text, ended, launch.approved, ctx) if launch.toolchain else []
    # The command may have removed the file.
    with suppress(ToolError, OSError):
        if ended.code and (file := env_file_of(ctx)) and file.is_only_for_terminals:
            notes.append(
                f"{file.path.as_posix()} stops early outside a terminal, so `shell.env_file` gets "
                "no variable from below that check. The user can move them above it"
            )
    return notes


def _sandbox_notes(ended: Exit, text: str) -> Iterator[str]:
    if ended.code:
        yield "It ran in the sandbox, which limits file and network access"
    # Git goes on after this error, and even says that the branch now has its upstream.
    if "error: could not write config file" in text:
        yield "Git's configuration is read-only in the sandbox, so no upstream or setting was saved"
    if _GIT_STOPPED_WRITING.search(text):
        yield "Git may have stopped halfway, with other files changed or gone. Check `git status`"


def _status(ended: Exit, timeout: float) -> str:
    if ended.code is None:
        return f"Timed out after {timeout:g} s and was stopped. Raise `timeout` if it needs more"
    return f"Ended by signal {-ended.code}" if ended.code < 0 else f"Exit code {ended.code}"
