"""The tools that reach the network."""

from kodine.tools.base import AnyTool
from kodine.tools.web.clone_repo import CloneRepo
from kodine.tools.web.fetch_page import FetchPage
from kodine.tools.web.web_search import WebSearch

WEB_TOOLS: tuple[AnyTool, ...] = (FetchPage(), WebSearch(), CloneRepo())
