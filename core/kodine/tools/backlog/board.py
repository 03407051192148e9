"""Finds a project's backlog and reads its tasks. It blocks, so call it from a thread."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from kodine.config.schema import BacklogSettings
from kodine.errors import ToolError
from kodine.tools.backlog.fields import list_field, read_fields, split_task, text_field
from kodine.workspace.paths import Workspace
from kodine.workspace.system import pathnames
from kodine.workspace.system.links import is_link
from kodine.workspace.text import decode

MAX_TASK_BYTES = 1 << 20
_NUMBER = r"(\d{1,9}(?:\.\d{1,9})*)"
_USUAL_STATUSES = ("To Do", "In Progress", "Done")

Number = tuple[int, ...]
"""A task's identity: (1, 2) for TASK-1.2, task-001.02 or 1.2."""


@dataclass(frozen=True)
class Task:
    number: Number
    id: str
    path: Path
    title: str
    status: str
    priority: str
    labels: tuple[str, ...]
    dependencies: tuple[str, ...]
    ordinal: float
    is_done: bool

    @property
    def rank(self) -> tuple[float, Number]:
        return self.ordinal, self.number


@dataclass(frozen=True)
class Board:
    folder: Path
    config: Mapping[str, Any] | None
    """None if the project has no backlog configuration yet."""

    @classmethod
    def find(cls, workspace: Workspace, settings: BacklogSettings) -> "Board":
        home = board_home(workspace)
        config = _read_config(home / "backlog.config.yml")
        name = settings.folder or text_field(config or {}, "backlog_directory")
        usual = (n for n in ("backlog", ".backlog") if (home / n / "tasks").is_dir())
        folder = workspace.resolve(
            pathnames.join(home, pathnames.expanduser(name or next(usual, "backlog")))
        )
        for file in ("config.yml", "config.yaml"):
            config = _read_config(folder / file) if config is None else config
        return cls(folder, config)

    @property
    def prefix(self) -> str:
        prefix = text_field(self.config or {}, "task_prefix").lower()
        return prefix if prefix.isalpha() else "task"

    @property
    def statuses(self) -> tuple[str, ...]:
        return list_field(self.config or {}, "statuses") or _USUAL_STATUSES

    @property
    def default_status(self) -> str:
        return text_field(self.config or {}, "default_status") or self.statuses[0]

    @property
    def to_do(self) -> str:
        return self.status_named("To Do") or self.default_status

    @property
    def done(self) -> str:
        return self.status_named("Done") or self.statuses[-1]

    def status_named(self, text: str) -> str | None:
        return next((status for status in self.statuses if is_same(status, text)), None)

    def number_of(self, task_id: str) -> Number | None:
        match = re.fullmatch(rf"(?:{self.prefix}-)?{_NUMBER}", task_id.strip(), re.IGNORECASE)
        return tuple(map(int, match[1].split("."))) if match else None

    def id_of(self, number: Number) -> str:
        padding = text_field(self.config or {}, "zero_padded_ids")
        width = int(padding) if re.fullmatch("[0-9]", padding) else 0
        parts = (str(n).zfill(2 if width and depth else width) for depth, n in enumerate(number))
        return f"{self.prefix.upper()}-{'.'.join(parts)}"

    @cached_property
    def files(self) -> list[tuple[Number, Path]]:
        return [*self.files_in("tasks"), *self.files_in("completed")]

    def files_in(self, name: str) -> list[tuple[Number, Path]]:
        """Going by names alone. Links are passed over, since they could lead anywhere."""
        folder = self.folder / name
        if is_link(folder):
            raise ToolError(
                f"{folder.as_posix()} is a link. Make it a folder, or set backlog.folder."
            )
        named = re.compile(rf"{self.prefix}-{_NUMBER}(?:[ -].*)?\.md", re.IGNORECASE)
        return sorted(
            (tuple(map(int, match[1].split("."))), path)
            for path in folder.glob("*.md")
            if (match := named.fullmatch(path.name)) and path.is_file() and not path.is_symlink()
        )

    def locate(self, task_id: str) -> tuple[Number, Path]:
        number = self.number_of(task_id)
        found = [file for file in self.files if file[0] == number]
        if not found:
            raise ToolError(f"There is no task {task_id[:80]!r}. List the tasks to see their ids.")
        if len(found) > 1:
            names = " and ".join(path.name for _, path in found)
            raise ToolError(f"{names} have the same id. Give one of them another.")
        return found[0]

    def load(
        self, admits: Callable[[str], bool] = lambda path: True
    ) -> tuple[dict[Number, Task], list[str]]:
        """The tasks, and a warning for each file that is left out as broken."""
        tasks, warnings = {}, []
        uses = Counter(number for number, _ in self.files)
        for number, path in self.files:
            if admits(path.as_posix()):
                try:
                    if uses[number] > 1:
                        raise ToolError("another file has the same id")
                    tasks[number] = self._task(number, path)
                except ToolError as error:
                    warnings.append(f"{path.name} is left out: {error}.")
        return tasks, warnings

    def _task(self, number: Number, path: Path) -> Task:
        fields = read_fields(split_task(_read_text(path))[1])
        status, ordinal = text_field(fields, "status"), text_field(fields, "ordinal")
        return Task(
            number=number,
            id=self.id_of(number),
            path=path,
            title=text_field(fields, "title"),
            status=status or self.default_status,
            priority=text_field(fields, "priority"),
            labels=list_field(fields, "labels"),
            dependencies=list_field(fields, "dependencies"),
            ordinal=float(ordinal if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", ordinal) else "inf"),
            is_done=is_same(status, self.done) or path.parent.name == "completed",
        )


def is_same(status: str, other: str) -> bool:
    return re.sub(r"[\s_-]", "", status).casefold() == re.sub(r"[\s_-]", "", other).casefold()


def board_home(workspace: Workspace) -> Path:
    """The nearest project folder that has a board, from the working folder up, or else that one."""
    folders = [workspace.folder, *filter(workspace.contains, workspace.folder.parents)]
    signs = ("backlog.config.yml", "backlog/tasks", "backlog/config.yml", ".backlog/tasks")
    holders = (folder for folder in folders if any((folder / sign).exists() for sign in signs))
    return next(holders, workspace.folder)


def _read_config(path: Path) -> Mapping[str, Any] | None:
    try:
        return read_fields(_read_text(path)) if os.path.isfile(path) else None
    except ToolError as error:
        raise ToolError(f"{path.as_posix()} cannot be used: {error}. Mend it.") from error


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TASK_BYTES:
            raise ToolError(f"it is over {MAX_TASK_BYTES >> 20} MB")
        return decode(path.read_bytes()).replace("\r\n", "\n")
    except OSError as error:
        raise ToolError(f"it cannot be read ({error.strerror})") from error
