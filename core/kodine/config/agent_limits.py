"""Keeps an untrusted project from lifting the limits that the user has set on an agent."""

from collections.abc import Mapping
from dataclasses import replace

from kodine.config.model import Agent
from kodine.config.schema import AgentSettings, Settings


def held_to_users_limits(
    agents: Mapping[str, Agent], users_own: Settings, warnings: list[str]
) -> dict[str, Agent]:
    """The agents, each with at most the user's `max_cost`, and with the user's `isolation`."""
    held = {}
    for name, agent in agents.items():
        own = users_own.agent.get(name) or AgentSettings()
        ceiling = own.max_cost or users_own.max_cost
        max_cost = agent.max_cost or own.max_cost
        if ceiling and max_cost and max_cost > ceiling:
            warnings.append(
                f'{agent.source}: the max_cost of the agent "{name}" is above yours, so '
                f"${ceiling:g} holds until you run `kodine trust`."
            )
            max_cost = ceiling
        held[name] = replace(agent, max_cost=max_cost, isolation=agent.isolation or own.isolation)
    return held
