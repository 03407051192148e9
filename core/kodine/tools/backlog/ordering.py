"""Puts tasks in dependency order, and says what holds one up."""

import heapq
from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from kodine.errors import ToolError
from kodine.tools.backlog.board import Board, Number, Task


def in_dependency_order(board: Board, tasks: Iterable[Task]) -> list[Task]:
    """Ties go by ordinal, then by number. Raises ToolError on a cycle."""
    chosen = {task.number: task for task in tasks}
    sorter = TopologicalSorter[Number]()
    for number, task in chosen.items():
        sorter.add(number, *(n for n in map(board.number_of, task.dependencies) if n in chosen))
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = " -> ".join(chosen[number].id for number in reversed(error.args[1]))
        raise ToolError(f"The dependencies form a cycle: {cycle}. Remove one of them.") from error
    ordered, ready = [], list[tuple[float, Number]]()
    while sorter.is_active():
        for number in sorter.get_ready():
            heapq.heappush(ready, chosen[number].rank)
        ordered.append(chosen[heapq.heappop(ready)[1]])
        sorter.done(ordered[-1].number)
    return ordered


def with_prerequisites(board: Board, tasks: Mapping[Number, Task], task: Task) -> list[Task]:
    """`task`, and all that it depends on at any remove."""
    found, seen = [task], {task.number}
    for dependent in found:
        for number in map(board.number_of, dependent.dependencies):
            if number and number in tasks and number not in seen:
                seen.add(number)
                found.append(tasks[number])
    return found


def unfinished_dependencies(board: Board, tasks: Mapping[Number, Task], task: Task) -> list[str]:
    """A dependency that cannot be found counts as unfinished."""
    found = ((name, tasks.get(board.number_of(name) or ())) for name in task.dependencies)
    return [
        other.id if other else f"{name} (not found)"
        for name, other in found
        if not (other and other.is_done)
    ]
