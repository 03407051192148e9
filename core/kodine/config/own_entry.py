"""Recognises the entry that starts Kodine itself, among the servers that a client's file lists."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from kodine.config.mcp_settings import McpSettings
from kodine.config.sources import Sources
from kodine.workspace.system import pathnames, shares

# The word before `mcp` may be a path, a module, an image, a variable or a pinned package.
_STARTS_KODINE = re.compile(
    r"""kodine(_cli/\w+\.py|[^\s/]{0,40})\s+["']?(mcp(?![\w-])|\$[@*]|%\*|[$@]args)""",
    re.IGNORECASE,
)
_LONGEST_WRAPPER = 16_000
_SCRIPT_SUFFIXES = (".sh", ".bat", ".cmd", ".ps1")


def is_kodine(name: str, server: McpSettings, folder: Path, sources: Sources) -> bool:
    """Judges by the name, the command line, and the text of a shell script that the line names."""
    line = pathnames.with_slashes(" ".join(server.command))
    if name.lower() == "kodine" or _STARTS_KODINE.search(line):
        return True
    # A script is the program, or follows an interpreter and perhaps a flag.
    words = (word for word in server.command[:3] if "\0" not in word)
    scripts = (_shell_script(folder / pathnames.expanduser(word), sources) for word in words)
    return any(map(_STARTS_KODINE.search, scripts))


def is_this_process(server: McpSettings, arguments: Sequence[str]) -> bool:
    """Whether Kodine's own entry leads to the `kodine mcp` that was given these arguments."""
    if not server.is_local:
        return any(argument.startswith("--http") for argument in arguments)
    return server.command[-len(arguments) - 1 :] == ["mcp", *arguments]


def _shell_script(path: Path, sources: Sources) -> str:
    """The start of the script, without its comments. Empty if the path is no shell script."""
    if shares.is_closed(path) or os.path.isdir(path):
        return ""
    if not (sources.watch(path) and os.path.isfile(path)):
        return ""
    try:
        with path.open(encoding="utf-8", errors="replace") as stream:
            text = stream.read(_LONGEST_WRAPPER)
    except OSError:
        return ""
    is_script = path.suffix.lower() in _SCRIPT_SUFFIXES or re.match(r"#!.*sh\b", text)
    return re.sub(r"(?m)^[ \t]*#.*", "", text) if is_script else ""
