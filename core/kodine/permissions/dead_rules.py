"""Finds rules that can never match, which would otherwise give a false sense of safety."""

import difflib
import re
from collections.abc import Iterator, Sequence

from kodine.permissions.keys import KEYS_OF_PATHS, KEYS_WITHOUT_TARGETS, KNOWN_NAMES, TOOLS_BY_KEY
from kodine.permissions.patterns import matches
from kodine.permissions.rules import Rule

_SHELL_OPERATOR = re.compile(r"\s(&&|\|\|?|>>?)\s|;\s")
_LOST_BACKSLASH = re.compile(r"^[A-Za-z]:(?![/\\])|[\b\f\n\r\t]")
_MOST_SHADOWS = 200
"""Only so many of the last rules are tried as shadows, since every pair would take seconds."""


def dead_rule_warnings(rules: Sequence[Rule], servers: Sequence[str] = ()) -> Iterator[str]:
    """`rules` is one `permission` or `tools` object, in order. `servers` are MCP servers."""
    for place, rule in enumerate(rules):
        if cause := _why_dead(rule, rules[max(place + 1, len(rules) - _MOST_SHADOWS) :], servers):
            yield f"{rule.source}: the rule {rule} can never match: {cause}"


def spans_commands(pattern: str) -> bool:
    """Whether a command pattern holds a shell operator, so that no simple command matches it."""
    return bool(_SHELL_OPERATOR.search(pattern)) and not {"'", '"'} & set(pattern)


def _why_dead(rule: Rule, later: Sequence[Rule], servers: Sequence[str]) -> str | None:
    is_upstream = rule.key.startswith(tuple(f"{server}_" for server in servers))
    if not (is_upstream or rule.governs(KNOWN_NAMES)):
        if "(" in rule.key:
            return 'a pattern goes under its key, as in "bash": {"rm *": "deny"}.'
        close = difflib.get_close_matches(rule.key, KNOWN_NAMES, 1, 0.8)
        # `fs_read_file` is no slip for `read_file`: its server may be set in another file.
        if close and not rule.key.endswith(f"_{close[0]}"):
            return f'no tool has that name. Did you mean "{close[0]}"?'
        # `server_tool` may name a tool that joins later.
        if "_" not in rule.key and "*" not in rule.key:
            return f"no tool has that name. The keys are {', '.join(TOOLS_BY_KEY)}."
    if shadow := next((other for other in later if _shadows(other, rule)), None):
        return f"{shadow} comes later and the last match wins. Put the broader rule first."
    if (is_upstream or rule.key in KEYS_WITHOUT_TARGETS) and not rule.is_blanket:
        return "this key takes no patterns. Give it a plain action."
    if rule.key in KEYS_OF_PATHS:
        return _why_no_path(_pattern_of(rule))
    if rule.key in ("bash", *TOOLS_BY_KEY["bash"]):
        if spans_commands(rule.pattern):
            return "each command in a line is judged alone. Write one rule for each."
        if rule.pattern.endswith(":*") and rule.pattern.count(" ") < 2:
            return f'a space comes before the star. Write "{rule.pattern[:-2]} *".'
    return None


def _why_no_path(pattern: str) -> str | None:
    if _LOST_BACKSLASH.search(pattern):
        return "a single backslash starts an escape in this file. Write `/` between names."
    if "\\" in pattern:
        return "only Windows takes a backslash for a separator. Write `/`, which all systems take."
    if variable := re.match(r"%[\w()]+%(?=/|$)|\$env:\w+", pattern):
        return f"{variable[0]} is not set, or this is not Windows. Write the path out, or use `~`."
    return None


def _pattern_of(rule: Rule) -> str:
    """The pattern in the one spelling, where it is known to be a path."""
    return (rule.key in KEYS_OF_PATHS and rule.path_pattern) or rule.pattern


def _shadows(later: Rule, rule: Rule) -> bool:
    # It changes no answer. And only a rule that names a guarded file lifts its guard.
    if later.action == rule.action:
        return False
    same_tools = rule.key in TOOLS_BY_KEY.get(later.key, ()) and rule.key != "list_files"
    if not (same_tools or _includes(later.key, rule.key)):
        return False
    return _includes(later.pattern, rule.pattern) or _pattern_of(later) == _pattern_of(rule)


def _includes(wider: str, pattern: str) -> bool:
    """Whether `wider` matches the shortest and a long filling of `pattern`'s wildcards."""
    shortest = pattern.removesuffix(" *").replace("*", "")
    fillings = (shortest, pattern.replace("*", "\0" * 64))
    return all(matches(wider, filling.replace("?", "\0")) for filling in fillings)
