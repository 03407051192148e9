"""The tools that look at the project as a whole, in the order that they are listed."""

from kodine.tools.base import AnyTool
from kodine.tools.insight.change_impact import ChangeImpact
from kodine.tools.insight.diagnostics import Diagnostics
from kodine.tools.insight.project_map import ProjectMap

INSIGHT_TOOLS: tuple[AnyTool, ...] = (ProjectMap(), ChangeImpact(), Diagnostics())
