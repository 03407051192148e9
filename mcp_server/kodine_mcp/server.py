"""The MCP server for both protocol eras, on any transport."""

import logging
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import anyio
import mcp_types as types
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel.server import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    PromptsListChanged,
    ResourcesListChanged,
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
from kodine.upstream.resources import RESOURCE_LISTS, ResourceReader
from kodine.workspace.text import one_line, scrub
from kodine_mcp.calls import Call, Round
from kodine_mcp.catalog import CatalogHandlers
from kodine_mcp.clients import Client, Clients
from kodine_mcp.instructions import instructions
from kodine_mcp.parking import Parking
from kodine_mcp.profile import Profile
from kodine_mcp.progress import Progress
from kodine_mcp.prompts import prompts_in
from kodine_mcp.relay import Relay
from kodine_mcp.relayed_instructions import late_instructions, with_relayed_instructions
from kodine_mcp.roots import Place, Roots
from kodine_mcp.subscriptions import Subscriptions
from kodine_mcp.tickets import LIFETIME_SECONDS, Tickets
from kodine_mcp.translation import describe_tool, is_structured, to_result
from kodine_mcp.user import Request

NAME = "kodine"
MAX_RUNNING_CALLS = 128
_POLL_SECONDS = 0.5
_NOBODY = Nobody("this client cannot show an approval form")

log = logging.getLogger(__name__)


class _AnnouncingServer(Server[Any]):
    def create_initialization_options(self, *args: Any, **kwargs: Any) -> InitializationOptions:
        # The SDK's HTTP transports call this with no arguments.
        changing = NotificationOptions(
            tools_changed=True, prompts_changed=True, resources_changed=True
        )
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
        catalog = CatalogHandlers(self._relay_for, self._run_for, self._listed_names)
        subscriptions = Subscriptions(self._bus, host.background, self._relay_for)
        self.server = _AnnouncingServer(
            NAME,
            version=__version__,
            title="Kodine",
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_prompts=catalog.list_prompts,
            on_get_prompt=catalog.get_prompt,
            on_list_resources=catalog.list_resources,
            on_list_resource_templates=catalog.list_templates,
            on_read_resource=catalog.read_resource,
            on_completion=catalog.complete,
            on_subscribe_resource=subscriptions.subscribe,
            on_unsubscribe_resource=subscriptions.unsubscribe,
            on_subscriptions_listen=subscriptions.listen,
        )
        security = RequestStateSecurity(codec=self._tickets, ttl=LIFETIME_SECONDS)
        self.server.middleware.append(RequestStateBoundary(security, default_audience=NAME))
        self.server.middleware.append(self._relay_instructions)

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
        prompts, resources = await self._catalog()
        operator = self._host.new_caller()
        while True:
            await anyio.sleep(_POLL_SECONDS)
            self._host.keep_index_fresh()
            old_config, old_tools, old_prompts, old_resources = config, tools, prompts, resources
            config, tools = await self._host.config.current(), await self._listing()
            prompts, resources = await self._catalog()
            failures = self._host.upstreams.news(operator)
            for warning in [*set(config.warnings) - set(old_config.warnings), *failures]:
                log.warning("warning: %s", one_line(warning))
            if tools != old_tools:
                await self.write_instructions()
                await self._bus.publish(ToolsListChanged())
                for session in self._clients.sessions():
                    await session.send_tool_list_changed()
            if prompts != old_prompts:
                await self._bus.publish(PromptsListChanged())
                for session in self._clients.sessions():
                    await session.send_prompt_list_changed()
            if resources != old_resources or (resources and config is not old_config):
                await self._bus.publish(ResourcesListChanged())
                for session in self._clients.sessions():
                    await session.send_resource_list_changed()

    async def _catalog(self) -> tuple[list[object], list[object]]:
        """Values that change when the prompts do, and when the resources do."""
        if (ctx := await self._own_context()) is None:
            return [], []
        relay = Relay(self._host, ctx, self._profile)
        prompts: list[object] = [prompts_in(ctx.config), *(p.entry for p in relay.prompts())]
        catalogs = (reader.server.catalog for reader in relay.readers())
        return prompts, [c.lists.get(kind) for c in catalogs for kind in RESOURCE_LISTS]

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

    async def _relay_instructions(self, ctx: Request, call_next: CallNext) -> HandlerResult:
        """The middleware that puts other servers' instructions after ours."""
        result, host = await call_next(ctx), self._host
        if ctx.method not in ("initialize", "server/discover") or not isinstance(result, dict):
            return result
        config = await host.config.current()
        if not config.settings.mcp or (own := await self._own_context()) is None:
            return result
        host.upstreams.follow(config)
        # A handshake client is not known until `initialize` has been answered.
        is_known = ctx.method == "server/discover"
        relay = await self._relay_for(ctx) if is_known else Relay(host, own, self._profile)
        text = await with_relayed_instructions(result.get("instructions", ""), relay, ctx)
        return result | {"instructions": scrub(text)}

    async def _relay_for(self, request: Request) -> Relay:
        """For a request that is no tool call, and so does not ask where the client works."""
        host = self._host
        try:
            ctx = await self._context(Place(host, host.folder), self._clients.of(request))
        except ConfigError as error:
            raise MCPError(types.INTERNAL_ERROR, scrub(str(error))) from error
        host.upstreams.follow(ctx.config)
        return Relay(host, ctx, self._profile)

    async def _list_tools(self, request: Request, params: object) -> types.ListToolsResult:
        relay = await self._relay_for(request)
        host, ctx = relay.host, relay.ctx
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
        call = Call(host, client, self._tickets, self._parking, tool, asked)
        result = await self._run(call, request, params, ctx, progress)
        if isinstance(result, types.InputRequiredResult):
            return result
        news = [place.note] if place.note else []
        if client.has_memory:
            # A write, or an answer about trust, may have changed the configuration.
            is_same = tool.read_only and ctx.config.trust_request is None
            config = ctx.config if is_same else await host.config.current()
            news = client.news([*news, *config.warnings])
            news += host.upstreams.news(ctx.caller)
            relay = Relay(host, ctx, self._profile)
            news += late_instructions(relay, request, result, is_structured(result, self._profile))
        return to_result(result, news, self._profile.structured)

    async def _run_for(
        self, request: Request, params: types.CallToolRequestParams, tool: AnyTool, relay: Relay
    ) -> Round:
        """Runs the call that stands for a request about a prompt or a resource."""
        asked = ToolCall(uuid.uuid4().hex, params.name, params.arguments or {})
        call = Call(
            relay.host, self._clients.of(request), self._tickets, self._parking, tool, asked
        )
        return await self._run(call, request, params, relay.ctx, Progress())

    async def _run(
        self,
        call: Call,
        request: Request,
        params: types.CallToolRequestParams,
        ctx: Context,
        progress: Progress,
    ) -> Round:
        if self.is_draining:
            text = "Kodine is shutting down, so nothing ran. Try again shortly."
            return refuse(Refused(call.call, text), ctx, "draining")
        async with progress.reported_to(request, bool(call.tool.relayed)), self._slots:
            try:
                return await call.run(request, params, ctx)
            finally:
                call.client.hold_jobs(request, ctx.jobs, ctx.caller)

    async def _context(
        self, place: Place, client: Client, emit: EventSink = ignore_events
    ) -> Context:
        origin = Origin(client.name, self._profile.agent)
        ctx = await place.host.context(origin, client.caller_in(place.folder), _NOBODY, emit)
        if place.folder != place.host.folder:
            ctx = replace(ctx, workspace=replace(ctx.workspace, folder=place.folder))
        return self._profile.applied_to(ctx, place.host.tools(ctx))

    def _offered(self, host: Host, ctx: Context) -> Sequence[AnyTool]:
        # An MCP client reads resources by `resources/read`, and needs no tool for that.
        tools = (tool for tool in host.tools(ctx) if not isinstance(tool, ResourceReader))
        return list(filter(self._profile.offers, tools))

    def _listed(self, host: Host, ctx: Context) -> list[AnyTool]:
        return [tool for tool in self._offered(host, ctx) if why_off(tool, ctx) is None]
