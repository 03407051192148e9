"""What the refactoring tools share: files read from the buffers, and needs that follow the edit."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

from anyio import to_thread

from kodine.errors import ToolError
from kodine.events import Change
from kodine.index.deadline import OutOfTimeError
from kodine.permissions.rules import Need
from kodine.tools.access import path_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.code.targeted import TargetArguments

if TYPE_CHECKING:
    from kodine.tools.refactor.workbench import Workbench

ArgumentsT = TypeVar("ArgumentsT", bound=Shape)


def code_tools_are_off(ctx: Context) -> bool:
    ban = ctx.policy.ban_on("lsp", "lsp")
    return ban is not None and ban.kind == "switch"


class RefactoringTool(Tool[ArgumentsT]):
    """A tool that finds out from the code which files it must edit."""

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
        if named := self.named_path(args):
            needs += path_needs(ctx, "read", named, grant="*")
        if not ctx.workspace.contains(ctx.workspace.root):
            # A worktree outside the project is searched whole.
            needs += path_needs(ctx, "read", ctx.workspace.root.as_posix(), grant="*")
        is_denied = ctx.policy.decide(needs, ctx.caller.grants()).action == "deny"
        if is_denied or self.only_looks(args):
            return needs
        try:
            changes = (await self.plan(args, ctx)).changes
            needs += await to_thread.run_sync(self._needs_of, changes, ctx)
        except OutOfTimeError:
            # It quotes no file, and planning again would double the wait.
            raise
        except ToolError:
            # `plan` raises it again, once the gate has seen whether it may be shown.
            pass
        return needs

    def only_looks(self, args: ArgumentsT) -> bool:
        return False

    async def plan(self, args: ArgumentsT, ctx: Context) -> Plan:
        from kodine.tools.refactor.workbench import at_workbench

        target = args if isinstance(args, TargetArguments) else None
        return await at_workbench(target, ctx, lambda bench: self.work_out(args, bench))

    def _needs_of(self, changes: Sequence[Change], ctx: Context) -> list[Need]:
        return [
            need
            for change in changes
            for key, names in ((self.key, self.names), ("read", ()))
            for need in path_needs(ctx, key, change.path.as_posix(), names, grant="*")
        ]
