"""Work that goes on after the call that started it. No job outlives its host."""

from pathlib import Path

from anyio.abc import TaskGroup


class Jobs:
    def __init__(self, root: Path, background: TaskGroup) -> None:
        self._root, self._background = root, background
