"""kodine install"""

import click

from kodine.config.loading import load
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.errors import UsageError
from kodine.workspace.system.programs import own_command
from kodine_cli.install.clients import Client, Scope, find_client
from kodine_cli.install.documents import with_changes
from kodine_cli.install.entries import Flags, Request
from kodine_cli.install.notes import notes_on
from kodine_cli.install.packages import check_has_package
from kodine_cli.install.planning import Plan, plan_entry, plan_install
from kodine_cli.options import agent_option, json_option, project_options
from kodine_cli.output import complain, say, say_json


@click.command()
@click.argument("client")
@click.option(
    "--scope",
    type=click.Choice(["project", "user"]),
    help="An entry to commit with this project, or one for all your projects.",
)
@click.option("--plugin", is_flag=True, help="Set up the server with a skill, commands and hooks.")
@click.option("--write", is_flag=True, help="Change the client's files, and keep the rest of them.")
@click.option(
    "--profile",
    type=click.Choice(["code", "all"]),
    help="Offer the tools that a coding client lacks (its default), or all tools.",
)
@click.option(
    "--wait",
    type=click.IntRange(1, 3600),
    metavar="SECONDS",
    help="Have the server answer each call within this time.",
)
@agent_option
@json_option
@project_options
def install(
    options: ConfigOptions,
    client: str,
    scope: Scope | None,
    plugin: bool,
    write: bool,
    profile: str | None,
    wait: int | None,
    agent: str | None,
    as_json: bool,
) -> None:
    """Print or write the entry that adds Kodine to a client.

    CLIENT is claude-code, codex, gemini, opencode, cursor, vscode, claude-desktop, zed or
    jetbrains. Without --scope, claude-code, opencode, cursor and vscode get an entry in the current
    folder. The others, and every plugin, serve all your projects.

    Example: kodine install claude-code --plugin --write
    """
    chosen = find_client(client)
    given = {"--profile": profile, "--agent": agent, "--wait": wait, "--config": options.extra}
    flags = {flag: [str(value)] for flag, value in given.items() if value}
    if options.trust:
        flags["--trust"] = []
    _check_flags(chosen, scope, flags)
    if agent:
        load(options, Sources(options.root)).agent(agent)

    folder = options.root if scope == "project" or plugin else options.folder
    scope = scope or ("user" if plugin else chosen.default_scope)
    if plugin:
        check_has_package(chosen, scope)
    request = Request(chosen, scope, folder, own_command(), flags)
    plan = plan_install(request, plugin) if write or plugin else plan_entry(request)
    if write:
        plan.write()

    for note in notes_on(request, plan.entry, has_package=bool(plan.package)):
        complain(note)
    if scope == "project" and folder != options.root:
        complain(f"this entry is for this folder. --scope project puts it in {options.root}.")
    _print(chosen, plan, write, as_json)


def _check_flags(client: Client, scope: Scope | None, flags: Flags) -> None:
    if client.face == "acp" and "--agent" in flags:
        raise UsageError('An editor offers every agent. Set "default_agent" to choose the first.')
    if client.face == "acp" and ("--profile" in flags or "--wait" in flags):
        raise UsageError(f"--profile and --wait are for MCP clients, and {client.name} speaks ACP.")
    if scope == "project" and ("--config" in flags or "--trust" in flags):
        raise UsageError(
            "--config and --trust are yours alone, and a project's entry is shared. Put the "
            "settings in kodine.json and run `kodine trust`, or use --scope user."
        )


def _print(client: Client, plan: Plan, is_written: bool, as_json: bool) -> None:
    if is_written:
        where = "the files below" if plan.package else plan.settings_file
        complain(f"written to {where}. Restart the client.")
    elif plan.package:
        complain("pass --write to write these files:")
    else:
        complain(f"add this to {plan.settings_file}, or pass --write:")

    files = [path.as_posix() for path in plan.files]
    if as_json:
        outer, inner = client.keys
        say_json({outer: {inner: plan.entry}} | ({"files": files} if plan.package else {}))
    elif plan.package:
        say("\n".join(files))
    else:
        say(with_changes("", plan.changes, plan.settings_file).strip())
