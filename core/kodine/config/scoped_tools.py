"""Turns the patterns in an agent's tool list, such as `Bash(git *)`, into rules."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kodine.config.agent_entries import our_tool_name
from kodine.config.claude_rules import allowing_rules
from kodine.errors import ConfigError
from kodine.permissions.keys import TOOLS_BY_KEY
from kodine.permissions.rules import Rule

# Claude Code's name for each tool that takes a pattern, and the key that the pattern limits.
_SCOPES = {
    "run_command": ("Bash", "bash"),
    "read_file": ("Read", "read"),
    "edit_file": ("Edit", "edit_file"),
    "write_file": ("Write", "write_file"),
    "search_files": ("Grep", "grep"),
    "list_files": ("Glob", "list_files"),
    "webfetch": ("WebFetch", "webfetch"),
    "task": ("Agent", "task"),
    "skill": ("Skill", "skill"),
}


def listed_names(listed: Sequence[str]) -> tuple[str, ...]:
    """The tools of a list, without their patterns."""
    return tuple(dict.fromkeys(our_tool_name(name) if "(" in name else name for name in listed))


def scope_rules(
    listed: Sequence[str], path: Path, folders: tuple[Path, ...], warnings: list[str]
) -> tuple[Rule, ...]:
    """Rules that deny each tool which is listed only with patterns, except where one matches."""
    denials: dict[str, Rule] = {}
    exceptions: list[Rule] = []
    for entry in listed:
        name = our_tool_name(entry)
        if "(" not in entry or name in listed:
            continue
        tool, key = _SCOPES.get(name, (name, name))
        denials[key] = Rule(key, "*", "deny", f"the tool list in {path}")
        inside = entry.partition("(")[2].removesuffix(")")
        for pattern in inside.split(",") if key == "task" else [inside]:
            try:
                rules = allowing_rules(f"{tool}({pattern.strip()})", path, folders)
            except ConfigError as error:
                warnings.append(f'{path}: "{entry}" under tools is left out: {error}.')
            else:
                exceptions += (replace(rule, key=key) for rule in rules[:1])
    can_edit = not {"edit", *TOOLS_BY_KEY["edit"]}.isdisjoint(listed_names(listed))
    if "bash" in denials and not can_edit:
        # Otherwise a reviewer could overwrite any file with `git diff > FILE`.
        exceptions.append(Rule("write", "*", "ask", f"the tool list in {path}"))
    return (*denials.values(), *exceptions)
