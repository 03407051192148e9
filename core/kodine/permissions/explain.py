"""Puts rulings into words: which rule decided, and which setting would change that."""

import json
from collections.abc import Iterable, Sequence

from kodine.permissions.patterns import is_absolute
from kodine.permissions.rules import Ruling

_LONGEST_TARGET = 300


def rule_text(ruling: Ruling) -> str:
    rule = ruling.rule
    if rule.kind == "blacklist":
        return f"blacklist pattern {json.dumps(rule.pattern)}"
    if rule.kind == "switch":
        return f'"tools": {{{json.dumps(rule.key)}: false}}'
    if ruling.need.reach == "unparsed":
        return "a line of cmd.exe or PowerShell that cannot be analysed always asks"
    if rule.kind == "unanalysed":
        return f"what cannot be analysed asks, since there are rules for {json.dumps(rule.key)}"
    return str(rule)


def why_asked(ruling: Ruling) -> str:
    return f"{_subject(ruling)}: {rule_text(ruling)} ({ruling.rule.source})"


def reasons_for(rulings: Iterable[Ruling]) -> list[str]:
    """One line a rule, however many parts of a call it asks about."""
    subjects: dict[str, dict[str, None]] = {}
    for ruling in rulings:
        rule = f"{rule_text(ruling)} ({ruling.rule.source})"
        subjects.setdefault(rule, {})[_subject(ruling)] = None
    return [f"{', '.join(parts)}: {rule}" for rule, parts in subjects.items()]


def main_reason(questions: Sequence[Ruling]) -> str:
    """Why a call asks, in one short line that starts with the gravest of its reasons."""
    ruling = min(questions, key=_gravity)
    rule, subject = ruling.rule, _subject(ruling)
    if rule.kind == "blacklist":
        reason = f"{rule_text(ruling)} matches {subject}"
    elif rule.kind == "guard":
        reason = f"the {rule.source} covers {subject}"
    else:
        reason = f"{rule_text(ruling)} ({rule.source})"
        if not rule.is_blanket or rule.key == "external_directory":
            reason = f"{subject}: {reason}"
    others = len(reasons_for(questions)) - 1
    return f"Why it asks: {reason}" + (f", and {others} more" if others else "")


def _gravity(ruling: Ruling) -> tuple[bool, ...]:
    """Sorts first what the user least expects to be asked about."""
    rule = ruling.rule
    return (
        rule.kind != "blacklist",
        rule.kind != "guard",
        rule.key != "external_directory",
        rule.is_blanket,
    )


def denial(ruling: Ruling) -> str:
    if ruling.rule.kind == "blacklist":
        return (
            f"Blocked by the user's policy: {why_asked(ruling)}. Nothing ran. "
            "Do not retry it or a variation of it; tell the user what you needed."
        )
    return (
        f"Denied: {why_asked(ruling)}. Nothing was done. "
        "Do not work around the rule; if the task needs this, tell the user."
    )


def setting_that_allows(ruling: Ruling, user_file: str) -> str:
    need, rule = ruling.need, ruling.rule
    if rule.kind == "blacklist":
        return f'leave {json.dumps(rule.pattern)} out of "blacklist.patterns" in {user_file}'
    if need.reach == "unparsed":
        return 'write the line with plain words and quotes, or set "shell.program" to a bash'
    if rule.kind == "unanalysed":
        return f'set {json.dumps(rule.key)} to "allow" with no narrower rule'
    pattern = need.target if rule.kind == "guard" or need.grant is None else need.grant
    if need.absolute and rule.folders and pattern == need.target:
        pattern = rule.names_for(need.absolute)[0]
    if rule.kind != "guard" and is_absolute(rule.source) and not rule.is_blanket:
        return f'change {rule} to "allow" in {rule.source}'
    entry: object = {need.key: "allow" if pattern == "*" else {pattern: "allow"}}
    if is_absolute(rule.source):
        return f"put {json.dumps(entry)[1:-1]} after {rule} in {rule.source}"
    entry = {"permission": entry}
    if rule.kind == "ceiling":
        entry = {"agent": {rule.source.rpartition(" ")[2]: entry}}
    return f"add {json.dumps(entry)[1:-1]} to {user_file}"


def _subject(ruling: Ruling) -> str:
    need = ruling.need
    target = need.target[:_LONGEST_TARGET] + "…" * (len(need.target) > _LONGEST_TARGET)
    return need.key if target == "*" else f"{need.key} `{target}`"
