"""Judges a client's call before it runs. It can hold a call back, and never lets one through."""

from collections.abc import Sequence

from kodine.config.options import ConfigOptions
from kodine.permissions.policy import UNPARSED_RULE
from kodine.permissions.rules import Decision, Need, Ruling
from kodine_cli.hook.events import Call
from kodine_cli.hook.needs import COUNTERPARTS, needs_of
from kodine_cli.hook.project_rules import ProjectRules


class Judge:
    """The rules that bear on one event.

    A model chooses the folder that a call runs in, so leaving the folder in which the session
    began must not shed that folder's rules. `start` is that folder, and `here` is the call's.
    """

    def __init__(self, here: ConfigOptions, start: ConfigOptions | None, agent: str | None) -> None:
        self._has_left = start is not None and not _is_in_project(here, start)
        own, other = (here, start) if start is None or self._has_left else (start, here)
        self.options = own
        """Those of the project that the call belongs to."""
        self.rules = ProjectRules.load(own, agent)
        self._other = None
        if other is not None and other.folder != own.folder:
            self._other = ProjectRules.load(other, agent)

    def objections(self, calls: Sequence[Call]) -> Decision | None:
        """The rulings that ask or deny. None if the rules have nothing against the calls."""
        rulings = _objections(calls, self.rules)
        if other := self._other:
            rulings += (r for r in _objections(calls, other) if self._is_news(r, other))
        return Decision(tuple(rulings)) if rulings else None

    def _is_news(self, ruling: Ruling, other: ProjectRules) -> bool:
        """Whether the other folder's ruling rests on what the call's own project cannot see."""
        if ruling.rule.kind != "guard" and ruling.rule.source not in self.rules.sources():
            return True
        if not self._has_left or (path := ruling.need.absolute) is None:
            return False
        is_left_behind = other.workspace.contains(path) and not self.rules.workspace.contains(path)
        return is_left_behind or ruling.need.key == "external_directory"


def _is_in_project(here: ConfigOptions, start: ConfigOptions) -> bool:
    return here.work_tree == start.work_tree and here.folder.is_relative_to(start.root)


def _objections(calls: Sequence[Call], rules: ProjectRules) -> list[Ruling]:
    rulings: list[Ruling] = []
    for call in calls:
        key, (name, *aliases) = COUNTERPARTS[call.kind]
        if ban := rules.policy.ban_on(key, name, aliases):
            rulings.append(Ruling(Need(key, "*"), ban))
        else:
            rulings += rules.policy.decide(needs_of(call, rules), rules.grants()).rulings
    # With no rule on commands, PowerShell that cannot be analysed is for the client to ask about.
    return [r for r in rulings if r.action != "allow" and r.rule != UNPARSED_RULE]
