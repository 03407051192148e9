"""A client's hook event, and the call that it is about, in terms that no client owns."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from kodine.errors import UsageError

Kind = Literal[
    "shell",
    "powershell",
    "read",
    "write",
    "edit",
    "patch",
    "grep",
    "glob",
    "list",
    "fetch",
    "search",
]


class Event(NamedTuple):
    """What a client tells its hook, before or after one of its tools."""

    tool: str
    arguments: Mapping[str, Any]
    cwd: Path
    session: str
    call_id: str
    """Empty if the client gives its calls no id."""
    response: object
    """The tool's result, in an event that comes after it."""

    def text(self, *names: str, default: str | None = None) -> str:
        """The first of these arguments that is given. Without a `default`, one must be."""
        for name in names:
            value = self.arguments.get(name)
            if isinstance(value, str) and value:
                return value
            if value not in (None, ""):
                raise UsageError(f'The argument "{name}" of {self.tool} is not text.')
        if default is None:
            raise UsageError(f'The call of {self.tool} has no argument "{names[0]}".')
        return default


class Call(NamedTuple):
    """One thing that a client's tool does."""

    kind: Kind
    target: str
    """A command line, a path, the text of a patch, a URL or a web query."""
    cwd: Path
    """Where a command runs, and where relative paths start."""
    globs: tuple[str, ...] = ()
    """For `grep`, the patterns that narrow it, as ripgrep takes them."""
    sees_ignored: bool = False
    """For `grep`, whether it reads the files that git ignores."""
    obeys_claude_denies: bool = False
    """For `grep`, whether it leaves out the files that Claude Code's own settings deny."""
