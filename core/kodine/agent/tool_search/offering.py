"""Decides which tools a request to the model lists, and which wait for a search.

Nothing is stored for this. What a conversation has loaded is read from its results, which stay in
the store through compaction.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from kodine.agent.records import Entry
from kodine.agent.tool_search.search_tools import SearchTools, names_loaded_by
from kodine.gate import why_off
from kodine.permissions.rules import Need
from kodine.providers.messages import MOST_TOOLS, ToolMessage
from kodine.tools.base import AnyTool, Context

if TYPE_CHECKING:
    from kodine.upstream.tool import UpstreamTool

SEARCH_FROM_CHARACTERS = 16_000
"""About the size of Kodine's own definitions. Below it, a search costs more than it saves."""
_MOST_LISTED = MOST_TOOLS - 1
"""One place is kept for `read_result`."""
_FEWEST_LOADED = 20


@dataclass(frozen=True)
class Offer:
    """The tools of one step."""

    listed: Sequence[AnyTool]
    """Those that the request carries, in its order."""
    search: SearchTools | None = None
    """Set if some are left to a search. A call by name reaches those too."""
    notice: str | None = None
    """Set if only their number keeps tools out of the list."""


def offer_tools(tools: Sequence[AnyTool], entries: Iterable[Entry], ctx: Context) -> Offer:
    """What to send an agent that has these tools, after this much of its conversation."""
    allowed = [tool for tool in tools if why_off(tool, ctx) is None]
    upstream = [cast("UpstreamTool", tool) for tool in allowed if tool.relayed is not None]
    deferred = {tool.name: tool for tool in upstream if not tool.server.settings.always_load}
    notice = None
    if not _is_search_wanted(list(deferred.values()), ctx):
        may_search = deferred and ctx.config.settings.tool_search != "never"
        if len(allowed) <= _MOST_LISTED or not may_search:
            return Offer(allowed)
        notice = (
            f"There are {len(allowed)} tools, and many services take at most {MOST_TOOLS}. So "
            f"{len(deferred)} tools of MCP servers are left out until the model searches for them."
        )
    by_server: dict[str, list[AnyTool]] = {}
    for tool in deferred.values():
        by_server.setdefault(tool.server.name, []).append(tool)
    fixed = [tool for tool in allowed if tool.name not in deferred]
    search = SearchTools(by_server, [tool.name for tool in fixed])
    # Rules that hold the search back must not put tools out of reach which they allow.
    if why_off(search, ctx) or ctx.policy.decide([Need(search.key, "*")]).action != "allow":
        return Offer(allowed)
    # The list only grows at its end, so a provider's cache of what comes before stays good.
    loaded = [deferred[name] for name in _loaded_names(entries) if name in deferred]
    # Those loaded first give way when the list is full. A call by name still reaches them.
    room = max(_MOST_LISTED - len(fixed) - 1, _FEWEST_LOADED)
    return Offer([*fixed, search, *loaded[-room:]], search, notice)


def _is_search_wanted(tools: Sequence[AnyTool], ctx: Context) -> bool:
    setting = ctx.config.settings.tool_search
    if not tools or setting == "never":
        return False
    if setting == "always":
        return True
    sizes = (len(t.name + t.description + json.dumps(t.input_schema())) for t in tools)
    return sum(sizes) > SEARCH_FROM_CHARACTERS


def _loaded_names(entries: Iterable[Entry]) -> list[str]:
    results = (entry.message for entry in entries if isinstance(entry.message, ToolMessage))
    return list(dict.fromkeys(name for result in results for name in names_loaded_by(result)))
