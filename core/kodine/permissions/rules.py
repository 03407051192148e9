"""What a call needs, the rules that judge it, and the outcome."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from kodine.permissions.folding import composed, folded
from kodine.permissions.patterns import is_absolute, matches, matches_everything, matches_path

Action = Literal["allow", "ask", "deny"]
STRICTNESS: dict[Action, int] = {"allow": 0, "ask": 1, "deny": 2}


@dataclass(frozen=True)
class Need:
    """A permission key and one resolved target: a path, a simple command, a URL or a name."""

    key: str
    target: str
    names: tuple[str, ...] = ()
    """The tool's name and aliases, which a rule may use in place of the key."""
    absolute: str | None = None
    """Set for a path. `target` is then that path as callers see it."""
    spellings: tuple[str, ...] = ()
    """Other ways to write the same target."""
    lookalikes: tuple[str, ...] = ()
    """Targets that this may amount to. A rule on one of them can only tighten the answer."""
    reach: Literal["target", "unknown", "unparsed", "any file"] = "target"
    """`unknown`: `target` could not be analysed. `any file`: a search that reads many files.

    `unparsed`: a line of cmd.exe or PowerShell that could not be analysed, and so always asks.
    """
    grant: str | None = None
    """The pattern that a kept approval covers. None covers this exact target."""
    writes_outside: bool = False
    """An approval to read outside the project is not one to write there."""
    ignores_case: bool = False
    """Set for a path on a disk where letter case makes no difference, and for a cmdlet."""
    words: tuple[str, ...] = ()
    """Set for a command: its words, for the blacklist."""
    only_reads: bool = False
    """Set for each command of a line that provably writes nothing and runs no project code."""

    def as_lookalikes(self) -> list["Need"]:
        """This need once for each lookalike. Those of a path are absolute."""
        if self.absolute is not None:
            return [replace(self, absolute=path) for path in self.lookalikes]
        return [replace(self, target=target, spellings=()) for target in self.lookalikes]


@dataclass(frozen=True)
class Rule:
    key: str
    pattern: str
    action: Action
    source: str
    """The file that holds the rule, or the name of a built-in list."""
    path_pattern: str | None = None
    """`pattern` with `~`, `./` and links resolved, for use on paths."""
    kind: Literal["rule", "switch", "ceiling", "guard", "blacklist", "unanalysed"] = "rule"
    folders: tuple[str, ...] = ()
    """What a relative path pattern starts from, the innermost first. Each ends in a slash."""

    @property
    def is_blanket(self) -> bool:
        return matches_everything(self.pattern)

    def governs(self, names: Iterable[str]) -> bool:
        return any(matches(self.key, name) for name in names)

    def covers(self, need: Need) -> bool:
        if need.absolute is None:
            texts = (need.target, *need.spellings)
            if need.ignores_case:
                return any(matches(self.pattern.lower(), text.lower()) for text in texts)
            return any(matches(self.pattern, text) for text in texts)
        pattern = self.path_pattern or self.pattern
        if self._covers_in_form(pattern, need.absolute, str):
            return True
        if need.ignores_case:
            return self._covers_in_form(pattern, need.absolute, folded)
        # Nobody can see which Unicode form a name has, so a limit holds for both.
        if self.action == "allow" or (pattern.isascii() and need.absolute.isascii()):
            return False
        return self._covers_in_form(pattern, need.absolute, composed)

    def names_for(self, absolute: str, form: Callable[[str], str] = str) -> list[str]:
        """The path as seen from each of the rule's folders that holds it, or else unchanged."""
        absolute = form(absolute)
        holding = (folder for folder in map(form, self.folders) if absolute.startswith(folder))
        return [absolute.removeprefix(folder) or "./" for folder in holding] or [absolute]

    def _covers_in_form(self, pattern: str, absolute: str, form: Callable[[str], str]) -> bool:
        """Whether the pattern covers the path, once `form` has respelled both."""
        if not is_absolute(pattern):
            paths = self.names_for(absolute, form)
        elif pattern.startswith("/") and not absolute.startswith("/"):
            # On Windows, such a pattern starts from the top of any drive.
            paths = [form(absolute[len("C:") :])]
        else:
            paths = [form(absolute)]
        if self.action == "allow":
            del paths[1:]
        return any(_covers_path(form(pattern), path) for path in paths)

    def __str__(self) -> str:
        """The rule as it is written in configuration."""
        value = self.action if self.pattern == "*" else {self.pattern: self.action}
        return json.dumps({self.key: value}, ensure_ascii=False)[1:-1]


def _covers_path(pattern: str, path: str) -> bool:
    if "*" not in pattern and matches_path(f"{pattern}/*", path):
        return True
    # A folder's path ends in a slash, so that both `docs` and `docs/*` match it.
    return matches_path(pattern, path) or matches_path(pattern, path.removesuffix("/"))


@dataclass(frozen=True)
class Ruling:
    need: Need
    rule: Rule

    @property
    def action(self) -> Action:
        return self.rule.action


@dataclass(frozen=True)
class Decision:
    """Every ruling on a call. The strictest one decides."""

    rulings: tuple[Ruling, ...]

    @property
    def deciding(self) -> Ruling:
        return max(
            self.rulings,
            key=lambda ruling: (STRICTNESS[ruling.action], ruling.rule.kind == "blacklist"),
        )

    @property
    def action(self) -> Action:
        return self.deciding.action

    @property
    def questions(self) -> tuple[Ruling, ...]:
        return tuple(ruling for ruling in self.rulings if ruling.action == "ask")

    @property
    def is_blacklisted(self) -> bool:
        return any(ruling.rule.kind == "blacklist" for ruling in self.rulings)
