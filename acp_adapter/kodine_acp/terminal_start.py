"""Words a command for an editor's terminal, whose card shows the program and its arguments.

All the setting up therefore goes into a script, which bash reads by itself through `BASH_ENV`.
On Windows, it goes into a file that `terminal_relay` reads.
"""

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from kodine.workspace.processes import UNATTENDED
from kodine.workspace.shell import ShellCommand
from kodine.workspace.system import IS_WINDOWS
from kodine.workspace.system.programs import find_program
from kodine_acp import terminal_relay

_LABEL_LENGTH = 200


@dataclass(frozen=True)
class TerminalStart:
    """What the editor is asked to start."""

    program: str
    arguments: list[str]
    variables: Mapping[str, str]


def terminal_start(command: ShellCommand) -> AbstractContextManager[TerminalStart]:
    """The file that the start relies on lasts as long as this context."""
    return relayed_start(command) if IS_WINDOWS else _scripted_start(command)


@contextmanager
def relayed_start(command: ShellCommand) -> Iterator[TerminalStart]:
    """Starts the command through `terminal_relay`."""
    variables = {**_own_variables(command), "PATH": command.environment["PATH"]}
    # The relay ignores this argument, which is there for the card. The editor may hand it to
    # cmd.exe or PowerShell, so it has no character that they act on.
    label = re.sub(r"[^\w ./:=-]", "_", command.line[:_LABEL_LENGTH])
    with tempfile.TemporaryDirectory(prefix="kodine-", ignore_cleanup_errors=True) as folder:
        file = Path(folder, "command.json")
        file.write_text(terminal_relay.describe(command.argv, variables), encoding="utf-8")
        arguments = ["-P", "-E", "-m", terminal_relay.__name__, str(file), label]
        yield TerminalStart(sys.executable, arguments, UNATTENDED)


@contextmanager
def _scripted_start(command: ShellCommand) -> Iterator[TerminalStart]:
    shell, path = command.argv[0], command.environment["PATH"]
    variables = {**UNATTENDED, "PATH": path}
    is_plain_bash = command.argv[-3] == shell == find_program("bash", path)
    script = _script(command)
    with tempfile.NamedTemporaryFile(prefix="kodine-") as file:
        if is_plain_bash and "BASH_ENV" not in command.environment:
            # The editor's own shell, and scripts that its start-up files run, read it as well.
            is_ours = f'[ "${{BASH_EXECUTION_STRING-}}" = {shlex.quote(command.line)} ]'
            script = f"{is_ours} || return 0\nunset BASH_ENV\n{script}"
            # A first-level bash whose input is a socket would read ~/.bashrc instead.
            variables |= {"BASH_ENV": file.name, "SHLVL": "2"}
            start = TerminalStart("bash", ["-c", command.line], variables)
        else:
            # The script ignores its argument, which is there for the card.
            start = TerminalStart("/bin/sh", [file.name, command.line], variables)
        file.write(os.fsencode(script))
        file.flush()
        yield start


def _script(command: ShellCommand) -> str:
    """Sets our variables again, since the editor may run the user's start-up files in between."""
    lines = [
        f"export {name}={shlex.quote(value)}" for name, value in _own_variables(command).items()
    ]
    lines.append(f'export PATH={shlex.quote(command.environment["PATH"])}"${{PATH:+:$PATH}}"')
    # An editor's terminal has a keyboard, on which a command could wait for ever.
    lines.append(f"exec {shlex.join(command.argv)} </dev/null\n")
    return "\n".join(lines)


def _own_variables(command: ShellCommand) -> dict[str, str]:
    """Those that were set for this command, apart from PATH."""
    return {
        name: value
        for name, value in command.environment.items()
        if name != "PATH" and os.environ.get(name) != value
    }
