"""rename_symbol: one symbol, everywhere, as a single change."""

from typing import TYPE_CHECKING

from pydantic import Field

from kodine.tools.base import Plan
from kodine.tools.code.targeted import TargetArguments
from kodine.tools.refactor.base import RefactoringTool
from kodine.tools.refactor.site_lists import Refactored

if TYPE_CHECKING:
    from kodine.tools.refactor.workbench import Workbench


class Arguments(TargetArguments):
    new_name: str = Field(description="Unqualified.")
    dry_run: bool = Field(False, description="Preview.")


class RenameSymbol(RefactoringTool[Arguments]):
    name = "rename_symbol"
    description = "Refactor: rename a symbol or module everywhere, all or nothing."
    arguments = Arguments
    output = Refactored

    def only_looks(self, args: Arguments) -> bool:
        return args.dry_run

    async def work_out(self, args: Arguments, bench: "Workbench") -> Plan:
        from kodine.tools.refactor.rename_planning import plan_rename

        return await plan_rename(bench, args.new_name.strip(), is_dry=args.dry_run)
