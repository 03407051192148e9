"""The outcome of reading one of the shell's own commands."""

from dataclasses import dataclass, field

from kodine.permissions.shell.effects import Touch


@dataclass
class Builtin:
    """A command of cmd.exe's or a cmdlet, with the files that it touches."""

    names: tuple[str, ...]
    """Its full name, then its aliases and the programs that do the same elsewhere."""
    arguments: list[str] = field(default_factory=list)
    """With each option spelled out, as a word of its own."""
    touches: list[Touch] = field(default_factory=list)
    enters: str | None = None
    """The folder that it moves the shell to."""
    may_stay: bool = False
    """Whether the shell may stay where it is, even if the command succeeds."""
    problem: str | None = None
    """What is not plain about it, if anything. The other fields are then a guess."""
