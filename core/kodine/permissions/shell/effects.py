"""What one program does with its arguments, before that is tied to a folder."""

from dataclasses import dataclass

from kodine.permissions.shell.expansion import Argument
from kodine.permissions.shell.findings import Below
from kodine.permissions.shell.systems import Dialect


@dataclass(frozen=True)
class Touch:
    argument: Argument
    write: bool = False
    certain: bool = True
    below: Below = "none"
    name_filter: tuple[str, ...] = ()
    follows_links: bool = False


@dataclass(frozen=True)
class Run:
    arguments: tuple[Argument, ...]
    in_this_shell: bool = False


@dataclass(frozen=True)
class Script:
    code: Argument | None
    """None for a script read from standard input."""
    in_this_shell: bool = False


@dataclass(frozen=True)
class OtherShell:
    """A line for a shell with another grammar or other paths, such as `cmd /c` in bash."""

    code: Argument | None
    """None if the line does not show it."""
    dialect: Dialect


@dataclass(frozen=True)
class Enter:
    """The effects after this one take place in another folder."""

    folder: Argument


@dataclass(frozen=True)
class Assign:
    name: str
    value: str | None


@dataclass(frozen=True)
class Inert:
    """The argument is only printed or stored, so its value need not be known."""

    argument: Argument


@dataclass(frozen=True)
class Doubt:
    reason: str


Effect = Touch | Run | Script | OtherShell | Enter | Assign | Inert | Doubt
