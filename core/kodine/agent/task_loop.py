"""Works through backlog tasks in dependency order, each in a conversation of its own."""

import uuid
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from anyio import to_thread

from kodine.agent.mentions import Attachment, Prompt
from kodine.agent.session import Session
from kodine.config.model import Config
from kodine.errors import ToolError, UsageError
from kodine.events import ToolCall
from kodine.gate import run_call
from kodine.permissions.policy import Policy
from kodine.tools.backlog.board import Board, Number, Task, board_home, is_same
from kodine.tools.backlog.ordering import in_dependency_order, unfinished_dependencies
from kodine.tools.backlog.tool import Backlog
from kodine.tools.base import Context
from kodine.workspace.storage import Record, make_private_folder, project_data

FORMAT_VERSION = 1
_PROMPT = Path(__file__).parent / "prompts/backlog_task.md"
_BEGUN = "\nAn earlier attempt did not finish. See what it has done before you go on."


@dataclass(frozen=True)
class Progress:
    id: str
    title: str
    position: int
    total: int
    state: Literal["started", "done", "unfinished", "skipped"]
    reason: str = ""
    session: str | None = None


def with_backlog_on(ctx: Context) -> Context:
    """Asking for the loop is asking for its tool. Rules that deny the tool still hold."""
    latest = ctx.config, _switched_on(ctx.config)

    async def reload() -> tuple[Config, Policy]:
        nonlocal latest
        config, policy = await ctx.reload()
        if config is not latest[0]:
            latest = config, _switched_on(config)
        return latest[1], policy

    return replace(ctx, config=latest[1], reload=reload)


def _switched_on(config: Config) -> Config:
    backlog = config.settings.backlog.model_copy(update={"enabled": True})
    return replace(config, settings=config.settings.model_copy(update={"backlog": backlog}))


class TaskLoop:
    """`ctx` has the working agent's rules, and comes from `with_backlog_on`."""

    def __init__(self, ctx: Context, new_session: Callable[[], Awaitable[Session]]) -> None:
        self._ctx, self._new_session = ctx, new_session
        # Loops that start in different subfolders may share a board, and so must share its lock.
        self._begun = Record(project_data(board_home(ctx.workspace)) / "loop.json", FORMAT_VERSION)
        self.warnings: list[str] = []

    @contextmanager
    def alone(self) -> Iterator[None]:
        """A second loop would take this one's task for an interrupted one."""
        from filelock import FileLock, Timeout

        lock = FileLock(make_private_folder(self._begun.path.parent) / "loop.running", mode=0o600)
        try:
            lock.acquire(blocking=False)
        except Timeout as error:
            raise ToolError("A loop is already running in this project. Wait for it.") from error
        try:
            yield
        finally:
            lock.release()

    async def choose(self, ids: Sequence[str]) -> list[Task]:
        """The named tasks. Without names, those to do and those that a loop left in progress."""
        board, tasks = await self._load()
        if not (board.folder / "tasks").is_dir():
            raise UsageError(
                f"There are no tasks in {board.folder}. Create some, or set backlog.folder."
            )
        if ids:
            return in_dependency_order(board, [self._named(board, tasks, name) for name in ids])
        begun = await to_thread.run_sync(self._begun.read)
        chosen = (
            task
            for task in tasks.values()
            if is_same(task.status, board.to_do)
            or (task.id in begun and is_same(task.status, "In Progress"))
        )
        return in_dependency_order(board, (task for task in chosen if not task.is_done))

    async def run(self, chosen: Sequence[Task]) -> AsyncGenerator[Progress]:
        for position, planned in enumerate(chosen, 1):
            step = Progress(planned.id, planned.title, position, len(chosen), "started")
            # An earlier task, or a person, may have changed this one since the order was made.
            board, tasks = await self._load()
            task = tasks.get(planned.number)
            if task is None:
                yield replace(step, state="skipped", reason="its file is gone or broken")
            elif task.is_done:
                yield replace(step, state="done", reason="it was done already")
            elif not is_same(task.status, planned.status):
                yield replace(step, state="skipped", reason=f"it has moved to {task.status}")
            elif waits := unfinished_dependencies(board, tasks, task):
                yield replace(step, state="skipped", reason=f"it waits for {', '.join(waits)}")
            else:
                session = await self._new_session()
                await session.model()  # with no model, the task should stay as it is
                yield (step := replace(step, session=session.id))
                why_not = await self._attempt(board, task, session)
                yield replace(step, state="unfinished" if why_not else "done", reason=why_not)

    async def _attempt(self, board: Board, task: Task, session: Session) -> str:
        """Why the task is not done afterwards. Empty if it is."""
        was_begun = task.id in await to_thread.run_sync(self._begun.read)
        await to_thread.run_sync(self._begun.update, lambda begun: begun | {task.id: True})
        if (status := board.status_named("In Progress")) and not is_same(task.status, status):
            await self._call(action="update", id=task.id, status=status)
        text = await self._call(action="show", id=task.id)
        orders = _PROMPT.read_text("utf-8").format(id=task.id, title=task.title, done=board.done)
        # An @ in a prompt is the user's own call of a sub-agent, which no task file may make.
        prompt = Prompt(
            orders.replace("@", "") + _BEGUN * was_begun,
            attachments=(Attachment(task.id, is_file=False, text=text),),
        )
        outcome = await session.prompt(prompt)
        after = (await self._load())[1].get(task.number)
        if after is None:
            return "its file is gone or broken"
        if not after.is_done:
            cut_short = f", and its turn ended early ({outcome.stop})" * (outcome.stop != "done")
            return f"the agent left it {after.status}{cut_short}"
        await to_thread.run_sync(
            self._begun.update, lambda begun: {key: True for key in begun if key != task.id}
        )
        return ""

    async def _call(self, **arguments: Any) -> str:
        call = ToolCall(f"loop_{uuid.uuid4().hex[:12]}", Backlog.name, arguments)
        result = await run_call(Backlog(), call, await self._ctx.refreshed())
        if result.is_error:
            raise ToolError(
                f"The loop cannot {arguments['action']} {arguments['id']}. {result.text}"
            )
        return result.text

    async def _load(self) -> tuple[Board, dict[Number, Task]]:
        settings = self._ctx.config.settings.backlog
        board = await to_thread.run_sync(Board.find, self._ctx.workspace, settings)
        tasks, self.warnings = await to_thread.run_sync(board.load)
        return board, tasks

    def _named(self, board: Board, tasks: dict[Number, Task], name: str) -> Task:
        if task := tasks.get(board.number_of(name) or ()):
            return task
        problems = " ".join(self.warnings[:3]) or f"Name one that is in {board.folder}."
        raise UsageError(f"There is no task {name!r}. {problems}")
