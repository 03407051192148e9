"""A conversation's reasoning effort, which `/effort` shows and sets."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from kodine.agent.records import State
from kodine.config.model import Config
from kodine.errors import KodineError, UsageError
from kodine.providers.efforts import EFFORT_OPTION, change_note
from kodine.providers.endpoints import model_settings
from kodine.providers.model_levels import LEVELS, Levels

if TYPE_CHECKING:
    from kodine.agent.session import Session

DEFAULT_EFFORT = "default"
"""The choice that takes the user's pick away."""


def with_effort(config: Config, agent_name: str | None, state: State) -> Config:
    """The configuration with the user's pick as an option of the agent that takes the turn."""
    if state.effort is None:
        return config
    agent = config.agent(agent_name or state.agent)
    agent = replace(agent, options={**agent.options, EFFORT_OPTION: state.effort})
    return replace(config, agents={**config.agents, agent.name: agent})


async def model_levels(session: "Session", *, may_load: bool = True) -> Levels:
    """The levels of the conversation's model. Without `may_load`, only if they are at hand."""
    with suppress(KodineError):
        settings, model = (await session.config()).settings, await session.model()
        return await session.runtime.models.effort_levels(settings, model, may_load=may_load)
    return None


async def configured_effort(session: "Session") -> tuple[str, str] | None:
    """The effort that holds without the user's pick, and the entry that sets it."""
    config = await session.config()
    with suppress(KodineError):
        agent = config.agent(session.state.agent)
        if effort := agent.options.get(EFFORT_OPTION):
            return str(effort), f"agent {agent.name}"
        model = await session.model()
        if effort := model_settings(config.settings, model).options.get(EFFORT_OPTION):
            return str(effort), f"the entry of {model}"
    return None


async def set_effort(level: object, session: "Session") -> None:
    """Stores any level, since a later model of the conversation may have it."""
    if level not in (*LEVELS, DEFAULT_EFFORT):
        choices = ", ".join((*LEVELS, DEFAULT_EFFORT))
        raise UsageError(f"There is no reasoning effort {level!r}. Choose from: {choices}.")
    await session.change(effort=None if level == DEFAULT_EFFORT else level)


async def show_or_set_effort(level: str, session: "Session") -> str:
    """Stores the level if one is given, and says which is in force."""
    if level:
        await set_effort(level.lower(), session)
    if effort := session.state.effort:
        sentences = [f"The reasoning effort of this conversation is {effort}."]
    elif configured := await configured_effort(session):
        effort, source = configured
        sentences = [f"The reasoning effort is {effort}, as {source} sets it."]
    else:
        sentences = ["The reasoning effort is the model's default."]
    levels = await model_levels(session)
    if effort and levels is None:
        sentences.append("This model's levels are unknown, so it is sent as it is.")
    elif effort and (note := change_note(await session.model(), effort, levels)):
        sentences.append(note)
    if not level:
        sentences.append(_describe_choices(levels))
    return " ".join(sentences)


def _describe_choices(levels: Levels) -> str:
    if levels == ():
        return "This model has no levels to choose from."
    opening = "The levels" if levels is None else "This model's levels"
    return (
        f"{opening} are {', '.join(levels or LEVELS)}, and `default` goes back to the agent's own."
    )
