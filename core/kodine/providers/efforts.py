"""Fits the reasoning effort of a request to the levels that its model has, for every API."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kodine.events import EventSink, Notice
from kodine.providers.discovery import Discovery
from kodine.providers.endpoints import Endpoint
from kodine.providers.messages import ModelRequest
from kodine.providers.model_levels import LEVELS, Levels, level_reader
from kodine.workspace.loading import load

EFFORT_OPTION = "reasoningEffort"

# Ollama 0.24 refuses `minimal` and `xhigh` whatever the model.
_OLLAMA_LEVELS = ("none", "low", "medium", "high", "max")
# By API, the field that carries the effort. An option of that name replaces it.
_EFFORT_FIELDS = {
    "chat": "reasoning_effort",
    "openrouter": "reasoning",
    "responses": "reasoning",
    "ollama": "think",
}
_GEMINI_AMOUNTS = {"thinkingBudget", "thinkingLevel", "thinking_budget", "thinking_level"}


class Efforts:
    """Remembers each model's levels, and what the user has been told of them."""

    def __init__(self, discovery: Discovery) -> None:
        self._discovery = discovery
        self._levels: dict[tuple[Endpoint, str], Levels] = {}
        self._told: set[str] = set()

    def known_levels(self, endpoint: Endpoint, name: str) -> Levels:
        """What `levels` has found so far. It neither loads nor asks anything."""
        return self._levels.get((endpoint, name))

    async def levels(self, endpoint: Endpoint, name: str) -> Levels:
        if self.known_levels(endpoint, name) is None:
            self._levels[endpoint, name] = await self._look_up(endpoint, name)
        return self.known_levels(endpoint, name)

    async def fit(
        self, endpoint: Endpoint, name: str, request: ModelRequest, emit: EventSink
    ) -> ModelRequest:
        """The request with the model's nearest level. A server's own word for a level is kept."""
        wanted = request.options.get(EFFORT_OPTION)
        if wanted not in LEVELS:
            return request
        levels = await self.levels(endpoint, name)
        note = change_note(request.model, wanted, levels)
        level = nearest_level(wanted, levels)
        if level and (rival := _rival_option(endpoint.api, request.options)):
            note = f"The option {rival} sets how {request.model} reasons. "
            note += f"Remove it for the effort {wanted} to apply in full."
            if endpoint.api == "google":
                level = None  # Gemini takes either a level or a budget.
        if note and note not in self._told:
            self._told.add(note)
            await emit(Notice(note))
        options = {**request.options, EFFORT_OPTION: level}
        if level is None:
            del options[EFFORT_OPTION]
        return replace(request, options=options)

    async def _look_up(self, endpoint: Endpoint, name: str) -> Levels:
        if endpoint.api == "ollama" and "gpt-oss" not in name:
            described = await self._discovery.ollama_model(endpoint, name)
            if described is None:
                return None
            return _OLLAMA_LEVELS if described.can("thinking") else ()
        reader = level_reader(endpoint, name)
        return await load(reader) if reader else None


def _rival_option(api: str, options: Mapping[str, Any]) -> str | None:
    """The option in the API's own words that also sets how much the model reasons, if any."""
    if api == "google":
        config = options.get("thinkingConfig")
        config = config or _as_dict(options.get("generationConfig")).get("thinkingConfig")
        return "thinkingConfig" if _GEMINI_AMOUNTS & _as_dict(config).keys() else None
    if api in ("anthropic", "bedrock"):
        # Adaptive thinking follows the effort. A budget does not.
        thinking = _as_dict(options.get("thinking"))
        has_budget = "budgetTokens" in thinking or "budget_tokens" in thinking
        return "thinking" if has_budget or thinking.get("type") == "disabled" else None
    field = _EFFORT_FIELDS.get(api)
    return field if field in options else None


def _as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def nearest_level(wanted: str, levels: Levels) -> str | None:
    """The higher of two that are as near. Reasoning is never turned off for a low level."""
    if levels is None or wanted in levels or wanted not in LEVELS:
        return wanted
    place = LEVELS.index(wanted)
    highest_first = [level for level in reversed(levels) if level != "none"]
    return min(highest_first, key=lambda level: abs(LEVELS.index(level) - place), default=None)


def change_note(model: str, wanted: str, levels: Levels) -> str | None:
    """What to tell a user whose model lacks the level that they chose."""
    used = nearest_level(wanted, levels)
    if used == wanted or (used is None and wanted == "none"):
        return None
    if used is None:
        return f"{model} does not reason, so the effort {wanted} does not apply."
    return f"{model} has no reasoning effort {wanted}, so it gets {used}, the nearest that it has."
