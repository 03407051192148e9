"""run_command: one shell command line, with bounded time and output."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.permissions.rules import Need
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.shell.needs import command_needs
from kodine.workspace.processes import OutputWindow
from kodine.workspace.shell import shell_argv
from kodine.workspace.text import shorten

_HEAD_BYTES, _TAIL_BYTES = 10_000, 20_000


class Arguments(Shape):
    command: str = Field(description="Bash command line.")
    working_dir: str = Field(".", description="Folder to run it in.")
    timeout: float | None = Field(None, ge=0.01, le=3600, description="Seconds; default 30.")


class Ran(Shape):
    exit_code: int | None
    timed_out: bool
    output: str


class RunCommand(Tool[Arguments]):
    name = "run_command"
    key = "bash"
    kind = "execute"
    read_only = False
    description = (
        "Run a shell command in a fresh shell with no input. "
        "To read, search or edit files, prefer the tools for that."
    )
    arguments = Arguments
    output = Ran

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        cwd = ctx.workspace.resolve(args.working_dir)
        return await command_needs(ctx, args.command, cwd, self.names)

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        cwd = ctx.workspace.resolve(args.working_dir)
        if not cwd.is_dir():
            raise ToolError(
                f"working_dir {args.working_dir} is not a folder. Name one that exists."
            )
        place = "" if cwd == ctx.workspace.root else f"\n(in {ctx.workspace.display(cwd)})"
        return Plan(
            shorten(" ".join(args.command.split()), 120),
            partial(_run, args, cwd, ctx),
            detail=f"$ {args.command}{place}",
        )


async def _run(args: Arguments, cwd: Path, ctx: Context) -> ToolResult:
    settings = ctx.config.settings.shell
    timeout = args.timeout or settings.timeout
    output = OutputWindow(_HEAD_BYTES, _TAIL_BYTES)
    argv = shell_argv(args.command, settings, ctx.workspace.root)
    try:
        ended = await ctx.shell.run(argv, cwd, timeout, output, ctx.call_id)
    finally:
        ctx.index.note_command_ran()
    if ended.code is None:
        status = f"Timed out after {timeout:g} s and was stopped. Raise `timeout` if it needs more."
    elif ended.code < 0:
        status = f"Ended by signal {-ended.code}"
    else:
        status = f"Exit code {ended.code}"
    if ended.left_children:
        status += ". Processes that it left running were stopped"
    text = output.text()
    return ToolResult(
        f"{text.rstrip()}\n[{status}]".lstrip("\n"),
        dict(Ran(exit_code=ended.code, timed_out=ended.code is None, output=text)),
        is_error=ended.code != 0,
    )
