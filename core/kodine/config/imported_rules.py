"""Reads the rules that a user has written for another coding agent. They can only tighten.

This module knows no program's format. Each has a reader that yields `RuleFile`s, and
`loading.py` lists those readers.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kodine.config.jsonc import parse_jsonc
from kodine.config.sources import Sources
from kodine.errors import ConfigError
from kodine.permissions.policy import DEFAULT_RULES, RuleSet
from kodine.permissions.rules import STRICTNESS, Rule


@dataclass(frozen=True)
class ImportedRules:
    """What one file of another program says."""

    path: Path
    rules: tuple[Rule, ...] = ()
    left_out: tuple[str, ...] = ()
    """Each entry that is not in force, with the reason. `kodine doctor` shows them."""
    is_whole: bool = True
    """False for what was made out in a broken file."""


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


def as_rule_set(files: Iterable[ImportedRules]) -> RuleSet | None:
    """One list in which any deny beats any ask, whatever their order. None if it is empty."""
    rules = sorted(
        (rule for file in files for rule in file.rules), key=lambda rule: STRICTNESS[rule.action]
    )
    return RuleSet((DEFAULT_RULES[0], *rules), only_tightens=True) if rules else None
