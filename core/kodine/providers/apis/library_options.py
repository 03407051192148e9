"""An agent's options as the settings of pydantic-ai, for each API that it speaks."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, cast

from pydantic_ai import exceptions
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.profiles.anthropic import ANTHROPIC_THINKING_BUDGET_MAP
from pydantic_ai.settings import ModelSettings

from kodine.providers.apis.reasoning_summary import SUMMARY_OPTION, summary_wish
from kodine.providers.endpoints import Endpoint
from kodine.providers.failures import RequestFailure
from kodine.providers.messages import ModelRequest
from kodine.providers.model_levels import LEVELS

# The API version that other servers imitate. Unlike the current one, it takes a temperature.
COMPATIBLE_VERSION = "2023-06-01"
# Any other option belongs in `generationConfig`.
_TOP_LEVEL_OPTIONS = ("safetySettings", "cachedContent", "toolConfig", "serviceTier", "store")


class LibraryOptions(ABC):
    """Maps the options for one model. Each API has a subclass."""

    def __init__(self, endpoint: Endpoint, name: str, model: Model[Any]) -> None:
        self.endpoint = endpoint
        self.name = name
        self.model = model

    @abstractmethod
    def option_settings(self, options: dict[str, Any]) -> dict[str, Any]:
        """Library settings for an agent's options. The library ignores keys it does not know."""

    def unsupported(self, request: ModelRequest) -> frozenset[str]:
        settings = self.settings(request)
        with warnings.catch_warnings(action="ignore"):  # the caller tells the user
            try:
                kept, parameters = self.model.prepare_request(settings, ModelRequestParameters())
            except exceptions.UserError:
                return frozenset()  # the request itself will report it
        dropped = frozenset({"temperature", "top_p"} & settings.keys() - (kept or {}).keys())
        if settings.get("thinking") and parameters.thinking is None:
            dropped |= {"reasoningEffort"}
        sees = self.model.profile.get("supports_image_input", True)
        return dropped if sees else dropped | {"images"}

    def settings(self, request: ModelRequest) -> ModelSettings:
        options = dict(request.options)
        options.pop(SUMMARY_OPTION, None)
        settings = {
            "cache": True,
            "thinking_summary": summary_wish(request),
            "temperature": request.temperature,
            "top_p": request.top_p,
            "max_tokens": options.pop("maxOutputTokens", None),
            "tool_choice": "none" if request.text_only and request.tools else None,
            **self.option_settings(options),
        }
        present = {key: value for key, value in settings.items() if value is not None}
        return cast(ModelSettings, present)


class AnthropicOptions(LibraryOptions):
    def unsupported(self, request: ModelRequest) -> frozenset[str]:
        return super().unsupported(request) | {"textVerbosity"}

    def settings(self, request: ModelRequest) -> ModelSettings:
        settings = super().settings(request)
        samples = settings.keys() & {"temperature", "top_p"} or "top_k" in request.options
        version = {"anthropic-version": COMPATIBLE_VERSION} if samples else {}
        settings["extra_headers"] = version | dict(self.endpoint.headers)
        if thinking := self._own_thinking(settings):
            cast(dict[str, Any], settings)["anthropic_thinking"] = thinking
        return settings

    def _own_thinking(self, settings: Mapping[str, Any]) -> dict[str, Any] | None:
        """The `thinking` field, where the library would not follow the wish for a summary."""
        wish = settings.get("thinking_summary")
        if isinstance(chosen := settings.get("anthropic_thinking"), dict):
            if wish is None or chosen.get("type") not in ("adaptive", "enabled"):
                return None
            return {"display": "summarized" if wish else "omitted"} | chosen
        if wish is None and (level := settings.get("thinking")):
            # With a level, the library always sends `display`, which this server has refused.
            if self.model.profile.get("anthropic_supports_adaptive_thinking"):
                return {"type": "adaptive"}
            return {"type": "enabled", "budget_tokens": ANTHROPIC_THINKING_BUDGET_MAP[level]}
        return None

    def option_settings(self, options: dict[str, Any]) -> dict[str, Any]:
        thinking = options.pop("thinking", None)
        if isinstance(thinking, dict):  # OpenCode's files spell the budget in camel case
            thinking = {key.replace("Tokens", "_tokens"): value for key, value in thinking.items()}
        options.pop("textVerbosity", None)
        level = thinking_level(options.pop("reasoningEffort", None))
        is_known = self.name.startswith("claude")  # the library drops the level for other models
        if level is False and not is_known:
            thinking = thinking or {"type": "disabled"}
        return {
            "thinking": level if is_known else None,
            "anthropic_effort": None if is_known else level or None,
            "anthropic_thinking": thinking,
            "extra_body": options,
        }


class GoogleOptions(LibraryOptions):
    def unsupported(self, request: ModelRequest) -> frozenset[str]:
        return super().unsupported(request) | {"textVerbosity"}

    def settings(self, request: ModelRequest) -> ModelSettings:
        settings = cast(dict[str, Any], super().settings(request))
        config = settings["gemini_body"].get("generationConfig", {})
        if isinstance(chosen := config.get("thinkingConfig"), dict):
            # The library's own field would stand beside the user's, under another spelling.
            wish = settings.pop("thinking_summary", None)
            if wish and chosen.get("thinkingBudget") != 0 and "thinking" not in settings:
                config["thinkingConfig"] = {"includeThoughts": True} | chosen
        elif "thinking_summary" not in settings:
            settings["thinking_summary"] = False  # With a level, the library would ask anyway.
        return cast(ModelSettings, settings)

    def option_settings(self, options: dict[str, Any]) -> dict[str, Any]:
        thinking = thinking_level(options.pop("reasoningEffort", None))
        options.pop("textVerbosity", None)
        body = {name: options.pop(name) for name in _TOP_LEVEL_OPTIONS if name in options}
        if isinstance(options.get("generationConfig"), dict):
            options = {**options.pop("generationConfig"), **options}
        if options:
            body["generationConfig"] = options
        return {"thinking": thinking, "gemini_body": body}


class ResponsesOptions(LibraryOptions):
    def unsupported(self, request: ModelRequest) -> frozenset[str]:
        profile = self.model.profile
        can_stop_reasoning = profile.get("openai_supports_reasoning_effort_none")
        default_effort = "medium" if profile.get("thinking_enabled_by_default") else "none"
        effort = request.options.get("reasoningEffort", default_effort)
        reasons = profile.get("openai_supports_reasoning") and (
            effort != "none" or not can_stop_reasoning
        )
        return super().unsupported(request).union(("temperature", "top_p") if reasons else ())

    def settings(self, request: ModelRequest) -> ModelSettings:
        settings = cast(dict[str, Any], super().settings(request))
        detail = request.options.get(SUMMARY_OPTION)
        if summary_wish(request) and isinstance(detail, str):
            settings["openai_reasoning_summary"] = detail
        return cast(ModelSettings, settings)

    def option_settings(self, options: dict[str, Any]) -> dict[str, Any]:
        return {
            # The whole history is sent each time, so the server need not keep it.
            "openai_store": options.pop("store", False),
            "openai_reasoning_effort": options.pop("reasoningEffort", None),
            "openai_text_verbosity": options.pop("textVerbosity", None),
            "extra_body": options,
        }


def thinking_level(effort: object) -> object:
    """The library's own setting, for an API that has no `reasoningEffort`."""
    if effort is None or effort in LEVELS:
        return False if effort == "none" else effort
    raise RequestFailure("rejected", f"reasoningEffort must be one of: {', '.join(LEVELS)}")
