"""Keeps the files that the rules protect out of prompts."""

import os
from pathlib import Path

from kodine.permissions.policy import Policy
from kodine.permissions.rules import Need, Ruling
from kodine.workspace.spelling import ignores_case
from kodine.workspace.system import pathnames


def is_open_to(policy: Policy, path: Path) -> bool:
    """Whether no deny, guard or rule that names the file stands against reading it."""
    return all(
        ruling.action == "ask" and ruling.rule.is_blanket for ruling in _objections(policy, path)
    )


def links_to_protected(policy: Policy, path: Path) -> bool:
    """Whether a file of instructions, or an agent, command or skill, is a link to such a file.

    Teams link their markdown files to each other, and a rule on all reads is not about those.
    """
    real = Path(pathnames.realpath(path))
    if real == path:
        return False
    if real.suffix.lower() == ".md":
        return not all(ruling.rule.is_blanket for ruling in _objections(policy, real))
    return not is_open_to(policy, real)


def _objections(policy: Policy, path: Path) -> list[Ruling]:
    needs = []
    for form in dict.fromkeys([path.as_posix(), pathnames.realpath(path)]):
        is_any_case = ignores_case(os.path.dirname(form))
        needs.append(Need("read", form, ("read_file",), form, ignores_case=is_any_case))
    return [ruling for ruling in policy.decide(needs).rulings if ruling.action != "allow"]
