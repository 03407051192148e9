"""Decides which MCP servers are in force: Kodine's own, over those listed under `mcpServers`.

`mcpServers` is the key that most MCP clients share. It stands in a project's `.mcp.json`, and may
stand in any of Kodine's own files.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kodine.config.anchoring import server_folder
from kodine.config.jsonc import parse_jsonc
from kodine.config.layers import SERVERS_KEY, Layer
from kodine.config.mcp_settings import McpSettings
from kodine.config.options import ConfigOptions
from kodine.config.own_entry import is_kodine, is_this_process
from kodine.config.schema import Settings
from kodine.config.sources import Sources
from kodine.config.substitution import Substitution
from kodine.config.trust import ProjectServer
from kodine.config.validation import tidy, validate
from kodine.config.variables import Filling
from kodine.errors import ConfigError
from kodine.workspace.spelling import real_path

MCP_JSON = ".mcp.json"
WAITS_FOR_TRUST = "it waits for `kodine trust`"
_IS_KODINE = "it is Kodine itself"
_IS_INVALID = "it is not valid"
_IS_OFF = "it is turned off"


@dataclass(frozen=True)
class ListedServer:
    """One entry under `mcpServers`."""

    name: str
    path: Path
    folder: Path | None
    """The project folder whose configuration lists it. None for the user's own."""
    entry: Any
    """As it is written."""
    why_off: str | None = None
    """None if it is in force."""
    notes: tuple[str, ...] = ()
    """The keys of the entry that have no effect."""

    @property
    def to_trust(self) -> ProjectServer | None:
        """What the user must trust for it. None if it is their own."""
        if self.folder is None:
            return None
        return ProjectServer(self.folder, self.path, self.name, self.entry)


@dataclass(frozen=True)
class ServerReader:
    """Reads the listed servers of one load, and settles the settings of every server."""

    options: ConfigOptions
    sources: Sources
    layers: Sequence[Layer]

    def listed(self, reads_mcp_json: bool) -> list[ListedServer]:
        """Every entry, the lowest in priority first. Kodine's own is marked as off."""
        found, warnings = [], self.sources.warnings
        for folder in self.options.project_folders if reads_mcp_json else ():
            found += self._in_mcp_json(folder)
        for layer in self.layers:
            found += self._entries(layer.listed_servers, layer.path, layer.folder, warnings)
        return found

    def settled(
        self, settings: Settings, is_trusted: Callable[[ProjectServer], bool]
    ) -> tuple[dict[str, McpSettings], tuple[ListedServer, ...]]:
        """The servers in force, with variables filled in, and what became of each listed one."""
        # An entry of Kodine's own that starts nothing only adjusts the listed one of its name.
        whole = {name: own for name, own in settings.mcp.items() if own.command or own.url}
        outcomes: list[ListedServer] = []
        for listed in reversed(self.listed(settings.imports.mcp_json)):
            own = settings.mcp.get(listed.name, McpSettings())
            if listed.why_off:
                why_off: str | None = listed.why_off
            elif listed.name in whole:
                why_off = "another entry of that name takes its place"
            elif not own.enabled:
                why_off = _IS_OFF
            elif listed.to_trust and not is_trusted(listed.to_trust):
                why_off = WAITS_FOR_TRUST
            elif server := self._in_force(listed, own):
                whole[listed.name], why_off = server, None
            else:
                why_off = _IS_INVALID
            outcomes.insert(0, replace(listed, why_off=why_off))
        names = [listed.name for listed in outcomes]
        servers = {name: own for name, own in settings.mcp.items() if name not in names}
        servers |= {name: whole[name] for name in names if name in whole}
        return {name: self._filled(name, each) for name, each in servers.items()}, tuple(outcomes)

    def _in_mcp_json(self, folder: Path) -> list[ListedServer]:
        path = folder / MCP_JSON
        if not self.sources.watch(path) or real_path(path) == self.options.extra:
            return []
        warnings: list[str] = []
        try:
            content = parse_jsonc(self.sources.read(path), path, warnings)
        except ConfigError as error:
            content, warnings = {}, [f"{error} Its servers are left out."]
        if content and SERVERS_KEY not in content:
            warnings.append(f'{path} has no "{SERVERS_KEY}", so it has no effect.')
        entries = list(self._entries(content.get(SERVERS_KEY), path, folder, warnings))
        # A client that started Kodine from this file has started the other servers as well, and
        # reports the file's faults itself.
        if self.options.client_has_servers or any(map(self._has_started_us, entries)):
            return [replace(listed, why_off="the client has it") for listed in entries]
        self.sources.warnings += warnings
        return entries

    def _has_started_us(self, listed: ListedServer) -> bool:
        arguments = self.options.mcp_arguments
        if arguments is None or listed.why_off != _IS_KODINE:
            return False
        server = _parsed(listed.entry, listed.name, listed.path, [])
        return is_this_process(Filling().server(server), arguments)

    def _entries(
        self, table: object, path: Path, folder: Path | None, warnings: list[str]
    ) -> Iterator[ListedServer]:
        if not isinstance(table, dict):
            if table is not None:
                warnings.append(f'{path}: "{SERVERS_KEY}" must be an object of servers by name.')
            return
        start = folder or self.options.folder
        for name, entry in table.items():
            notes: list[str] = []
            try:
                server = _parsed(entry, name, path, notes)
            except ConfigError as error:
                warnings.append(f'{error} The server "{name}" is left out.')
                yield ListedServer(name, path, folder, entry, _IS_INVALID)
                continue
            spellings = (server, Filling().server(server))
            why_off = None if server.enabled else _IS_OFF
            if any(is_kodine(name, spelling, start, self.sources) for spelling in spellings):
                why_off = _IS_KODINE
            yield ListedServer(name, path, folder, entry, why_off, tuple(notes))

    def _in_force(self, listed: ListedServer, own: McpSettings) -> McpSettings | None:
        """The settings of a trusted entry, adjusted by what Kodine's `own` entry sets."""
        entry = listed.entry
        try:
            if listed.path.name != MCP_JSON:
                substitution = Substitution(self.sources, listed.path, is_trusted=True)
                entry = substitution.apply(entry, f"{SERVERS_KEY}.{listed.name}")
            server = _parsed(entry, listed.name, listed.path, [])
        except ConfigError as error:
            self.sources.warnings.append(f'{error} The server "{listed.name}" is left out.')
            return None
        changes = {key: getattr(own, key) for key in own.model_fields_set}
        changes["environment"] = server.environment | own.environment
        changes["headers"] = server.headers | own.headers
        if listed.folder:
            changes["cwd"] = server_folder(own.cwd or server.cwd, listed.folder)
        return server.model_copy(update=changes).as_imported()

    def _filled(self, name: str, server: McpSettings) -> McpSettings:
        filling = Filling()
        filled = filling.server(server).with_secrets(filling.values)
        for variable in dict.fromkeys(filling.unset) if server.enabled else ():
            self.sources.warnings.append(
                f'The MCP server "{name}" uses ${{{variable}}}, which is not set. Export it, or '
                f"give it a default, as in ${{{variable}:-value}}."
            )
        return filled


def _parsed(entry: Any, name: str, path: Path, notes: list[str]) -> McpSettings:
    """Raises ConfigError if the entry is not valid."""
    where = f"{SERVERS_KEY}.{name}"
    if isinstance(entry, dict):
        entry = _in_our_words(entry, f"{path}: {where}")
    content = tidy(entry, McpSettings, path, notes, f"{where}.")
    return validate(content, McpSettings, path, where)


def _in_our_words(entry: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Respells the keys that only other clients' files have."""
    ours = {key: value for key, value in entry.items() if value is not None}
    if ours.pop("disabled", False) is True:
        ours["enabled"] = False
    if isinstance(arguments := ours.get("args"), list):
        ours["args"] = [_as_text(argument) for argument in arguments]
    elif arguments is not None:
        raise ConfigError(f"{where}.args must be a list, with one string for each argument.")
    if isinstance(environment := ours.get("env"), dict):
        ours["env"] = {name: _as_text(value) for name, value in environment.items()}
    if isinstance(oauth := ours.get("oauth"), dict):
        ours["oauth"] = {"scope" if key == "scopes" else key: v for key, v in oauth.items()}
    return ours


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, int | float) else value
