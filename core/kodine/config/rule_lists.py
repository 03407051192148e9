"""Turns the `tools` and `permission` keys into one ordered list of rules."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kodine.errors import ConfigError
from kodine.permissions.dead_rules import dead_rule_warnings
from kodine.permissions.keys import KNOWN_NAMES
from kodine.permissions.patterns import is_absolute
from kodine.permissions.rules import STRICTNESS, Action, Rule
from kodine.workspace.spelling import real_path
from kodine.workspace.system import IS_WINDOWS, pathnames

_HOME = re.compile(r"^(~|\$HOME|\$\{HOME\})(?=/|$)")


@dataclass(frozen=True)
class RuleReader:
    folders: tuple[Path, ...]
    """What relative path patterns start from, the innermost first."""
    path: Path
    warnings: list[str]
    servers: tuple[str, ...] = ()

    def rules(self, tools: object, permission: object, where: str = "") -> tuple[Rule, ...]:
        """`permission` comes last, so that it beats `tools`."""
        switches = list(self._switches(tools)) if isinstance(tools, dict) else []
        rules = list(self._permissions(permission, f"{where}permission"))
        for group in (switches, rules):
            self.warnings.extend(dead_rule_warnings(group, self.servers))
        return (*switches, *rules)

    def _switches(self, tools: Mapping[str, bool]) -> Iterator[Rule]:
        entries = {_key(key): is_on for key, is_on in tools.items()}
        for key, is_on in entries.items():
            if key in ("write", "patch") and "edit" not in entries:
                key = "edit"
            if is_on:
                yield Rule(key, "*", "allow", str(self.path))
            else:
                yield Rule(key, "*", "deny", str(self.path), kind="switch")

    def _permissions(self, permission: Any, where: str) -> Iterator[Rule]:
        if permission is None:
            return
        if not isinstance(permission, dict):
            yield Rule("*", "*", self._action(permission, where), str(self.path))
            return
        for key, value in permission.items():
            is_table = isinstance(value, dict)
            for pattern, action in (value if is_table else {"*": value}).items():
                place = f"{where}.{key}" + (f'."{pattern}"' if is_table else "")
                yield Rule(
                    _key(key),
                    pattern,
                    self._action(action, place),
                    str(self.path),
                    self._path_pattern(pattern),
                    folders=tuple(pathnames.join(folder, "") for folder in self.folders),
                )

    def _action(self, value: object, where: str) -> Action:
        for action in STRICTNESS:
            if isinstance(value, str) and value.strip().lower() == action:
                return action
        raise ConfigError(
            f"{self.path}: {where} is {json.dumps(value, default=str)[:80]}. "
            'Write "allow", "ask" or "deny".'
        )

    def _path_pattern(self, pattern: str) -> str:
        """Relative or absolute, with the links in an absolute prefix resolved."""
        text = pathnames.plain_pattern(pattern)
        text = _HOME.sub(lambda match: Path.home().as_posix(), text).removeprefix("./")
        if text.endswith("/"):
            text += "*"
        if not (is_absolute(text) or text.startswith("../")) or "\0" in text:
            return text
        literal = re.split(r"[*?]", text)[0]
        folder = literal[: literal.rfind("/") + 1]
        if folder in ("/", "//") or (IS_WINDOWS and re.fullmatch("//[^/]*/", folder)):
            # There is no link to resolve, and on Windows no drive or share is named yet.
            return text if IS_WINDOWS else "/" + text[len(folder) :]
        real = real_path(self.folders[0] / folder).as_posix()
        return f"{real.removesuffix('/')}/{text[len(folder) :]}"


def _key(key: str) -> str:
    return key.lower() if key.lower() in KNOWN_NAMES else key
