"""Runs a POSIX line that Kodine wrote itself, such as a test runner's, without the user's shell.

The rules thus judge the same line on every system. No shell of Windows could be trusted with it:
Git Bash rewrites arguments that look like paths, and both it and PowerShell let a batch file
such as `npm.cmd` read its arguments as code.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from kodine.errors import ToolError
from kodine.tools.base import Context
from kodine.workspace import processes
from kodine.workspace.processes import Exit, OutputSink
from kodine.workspace.shell import ShellCommand
from kodine.workspace.system import IS_WINDOWS
from kodine.workspace.system.command_line import Verbatim, quoted_for_cmd
from kodine.workspace.system.shells import ShellProgram

OPERATOR = re.compile(r"&&|\|\||[;|&\n]")
_WORD = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$\([^()]*\)|[<>]&|[^\s'"\\;&|()])+"""
TOKEN = re.compile(rf"{OPERATOR.pattern}|{_WORD}|\S")
"""An operator, or a word with its quotes."""
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_REDIRECTION = re.compile(r"\d?[<>]{1,2}&?[\w./-]*")
NOT_FOUND, _CANNOT_EXECUTE = 127, 126


def starts_directly(shell: ShellProgram, ctx: Context, prefers_shell: bool = False) -> bool:
    """Whether Kodine's own lines start without `shell`, the user's. The sandbox needs one."""
    settings = ctx.config.settings
    if settings.sandbox.enabled:
        return False
    if shell.dialect != "bash":
        return True
    # An env file may be a script, which only Git Bash can load.
    return IS_WINDOWS and not (prefers_shell or settings.shell.env_file)


def for_own_lines(shell: ShellProgram) -> ShellProgram:
    """The user's shell, or one that can read a POSIX line in the sandbox if that one cannot."""
    return shell if shell.dialect == "bash" or IS_WINDOWS else ShellProgram("/bin/sh")


@dataclass(frozen=True)
class WithoutShell:
    """Stands in for the shell, and reports a program that cannot start as a shell would."""

    argv: Sequence[str] = ()
    """By default, these come from the command's line."""
    stdin: bytes | None = None
    stdout: OutputSink | None = None
    """If it is given, the command's own sink gets only the errors."""

    async def run(self, command: ShellCommand, sink: OutputSink, call_id: str) -> Exit:
        argv, variables = (
            (self.argv, {}) if self.argv else arguments_of(command.line, command.environment)
        )
        try:
            return await processes.run(
                argv,
                cwd=command.cwd,
                timeout=command.timeout,
                stdin=self.stdin,
                stdout=self.stdout or sink,
                stderr=sink if self.stdout else None,
                environment={**command.environment, **variables},
                watchdog=True,
            )
        except ToolError as error:
            sink(f"{error}\n".encode(errors="replace"))
            is_missing = isinstance(error.__cause__, FileNotFoundError)
            return Exit(NOT_FOUND if is_missing else _CANNOT_EXECUTE)


def arguments_of(line: str, environment: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The arguments that run a line, and the variables that it sets or extends first.

    Only a package's script has several commands. It gets the shell that npm would give it.
    """
    tokens = TOKEN.findall(line)
    if any(OPERATOR.fullmatch(token) or _REDIRECTION.fullmatch(token) for token in tokens):
        if not IS_WINDOWS:
            return ["/bin/sh", "-c", line], {}
        return ["cmd", "/d", "/e:on", "/v:off", "/s", "/c", Verbatim(f'"{for_cmd(line)}"')], {}
    variables = {}
    while len(tokens) > 1 and _ASSIGNMENT.match(tokens[0]):
        name, _, value = _unquoted(tokens.pop(0)).partition("=")
        variables[name] = value.replace(f"${name}", environment.get(name, ""))
    return list(map(_unquoted, tokens)), variables


def for_cmd(line: str) -> str:
    """A list of POSIX commands as cmd.exe would have it, in which every word stays text."""
    try:
        return " ".join(_words_for_cmd(TOKEN.findall(line)))
    except ValueError as error:
        raise ToolError(f"Nothing was run: {error}.") from error


def _words_for_cmd(tokens: Sequence[str]) -> Iterator[str]:
    is_start = True
    for token in tokens:
        if OPERATOR.fullmatch(token):
            yield "&" if token in ";\n" else token
            is_start = True
        elif _REDIRECTION.fullmatch(token):
            yield token
        elif is_start and _ASSIGNMENT.match(token):
            yield f"set {quoted_for_cmd(_unquoted(token))} &&"
        elif is_start:
            # In a program's name, cmd.exe would take a slash for the start of an option.
            yield quoted_for_cmd(_unquoted(token).replace("/", "\\"))
            is_start = False
        else:
            yield quoted_for_cmd(_unquoted(token))


def _unquoted(token: str) -> str:
    return "".join(shlex.split(token))
