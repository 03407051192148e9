"""Kodine's Python API. Every module in this package is internal.

async with kodine.open_project(".") as project:
    result = await project.call("find_symbols", {"name": "Paginator"})
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kodine.errors import KodineError

if TYPE_CHECKING:
    from kodine.api import Project, open_project
    from kodine.events import ToolResult

__all__ = ["KodineError", "Project", "ToolResult", "__version__", "open_project"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Workers and quick commands import this package too, and must not pay for the whole core.
    if name in __all__:
        return getattr(import_module("kodine.api"), name)
    raise AttributeError(f"module 'kodine' has no attribute {name!r}")
