"""Chooses the hooks of an event, and runs them side by side."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio

from kodine.config.hooks import TOOL_EVENTS, Hook
from kodine.errors import ToolError
from kodine.events import Notice
from kodine.gate.hooks.answers import Verdict, failure_of, read_answer
from kodine.tools.base import Context
from kodine.tools.shell.toolchain import Toolchain
from kodine.workspace import processes
from kodine.workspace.system import IS_WINDOWS
from kodine.workspace.system.programs import find_program
from kodine.workspace.system.shells import ShellProgram, find_bash

_MOST_AT_ONCE = 8
_OUTPUT_BYTES = 1 << 20
_INSIDE_HOOK = "KODINE_HOOK_EVENT"
_NEEDS_BASH = (
    "had no say, because its line needs Git Bash. Install Git for Windows, or give the hook "
    'a program as "command" and its arguments as "args".'
)


@dataclass(frozen=True)
class Firing:
    """A hook, with the fields that its event has besides the common ones."""

    hook: Hook
    fields: Mapping[str, Any]


def hooks_for(event: str, ctx: Context) -> list[Hook]:
    """The hooks of an event that apply to this caller, whatever their matchers."""
    # A hook that calls `kodine` would otherwise start itself again without end.
    if not ctx.config.hooks.in_force or _INSIDE_HOOK in os.environ:
        return []
    agents = [None, ctx.origin.agent, *(ctx.agents_above if event in TOOL_EVENTS else ())]
    return [h for h in ctx.config.hooks.in_force if h.event == event and h.agent in agents]


async def run_hooks(firings: Sequence[Firing], ctx: Context) -> Verdict:
    """Runs a command that several files list only once, and tells the user what is for them."""
    distinct = {
        (str(each.hook.handler), _folder(each.hook, ctx), json.dumps(each.fields)): each
        for each in firings
    }
    verdict = Verdict()
    if not distinct:
        return verdict
    toolchain = await anyio.to_thread.run_sync(Toolchain.for_unasked, ctx, ctx.workspace.folder)
    answers: dict[int, Verdict] = {}
    slots = anyio.Semaphore(_MOST_AT_ONCE)

    async def run_one(number: int, firing: Firing) -> None:
        async with slots:
            answers[number] = await _run(firing, toolchain, ctx)

    try:
        async with anyio.create_task_group() as running:
            for number, firing in enumerate(distinct.values()):
                running.start_soon(run_one, number, firing)
    finally:
        ctx.checkouts.note_command_ran()
    for number in sorted(answers):
        verdict.add(answers[number])
    for text in (*verdict.failures, *verdict.messages):
        await ctx.emit(Notice(text))
    return verdict


async def _run(firing: Firing, toolchain: Toolchain, ctx: Context) -> Verdict:
    hook, folder = firing.hook, _folder(firing.hook, ctx).as_posix()
    event = {
        "session_id": ctx.origin.conversation or ctx.caller.id,
        "transcript_path": os.devnull,
        "cwd": str(ctx.workspace.folder),
        "permission_mode": "plan" if ctx.origin.agent == "plan" else "default",
        "hook_event_name": hook.event,
        **({"agent_type": ctx.origin.agent} if ctx.origin.agent else {}),
        **({"agent_id": ctx.origin.conversation} if ctx.origin.depth else {}),
        **firing.fields,
    }
    variables = {"CLAUDE_PROJECT_DIR": folder, _INSIDE_HOOK: hook.event}
    if hook.handler.args is None:
        if (shell := await anyio.to_thread.run_sync(_shell, hook, toolchain)) is None:
            return failure_of(hook, _NEEDS_BASH)
        start, carried = shell.start(hook.handler.command)
        argv, variables = list(start), variables | carried
        variables["PATH"] = shell.search_path(toolchain.variables()["PATH"])
    else:
        words = (hook.handler.command, *hook.handler.args)
        argv = [word.replace("${CLAUDE_PROJECT_DIR}", folder) for word in words]
    # Scripts search this text with grep, so it is written as Claude Code writes it.
    line = json.dumps(event, ensure_ascii=False, separators=(",", ":"))
    stdout, stderr = (processes.OutputWindow(_OUTPUT_BYTES, 1024) for _ in range(2))
    try:
        ended = await processes.run(
            argv,
            cwd=_start_folder(hook, ctx),
            timeout=hook.timeout,
            stdin=f"{line}\n".encode(errors="backslashreplace"),
            stdout=stdout.add,
            stderr=stderr.add,
            environment=toolchain.variables() | variables,
            watchdog=True,
        )
    except ToolError as error:
        return failure_of(hook, f"had no say. {error}")
    given = firing.fields.get("tool_input")
    verdict = read_answer(hook, ended.code, stdout.text(), stderr.text(), given)
    if ended.left_children:
        verdict.add(failure_of(hook, "left programs running, and they were ended."))
    return verdict


def _shell(hook: Hook, toolchain: Toolchain) -> ShellProgram | None:
    """Bash on every system unless the hook asks for PowerShell, as in Claude Code. Blocks."""
    if hook.handler.shell == "powershell":
        return ShellProgram(find_program("pwsh", toolchain.user_path) or "powershell")
    return find_bash(toolchain.user_path) or (None if IS_WINDOWS else ShellProgram("/bin/sh"))


def _start_folder(hook: Hook, ctx: Context) -> Path:
    """A project's hook starts in its own folder, unless the agent works in another worktree."""
    if hook.folder and hook.folder.is_relative_to(ctx.workspace.project):
        return hook.folder
    return ctx.workspace.folder


def _folder(hook: Hook, ctx: Context) -> Path:
    """The hook's `CLAUDE_PROJECT_DIR`, from which a project's hook names its scripts."""
    return hook.folder or ctx.workspace.project
