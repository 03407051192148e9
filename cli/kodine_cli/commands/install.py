"""kodine install"""

import os
import re
import sys
from typing import Any

import click

from kodine.config.loading import load
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.errors import UsageError
from kodine_cli.clients import ClientFormat, client_formats
from kodine_cli.options import agent_option, json_option, project_options
from kodine_cli.output import complain, say, say_json
from kodine_cli.settings_files import rewrite

_FOLDER_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")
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
    formats = client_formats(options.folder)
    chosen = next((f for name, f in formats.items() if _letters(name) == _letters(client)), None)
    if chosen is None:
        raise UsageError(f"There is no client {client!r}. Choose one of: {', '.join(formats)}.")
    if agent and chosen.face == "acp":
        raise UsageError('An editor offers every agent. Set "default_agent" to choose the first.')
    if agent:
        load(options, Sources(options.root)).agent(agent)
    entry = _entry(chosen, options, agent, {})

    def with_entry(text: str) -> str:
        nonlocal entry
        entry = _entry(chosen, options, agent, chosen.entry_in(text))
        return chosen.merged(text, entry)

    if write:
        rewrite(chosen.path, with_entry)
    if not chosen.shows_forms and "build" in entry["args"]:
        complain(_WITHOUT_FORMS)
    if write:
        complain(f"written to {chosen.path}. Restart the client.")
    else:
        complain(f"add this to {chosen.path}, or pass --write:")
    if as_json:
        say_json({chosen.keys[0]: {chosen.keys[1]: entry}})
    else:
        say(chosen.alone(entry))


def _entry(
    client: ClientFormat, options: ConfigOptions, agent: str | None, earlier: dict[str, Any]
) -> dict[str, Any]:
    flags = _flags_in(earlier.get("args"), client.face)
    if not client.starts_in_project:
        if flags.get("--root") not in (None, [str(options.folder)]):
            flags.pop("--trust", None)  # it was given to another project
        flags["--root"] = [str(options.folder)]
    if client.is_in_project:
        # A copy of the entry in a worktree would send every edit back to this checkout.
        del flags["--root"]
    given = {"--config": options.extra, "--agent": agent}
    flags |= {flag: [str(value)] for flag, value in given.items() if value}
    if options.trust:
        flags["--trust"] = []
    if not client.shows_forms:
        flags.setdefault("--agent", ["build"])
    words = [client.face, *(word for flag, values in flags.items() for word in (flag, *values))]
    entry: dict[str, Any] = {**client.extra, "command": os.path.abspath(sys.argv[0]), "args": words}
    # Clients pass on few variables, and without these Kodine would not find the user's rules.
    folders = {name: os.environ[name] for name in _FOLDER_VARIABLES if os.environ.get(name)}
    if isinstance(known := earlier.get("env", {}), dict) and folders.keys() - known.keys():
        entry["env"] = folders | known
    return entry


def _flags_in(arguments: object, face: str) -> dict[str, list[str]]:
    """The values by flag, of the words that an earlier entry gives to Kodine itself."""
    words = list(map(str, arguments)) if isinstance(arguments, list) else []
    flags: dict[str, list[str]] = {}
    values: list[str] = []
    for word in words[words.index(face) + 1 :] if face in words else ():
        if word.startswith("--"):
            flag, *values = word.split("=", 1)
            flags[flag] = values
        else:
            values.append(word)
    return flags


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())
