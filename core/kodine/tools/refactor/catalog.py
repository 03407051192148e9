"""The tools that change code by symbol, in the order that they are listed."""

from kodine.tools.base import AnyTool
from kodine.tools.refactor.edit_symbol import EditSymbol
from kodine.tools.refactor.move_file import MoveFile
from kodine.tools.refactor.move_symbol import MoveSymbol
from kodine.tools.refactor.rename_symbol import RenameSymbol

REFACTORING_TOOLS: tuple[AnyTool, ...] = (RenameSymbol(), EditSymbol(), MoveFile(), MoveSymbol())
