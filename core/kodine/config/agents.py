"""The built-in agents, and their merging with the agents that the layers define."""

from collections.abc import Collection, Sequence
from typing import Any

from kodine.config.documents import PROTECTED_LINK
from kodine.config.layers import Layer
from kodine.config.model import BUILT_IN, Agent
from kodine.config.model_names import model_for
from kodine.config.policies import Policies
from kodine.config.protected_files import links_to_protected
from kodine.config.schema import Settings

BUILT_IN_AGENTS: dict[str, dict[str, Any]] = {
    "build": {
        "mode": "primary",
        "description": "Does development work, with every tool.",
    },
    "plan": {
        "mode": "primary",
        "description": "Analyses and plans. Asks before any edit or command.",
    },
    "general": {
        "mode": "subagent",
        "description": "Researches a hard question or does a self-contained piece of work, "
        "edits included.",
    },
    "explore": {
        "mode": "subagent",
        "description": "Finds files, symbols and answers in this project quickly. Read-only.",
    },
    "scout": {
        "mode": "subagent",
        "description": "Researches dependencies and outside documentation, and can clone a "
        "repository to read it. Leaves the project alone.",
    },
    "compaction": {
        "mode": "primary",
        "hidden": True,
        "description": "Condenses a long conversation so that work can go on.",
    },
    "title": {"mode": "primary", "hidden": True, "description": "Names a conversation."},
    "summary": {"mode": "primary", "hidden": True, "description": "Summarises a conversation."},
}


def build_agents(
    settings: Settings,
    layers: Sequence[Layer],
    policies: Policies,
    skills: Collection[str],
    warnings: list[str],
) -> tuple[dict[str, Agent], dict[str, str]]:
    """The agents that can be used, and why each of the others cannot."""
    off = {name: why for layer in layers for name, why in layer.broken_agents.items()}
    shared_policy = policies.for_agent(None)
    for layer in layers:
        if layer.from_project and links_to_protected(shared_policy, layer.path):
            off |= dict.fromkeys(layer.agent_rules, f"{layer.path}: {PROTECTED_LINK}")
    warnings += (f'The agent "{name}" is off. {why}' for name, why in off.items())
    sources = {name: str(layer.path) for layer in layers for name in layer.agent_rules}
    wanted_models = {
        name: layer.wanted_model
        for layer in layers
        if layer.program or layer.wanted_model
        for name in layer.agent_rules
    }
    warnings += (
        f"{layer.path}: {note}"
        for layer in layers
        if layer.program is None
        for note in model_for(layer.wanted_model, settings)[1]
    )
    agents = {}
    for name, entry in settings.agent.items():
        if entry.disable:
            off[name] = f'Remove "disable" from its entry in {sources[name]} to use it.'
        if name in off:
            continue
        if not entry.description:
            warnings.append(
                f'{sources[name]}: the agent "{name}" has no description. '
                "Add one, so that people and models know when to use it."
            )
        warnings += (
            f'{sources[name]}: the agent "{name}" lists the skill "{skill}", which does not exist.'
            for skill in entry.skills
            if skill not in skills
        )
        agents[name] = Agent(
            name=name,
            description=entry.description or "",
            mode=entry.mode or "all",
            source=sources.get(name, BUILT_IN),
            policy=policies.for_agent(name),
            hidden=bool(entry.hidden),
            prompt=entry.prompt,
            model=entry.model or model_for(wanted_models.get(name, ""), settings)[0],
            temperature=entry.temperature,
            top_p=entry.top_p,
            steps=entry.steps or entry.max_steps,
            color=entry.color,
            options=entry.options,
            skills=tuple(entry.skills),
            max_cost=entry.max_cost,
            isolation=entry.isolation,
        )
    return agents, off


def choose_default(
    wanted: str | None, agents: dict[str, Agent], off: dict[str, str], layers: Sequence[Layer]
) -> tuple[str, list[str]]:
    """The agent that conversations start in, and a warning if it is not the wanted one."""
    selectable = [agent.name for agent in agents.values() if agent.is_selectable]
    name = wanted or "build"
    # Falling back from a broken agent would run on looser rules than its author meant.
    if name in selectable or any(name in layer.broken_agents for layer in layers):
        return name, []
    if wanted in off:
        return name, []
    fallback = selectable[0] if selectable else name
    if wanted is None:
        return fallback, []
    choices = ", ".join(selectable)
    return fallback, [
        f'default_agent "{wanted}" is not a primary agent, so "{fallback}" is used. '
        f"Choose one of: {choices}."
    ]
