"""Works out every file that an install changes, before any is written."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kodine.errors import ConfigError
from kodine_cli.install.clients import Client
from kodine_cli.install.documents import Changes, parse, read_text, value_at, with_changes
from kodine_cli.install.entries import (
    CODE_PROFILE,
    Entry,
    Request,
    build_entry,
    command_line,
    flags_in,
)
from kodine_cli.install.hook_lines import hook_shell
from kodine_cli.install.opencode_rules import missing_rules
from kodine_cli.install.packages import SERVER_FILES, package_files, package_folders
from kodine_cli.settings_files import rewrite

_PACKAGE_KEYS = ("mcpServers", "kodine")
_ADDRESS_KEYS = ("url", "httpUrl")
_CODEX_STARTUP_KEY = "mcp_optional_startup_grace_ms"
_CODEX_STARTUP_MS = 10_000


@dataclass(frozen=True)
class Plan:
    """The entry, and the changes that put it and the package in place."""

    entry: Entry
    settings_file: Path
    changes: Changes
    """What changes in the client's settings file."""
    package: dict[Path, str]
    """The whole texts of the package's files."""

    @property
    def files(self) -> list[Path]:
        return [*self.package, *([self.settings_file] if self.changes else [])]

    def write(self) -> None:
        """Writes each file whole or not at all. Settings that cannot take the changes stop all."""

        def changed(text: str) -> str:
            return with_changes(text, self.changes, self.settings_file)

        if self.package:
            changed(read_text(self.settings_file))
        for path, text in self.package.items():
            _replace(path, text)
        if self.changes:
            # Claude Code later adds the user's account to this file.
            is_private = self.settings_file.name == ".claude.json"
            rewrite(self.settings_file, changed, 0o600 if is_private else None)


def plan_entry(request: Request) -> Plan:
    """The plan for a client that has no settings yet. No file is read."""
    entry = build_entry(request, {})
    path = request.client.settings_file(request.scope, request.folder)
    return Plan(entry, path, _entry_changes(request, entry, {}), {})


def plan_install(request: Request, wants_package: bool) -> Plan:
    """The plan for the client's files as they are.

    The server is in a user's package unless the settings have an entry, or are to get one. It is
    never in both, and it keeps its flags when it moves. A project's server stays in the settings,
    since Claude Code finds those from a subfolder too.
    """
    client = request.client
    path = client.settings_file(request.scope, request.folder)
    settings = parse(read_text(path), path)
    folders = package_folders(client, request.scope, request.folder)
    in_settings = _table_at(settings, client.keys)
    if not in_settings.keys().isdisjoint(_ADDRESS_KEYS):
        # A client takes an entry with both an address and a command for broken, or ignores one.
        raise ConfigError(
            f"The entry for Kodine in {path} connects to a server over HTTP, and was left as it "
            "is. To have the client start Kodine instead, remove that entry and try again."
        )
    in_package = _packaged_entry(client, folders)
    earlier = in_settings or in_package
    entry = build_entry(request, earlier)
    if not in_settings:
        entry = earlier | entry

    can_package_server = client.name in SERVER_FILES and request.scope == "user"
    is_server_packaged = wants_package and can_package_server and not in_settings
    changes = {} if is_server_packaged else _entry_changes(request, entry, settings)
    if wants_package and client.name == "codex":
        changes["marketplaces", "kodine", "source_type"] = "local"
        changes["marketplaces", "kodine", "source"] = str(folders[1])
        changes["plugins", "kodine@kodine", "enabled"] = True
    if not wants_package and not in_package:
        return Plan(entry, path, changes, {})

    server = _for_package(request, entry) if is_server_packaged else None
    # A teammate who has no Kodine must still be able to work.
    must_hook_start = request.scope == "user"
    # A project's hook is a few plain words, which every teammate's shell reads alike.
    shell = hook_shell(client.name) if must_hook_start else "sh"
    texts = package_files(client.name, server, _hook(client, entry), must_hook_start, shell)
    package = {folder / name: text for folder in folders for name, text in texts.items()}
    return Plan(server or entry, path, changes, package)


def _entry_changes(
    request: Request, entry: Entry, settings: dict[str, Any]
) -> dict[tuple[str, ...], Any]:
    """The entry's keys, and the settings outside it that make it work."""
    client = request.client
    changes: dict[tuple[str, ...], Any] = {client.keys: entry}
    if value_at(settings, client.keys) is not None:
        changes = {(*client.keys, key): value for key, value in entry.items()}
    if client.name == "codex" and request.scope == "project":
        # The entry is not required, and Codex would wait only a second for it.
        changes[_CODEX_STARTUP_KEY,] = settings.get(_CODEX_STARTUP_KEY, _CODEX_STARTUP_MS)
    if client.name == "opencode":
        is_code_profile = flags_in(entry).get("--profile") == CODE_PROFILE
        for tool, action in missing_rules(settings, is_code_profile).items():
            changes["permission", tool] = action
    return changes


def _packaged_entry(client: Client, folders: list[Path]) -> Entry:
    if not folders or client.name not in SERVER_FILES:
        return {}
    path = folders[0] / SERVER_FILES[client.name]
    return _table_at(parse(read_text(path), path), _PACKAGE_KEYS)


def _for_package(request: Request, entry: Entry) -> Entry:
    if request.client.name != "claude-code":
        return entry
    # Claude Code drops a plugin's server only if a project's entry has the very same command.
    # So the command is the portable one, and PATH leads to it.
    search_path = "${PATH}" + os.pathsep + os.path.dirname(request.program)
    variables = _table_at(entry, ("env",)) | {"PATH": search_path}
    return entry | {"command": "kodine", "env": variables}


def _hook(client: Client, entry: Entry) -> list[str]:
    """The command line of the hook, which judges by the same rules as the server."""
    words = command_line(entry)
    hook = [*words[: words.index("mcp")], "hook", client.name]
    for flag, values in flags_in(entry).items():
        if flag in ("--config", "--trust"):
            hook += [flag, *values]
    return hook


def _replace(path: Path, text: str) -> None:
    rewrite(path, lambda _: text)


def _table_at(settings: object, keys: tuple[str, ...]) -> dict[str, Any]:
    found = value_at(settings, keys)
    return found if isinstance(found, dict) else {}
