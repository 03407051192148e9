"""Builds an agent's system prompt. It stays the same within a day, so providers can cache it."""

import sys
from datetime import date
from functools import cache
from pathlib import Path

from kodine.config.agents import BUILT_IN_AGENTS
from kodine.config.model import Agent
from kodine.tools.base import Context
from kodine.workspace.paths import Workspace


@cache
def shipped(name: str) -> str:
    return (Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


def own_prompt(agent: Agent) -> str:
    if agent.prompt:
        return agent.prompt
    if agent.name in BUILT_IN_AGENTS:
        return shipped(agent.name)
    return shipped("general" if agent.mode == "subagent" else "build")


def _folders(workspace: Workspace) -> str:
    if workspace.folder == workspace.project:
        return f"Project root: {workspace.project} (tool paths are relative to it)"
    return (
        f"Project root: {workspace.project}\n"
        f"Working folder: {workspace.folder} (tool paths are relative to it; commands run in it)"
    )


def system_prompt(agent: Agent, ctx: Context, must_wrap_up: bool) -> str:
    workspace = ctx.workspace
    is_in_git = workspace.work_tree or (workspace.project / ".git").exists()
    parts = [
        own_prompt(agent),
        f"# Environment\n{_folders(workspace)}\n"
        f"Git repository: {'yes' if is_in_git else 'no'}\n"
        f"Platform: {sys.platform}\nDate: {date.today()}",
        *(
            f"# Instructions from {ctx.workspace.display(path)}\n{text}"
            for path, text in ctx.config.instructions.items()
        ),
    ]
    return "\n\n".join(parts + [shipped("wrap_up")] * must_wrap_up)
