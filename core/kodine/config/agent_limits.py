"""Keeps an untrusted project from lifting the cost limit that the user has set on an agent."""

from collections.abc import Iterable
from dataclasses import replace

from kodine.config.layers import Layer
from kodine.config.model import Agent
from kodine.config.schema import Settings


def held_to_users_limits(agent: Agent, users_own: Settings) -> Agent:
    """The agent, with at most the user's `max_cost`."""
    if agent.max_cost and (ceiling := _ceiling(agent.name, users_own)):
        return replace(agent, max_cost=min(agent.max_cost, ceiling))
    return agent


def raised_cost_limits(layers: Iterable[Layer], users_own: Settings) -> dict[str, float]:
    """Each agent's `max_cost` in these layers that is above the user's, under a label for them."""
    raised = {}
    for layer in layers:
        for name, entry in layer.content.get("agent", {}).items():
            ceiling = _ceiling(name, users_own)
            if ceiling and (wanted := float(entry.get("max_cost") or 0)) > ceiling:
                raised[f'"agent.{name}.max_cost" in {layer.path}'] = wanted
    return raised


def _ceiling(agent: str, users_own: Settings) -> float | None:
    own = users_own.agent.get(agent)
    return (own and own.max_cost) or users_own.max_cost
