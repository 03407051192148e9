"""Areas of the screen that show ready-made lines."""

import sys
from collections.abc import Callable
from typing import Any

from prompt_toolkit.layout import UIContent, UIControl
from prompt_toolkit.mouse_events import MouseEvent, MouseEventType

from kodine_cli.chat.lines import Line

_WHEEL_STEPS = {MouseEventType.SCROLL_UP: -3, MouseEventType.SCROLL_DOWN: 3}


class Pane(UIControl):
    """As tall as its lines. `draw` takes the width."""

    def __init__(self, draw: Callable[[int], list[Line]]) -> None:
        self._draw = draw

    def preferred_height(self, width: int, *_: Any, **__: Any) -> int:
        return len(self._draw(width))

    def create_content(self, width: int, height: int) -> UIContent:
        return _content(self._draw(width))


class ScrollingPane(UIControl):
    """`draw` takes the width, and how many of the last lines are needed."""

    def __init__(self, draw: Callable[[int, int], list[Line]], *, follows_end: bool) -> None:
        self._draw, self._follows_end = draw, follows_end
        self._width, self.height, self.total = 80, 1, 0
        self.top: int | None = None
        """None while it follows the end."""
        self.rewind()

    def rewind(self) -> None:
        self.top = None if self._follows_end else 0

    def scroll(self, step: int) -> None:
        last = max(len(self._draw(self._width, sys.maxsize)) - self.height, 0)
        top = min(max((last if self.top is None else self.top) + step, 0), last)
        self.top = None if top == last and self._follows_end else top

    def page(self, direction: int) -> None:
        self.scroll(direction * max(self.height - 1, 1))

    def is_focusable(self) -> bool:
        return True

    def preferred_height(self, width: int, *_: Any, **__: Any) -> int:
        return 1 if self._follows_end else len(self._draw(width, sys.maxsize))

    def create_content(self, width: int, height: int) -> UIContent:
        lines = self._draw(width, height if self.top is None else sys.maxsize)
        self._width, self.height, self.total = width, height, len(lines)
        top = max(len(lines) - height, 0)
        if self.top is not None:
            top = self.top = min(self.top, top)
        return _content(lines[top : top + height])

    def mouse_handler(self, mouse_event: MouseEvent) -> None:
        if step := _WHEEL_STEPS.get(mouse_event.event_type):
            self.scroll(step)


def _content(lines: list[Line]) -> UIContent:
    return UIContent(lines.__getitem__, len(lines), show_cursor=False)
