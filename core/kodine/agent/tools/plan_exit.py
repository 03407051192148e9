"""plan_exit: shows Plan's plan to the user, and hands it to Build if they agree."""

from collections.abc import Sequence
from functools import partial

from pydantic import Field

from kodine.errors import ToolError, UnansweredError
from kodine.events import AgentChanged, TextDelta, ToolResult
from kodine.permissions.rules import Need
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.user import Question

_PLANNER, _BUILDER = "plan", "build"
_YES, _NO = "Yes, switch to Build and carry it out", "No, stay in Plan"
_QUESTION = Question("Carry out this plan?", (_YES, _NO))


class Arguments(Shape):
    plan: str = Field(min_length=1, description="The whole plan, in Markdown.")


class Decided(Shape):
    approved: bool


class PlanExit(Tool[Arguments]):
    """Puts a question and not an approval, so that no rule or `--yes` can say yes for the user."""

    name = "plan_exit"
    key = "question"
    kind = "think"
    read_only = False
    description = (
        "Show the user your finished plan for a change, and ask whether to carry it out. On a yes "
        "you go on as the Build agent. Write the plan here and not in your reply."
    )
    arguments = Arguments
    output = Decided

    def why_unavailable(self, ctx: Context) -> str | None:
        origin, builder = ctx.origin, ctx.config.agents.get(_BUILDER)
        if not (origin.conversation and ctx.user.takes_questions):
            return "it needs a conversation with a person"
        if origin.agent != _PLANNER or origin.depth:
            return "it is for the Plan agent that the user talks to"
        return None if builder and builder.is_selectable else "the Build agent is off"

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return [Need(self.key, "*", self.names)]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        return Plan("Propose the plan", partial(_propose, args.plan, ctx))


async def _propose(plan: str, ctx: Context) -> ToolResult:
    await ctx.emit(TextDelta(f"\n\n{plan.strip()}\n\n"))
    try:
        [chosen] = await ctx.user.answer(ctx.call_id, [_QUESTION])
    except UnansweredError as error:
        raise ToolError(
            f"There is no answer: {error}. The user has seen the plan. Do not carry it out."
        ) from error
    words = "; ".join(text for text in chosen if text not in _QUESTION.options)
    said = f" They said: {words}" if words else ""
    if _YES not in chosen:
        text = f"The user has seen the plan, and does not want it carried out yet.{said}"
        return ToolResult(text, {"approved": False})
    await ctx.emit(AgentChanged("Build takes over and carries out the plan.", _BUILDER))
    text = f"The user approved the plan. You are now the Build agent: carry it out.{said}"
    return ToolResult(text, {"approved": True})
