"""Where each client keeps its settings, and the entry that starts Kodine from it."""

import json
import os
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from kodine.config.jsonc import parse_jsonc
from kodine.config.jsonc_edit import set_value
from kodine.errors import ConfigError


@dataclass(frozen=True)
class ClientFormat:
    path: Path
    keys: tuple[str, str]
    face: Literal["mcp", "acp"] = "mcp"
    extra: dict[str, str] = field(default_factory=dict)
    starts_in_project: bool = False
    """Whether it tells Kodine the project itself, so that one entry serves every project."""
    is_in_project: bool = False
    """Whether the file is one of the project's own, which every checkout has a copy of."""
    shows_forms: bool = True

    def entry_in(self, text: str) -> dict[str, Any]:
        """The entry that the file already has, if any."""
        found: Any
        if self.path.suffix == ".toml":
            try:
                found = tomllib.loads(text)
            except tomllib.TOMLDecodeError as error:
                raise ConfigError(f"{self.path}: {error}. Mend it, then try again.") from error
        else:
            # Parsing needs a value, which a file of comments alone does not have.
            found = parse_jsonc(set_value(text, [*self.keys, "_"], 0, self.path), self.path, [])
        for key in self.keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}

    def merged(self, text: str, entry: dict[str, Any]) -> str:
        """`text` with the entry's keys set. Any others stay."""
        if self.path.suffix == ".toml":
            return self._merged_toml(text, entry)
        for key, value in entry.items():
            text = set_value(text, [*self.keys, key], value, self.path)
        return text

    def alone(self, entry: dict[str, Any]) -> str:
        if self.path.suffix == ".toml":
            return self._merged_toml("", entry).strip()
        return json.dumps({self.keys[0]: {self.keys[1]: entry}}, indent=2)

    def _merged_toml(self, text: str, entry: dict[str, Any]) -> str:
        import tomlkit
        from tomlkit.exceptions import TOMLKitError

        try:
            document = tomlkit.parse(text.replace("\r\n", "\n"))
            document.setdefault(self.keys[0], {self.keys[1]: {}})
            servers: Any = document[self.keys[0]]
            servers.setdefault(self.keys[1], {})
            servers[self.keys[1]].update(entry)
        except (TOMLKitError, AttributeError, TypeError) as error:
            raise ConfigError(f"{self.path}: {error}. Mend it, then try again.") from error
        return tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")


def client_formats(root: Path) -> dict[str, ClientFormat]:
    home = Path.home()
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    applications = home / "Library/Application Support" if sys.platform == "darwin" else settings
    codex = Path(os.environ.get("CODEX_HOME") or home / ".codex")
    servers, agents, stdio = (
        ("mcpServers", "kodine"),
        ("agent_servers", "Kodine"),
        {"type": "stdio"},
    )
    return {
        "claude-code": ClientFormat(root / ".mcp.json", servers, extra=stdio, is_in_project=True),
        "claude-desktop": ClientFormat(
            applications / "Claude/claude_desktop_config.json", servers, shows_forms=False
        ),
        "cursor": ClientFormat(root / ".cursor/mcp.json", servers, extra=stdio, is_in_project=True),
        "vscode": ClientFormat(
            root / ".vscode/mcp.json", ("servers", "kodine"), extra=stdio, is_in_project=True
        ),
        "codex": ClientFormat(
            codex / "config.toml", ("mcp_servers", "kodine"), starts_in_project=True
        ),
        "zed": ClientFormat(
            settings / "zed/settings.json",
            agents,
            "acp",
            {"type": "custom"},
            starts_in_project=True,
        ),
        "jetbrains": ClientFormat(
            home / ".jetbrains/acp.json", agents, "acp", starts_in_project=True
        ),
    }
