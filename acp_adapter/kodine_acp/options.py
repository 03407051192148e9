"""The session's config options, in the protocol's form."""

from kodine.agent.effort import DEFAULT_EFFORT, configured_effort, model_levels
from kodine.agent.session import Session
from kodine.providers.efforts import nearest_level
from kodine.providers.model_levels import LEVELS
from kodine_acp.editor import Json


def select(option: str, name: str, current: str, choices: list[Json]) -> Json:
    return {
        "id": option,
        "name": name,
        "category": option,
        "type": "select",
        "currentValue": current,
        "options": choices,
    }


async def effort_option(session: Session) -> Json | None:
    """The model's levels, or all levels until those are known. None if it does not reason."""
    picked = session.state.effort
    levels = await model_levels(session, may_load=picked is not None)
    if levels == ():
        return None
    description = "The model's own"
    if configured := await configured_effort(session):
        description = f"{configured[0]}, as {configured[1]} sets it"
    choices = [{"value": DEFAULT_EFFORT, "name": "Default", "description": description}]
    for level in levels or LEVELS:
        name = "Extra high" if level == "xhigh" else level.capitalize()
        choices.append({"value": level, "name": name})
    current = nearest_level(picked, levels) if picked else None
    option = select("effort", "Effort", current or DEFAULT_EFFORT, choices)
    return option | {"category": "thought_level"}
