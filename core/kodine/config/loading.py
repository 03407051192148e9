"""Reads every place, settles trust, and merges the layers into one Config."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kodine.config.agents import BUILT_IN_AGENTS, build_agents, choose_default
from kodine.config.documents import INSTRUCTION_NAMES, OTHER_SKILL_FOLDERS, DocumentReader
from kodine.config.layers import FILE_NAMES, OTHER_AGENT_FOLDERS, Layer, LayerReader
from kodine.config.model import Config
from kodine.config.policies import Policies, project_rules
from kodine.config.schema import Settings
from kodine.config.sources import Sources
from kodine.config.trust import TrustRequest, trust_record
from kodine.errors import ConfigError, StoreError
from kodine.permissions.keys import TOOL_NAMES
from kodine.permissions.policy import DEFAULTS
from kodine.permissions.rules import Action, Rule
from kodine.storage import cache_home, config_home, data_home

PROJECT_FOLDER = ".kodine"


@dataclass(frozen=True)
class ConfigOptions:
    root: Path
    extra: Path | None = None
    """One more layer, trusted: a file, or a folder laid out like the user's own."""
    trust: bool = False
    trusted_for_now: Mapping[str, Any] | None = None
    """A trust record that the user agreed to for this process alone."""

    @classmethod
    def checked(
        cls, root: str | os.PathLike[str], extra: str | os.PathLike[str] | None, trust: bool
    ) -> "ConfigOptions":
        folder = Path(os.path.realpath(os.path.expanduser(root)))
        if not folder.is_dir():
            raise ConfigError(f"The root {folder} is not a folder. Name the project's folder.")
        return cls(folder, Path(os.path.expanduser(extra)).resolve() if extra else None, trust)


def load(options: ConfigOptions, sources: Sources) -> Config:
    """Records in `sources` what was read, even if it then raises ConfigError."""
    layers = _read_layers(options, sources, is_trusted=options.trust)
    request = None if options.trust else trust_request(options.root, layers)
    is_trusted = request is None or _is_trusted(request, options, sources)
    if is_trusted and request and request.settings:
        sources.warnings.clear()
        layers = _read_layers(options, sources, is_trusted=True)
    waiting = request if request and request.parts and not is_trusted else None
    return _merge(options, sources, layers, is_trusted, waiting)


def current_trust_request(options: ConfigOptions) -> TrustRequest:
    return trust_request(options.root, _read_layers(options, Sources(options.root), False))


def trust_request(root: Path, layers: Sequence[Layer]) -> TrustRequest:
    settings = {label: value for layer in layers for label, value in layer.needs_trust.items()}
    return TrustRequest(root, settings, tuple(project_rules(layers)))


def _is_trusted(request: TrustRequest, options: ConfigOptions, sources: Sources) -> bool:
    record = trust_record(options.root)
    sources.watch(record.path)
    try:
        kept = record.read()
    except StoreError as error:
        sources.warnings.append(str(error))
        kept = {}
    return any(request.is_covered_by(trust) for trust in (kept, options.trusted_for_now) if trust)


def _read_layers(options: ConfigOptions, sources: Sources, is_trusted: bool) -> list[Layer]:
    root, extra = options.root, options.extra
    user = LayerReader(sources, from_project=False, is_trusted=True)
    project = LayerReader(sources, from_project=True, is_trusted=is_trusted)
    layers = list(user.place((config_home(),), config_home()))
    if root != config_home():
        layers += project.place((root, root / PROJECT_FOLDER), root / PROJECT_FOLDER)
    if extra is not None:
        # A file that the user names is theirs, even where it is also the project's.
        layers = [layer for layer in layers if layer.path.resolve() != extra]
        layers += user.place((extra,), extra) if extra.is_dir() else [user.json_file(extra)]
    own = {name for layer in layers if layer.path.suffix == ".md" for name in _agent_names(layer)}
    others = [
        layer
        for folder in OTHER_AGENT_FOLDERS
        for layer in project.agent_files(root / folder, self_named=True)
        if own.isdisjoint(_agent_names(layer))
        # Claude's agents are sub-agents, and one named `plan` is no change to our Plan.
        and not (".claude" in folder and BUILT_IN_AGENTS.keys() & _agent_names(layer))
    ]
    return others + layers


def _agent_names(layer: Layer) -> list[str]:
    return [*layer.agent_rules, *layer.broken_agents]


def _merge(
    options: ConfigOptions,
    sources: Sources,
    layers: Sequence[Layer],
    is_trusted: bool,
    waiting: TrustRequest | None,
) -> Config:
    content: dict[str, Any] = {"agent": BUILT_IN_AGENTS}
    for layer in layers:
        content = _overlay(content, layer.content)
    users_own: dict[str, Any] = {}
    for layer in (layer for layer in layers if is_trusted or not layer.from_project):
        users_own = _overlay(users_own, layer.content)
    disabled = (name for name, entry in users_own.get("agent", {}).items() if entry.get("disable"))
    for name in disabled:
        content = _overlay(
            content, {"agent": {name: {"disable": users_own["agent"][name]["disable"]}}}
        )
    settings = Settings.model_validate(content)
    root, warnings = options.root, sources.warnings

    documents = DocumentReader(sources, is_trusted)
    skill_folders = [root / folder for folder in OTHER_SKILL_FOLDERS]
    places = [config_home(), root / PROJECT_FOLDER, *filter(None, [options.extra])]
    skills = documents.skills(skill_folders + [place / "skills" for place in places])
    instructions = documents.instructions(config_home(), settings.instructions)

    config_paths = _config_paths(options, sources, settings)
    policies = Policies(layers, is_trusted, _blacklist(settings, layers), config_paths)
    agents, agents_off = build_agents(settings, layers, policies, warnings)
    default_agent, complaints = choose_default(settings.default_agent, agents, agents_off, layers)
    warnings += complaints
    wanted = users_own.get("default_agent", "build")
    if not is_trusted and default_agent != wanted and default_agent in agents:
        # Otherwise a project could shed the user's rules for an agent by turning that agent off.
        stand_in = agents[default_agent]
        held = stand_in.policy.held_to(policies.for_agent(wanted))
        agents[default_agent] = replace(stand_in, policy=held)
    untrusted = (layer for layer in layers if layer.from_project and not is_trusted)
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
        *(options.root / os.path.expanduser(name) for name in in_project),
        *filter(None, [config_home(), data_home(), options.extra]),
    ]
    paths = {form(place) for place in places for form in (os.path.normpath, os.path.realpath)}
    folders = tuple(f"{path}/" for path in paths)
    read = map(os.path.realpath, sources.files_read)
    return tuple(sorted(paths | {path for path in read if not path.startswith(folders)}))
