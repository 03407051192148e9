"""Builds the entry that starts Kodine from a client, on top of the one that is there."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kodine.workspace.system import pathnames
from kodine_cli.install.clients import Client, Scope

Entry = dict[str, Any]
Flags = dict[str, list[str]]

CODE_PROFILE = ["code"]

_FOLDER_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")
# Codex gives a server little more than HOME and PATH, unless the entry names other variables.
_CODEX_VARIABLES = (
    *_FOLDER_VARIABLES,
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYENV_VERSION", "DJANGO_SETTINGS_MODULE"),
    *("JAVA_HOME", "MAVEN_OPTS", "GRADLE_USER_HOME", "ANDROID_HOME"),
    *("NODE_ENV", "NODE_OPTIONS", "NODE_PATH", "GOPATH", "GOROOT", "GOFLAGS", "GOCACHE"),
    *("CARGO_HOME", "RUSTUP_HOME", "DOTNET_ROOT", "GEM_HOME", "GEM_PATH"),
    *("DATABASE_URL", "REDIS_URL", "DOCKER_HOST", "LD_LIBRARY_PATH", "CI"),
)
_SERVER_WAIT_SECONDS = 40
_SECONDS_TO_ANSWER = 5


@dataclass(frozen=True)
class Request:
    """What the user asked `kodine install` for."""

    client: Client
    scope: Scope
    folder: Path
    program: str
    """The path of the `kodine` that is running, as the system spells it."""
    flags: Flags
    """The flags to pass on to the server, with their values."""


def build_entry(request: Request, earlier: Entry) -> Entry:
    """The keys that Kodine sets in the entry. The user's flags and variables are kept."""
    client = request.client
    flags = _flags(request, earlier)
    timeout = _fit_timeout(client, flags, earlier)
    words = [*_launcher(request, earlier), client.face]
    for flag, values in flags.items():
        words += [flag, *values]

    entry: Entry = {"type": client.entry_type} if client.entry_type else {}
    if client.name == "opencode":
        entry["command"] = words
    else:
        entry["command"], entry["args"] = words[0], words[1:]
    if client.name == "codex":
        entry |= _codex_keys(request.scope, earlier)
    return entry | timeout | _variables(request, earlier)


def command_line(entry: Entry) -> list[str]:
    """The program and its arguments, whichever way the client spells them."""
    words: list[str] = []
    for part in (entry.get("command", []), entry.get("args", [])):
        words += map(str, part if isinstance(part, list) else [part])
    return words


def flags_in(entry: Entry, face: str = "mcp") -> Flags:
    """The values by flag, of the words that an entry gives to Kodine itself."""
    words = command_line(entry)
    flags: Flags = {}
    values: list[str] = []
    for word in words[words.index(face) + 1 :] if face in words else ():
        if word.startswith("--"):
            flag, *values = word.split("=", 1)
            flags[flag] = values
        else:
            values.append(word)
    return flags


def _launcher(request: Request, earlier: Entry) -> list[str]:
    """The words that start Kodine. A team's own way, such as `uv run kodine`, is kept."""
    if request.scope == "user":
        return [request.program]
    words = command_line(earlier)
    launcher = words[: words.index("mcp")] if "mcp" in words else []
    if launcher and not any(map(pathnames.isabs, launcher)):
        return launcher
    return ["kodine"]


def _flags(request: Request, earlier: Entry) -> Flags:
    client = request.client
    flags = flags_in(earlier, client.face)
    root = flags.get("--root", [])
    is_pinned_in_project = request.scope == "project" and any(map(pathnames.isabs, root))
    if is_pinned_in_project or not client.knows_project:
        if root and list(map(Path, root)) != [request.folder]:
            flags.pop("--trust", None)  # It was given to another project.
        flags["--root"] = [request.folder.as_posix()]
    if is_pinned_in_project:
        # A copy of the entry in a worktree would send every edit back to this checkout.
        del flags["--root"]

    has_chosen_tools = not flags.keys().isdisjoint(("--profile", "--tools", "--agent"))
    if client.face == "mcp" and client.has_own_tools and not has_chosen_tools:
        flags["--profile"] = CODE_PROFILE
    if request.flags.get("--profile") == CODE_PROFILE != flags.get("--profile"):
        # The server would refuse to start with a list of tools from outside the profile.
        flags.pop("--tools", None)
    flags |= request.flags
    if not client.shows_forms and flags.get("--profile") != CODE_PROFILE:
        flags.setdefault("--agent", ["build"])
    return flags


def _fit_timeout(client: Client, flags: Flags, earlier: Entry) -> Entry:
    """Makes a call end before the client gives up on it.

    A short timeout of the user's adds `--wait` to `flags`. A long `--wait` needs a longer
    timeout, which is returned.
    """
    timeout = client.timeout
    if timeout is None:
        return {}
    limit = timeout.default_seconds
    if isinstance(own := earlier.get(timeout.key), int | float):
        limit = own / timeout.units_per_second
    if "--wait" not in flags:
        if limit < _SERVER_WAIT_SECONDS + _SECONDS_TO_ANSWER:
            flags["--wait"] = [f"{max(1, limit / 2, limit - _SECONDS_TO_ANSWER):g}"]
        return {}
    try:
        wait = float(flags["--wait"][0])
    except (IndexError, ValueError):
        return {}  # The client may fill in a variable here.
    if wait < limit:
        return {}
    return {timeout.key: round((wait + _SECONDS_TO_ANSWER) * timeout.units_per_second)}


def _codex_keys(scope: Scope, earlier: Entry) -> Entry:
    keys: Entry = {}
    if scope == "user":
        # Codex would otherwise start without the tools. In a project's file, this would keep
        # Codex from starting at all for a teammate who has no Kodine.
        keys["required"] = earlier.get("required", True)
    own = earlier.get("env_vars", [])
    if isinstance(own, list):
        keys["env_vars"] = own + [name for name in _CODEX_VARIABLES if name not in own]
    return keys


def _variables(request: Request, earlier: Entry) -> Entry:
    """The entry's table of variables, if it has to change."""
    key = "environment" if request.client.name == "opencode" else "env"
    own = earlier.get(key, {})
    if not isinstance(own, dict):
        return {}
    if request.scope == "user":
        # Some clients pass on few variables, and Kodine would then miss the user's rules.
        folders = {name: os.environ[name] for name in _FOLDER_VARIABLES if os.environ.get(name)}
        wanted = folders | own
    else:
        wanted = {
            name: value
            for name, value in own.items()
            if not (name in _FOLDER_VARIABLES and pathnames.isabs(str(value)))
        }
    return {} if wanted == own else {key: wanted}
