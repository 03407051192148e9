"""Words a command for an editor's terminal, whose card shows the program and its arguments.

All the setting up therefore goes into a script, which bash reads by itself through `BASH_ENV`.
"""

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from kodine.workspace.processes import UNATTENDED
from kodine.workspace.shell import ShellCommand


@dataclass(frozen=True)
class TerminalStart:
    """What the editor is asked to start."""

    program: str
    arguments: list[str]
    variables: Mapping[str, str]


@contextmanager
def terminal_start(command: ShellCommand) -> Iterator[TerminalStart]:
    """The script lasts as long as this context."""
    shell, path = command.argv[0], command.environment["PATH"]
    variables = {**UNATTENDED, "PATH": path}
    is_plain_bash = command.argv[-3] == shell == shutil.which("bash", path=path)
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
        f"export {name}={shlex.quote(value)}"
        for name, value in command.environment.items()
        if name != "PATH" and os.environ.get(name) != value
    ]
    lines.append(f'export PATH={shlex.quote(command.environment["PATH"])}"${{PATH:+:$PATH}}"')
    # An editor's terminal has a keyboard, on which a command could wait for ever.
    lines.append(f"exec {shlex.join(command.argv)} </dev/null\n")
    return "\n".join(lines)
