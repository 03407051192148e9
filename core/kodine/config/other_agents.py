"""Chooses which of other programs' agents load. Kodine's own win, then the project's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from kodine.config.agents import BUILT_IN_AGENTS
from kodine.config.layers import Layer
from kodine.config.model import Agent
from kodine.config.model_names import model_for
from kodine.config.other_programs import FoundFile
from kodine.config.schema import Settings


def usable_agents(others: Sequence[Layer], own: Sequence[Layer]) -> list[Layer]:
    """The layers of other programs' agents. One that does not load is emptied, and says why."""
    own_files = _by_name([layer for layer in own if layer.path.suffix == ".md"])
    # An entry with no description or prompt only adjusts an agent, wherever that is defined.
    own_entries = {
        name: layer
        for layer in own
        for name, entry in layer.content.get("agent", {}).items()
        if "description" in entry or "prompt" in entry
    }
    projects = _by_name([layer for layer in others if layer.from_project])
    over_the_users = projects | own_entries | own_files
    return [_settled(layer, own_files if layer.folder else over_the_users) for layer in others]


def _settled(layer: Layer, winners: Mapping[str, Layer]) -> Layer:
    empty = Layer(layer.path, layer.folder, program=layer.program)
    for name in layer.agent_names:
        # Claude's agents are sub-agents, and one named `plan` is no change to our Plan. Nor should
        # a user's settings for OpenCode's Build lift their rules for ours.
        if name in BUILT_IN_AGENTS and (layer.program == "claude" or not layer.from_project):
            why_off = f'"{name}" is a built-in agent. Rename it, or copy it to .kodine/agents/'
            return replace(empty, why_off=why_off)
        if winner := winners.get(name):
            why_off = f"{winner.path} takes its place"
            if winner.folder and not layer.from_project:
                why_off += ", though its limits hold until the project is trusted"
                return replace(empty, why_off=why_off, replaced=(layer, winner.folder))
            return replace(empty, why_off=why_off)
    return layer


def found_agents(
    layers: Sequence[Layer], agents: dict[str, Agent], settings: Settings
) -> Iterator[FoundFile]:
    """What became of each agent file of another program."""
    for layer in layers:
        if layer.program is None:
            continue
        why_off = layer.why_off
        if not why_off and not any(name in agents for name in layer.agent_rules):
            why_off = "it is disabled, or was not read (see above)"
        notes = model_for(layer.wanted_model, settings)[1]
        if layer.unused_keys:
            notes += (f"These keys have no effect: {', '.join(layer.unused_keys)}.",)
        yield FoundFile("agents", layer.path, why_off, notes)


def _by_name(layers: Sequence[Layer]) -> dict[str, Layer]:
    return {name: layer for layer in layers for name in layer.agent_names}
