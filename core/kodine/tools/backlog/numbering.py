"""Chooses the number of a new task."""

import threading
from pathlib import Path

from kodine.tools.backlog.board import Board, Number

_REMEMBERED = 1000


class Numbering:
    """Calls made side by side are all planned before any is written.

    So a number is held for its title: the same call gets it again, and no other does.
    """

    def __init__(self) -> None:
        self._held: dict[tuple[Path, Number, str], Number] = {}
        self._lock = threading.Lock()

    def number_for(self, board: Board, parent: Number, title: str) -> Number:
        taken = {number for number, _ in (*board.files, *board.files_in("archive/tasks"))}
        key = (board.folder, parent, title)
        with self._lock:
            if key not in self._held or self._held[key] in taken:
                taken |= {number for held, number in self._held.items() if held[0] == board.folder}
                depth = len(parent)
                used = (n[depth] for n in taken if len(n) > depth and n[:depth] == parent)
                self._held[key] = (*parent, max(used, default=0) + 1)
            if len(self._held) > _REMEMBERED:
                del self._held[next(iter(self._held))]
            return self._held[key]
