"""Brings an agent's entry, as people and other tools write it, into the schema's form."""

import re
from pathlib import Path
from typing import Any

from kodine.config.schema import AgentSettings
from kodine.config.validation import is_misspelt_permission
from kodine.errors import ConfigError

COLORS = (
    *("primary", "secondary", "accent", "success", "warning", "error", "info"),
    *("red", "blue", "green", "yellow", "purple", "orange", "pink", "cyan"),
)
_INHERITED_MODELS = ("inherit", "sonnet", "opus", "haiku")
_METADATA = (
    *("name", "tags", "version", "author", "category", "license", "examples"),
    *("memory", "mcpservers", "permissionmode", "variant", "background"),
)
_OTHER_NAMES = {
    "read": "read_file",
    "grep": "search_files",
    "glob": "list_files",
    "ls": "list_files",
    "bash": "run_command",
    "edit": "edit_file",
    "multiedit": "edit_file",
    "write": "write_file",
    "agent": "task",
    "askuserquestion": "question",
}


def tidy_agent(
    entry: dict[str, Any], where: str, path: Path, warnings: list[str]
) -> dict[str, Any]:
    """Every key that is neither ours nor about the file itself becomes a model option."""
    known = {field.alias or name for name, field in AgentSettings.model_fields.items()}
    tidied = {key: value for key, value in entry.items() if key in known}
    extra = {k: v for k, v in entry.items() if k not in known and k.lower() not in _METADATA}
    if misspelt := next(filter(is_misspelt_permission, extra), None):
        raise ConfigError(
            f'{path}: "{where}{misspelt}" would not be enforced. Rename it to "permission".'
        )
    for key in ("tools", "disallowedTools"):
        if isinstance(names := entry.get(key), str) and names.rfind("(") > names.rfind(")"):
            raise ConfigError(f"{path}: {where}{key} has a `(` that never closes. Add the `)`.")
    if isinstance(skills := tidied.get("skills"), str):
        tidied["skills"] = re.findall(r"[^\s,]+", skills)
    if "maxTurns" in extra:
        tidied.setdefault("steps", extra.pop("maxTurns"))
    if str(tidied.get("model")).lower() in _INHERITED_MODELS:
        del tidied["model"]
    if "color" in tidied and not _is_color(str(tidied["color"]).lower()):
        warnings.append(
            f'{path}: {where}color "{tidied.pop("color")}" is ignored. '
            f'Use a hex colour such as "#ff6b6b", or one of {", ".join(COLORS[:7])}.'
        )
    if isinstance(tidied.get("tools"), str | list):
        listed = _tool_names(tidied.pop("tools"))
        warnings += (
            f'{path}: {where}tools: "{name}" is left out. Put patterns under `permission`.'
            for name in listed
            if "(" in name
        )
        if listed or entry["tools"] == []:
            tidied["tools"] = listed
    listed_bans = _tool_names(extra.pop("disallowedTools", ""))
    banned = _tool_names([name.partition("(")[0] for name in listed_bans])
    if entry.get("permissionMode") == "plan":
        banned += ["write_file", "edit_file", "run_command"]
    # Those are the only such tools there. Here, others can edit and run things too.
    banned += ["edit"] * ({"write_file", "edit_file"} <= set(banned))
    banned += ["bash"] * ("run_command" in banned)
    if banned:
        tidied["tools"] = _without(tidied.get("tools", {}), banned)
    if extra and isinstance(options := tidied.get("options", {}), dict):
        tidied["options"] = {**extra, **options}
    return tidied


def _is_color(color: str) -> bool:
    return color in COLORS or bool(re.fullmatch(r"#([0-9a-f]{3}){1,2}", color))


def _tool_names(listed: Any) -> list[str]:
    words = re.findall(r"[^\s,(]+(?:\([^)]*\))?", listed) if isinstance(listed, str) else listed
    names = (str(word).strip() for word in (words if isinstance(words, list) else [words]))
    return [
        name.removeprefix("mcp__").replace("__", "_")
        if name.startswith("mcp__")
        else _OTHER_NAMES.get(name.lower(), name.lower())
        for name in names
    ]


def _without(tools: Any, banned: list[str]) -> Any:
    if isinstance(tools, list):
        return [name for name in tools if name not in banned]
    return {**tools, **dict.fromkeys(banned, False)} if isinstance(tools, dict) else tools
