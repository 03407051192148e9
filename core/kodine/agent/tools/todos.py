"""todowrite and todoread: a conversation's task list, which editors show as its plan."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from pydantic import ConfigDict, Field

from kodine.agent.runtime import Runtime
from kodine.events import Todo, TodosChanged, ToolResult
from kodine.permissions.rules import Need
from kodine.tools.base import ArgumentsT, Context, Plan, Shape, Tool


class Item(Shape):
    model_config = ConfigDict(extra="ignore")

    content: str = Field(description="What to do.")
    status: Literal["pending", "in_progress", "completed", "cancelled"] = Field(
        "pending", description="Its state."
    )
    priority: Literal["high", "medium", "low"] = Field("medium", description="Its importance.")


class Todos(Shape):
    todos: list[Item] = Field(max_length=100, description="The whole list, in order.")


class NoArguments(Shape):
    pass


@dataclass
class _TodoTool(Tool[ArgumentsT]):
    runtime: Runtime

    key = "todowrite"
    kind = "think"
    output = Todos

    def why_unavailable(self, ctx: Context) -> str | None:
        return None if ctx.origin.conversation else "it is for Kodine's own agents"

    async def needs(self, args: ArgumentsT, ctx: Context) -> Sequence[Need]:
        return [Need(self.key, "*", self.names)]


class TodoWrite(_TodoTool[Todos]):
    name = "todowrite"
    read_only = False
    description = "Replace the task list that the user sees. Keep one item in progress at a time."
    arguments = Todos

    async def plan(self, args: Todos, ctx: Context) -> Plan:
        todos = tuple(Todo(item.content, item.status, item.priority) for item in args.todos)

        async def write() -> ToolResult:
            await self.runtime.store.change(ctx.origin.conversation or "", todos=todos)
            await ctx.emit(TodosChanged(todos))
            left = sum(todo.status in ("pending", "in_progress") for todo in todos)
            return ToolResult(f"Saved. {left} of {len(todos)} left.", args.model_dump())

        return Plan("Update the task list", write)


class TodoRead(_TodoTool[NoArguments]):
    name = "todoread"
    read_only = True
    description = "Show the task list."
    arguments = NoArguments

    async def plan(self, args: NoArguments, ctx: Context) -> Plan:
        async def read() -> ToolResult:
            todos = (await self.runtime.store.get(ctx.origin.conversation or "")).state.todos
            text = "\n".join(f"[{todo.status}] {todo.content}" for todo in todos)
            return ToolResult(text or "The list is empty.", {"todos": list(map(asdict, todos))})

        return Plan("Read the task list", read)
