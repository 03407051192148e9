"""Takes one MCP tool call through the gate, asking the user in the way that its era allows."""

import hashlib
import json
import math
from contextlib import suppress
from dataclasses import dataclass, replace

import anyio
import mcp_types as types
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from kodine.config.trust import TrustRequest
from kodine.errors import KodineError, UnansweredError
from kodine.events import ToolCall, ToolResult
from kodine.gate import STALE, Prepared, Refused, execute, prepare, refuse, run_call, screen
from kodine.host import Host
from kodine.tools.base import AnyTool, Context
from kodine.tools.user import Answer, Refusal
from kodine.workspace.stopwatch import Stopwatch
from kodine_mcp.clients import Client
from kodine_mcp.forms import Form, approval_form, read_answer, read_approval, trust_form
from kodine_mcp.parking import ParkedCall, Parking
from kodine_mcp.result_size import PAGE, cut_to_fit, is_too_large, must_fit
from kodine_mcp.tickets import Ticket, Tickets
from kodine_mcp.user import FormUser, Request, can_show_forms, elicit

Round = ToolResult | types.InputRequiredResult
_KEY = "kodine"
_OUT_OF_TIME = (
    "Time ran out before there was an answer, so this call tells nothing. Try again, as indexing "
    "goes on meanwhile, or ask for less. The user can give calls longer with `kodine mcp --wait`."
)


@dataclass(frozen=True)
class Call:
    host: Host
    client: Client
    tickets: Tickets
    parking: Parking
    tool: AnyTool
    call: ToolCall

    async def run(
        self, request: Request, params: types.CallToolRequestParams, ctx: Context
    ) -> Round:
        """The call's result, in time and in a size that the client takes, or its next question."""
        fits = must_fit(self.client.name, self.call.arguments)
        if fits:
            ctx = replace(ctx, recipient=replace(ctx.recipient, page=PAGE))
        stopwatch = Stopwatch(self._seconds_allowed(ctx))
        result: Round = ToolResult(_OUT_OF_TIME, is_error=True)
        with stopwatch.scope:
            result = await self._through_gate(request, params, ctx, stopwatch)
        if fits and isinstance(result, ToolResult) and is_too_large(result):
            return await anyio.to_thread.run_sync(cut_to_fit, result, ctx)
        return result

    def _seconds_allowed(self, ctx: Context) -> float:
        """Only a call that just reads can be dropped midway. Others have limits of their own."""
        if ctx.deadline is None or not self.tool.read_only or self.tool.asks_midway:
            return math.inf
        return ctx.deadline - anyio.current_time()

    async def _through_gate(
        self,
        request: Request,
        params: types.CallToolRequestParams,
        ctx: Context,
        stopwatch: Stopwatch,
    ) -> Round:
        async def show(form: Form) -> object:
            with stopwatch.paused():
                return await elicit(request, form)

        try:
            if not can_show_forms(request):
                return await run_call(self.tool, self.call, ctx)
            if request.protocol_version in MODERN_PROTOCOL_VERSIONS:
                return await self._round(params, replace(ctx, call_id=self.call.id))
            if trust := self._trust_to_ask_about(ctx):
                with suppress(UnansweredError):
                    ctx = await self._settle(trust, await show(trust_form(trust)), ctx)
            user = FormUser(show, ctx.workspace, self.client.has_memory)
            return await run_call(self.tool, self.call, replace(ctx, user=user))
        except KodineError as error:
            return ToolResult(str(error), is_error=True)

    async def _round(self, params: types.CallToolRequestParams, ctx: Context) -> Round:
        """A stateless client repeats the call with its answer, and we start again from the top."""
        reply = (params.input_responses or {}).get(_KEY)
        if params.request_state is None or Ticket.parse(params.request_state).about == "roots":
            if trust := self._trust_to_ask_about(ctx):
                return _asking(trust_form(trust), Ticket("trust", _digest(trust)), ctx)
            return await self._prepare(None, None, ctx)
        if (ticket := self.tickets.redeem(params.request_state)) is None:
            return refuse(
                Refused(self.call, "This answer was already used. Nothing ran again."), ctx
            )
        if ticket.about == "approval":
            return await self._prepare(ticket, reply, ctx)
        if ticket.about == "trust":
            if (trust := ctx.config.trust_request) and _digest(trust) == ticket.subject:
                with suppress(UnansweredError):
                    ctx = await self._settle(trust, reply, ctx)
            return await self._prepare(None, None, ctx)
        if (parked := self.parking.find(ticket.subject)) is None:
            raise KodineError("The call that asked is not running in this process. Call it again.")
        parked.answer(reply)
        return await _news_of(parked, ctx)

    async def _prepare(self, ticket: Ticket | None, reply: object, ctx: Context) -> Round:
        screening = ticket.screening if ticket else ""
        prepared = await screen(await prepare(self.tool, self.call, ctx), ctx, screening)
        if isinstance(prepared, Refused):
            return refuse(prepared, ctx)
        if ticket is None:
            if not prepared.needs_approval:
                return await self._execute(prepared, None, ctx)
            form = await approval_form(prepared.request(ctx), ctx.workspace, self.client.has_memory)
            ticket = Ticket("approval", prepared.fingerprint, screening=str(prepared.screening))
            return _asking(form, ticket, ctx)
        try:
            answer = read_approval(reply)
        except UnansweredError as error:
            return await execute(prepared, error, ctx)
        is_yes = not (answer == "no" or isinstance(answer, Refusal))
        if is_yes and ticket.subject != prepared.fingerprint:
            return refuse(Refused(self.call, STALE), ctx, "stale")
        return await self._execute(prepared, answer, ctx)

    async def _execute(self, prepared: Prepared, answer: Answer | None, ctx: Context) -> Round:
        if not self.tool.asks_midway:
            return await execute(prepared, answer, ctx)

        async def work(parked: ParkedCall) -> ToolResult:
            # A plan holds the context that it was made in, so it is made again with this user.
            asking = replace(ctx, user=FormUser(parked.show, ctx.workspace, self.client.has_memory))
            again = await prepare(self.tool, self.call, asking)
            if isinstance(again, Refused):
                return refuse(again, asking)
            return await execute(replace(again, screening=prepared.screening), answer, asking)

        return await _news_of(self.parking.start(work), ctx)

    def _trust_to_ask_about(self, ctx: Context) -> TrustRequest | None:
        # A client without memory would be asked on every call, so that is left to `kodine trust`.
        was_asked = self.host.folder in self.client.asked_about_trust or not self.client.has_memory
        if was_asked or ctx.config.trust_request is None:
            return None
        self.client.asked_about_trust.add(self.host.folder)
        return ctx.config.trust_request

    async def _settle(self, trust: TrustRequest, reply: object, ctx: Context) -> Context:
        if (answer := read_answer(reply, "no")) != "no":
            await self.host.config.trust(trust, keep=answer == "project")
        return await ctx.refreshed()


async def _news_of(parked: ParkedCall, ctx: Context) -> Round:
    news = await parked.next_round()
    return _asking(news, Ticket("running call", parked.id), ctx) if isinstance(news, Form) else news


def _asking(form: Form, ticket: Ticket, ctx: Context) -> types.InputRequiredResult:
    requests: types.InputRequests = {_KEY: form.as_request()}
    state = str(replace(ticket, folder=str(ctx.workspace.folder)))
    return types.InputRequiredResult(input_requests=requests, request_state=state)


def _digest(trust: TrustRequest) -> str:
    return hashlib.sha256(json.dumps(trust.records()).encode()).hexdigest()
