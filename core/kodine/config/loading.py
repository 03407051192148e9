"""Reads every place, settles trust, and merges the layers into one Config."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from kodine.config.agent_limits import held_to_users_limits, raised_cost_limits
from kodine.config.agents import BUILT_IN_AGENTS, build_agents, choose_default
from kodine.config.anchoring import anchored
from kodine.config.claude_rules import claude_rule_files
from kodine.config.commands import CommandReader
from kodine.config.documents import DocumentReader
from kodine.config.hooks import read_hooks
from kodine.config.imported_rules import ImportedRules, read_rule_files
from kodine.config.instructions import (
    AGENTS_MD,
    CLAUDE_MD,
    InstructionReader,
    read_instructions,
)
from kodine.config.layers import FILE_NAMES, Layer, LayerReader
from kodine.config.mcp_servers import MCP_JSON, WAITS_FOR_TRUST, ListedServer, ServerReader
from kodine.config.model import Config
from kodine.config.model_trust import waiting_providers, without_new_services
from kodine.config.opencode_rules import opencode_rule_files
from kodine.config.options import ConfigOptions
from kodine.config.other_agents import found_agents, usable_agents
from kodine.config.other_programs import (
    PROJECT_NAMES,
    Place,
    counting_home_warnings,
    home_paths,
    other_places,
)
from kodine.config.policies import Policies, project_rules
from kodine.config.protected_files import is_open_to, links_to_protected
from kodine.config.schema import ImportSettings, Settings
from kodine.config.services import provider_notes
from kodine.config.sources import Sources
from kodine.config.trust import FolderTrust, ProjectServer, TrustRequest, trust_record
from kodine.errors import ConfigError, StoreError
from kodine.permissions.keys import TOOL_NAMES
from kodine.permissions.policy import DEFAULTS
from kodine.permissions.rules import Action, Rule
from kodine.workspace.allowed_shares import open_allowed_shares
from kodine.workspace.spelling import real_path
from kodine.workspace.storage import cache_home, config_home, data_home
from kodine.workspace.system import pathnames

PROJECT_FOLDER = ".kodine"


def load(options: ConfigOptions, sources: Sources, last_good: Config | None = None) -> Config:
    """Records in `sources` what was read, even if it then raises ConfigError.

    Where another program's file is broken, its rules are taken from `last_good`.
    """
    trusted = options.project_folders if options.trust else []
    layers = _read_layers(options, sources, trusted)
    waiting = []
    needs_second_reading = False
    for folder in () if options.trust else _trust_request(options, layers).folders:
        if _is_trusted(folder, options, sources):
            trusted.append(folder.root)
            needs_second_reading |= bool(folder.settings)
        elif folder.parts:
            waiting.append(folder)
    if needs_second_reading:
        sources.warnings.clear()
        layers = _read_layers(options, sources, trusted)
    earlier_rules = last_good.imported_rules if last_good else ()
    return _merge(options, sources, layers, trusted, waiting, earlier_rules)


def current_trust_request(options: ConfigOptions) -> TrustRequest:
    """All that needs trust, whether or not it has it."""
    sources = Sources(options.root)
    layers = _read_layers(options, sources, ())
    users_own = [layer for layer in layers if not layer.from_project]
    reads_mcp_json = Settings.model_validate(_merged(users_own)).imports.mcp_json
    listed = ServerReader(options, sources, layers).listed(reads_mcp_json)
    servers = (each.to_trust for each in listed if each.why_off is None)
    imports: Sequence[ProjectServer] = ()
    # Only a load under trust finds the imports in files that themselves wait for it.
    with suppress(ConfigError):
        imports = load(replace(options, trust=True), Sources(options.root)).outside_imports
    hooks = read_hooks(options, sources, layers, "project", lambda entry: False)
    entries = (*filter(None, servers), *hooks.to_trust, *imports)
    return replace(_trust_request(options, layers), servers=entries)


def _trust_request(options: ConfigOptions, layers: Sequence[Layer]) -> TrustRequest:
    def of(folder: Path) -> FolderTrust:
        own = [layer for layer in layers if layer.folder == folder]
        settings = {label: value for layer in own for label, value in layer.needs_trust.items()}
        if any(layer.agent_rules for layer in own):
            users_own = _merged(layer for layer in layers if not layer.from_project)
            raised = raised_cost_limits(own, Settings.model_validate(users_own))
            settings |= {label: [limit] for label, limit in raised.items()}
        return FolderTrust(folder, settings, tuple(project_rules(layers, folder)))

    return TrustRequest(tuple(map(of, options.project_folders)))


def _is_trusted(folder: FolderTrust, options: ConfigOptions, sources: Sources) -> bool:
    kept = _kept_trust(folder.root, sources)
    for_now = options.trusted_for_now.get(str(folder.root), {})
    return folder.is_covered_by(kept) or folder.is_covered_by(for_now)


def _is_server_trusted(options: ConfigOptions, sources: Sources, server: ProjectServer) -> bool:
    if options.trust or server.digest in options.servers_trusted_for_now:
        return True
    return server.is_covered_by(_kept_trust(server.root, sources))


def _kept_trust(folder: Path, sources: Sources) -> dict[str, Any]:
    record = trust_record(folder)
    sources.watch(record.path)
    try:
        return record.read()
    except StoreError as error:
        sources.warnings.append(str(error))
        return {}


def _read_layers(
    options: ConfigOptions, sources: Sources, trusted: Collection[Path]
) -> list[Layer]:
    extra = options.extra
    more = options.additional_folders
    starts = tuple(dict.fromkeys([options.folder, options.root, *more]))
    user = LayerReader(sources, None, True, starts)
    readers = [
        LayerReader(sources.within(folder), folder, folder in trusted, (folder, *more))
        for folder in options.project_folders
    ]
    layers = list(user.place((config_home(),), config_home()))
    layers += (layer for reader in readers for layer in _own_layers(reader))
    if extra is not None:
        # A file that the user names is theirs, even where it is also the project's.
        layers = [layer for layer in layers if real_path(layer.path) != extra]
        layers += user.place((extra,), extra) if extra.is_dir() else [user.json_file(extra)]
    # An untrusted project's layers hold no `imports`.
    imports = ImportSettings.model_validate(_merged(layers).get("imports", {}))
    reader_of = {reader.folder: reader for reader in (user, *readers)}
    others = [
        layer
        for place in other_places("agents", options, imports)
        for layer in reader_of[place.folder].agent_files(place.path, place.program)
    ]
    return _held_to_users_services(usable_agents(others, layers) + layers, trusted)


def _held_to_users_services(layers: Sequence[Layer], trusted: Collection[Path]) -> list[Layer]:
    own = (None, *trusted)
    if all(layer.folder in own for layer in layers):
        return list(layers)
    users_own = Settings.model_validate(_merged(each for each in layers if each.folder in own))
    defined = waiting_providers(layers)
    return [
        layer if layer.folder in own else without_new_services(layer, users_own, defined)
        for layer in layers
    ]


def _own_layers(reader: LayerReader) -> list[Layer]:
    """The files in Kodine's own formats that the reader's project folder holds."""
    folder = reader.sources.root
    if folder == config_home():
        return []
    return list(reader.place((folder, folder / PROJECT_FOLDER), folder / PROJECT_FOLDER))


def _limiting_layers(folders: Sequence[Path], sources: Sources) -> list[Layer]:
    """Only their rules are used, so warnings about their other settings are dropped."""
    layers = []
    for folder in folders:
        view = sources.within(folder)
        view.warnings = []
        layers += _own_layers(LayerReader(view, folder, False, (folder,)))
    return layers


def _merge(
    options: ConfigOptions,
    sources: Sources,
    layers: Sequence[Layer],
    trusted: Collection[Path],
    waiting: Sequence[FolderTrust],
    earlier_rules: Sequence[ImportedRules],
) -> Config:
    folders = options.project_folders
    content: dict[str, Any] = {"agent": BUILT_IN_AGENTS}
    for layer in layers:
        # Started in a subfolder, Kodine has more than one folder that a path could start from.
        start = layer.folder or options.folder
        own = anchored(layer.content, start) if len(folders) > 1 else layer.content
        content = _overlay(content, own)
    users_own = _merged(layer for layer in layers if layer.folder in (None, *trusted))
    disabled = (name for name, entry in users_own.get("agent", {}).items() if entry.get("disable"))
    for name in disabled:
        content = _overlay(
            content, {"agent": {name: {"disable": users_own["agent"][name]["disable"]}}}
        )
    settings = Settings.model_validate(content)
    warnings = sources.warnings

    is_trusted = partial(_is_server_trusted, options, sources)
    servers, listed = ServerReader(options, sources, layers).settled(settings, is_trusted)
    settings = settings.model_copy(update={"mcp": servers})
    hooks = read_hooks(options, sources, layers, settings.imports.claude_hooks, is_trusted)

    neighbours = [_limiting_layers(options.folders_above_root, sources)]
    neighbours += (_limiting_layers([folder], sources) for folder in options.additional_folders)
    rule_files = [
        *claude_rule_files(options, settings.imports),
        *opencode_rule_files(options, settings.imports),
    ]
    imported = read_rule_files(rule_files, sources, earlier_rules)
    policies = Policies(
        layers,
        trusted,
        neighbours,
        _blacklist(settings, layers),
        allows_read_only=settings.shell.allow_read_only,
        imported=imported,
    )
    policy = policies.for_agent(None)
    documents = DocumentReader(sources, folders, trusted, partial(links_to_protected, policy))
    commands = _read_commands(options, documents, settings, layers)
    may_read = partial(is_open_to, policy)
    reads_claude = settings.imports.claude_files != "none"
    instructions = InstructionReader(documents, may_read, is_trusted, reads_claude)
    read_instructions(instructions, options, settings)
    waiting_imports = [each for each in instructions.outside if not is_trusted(each)]
    request = _waiting_request(waiting, listed, [*hooks.waiting, *waiting_imports])

    # Every file has been read by now, so all that must be guarded is known.
    guarded = [*(file.path for file in rule_files), *hooks.guarded]
    policies = replace(policies, config_paths=_config_paths(options, sources, settings, guarded))
    agents, agents_off = build_agents(settings, layers, policies, commands.skills, warnings)
    if any(layer.folder not in (None, *trusted) and layer.agent_rules for layer in layers):
        limits = Settings.model_validate(users_own)
        agents = {name: held_to_users_limits(agent, limits) for name, agent in agents.items()}
    default_agent, complaints = choose_default(settings.default_agent, agents, agents_off, layers)
    warnings += complaints
    warnings += (note for each in settings.provider.items() for note in provider_notes(*each))
    wanted = users_own.get("default_agent", "build")
    is_all_trusted = all(folder in trusted for folder in folders)
    if not is_all_trusted and default_agent != wanted and default_agent in agents:
        # Otherwise a project could shed the user's rules for an agent by turning that agent off.
        stand_in = agents[default_agent]
        held = stand_in.policy.held_to(policies.for_agent(wanted))
        agents[default_agent] = replace(stand_in, policy=held)
    warnings += (
        f'tool_descriptions: "{name}" is not a built-in tool. `kodine tools` lists them.'
        for name in settings.tool_descriptions
        if name not in TOOL_NAMES
    )
    warnings, counted_warnings = counting_home_warnings(list(dict.fromkeys(warnings)))
    policy = policies.for_agent(None)
    open_allowed_shares([policy, *(agent.policy for agent in agents.values())])
    return Config(
        root=options.root,
        settings=settings,
        policy=policy,
        agents=agents,
        agents_off=agents_off,
        default_agent=default_agent,
        commands=commands.commands,
        untrusted_commands=commands.untrusted,
        skills=commands.skills,
        instructions=instructions.texts,
        clones_folder=cache_home() / "repos",
        warnings=tuple(warnings + ([request.notice] if request else [])),
        counted_warnings=tuple(counted_warnings),
        trust_request=request,
        listed_servers=listed,
        imported_rules=imported,
        hooks=hooks,
        trusted_folders=tuple(trusted),
        importers=instructions.importers,
        outside_imports=tuple(instructions.outside),
        scoped_instructions=tuple(instructions.scoped),
        command_notes=commands.notes,
        found_files=(*instructions.found, *found_agents(layers, agents, settings), *commands.found),
    )


def _read_commands(
    options: ConfigOptions, documents: DocumentReader, settings: Settings, layers: Sequence[Layer]
) -> CommandReader:
    """Kodine's own win over other programs', a project's over the user's, and a command last."""
    reader = CommandReader(documents, settings)
    for folder in (None, *options.project_folders):
        for place in other_places("skills", options, settings.imports):
            if place.folder == folder:
                reader.add_skills(place)
        for place in other_places("commands", options, settings.imports):
            if place.folder == folder:
                reader.add_commands(place)
    reader.add_skills(Place(config_home() / "skills", None))
    for folder in options.project_folders:
        reader.add_skills(Place(folder / PROJECT_FOLDER / "skills", folder))
    if options.extra:
        reader.add_skills(Place(options.extra / "skills", None))
    reader.add_own(layers)
    return reader


def _waiting_request(
    folders: Sequence[FolderTrust], listed: Sequence[ListedServer], others: Sequence[ProjectServer]
) -> TrustRequest | None:
    waiting = (each.to_trust for each in listed if each.why_off == WAITS_FOR_TRUST)
    servers = (*filter(None, waiting), *others)
    return TrustRequest(tuple(folders), servers) if folders or servers else None


def _merged(layers: Iterable[Layer]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for layer in layers:
        content = _overlay(content, layer.content)
    return content


def _overlay(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    for key, value in above.items():
        both_tables = isinstance(value, dict) and isinstance(below.get(key), dict)
        merged[key] = _overlay(below[key], value) if both_tables else value
    return merged


def _blacklist(settings: Settings, layers: Sequence[Layer]) -> tuple[Rule, ...]:
    setters = [str(layer.path) for layer in layers if layer.content.get("blacklist")]
    action: Action = "deny" if settings.blacklist.action == "block" else "ask"
    return tuple(
        Rule("blacklist", pattern, action, setters[-1] if setters else DEFAULTS, kind="blacklist")
        for pattern in settings.blacklist.patterns
        if pattern.strip()
    )


def _config_paths(
    options: ConfigOptions, sources: Sources, settings: Settings, rule_files: Sequence[Path]
) -> tuple[str, ...]:
    """Every file or folder whose content steers Kodine, under its own name and its real one."""
    in_project = (
        *FILE_NAMES,
        PROJECT_FOLDER,
        MCP_JSON,
        *PROJECT_NAMES,
        AGENTS_MD,
        CLAUDE_MD,
        *filter(None, [settings.shell.env_file]),
    )
    places = [
        *(
            folder / pathnames.expanduser(name)
            for folder in (*options.project_folders, *options.additional_folders)
            for name in in_project
        ),
        *filter(None, [config_home(), data_home(), options.extra]),
        *home_paths(),
        *rule_files,
    ]
    paths = {form(place) for place in places for form in (pathnames.normpath, pathnames.realpath)}
    folders = tuple(f"{path}/" for path in paths)
    read = map(pathnames.realpath, sources.files_read)
    return tuple(sorted(paths | {path for path in read if not path.startswith(folders)}))
