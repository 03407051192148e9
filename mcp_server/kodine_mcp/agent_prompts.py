"""An agent's prompt, as it is given to the model of an MCP client."""

import re
from collections.abc import Collection

from kodine.agent.prompting import own_prompt
from kodine.config.model import Agent
from kodine.permissions.keys import TOOL_NAMES
from kodine.workspace.recipient import Recipient, addressing, with_mentions

_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`])")
_QUOTED = re.compile(r"`(\w+)`")
# What these sentences say holds only in Kodine's own conversations.
_OWN_LOOP_ONLY = ("Build agent", "needs the user's approval here", "may be attached already")


def prompt_for_client(agent: Agent, listed: Collection[str]) -> str:
    """The agent's prompt, naming only the `listed` tools. One that the user wrote is kept as is."""
    if agent.prompt:
        return agent.prompt
    with addressing(Recipient(has_tool=listed.__contains__)):
        prompt = with_mentions(own_prompt(agent))
    lines = []
    for line in prompt.split("\n"):
        bullet = "- " if line.startswith("- ") else ""
        sentences = _SENTENCE_END.split(line.removeprefix(bullet))
        if kept := [sentence for sentence in sentences if _applies(sentence, listed)]:
            lines.append(bullet + " ".join(kept))
    return "\n".join(lines)


def _applies(sentence: str, listed: Collection[str]) -> bool:
    tools = TOOL_NAMES.intersection(_QUOTED.findall(sentence))
    return tools.issubset(listed) and not any(words in sentence for words in _OWN_LOOP_ONLY)
