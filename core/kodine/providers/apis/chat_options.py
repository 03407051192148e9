"""An agent's options as the fields of a chat completions request."""

import re
from typing import Any

from kodine.providers.apis.reasoning_summary import SUMMARY_OPTION, declines_summary
from kodine.providers.endpoints import Endpoint
from kodine.providers.messages import ModelRequest
from kodine.providers.model_levels import MOONSHOT_IDS


def chat_settings(endpoint: Endpoint, name: str, request: ModelRequest) -> dict[str, Any]:
    """The fields, of which those that are None are not to be sent."""
    options, name = dict(request.options), name.lower()
    openrouter = endpoint.api == "openrouter"
    effort = options.pop("reasoningEffort", None)
    if "no reasoning" in request.demands:
        effort = "none"
    if effort == "none" and endpoint.provider in MOONSHOT_IDS:
        # Source: `providers/moonshotai.py` in pydantic-ai.
        effort, options = None, {"thinking": {"type": "disabled"}, **options}
    options.pop(SUMMARY_OPTION, None)
    # These servers send the reasoning that they have unasked. Only OpenRouter can hold it back.
    reasoning = {"effort": effort} if effort else {}
    if declines_summary(request):
        reasoning["exclude"] = True
    is_openai = endpoint.provider == "openai" or re.match(r"gpt-\d|o\d", name)
    limit = "max_completion_tokens" if is_openai else "max_tokens"
    return {
        "temperature": request.temperature,
        "top_p": request.top_p,
        limit: options.pop("maxOutputTokens", None),
        "reasoning": reasoning if reasoning and openrouter else None,
        "reasoning_effort": None if openrouter else effort,
        "verbosity": options.pop("textVerbosity", None),
        **options,
    }
