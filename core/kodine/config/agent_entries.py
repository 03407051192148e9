"""Brings an agent's entry, as people and other tools write it, into the schema's form."""

import re
from pathlib import Path
from typing import Any

from kodine.config.model_names import ALIASES
from kodine.config.schema import AgentSettings
from kodine.config.validation import is_misspelt_permission, loosely
from kodine.errors import ConfigError
from kodine.permissions.keys import KNOWN_NAMES

COLORS = (
    *("primary", "secondary", "accent", "success", "warning", "error", "info"),
    *("red", "blue", "green", "yellow", "purple", "orange", "pink", "cyan"),
)
_METADATA = ("name", "tags", "version", "author", "category", "license", "examples")
_UNSUPPORTED = ("memory", "mcpservers", "permissionmode", "variant", "background")
_SPELLINGS = {
    "allowedtools": "allowedTools",
    "disallowedtools": "disallowedTools",
    "maxturns": "maxTurns",
    "permissionmode": "permissionMode",
    "effort": "reasoningEffort",
}
_EVERY_TOOL = (["all"], ["all", "tools"], ["inherit"])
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
    entry: dict[str, Any], where: str, path: Path, warnings: list[str], *, is_claudes: bool = False
) -> tuple[dict[str, Any], list[str]]:
    """The entry in the schema's form, and the keys of it that have no effect.

    A key that is neither ours nor about the file itself becomes a model option. Claude Code passes
    no key on to a provider, so neither does an agent that was written for it.
    """
    known = {field.alias or name for name, field in AgentSettings.model_fields.items()}
    tidied = {key: value for key, value in entry.items() if key in known}
    extra = {
        _SPELLINGS.get(loosely(key), key): value
        for key, value in entry.items()
        if key not in known and key.lower() not in _METADATA
    }
    if misspelt := next(filter(is_misspelt_permission, extra), None):
        raise ConfigError(
            f'{path}: "{where}{misspelt}" would not be enforced. Rename it to "permission".'
        )
    if isinstance(skills := tidied.get("skills"), str):
        tidied["skills"] = re.findall(r"[^\s,]+", skills)
    if "maxTurns" in extra:
        tidied.setdefault("steps", extra.pop("maxTurns"))
    if str(tidied.get("model")).lower() in ("inherit", *ALIASES):
        del tidied["model"]
    if "color" in tidied and not _is_color(str(tidied["color"]).lower()):
        warnings.append(
            f'{path}: {where}color "{tidied.pop("color")}" is ignored. '
            f'Use a hex colour such as "#ff6b6b", or one of {", ".join(COLORS[:7])}.'
        )
    _tidy_tools(tidied, extra, f"{path}: {where}", warnings)

    unused = [key for key in extra if key.lower() in _UNSUPPORTED]
    if is_claudes:
        unused = [key for key in extra if key != "reasoningEffort"]
    passed_on = {key: value for key, value in extra.items() if key not in unused}
    if passed_on and isinstance(options := tidied.get("options", {}), dict):
        tidied["options"] = {**passed_on, **options}
    return tidied, unused


def our_tool_name(listed: str) -> str:
    """The tool that an entry of a tool list names, such as `run_command` for `Bash(git *)`."""
    name = listed.partition("(")[0].strip()
    if name.startswith("mcp__"):
        server, _, tool = name.removeprefix("mcp__").partition("__")
        return f"{server}_{tool or '*'}".replace("__", "_")
    return _OTHER_NAMES.get(name.lower(), name.lower())


def _tidy_tools(
    tidied: dict[str, Any], extra: dict[str, Any], place: str, warnings: list[str]
) -> None:
    """Moves every key that limits the agent's tools out of `extra`, and into `tidied["tools"]`."""
    allowed = extra.pop("allowedTools", None)
    if allowed is not None and "tools" in tidied:
        warnings.append(f"{place}allowed-tools is ignored, since `tools` is set. Keep one of them.")
    written = tidied.pop("tools", allowed)
    if isinstance(written, str | list):
        listed = _entries(written, f"{place}tools")
        if (listed or written == []) and listed not in _EVERY_TOOL:
            tidied["tools"] = listed
            if listed and not any(map(_may_name_a_tool, listed)):
                warnings.append(
                    f"{place}tools names no tool that Kodine has, so the agent has none. "
                    "`kodine tools` lists them."
                )
    elif written is not None:
        tidied["tools"] = written

    bans = _entries(extra.pop("disallowedTools", ""), f"{place}disallowedTools")
    banned = [our_tool_name(ban) if "(" in ban else ban for ban in bans]
    if extra.get("permissionMode") == "plan":
        del extra["permissionMode"]
        banned += ["write_file", "edit_file", "run_command"]
    # Those are the only such tools there. Here, others can edit and run things too.
    banned += ["edit"] * ({"write_file", "edit_file"} <= set(banned))
    banned += ["bash"] * ("run_command" in banned)
    if banned:
        tidied["tools"] = _without(tidied.get("tools", {}), banned)


def _is_color(color: str) -> bool:
    return color in COLORS or bool(re.fullmatch(r"#([0-9a-f]{3}){1,2}", color))


def _entries(written: Any, place: str) -> list[str]:
    """Tool names in our spelling. An entry with a pattern, such as `Bash(git *)`, is kept."""
    if isinstance(written, str):
        if written.rfind("(") > written.rfind(")"):
            raise ConfigError(f"{place} has a `(` that never closes. Add the `)`.")
        written = re.findall(r"[^\s,(]+(?:\([^)]*\))?", written)
    words = (str(word).strip() for word in (written if isinstance(written, list) else [written]))
    return [word if "(" in word else our_tool_name(word) for word in words]


def _may_name_a_tool(listed: str) -> bool:
    """A name with an underscore or a star may stand for a tool of a server that joins later."""
    name = our_tool_name(listed)
    return name in KNOWN_NAMES or "_" in name or "*" in name


def _without(tools: Any, banned: list[str]) -> Any:
    if isinstance(tools, list):
        return [
            name for name in tools if (our_tool_name(name) if "(" in name else name) not in banned
        ]
    return {**tools, **dict.fromkeys(banned, False)} if isinstance(tools, dict) else tools
