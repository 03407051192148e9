"""search_tools: finds tools of MCP servers by words or by name, and loads them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import Field

from kodine.events import ToolResult
from kodine.gate import why_off
from kodine.permissions.keys import TOOL_SEARCH
from kodine.permissions.rules import Need
from kodine.providers.messages import ToolMessage
from kodine.tools.base import AnyTool, Context, Plan, Shape, Tool, reporting
from kodine.upstream.names import plain
from kodine.workspace.text import one_line, shorten

_LOADED = "Loaded: "
"""Starts a result. Stored conversations are read by it, so it must stay as it is."""
_MOST_LOADED = 20
_MOST_RUNNERS_UP = 10
_SUMMARY_CHARACTERS = 120
_LISTING_CHARACTERS = 8000


class Arguments(Shape):
    query: str = Field(
        min_length=1,
        max_length=2000,
        description="A few words for what the tool does, or exact names with commas between them.",
    )
    limit: int = Field(5, ge=1, le=_MOST_LOADED, description="Most matches to load; default 5.")


class Found(Shape):
    loaded: list[str]


@dataclass
class SearchTools(Tool[Arguments]):
    """Made anew for each step of a turn, from the tools that the step leaves out."""

    by_server: Mapping[str, Sequence[AnyTool]]
    always_listed: Sequence[str]
    """The names of the agent's other tools."""

    name = key = TOOL_SEARCH
    kind = "search"
    read_only = True
    description = (
        "Find and load tools of the connected MCP servers. Load one before you use it; it is then "
        "in your tool list for the rest of the conversation. Ask for all that you need at once."
    )
    arguments = Arguments
    output = Found

    def describe(self, ctx: Context) -> str:
        # It names the loaded tools too, so that a search does not change it.
        return f"{super().describe(ctx)}\n{_listing(self._allowed(ctx))}"

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return [Need(self.key, "*")]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        title = f"Search tools: {shorten(one_line(args.query), 80)}"
        return Plan(title, reporting(self._search(args, self._allowed(ctx))))

    def _allowed(self, ctx: Context) -> dict[str, list[AnyTool]]:
        """The rules may have changed while the model was answering."""
        allowed = {
            server: [tool for tool in tools if why_off(tool, ctx) is None]
            for server, tools in self.by_server.items()
        }
        return {server: tools for server, tools in allowed.items() if tools}

    def _search(self, args: Arguments, by_server: Mapping[str, Sequence[AnyTool]]) -> ToolResult:
        # The ranking loads the stemmer, which a server that runs no agent need not wait for.
        from kodine.agent.tool_search.ranking import rank

        # Some models have learnt to put `select:` before exact names.
        words = re.findall(r"[^\s,`'\"]+", args.query.strip().removeprefix("select:"))
        named: dict[str, AnyTool] = {}
        notes, other_words = [], []
        for word in dict.fromkeys(words):
            if tools := _tools_named(word, by_server):
                named |= {tool.name: tool for tool in tools}
            elif word in self.always_listed and (len(words) == 1 or "_" in word):
                notes.append(f"{word} is in your tool list already.")
            else:
                other_words.append(word)
                if "_" in word:
                    notes.append(f"No tool is named {shorten(word, 80)}.")
        unnamed = [t for tools in by_server.values() for t in tools if t.name not in named]
        matches = [*named.values(), *rank(" ".join(other_words), unnamed)]
        count = min(max(args.limit, len(named)), _MOST_LOADED)
        loaded, rest = matches[:count], matches[count:]

        if loaded:
            lines = [_LOADED + ", ".join(tool.name for tool in loaded), *map(_summary, loaded)]
        else:
            lines = ["Nothing was loaded, since no other tool matches.", _listing(by_server)]
        if rest:
            names = ", ".join(tool.name for tool in rest[:_MOST_RUNNERS_UP])
            notes.append(f"{len(rest)} more matched and can be loaded by name. The best: {names}.")
        found = Found(loaded=[tool.name for tool in loaded])
        return ToolResult("\n".join([*lines, *notes]), dict(found))


def names_loaded_by(message: ToolMessage) -> list[str]:
    """The tools that a stored result loads: those that a search found, or the one called."""
    if message.name != TOOL_SEARCH:
        return [message.name]
    first_line = message.text.partition("\n")[0]
    return first_line.removeprefix(_LOADED).split(", ") if first_line.startswith(_LOADED) else []


def _short_name(tool: AnyTool, server: str) -> str:
    return tool.name.removeprefix(f"{plain(server)}_")


def _tools_named(word: str, by_server: Mapping[str, Sequence[AnyTool]]) -> list[AnyTool]:
    """A name counts without its server's, unless it is a plain word such as `search`."""
    is_plain_word = word.isalpha() and word[1:].islower()
    found = []
    for server, tools in by_server.items():
        for tool in tools:
            names = [*tool.names] if is_plain_word else [*tool.names, _short_name(tool, server)]
            if word.lower() in map(str.lower, names):
                found.append(tool)
    return found


def _summary(tool: AnyTool) -> str:
    return f"- {tool.name}: {shorten(' '.join(tool.description.split()), _SUMMARY_CHARACTERS)}"


def _listing(by_server: Mapping[str, Sequence[AnyTool]]) -> str:
    """Each server with its tools' names, within a size that the largest servers give way to."""
    lines, room = {}, _LISTING_CHARACTERS
    smallest_first = sorted(by_server, key=lambda server: len(by_server[server]))
    for done, server in enumerate(smallest_first):
        share = room // (len(by_server) - done)
        names = [_short_name(tool, server) for tool in by_server[server]]
        text = ", ".join(names)
        if len(text) > share:
            kept = text[:share].split(", ")[:-1]
            text = ", ".join([*kept, f"and {len(names) - len(kept)} more that a search finds"])
        lines[server] = f"- {plain(server)}: {text}"
        room = max(room - len(text), 0)
    heading = "The servers and their tools, whose full names are SERVER_TOOL:"
    return "\n".join([heading, *(lines[server] for server in by_server)])
