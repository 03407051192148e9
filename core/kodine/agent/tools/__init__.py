"""The tools that need a model or a conversation."""

from kodine.agent.runtime import Runtime
from kodine.agent.tools.parallel_explore import ParallelExplore
from kodine.agent.tools.plan_exit import PlanExit
from kodine.agent.tools.task import Task
from kodine.agent.tools.todos import TodoRead, TodoWrite
from kodine.tools.base import AnyTool


def agent_tools(runtime: Runtime) -> tuple[AnyTool, ...]:
    return (
        Task(runtime),
        ParallelExplore(runtime),
        TodoWrite(runtime),
        TodoRead(runtime),
        PlanExit(),
    )
