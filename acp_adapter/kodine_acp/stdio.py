"""Serves one editor on standard input and output."""

import json
from contextlib import suppress
from typing import Any

import anyio
from acp.connection import Connection

from kodine.agent.store import Store
from kodine.config.options import ConfigOptions
from kodine.hosts import Hosts
from kodine.workspace.stdio import ProtocolPipe
from kodine.workspace.text import scrub
from kodine_acp.agent import AcpAgent

_UNREADABLE = {"code": -32700, "message": "Each line must be one JSON-RPC object."}
_WIND_DOWN_SECONDS = 10


class _Transport:
    """In place of the SDK's, which leaves stdout open to stray prints."""

    def __init__(self, pipe: ProtocolPipe) -> None:
        self._pipe, self._lines = pipe, aiter(pipe)
        self.ended = anyio.Event()

    async def send(self, message: dict[str, Any]) -> None:
        await self._pipe.write(scrub(json.dumps(message, ensure_ascii=False)) + "\n")

    async def receive(self) -> dict[str, Any] | None:
        async for line in self._lines:
            with suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(line), dict):
                    return message
            await self.send({"jsonrpc": "2.0", "id": None, "error": _UNREADABLE})
        self.ended.set()
        return None

    async def close(self) -> None:
        """The pipe lasts as long as the process."""


async def serve_stdio(options: ConfigOptions, pipe: ProtocolPipe) -> None:
    transport, store = _Transport(pipe), Store()
    async with anyio.create_task_group() as background:
        agent = AcpAgent(Hosts(options, background), store, background)
        agent.connection = Connection(agent.handle, transport)
        try:
            await transport.ended.wait()
        finally:
            # Turns end first, so that they can stop their commands and save what they did.
            with anyio.move_on_after(_WIND_DOWN_SECONDS, shield=True):
                await agent.aclose()
                await agent.connection.close()
                await store.aclose()
            background.cancel_scope.cancel()
