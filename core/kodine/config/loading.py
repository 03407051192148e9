"""Reads every place, settles trust, and merges the layers into one Config."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kodine.config.agents import BUILT_IN_AGENTS, build_agents, choose_default
from kodine.config.anchoring import anchored
from kodine.config.documents import INSTRUCTION_NAMES, OTHER_SKILL_FOLDERS, DocumentReader
from kodine.config.layers import FILE_NAMES, OTHER_AGENT_FOLDERS, Layer, LayerReader
from kodine.config.model import Config
from kodine.config.options import ConfigOptions
from kodine.config.policies import Policies, project_rules
from kodine.config.schema import Settings
from kodine.config.sources import Sources
from kodine.config.trust import FolderTrust, TrustRequest, trust_record
from kodine.errors import StoreError
from kodine.permissions.keys import TOOL_NAMES
from kodine.permissions.policy import DEFAULTS
from kodine.permissions.rules import Action, Rule
from kodine.storage import cache_home, config_home, data_home

PROJECT_FOLDER = ".kodine"


def load(options: ConfigOptions, sources: Sources) -> Config:
    """Records in `sources` what was read, even if it then raises ConfigError."""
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
    request = TrustRequest(tuple(waiting)) if waiting else None
    return _merge(options, sources, layers, trusted, request)


def current_trust_request(options: ConfigOptions) -> TrustRequest:
    return _trust_request(options, _read_layers(options, Sources(options.root), ()))


def _trust_request(options: ConfigOptions, layers: Sequence[Layer]) -> TrustRequest:
    def of(folder: Path) -> FolderTrust:
        own = (layer for layer in layers if layer.folder == folder)
        settings = {label: value for layer in own for label, value in layer.needs_trust.items()}
        return FolderTrust(folder, settings, tuple(project_rules(layers, folder)))

    return TrustRequest(tuple(map(of, options.project_folders)))


def _is_trusted(folder: FolderTrust, options: ConfigOptions, sources: Sources) -> bool:
    record = trust_record(folder.root)
    sources.watch(record.path)
    try:
        kept = record.read()
    except StoreError as error:
        sources.warnings.append(str(error))
        kept = {}
    for_now = options.trusted_for_now.get(str(folder.root))
    return any(folder.is_covered_by(trust) for trust in (kept, for_now) if trust)


def _read_layers(
    options: ConfigOptions, sources: Sources, trusted: Collection[Path]
) -> list[Layer]:
    extra = options.extra
    user = LayerReader(sources, None, True, tuple(dict.fromkeys([options.folder, options.root])))
    readers = [
        LayerReader(sources.within(folder), folder, folder in trusted, (folder,))
        for folder in options.project_folders
    ]
    layers = list(user.place((config_home(),), config_home()))
    layers += (layer for reader in readers for layer in _own_layers(reader))
    if extra is not None:
        # A file that the user names is theirs, even where it is also the project's.
        layers = [layer for layer in layers if layer.path.resolve() != extra]
        layers += user.place((extra,), extra) if extra.is_dir() else [user.json_file(extra)]
    own = {name for layer in layers if layer.path.suffix == ".md" for name in _agent_names(layer)}
    others = [
        layer
        for reader in readers
        for folder in OTHER_AGENT_FOLDERS
        for layer in reader.agent_files(reader.sources.root / folder, self_named=True)
        if own.isdisjoint(_agent_names(layer))
        # Claude's agents are sub-agents, and one named `plan` is no change to our Plan.
        and not (".claude" in folder and BUILT_IN_AGENTS.keys() & _agent_names(layer))
    ]
    return others + layers


def _own_layers(reader: LayerReader) -> list[Layer]:
    """The files in Kodine's own formats that the reader's project folder holds."""
    folder = reader.sources.root
    if folder == config_home():
        return []
    return list(reader.place((folder, folder / PROJECT_FOLDER), folder / PROJECT_FOLDER))


def _layers_above_root(options: ConfigOptions, sources: Sources) -> list[Layer]:
    """Only their rules are used, so warnings about their other settings are dropped."""
    layers = []
    for folder in options.folders_above_root:
        view = sources.within(folder)
        view.warnings = []
        layers += _own_layers(LayerReader(view, folder, False, (folder,)))
    return layers


def _agent_names(layer: Layer) -> list[str]:
    return [*layer.agent_rules, *layer.broken_agents]


def _merge(
    options: ConfigOptions,
    sources: Sources,
    layers: Sequence[Layer],
    trusted: Collection[Path],
    waiting: TrustRequest | None,
) -> Config:
    folders = options.project_folders
    untrusted = [layer for layer in layers if layer.folder not in (None, *trusted)]
    content: dict[str, Any] = {"agent": BUILT_IN_AGENTS}
    for layer in layers:
        # Started in a subfolder, Kodine has more than one folder that a path could start from.
        start = layer.folder or options.folder
        own = anchored(layer.content, start) if len(folders) > 1 else layer.content
        content = _overlay(content, own)
    users_own: dict[str, Any] = {}
    for layer in (layer for layer in layers if layer.folder in (None, *trusted)):
        users_own = _overlay(users_own, layer.content)
    disabled = (name for name, entry in users_own.get("agent", {}).items() if entry.get("disable"))
    for name in disabled:
        content = _overlay(
            content, {"agent": {name: {"disable": users_own["agent"][name]["disable"]}}}
        )
    settings = Settings.model_validate(content)
    warnings = sources.warnings

    documents = DocumentReader(sources, folders, trusted)
    skill_folders = [folder / name for folder in folders for name in OTHER_SKILL_FOLDERS]
    own_folders = (folder / PROJECT_FOLDER for folder in folders)
    places = [config_home(), *own_folders, *filter(None, [options.extra])]
    skills = documents.skills(skill_folders + [place / "skills" for place in places])
    instructions = documents.instructions(config_home(), settings.instructions)

    above_root = _layers_above_root(options, sources)
    config_paths = _config_paths(options, sources, settings)
    blacklist, read_only = _blacklist(settings, layers), settings.shell.allow_read_only
    policies = Policies(layers, trusted, above_root, blacklist, config_paths, read_only)
    agents, agents_off = build_agents(settings, layers, policies, warnings)
    default_agent, complaints = choose_default(settings.default_agent, agents, agents_off, layers)
    warnings += complaints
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
    return Config(
        settings=settings,
        policy=policies.for_agent(None),
        agents=agents,
        agents_off=agents_off,
        default_agent=default_agent,
        commands=settings.command,
        untrusted_commands=frozenset(
            n for layer in untrusted for n in layer.content.get("command", ())
        ),
        skills=skills,
        instructions=instructions,
        clones_folder=cache_home() / "repos",
        warnings=tuple(dict.fromkeys(warnings + ([waiting.notice] if waiting else []))),
        trust_request=waiting,
    )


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


def _config_paths(options: ConfigOptions, sources: Sources, settings: Settings) -> tuple[str, ...]:
    """Every file or folder whose content steers Kodine, under its own name and its real one."""
    in_project = (
        *FILE_NAMES,
        PROJECT_FOLDER,
        *OTHER_AGENT_FOLDERS,
        *OTHER_SKILL_FOLDERS,
        *INSTRUCTION_NAMES,
        *filter(None, [settings.shell.env_file]),
    )
    places = [
        *(
            folder / os.path.expanduser(name)
            for folder in options.project_folders
            for name in in_project
        ),
        *filter(None, [config_home(), data_home(), options.extra]),
    ]
    paths = {form(place) for place in places for form in (os.path.normpath, os.path.realpath)}
    folders = tuple(f"{path}/" for path in paths)
    read = map(os.path.realpath, sources.files_read)
    return tuple(sorted(paths | {path for path in read if not path.startswith(folders)}))
