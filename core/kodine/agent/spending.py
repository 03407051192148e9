"""Holds a turn to `max_cost`."""

from kodine.events import Notice
from kodine.providers.messages import AssistantMessage
from kodine.tools.base import Context
from kodine.workspace.budget import Budget


def start_budget(ctx: Context) -> None:
    """Begins the count for a turn that the user has asked for."""
    ctx.caller.budget = Budget()
    _set_limit(ctx)


async def is_over_budget(ctx: Context) -> bool:
    """Whether the agent must stop before its next request. If so, the user is told why."""
    _set_limit(ctx)
    budget = ctx.caller.budget
    if budget.is_used_up:
        advice = "" if ctx.origin.depth else " Send another message to go on, or raise the limit."
        await ctx.emit(
            Notice(
                f"Agent {ctx.origin.agent} was stopped: it has cost ${budget.spent:.4g} in this "
                f"turn, and max_cost is ${budget.limit:g}.{advice}"
            )
        )
    return not budget.allows_more


async def charge(reply: AssistantMessage, budget: Budget, ctx: Context) -> None:
    """Counts a reply against the budget, or says once a turn that it cannot be counted."""
    told = budget.chain()[-1].unpriced
    if reply.usage.cost is not None:
        budget.charge(reply.usage.cost)
    elif budget.has_limit and reply.model not in told:
        told.add(reply.model)
        provider, _, name = reply.model.partition("/")
        why = f"its price is unknown. Set it as `cost` in provider.{provider}.models.{name}"
        if not reply.usage.input_tokens:
            why = "its server does not report the tokens used"
        await ctx.emit(Notice(f"max_cost cannot be applied to {reply.model}, because {why}."))


def _set_limit(ctx: Context) -> None:
    """An agent's own limit wins. The general one holds unless a caller's limit does already."""
    budget = ctx.caller.budget
    is_held_from_above = budget.above is not None and budget.above.has_limit
    general = None if is_held_from_above else ctx.config.settings.max_cost
    budget.limit = ctx.config.agent(ctx.origin.agent or "").max_cost or general
