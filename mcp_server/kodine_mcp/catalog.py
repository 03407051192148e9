"""Answers the requests about prompts and resources: Kodine's own, then other servers'."""

import uuid
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Any

import anyio
import mcp_types as types
from mcp.shared.exceptions import MCPError

from kodine.errors import KodineError, UsageError
from kodine.events import ToolCall
from kodine.gate import Refused, refuse
from kodine.tools.base import AnyTool
from kodine.upstream.addresses import split
from kodine.upstream.catalog import ListKind
from kodine.upstream.exchange import Json
from kodine.upstream.reading import ReadResult
from kodine.upstream.resources import RESOURCE_LISTS
from kodine.workspace.text import scrub
from kodine_mcp.calls import Round
from kodine_mcp.paging import is_first_page, page_of
from kodine_mcp.prompts import get_prompt, list_prompts, prompts_in
from kodine_mcp.relay import Relay
from kodine_mcp.user import Request

Paging = types.PaginatedRequestParams | None
_MOST_NAMES_SHOWN = 50
_RESOURCE_NOT_FOUND = -32002
_KEPT_CODES = (_RESOURCE_NOT_FOUND, types.INVALID_PARAMS)


@dataclass(frozen=True)
class CatalogHandlers:
    """The handlers. What they need of the server that they belong to is passed in."""

    relay_for: Callable[[Request], Awaitable[Relay]]
    run: Callable[[Request, types.CallToolRequestParams, AnyTool, Relay], Awaitable[Round]]
    """Takes a call through the gate."""
    listed_tools: Callable[[], Awaitable[Collection[str]]]

    async def list_prompts(self, request: Request, params: Paging) -> types.ListPromptsResult:
        relay = await self._settled(request, params, "prompts")
        own = list_prompts(relay.ctx.config, request)
        relayed = [types.Prompt.model_validate(prompt.entry) for prompt in relay.prompts()]
        page, cursor = page_of(own + relayed, params)
        return types.ListPromptsResult(prompts=page, next_cursor=cursor)

    async def list_resources(self, request: Request, params: Paging) -> types.ListResourcesResult:
        relay = await self._settled(request, params, "resources")
        listed = [(reader, resource) for reader in relay.readers() for resource in reader.listed]
        # Only one page is judged, so a page is shorter where it held denied files.
        page, cursor = page_of(listed, params)
        shown = await anyio.to_thread.run_sync(
            lambda: [reader.as_shown(resource, relay.ctx) for reader, resource in page]
        )
        resources = [types.Resource.model_validate(resource) for resource in shown if resource]
        return types.ListResourcesResult(resources=resources, next_cursor=cursor)

    async def list_templates(
        self, request: Request, params: Paging
    ) -> types.ListResourceTemplatesResult:
        relay = await self._settled(request, params, "resource templates")
        page, cursor = page_of(relay.templates(), params)
        templates = [types.ResourceTemplate.model_validate(template) for template in page]
        return types.ListResourceTemplatesResult(resource_templates=templates, next_cursor=cursor)

    async def get_prompt(
        self, request: Request, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult | types.InputRequiredResult:
        relay, arguments = await self.relay_for(request), params.arguments or {}
        if params.name in (own := prompts_in(relay.ctx.config)):
            return get_prompt(relay.ctx.config, params, await self.listed_tools())
        try:
            if (prompt := await relay.find_prompt(params.name)) is None:
                known = [*own, *(prompt.name for prompt in relay.prompts())][:_MOST_NAMES_SHOWN]
                raise UsageError(
                    f"There is no prompt {params.name!r}. Choose one of: {', '.join(known)}."
                )
        except KodineError as error:
            raise _refusal(error, "prompts/get", {"name": params.name}, relay) from error
        reply = await self._through_gate(request, params, prompt, arguments, relay)
        return types.GetPromptResult.model_validate(reply) if isinstance(reply, dict) else reply

    async def read_resource(
        self, request: Request, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult | types.InputRequiredResult:
        relay, arguments = await self.relay_for(request), {"uri": params.uri}
        try:
            if not split(params.uri)[1]:
                return await _instructions_at(params.uri, relay)
            reader = await relay.find_reader(params.uri)
        except KodineError as error:
            raise _refusal(error, "resources/read", arguments, relay) from error
        reply = await self._through_gate(request, params, reader, arguments, relay)
        return types.ReadResourceResult.model_validate(reply) if isinstance(reply, dict) else reply

    async def complete(
        self, request: Request, params: types.CompleteRequestParams
    ) -> types.CompleteResult:
        return await (await self.relay_for(request)).complete(params)

    async def _settled(self, request: Request, params: Paging, kind: ListKind) -> Relay:
        """Later pages do not list again, so that they continue the first."""
        relay = await self.relay_for(request)
        # Which URIs need their server's name depends on both of the lists about resources.
        kinds = [kind] if kind == "prompts" else RESOURCE_LISTS
        upstreams = relay.host.upstreams
        await upstreams.settle_catalogs(relay.ctx.caller, kinds, fresh=is_first_page(params))
        return relay

    async def _through_gate(
        self,
        request: Request,
        params: types.GetPromptRequestParams | types.ReadResourceRequestParams,
        tool: AnyTool,
        arguments: dict[str, Any],
        relay: Relay,
    ) -> Json | types.InputRequiredResult:
        """The server's reply. These methods have no error results, so a failure is raised."""
        call = types.CallToolRequestParams(
            name=tool.name,
            arguments=arguments,
            input_responses=params.input_responses,
            request_state=params.request_state,
        )
        result = await self.run(request, call, tool, relay)
        if isinstance(result, types.InputRequiredResult):
            return result
        if not isinstance(result, ReadResult):
            raise MCPError(types.INVALID_PARAMS, scrub(result.text))
        if not result.is_error:
            return result.reply
        # Any other code would be about the server's connection, and mislead about ours.
        code = result.error_code if result.error_code in _KEPT_CODES else None
        raise MCPError(code or types.INTERNAL_ERROR, scrub(result.text))


async def _instructions_at(address: str, relay: Relay) -> types.ReadResourceResult:
    """A server's address, with no URI after it, stands for its instructions."""
    server = await relay.find_server(address)
    text = server.instructions or f'The MCP server "{server.name}" has no instructions.'
    contents = types.TextResourceContents(uri=address, mime_type="text/markdown", text=text)
    return types.ReadResourceResult(contents=[contents])


def _refusal(error: KodineError, method: str, arguments: Json, relay: Relay) -> MCPError:
    """Logs a request that reached no server, and returns the error for it."""
    is_unknown = isinstance(error, UsageError)
    refused = Refused(ToolCall(uuid.uuid4().hex, method, arguments), str(error))
    refuse(refused, relay.ctx, "invalid" if is_unknown else "down")
    return MCPError(types.INVALID_PARAMS if is_unknown else types.INTERNAL_ERROR, scrub(str(error)))
