"""A conversation's reasoning effort, which `/effort` shows and sets."""

from dataclasses import replace
from typing import TYPE_CHECKING

from kodine.agent.records import State
from kodine.config.model import Config
from kodine.errors import UsageError

if TYPE_CHECKING:
    from kodine.agent.session import Session

LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_OPTION = "reasoningEffort"
_CHOICES = f"The levels are {', '.join(LEVELS)}, and `default` goes back to the agent's own."


def with_effort(config: Config, agent_name: str | None, state: State) -> Config:
    """The configuration with the user's pick as an option of the agent that takes the turn."""
    if state.effort is None:
        return config
    agent = config.agent(agent_name or state.agent)
    agent = replace(agent, options={**agent.options, _OPTION: state.effort})
    return replace(config, agents={**config.agents, agent.name: agent})


async def show_or_set_effort(level: str, session: "Session") -> str:
    """Stores the level if one is given, and says which is in force."""
    if level := level.lower():
        if level not in (*LEVELS, "default"):
            raise UsageError(f"There is no reasoning effort {level!r}. {_CHOICES}")
        await session.change(effort=None if level == "default" else level)
    agent = (await session.config()).agent(session.state.agent)
    if effort := session.state.effort:
        text = f"The reasoning effort of this conversation is {effort}."
    elif effort := agent.options.get(_OPTION):
        text = f"The reasoning effort is {effort}, as agent {agent.name} sets it."
    else:
        text = "The reasoning effort is the model's default."
    if not level:
        return f"{text} {_CHOICES}"
    return f"{text} A model that lacks this level may refuse the request." if effort else text
