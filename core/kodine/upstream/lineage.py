"""Tells a Kodine which commands led to it, so that it never starts itself without end."""

import hashlib
import os

from kodine.config.mcp_settings import McpSettings

_VARIABLE = "KODINE_STARTED_BY"
_DEEPEST = 3


def is_ancestor(settings: McpSettings) -> bool:
    line = _line()
    return settings.is_local and (_mark(settings) in line or len(line) >= _DEEPEST)


def handed_down(settings: McpSettings) -> dict[str, str]:
    return {_VARIABLE: " ".join([*_line(), _mark(settings)])}


def _line() -> list[str]:
    return os.environ.get(_VARIABLE, "").split()


def _mark(settings: McpSettings) -> str:
    return hashlib.sha256(ascii(settings.command).encode()).hexdigest()[:12]
