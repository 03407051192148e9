"""Builds an agent's system prompt. It stays the same within a day, so providers can cache it."""

import sys
from datetime import date
from functools import cache
from pathlib import Path

from kodine.config.agents import BUILT_IN_AGENTS
from kodine.config.model import Agent
from kodine.tools.base import Context


@cache
def shipped(name: str) -> str:
    return (Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


def own_prompt(agent: Agent) -> str:
    if agent.prompt:
        return agent.prompt
    if agent.name in BUILT_IN_AGENTS:
        return shipped(agent.name)
    return shipped("general" if agent.mode == "subagent" else "build")


def system_prompt(agent: Agent, ctx: Context, must_wrap_up: bool) -> str:
    root = ctx.workspace.root
    parts = [
        own_prompt(agent),
        f"# Environment\nProject root: {root} (tool paths are relative to it)\n"
        f"Git repository: {'yes' if (root / '.git').exists() else 'no'}\n"
        f"Platform: {sys.platform}\nDate: {date.today()}",
        *(
            f"# Instructions from {ctx.workspace.display(path)}\n{text}"
            for path, text in ctx.config.instructions.items()
        ),
    ]
    return "\n\n".join(parts + [shipped("wrap_up")] * must_wrap_up)
