"""Fills in `{env:NAME}` and `{file:PATH}` after parsing, so that a value stays one value."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kodine.config.sources import Sources
from kodine.errors import ConfigError
from kodine.workspace.system import pathnames

_REFERENCE = re.compile(r"\{(env|file):([^{}\n\0]+)\}")


@dataclass
class Substitution:
    """For one file. Where the file is untrusted, a value that reaches outside is dropped."""

    sources: Sources
    path: Path
    is_trusted: bool
    outside: list[str] = field(default_factory=list)
    """Each use of a reference that reaches outside the project."""

    def apply(self, value: Any, where: str = "") -> Any:
        if isinstance(value, str):
            return self._fill(value, where)
        if isinstance(value, list):
            items = (self.apply(item, where) for item in value)
            return [item for item in items if item is not None]
        if not isinstance(value, dict):
            return value
        pairs = (
            (self._fill(str(key), where), self.apply(item, f"{where}.{key}".lstrip(".")))
            for key, item in value.items()
        )
        return {key: item for key, item in pairs if key is not None and item is not None}

    def _fill(self, text: str, where: str) -> str | None:
        references = list(_REFERENCE.finditer(text))
        outside = [f"{match[0]} in {where}" for match in references if self._reaches_out(match)]
        self.outside += outside
        if outside and not self.is_trusted:
            return None
        filled = _REFERENCE.sub(lambda match: self._value_of(match, where), text)
        return None if references and not filled else filled

    def _reaches_out(self, match: re.Match[str]) -> bool:
        return match[1] == "env" or not self.sources.is_projects_own(self._file_of(match))

    def _file_of(self, match: re.Match[str]) -> Path:
        return self.path.parent / pathnames.expanduser(match[2].strip())

    def _value_of(self, match: re.Match[str], where: str) -> str:
        if match[1] == "file":
            try:
                return self.sources.read(self._file_of(match)).strip()
            except ConfigError as error:
                raise ConfigError(f"{self.path}: {where}: {error}") from error
        if (name := match[2].strip()) not in os.environ:
            self.sources.warnings.append(
                f"{self.path}: {where} uses {match[0]}, which is not set. Export it, or remove it."
            )
        return os.environ.get(name, "")
