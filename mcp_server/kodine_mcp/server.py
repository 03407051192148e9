"""The MCP server for one project, for both protocol eras, on any transport."""

import logging
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import anyio
import mcp_types as types
from mcp.server.lowlevel.server import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.shared.exceptions import MCPError

from kodine import __version__
from kodine.errors import ConfigError, UsageError
from kodine.events import EventSink, Origin, ToolCall, ToolResult, ignore_events
from kodine.gate import find_tool, why_off
from kodine.host import Host
from kodine.permissions.patterns import matches
from kodine.tools.base import AnyTool, Context
from kodine.tools.user import Nobody
from kodine.workspace.text import one_line, scrub, shorten
from kodine_mcp.calls import Call
from kodine_mcp.clients import Client
from kodine_mcp.parking import Parking
from kodine_mcp.progress import Progress
from kodine_mcp.tickets import LIFETIME_SECONDS, Tickets
from kodine_mcp.translation import describe_tool, to_result
from kodine_mcp.user import Request

NAME = "kodine"
_POLL_SECONDS = 0.5
# Many clients give up on a call at 60 s, some despite progress.
_PATIENCE_SECONDS = 45
_NOBODY = Nobody("this client cannot show an approval form")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Profile:
    """What this process offers, the same to every client."""

    agent: str | None = None
    tools: tuple[str, ...] = ()
    """Tool names or permission keys. Empty offers all."""
    structured: bool = False

    def offers(self, tool: AnyTool) -> bool:
        names = (tool.key, *tool.other_keys, *tool.names)
        return not self.tools or any(matches(p, name) for p in self.tools for name in names)


class _AnnouncingServer(Server[Any]):
    def create_initialization_options(self, *args: Any, **kwargs: Any) -> InitializationOptions:
        # The SDK's HTTP transports call this with no arguments.
        return super().create_initialization_options(NotificationOptions(tools_changed=True))


class Service:
    def __init__(
        self, host: Host, profile: Profile, client_of: Callable[[Request], Client]
    ) -> None:
        self._host, self._profile, self._client_of = host, profile, client_of
        self._tickets, self._parking = Tickets(host.root), Parking(host.background)
        self._bus = InMemorySubscriptionBus()
        self.sessions: dict[object, ServerSession] = {}
        """The handshake clients to tell when the tool list changes."""
        self.server = _AnnouncingServer(
            NAME,
            version=__version__,
            title="Kodine",
            instructions=scrub(f"Paths are relative to the project root, {host.root}."),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=ListenHandler(self._bus),
        )
        security = RequestStateSecurity(codec=self._tickets, ttl=LIFETIME_SECONDS)
        self.server.middleware.append(RequestStateBoundary(security, default_audience=NAME))

    async def announce_changes(self) -> None:
        """Runs for as long as the server does. It also starts the index, once clients are in."""
        warned = set((await self._host.config.current()).warnings)
        listed = await self._listing()
        while True:
            await anyio.sleep(_POLL_SECONDS)
            self._host.keep_index_fresh()
            warnings = (await self._host.config.current()).warnings
            for warning in set(warnings) - warned:
                log.warning("warning: %s", one_line(warning))
            before, listed, warned = listed, await self._listing(), set(warnings)
            if listed != before:
                await self._bus.publish(ToolsListChanged())
                for session in list(self.sessions.values()):
                    await session.send_tool_list_changed()

    async def _listing(self) -> list[tuple[str, str, object]]:
        try:
            ctx = await self._context("", Client(self._host.new_caller()))
        except ConfigError:
            return []
        return [(t.name, t.describe(ctx), t.input_schema()) for t in self._listed(ctx)]

    async def _list_tools(self, request: Request, params: object) -> types.ListToolsResult:
        try:
            ctx = await self._context(_name_of(request), self._client_of(request))
        except ConfigError as error:
            raise MCPError(types.INTERNAL_ERROR, scrub(str(error))) from error
        structured = self._profile.structured
        return types.ListToolsResult(
            tools=[describe_tool(tool, ctx, structured) for tool in self._listed(ctx)]
        )

    async def _call_tool(
        self, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        client, progress = self._client_of(request), Progress()
        try:
            ctx = await self._context(_name_of(request), client, progress.note)
            tool = find_tool(self._offered(ctx), params.name, ctx)
        except UsageError as error:
            raise MCPError(types.INVALID_PARAMS, scrub(str(error))) from error
        except ConfigError as error:
            return to_result(ToolResult(str(error), is_error=True), (), structured=False)
        asked = ToolCall(uuid.uuid4().hex, tool.name, params.arguments or {})
        call = Call(self._host, client, self._tickets, self._parking, tool, asked)
        async with progress.reported_to(request):
            result = await call.run(request, params, ctx)
        if isinstance(result, types.InputRequiredResult):
            return result
        news = client.news(await self._host.config.current())
        return to_result(result, news, self._profile.structured)

    async def _context(self, name: str, client: Client, emit: EventSink = ignore_events) -> Context:
        origin = Origin(name, self._profile.agent)
        ctx = await self._host.context(origin, client.caller, _NOBODY, emit)
        return replace(ctx, patience=_PATIENCE_SECONDS)

    def _offered(self, ctx: Context) -> Sequence[AnyTool]:
        return list(filter(self._profile.offers, self._host.tools(ctx)))

    def _listed(self, ctx: Context) -> list[AnyTool]:
        return [tool for tool in self._offered(ctx) if why_off(tool, ctx) is None]


def _name_of(request: Request) -> str:
    params = request.session.client_params
    return shorten(one_line(params.client_info.name), 60) if params else "mcp"
