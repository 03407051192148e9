"""Declares a prompt's arguments so that each client sends all that the user typed."""

from collections.abc import Mapping

import mcp_types as types

from kodine_mcp.user import Request

_ARGUMENT = "arguments"
_MOST_WORDS = 200
_FURTHER_WORDS = tuple(str(number) for number in range(2, _MOST_WORDS + 1))
_MAY_BE_CUT = (
    f"[This client passes on at most {_MOST_WORDS} words, so the request may be cut short here. "
    "Ask the user for the rest.]"
)


def declared_arguments(request: Request) -> list[types.PromptArgument]:
    """One optional argument, except for the clients that would then lose text."""
    params = request.session.client_params
    client = params.client_info.name if params else ""
    first = types.PromptArgument(name=_ARGUMENT, description="What to apply it to.")
    if client == "claude-code":
        # It gives one word to each declared argument, and drops the rest.
        return [first, *(types.PromptArgument(name=name) for name in _FURTHER_WORDS)]
    if client.startswith("gemini-cli"):
        # It gives the typed text to a required argument only. Empty text still counts as given.
        first.required = True
    return [first]


def typed_text(arguments: Mapping[str, str]) -> str:
    """What the user typed after the prompt's name."""
    parts = [arguments[name] for name in (_ARGUMENT, *_FURTHER_WORDS) if arguments.get(name)]
    if arguments.get(_FURTHER_WORDS[-1]):
        parts.append(_MAY_BE_CUT)
    return " ".join(parts)
