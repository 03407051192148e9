"""The clients that `kodine install` knows, and where each keeps its settings."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kodine.errors import UsageError
from kodine.workspace.system import PLATFORM
from kodine_cli.install.folders import application_folders, claude_desktop_file

Scope = Literal["project", "user"]


@dataclass(frozen=True)
class CallTimeout:
    """The key of an entry that limits how long the client waits for a tool call."""

    key: str
    units_per_second: int
    default_seconds: float


@dataclass(frozen=True)
class Client:
    """One client's files, and the traits that shape its entry."""

    name: str
    user_file: Path
    project_file: str | None = None
    """Its settings file in a project, if it reads one."""
    default_scope: Scope = "user"
    keys: tuple[str, str] = ("mcpServers", "kodine")
    """The way to Kodine's entry in a settings file."""
    entry_type: str | None = None
    face: Literal["mcp", "acp"] = "mcp"
    has_own_tools: bool = True
    """Whether it reads, edits and runs commands itself, and so gets `--profile code`."""
    shows_forms: bool = True
    knows_project: bool = True
    """Whether it tells Kodine the project, so that its entry needs no `--root`."""
    timeout: CallTimeout | None = None

    def settings_file(self, scope: Scope, project: Path) -> Path:
        """The file that holds the entry in this scope."""
        if scope == "user":
            path = self.user_file
        elif self.project_file:
            path = project / self.project_file
        else:
            raise UsageError(f"{self.name} reads no entry from a project. Use --scope user.")
        if self.name == "opencode" and path.with_suffix(".jsonc").exists():
            return path.with_suffix(".jsonc")
        return path


def find_client(name: str) -> Client:
    """The client of that name, in any letter case and with or without separators."""
    clients = _all_clients()
    wanted = _letters(name).removesuffix("cli")
    for client in clients:
        if _letters(client.name) == wanted:
            return client
    names = ", ".join(client.name for client in clients)
    raise UsageError(f"There is no client {name!r}. Choose one of: {names}.")


def folder_from(variable: str, default: str = "") -> Path:
    """The folder that a variable names, or else `default` in the home folder."""
    return Path(os.environ.get(variable) or Path.home() / default).absolute()


def _all_clients() -> list[Client]:
    home = Path.home()
    settings = folder_from("XDG_CONFIG_HOME", ".config")
    applications = application_folders(PLATFORM, home, os.environ)
    agent_keys = ("agent_servers", "Kodine")
    return [
        Client(
            "claude-code",
            folder_from("CLAUDE_CONFIG_DIR") / ".claude.json",
            ".mcp.json",
            default_scope="project",
            entry_type="stdio",
            timeout=CallTimeout("timeout", 1000, default_seconds=float("inf")),
        ),
        Client(
            "codex",
            folder_from("CODEX_HOME", ".codex") / "config.toml",
            ".codex/config.toml",
            keys=("mcp_servers", "kodine"),
            timeout=CallTimeout("tool_timeout_sec", 1, default_seconds=60),
        ),
        Client(
            "gemini",
            folder_from("GEMINI_CLI_HOME") / ".gemini/settings.json",
            ".gemini/settings.json",
            default_scope="project",
            shows_forms=False,
            timeout=CallTimeout("timeout", 1000, default_seconds=600),
        ),
        Client(
            "opencode",
            settings / "opencode/opencode.json",
            "opencode.json",
            default_scope="project",
            keys=("mcp", "kodine"),
            entry_type="local",
            shows_forms=False,
            timeout=CallTimeout("timeout", 1000, default_seconds=60),
        ),
        Client(
            "cursor",
            home / ".cursor/mcp.json",
            ".cursor/mcp.json",
            default_scope="project",
            entry_type="stdio",
        ),
        Client(
            "vscode",
            applications.vscode / "mcp.json",
            ".vscode/mcp.json",
            default_scope="project",
            keys=("servers", "kodine"),
            entry_type="stdio",
        ),
        Client(
            "claude-desktop",
            claude_desktop_file(applications),
            has_own_tools=False,
            shows_forms=False,
            knows_project=False,
        ),
        Client(
            "zed",
            applications.zed / "settings.json",
            keys=agent_keys,
            entry_type="custom",
            face="acp",
        ),
        Client("jetbrains", home / ".jetbrains/acp.json", keys=agent_keys, face="acp"),
    ]


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())
