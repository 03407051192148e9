"""Builds an agent's system prompt. It stays the same within a day, so providers can cache it."""

import sys
from collections.abc import Sequence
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
        text = f"Project root: {workspace.project} (tool paths are relative to it)"
    else:
        text = (
            f"Project root: {workspace.project}\nWorking folder: {workspace.folder} "
            "(tool paths are relative to it; commands run in it)"
        )
    if workspace.additional_folders:
        text += (
            "\nAdditional folders, which are part of the project: "
            f"{', '.join(map(str, workspace.additional_folders))} (name their files by absolute "
            "path; the code tools do not search them, and search_files does only when given the "
            "folder as `path`)"
        )
    return text


def _opening(agent: Agent, ctx: Context) -> list[str]:
    """The agent's prompt. An editor may replace a shipped one, but never the user's own."""
    if ctx.client_prompt and ctx.client_prompt_overrides and not ctx.origin.depth:
        return [ctx.client_prompt, agent.prompt] if agent.prompt else [ctx.client_prompt]
    return [own_prompt(agent)]


def system_prompt(
    agent: Agent, ctx: Context, must_wrap_up: bool, from_servers: Sequence[str] = ()
) -> str:
    workspace = ctx.workspace
    is_in_git = workspace.work_tree or (workspace.project / ".git").exists()
    parts = [
        *_opening(agent, ctx),
        f"# Environment\n{_folders(workspace)}\n"
        f"Git repository: {'yes' if is_in_git else 'no'}\n"
        f"Platform: {sys.platform}\nDate: {date.today()}",
        *(
            f"# Instructions from {ctx.workspace.display(path)}\n{text}"
            for path, text in ctx.config.instructions.items()
        ),
        *from_servers,
    ]
    if ctx.client_prompt and not ctx.client_prompt_overrides:
        parts.append(f"# Instructions from the editor\n{ctx.client_prompt}")
    return "\n\n".join(parts + [shipped("wrap_up")] * must_wrap_up)
