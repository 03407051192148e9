"""One connection to a server, from the first message until it is lost."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from importlib import metadata
from pathlib import Path
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel, ValidationError

from kodine.config.schema import McpSettings
from kodine.errors import ToolError
from kodine.upstream.child import child_transport
from kodine.upstream.exchange import DISMISSED, Exchange, Json, LostError, NotSentError
from kodine.upstream.remote import http_transport, sse_transport
from kodine.workspace.processes import OutputWindow
from kodine.workspace.text import shorten

MAX_TOOLS = 1000
_MOST_PAGES = 200
_RELIST_SECONDS, _RELISTEN_SECONDS = 0.1, 2
_UNAUTHORISED = (401, 403)

OnListing = Callable[["Connection", Sequence[Json]], None]
_calling: ContextVar[Exchange | None] = ContextVar("calling", default=None)


async def stay_connected(
    settings: McpSettings, root: Path, output: OutputWindow, on_listing: OnListing
) -> str:
    """Returns why the connection ended, or could not be made."""
    # The SDK logs tracebacks that hold URLs. We report each failure once, without secrets.
    logging.getLogger("mcp.client").setLevel(logging.CRITICAL)
    statuses: list[int] = []
    if settings.is_local:
        # Older programs crash on, or ignore, anything that comes before the handshake.
        ways = [(child_transport(settings, root, output), mode) for mode in ("legacy", "auto")]
    else:
        ways = [(http_transport(settings, statuses), "auto")] * (settings.type != "sse")
        ways.append((sse_transport(settings), "legacy"))
    causes = []
    for transport, mode in ways:
        connection = Connection(settings.seconds, on_listing)
        try:
            await connection.hold(transport, mode)
        except Exception as error:
            cause = _first_cause(error)
            is_refusal = isinstance(cause, MCPError) and not connection.was_opened
            status = statuses.pop() if is_refusal and statuses else 0
            causes.append(_status(status) if status >= 400 else _describe(cause))
            if connection.was_opened:
                return causes[-1]
            if not is_refusal or status in _UNAUTHORISED:
                break
    return causes[0]


class Connection:
    _client: Client

    def __init__(self, seconds: float, on_listing: OnListing) -> None:
        self._seconds, self._on_listing = seconds, on_listing
        self.was_opened = self._is_lost = False
        self._is_stale = anyio.Event()
        self._running: list[Exchange] = []

    async def hold(self, transport: Any, mode: str) -> None:
        """Ends only by raising."""
        self._client = Client(
            transport,
            mode=mode,
            client_info=types.Implementation(name="kodine", version=metadata.version("kodine")),
            message_handler=self._hear,
            elicitation_callback=self._ask,
            elicitation_capabilities=types.ElicitationCapability(
                form=types.FormElicitationCapability()
            ),
            validate_tool_results=False,
            cache=None,
        )
        with anyio.fail_after(self._seconds) as clock:
            async with self._client, anyio.create_task_group() as listening:
                self.was_opened = True
                listening.start_soon(self._listen)
                try:
                    while True:
                        self._on_listing(self, await self._definitions())
                        clock.deadline = math.inf
                        await self._is_stale.wait()
                        await anyio.sleep(_RELIST_SECONDS)
                        self._is_stale = anyio.Event()
                        # A server that is busy with a call may not list until that ends.
                        if not self._running:
                            clock.deadline = anyio.current_time() + self._seconds
                finally:
                    self._is_lost = True
                    for exchange in self._running:
                        exchange.scope.cancel()

    async def call(self, tool: str, arguments: Json, exchange: Exchange) -> Json:
        if self._is_lost:
            raise NotSentError
        self._running.append(exchange)
        token, server = _calling.set(exchange), f'The MCP server "{exchange.server}"'
        try:
            with exchange.timed():
                call = self._client.call_tool(tool, arguments, progress_callback=exchange.progress)
                return _plain(await call)
        except (SessionNotFoundError, ConnectionClosedError) as error:
            # Listing again shows whether the whole connection is gone, or only this request.
            self._is_stale.set()
            raise (
                NotSentError if isinstance(error, SessionNotFoundError) else LostError
            ) from error
        except MCPError as error:
            raise ToolError(f"{server} failed this call: {shorten(str(error), 4000)}") from error
        except (ValidationError, RuntimeError) as error:
            raise ToolError(
                f"{server} gave no usable result: {_describe(error)}. The call may have run."
            ) from error
        finally:
            _calling.reset(token)
            self._running.remove(exchange)
        if self._is_lost:
            raise LostError
        self._is_stale.set()
        raise ToolError(
            f"{server} was silent for {exchange.seconds:g} s, so the call was cancelled. It may "
            'have run, and was not repeated. The server\'s "timeout" setting allows longer.'
        )

    async def _definitions(self) -> list[Json]:
        tools: list[types.Tool] = []
        cursor = None
        for _ in range(_MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if len(tools) > MAX_TOOLS:
                break
            if not (cursor := page.next_cursor):
                return [_plain(tool) for tool in tools]
        raise ToolError(f"it lists over {MAX_TOOLS:,} tools, or its list has no end")

    async def _listen(self) -> None:
        """A stateless server tells of changes only on a stream that we keep open."""
        tools = self._client.server_capabilities.tools
        is_stateless = self._client.protocol_version in MODERN_PROTOCOL_VERSIONS
        while is_stateless and tools and tools.list_changed:
            with suppress(MCPError, RuntimeError):
                async with self._client.listen(tools_list_changed=True) as changes:
                    self._is_stale.set()
                    async for _ in changes:
                        self._is_stale.set()
            self._is_stale.set()
            await anyio.sleep(_RELISTEN_SECONDS)

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._is_stale.set()

    async def _ask(self, context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        # On stdio and SSE a question does not say which call it belongs to. It must never reach
        # another caller's user, so it is dismissed when several have calls running.
        suspects = [e for e in self._running if e is _calling.get()] or list(self._running)
        is_clear = len({exchange.ctx.caller.id for exchange in suspects}) == 1
        reply = DISMISSED
        if is_clear and isinstance(params, types.ElicitRequestFormParams):
            for exchange in suspects:
                # A call that ends without the answer was not the one that asked.
                if reply is DISMISSED and exchange in self._running:
                    reply = await exchange.ask(params.message, params.requested_schema)
                    if exchange in self._running:
                        break
        return types.ElicitResult.model_validate(reply)


def _plain(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def _first_cause(error: BaseException) -> BaseException:
    """A transport's own account says more than the closed streams that follow from it."""
    if not isinstance(error, BaseExceptionGroup):
        return error
    return min(map(_first_cause, error.exceptions), key=lambda e: not isinstance(e, ToolError))


def _status(code: int) -> str:
    return f"it answered HTTP {code}" + ', so its "headers" may be wrong' * (code in _UNAUTHORISED)


def _describe(error: BaseException) -> str:
    if isinstance(error, httpx2.HTTPStatusError):
        return _status(error.response.status_code)
    if isinstance(error, httpx2.LocalProtocolError | UnicodeError):
        return 'its "headers" or "url" hold characters that HTTP does not allow'
    if isinstance(error, httpx2.TransportError):
        return f"it could not be reached ({str(error) or type(error).__name__})"
    if isinstance(error, TimeoutError):
        return 'it did not answer within its "timeout"'
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"its reply is not valid MCP ({'.'.join(map(str, first['loc']))}: {first['msg']})"
    return str(error) or type(error).__name__
