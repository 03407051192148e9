"""Finds the import cycles that a move would close."""

from collections.abc import Callable, Collection, Iterable
from functools import cache


class ImportGraph:
    """What loads what. `imported_by` is asked once for each file or package, when it is reached."""

    def __init__(self, imported_by: Callable[[str], Iterable[str]]) -> None:
        self._imported_by = cache(lambda node: sorted(set(imported_by(node))))

    def chain(self, starts: Iterable[str], goals: Collection[str]) -> list[str]:
        """A shortest chain of imports from any start to any goal. Empty if there is none."""
        came_from: dict[str, str | None] = dict.fromkeys(starts)
        waiting = list(came_from)
        for node in waiting:
            if node in goals:
                chain = [node]
                while (earlier := came_from[chain[0]]) is not None:
                    chain.insert(0, earlier)
                return chain
            for following in self._imported_by(node):
                if following not in came_from:
                    came_from[following] = node
                    waiting.append(following)
        return []

    def cycle_through(self, node: str) -> list[str]:
        """A shortest chain that starts and ends at `node`. Empty if there is none."""
        chain = self.chain(self._imported_by(node), [node])
        return [node, *chain] if chain else []
