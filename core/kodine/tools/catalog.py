"""The built-in tools that need no model, in the order that they are listed."""

from kodine.tools.backlog.tool import Backlog
from kodine.tools.base import AnyTool
from kodine.tools.code.catalog import CODE_TOOLS
from kodine.tools.files.catalog import READING_TOOLS, WRITING_TOOLS
from kodine.tools.insight.catalog import INSIGHT_TOOLS
from kodine.tools.patch.apply_patch import ApplyPatch
from kodine.tools.question import AskQuestion
from kodine.tools.refactor.catalog import REFACTORING_TOOLS
from kodine.tools.shell.catalog import SHELL_TOOLS
from kodine.tools.skill import LoadSkill
from kodine.tools.web.catalog import WEB_TOOLS

TOOLS: tuple[AnyTool, ...] = (
    *READING_TOOLS,
    *CODE_TOOLS,
    *INSIGHT_TOOLS,
    *WRITING_TOOLS,
    ApplyPatch(),
    *REFACTORING_TOOLS,
    *SHELL_TOOLS,
    *WEB_TOOLS,
    Backlog(),
    LoadSkill(),
    AskQuestion(),
)
