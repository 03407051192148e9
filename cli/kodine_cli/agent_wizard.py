"""`kodine agent create`: asks for whatever the flags left out, then writes the agent."""

import itertools
import os
import sys
from pathlib import Path

import anyio
import click

from kodine.config.loading import load
from kodine.config.model import Config
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.errors import KodineError, ModelError, UsageError
from kodine.permissions.keys import TOOLS_BY_KEY
from kodine.workspace.storage import config_home
from kodine.workspace.system.console import is_terminal
from kodine.workspace.text import scrub, shorten
from kodine_cli import agent_file
from kodine_cli.agent_file import Draft
from kodine_cli.options import json_option, project_options
from kodine_cli.output import complain, say, say_json, warn_of

_SCOPES = click.Choice(["project", "global"], case_sensitive=False)
_LONGEST_PURPOSE = 4000
_READING = "read,list,glob,grep,lsp"
_MEANINGS = {
    "read": "read files",
    "list": "list folders",
    "glob": "find files by pattern",
    "grep": "search in files",
    "edit": "write, edit and patch files",
    "bash": "run commands and tests",
    "lsp": "find symbols, references and callers",
    "task": "call sub-agents",
    "todowrite": "keep a todo list",
    "clone_repo": "clone a repository to read it",
    "job": "watch and stop background commands",
    "backlog": "use the backlog",
    "skill": "load skills",
    "question": "ask you questions",
    "webfetch": "fetch web pages",
    "websearch": "search the web",
    "external_directory": "reach outside the project, after asking",
    "doom_loop": "go on when it seems stuck, after asking",
}


@click.command()
@click.option("--scope", type=_SCOPES, help="Where to save it. Default: project.")
@click.option("--description", metavar="TEXT", help="What the agent is for.")
@click.option("--name", metavar="NAME", help="Its name. Default: one made from the description.")
@click.option(
    "--permissions", metavar="LIST", help="Keys with commas, or all, or none. The rest are denied."
)
@click.option(
    "--mode",
    type=click.Choice(["all", "primary", "subagent"], case_sensitive=False),
    default="all",
    help="How it may be used. Default: all.",
)
@click.option("--model", metavar="PROVIDER/MODEL", help="The model that writes its prompt.")
@click.option("--template", is_flag=True, help="Write a plain prompt, and call no model.")
@json_option
@project_options
def create(
    options: ConfigOptions,
    scope: str | None,
    description: str | None,
    name: str | None,
    permissions: str | None,
    mode: str,
    model: str | None,
    template: bool,
    as_json: bool,
) -> None:
    """Write a new agent. With --description and --permissions, it asks nothing.

    Example: kodine agent create --description "Reviews SQL" --permissions read,grep
    """
    is_asking = description is None or permissions is None
    if is_asking and not is_terminal(sys.stdin):
        raise UsageError("There is no terminal to ask at. Pass --description and --permissions.")
    config = load(options, Sources(options.root))
    granted = None if permissions is None else _granted(permissions)
    if is_asking and scope is None:
        scope = click.prompt("Save it for", "project", type=_SCOPES, err=True)
    folder = (config_home() if scope == "global" else options.root / ".kodine") / "agents"
    name = None if name is None else _new_name(name, folder, config)
    purpose: str = (
        click.prompt("What should the agent do?", value_proc=_purpose, prompt_suffix=" ", err=True)
        if description is None
        else _purpose(description)
    )

    draft = agent_file.template(purpose) if template else _draft(purpose, config, model)
    if name is None:
        numbered = (f"{draft.name}-{number}" for number in itertools.count(2))
        names = itertools.chain([draft.name], numbered)
        name = next(free for free in names if not _owner(free, folder, config))
        if is_asking:
            name = _ask_name(name, draft, folder, config)
    if granted is None:
        granted = _ask_permissions()

    path = folder / f"{name}.md"
    agent_file.write_new(path, agent_file.file_text(purpose, mode, granted, draft.prompt))
    warn_of(load(options, Sources(options.root)).warnings)
    if as_json:
        say_json({"name": name, "path": path.as_posix(), "mode": mode, "permissions": granted})
    else:
        use = f"@{name} in a message" if mode == "subagent" else f"kodine chat --agent {name}"
        say(f"Wrote {path}\nIt may use: {', '.join(granted) or 'no tools'}\nTry it: {use}")


def _draft(purpose: str, config: Config, model: str | None) -> Draft:
    complain("writing its prompt...")
    try:
        return anyio.run(agent_file.drafted, purpose, config.settings, model)
    except ModelError as error:
        complain(f"{error}\nThe agent gets a plain template as its prompt, for you to edit.")
        return agent_file.template(purpose)


def _ask_name(suggested: str, draft: Draft, folder: Path, config: Config) -> str:
    complain(f"its prompt:\n\n{shorten(draft.prompt, 1500)}\n")
    while True:
        try:
            return _new_name(click.prompt("Name", suggested, err=True), folder, config)
        except KodineError as error:
            complain(str(error))


def _ask_permissions() -> list[str]:
    rows = (f"{n:3}. {key:19} {_MEANINGS.get(key, '')}" for n, key in enumerate(TOOLS_BY_KEY, 1))
    click.echo("\n".join(["What may it do? Whatever you leave out is denied.", *rows]), err=True)
    granted: list[str] = click.prompt(
        "Names, numbers, all or none", _READING, value_proc=_granted, err=True
    )
    return granted


def _granted(text: str) -> list[str]:
    by_number = {str(number): key for number, key in enumerate(TOOLS_BY_KEY, 1)}
    words = {by_number.get(word, word) for word in text.lower().replace(",", " ").split()}
    if words in ({"all"}, {"none"}):
        return list(TOOLS_BY_KEY) if "all" in words else []
    if unknown := words - set(TOOLS_BY_KEY):
        raise click.BadParameter(
            f"{min(unknown)!r} is not a permission. Choose from {', '.join(TOOLS_BY_KEY)}."
        )
    return [key for key in TOOLS_BY_KEY if key in words]


def _purpose(text: str) -> str:
    if not 0 < len(text.strip()) <= _LONGEST_PURPOSE:
        raise click.BadParameter(f"describe the agent in 1 to {_LONGEST_PURPOSE:,} characters.")
    return scrub(text.strip())


def _new_name(text: str, folder: Path, config: Config) -> str:
    name = text.strip().lower()
    if not agent_file.NAME.fullmatch(name):
        raise UsageError(
            f"{text!r} cannot name an agent. Use up to 64 letters, digits, - and _, and not readme."
        )
    if owner := _owner(name, folder, config):
        raise KodineError(f'The agent "{name}" exists ({owner}). Choose another name.')
    return name


def _owner(name: str, folder: Path, config: Config) -> str | None:
    """Where the name is in use. Two entries of one name would merge, permissions included."""
    if os.path.lexists(path := folder / f"{name}.md"):
        return str(path)
    if name in config.agents:
        return config.agents[name].source
    return "it is off" if name in config.agents_off else None
