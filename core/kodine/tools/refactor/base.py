"""What the two tools share: a target, read from the buffers, and needs that follow the edit."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from kodine.errors import ToolError
from kodine.permissions.rules import Need
from kodine.tools.access import path_needs
from kodine.tools.base import Context, Plan, Tool
from kodine.tools.code.targeted import ArgumentsT

if TYPE_CHECKING:
    from kodine.tools.refactor.workbench import Workbench


def code_tools_are_off(ctx: Context) -> bool:
    ban = ctx.policy.ban_on("lsp", "lsp")
    return ban is not None and ban.kind == "switch"


class RefactoringTool(Tool[ArgumentsT]):
    key = "edit"
    kind = "edit"
    read_only = False

    @abstractmethod
    async def work_out(self, args: ArgumentsT, bench: "Workbench") -> Plan: ...

    def why_unavailable(self, ctx: Context) -> str | None:
        return "the code tools are turned off" if code_tools_are_off(ctx) else None

    async def needs(self, args: ArgumentsT, ctx: Context) -> Sequence[Need]:
        """Only the code can tell which files change, so those that may be read are searched."""
        needs = [Need("read", "*", reach="any file", grant="*")]
        needs += path_needs(ctx, "read", args.file, grant="*") if args.file else ()
        if ctx.policy.decide(needs, ctx.caller.grants()).action == "deny":
            return needs
        # `plan` raises it again, once the gate has seen whether it may be shown.
        with suppress(ToolError):
            for change in (await self.plan(args, ctx)).changes:
                needs += path_needs(ctx, self.key, str(change.path), self.names, grant="*")
                needs += path_needs(ctx, "read", str(change.path), grant="*")
        return needs

    async def plan(self, args: ArgumentsT, ctx: Context) -> Plan:
        from kodine.tools.refactor.workbench import at_workbench

        return await at_workbench(args, ctx, lambda bench: self.work_out(args, bench))
