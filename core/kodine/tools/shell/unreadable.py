"""Finds the files that a confined command must not read, from the permission rules."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from kodine.errors import ToolError
from kodine.permissions.guards import is_secret
from kodine.permissions.rules import Need, Rule
from kodine.tools.access import file_need, path_needs
from kodine.tools.base import Context
from kodine.workspace.listing import ALWAYS_SKIPPED
from kodine.workspace.spelling import real_path
from kodine.workspace.system import pathnames
from kodine.workspace.system.ownership import is_own

MAX_HIDDEN_PATHS = 1000
_MAX_FILES = 1_000_000
_READ_NAMES = ("read", "read_file")


class Unreadable:
    def __init__(self, ctx: Context, approved: Sequence[Need]) -> None:
        self._ctx, self._grants = ctx, ctx.caller.grants()
        self._approved = {need.absolute for need in approved if need.key == "read"}
        if env_file := ctx.config.settings.shell.env_file:
            # The shell must source it, and its values reach the command in any case.
            self._approved.add(
                str(real_path(ctx.workspace.project / pathnames.expanduser(env_file)))
            )
        self._rules = [
            rule
            for rule_set in ctx.policy.rule_sets + ctx.policy.inherited
            for names in (_READ_NAMES, ("external_directory",))
            for rule in rule_set.live_rules(names)
            if rule.action == "deny" or (rule.action == "ask" and not rule.is_blanket)
        ]
        self._files_seen = 0
        self.git_folders: list[Path] = []

    def find(self) -> list[Path]:
        """Blocks."""
        root = self._ctx.workspace.project
        found = {*self._below(str(root))[0], *self._outside(root)}
        for folder in self._ctx.workspace.additional_folders:
            found.update(self._below(str(folder))[0])
        if original := self._ctx.workspace.original:
            # An isolated sub-agent's commands can still see the user's own checkout.
            found.update(self._below(str(original.project))[0])
        found = {path for path in found if found.isdisjoint(path.parents)}
        if len(found) > MAX_HIDDEN_PATHS:
            raise ToolError(
                f"Nothing was run: the sandbox would have to hide {len(found):,} separate files, "
                f"and can hide {MAX_HIDDEN_PATHS:,}. The user can deny whole folders instead."
            )
        return sorted(found)

    def forbids(self, path: str) -> bool:
        """A folder's path ends in a slash."""
        if path in self._approved or not (is_secret(path) or self._may_match(path)):
            return False
        needs = path_needs(self._ctx, "read", path, _READ_NAMES[1:])
        return any(
            ruling.action == "deny" or (ruling.action == "ask" and not ruling.rule.is_blanket)
            for ruling in self._ctx.policy.decide(needs, self._grants).rulings
        )

    def _may_match(self, path: str) -> bool:
        if not self._rules:
            return False
        need = file_need(self._ctx, "read", path)
        forms = (need, *need.as_lookalikes())
        return any(rule.covers(form) for rule in self._rules for form in forms)

    def _outside(self, root: Path) -> Iterator[Path]:
        """The disk is too big to search, so only the places that a rule names, or next door."""
        for folder in {*root.parents, Path.home().resolve()}:
            files = (entry for entry in _entries(str(folder)) if _is_plain_file(entry))
            yield from (Path(e.path) for e in files if is_secret(e.path) and self.forbids(e.path))
        for pattern in {form for rule in self._rules for form in _absolute_patterns(rule)}:
            fixed = re.split(r"[*?]", pattern)[0]
            start = Path(pathnames.realpath(fixed if fixed == pattern else os.path.dirname(fixed)))
            if start.is_relative_to(root):
                continue
            if start.is_dir():
                hidden, is_whole = self._below(str(start), fixed)
                yield from [start] if is_whole and start not in root.parents else hidden
            elif start.exists() and self.forbids(str(start)):
                yield start

    def _below(self, folder: str, prefix: str = "") -> tuple[list[Path], bool]:
        """What to hide in a folder, and whether hiding the whole folder would be right."""
        hidden: list[Path] = []
        is_whole = self.forbids(pathnames.join(folder, ""))
        for entry in _entries(folder):
            self._count_file()
            if entry.is_symlink():
                # What it leads to is judged under its own name, unless the link's name is secret.
                if is_secret(entry.path) and os.path.isfile(entry) and self.forbids(entry.path):
                    hidden.append(Path(pathnames.realpath(entry.path)))
                continue
            if entry.name == ".git":
                self.git_folders.append(Path(entry.path))
            inside: list[Path] = []
            if not entry.is_dir():
                whole = self.forbids(entry.path)
            elif not entry.path.startswith(prefix):
                whole = False
            elif entry.name in ALWAYS_SKIPPED and not self._is_named(entry.name):
                whole = self.forbids(f"{entry.path}/")
            else:
                inside, whole = self._below(entry.path)
                whole = whole and not self._ctx.workspace.project.is_relative_to(entry.path)
            hidden += [Path(entry.path)] if whole else inside
            is_whole = is_whole and whole
        return hidden, is_whole

    def _is_named(self, name: str) -> bool:
        return any(name in rule.pattern for rule in self._rules)

    def _count_file(self) -> None:
        self._files_seen += 1
        if self._files_seen > _MAX_FILES:
            raise ToolError(
                f"Nothing was run: the sandbox would have to check over {_MAX_FILES:,} files "
                "against the read rules. The user can open a smaller folder, or narrow the rules."
            )


def _absolute_patterns(rule: Rule) -> list[str]:
    """Empty for a relative pattern that would match from any folder, such as `*.pem`."""
    pattern = rule.path_pattern or rule.pattern
    if pattern.startswith("/"):
        return [pattern]
    return [] if pattern.startswith("*") else [folder + pattern for folder in rule.folders]


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except PermissionError as error:
        # A confined program could open up a folder of ours that we cannot look into.
        if not is_own(Path(folder)):
            return []
        raise ToolError(
            f"Nothing was run: the sandbox cannot check {folder}. Make it readable."
        ) from error
    except OSError:
        return []


def _is_plain_file(entry: os.DirEntry[str]) -> bool:
    return entry.is_file(follow_symlinks=False)
