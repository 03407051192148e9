"""Serves one client on standard input and output."""

from typing import Any, cast

import anyio
from mcp.server.stdio import stdio_server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from kodine.host import Host
from kodine.workspace.stdio import ProtocolPipe
from kodine_mcp.clients import Client
from kodine_mcp.server import Profile, Service
from kodine_mcp.user import Request


async def serve_stdio(host: Host, profile: Profile, pipe: ProtocolPipe) -> None:
    client = Client(host.new_caller())

    def client_of(request: Request) -> Client:
        if request.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            service.sessions[pipe] = request.session
        return client

    service = Service(host, profile, client_of)
    # The SDK's own reader is a thread, which a signal cannot interrupt.
    stream = cast(Any, pipe)
    async with stdio_server(stream, stream) as (read, write), anyio.create_task_group() as tasks:
        tasks.start_soon(service.announce_changes)
        await service.server.run(read, write, service.server.create_initialization_options())
        tasks.cancel_scope.cancel()
