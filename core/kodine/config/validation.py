"""Checks one file's content against the schema, in words that name the key and the fix."""

import difflib
import json
import typing
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from kodine.config.hook_settings import FormatterSettings
from kodine.config.mcp_settings import McpSettings
from kodine.config.schema import AgentSettings, Settings
from kodine.config.section import Section
from kodine.errors import ConfigError

_WORD_KEYS = (
    *("mode", "action", "api", "type", "provider", "tool_search", "isolation"),
    *("claude_rules", "claude_hooks", "opencode_rules", "claude_files", "opencode_files"),
)
_SERVER_TYPES = {"stdio": "local", "http": "remote", "streamable-http": "remote"}
_SectionT = typing.TypeVar("_SectionT", bound=Section)


def validate(content: object, model: type[_SectionT], path: Path, key: str = "") -> _SectionT:
    """`key` is where the content stands in its file, if it is not the whole of it."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        # Pydantic also lists each branch of a union, as `dict[str,bool]`.
        where = ".".join([key, *(str(p) for p in first["loc"] if "[" not in str(p))]).lstrip(".")
        advice = first["msg"].replace("Input should", "it should")
        if first["type"] == "string_pattern_mismatch":
            advice = 'write a model as "provider/model"'
        found = ""
        may_be_secret = where.startswith(("provider", "mcp"))
        if isinstance(first["input"], str | int | float) and not may_be_secret:
            found = f" is {json.dumps(first['input'])[:80]}"
        raise ConfigError(f"{path}: {where}{found}: {advice}.") from error


def tidy(
    content: Any, model: type[Section], path: Path, warnings: list[str], where: str = ""
) -> Any:
    """`content` with keys in their proper letter case, and without the keys that we do not know."""
    if isinstance(content, bool) and "enabled" in model.model_fields:
        return {"enabled": content}
    if not isinstance(content, dict):
        return content
    if model is McpSettings:
        content = _as_our_server(content)
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    spellings = {loosely(name): name for name in fields}
    tidied = {}
    for key, value in content.items():
        name = spellings.get(loosely(key))
        if name in _WORD_KEYS and isinstance(value, str):
            tidied[name] = value.strip().lower()
        elif name is not None:
            tidied[name] = _tidy_value(
                value, fields[name].annotation, path, warnings, f"{where}{name}."
            )
        elif model is AgentSettings:
            tidied[key] = value
        elif model is Settings and is_misspelt_permission(key):
            raise ConfigError(f'{path}: "{key}" would not be enforced. Rename it to "permission".')
        else:
            close = difflib.get_close_matches(key.removesuffix("Servers"), fields, 1, 0.75)
            advice = f'Did you mean "{close[0]}"?' if close else "You can remove it."
            warnings.append(f'{path}: "{where}{key}" is not supported and has no effect. {advice}')
    return tidied


def is_misspelt_permission(key: str) -> bool:
    return bool(difflib.get_close_matches(key.lower(), ["permission"], 1, 0.85))


def _as_our_server(entry: dict[str, Any]) -> dict[str, Any]:
    """Servers' instructions give their entry in the form that most MCP clients share."""
    entry = {"environment" if key == "env" else key: value for key, value in entry.items()}
    if isinstance(kind := entry.get("type"), str):
        entry["type"] = _SERVER_TYPES.get(kind, kind)
    if isinstance(entry.get("command"), str):
        entry["command"] = [entry["command"]]
    if isinstance(entry.get("command"), list) and isinstance(entry.get("args"), list):
        entry["command"] = entry["command"] + entry.pop("args")
    return entry


def _tidy_value(value: Any, annotation: Any, path: Path, warnings: list[str], where: str) -> Any:
    if where == "formatter.":
        annotation = dict[str, FormatterSettings]  # The other side of its union holds no keys.
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return tidy(value, annotation, path, warnings, where)
    container, inner = typing.get_origin(annotation), typing.get_args(annotation)
    if container is dict and isinstance(value, dict):
        return {
            key: _tidy_value(item, inner[1], path, warnings, f"{where}{key}.")
            for key, item in value.items()
        }
    if container is list and isinstance(value, list):
        return [_tidy_value(item, inner[0], path, warnings, where) for item in value]
    return value


def loosely(key: str) -> str:
    """The key in a form that ignores letter case, underscores and hyphens."""
    return key.lower().replace("_", "").replace("-", "")
