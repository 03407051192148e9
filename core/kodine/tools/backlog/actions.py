"""The needs and the plan of each of the backlog tool's actions."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from anyio import to_thread

from kodine.events import Change, Location, ToolResult
from kodine.permissions.rules import Need
from kodine.tools.access import Screen, path_needs, search_needs
from kodine.tools.backlog import editing
from kodine.tools.backlog.arguments import Arguments, Listed, Output
from kodine.tools.backlog.board import Board, Number, Task, is_same
from kodine.tools.backlog.numbering import Numbering
from kodine.tools.backlog.ordering import (
    in_dependency_order,
    unfinished_dependencies,
    with_prerequisites,
)
from kodine.tools.backlog.sections import without_marks
from kodine.tools.base import AnyTool, Context, Plan, reporting
from kodine.tools.files.rewriting import TextFile, check_text
from kodine.tools.paging import paginate
from kodine.workspace.recipient import mention
from kodine.workspace.text import scrub

_SHOWN_CHARACTERS = 50_000
_ORDINAL_STEP = 1000


class Actions:
    def __init__(self, tool: AnyTool) -> None:
        self._tool, self._numbering = tool, Numbering()

    def needs(self, args: Arguments, ctx: Context) -> list[Need]:
        board = Board.find(ctx.workspace, ctx.config.settings.backlog)
        if args.action == "list":
            return search_needs(ctx, self._tool, board.folder.as_posix())
        path = self._place(board, args)[1]
        needs = [(self._tool.key, path)]
        needs += [("read", path)] * (args.action != "create")
        needs += [("edit", path)] * (args.action != "show")
        if args.action == "create" and board.config is None:
            needs.append(("edit", board.folder / "config.yml"))
        return [
            need for key, file in needs for need in path_needs(ctx, key, file.as_posix(), grant="*")
        ]

    def _place(self, board: Board, args: Arguments) -> tuple[Number, Path]:
        if args.action != "create":
            return board.locate(args.id)
        parent = board.locate(args.parent)[0] if args.parent else ()
        number = self._numbering.number_for(board, parent, args.title)
        return number, editing.new_task_path(board, number, args.title)

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        board = await to_thread.run_sync(Board.find, ctx.workspace, ctx.config.settings.backlog)
        screen = Screen(ctx, self._tool, board.folder)
        if args.action == "list":
            return await to_thread.run_sync(_list, board, screen, args, ctx)
        number, path = await to_thread.run_sync(self._place, board, args)
        if args.action == "create":
            return await to_thread.run_sync(_create, board, screen, number, args, ctx)
        file = await TextFile.read(path, ctx)
        if args.action == "show":
            return _show(board.id_of(number), file)
        return await to_thread.run_sync(_update, board, screen, number, file, args)


def _list(board: Board, screen: Screen, args: Arguments, ctx: Context) -> Plan:
    tasks, warnings = board.load(screen.admits)
    labels = {label.casefold() for label in args.labels or ()}
    chosen = [
        task
        for task in sorted(tasks.values(), key=lambda task: task.rank)
        if task.path.parent.name == "tasks"
        and (not args.status or is_same(task.status, args.status))
        and labels <= {label.casefold() for label in task.labels}
    ]
    page = paginate(
        chosen,
        args.offset,
        args.limit,
        lambda task: _row(board, tasks, task),
        empty=f"No tasks found. The statuses are: {', '.join(board.statuses)}.",
        notes=[*warnings[:10], screen.note()],
    )
    listed = [
        {name: getattr(task, name) for name in Listed.model_fields}
        | {"path": ctx.workspace.display(task.path)}
        for task in page.hits
    ]
    data = Output.model_validate({"tasks": listed, "total": len(chosen)})
    return Plan("List tasks", reporting(ToolResult(page.text, data.model_dump(exclude_none=True))))


def _row(board: Board, tasks: Mapping[Number, Task], task: Task) -> str:
    waits = [] if task.is_done else unfinished_dependencies(board, tasks, task)
    facts = (task.priority, ", ".join(task.labels), f"waits for {', '.join(waits)}" * bool(waits))
    extras = "; ".join(filter(None, facts))
    return scrub(f"{task.id} [{task.status}] {task.title}" + f" ({extras})" * bool(extras))


def _show(task_id: str, file: TextFile) -> Plan:
    text = scrub(without_marks(file.text.replace("\r\n", "\n")))
    if len(text) > _SHOWN_CHARACTERS:
        text = f"{text[:_SHOWN_CHARACTERS]}\n[Cut here. Use {mention('read_file')} for the rest.]"
    result = ToolResult(f"{file.name}\n{text}", {"id": task_id, "path": file.name, "text": text})
    return Plan(f"Show {task_id}", reporting(result), locations=(Location(file.path),))


def _create(board: Board, screen: Screen, number: Number, args: Arguments, ctx: Context) -> Plan:
    ordinals = [task.ordinal for task in board.load(screen.admits)[0].values()]
    last = int(max(filter(math.isfinite, ordinals), default=0))
    text = editing.created(board, number, last + _ORDINAL_STEP, args)
    check_text(text)
    path, task_id = editing.new_task_path(board, number, args.title), board.id_of(number)
    changes = [Change(path, None, text.encode())]
    if board.config is None:
        changes.append(Change(board.folder / "config.yml", None, editing.NEW_CONFIG.encode()))
    name = ctx.workspace.display(path)
    result = ToolResult(f"Created {task_id} in {name}.", {"id": task_id, "path": name})
    return Plan(f"Create {task_id}", reporting(result), tuple(changes), (Location(path),))


def _update(board: Board, screen: Screen, number: Number, file: TextFile, args: Arguments) -> Plan:
    text = editing.updated(board, file.text, args)
    if args.dependencies:
        tasks = board.load(screen.admits)[0]
        if number in tasks:
            task = replace(tasks[number], dependencies=tuple(args.dependencies))
            in_dependency_order(board, with_prerequisites(board, tasks, task))
    change = file.edited(text, "".join(set(text) - set(file.text)))
    task_id = board.id_of(number)
    result = ToolResult(f"Updated {task_id}.", {"id": task_id, "path": file.name})
    return Plan(f"Update {task_id}", reporting(result), (change,), (Location(file.path),))
