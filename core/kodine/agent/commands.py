"""Slash commands: recognising one, and filling in its template."""

import re
from dataclasses import dataclass

from kodine.config.model import Config

BUILT_IN_COMMANDS = {
    "compact": "Summarise the conversation to free up context",
    "changes": "Show what the latest run changed",
    "undo": "Take back the files that the latest run changed",
}

_PLACEHOLDER = re.compile(
    r"""
      \\(?P<escaped>\$(?:ARGUMENTS|\d))
    | (?P<awk_program>\b[gmn]?awk\b(?:[ ]+(?:-[Fv][ ]*(?:'[^']*'|"[^"]*"|\S+)|-\S+))*[ ]+'[^']*')
    | \$(?P<name>ARGUMENTS|[1-9](?!\d|\.\d|,\d{3}|[kKMB]\b))
    """,
    re.VERBOSE,
)
_WORD = re.compile(r"\"([^\"]*)\"|'([^']*)'|(\S+)")


@dataclass(frozen=True)
class Invocation:
    name: str
    arguments: str


def available_commands(config: Config) -> dict[str, str]:
    """Descriptions by name. A user's command replaces a built-in one."""
    custom = {name: c.description or f"Run {name}" for name, c in config.commands.items()}
    return BUILT_IN_COMMANDS | custom


def parse_command(text: str, config: Config) -> Invocation | None:
    """None for any other text, such as one that starts with an absolute path."""
    typed = re.match(r"\s*/(\S+)\s*(.*)", text, re.DOTALL)
    if typed and typed[1] in available_commands(config):
        return Invocation(typed[1], typed[2].strip())
    return None


def fill(template: str, arguments: str) -> str:
    """Puts the arguments in a template's placeholders, or after it if it has none.

    The highest numbered placeholder takes the rest of the words. An amount such as `$1.50`, a field
    in a quoted awk program and a placeholder after a backslash are plain text.
    """
    names = [found["name"] for found in _PLACEHOLDER.finditer(template) if found["name"]]
    words = ["".join(parts) for parts in _WORD.findall(arguments)]
    highest = max((int(name) for name in names if name.isdigit()), default=0)

    def value(found: re.Match[str]) -> str:
        if program := found["awk_program"]:
            return re.sub(r"\\(?=\$\d)", "", program)
        if found["escaped"]:
            return found["escaped"]
        if found["name"] == "ARGUMENTS":
            return arguments
        number = int(found["name"])
        return " ".join(words[number - 1 : None if number == highest else number])

    filled = _PLACEHOLDER.sub(value, template)
    return filled if names else f"{filled}\n\n{arguments}".strip()
