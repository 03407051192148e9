"""Keeps a call running between a stateless client's rounds, when it asks something midway."""

import math
import secrets
from collections.abc import Awaitable, Callable

import anyio
from anyio.abc import TaskGroup

from kodine.events import ToolResult
from kodine_mcp.forms import Form
from kodine_mcp.tickets import LIFETIME_SECONDS


class ParkedCall:
    def __init__(self) -> None:
        self.id = secrets.token_hex(16)
        self.scope = anyio.CancelScope()
        self._tell, self._news = anyio.create_memory_object_stream[Form | ToolResult](1)
        self._reply, self._replies = anyio.create_memory_object_stream[tuple[object, object]](
            math.inf
        )
        self._asking = anyio.Lock()
        self._delivered: object = None

    async def show(self, form: Form) -> object:
        async with self._asking:
            await self._tell.send(form)
            # A reply to a question that has since timed out must not answer this one.
            while (reply := await self._replies.receive())[0] is not form:
                pass
            return reply[1]

    async def next_round(self) -> Form | ToolResult:
        """If the client gives up on this round, the call is cancelled with it."""
        self.scope.deadline = math.inf
        try:
            news = await self._news.receive()
        except BaseException:
            self.scope.cancel()
            raise
        self._delivered = news
        patience = LIFETIME_SECONDS if isinstance(news, Form) else 0
        self.scope.deadline = anyio.current_time() + patience
        return news

    def answer(self, reply: object) -> None:
        self._reply.send_nowait((self._delivered, reply))

    async def finish(self, result: ToolResult) -> None:
        await self._tell.send(result)


class Parking:
    def __init__(self, background: TaskGroup) -> None:
        self._background = background
        self._calls: dict[str, ParkedCall] = {}

    def start(self, work: Callable[[ParkedCall], Awaitable[ToolResult]]) -> ParkedCall:
        call = ParkedCall()
        self._calls[call.id] = call

        async def run() -> None:
            with call.scope:
                await call.finish(await work(call))
                # It stays until its result is collected, or its time is up.
                await anyio.sleep_forever()
            del self._calls[call.id]

        self._background.start_soon(run)
        return call

    def find(self, call_id: str) -> ParkedCall | None:
        return self._calls.get(call_id)
