"""What every agent in one project shares."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from anyio.abc import TaskGroup

from kodine.agent.prompting import own_prompt
from kodine.agent.spending import charge
from kodine.agent.store import Store
from kodine.config.model import Agent
from kodine.events import Event, Notice
from kodine.providers.messages import AssistantMessage, ModelRequest, UserMessage
from kodine.providers.models import Models
from kodine.tools.base import AnyTool, Context

if TYPE_CHECKING:
    from kodine.upstream.prompts import UpstreamPrompt


@dataclass(frozen=True)
class Runtime:
    models: Models
    store: Store
    background: TaskGroup
    tools: Callable[[Context, str | None], Awaitable[Sequence[AnyTool]]]
    """Every tool. Given a name, it first waits for the MCP server that would have that one."""
    server_instructions: Callable[[Context], Sequence[str]]
    """A section of the system prompt for each MCP server that has instructions."""
    server_prompts: Callable[[Context, bool], Awaitable[Sequence["UpstreamPrompt"]]]
    """The prompts of MCP servers. Given True, it first starts the servers and waits briefly."""

    async def consult(self, agent: Agent, model: str, text: str, ctx: Context) -> AssistantMessage:
        """One answer from an agent that has no tools, charged to the caller's conversation."""

        async def only_notices(event: Event) -> None:
            if isinstance(event, Notice):
                await ctx.emit(event)

        request = ModelRequest(
            agent.model or model,
            own_prompt(agent),
            [UserMessage(text)],
            temperature=agent.temperature,
            top_p=agent.top_p,
            options=agent.options,
        )
        # A title can arrive after the next turn has begun, and is no part of that one's cost.
        budget = ctx.caller.budget
        reply = await self.models.reply(ctx.config.settings, request, only_notices)
        await charge(reply, budget, ctx)
        if ctx.origin.conversation:
            await self.store.add_cost(ctx.origin.conversation, reply.usage.cost)
        return reply
