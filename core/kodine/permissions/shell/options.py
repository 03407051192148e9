"""Splits a program's arguments into options and operands, as getopt would."""

from collections.abc import Sequence
from dataclasses import dataclass

from kodine.permissions.shell.expansion import Argument


@dataclass(frozen=True)
class Options:
    """In the methods, `names` are option names with spaces between them."""

    given: tuple[tuple[str, Argument | None], ...]
    operands: tuple[Argument, ...]

    def has(self, names: str) -> bool:
        return any(name in names.split() for name, _ in self.given)

    def values(self, names: str) -> list[Argument]:
        return [value for name, value in self.given if value and name in names.split()]


def split_options(
    arguments: Sequence[Argument],
    valued: str,
    flags: str = "",
    *,
    attached: str = "",
    stop_at_operand: bool = False,
) -> Options:
    """`valued` options take a value; `attached` ones take it only within the same argument.

    `flags` need listing only so that their abbreviations are recognised.
    """
    takes_value, takes_attached = valued.split(), attached.split()
    listed = flags.split() + takes_attached + takes_value
    given: list[tuple[str, Argument | None]] = []
    operands: list[Argument] = []
    rest = iter(arguments)
    for argument in rest:
        word = argument.value
        if word == "--":
            operands += rest
        elif not word.startswith("-") or word == "-":
            operands.append(argument)
            if stop_at_operand:
                operands += rest
        elif word.startswith("--") or word.partition("=")[0] in listed:
            typed, equals, _ = word.partition("=")
            longer = (name for name in listed if name.startswith(typed))
            name = typed if typed in listed else next(longer, typed)
            if equals:
                given.append((name, argument.after(len(typed) + 1)))
            else:
                given.append((name, next(rest, None) if name in takes_value else None))
        else:
            for end, letter in enumerate(word[1:], start=2):
                name = f"-{letter}"
                if name in takes_value + takes_attached and end < len(word):
                    given.append((name, argument.after(end)))
                    break
                given.append((name, next(rest, None) if name in takes_value else None))
    return Options(tuple(given), tuple(operands))
