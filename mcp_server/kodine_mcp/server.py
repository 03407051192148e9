"""The MCP server for both protocol eras, on any transport."""

import logging
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import anyio
import mcp_types as types
from mcp.server.lowlevel.server import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ToolsListChanged,
)
from mcp.shared.exceptions import MCPError

from kodine import __version__
from kodine.errors import ConfigError, KodineError, ToolError, UsageError
from kodine.events import EventSink, Origin, ToolCall, ToolResult, ignore_events
from kodine.gate import Refused, find_tool, refuse, why_off
from kodine.host import Host
from kodine.tools.base import AnyTool, Context
from kodine.tools.user import Nobody
from kodine.workspace.text import one_line, scrub
from kodine_mcp.calls import Call
from kodine_mcp.clients import Client, Clients
from kodine_mcp.instructions import instructions
from kodine_mcp.parking import Parking
from kodine_mcp.profile import Profile
from kodine_mcp.progress import Progress
from kodine_mcp.prompts import get_prompt, list_prompts, prompts_in
from kodine_mcp.roots import Place, Roots
from kodine_mcp.tickets import LIFETIME_SECONDS, Tickets
from kodine_mcp.translation import describe_tool, to_result
from kodine_mcp.user import Request

NAME = "kodine"
MAX_RUNNING_CALLS = 128
_POLL_SECONDS = 0.5
_NOBODY = Nobody("this client cannot show an approval form")

log = logging.getLogger(__name__)


class _AnnouncingServer(Server[Any]):
    def create_initialization_options(self, *args: Any, **kwargs: Any) -> InitializationOptions:
        # The SDK's HTTP transports call this with no arguments.
        changing = NotificationOptions(tools_changed=True, prompts_changed=True)
        return super().create_initialization_options(changing)


class Service:
    def __init__(self, host: Host, profile: Profile) -> None:
        self._profile, self._clients, self._roots = profile, Clients(), Roots(host)
        self._host = host
        """That of the last call. Only a client on stdio, which is alone, can change it."""
        self._tickets, self._parking = Tickets(host.root), Parking(host.background)
        self._bus = InMemorySubscriptionBus()
        self._slots = anyio.Semaphore(MAX_RUNNING_CALLS, fast_acquire=True)
        self.is_draining = False
        self.server = _AnnouncingServer(
            NAME,
            version=__version__,
            title="Kodine",
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_prompts=lambda request, params: list_prompts(self._host, request, params),
            on_get_prompt=self._get_prompt,
            on_subscriptions_listen=ListenHandler(self._bus),
        )
        security = RequestStateSecurity(codec=self._tickets, ttl=LIFETIME_SECONDS)
        self.server.middleware.append(RequestStateBoundary(security, default_audience=NAME))

    async def write_instructions(self) -> None:
        """Comes before the first client, since the instructions name the tools that are listed."""
        self.server.instructions = scrub(instructions(self._host, await self._listed_names()))

    async def drain(self) -> None:
        """Refuses new calls, and returns when the running ones have ended."""
        self.is_draining = True
        while self._slots.value < MAX_RUNNING_CALLS:
            await anyio.sleep(0.05)

    async def announce_changes(self) -> None:
        """Runs for as long as the server does. It also starts the index, once clients are in."""
        config, tools = await self._host.config.current(), await self._listing()
        operator = self._host.new_caller()
        while True:
            await anyio.sleep(_POLL_SECONDS)
            self._host.keep_index_fresh()
            old_config, old_tools = config, tools
            config, tools = await self._host.config.current(), await self._listing()
            failures = self._host.upstreams.news(operator)
            for warning in [*set(config.warnings) - set(old_config.warnings), *failures]:
                log.warning("warning: %s", one_line(warning))
            if tools != old_tools:
                await self.write_instructions()
                await self._bus.publish(ToolsListChanged())
                for session in self._clients.sessions():
                    await session.send_tool_list_changed()
            if config is not old_config and prompts_in(config) != prompts_in(old_config):
                await self._bus.publish(PromptsListChanged())
                for session in self._clients.sessions():
                    await session.send_prompt_list_changed()

    async def _listing(self) -> list[tuple[object, ...]]:
        self._host.upstreams.follow(await self._host.config.current())
        if (ctx := await self._own_context()) is None:
            return []
        return [
            (t.name, t.describe(ctx), t.input_schema(), t.relayed, t.relayed and t.output_schema())
            for t in self._listed(self._host, ctx)
        ]

    async def _own_context(self) -> Context | None:
        """A context that belongs to no client. None while the profile's agent cannot be used."""
        host = self._host
        try:
            ctx = await host.context(Origin("", self._profile.agent), host.new_caller(), _NOBODY)
        except ConfigError:
            return None
        return self._profile.applied_to(ctx, host.tools(ctx))

    async def _listed_names(self) -> list[str]:
        ctx = await self._own_context()
        return [tool.name for tool in self._listed(self._host, ctx)] if ctx else []

    async def _get_prompt(
        self, request: Request, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        return await get_prompt(self._host, params, await self._listed_names())

    async def _list_tools(self, request: Request, params: object) -> types.ListToolsResult:
        host = self._host
        try:
            ctx = await self._context(Place(host, host.folder), self._clients.of(request))
        except ConfigError as error:
            raise MCPError(types.INTERNAL_ERROR, scrub(str(error))) from error
        await host.connect(ctx)
        return types.ListToolsResult(
            tools=[describe_tool(tool, ctx, self._profile) for tool in self._listed(host, ctx)]
        )

    async def _call_tool(
        self, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        client = self._clients.of(request)
        try:
            place = await self._roots.place_of(request, params, client)
        except KodineError as error:
            return to_result(ToolResult(str(error), is_error=True), (), structured=False)
        if isinstance(place, types.InputRequiredResult):
            return place
        self._host, client.folder = place.host, place.folder
        return await self._call_in(place, client, request, params)

    async def _call_in(
        self, place: Place, client: Client, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        host, progress = place.host, Progress()
        asked = ToolCall(uuid.uuid4().hex, params.name, params.arguments or {})
        try:
            ctx = await self._context(place, client, progress.note)
            await host.connect(ctx, params.name)
            tool = find_tool(self._offered(host, ctx), params.name, ctx)
        except UsageError as error:
            refuse(Refused(asked, str(error)), ctx)
            raise MCPError(types.INVALID_PARAMS, scrub(str(error))) from error
        except ToolError as error:
            return to_result(refuse(Refused(asked, str(error)), ctx, "down"), (), structured=False)
        except ConfigError as error:
            return to_result(ToolResult(str(error), is_error=True), (), structured=False)
        if self.is_draining:
            stopping = Refused(asked, "Kodine is shutting down, so nothing ran. Try again shortly.")
            return to_result(refuse(stopping, ctx, "draining"), (), structured=False)
        call = Call(host, client, self._tickets, self._parking, tool, asked)
        async with progress.reported_to(request, bool(tool.relayed)), self._slots:
            try:
                result = await call.run(request, params, ctx)
            finally:
                client.hold_jobs(request, ctx.jobs, ctx.caller)
        if isinstance(result, types.InputRequiredResult):
            return result
        news = [place.note] if place.note else []
        if client.has_memory:
            # A write, or an answer about trust, may have changed the configuration.
            is_same = tool.read_only and ctx.config.trust_request is None
            config = ctx.config if is_same else await host.config.current()
            news = client.news([*news, *config.warnings])
            news += host.upstreams.news(ctx.caller)
        return to_result(result, news, self._profile.structured)

    async def _context(
        self, place: Place, client: Client, emit: EventSink = ignore_events
    ) -> Context:
        origin = Origin(client.name, self._profile.agent)
        ctx = await place.host.context(origin, client.caller_in(place.folder), _NOBODY, emit)
        if place.folder != place.host.folder:
            ctx = replace(ctx, workspace=replace(ctx.workspace, folder=place.folder))
        return self._profile.applied_to(ctx, place.host.tools(ctx))

    def _offered(self, host: Host, ctx: Context) -> Sequence[AnyTool]:
        return list(filter(self._profile.offers, host.tools(ctx)))

    def _listed(self, host: Host, ctx: Context) -> list[AnyTool]:
        return [tool for tool in self._offered(host, ctx) if why_off(tool, ctx) is None]
