"""The built-in tools that need no model, in the order that they are listed."""

from kodine.tools.backlog.tool import Backlog
from kodine.tools.base import AnyTool
from kodine.tools.code.catalog import CODE_TOOLS
from kodine.tools.files.edit_file import EditFile
from kodine.tools.files.list_files import ListFiles
from kodine.tools.files.read_file import ReadFile
from kodine.tools.files.search_files import SearchFiles
from kodine.tools.files.write_file import WriteFile
from kodine.tools.insight.catalog import INSIGHT_TOOLS
from kodine.tools.patch.apply_patch import ApplyPatch
from kodine.tools.question import AskQuestion
from kodine.tools.refactor.edit_symbol import EditSymbol
from kodine.tools.refactor.rename_symbol import RenameSymbol
from kodine.tools.shell.catalog import SHELL_TOOLS
from kodine.tools.skill import LoadSkill
from kodine.tools.web.catalog import WEB_TOOLS

TOOLS: tuple[AnyTool, ...] = (
    ReadFile(),
    ListFiles(),
    SearchFiles(),
    *CODE_TOOLS,
    *INSIGHT_TOOLS,
    WriteFile(),
    EditFile(),
    ApplyPatch(),
    RenameSymbol(),
    EditSymbol(),
    *SHELL_TOOLS,
    *WEB_TOOLS,
    Backlog(),
    LoadSkill(),
    AskQuestion(),
)
