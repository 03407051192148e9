"""The files of each client's own package: Kodine's server, skill, commands and hooks.

`scripts/generate.py` writes the same packages to `manifests/plugins/`.
"""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from kodine import __version__
from kodine.errors import UsageError
from kodine_cli.hook.clients import CLIENTS as HOOK_CLIENTS
from kodine_cli.install.clients import Client, Scope, folder_from
from kodine_cli.install.entries import Entry
from kodine_cli.install.hook_lines import HookShell, hook_line

SERVER_FILES = {"claude-code": ".mcp.json", "codex": ".mcp.json", "gemini": "gemini-extension.json"}
"""The file of a package that holds the server's entry. OpenCode has it in its settings."""

_DESCRIPTION = "Code navigation, refactoring and test tools, and one set of permission rules"
_SKILL = "code-navigation-and-refactoring"
_COMMANDS = {
    "plan": "Study the code with Kodine and plan a change, without making it",
    "explore": "Answer a question about the code with Kodine, without changing it",
}
# The hook refuses by itself well before this, while a client's timeout lets the call go ahead.
_HOOK_TIMEOUT_SECONDS = 60


def package_folders(client: Client, scope: Scope, project: Path) -> list[Path]:
    """The folders that get a copy of the package. The client loads the first."""
    match client.name, scope:
        case "claude-code", "user":
            return [folder_from("CLAUDE_CONFIG_DIR", ".claude") / "skills/kodine"]
        case "claude-code", "project":
            return [project / ".claude/skills/kodine"]
        case "codex", "user":
            # Codex runs a plugin from its cache, and lists it by the marketplace that it is from.
            home = client.user_file.parent
            return [home / "plugins/cache/kodine/kodine/local", home / "marketplaces/kodine"]
        case "gemini", "user":
            return [client.user_file.parent / "extensions/kodine"]
        case "opencode", "user":
            return [client.user_file.parent]
        case "opencode", "project":
            return [project / ".opencode"]
    return []


def check_has_package(client: Client, scope: Scope) -> None:
    """Refuses `--plugin` where the client would not load a package."""
    if package_folders(client, scope, Path()):
        return
    if package_folders(client, "user", Path()):
        raise UsageError(
            f"{client.name} loads packages from your home folder only. Use --plugin --scope user; "
            "it can stand beside a project's entry."
        )
    raise UsageError("--plugin is for claude-code, codex, gemini and opencode. Leave it out.")


def package_files(
    client: str,
    server: Entry | None,
    hook: list[str],
    must_hook_start: bool = True,
    shell: HookShell = "sh",
) -> dict[str, str]:
    """The texts by relative path.

    `hook` is the command line of `kodine hook`. With `must_hook_start`, the client's call is
    refused when that command cannot run, as when Kodine was removed.
    """
    package = {f"skills/{_SKILL}/SKILL.md": _text("skill")}
    if client == "opencode":
        return package
    package["hooks/hooks.json"] = _json(_hooks(client, hook, must_hook_start, shell))
    about = {"name": "kodine", "version": __version__, "description": _DESCRIPTION}
    servers = {"mcpServers": {"kodine": server} if server else {}}
    if client == "gemini":
        return package | _gemini_commands() | {SERVER_FILES[client]: _json(about | servers)}

    package[SERVER_FILES[client]] = _json(servers)
    if client == "claude-code":
        author = {"author": {"name": "The Kodine project"}}
        return package | _claude_commands() | {".claude-plugin/plugin.json": _json(about | author)}
    # Without a version, Codex keeps one copy in its cache, which a later install replaces.
    del about["version"]
    listing = {"name": "kodine", "source": {"source": "local", "path": "./"}}
    package[".agents/plugins/marketplace.json"] = _json({"name": "kodine", "plugins": [listing]})
    return package | {".codex-plugin/plugin.json": _json(about)}


def _hooks(client: str, words: list[str], must_start: bool, shell: HookShell) -> dict[str, Any]:
    timeout = _HOOK_TIMEOUT_SECONDS * (1000 if client == "gemini" else 1)
    events = {}
    for event, matcher in HOOK_CLIENTS[client].matchers().items():
        refuses = must_start and event in ("PreToolUse", "BeforeTool")
        hook = {"type": "command", "command": hook_line(words, refuses, shell), "timeout": timeout}
        if client == "claude-code" and shell == "powershell":
            # It would otherwise change to Git Bash once that is installed.
            hook["shell"] = shell
        events[event] = [{"matcher": matcher, "hooks": [hook]}]
    return {"hooks": events}


def _claude_commands() -> dict[str, str]:
    commands = {}
    for name, description in _COMMANDS.items():
        header = f"---\ndescription: {description}\ndisable-model-invocation: true\n---\n"
        commands[f"commands/{name}.md"] = f"{header}{_text(name)}\n$ARGUMENTS\n"
    return commands


def _gemini_commands() -> dict[str, str]:
    commands = {}
    for name, description in _COMMANDS.items():
        prompt = _text(name) + "\n{{args}}\n"
        text = f"description = \"{description}\"\nprompt = '''\n{prompt}'''\n"
        commands[f"commands/kodine/{name}.toml"] = text
    return commands


def _text(name: str) -> str:
    return (files("kodine_cli.install") / "texts" / f"{name}.md").read_text(encoding="utf-8")


def _json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"
