"""Remembers which parts of a project's own configuration the user has trusted."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kodine.workspace.storage import Record, project_data

FORMAT_VERSION = 1
_MOST_SHOWN = 600
_SERVER_KEYS_FIRST = ("command", "url", "args", "env", "environment", "headers")


@dataclass(frozen=True)
class ProjectRule:
    text: str
    loosens: bool
    """Whether it can allow more than the user's own configuration does."""


@dataclass(frozen=True)
class FolderTrust:
    """Everything in one folder's configuration that bears on trust."""

    root: Path
    settings: Mapping[str, Any]
    rules: tuple[ProjectRule, ...]

    @property
    def parts(self) -> list[str]:
        """What waits for trust, as shown to the user."""
        values = {label: _shown(value) for label, value in self.settings.items()}
        return [*(f"{label}{value}" for label, value in values.items()), *self.loosening_rules]

    @property
    def loosening_rules(self) -> list[str]:
        return [rule.text for rule in self.rules if rule.loosens]

    def record(self) -> dict[str, Any]:
        prefix = f"{self.root}{os.sep}"
        labelled = {label.replace(prefix, ""): value for label, value in self.settings.items()}
        settings = json.dumps(labelled, sort_keys=True, default=str)
        return {
            "root": str(self.root),
            "settings": hashlib.sha256(settings.encode()).hexdigest(),
            "rules": [rule.text for rule in self.rules],
        }

    def is_covered_by(self, trusted: Mapping[str, Any]) -> bool:
        """Adding a rule that only tightens keeps trust. Any other change withdraws it."""
        if "settings" not in trusted:
            return False
        if self.settings and trusted["settings"] != self.record()["settings"]:
            return False
        if not any(rule.loosens for rule in self.rules):
            return True
        remaining = list(trusted.get("rules", ()))
        for rule in self.rules:
            if remaining and remaining[0] == rule.text:
                del remaining[0]
            elif rule.loosens:
                return False
        return not remaining

    def keep(self) -> None:
        trust_record(self.root).update(lambda old: old | self.record())


@dataclass(frozen=True)
class ProjectServer:
    """A server that a project lists under `mcpServers`.

    Each is trusted on its own. Other programs write these lists, and a new entry must not withdraw
    the trust in everything else.
    """

    root: Path
    path: Path
    name: str
    entry: Any

    @property
    def label(self) -> str:
        return f"the MCP server {json.dumps(self.name)} in {self.path}"

    @property
    def part(self) -> str:
        """What it runs or reaches comes first, so that a long entry cannot push that out."""
        first = {key: self.entry[key] for key in _SERVER_KEYS_FIRST if key in self.entry}
        return f"{self.label}{_shown([first | self.entry])}"

    @property
    def digest(self) -> str:
        text = json.dumps([str(self.path), self.name, self.entry], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()

    def is_covered_by(self, trusted: Mapping[str, Any]) -> bool:
        return _servers_in(trusted).get(self.label) == self.digest

    def keep(self) -> None:
        def add(old: dict[str, Any]) -> dict[str, Any]:
            return old | {"servers": _servers_in(old) | {self.label: self.digest}}

        trust_record(self.root).update(add)


@dataclass(frozen=True)
class TrustRequest:
    """What the user is asked to trust. Each folder's configuration has a record of its own."""

    folders: tuple[FolderTrust, ...]
    """From the root downwards. Empty only if there are `servers`."""
    servers: tuple[ProjectServer, ...] = ()

    @property
    def parts(self) -> list[str]:
        own = [part for folder in self.folders for part in folder.parts]
        return own + [server.part for server in self.servers]

    @property
    def plain_parts(self) -> list[str]:
        """The parts in ASCII, so that no character can hide or pass for another."""
        return [ascii(part)[1:-1] for part in self.parts]

    @property
    def question(self) -> str:
        parts = "".join(f"\n- {part}" for part in self.plain_parts)
        places = " and ".join(ascii(str(root))[1:-1] for root in self._roots)
        if not self.folders:
            kind, risk = "settings", "run programs, or show files to a model"
            if self._has_only_servers:
                kind, risk = "MCP servers", "run programs"
            return f"Let Kodine use these {kind} of {places}? They can {risk}.{parts}"
        return (
            f"Trust the Kodine configuration in {places}? It can run "
            f"programs, send data to other servers and loosen your rules. It asks for:{parts}"
        )

    @property
    def notice(self) -> str:
        labels = [label for f in self.folders for label in (*f.settings, *f.loosening_rules)]
        labels += (server.label for server in self.servers)
        listed = "; ".join(labels[:5]) + (f"; {len(labels) - 5} more" if len(labels) > 5 else "")
        review = f"The user can review and enable it with `kodine trust` in {self._roots[-1]}"
        if not self.folders:
            if self._has_only_servers:
                review += ', or set "imports": {"mcp_json": false} to pass over .mcp.json'
            return f"This waits for trust, and all else is in effect: {listed}. {review}."
        return (
            f"This project is not trusted, so part of its configuration is not in effect: {listed}."
            f" {review}."
        )

    @property
    def _has_only_servers(self) -> bool:
        """Subclasses stand for the other entries that are trusted on their own, such as hooks."""
        return all(type(entry) is ProjectServer for entry in self.servers)

    @property
    def _roots(self) -> list[Path]:
        roots = {folder.root for folder in self.folders} | {each.root for each in self.servers}
        return sorted(roots)

    def records(self) -> dict[str, Any]:
        """All that an answer would trust, so that two requests can be compared."""
        folders = {str(folder.root): folder.record() for folder in self.folders}
        return folders | {server.label: server.digest for server in self.servers}

    def keep(self) -> None:
        """Stores the trust, so that it lasts until these parts change."""
        for folder in self.folders:
            folder.keep()
        for server in self.servers:
            server.keep()


def _servers_in(trusted: Mapping[str, Any]) -> dict[str, Any]:
    servers = trusted.get("servers")
    return servers if isinstance(servers, dict) else {}


def trust_record(root: Path) -> Record:
    return Record(project_data(root) / "trust.json", FORMAT_VERSION)


def _shown(value: Any) -> str:
    if not isinstance(value, list):
        return ""
    # A setting is kept as written and as filled in. Only the first is free of file contents.
    text = json.dumps(value[0], default=str)
    if (hidden := len(text) - _MOST_SHOWN) > 0:
        text = f"{text[:_MOST_SHOWN]} [{hidden:,} more characters: read them in the file first]"
    return f": {text}"
