"""Carries OpenCode's limits on its own edits and commands over to Kodine's tools.

OpenCode lets a server's tool run unasked, unless a rule names that tool.
"""

from typing import Any

_CODE_PROFILE_TOOLS = {
    "edit": ("rename_symbol", "move_file", "move_symbol", "undo_changes"),
    "bash": ("run_tests",),
}
_OTHER_TOOLS = {
    "edit": ("write_file", "edit_file", "edit_symbol", "apply_patch", "replace_in_files"),
    "bash": ("run_command",),
}


def missing_rules(settings: dict[str, Any], is_code_profile: bool) -> dict[str, str]:
    """The actions by tool name that OpenCode's `permission` setting needs, and lacks."""
    rules = settings.get("permission")
    if not isinstance(rules, dict) or "kodine_*" in rules:
        return {}
    missing = {}
    for key, tools in _CODE_PROFILE_TOOLS.items():
        rule = rules.get(key, "allow")
        actions = rule.values() if isinstance(rule, dict) else [rule]
        if all(action == "allow" for action in actions):
            continue
        for tool in tools if is_code_profile else tools + _OTHER_TOOLS[key]:
            if f"kodine_{tool}" not in rules:
                missing[f"kodine_{tool}"] = "deny" if rule == "deny" else "ask"
    return missing
