"""Serves one client on standard input and output."""

from typing import Any, cast

import anyio
from mcp.server.stdio import stdio_server

from kodine.host import Host
from kodine.workspace.stdio import ProtocolPipe
from kodine_mcp.profile import Profile
from kodine_mcp.server import Service


async def serve_stdio(host: Host, profile: Profile, pipe: ProtocolPipe) -> None:
    service = Service(host, profile)
    await service.write_instructions()
    # The SDK's own reader is a thread, which a signal cannot interrupt.
    stream = cast(Any, pipe)
    async with stdio_server(stream, stream) as (read, write), anyio.create_task_group() as tasks:
        tasks.start_soon(service.announce_changes)
        await service.server.run(read, write, service.server.create_initialization_options())
        tasks.cancel_scope.cancel()
