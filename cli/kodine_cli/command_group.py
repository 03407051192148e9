"""The list of commands, each of which is imported only when it is wanted."""

import sys
from importlib import import_module
from typing import Any

import click

from kodine import __version__
from kodine.errors import ConfigError, KodineError, NoModelError, UsageError

COMMANDS = (
    *("mcp", "acp", "hook", "chat", "run", "loop", "call", "tools", "permissions", "trust"),
    *("agent", "models", "sessions", "changes", "undo", "logs", "index", "install", "doctor"),
    "mcp-login",
)

_version_option = click.version_option(__version__, prog_name="kodine")


def _with_version(command: click.Command) -> click.Command:
    for inner in command.commands.values() if isinstance(command, click.Group) else ():
        _with_version(inner)
    has_one = any("--version" in parameter.opts for parameter in command.params)
    return command if has_one else _version_option(command)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"kodine_cli.commands.{name}"), name)
        return _with_version(command)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KodineError as error:
            from kodine_cli.output import complain

            complain(str(error))
            sys.exit(2 if isinstance(error, ConfigError | UsageError | NoModelError) else 1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@_version_option
def kodine() -> None:
    """A tool host for coding agents: an MCP server and an ACP agent behind one permission engine.

    Example: kodine call find_symbols name=Paginator
    """
