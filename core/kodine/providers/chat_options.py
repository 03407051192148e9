"""An agent's options as the fields of a chat completions request."""

import re
from typing import Any

from kodine.providers.endpoints import Endpoint
from kodine.providers.messages import ModelRequest


def chat_settings(endpoint: Endpoint, name: str, request: ModelRequest) -> dict[str, Any]:
    """The fields, of which those that are None are not to be sent."""
    options, name = dict(request.options), name.lower()
    openrouter = endpoint.api == "openrouter"
    effort = options.pop("reasoningEffort", None)
    is_openai = endpoint.provider == "openai" or re.match(r"gpt-\d|o\d", name)
    limit = "max_completion_tokens" if is_openai else "max_tokens"
    return {
        "temperature": request.temperature,
        "top_p": request.top_p,
        limit: options.pop("maxOutputTokens", None),
        "reasoning": {"effort": effort} if effort and openrouter else None,
        "reasoning_effort": None if openrouter else effort,
        "verbosity": options.pop("textVerbosity", None),
        **options,
    }
