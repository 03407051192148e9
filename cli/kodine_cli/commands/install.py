"""kodine install"""

import os
import re
import sys

import click

from kodine.config.loading import ConfigOptions
from kodine.errors import UsageError
from kodine_cli.clients import ClientFormat, client_formats
from kodine_cli.options import agent_option, json_option, project_options
from kodine_cli.output import complain, say, say_json
from kodine_cli.settings_files import rewrite

_WITHOUT_FORMS = (
    "This client cannot show Kodine's approval form, so the entry uses --agent build: edits and "
    "commands in the project run on the client's own confirmation alone. Blacklisted commands, "
    "secrets, Kodine's configuration and paths outside the project are refused. "
    "Pass --agent explore for read-only use."
)


@click.command()
@click.argument("client")
@click.option("--write", is_flag=True, help="Merge the entry into the client's settings file.")
@agent_option
@json_option
@project_options
def install(
    options: ConfigOptions, client: str, write: bool, agent: str | None, as_json: bool
) -> None:
    """Print the entry that adds Kodine to a client.

    CLIENT is claude-code, claude-desktop, cursor, vscode, codex, zed or jetbrains.

    Example: kodine install cursor --write
    """
    formats = client_formats(options.root)
    chosen = next((f for name, f in formats.items() if _letters(name) == _letters(client)), None)
    if chosen is None:
        raise UsageError(f"There is no client {client!r}. Choose one of: {', '.join(formats)}.")
    if agent and chosen.face == "acp":
        raise UsageError('An editor offers every agent. Set "default_agent" to choose the first.')
    if not (agent or chosen.shows_forms):
        agent = "build"
        complain(_WITHOUT_FORMS)
    command = os.path.abspath(sys.argv[0])
    entry = chosen.extra | {"command": command, "args": _arguments(chosen, options, agent)}
    if write:
        rewrite(chosen.path, lambda text: chosen.merged(text, entry))
        complain(
            f"written to {chosen.path}, in place of any earlier arguments. Restart the client."
        )
    else:
        complain(f"add this to {chosen.path}, or pass --write:")
    if as_json:
        say_json({chosen.keys[0]: {chosen.keys[1]: entry}})
    else:
        say(chosen.alone(entry))


def _arguments(client: ClientFormat, options: ConfigOptions, agent: str | None) -> list[str]:
    values = {
        "--root": None if client.starts_in_project else options.root,
        "--config": options.extra,
        "--agent": agent,
    }
    pairs = ((flag, str(value)) for flag, value in values.items() if value)
    return [client.face, *(word for pair in pairs for word in pair), *["--trust"] * options.trust]


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())
