"""Approvals that outlast the call that they were given for."""

from collections.abc import Iterable
from dataclasses import dataclass

from kodine.permissions.patterns import matches
from kodine.permissions.rules import Ruling


@dataclass(frozen=True)
class Grant:
    key: str
    target: str
    is_pattern: bool
    question: str
    """The rule that asked. A grant answers that rule alone, so a newer or stricter one asks."""

    def __str__(self) -> str:
        if self == READ_ONLY_COMMANDS:
            return self.target
        if self.is_pattern and self.target == "*":
            return f"any {self.key}"
        return f"`{self.target}`" if self.key == "bash" else f"{self.key} `{self.target}`"

    def answers(self, ruling: Ruling) -> bool:
        need = ruling.need
        if not _can_be_kept(ruling) or (self.key, self.question) != (need.key, _question(ruling)):
            return False
        return matches(self.target, need.target) if self.is_pattern else self.target == need.target


READ_ONLY_COMMANDS = Grant("read_only", "commands that only read", False, "any blanket ask")
"""The approval that has the effect of `shell.allow_read_only`. The Policy looks for it."""


def is_about_reading_line(questions: Iterable[Ruling]) -> bool:
    """Whether READ_ONLY_COMMANDS would answer all of a call's questions."""
    return all(q.need.only_reads and q.rule.is_blanket and _can_be_kept(q) for q in questions)


def grant_for(ruling: Ruling) -> Grant | None:
    """What keeping the approval of `ruling` would cover. None if it must be asked each time."""
    if not _can_be_kept(ruling):
        return None
    need = ruling.need
    # A rule that singles out files asks about each one.
    singled_out = need.grant == "*" and not ruling.rule.is_blanket
    if need.grant is None or singled_out:
        return Grant(need.key, need.target, False, _question(ruling))
    return Grant(need.key, need.grant, True, _question(ruling))


def _can_be_kept(ruling: Ruling) -> bool:
    return ruling.action == "ask" and ruling.rule.kind not in ("blacklist", "unanalysed")


def _question(ruling: Ruling) -> str:
    return f"{ruling.rule} in {ruling.rule.source}" + ", to write" * ruling.need.writes_outside
