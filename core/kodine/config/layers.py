"""Finds the configuration files of each place, and reads each into a Layer."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kodine.config.agent_entries import tidy_agent
from kodine.config.front_matter import split_front_matter
from kodine.config.jsonc import parse_jsonc
from kodine.config.other_programs import Program
from kodine.config.rule_lists import RuleReader
from kodine.config.schema import Settings
from kodine.config.scoped_tools import scope_rules
from kodine.config.sources import Sources
from kodine.config.substitution import Substitution
from kodine.config.validation import loosely, tidy, validate
from kodine.errors import ConfigError
from kodine.permissions.rules import Rule
from kodine.workspace.system import pathnames

SERVERS_KEY = "mcpServers"
FILE_NAMES = ("kodine.json", "kodine.jsonc")
# What a project may set before it is trusted. Its rules can only tighten until then.
OPEN_KEYS = (
    *("$schema", "agent", "command", "permission", "tools"),
    *("model", "small_model", "fallback_models"),
)
_COMMAND_KEYS = ("description", "agent", "model", "subtask")
_CLAUDE_MODEL = re.compile(r"claude-[^/]+|\w+\[\w+\]")


@dataclass(frozen=True)
class Layer:
    """One file: a `kodine.json`, or a markdown agent or command."""

    path: Path
    folder: Path | None
    """The project folder whose configuration it is. None for the user's own."""
    content: Mapping[str, Any] = field(default_factory=dict)
    """Valid, in the schema's spelling, and without `permission`."""
    rules: tuple[Rule, ...] = ()
    agent_rules: Mapping[str, tuple[Rule, ...]] = field(default_factory=dict)
    broken_agents: Mapping[str, str] = field(default_factory=dict)
    needs_trust: Mapping[str, Any] = field(default_factory=dict)
    """The parts other than rules that wait for trust, each under a label for the user."""
    listed_servers: Any = None
    """What stands under `mcpServers`, as written. Each of those servers is trusted on its own."""
    agent_hooks: Mapping[str, Any] = field(default_factory=dict)
    """Each agent's `hooks`, as written. These too are trusted on their own."""
    tool_scopes: Mapping[str, tuple[Rule, ...]] = field(default_factory=dict)
    """For each agent, the limits that the patterns in its tool list set."""
    program: Program | None = None
    """The other program whose agent file it is."""
    wanted_model: str = ""
    """The model as that program's file names it, which may be one that the user does not have."""
    unused_keys: tuple[str, ...] = ()
    """The keys of its agents, or of its command's front matter, that have no effect."""
    why_off: str | None = None
    """Why another program's agent file is passed over. The layer is then empty."""
    replaced: "tuple[Layer, Path] | None" = None
    """For an agent of the user's that a project's replaces: its layer, and that project folder."""

    @property
    def agent_names(self) -> list[str]:
        return [*self.agent_rules, *self.broken_agents]

    def tools_of(self, agent: str | None) -> list[str] | None:
        """The list of the only tools that it gives an agent, if it has one."""
        tools = self.content.get("agent", {}).get(agent, {}).get("tools")
        return tools if isinstance(tools, list) else None

    @property
    def from_project(self) -> bool:
        return self.folder is not None


@dataclass(frozen=True)
class LayerReader:
    sources: Sources
    folder: Path | None
    """As on a Layer."""
    is_trusted: bool
    rule_folders: tuple[Path, ...]
    """What relative path patterns start from, the innermost first."""

    def place(self, json_folders: tuple[Path, ...], folder: Path) -> Iterator[Layer]:
        for path in (parent / name for parent in json_folders for name in FILE_NAMES):
            if self.sources.watch(path):
                yield self.json_file(path)
        for name in ("agent", "agents"):
            yield from self.agent_files(folder / name)
        for name in ("command", "commands"):
            yield from self._command_files(folder / name)

    def json_file(self, path: Path) -> Layer:
        return self._layer(path, parse_jsonc(self.sources.read(path), path, self.sources.warnings))

    def agent_files(self, folder: Path, program: Program | None = None) -> Iterator[Layer]:
        for path, name in self._named_files(folder):
            if self._is_withheld(path):
                yield Layer(path, self.folder, needs_trust=self._link_label(path), program=program)
                continue
            try:
                fields, body = split_front_matter(self.sources.read(path), path)
                model = _take_model(fields, program)
                if program:
                    name = str(fields.get("name", name))
                # Claude Code's agents are sub-agents unless they say otherwise.
                defaults = {"mode": "subagent"} if program == "claude" else {}
                content = {"agent": {name: {**defaults, **fields}}}
                layer = self._layer(path, content, ("agent", name, "prompt", body), program)
                yield replace(layer, wanted_model=model)
            except ConfigError as error:
                yield Layer(path, self.folder, broken_agents={name: str(error)}, program=program)

    def _command_files(self, folder: Path) -> Iterator[Layer]:
        for path, name in self._named_files(folder):
            if self._is_withheld(path):
                yield Layer(path, self.folder, needs_trust=self._link_label(path))
                continue
            try:
                fields, body = split_front_matter(self.sources.read(path), path)
                entry = {key: value for key, value in fields.items() if key in _COMMAND_KEYS}
                content = {"command": {name: entry}}
                layer = self._layer(path, content, ("command", name, "template", body))
                yield replace(layer, unused_keys=tuple(key for key in fields if key not in entry))
            except ConfigError as error:
                self.sources.warnings.append(f'The command "{name}" is off. {error}')

    def _named_files(self, folder: Path) -> Iterator[tuple[Path, str]]:
        for path in self.sources.markdown_files(folder):
            if path.stem.lower() != "readme":
                yield path, path.relative_to(folder).with_suffix("").as_posix()

    def _is_withheld(self, path: Path) -> bool:
        return not self.is_trusted and not self.sources.is_projects_own(path)

    def _link_label(self, path: Path) -> dict[str, str]:
        if self.sources.is_projects_own(path):
            return {}
        return {f"{path} (a link out of the project)": pathnames.realpath(path)}

    def _layer(
        self,
        path: Path,
        raw: dict[str, Any],
        body: tuple[str, str, str, str] | None = None,
        program: Program | None = None,
    ) -> Layer:
        """`body` places a markdown body, which is literal text, at (section, name, key)."""
        warnings = self.sources.warnings
        listed_servers = raw.pop(SERVERS_KEY, None)
        raw = tidy(raw, Settings, path, warnings)
        guarded = {key: value for key, value in raw.items() if key not in OPEN_KEYS}
        substitution = Substitution(self.sources, path, self.is_trusted)
        content = substitution.apply(raw)
        if body and body[3]:
            content[body[0]][body[1]][body[2]] = body[3]
        filled = {} if self.is_trusted else {key: content.pop(key, None) for key in guarded}
        needs_trust = {
            **{f'"{key}" in {path}': [guarded[key], filled.get(key)] for key in guarded},
            **{f"{use} of {path}": None for use in substitution.outside},
            **self._link_label(path),
        }

        broken, unused_keys = self._tidy_agents(content, path, program)
        agents = content["agent"] if isinstance(content.get("agent"), dict) else {}
        permissions = {
            name: entry.pop("permission", None)
            for name, entry in agents.items()
            if isinstance(entry, dict)
        }
        # An agent's hooks are taken as written, so that they read the same before and after trust.
        hooks = {
            name: raw["agent"].get(name, entry).get("hooks")
            for name, entry in agents.items()
            if isinstance(entry, dict) and entry.pop("hooks", None)
        }
        permission = content.pop("permission", None)
        settings = validate(content, Settings, path)
        reader = RuleReader(self.rule_folders, path, warnings, tuple(settings.mcp))
        return Layer(
            path,
            self.folder,
            content,
            reader.rules(settings.tools, permission),
            {
                name: reader.rules(entry.tools, permissions[name], f"agent.{name}.")
                for name, entry in settings.agent.items()
            },
            broken,
            needs_trust if self.folder else {},
            listed_servers,
            agent_hooks=hooks,
            tool_scopes={
                name: scope_rules(entry.tools, path, self.rule_folders, warnings)
                for name, entry in settings.agent.items()
                if isinstance(entry.tools, list)
            },
            program=program,
            unused_keys=tuple(unused_keys),
        )

    def _tidy_agents(
        self, content: dict[str, Any], path: Path, program: Program | None
    ) -> tuple[dict[str, str], list[str]]:
        """Returns why each agent that it removed cannot be used, and the keys with no effect."""
        broken, unused_keys = {}, []
        agents = content.get("agent")
        is_claudes, warnings = program == "claude", self.sources.warnings
        for name, entry in list(agents.items()) if isinstance(agents, dict) else ():
            if isinstance(entry, dict):
                try:
                    content["agent"][name], unused = tidy_agent(
                        entry, f"agent.{name}.", path, warnings, is_claudes=is_claudes
                    )
                    unused_keys += unused
                except ConfigError as error:
                    broken[name] = str(error)
                    del content["agent"][name]
        return broken, unused_keys


def _take_model(fields: dict[str, Any], program: Program | None) -> str:
    """Removes the model from another program's agent, or from one that was copied from there.

    A model that has yet to be filled in stays.
    """
    for key, value in fields.items():
        is_foreign = program or _CLAUDE_MODEL.fullmatch(str(value))
        if loosely(key) == "model" and "{" not in str(value) and is_foreign:
            return str(fields.pop(key))
    return ""
