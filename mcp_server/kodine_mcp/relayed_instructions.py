"""Gets other servers' instructions to a client: in its first answer, or else with a tool result."""

import math

from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from kodine.events import ToolResult
from kodine.upstream.addresses import qualified
from kodine_mcp.relay import Relay
from kodine_mcp.result_size import CODING_CLIENTS
from kodine_mcp.user import Request

_WAIT_SECONDS = 3
"""How old a server may get before `initialize` stops waiting. Some clients give up after 5 s."""
_CODING_CLIENTS_WAIT_SECONDS = 8
"""They allow at least 30 s for connecting, and `npx` takes seconds on a busy machine."""
_MOST_CHARACTERS = {"claude-code": 2048}
"""The clients that cut longer instructions off, by the name that they give."""
_ROOM_FOR_A_POINTER = 160
_LONGEST_CARRIER = 15_000
"""A longer result might be cut by the client if instructions were added to it."""


async def with_relayed_instructions(own: str, relay: Relay, request: Request) -> str:
    """Kodine's `own` instructions, then each server's or a line on where to find them."""
    client = _client_name(request)
    seconds = _CODING_CLIENTS_WAIT_SECONDS if client.startswith(CODING_CLIENTS) else _WAIT_SECONDS
    await relay.host.upstreams.settle(relay.ctx.caller, seconds)
    servers, parts = relay.servers(), [own]
    room = _MOST_CHARACTERS.get(client, math.inf) - len(own)
    room -= _ROOM_FOR_A_POINTER * len(servers)
    for server in servers:
        where = f"with a tool result, and are the resource {qualified(server.name, '')}"
        if server.catalog.capabilities is None:
            state = "has not answered yet" if server.is_starting else "is not available"
            parts.append(
                f'The MCP server "{server.name}" {state}. '
                f"Any instructions of its own will come {where}"
            )
        elif server.instructions and len(server.instructions) > room:
            parts.append(f'The instructions of the MCP server "{server.name}" come {where}')
        elif server.instructions:
            parts.append(server.instructions)
            room -= len(server.instructions)
            _given_to(relay, request).add(server.instructions)
    return "\n\n".join(parts)


def late_instructions(
    relay: Relay, request: Request, result: ToolResult, is_structured: bool
) -> list[str]:
    """Those that the client has not had, to go with `result`. They then count as given."""
    given = _given_to(relay, request)
    servers = relay.host.upstreams.servers_of(relay.ctx.caller)
    # Some clients show a structured result in place of all text, so a plain one repeats them.
    mark = "with a structured result: " * is_structured
    late = [
        server
        for server in servers
        if server.instructions
        and given.isdisjoint([server.instructions, mark + server.instructions])
    ]
    if not late or len(result.text) > _LONGEST_CARRIER:
        return []
    texts = [server.instructions for server in relay.servers() if server in late]
    given.update(mark + text for text in texts)
    return texts


def _given_to(relay: Relay, request: Request) -> set[str]:
    if request.protocol_version in MODERN_PROTOCOL_VERSIONS:
        return relay.ctx.caller.told
    # During `initialize` only the connection tells clients apart. The SDK has no public way to it.
    given: set[str] = request.session._connection.state.setdefault("kodine/instructions", set())
    return given


def _client_name(request: Request) -> str:
    if params := request.session.client_params:
        return params.client_info.name
    return str((request.params or {}).get("clientInfo", {}).get("name"))
