"""Slash commands: recognising one, and filling in its template."""

import re
from dataclasses import dataclass

from kodine.config.model import Config

BUILT_IN_COMMANDS = {
    "compact": "Summarise the conversation to free up context",
    "changes": "Show what the latest run changed",
    "undo": "Take back the files that the latest run changed",
}

_PLACEHOLDER = re.compile(r"\$(ARGUMENTS|[1-9])(?!\d)")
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
    """The highest numbered placeholder takes the rest. With none, the arguments are appended."""
    used = _PLACEHOLDER.findall(template)
    if not used:
        return f"{template}\n\n{arguments}".strip()
    words = ["".join(parts) for parts in _WORD.findall(arguments)]
    highest = max((int(name) for name in used if name.isdigit()), default=0)

    def value(placeholder: re.Match[str]) -> str:
        if not placeholder[1].isdigit():
            return arguments
        number = int(placeholder[1])
        return " ".join(words[number - 1 : None if number == highest else number])

    return _PLACEHOLDER.sub(value, template)
