"""Builds an agent's system prompt. It stays the same within a day, so providers can cache it."""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from functools import cache
from pathlib import Path

from kodine.config.agents import BUILT_IN_AGENTS
from kodine.config.model import Agent
from kodine.config.protected_files import is_open_to
from kodine.permissions.keys import TOOL_NAMES
from kodine.permissions.rules import Need
from kodine.tools.base import AnyTool, Context
from kodine.workspace.paths import Workspace
from kodine.workspace.system import IS_WINDOWS, PLATFORM
from kodine.workspace.system.shells import find_shell

_SENTENCE_BREAK = re.compile(r"(?<=\.) (?=[A-Z`])")


@cache
def shipped(name: str) -> str:
    return (Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


def own_prompt(agent: Agent) -> str:
    if agent.prompt:
        return agent.prompt
    if agent.name in BUILT_IN_AGENTS:
        return shipped(agent.name)
    return shipped("general" if agent.mode == "subagent" else "build")


def naming_only(tools: Collection[str], prompt: str) -> str:
    """A shipped prompt without the sentences that name a tool which is not among `tools`."""

    def is_usable(sentence: str) -> bool:
        named = TOOL_NAMES.intersection(re.findall(r"`(\w+)`", sentence))
        return named.issubset(tools)

    lines = []
    for line in prompt.split("\n"):
        bullet = "- " if line.startswith("- ") else ""
        sentences = _SENTENCE_BREAK.split(line.removeprefix(bullet))
        if kept := list(filter(is_usable, sentences)):
            lines.append(bullet + " ".join(kept))
    return "\n".join(lines)


def _folders(workspace: Workspace) -> str:
    project, folder = workspace.project.as_posix(), workspace.folder.as_posix()
    if folder == project:
        text = f"Project root: {project} (tool paths are relative to it)"
    else:
        text = (
            f"Project root: {project}\nWorking folder: {folder} "
            "(tool paths are relative to it; commands run in it)"
        )
    if others := [other.as_posix() for other in workspace.additional_folders]:
        text += (
            "\nAdditional folders, which are part of the project: "
            f"{', '.join(others)} (name their files by absolute "
            "path; the code tools do not search them, and search_files does only when given the "
            "folder as `path`)"
        )
    return text


def _platform(ctx: Context) -> str:
    """Names the system, and the shell too wherever a model could not take bash for granted."""
    configured = ctx.config.settings.shell.program
    text = f"Platform: {PLATFORM}"
    if IS_WINDOWS or configured:
        text += f"\nShell: {find_shell(configured).title} (write commands in its syntax)"
    if IS_WINDOWS:
        text += "\nTools take and show paths with forward slashes, as in C:/app/main.py"
    return text


def _opening(agent: Agent, tools: Collection[str], ctx: Context) -> list[str]:
    """The agent's prompt. An editor may replace a shipped one, but never the user's own."""
    if ctx.client_prompt and ctx.client_prompt_overrides and not ctx.origin.depth:
        return [ctx.client_prompt, agent.prompt] if agent.prompt else [ctx.client_prompt]
    return [agent.prompt or naming_only(tools, own_prompt(agent))]


def _instructions(ctx: Context) -> Iterator[str]:
    """An import is left out if this agent's rules protect it, or a file that leads to it."""
    withheld = set()
    for path, text in ctx.config.instructions.items():
        importer = ctx.config.importers.get(path)
        if importer and (importer in withheld or not is_open_to(ctx.policy, path)):
            withheld.add(path)
        else:
            yield f"# Instructions from {ctx.workspace.display(path)}\n{text}"


def _skills(agent: Agent, ctx: Context) -> Iterator[str]:
    """The skills that the agent's entry lists, but for those that a rule denies by name."""
    for skill in filter(None, map(ctx.config.skills.get, agent.skills)):
        rulings = ctx.policy.decide([Need("skill", skill.name)]).rulings
        if all(ruling.action != "deny" or ruling.rule.is_blanket for ruling in rulings):
            folder = ctx.workspace.display(skill.path.parent)
            yield f"# Skill {skill.name}, whose files are in {folder}/\n{skill.text}"


def system_prompt(
    agent: Agent,
    ctx: Context,
    must_wrap_up: bool,
    from_servers: Sequence[str],
    tools: Sequence[AnyTool],
) -> str:
    workspace = ctx.workspace
    is_in_git = workspace.work_tree or (workspace.project / ".git").exists()
    parts = [
        *_opening(agent, [tool.name for tool in tools], ctx),
        f"# Environment\n{_folders(workspace)}\n"
        f"Git repository: {'yes' if is_in_git else 'no'}\n"
        f"{_platform(ctx)}\nDate: {date.today()}",
        *_instructions(ctx),
        *_skills(agent, ctx),
        *from_servers,
    ]
    if ctx.client_prompt and not ctx.client_prompt_overrides:
        parts.append(f"# Instructions from the editor\n{ctx.client_prompt}")
    return "\n\n".join(parts + [shipped("wrap_up")] * must_wrap_up)
