"""Configuration after every layer has been read and merged."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kodine.config.hooks import Hooks
from kodine.config.imported_rules import ImportedRules
from kodine.config.instructions import OutsideImport, ScopedInstructions
from kodine.config.mcp_servers import ListedServer
from kodine.config.other_programs import FoundFile
from kodine.config.schema import AgentMode, CommandSettings, Settings
from kodine.config.trust import TrustRequest
from kodine.errors import ConfigError
from kodine.permissions.policy import Policy

BUILT_IN = "built-in"


@dataclass(frozen=True)
class Agent:
    name: str
    description: str
    mode: AgentMode
    source: str
    policy: Policy
    hidden: bool = False
    prompt: str | None = None
    """None takes the prompt that ships with Kodine."""
    model: str | None = None
    temperature: float | None = None
    top_p: float | None = None
    steps: int | None = None
    color: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    skills: tuple[str, ...] = ()
    """The skills whose instructions are part of its prompt."""
    max_cost: float | None = None
    isolation: str | None = None

    @property
    def is_selectable(self) -> bool:
        return self.mode != "subagent" and not (self.hidden and self.mode == "primary")

    @property
    def is_callable(self) -> bool:
        return self.mode != "primary"


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    path: Path
    text: str
    is_for_model: bool = True
    """False if only the user may run it, as a command."""


@dataclass(frozen=True)
class Config:
    root: Path
    """The project's folder."""
    settings: Settings
    policy: Policy
    """For a caller that is no agent, such as an MCP client."""
    agents: Mapping[str, Agent]
    agents_off: Mapping[str, str]
    """Why each disabled or broken agent cannot be used."""
    default_agent: str
    commands: Mapping[str, CommandSettings]
    untrusted_commands: frozenset[str]
    skills: Mapping[str, Skill]
    instructions: Mapping[Path, str]
    clones_folder: Path
    warnings: tuple[str, ...]
    trust_request: TrustRequest | None
    """What the project's own configuration waits for. None if all of it is in effect."""
    listed_servers: tuple[ListedServer, ...] = ()
    """The entries under `mcpServers`. Those that are in force are in `settings.mcp` too."""
    imported_rules: tuple[ImportedRules, ...] = ()
    """The other programs' files whose rules are part of every policy."""
    hooks: Hooks = field(default_factory=Hooks)
    trusted_folders: tuple[Path, ...] = ()
    """The project folders whose configuration is trusted."""
    importers: Mapping[Path, Path] = field(default_factory=dict)
    """For each of the `instructions` that was imported with `@`, the file that imports it."""
    outside_imports: tuple[OutsideImport, ...] = ()
    """The imports that need trust, whether or not they have it."""
    scoped_instructions: tuple[ScopedInstructions, ...] = ()
    command_notes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each command, sentences on what it asks for and does not get."""
    found_files: tuple[FoundFile, ...] = ()
    """The instruction files and skills, and other programs' agents and commands."""
    counted_warnings: tuple[str, ...] = ()
    """Those that `warnings` only counts. `kodine doctor` shows them."""

    @property
    def is_trusted(self) -> bool:
        """Whether the user has trusted the project, even if nothing in it asked for that."""
        return bool(self.trusted_folders)

    @property
    def open_folders(self) -> list[Path]:
        """The folders outside the project that were put there for agents to read."""
        return [self.clones_folder, *(skill.path.parent for skill in self.skills.values())]

    def agent(self, name: str) -> Agent:
        if name in self.agents:
            return self.agents[name]
        if name in self.agents_off:
            raise ConfigError(f'The agent "{name}" is off. {self.agents_off[name]}')
        visible = ", ".join(agent.name for agent in self.agents.values() if not agent.hidden)
        raise ConfigError(f'There is no agent "{name}". Choose one of: {visible}.')
