"""Runs a command line. An editor's terminal can stand in for our own process."""

import math
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from kodine.workspace import processes
from kodine.workspace.env_file import EnvFile
from kodine.workspace.processes import Exit, OutputSink
from kodine.workspace.system import IS_WINDOWS
from kodine.workspace.system.shells import ShellProgram, find_shell

_POSIX_SHELL = re.compile(r"(ba|z|da|a|ya|[mo]?k)?sh[\d.-]*")
# Arguments can be seen by every user of the machine, so the file's values travel in a variable.
_MENDED_FILE = "KODINE_ENV_FILE"


@dataclass(frozen=True)
class ShellCommand:
    """A command line, with all that is needed to start it."""

    line: str
    argv: tuple[str, ...]
    cwd: Path
    environment: Mapping[str, str]
    timeout: float
    job_after: float = math.inf
    """Seconds after which it goes on as a job, whose output is read while it runs."""


class Shell(Protocol):
    async def run(self, command: ShellCommand, sink: OutputSink, call_id: str) -> Exit: ...


class LocalShell:
    async def run(self, command: ShellCommand, sink: OutputSink, call_id: str) -> Exit:
        return await processes.run(
            command.argv,
            cwd=command.cwd,
            timeout=command.timeout,
            stdout=sink,
            environment=command.environment,
            watchdog=True,
        )


def with_first_on_path(line: str, shell: ShellProgram, folder: Path) -> str:
    """zsh and fish read start-up files for each command, and those can put other folders first."""
    quoted = shlex.quote(folder.as_posix())
    prefixes = {"zsh": f"PATH={quoted}:$PATH; ", "fish": f"set -gx PATH {quoted} $PATH; "}
    return line if IS_WINDOWS else prefixes.get(shell.name, "") + line


def shell_argv(
    line: str, shell: ShellProgram, env_file: EnvFile | None, environment: Mapping[str, str]
) -> tuple[tuple[str, ...], dict[str, str]]:
    """The arguments that load `env_file` and run `line`, and the variables that they rely on."""
    if env_file is None:
        return shell.start(line)
    file = shlex.quote(env_file.path.as_posix())
    if shell.name == "fish" and env_file.is_fish_code:
        return shell.start(f"source {file}\n{line}")
    variables, load = dict(env_file.variables), f". {file}"
    if env_file.mended is not None:
        variables[_MENDED_FILE] = env_file.mended
        load = f'eval "unset {_MENDED_FILE}; ${_MENDED_FILE}"'
    load = f"set -a; {load}; set +a"
    if _POSIX_SHELL.fullmatch(shell.name):
        argv, carried = shell.start(f"{load}\n{line}")
        return argv, variables | carried
    argv, carried = shell.start(line)
    if IS_WINDOWS:
        # The names of variables ignore letter case here, and Python has them in capitals.
        values = env_file.plain_values(environment, shell.title)
        return argv, {name.upper(): value for name, value in values.items()} | carried
    # In fish and csh, `set -a` means something else, and can print every variable.
    loader = find_shell(None, environment["PATH"]).path
    return (loader, "-c", f'{load}\nexec "$@"', "sh", *argv), variables
