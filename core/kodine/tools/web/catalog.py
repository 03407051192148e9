"""The tools that reach the network."""

from kodine.tools.base import AnyTool
from kodine.tools.web.clone_repo import CloneRepo

WEB_TOOLS: tuple[AnyTool, ...] = (CloneRepo(),)
