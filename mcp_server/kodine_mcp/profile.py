"""What one `kodine mcp` process offers, and how that shapes the context of a call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import anyio

from kodine.config.model import Config
from kodine.gate import why_off
from kodine.index.deadline import TimeLimits
from kodine.permissions.patterns import matches
from kodine.permissions.policy import Policy
from kodine.tools.base import AnyTool, Context
from kodine.workspace.recipient import Recipient

# A coding client has its own tools to read, search, edit, run commands, browse and delegate.
# Its checkpoints do not cover what a server writes, so it lacks `undo_changes` as well.
_CODE_TOOLS = (
    "lsp",
    "rename_symbol",
    "move_file",
    "move_symbol",
    "undo_changes",
    "run_tests",
    "job",
)


@dataclass(frozen=True)
class Profile:
    """What this process offers, the same to every client."""

    wait: float
    """The seconds within which a call is answered."""
    agent: str | None = None
    tools: tuple[str, ...] = ()
    """Tool names or permission keys. Empty offers all."""
    structured: bool = False
    is_code: bool = False
    """Set by `--profile code`: the client has file and shell tools, and asks its own questions."""

    @property
    def time_limits(self) -> TimeLimits:
        """The index's limits, which end early enough for a partial answer to be sent."""
        return TimeLimits().within(self.wait - min(1, self.wait / 3))

    def offers(self, tool: AnyTool) -> bool:
        """Whether the flags admit the tool. The rules can still turn it off."""
        if self.is_code and tool.relayed is None and not _is_named(tool, _CODE_TOOLS):
            return False
        # The job tools go with any tool that starts a job, and are off where none is offered.
        return not self.tools or _is_named(tool, self.tools) or tool.key == "job"

    def unmatched(self, tools: Sequence[AnyTool]) -> list[str]:
        """The entries of `--tools` that name nothing which could be offered."""
        offered = [tool for tool in tools if self.offers(tool)]
        return [name for name in self.tools if not any(_is_named(t, [name]) for t in offered)]

    def applied_to(self, ctx: Context, tools: Sequence[AnyTool]) -> Context:
        """The context of a call that starts now. `tools` are all that the host has."""

        def is_listed(tool: AnyTool) -> bool:
            return self.offers(tool) and why_off(tool, served) is None

        def has_tool(name: str) -> bool:
            return any(is_listed(tool) for tool in tools if tool.name == name)

        def can_start_jobs(caller: Context) -> bool:
            if caller.origin.depth or not self.tools or "job" in self.tools:
                return ctx.can_start_jobs(caller)
            return any(is_listed(tool) for tool in tools if tool.starts_jobs)

        # The last part of the time is kept for winding up and sending the answer.
        working_seconds = self.wait - min(1, self.wait / 10)
        served = replace(
            ctx,
            deadline=anyio.current_time() + working_seconds,
            recipient=Recipient(has_tool, is_mcp_client=True),
            can_start_jobs=can_start_jobs,
        )
        return _with_client_approval(served) if self.is_code else served


def _is_named(tool: AnyTool, patterns: Sequence[str]) -> bool:
    names = (tool.key, *tool.other_keys, *tool.names)
    return any(matches(pattern, name) for pattern in patterns for name in names)


def _with_client_approval(ctx: Context) -> Context:
    async def reload() -> tuple[Config, Policy]:
        config, policy = await ctx.reload()
        return config, policy.with_client_approval()

    return replace(ctx, policy=ctx.policy.with_client_approval(), reload=reload)
