"""The backlog tool's arguments and structured result."""

from typing import Literal, Self

from pydantic import Field, model_validator

from kodine.tools.base import Shape
from kodine.tools.paging import Limit, Offset

_WRITTEN = {
    *("title", "status", "priority", "labels", "assignee", "dependencies", "description"),
    *("criteria", "check", "uncheck", "check_done", "plan", "notes", "summary"),
}
_TAKES = {
    "list": {"status", "labels", "limit", "offset"},
    "show": {"id"},
    "create": {"parent", *_WRITTEN},
    "update": {"id", *_WRITTEN},
}


class Arguments(Shape):
    action: Literal["list", "show", "create", "update"] = Field(description="What to do.")
    id: str = Field("", description="The task to show or update.")
    title: str = Field("", max_length=500, description="Needed to create.")
    status: str = Field("", description="To Do, In Progress or Done. Filters a list.")
    priority: str = Field("", description="high, medium or low.")
    labels: list[str] | None = Field(None, description="All its labels. Filters a list.")
    assignee: list[str] | None = Field(None, description="All its assignees.")
    dependencies: list[str] | None = Field(None, description="Ids of all tasks that come first.")
    parent: str = Field("", description="Creates a subtask of this id.")
    description: str = Field("", description="Replaces the description.")
    criteria: list[str] = Field([], description="Acceptance criteria to add.")
    check: list[int] = Field([], description="Numbers of criteria now met.")
    uncheck: list[int] = Field([], description="Numbers of criteria no longer met.")
    check_done: list[int] = Field([], description="Numbers of Definition of Done items now met.")
    plan: str = Field("", description="Replaces the implementation plan.")
    notes: str = Field("", description="Added to the implementation notes.")
    summary: str = Field("", description="Replaces the final summary.")
    limit: Limit = 100
    offset: Offset = 0

    @model_validator(mode="after")
    def _fits_the_action(self) -> Self:
        # Models often fill in every field, so only one that holds something counts.
        given = {name for name in ("id", "parent", *_WRITTEN) if getattr(self, name)}
        if unused := sorted(given - _TAKES[self.action]):
            raise ValueError(f"{self.action} takes no `{unused[0]}`")
        needed = {"show": "id", "update": "id", "create": "title"}.get(self.action)
        if needed and not getattr(self, needed).strip():
            raise ValueError(f"{self.action} needs `{needed}`")
        return self


class Listed(Shape):
    id: str
    title: str
    status: str
    priority: str
    labels: list[str]
    dependencies: list[str]
    path: str


class Output(Shape):
    tasks: list[Listed] | None = None
    total: int | None = None
    id: str | None = None
    path: str | None = None
    text: str | None = None
