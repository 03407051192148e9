"""Fills in `${VAR}` and `${VAR:-default}` in the entry of an MCP server."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kodine.config.mcp_settings import McpSettings, OAuthSettings

_DEFAULT = r"(?:[^{}]|\{[^{}]*+\})*+"
_REFERENCE = re.compile(rf"\$\{{(?:env:)?(?P<name>[A-Za-z_]\w*)(?::-(?P<default>{_DEFAULT}))?\}}")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_SCRIPT_FLAG = re.compile(r"-[a-z]*c[a-z]*")
_SOURCES_A_FILE = re.compile(r"(^|[\s;&|(])(source|\.|eval)\s")


@dataclass
class Filling:
    """Fills in the texts of one entry, and remembers what it put in and what it could not."""

    values: list[str] = field(default_factory=list)
    """What the variables held, which may be secret."""
    unset: list[str] = field(default_factory=list)
    """The variables that have no value and no default. Their references stay as written."""

    def server(self, server: McpSettings) -> McpSettings:
        """The entry's own `environment` counts everywhere but in itself."""
        own = {name: self.text(value, os.environ) for name, value in server.environment.items()}
        variables = {**os.environ, **own}
        oauth = server.oauth
        if isinstance(oauth, OAuthSettings):
            texts = {key: self.text(v, variables) for key, v in oauth if isinstance(v, str)}
            oauth = oauth.model_copy(update=texts)
        filled = {
            "environment": own,
            "command": self._command(server.command, variables),
            "cwd": server.cwd and self.text(server.cwd, variables),
            "url": server.url and self.text(server.url, variables),
            "headers": {name: self.text(v, variables) for name, v in server.headers.items()},
            "oauth": oauth,
        }
        return server.model_copy(update=filled)

    def text(self, text: str, variables: Mapping[str, str]) -> str:
        def value_of(reference: re.Match[str]) -> str:
            value = variables.get(reference["name"])
            if not value and reference["default"] is not None:
                return self.text(reference["default"], variables)
            if value is None:
                self.unset.append(reference["name"])
                return reference[0]
            self.values.append(value)
            return value

        return _REFERENCE.sub(value_of, text)

    def _command(self, words: Sequence[str], variables: Mapping[str, str]) -> list[str]:
        """A script after `sh -c` is left to that shell, which has the same variables.

        Pasting a value into it would make code of that value, and ignore the script's own
        assignments.
        """
        filled: list[str] = []
        for word in words:
            is_in_shell = any(os.path.basename(earlier) in _SHELLS for earlier in filled)
            if is_in_shell and _SCRIPT_FLAG.fullmatch(filled[-1]):
                self._check_script(word, variables)
                filled.append(word)
            else:
                filled.append(self.text(word, variables))
        return filled

    def _check_script(self, script: str, variables: Mapping[str, str]) -> None:
        """Notes its references, but not those to a variable that the script itself may set."""
        if _SOURCES_A_FILE.search(script):
            return
        own_words = set(re.findall(r"\w+", _REFERENCE.sub("", script)))
        for reference in _REFERENCE.finditer(script):
            if reference["name"] not in own_words:
                self.text(reference[0], variables)
