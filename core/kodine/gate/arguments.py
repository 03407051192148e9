"""Checks a call's arguments, and says what to mend."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from kodine.errors import UsageError
from kodine.tools.base import AnyTool


def parse_arguments(tool: AnyTool, arguments: Mapping[str, Any] | str) -> Any:
    schema = tool.input_schema()
    values = _from_json(arguments) if isinstance(arguments, str) else arguments
    try:
        return tool.arguments.model_validate(tool.coerced(values))
    except ValidationError as error:
        problems = "; ".join(_problem(details) for details in error.errors()[:5])
        required = schema.get("required", ())
        names = (name + "*" * (name in required) for name in schema.get("properties", ()))
        raise UsageError(
            f"Invalid arguments for {tool.name}: {problems}. "
            f"It takes: {', '.join(names) or 'nothing'} (* is required)."
        ) from error


def _from_json(text: str) -> Mapping[str, Any]:
    try:
        values = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"The arguments are not valid JSON ({error}), so nothing ran. Send the call again."
        ) from error
    if not isinstance(values, dict):
        raise UsageError("The arguments must be one JSON object. Send the call again.")
    return values


def _problem(details: Mapping[str, Any]) -> str:
    name = ".".join(map(str, details["loc"]))
    if details["type"] == "missing":
        return f"`{name}` is missing"
    if details["type"] == "extra_forbidden":
        return f"there is no `{name}`"
    message = details["msg"].removeprefix("Value error, ").replace("Input should", "should")
    return f"`{name}` {message}" if name else str(message)
