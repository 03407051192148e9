"""Starts a command line that has passed the gate, in the sandbox if that is on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from kodine.errors import ToolError
from kodine.permissions.rules import Need
from kodine.tools.base import Context
from kodine.tools.shell.toolchain import Toolchain
from kodine.workspace.env_file import EnvFile
from kodine.workspace.processes import Exit, OutputSink
from kodine.workspace.shell import (
    LocalShell,
    Shell,
    ShellCommand,
    shell_argv,
    with_first_on_path,
)
from kodine.workspace.system import pathnames
from kodine.workspace.system.shells import UTF8_OUTPUT, ShellProgram, find_shell


@dataclass(frozen=True)
class Launch:
    line: str
    cwd: Path
    timeout: float
    approved: Sequence[Need] = ()
    """What the gate judged for this call. The sandbox opens the files that it names."""
    variables: Mapping[str, str] = field(default_factory=dict)
    reports: Path | None = None
    """A folder of ours that the command writes to."""
    toolchain: Toolchain | None = None
    """None stands for that of `cwd`."""
    job_after: float = math.inf
    """Seconds after which its call returns, and it goes on as a job."""
    program: ShellProgram | None = None
    """The shell that the line was judged for. None stands for the user's."""

    async def run(self, ctx: Context, sink: OutputSink, shell: Shell | None = None) -> Exit:
        """`shell` takes the place of our own process, unless the sandbox is on."""
        command = await anyio.to_thread.run_sync(self._command, ctx)
        try:
            if ctx.config.settings.sandbox.enabled:
                from kodine.tools.shell.confining import run_confined

                return await run_confined(self, command, ctx, sink)
            return await (shell or LocalShell()).run(command, sink, ctx.call_id)
        finally:
            ctx.checkouts.note_command_ran()

    def _command(self, ctx: Context) -> ShellCommand:
        toolchain = self.toolchain or Toolchain.find(ctx, self.cwd)
        shell = self.program or find_shell(ctx.config.settings.shell.program, toolchain.user_path)
        shell.check_folder(self.cwd)
        line, environment = self.line, {**UTF8_OUTPUT, **toolchain.variables(), **self.variables}
        if programs := toolchain.project_programs:
            line = with_first_on_path(line, shell, programs)
        environment["PATH"] = shell.search_path(environment["PATH"])
        argv, carried = shell_argv(line, shell, env_file_of(ctx), environment)
        environment |= carried
        return ShellCommand(self.line, argv, self.cwd, environment, self.timeout, self.job_after)


def env_file_of(ctx: Context) -> EnvFile | None:
    """Blocks."""
    name = ctx.config.settings.shell.env_file
    return EnvFile.read(ctx.workspace.project / pathnames.expanduser(name)) if name else None


def working_folder(ctx: Context, name: str) -> Path:
    cwd = ctx.workspace.resolve(name)
    if not cwd.is_dir():
        raise ToolError(f"working_dir {name} is not a folder. Name one that exists.")
    return cwd


def describe(ctx: Context, line: str, cwd: Path) -> str:
    place = "" if cwd == ctx.workspace.folder else f"\n(in {ctx.workspace.display(cwd)})"
    return f"$ {line}{place}"
