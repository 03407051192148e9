"""Reads the rules that a user has written for another coding agent. They can only tighten.

This module knows no program's format. Each has a reader that yields `RuleFile`s, and
`loading.py` lists those readers.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kodine.config.jsonc import parse_jsonc
from kodine.config.sources import Sources
from kodine.errors import ConfigError
from kodine.permissions.policy import DEFAULT_RULES, RuleSet
from kodine.permissions.rules import STRICTNESS, Rule

_LOOKUP_KEYS = ("read", "list", "glob", "grep", "lsp")


@dataclass(frozen=True)
class ImportedRules:
    """What one file of another program says."""

    path: Path
    rules: tuple[Rule, ...] = ()
    left_out: tuple[str, ...] = ()
    """Each entry that is not in force, with the reason. `kodine doctor` shows them."""
    is_whole: bool = True
    """False for what was made out in a broken file."""
    is_ordered: bool = False
    """Whether the last match wins, so that an allow in it can take back one of its denies."""
    by_agent: Mapping[str, tuple[Rule, ...]] = field(default_factory=dict)
    """The rules that come after `rules` for one agent."""


@dataclass(frozen=True)
class RuleFile:
    """A file in which another program may keep rules. It need not exist."""

    path: Path
    translate: Callable[[Mapping[str, Any]], ImportedRules]
    """Takes the file's JSON. Raises ConfigError if that has the wrong shape."""
    salvage: Callable[[str], ImportedRules]
    """Takes the text of a broken file, and gives the rules that can still be made out."""


def read_rule_files(
    files: Iterable[RuleFile], sources: Sources, last_good: Sequence[ImportedRules] = ()
) -> tuple[ImportedRules, ...]:
    """Reads those that exist.

    A broken one is a warning, since Kodine must start whatever another program's file holds. A
    typing error must not lift a deny, so it keeps the rules that it last had, or else those that
    can be made out.
    """
    found = []
    for file in files:
        if not sources.watch(file.path):
            continue
        text = ""
        try:
            text = sources.read(file.path)
            found.append(file.translate(parse_jsonc(text, file.path, sources.warnings)))
        except ConfigError as error:
            if earlier := [each for each in last_good if each.path == file.path and each.is_whole]:
                found += earlier
                outcome = "Its last good rules stay in effect."
            elif (salvaged := file.salvage(text)).rules:
                found.append(replace(salvaged, is_whole=False))
                outcome = "The rules that can be made out are in effect, and others may be missing."
            else:
                outcome = "Its rules are not in effect."
            sources.warnings.append(f"{error} {outcome}")
    return tuple(found)


def as_rule_sets(
    files: Sequence[ImportedRules], agent: str | None, agent_files: Mapping[Path, tuple[Rule, ...]]
) -> list[RuleSet]:
    """The lists that judge an agent's calls beside Kodine's own.

    Each ordered file is a list of its own, so that a project cannot lift the user's denies. In it,
    the rules of the `agent_files` that lie beside the file come last. All other files make one
    list, in which any deny beats any ask.
    """
    unordered = [rule for file in files if not file.is_ordered for rule in file.rules]
    unordered.sort(key=lambda rule: STRICTNESS[rule.action])
    rule_sets = [RuleSet((DEFAULT_RULES[0], *unordered), only_tightens=True)] if unordered else []
    for file in files:
        own = file.by_agent.get(agent or "", ())
        if file.is_ordered and any(rule.action != "allow" for rule in file.rules + own):
            for path, rules in agent_files.items():
                if path.is_relative_to(file.path.parent):
                    own += rules
            shared = file.rules if agent else _with_lookups_unasked(file.rules)
            rule_sets.append(RuleSet((DEFAULT_RULES[0], *shared), (), own, only_tightens=True))
    return rule_sets


def _with_lookups_unasked(rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    """Spares reads and searches an opening `"*": "ask"`, for a caller that is no agent.

    That rule says how closely the user watches the other program's agent. It protects no file, and
    it would stop every script and make an MCP client ask twice.
    """
    if rules and rules[0].key == "*" and rules[0].is_blanket and rules[0].action == "ask":
        lookups = (replace(rules[0], key=key, action="allow") for key in _LOOKUP_KEYS)
        return (rules[0], *lookups, *rules[1:])
    return rules
