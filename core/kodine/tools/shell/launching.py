"""Starts a command line that has passed the gate, in the sandbox if that is on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kodine.errors import ToolError
from kodine.permissions.rules import Need
from kodine.tools.base import Context
from kodine.workspace import processes
from kodine.workspace.processes import Exit, OutputSink
from kodine.workspace.shell import shell_argv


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

    async def run(self, ctx: Context, sink: OutputSink) -> Exit:
        root, folder = ctx.workspace.project, ctx.workspace.folder
        argv = shell_argv(self.line, ctx.config.settings.shell, root)
        environment = processes.command_environment(root, folder) | dict(self.variables)
        try:
            if ctx.config.settings.sandbox.enabled:
                from kodine.tools.shell.confining import run_confined

                return await run_confined(self, argv, environment, ctx, sink)
            return await processes.run(
                argv,
                cwd=self.cwd,
                timeout=self.timeout,
                stdout=sink,
                environment=environment,
                watchdog=True,
            )
        finally:
            ctx.checkouts.note_command_ran()


def working_folder(ctx: Context, name: str) -> Path:
    cwd = ctx.workspace.resolve(name)
    if not cwd.is_dir():
        raise ToolError(f"working_dir {name} is not a folder. Name one that exists.")
    return cwd


def describe(ctx: Context, line: str, cwd: Path) -> str:
    place = "" if cwd == ctx.workspace.folder else f"\n(in {ctx.workspace.display(cwd)})"
    return f"$ {line}{place}"
