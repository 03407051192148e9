"""What `kodine install` tells the user: what the entry allows, and what is left to do."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kodine.errors import ConfigError
from kodine.workspace.system import pathnames
from kodine.workspace.system.programs import find_program
from kodine_cli.install.clients import Scope
from kodine_cli.install.documents import parse, read_text, value_at
from kodine_cli.install.entries import CODE_PROFILE, Entry, Request, command_line, flags_in
from kodine_cli.install.opencode_rules import missing_rules
from kodine_cli.install.packages import SERVER_FILES

_CODE_PROFILE = (
    "--profile code lists the code, refactoring and test tools. Renames, moves and test runs go "
    "ahead on the client's own confirmation alone. Your deny rules, the guards and the blacklist "
    "hold. Pass --agent explore for read-only use, or --profile all for every tool."
)
_OWN_CHOICE = (
    "the entry keeps your choice of tools, so both the client and Kodine may ask before an edit. "
    "Pass --profile code for the code tools alone, with one question."
)
_WITHOUT_FORMS = (
    "This client cannot show Kodine's approval form, so the entry uses --agent build: edits and "
    "commands in the project run on the client's own confirmation alone. Blacklisted commands, "
    "secrets, Kodine's configuration and paths outside the project are refused. "
    "Pass --agent explore for read-only use."
)
_ABOUT_CLIENT = {
    "codex": (
        "Codex passes a server only the variables in env_vars. Add any that your tests need."
    ),
    "gemini": (
        "Gemini CLI hides DATABASE_URL, and names with KEY, TOKEN or the like, from servers. If "
        'your tests need one, add "env": {"DATABASE_URL": "$DATABASE_URL"} to the entry.'
    ),
    "opencode": (
        'OpenCode asks only where its "permission" setting says so. If this file limits "edit" or '
        '"bash", --write sets the same limit on Kodine\'s tools. To be asked in any case, add '
        '"kodine_*": "ask" there.'
    ),
}
_ABOUT_PROJECT_FILE = {
    "claude-code": "Claude Code asks once whether to use a project's server.",
    "codex": "Codex reads this file once you have trusted the project.",
    "gemini": (
        "Gemini CLI reads this file only when it starts in this very folder. "
        "--scope user serves subfolders too."
    ),
}
_ABOUT_PACKAGE = {
    ("claude-code", "project"): (
        "Claude Code loads a project's plugin, with its hooks, only when it starts in the "
        "project's top folder. --scope user guards a start in a subfolder too."
    ),
    ("codex", "user"): (
        "one step is left: start codex, and trust Kodine's two hooks when it asks or under /hooks. "
        "Until then Codex skips them."
    ),
}
_WITHOUT_HOOKS = "OpenCode gets the server and the skill. Kodine has no hook for its own tools."
_SUGGEST_PACKAGE = (
    "Kodine's rules cover Kodine's tools only. Pass --plugin to apply them to the client's own "
    "commands and file tools too."
)


def notes_on(request: Request, entry: Entry, has_package: bool) -> Iterator[str]:
    """The things to know about this entry, each in a few sentences."""
    client = request.client
    if client.face == "acp":
        return
    flags = flags_in(entry)
    if flags.get("--profile") == CODE_PROFILE and flags.get("--agent") == ["explore"]:
        yield "--profile code --agent explore lists the code tools that only read."
    elif flags.get("--profile") == CODE_PROFILE:
        yield _CODE_PROFILE
    elif not client.shows_forms and flags.get("--agent") == ["build"]:
        yield _WITHOUT_FORMS
    elif client.has_own_tools:
        yield _OWN_CHOICE

    if client.name in _ABOUT_CLIENT:
        yield _ABOUT_CLIENT[client.name]
    if client.name == "opencode":
        yield from _on_other_opencode_rules(request)
    if entry.get("required"):
        yield (
            "with required = true, Codex waits for Kodine, and does not start if Kodine cannot, "
            "as with a broken kodine.json. `kodine doctor` then says why."
        )
    if request.scope == "project":
        yield from _on_project_entry(request, entry)
    elif "--trust" in flags and client.knows_project:
        yield "warning: --trust in this entry trusts the configuration of every project you open."

    if not has_package:
        if client.name in SERVER_FILES:
            yield _SUGGEST_PACKAGE
    elif client.name not in SERVER_FILES:
        yield _WITHOUT_HOOKS
    elif (client.name, request.scope) in _ABOUT_PACKAGE:
        yield _ABOUT_PACKAGE[client.name, request.scope]
    elif client.name == "claude-code":
        yield from _on_second_server(request, entry)


def _on_project_entry(request: Request, entry: Entry) -> Iterator[str]:
    if request.client.name in _ABOUT_PROJECT_FILE:
        yield _ABOUT_PROJECT_FILE[request.client.name]
    program, *arguments = command_line(entry)
    if not os.path.dirname(program) and "$" not in program and find_program(program) is None:
        folder = os.path.dirname(request.program)
        advice = f"Add {folder} to PATH" if program == "kodine" else "Install it"
        yield (
            f"warning: the entry runs `{program}`, which is not on PATH, so the client cannot "
            f"start it. {advice}, or pass --scope user for an entry with the full path."
        )
    for path in filter(pathnames.isabs, arguments):
        yield f"warning: do not commit this entry: it holds {path}, a path of this machine."
    if "--trust" in arguments:
        yield (
            "warning: do not commit this entry: --trust would trust this project's configuration "
            "for everyone, on every branch. Take it out, and run `kodine trust`."
        )


def _on_second_server(request: Request, entry: Entry) -> Iterator[str]:
    """Claude Code starts both a plugin's server and a project's, unless their commands match."""
    client = request.client
    if entry["command"] != "kodine":
        return  # The server is in the settings, where a project's entry of its name replaces it.
    places = {
        client.settings_file("project", request.folder): client.keys,
        client.user_file: ("projects", request.folder.as_posix(), *client.keys),
    }
    for path, keys in places.items():
        other = value_at(_settings_in(path), keys)
        if isinstance(other, dict) and command_line(other) != command_line(entry):
            yield (
                f"warning: {path} starts Kodine with another command, so Claude Code will list "
                "its tools twice here. Remove that entry, or give it the plugin's command: "
                + " ".join(command_line(entry))
            )


def _on_other_opencode_rules(request: Request) -> Iterator[str]:
    """Limits are not copied between the user's file and the one that a team shares."""
    other: Scope = "user" if request.scope == "project" else "project"
    path = request.client.settings_file(other, request.folder)
    if missing_rules(_settings_in(path), is_code_profile=True):
        yield (
            f'warning: the limits on "edit" or "bash" in {path} do not cover Kodine\'s tools. '
            f"Run `kodine install opencode --scope {other} --write` too, which extends them."
        )


def _settings_in(path: Path) -> dict[str, Any]:
    """The settings of a file that is not being written. A broken one has no effect."""
    try:
        return parse(read_text(path), path)
    except ConfigError:
        return {}
