"""rename_symbol: one symbol, everywhere, as a single change."""

from typing import TYPE_CHECKING

from pydantic import Field

from kodine.tools.base import Plan, Shape
from kodine.tools.code.targeted import TargetArguments
from kodine.tools.code.unread import UnreadText
from kodine.tools.refactor.base import RefactoringTool

if TYPE_CHECKING:
    from kodine.tools.refactor.workbench import Workbench


class Arguments(TargetArguments):
    new_name: str = Field(description="Unqualified.")
    dry_run: bool = Field(False, description="Only list the sites.")


class Position(Shape):
    path: str
    line: int
    column: int


class Unchanged(Position):
    reason: str
    code: str


class Renamed(Shape):
    locations: list[Position]
    total: int
    files: list[str]
    moved: dict[str, str]
    unchanged: list[Unchanged]
    unread: list[UnreadText]
    complete: bool
    """False if a site that may use the symbol was left unchanged."""
    notes: list[str]


class RenameSymbol(RefactoringTool[Arguments]):
    name = "rename_symbol"
    description = (
        "Rename a symbol across the project, with imports and overrides, all or nothing. "
        "Lists the unproven sites and strings that it left."
    )
    arguments = Arguments
    output = Renamed

    def only_looks(self, args: Arguments) -> bool:
        return args.dry_run

    async def work_out(self, args: Arguments, bench: "Workbench") -> Plan:
        from kodine.tools.refactor.rename_planning import plan_rename

        return await plan_rename(bench, args.new_name.strip(), is_dry=args.dry_run)
