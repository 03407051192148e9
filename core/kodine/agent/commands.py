"""Slash commands: recognising one, and filling in its template."""

import re
from dataclasses import dataclass

from kodine.agent.prompting import shipped
from kodine.config.model import Config
from kodine.config.schema import CommandSettings

BUILT_IN_COMMANDS = {
    "compact": "Summarise the conversation to free up context",
    "changes": "Show what the latest run changed",
    "undo": "Take back the files that the latest run changed",
    "rewind": "Go back to before a message: [N] [conversation], list, or undo",
    "fork": "Branch into a new conversation, from here or from before message N",
    "context": "Show what fills the model's context window",
    "effort": "Show or set this conversation's reasoning effort",
    "export": "Write the conversation to a new Markdown file",
    "init": "Have the agent write or improve AGENTS.md",
    "review": "Review the uncommitted changes, or a named commit or branch",
}
_WITH_TEMPLATE = ("init", "review")
_NEED_TRUST_TO_REPLACE = ("compact", "changes", "undo", "rewind")
"""An untrusted project must not take over the commands with which a user checks on it."""

_PLACEHOLDER = re.compile(
    r"""
      \\(?P<escaped>\$(?:ARGUMENTS|\d))
    | (?P<awk_program>\b[gmn]?awk\b(?:[ ]+(?:-[Fv][ ]*(?:'[^']*'|"[^"]*"|\S+)|-\S+))*[ ]+
        '(?:(?!\$ARGUMENTS)[^'])*')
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
    custom = {name: c.description or f"Run {name}" for name, c in _own_commands(config).items()}
    return BUILT_IN_COMMANDS | custom


def prompt_command(name: str, config: Config) -> CommandSettings | None:
    """The command of this name if it is a prompt for the model, or None if Kodine answers it."""
    if own := _own_commands(config).get(name):
        return own
    return CommandSettings(template=shipped(name)) if name in _WITH_TEMPLATE else None


def _own_commands(config: Config) -> dict[str, CommandSettings]:
    held_back = config.untrusted_commands.intersection(_NEED_TRUST_TO_REPLACE)
    return {name: command for name, command in config.commands.items() if name not in held_back}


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
