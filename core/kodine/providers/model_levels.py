"""The levels of reasoning effort that each model has, read from pydantic-ai's profiles.

The profiles take time and memory to import, so they are read only for a model that they may know.
"""

import re
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from kodine.providers.endpoints import Endpoint

LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

Levels = tuple[str, ...] | None
"""In rising order. Empty for a model that cannot reason, and None where nothing is known."""

MOONSHOT_IDS = ("moonshotai", "moonshot")

_USUAL = frozenset({"low", "medium", "high"})


def level_reader(endpoint: Endpoint, name: str) -> Callable[[], Levels] | None:
    """The blocking function that finds a model's levels. None for a model that no profile knows."""
    # Gateways write a model as `maker/name:variant`.
    api, bare = endpoint.api, name.lower().rpartition("/")[2]
    if claude := re.search(r"claude-[^:]+", bare):
        return partial(_claude_levels, claude[0].replace(".", "-"))
    bare = bare.partition(":")[0]
    if api == "anthropic":
        return partial(_in_order, _USUAL | {"none", "xhigh", "max"})
    if api == "google" or bare.startswith("gemini-"):
        return partial(_gemini_levels, api, bare)
    if "gpt-oss" in bare:
        # Source: `GROQ_GPT_OSS_REASONING_EFFORT_MAP` in pydantic-ai. No profile holds these.
        return partial(_in_order, _USUAL)
    if re.match(r"gpt-\d|o\d", bare):
        return partial(_openai_levels, api, bare)
    if bare.startswith("grok-"):
        return partial(_grok_levels, bare)
    if bare.startswith("kimi-") and endpoint.provider in MOONSHOT_IDS:
        return partial(_kimi_levels, bare)
    if endpoint.provider == "mistral":
        return partial(_mistral_levels, bare)
    return None


def _claude_levels(name: str) -> Levels:
    from pydantic_ai.profiles.anthropic import anthropic_model_profile

    if re.match(r"claude-3-(5-)?[a-z]", name):
        # Claude 3.7 was the first that could think, though the profile says that all can.
        return ()
    profile: Mapping[str, Any] = anthropic_model_profile(name) or {}
    if not profile["anthropic_supports_effort"]:
        # The library gives an older model a budget of tokens for each level. That of `xhigh` is
        # more than the 32,000 that Opus 4 and 4.1 can write (BerriAI/litellm issue 14785).
        return _usual_levels_and(none=True, minimal=True, xhigh="opus-4" not in name)
    return _usual_levels_and(
        none=not profile["thinking_always_enabled"],
        xhigh=profile["anthropic_supports_xhigh_effort"],
        max=profile["anthropic_supports_max_effort"],
    )


def _gemini_levels(api: str, name: str) -> Levels:
    from pydantic_ai.profiles.google import GOOGLE_THINKING_LEVELS, google_model_profile

    profile: Mapping[str, Any] = google_model_profile(name) or {}
    if api == "google":
        # The provider knows more, but it imports the SDK, which other APIs do not need.
        from pydantic_ai.providers.google import GoogleProvider

        profile = GoogleProvider.model_profile(name) or {}
    if not profile["supports_thinking"]:
        return ()
    if not profile["google_supports_thinking_level"]:
        return _usual_levels_and(none=not profile["thinking_always_enabled"], minimal=True)
    levels = set(map(str.lower, profile.get("google_thinking_levels", GOOGLE_THINKING_LEVELS)))
    if profile.get("google_disables_thinking_with_zero_budget"):
        levels.add("none")
    return _in_order(levels)


def _openai_levels(api: str, name: str) -> Levels:
    # This imports the SDK, but the plain profile is wrong about `minimal` and `max`.
    from pydantic_ai.providers.openai import OpenAIProvider

    profile: Mapping[str, Any] = OpenAIProvider.model_profile(name) or {}
    if not profile["supports_thinking"]:
        # The profile says the same of a model that is newer than the library.
        return () if re.match(r"gpt-[34]|gpt-5-chat", name) else None
    route = "chat" if api == "chat" else "responses"
    has_max = profile.get(f"openai_{route}_supports_max_reasoning_effort", False)
    if (listed := profile.get("openai_reasoning_efforts")) is not None:
        return _in_order(listed if has_max else listed - {"max"})
    return _usual_levels_and(
        none=profile["openai_supports_reasoning_effort_none"],
        minimal=profile["openai_supports_minimal_reasoning_effort"],
        xhigh=True,
        max=has_max,
    )


def _grok_levels(name: str) -> Levels:
    from pydantic_ai.profiles.grok import grok_model_profile

    profile: Mapping[str, Any] = grok_model_profile(name) or {}
    # A model that is newer than the library has an empty list too.
    return _in_order(profile["grok_reasoning_efforts"]) or None


def _kimi_levels(name: str) -> Levels:
    from pydantic_ai.providers.moonshotai import MoonshotAIProvider

    profile: Mapping[str, Any] = MoonshotAIProvider.model_profile(name) or {}
    if not profile["supports_thinking"]:
        return None
    if name.startswith("kimi-k3"):
        # Source: the notes in `providers/moonshotai.py` of pydantic-ai. No profile holds these.
        return ("low", "high", "max")
    return _usual_levels_and(
        none=not profile["thinking_always_enabled"],
        max=profile["openai_chat_supports_max_reasoning_effort"],
    )


def _mistral_levels(name: str) -> Levels:
    # Source: `providers/mistral.py` in pydantic-ai, which cannot be imported without Mistral's SDK.
    if re.match(r"m(ag)?istral-(small|medium)", name):
        return ("none", "high")
    return _in_order(_USUAL) if re.match(r"mistral-large-(4|latest)", name) else None


def _usual_levels_and(**others: bool) -> tuple[str, ...]:
    return _in_order(_USUAL | {level for level, is_there in others.items() if is_there})


def _in_order(levels: Collection[str]) -> tuple[str, ...]:
    return tuple(level for level in LEVELS if level in levels)
