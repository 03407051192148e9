"""What a turn takes and gives. They stand apart so that a server starts without the loop."""

from collections.abc import Callable
from dataclasses import dataclass

from kodine.events import Stop
from kodine.tools.base import AnyTool


@dataclass(frozen=True)
class Limits:
    """Which tools a turn may use, and how many calls it may make."""

    admits: Callable[[AnyTool], bool] = lambda tool: True
    calls: int | None = None


@dataclass(frozen=True)
class Outcome:
    """Why a turn ended, and its last message."""

    stop: Stop
    text: str = ""
