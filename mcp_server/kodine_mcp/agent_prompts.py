"""An agent's prompt, as it is given to the model of an MCP client."""

from collections.abc import Collection

from kodine.agent.prompting import own_prompt
from kodine.config.model import Agent


def prompt_for_client(agent: Agent, listed: Collection[str]) -> str:
    """The agent's prompt, for a client that has the `listed` tools."""
    return own_prompt(agent)
