"""One connection to a server, from the first message until it is lost."""

import logging
import math
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from importlib import metadata
from pathlib import Path
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp import Client
from mcp.client.oauth import OAuthError
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.shared.subscriptions import event_to_notification
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel, ValidationError

from kodine.config.mcp_settings import McpSettings
from kodine.errors import ToolError
from kodine.upstream.catalog import Catalog
from kodine.upstream.child import child_transport
from kodine.upstream.exchange import (
    DISMISSED,
    Exchange,
    Json,
    LostError,
    Method,
    NotSentError,
    RefusedError,
)
from kodine.upstream.failures import UNAUTHORISED, describe, describe_reply, first_cause
from kodine.upstream.following import (
    RELIST_SECONDS,
    RELISTEN_SECONDS,
    CatalogFollower,
    as_json,
    every_page,
)
from kodine.upstream.oauth import Credentials
from kodine.upstream.remote import http_transport, sse_transport
from kodine.workspace.processes import OutputWindow
from kodine.workspace.text import shorten

MAX_TOOLS = 1000

OnListing = Callable[["Connection", list[Json]], None]
_calling: ContextVar[Exchange | None] = ContextVar("calling", default=None)


async def stay_connected(
    settings: McpSettings,
    root: Path,
    output: OutputWindow,
    credentials: Credentials,
    catalog: Catalog,
    on_listing: OnListing,
) -> str:
    """Returns why the connection ended, or could not be made."""
    # The SDK logs tracebacks that hold URLs. We report each failure once, without secrets.
    logging.getLogger("mcp.client").setLevel(logging.CRITICAL)
    replies: list[httpx2.Response] = []
    if settings.is_local:
        # Older programs crash on, or ignore, anything that comes before the handshake.
        ways = [(child_transport(settings, root, output), mode) for mode in ("legacy", "auto")]
    else:
        auth = credentials.for_requests()
        ways = [(http_transport(settings, auth, replies), "auto")] * (settings.type != "sse")
        ways.append((sse_transport(settings, auth), "legacy"))
    causes = []
    for transport, mode in ways:
        connection = Connection(settings.seconds, credentials, catalog, on_listing)
        try:
            await connection.hold(transport, mode)
        except Exception as error:
            cause = first_cause(error)
            is_refusal = isinstance(cause, MCPError) and not connection.was_opened
            reply = replies.pop() if is_refusal and replies else None
            if reply and reply.is_error:
                causes.append(describe_reply(reply, credentials))
            else:
                causes.append(describe(cause, credentials))
            # Whichever way got this far was the right one, so its failure is the one to report.
            if connection.was_opened or isinstance(cause, OAuthError):
                return causes[-1]
            if not is_refusal or (reply and reply.status_code in UNAUTHORISED):
                break
    return causes[0]


class Connection:
    """Makes requests of a server, and keeps its tools and its catalog up to date."""

    _client: Client
    follower: CatalogFollower

    def __init__(
        self, seconds: float, credentials: Credentials, catalog: Catalog, on_listing: OnListing
    ) -> None:
        self._seconds, self._on_listing = seconds, on_listing
        self._credentials, self._catalog = credentials, catalog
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
        self.follower = CatalogFollower(
            self._client, self._catalog, self._seconds, self._credentials
        )
        with anyio.fail_after(self._seconds) as clock:
            async with self._client, anyio.create_task_group() as listening:
                self.was_opened = True
                self.follower.start(listening)
                listening.start_soon(self._listen)
                try:
                    while True:
                        self._on_listing(self, await self._definitions())
                        clock.deadline = math.inf
                        await self._is_stale.wait()
                        await anyio.sleep(RELIST_SECONDS)
                        self._is_stale = anyio.Event()
                        # A server that is busy with a call may not list until that ends.
                        if not self._running:
                            clock.deadline = anyio.current_time() + self._seconds
                finally:
                    self._is_lost = True
                    for exchange in self._running:
                        exchange.scope.cancel()

    async def request(self, method: Method, params: Json, exchange: Exchange) -> Json:
        """Raises LostError or NotSentError if the connection is gone, or else ToolError."""
        if self._is_lost:
            raise NotSentError
        self._running.append(exchange)
        token, server = _calling.set(exchange), f'The MCP server "{exchange.server}"'
        try:
            with exchange.timed():
                return as_json(await self._send(method, params, exchange))
        except (SessionNotFoundError, ConnectionClosedError) as error:
            # Listing again shows whether the whole connection is gone, or only this request.
            self._is_stale.set()
            raise (
                NotSentError if isinstance(error, SessionNotFoundError) else LostError
            ) from error
        except OAuthError as error:
            # Listing again shows whether the whole server needs the sign-in, or only this request.
            self._is_stale.set()
            why = self._credentials.explain(error)
            raise ToolError(f"Nothing ran. {server} did not take this call: {why}.") from error
        except MCPError as error:
            text = f"{server} failed this call: {shorten(str(error), 4000)}"
            raise RefusedError(text, error.code) from error
        except (ValidationError, RuntimeError) as error:
            why = describe(error, self._credentials)
            raise ToolError(
                f"{server} gave no usable result: {why}. The call may have run."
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

    async def _send(self, method: Method, params: Json, exchange: Exchange) -> BaseModel:
        client = self._client
        match method:
            case "tools/call":
                return await client.call_tool(**params, progress_callback=exchange.progress)
            case "prompts/get":
                return await client.get_prompt(**params)
            case "resources/read":
                return await client.read_resource(**params)
            case "completion/complete":
                asked = types.CompleteRequestParams.model_validate(params)
                known = asked.context.arguments if asked.context else None
                return await client.complete(asked.ref, params["argument"], known)

    async def _definitions(self) -> list[Json]:
        try:
            tools, is_whole = await every_page(self._client.list_tools, "tools", MAX_TOOLS)
        except MCPError as error:
            # A server may have prompts or resources alone. Some have tools and do not say so.
            if error.code == types.METHOD_NOT_FOUND and not self._catalog.offers("tools"):
                return []
            raise
        if not is_whole:
            raise ToolError(f"it lists over {MAX_TOOLS:,} tools, or its list has no end")
        return tools

    async def _listen(self) -> None:
        """A stateless server tells of changes only on a stream that we keep open."""
        tools, prompts, resources = (
            self._catalog.offers(capability, "listChanged")
            for capability in ("tools", "prompts", "resources")
        )
        is_stateless = self._client.protocol_version in MODERN_PROTOCOL_VERSIONS
        while is_stateless and (tools or prompts or resources):
            with suppress(MCPError, OAuthError, RuntimeError):
                async with self._client.listen(
                    tools_list_changed=tools,
                    prompts_list_changed=prompts,
                    resources_list_changed=resources,
                ) as changes:
                    self._is_stale.set()
                    self.follower.list_again()
                    async for change in changes:
                        await self._hear(event_to_notification(change, {}))
            self._is_stale.set()
            await anyio.sleep(RELISTEN_SECONDS)

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._is_stale.set()
        else:
            self.follower.hear(message)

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
