"""Runs a command line. An editor's terminal can stand in for our own process."""

import os
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from kodine.config.schema import ShellSettings
from kodine.errors import ToolError
from kodine.workspace import processes
from kodine.workspace.paths import Workspace
from kodine.workspace.processes import Exit, OutputWindow


class Shell(Protocol):
    async def run(
        self, argv: Sequence[str], cwd: Path, timeout: float, output: OutputWindow, call_id: str
    ) -> Exit: ...


@dataclass(frozen=True)
class LocalShell:
    workspace: Workspace

    async def run(
        self, argv: Sequence[str], cwd: Path, timeout: float, output: OutputWindow, call_id: str
    ) -> Exit:
        environment = processes.command_environment(self.workspace.root, self.workspace.folder)
        return await processes.run(
            argv,
            cwd=cwd,
            timeout=timeout,
            stdout=output.add,
            environment=environment,
            watchdog=True,
        )


def shell_argv(command: str, settings: ShellSettings, root: Path) -> list[str]:
    program = os.path.expanduser(settings.program or shutil.which("bash") or "/bin/sh")
    if settings.env_file:
        env_file = root / os.path.expanduser(settings.env_file)
        if not env_file.is_file():
            raise ToolError(f"shell.env_file is {env_file}, which is missing. Tell the user.")
        command = f"set -a; . {shlex.quote(str(env_file))}; set +a\n{command}"
    return [program, "-c", command]
