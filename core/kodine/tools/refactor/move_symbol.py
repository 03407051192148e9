"""move_symbol: one definition to another file, with the imports that must follow."""

from typing import TYPE_CHECKING

from pydantic import Field

from kodine.tools.base import Plan
from kodine.tools.code.targeted import TargetArguments
from kodine.tools.refactor.base import RefactoringTool
from kodine.tools.refactor.site_lists import Refactored

if TYPE_CHECKING:
    from kodine.tools.refactor.workbench import Workbench


class Arguments(TargetArguments):
    new_file: str = Field(description="May exist.")
    dry_run: bool = Field(False, description="Preview.")


class MoveSymbol(RefactoringTool[Arguments]):
    name = "move_symbol"
    description = "Refactor: move a top-level definition; imports follow."
    arguments = Arguments
    output = Refactored

    def only_looks(self, args: Arguments) -> bool:
        return args.dry_run

    async def work_out(self, args: Arguments, bench: "Workbench") -> Plan:
        from kodine.tools.refactor.move_planning import plan_symbol_move

        return await plan_symbol_move(bench, args.new_file, is_dry=args.dry_run)
