"""move_file: a file or a folder, with the imports that must follow, as a single change."""

from typing import TYPE_CHECKING

from pydantic import Field

from kodine.tools.base import Plan, Shape
from kodine.tools.refactor.base import RefactoringTool
from kodine.tools.refactor.site_lists import Refactored

if TYPE_CHECKING:
    from kodine.tools.refactor.workbench import Workbench


class Arguments(Shape):
    path: str = Field(description="Old.")
    new_path: str = Field(description="New.")
    dry_run: bool = Field(False, description="Preview.")


class MoveFile(RefactoringTool[Arguments]):
    name = "move_file"
    description = "Refactor: move a file or folder; imports follow."
    arguments = Arguments
    output = Refactored

    def only_looks(self, args: Arguments) -> bool:
        return args.dry_run

    async def work_out(self, args: Arguments, bench: "Workbench") -> Plan:
        from kodine.tools.refactor.move_planning import plan_file_move

        return await plan_file_move(bench, args.path, args.new_path, is_dry=args.dry_run)
