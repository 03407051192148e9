"""Describes a call as the calls of Claude Code's tools that would do the same.

A hook gets each path in the system's own spelling, as it does from Claude Code.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kodine.config.hooks import Hook
from kodine.events import Change, ToolResult
from kodine.gate.hooks.running import Firing
from kodine.gate.preparing import Prepared
from kodine.permissions.patterns import matches
from kodine.tools.base import Context
from kodine.workspace.diffs import text_of
from kodine.workspace.text import split_lines

_CLAUDE_NAMES = {
    "read_file": ("Read",),
    "search_files": ("Grep",),
    "list_files": ("Glob", "LS"),
    "fetch_page": ("WebFetch",),
    "web_search": ("WebSearch",),
    "task": ("Agent", "Task"),
    "todowrite": ("TodoWrite",),
    "skill": ("Skill",),
    "question": ("AskUserQuestion",),
}
_CLAUDE_ARGUMENTS = {
    "read_file": {"path": "file_path"},
    "search_files": {"file_pattern": "glob"},
    "run_command": {"background": "run_in_background"},
    "task": {"background": "run_in_background"},
    "skill": {"name": "skill"},
}
_SHOWN_COMMAND = re.compile(r"(?ms)^\$ (.*?)(?=\n\(in |\nIf a target |\n\$ |\Z)")


@dataclass(frozen=True)
class ToolEvent:
    """One call of a Claude Code tool. An edit of several files makes one for each file."""

    names: tuple[str, ...]
    """What a matcher may call it. Claude Code's names come first."""
    input: Mapping[str, Any]
    response: Mapping[str, Any] = field(default_factory=dict)
    targets: tuple[str, ...] = ()
    """What the pattern of a hook's `if` is matched against."""


def firings_for(
    hooks: Sequence[Hook], prepared: Prepared, result: ToolResult | None, ctx: Context
) -> list[Firing]:
    """The hooks that match a call, each with its event. `result` is None before the call."""
    if ctx.origin.client.startswith("claude-code") and not ctx.origin.conversation:
        # Claude Code has run those of its own hooks that match its name for our tool.
        its_name = f"mcp__kodine__{prepared.tool.name}"
        hooks = [hook for hook in hooks if not (hook.is_imported and hook.matches(its_name))]
    firings = []
    for event in _events(prepared, result, ctx):
        for hook in hooks:
            name = next(filter(hook.matches, event.names), None)
            if name is None or not _meets_condition(hook, event):
                continue
            fields = {
                "tool_name": name,
                "tool_input": event.input,
                "tool_use_id": prepared.call.id,
                "kodine_tool_name": prepared.tool.name,
            }
            if result is not None:
                fields["tool_response"] = {**event.response, "text": result.text}
            firings.append(Firing(hook, fields))
    return firings


def _meets_condition(hook: Hook, event: ToolEvent) -> bool:
    """Whether the event fits the hook's `if`, such as `Bash(git *)` or `Edit(*.ts)`."""
    if not hook.handler.condition:
        return True
    name, _, pattern = hook.handler.condition.removesuffix(")").partition("(")
    if name not in event.names and not (name == "Edit" and "Write" in event.names):
        return False
    pattern = re.sub(r":\*$", " *", pattern).replace("**/", "*").removeprefix("./")
    return not (pattern and event.targets) or any(matches(pattern, t) for t in event.targets)


def _events(prepared: Prepared, result: ToolResult | None, ctx: Context) -> Iterator[ToolEvent]:
    tool, arguments = prepared.tool, prepared.args.model_dump(mode="json", exclude_none=True)
    if tool.relayed is not None:
        server, own_name = getattr(tool, "server", None), getattr(tool, "own_name", tool.name)
        theirs = (f"mcp__{server.name}__{own_name}",) if server else ()
        yield ToolEvent((*theirs, tool.name), arguments.get("values", arguments))
        return
    for ours, renamed in _CLAUDE_ARGUMENTS.get(tool.name, {}).items():
        if ours in arguments:
            arguments[renamed] = arguments[ours]
    if changes := prepared.plan.changes if result is None else result.changes:
        for change in changes:
            # A script that formats or lints the file would fail on one that is gone.
            if result is None or change.after is not None:
                yield _edit_event(prepared, change, arguments if len(changes) == 1 else {}, ctx)
    elif tool.key == "bash":
        yield from _command_events(prepared, arguments, result)
    else:
        targets: tuple[str, ...] = ()
        if tool.name in _CLAUDE_NAMES and (named := arguments.get("path")):
            path = ctx.workspace.resolve(named)
            arguments["file_path" if tool.name == "read_file" else "path"] = str(path)
            targets = _spellings(path.as_posix(), ctx)
        names = (*_CLAUDE_NAMES.get(tool.name, ()), tool.name)
        response = {}
        if result and tool.name == "read_file":
            response["file"] = {"filePath": arguments.get("file_path"), "content": result.text}
        yield ToolEvent(names, arguments, response, targets)


def _command_events(
    prepared: Prepared, arguments: dict[str, Any], result: ToolResult | None
) -> Iterator[ToolEvent]:
    if "timeout" in arguments:
        arguments["timeout"] = round(arguments["timeout"] * 1000)
    response = {"stdout": result.text if result else "", "stderr": "", "interrupted": False}
    parts = [ruling.need.target for ruling in prepared.decision.rulings if ruling.need.words]
    # A test run has no line among its arguments, so its own are taken from what the user is shown.
    shown = _SHOWN_COMMAND.findall(prepared.plan.detail)
    for line in [arguments["command"]] if "command" in arguments else shown:
        names = ("Bash", prepared.tool.name)
        yield ToolEvent(names, arguments | {"command": line}, response, (line, *parts))


def _edit_event(
    prepared: Prepared, change: Change, arguments: Mapping[str, Any], ctx: Context
) -> ToolEvent:
    path, tool = str(change.path), prepared.tool.name
    before, after = text_of(change.before) or "", text_of(change.after) or ""
    if tool == "write_file" or change.before is None:
        names: tuple[str, ...] = ("Write", tool)
        fields: dict[str, Any] = {"content": after}
        response: dict[str, Any] = {"type": "update" if before else "create", "content": after}
    else:
        names = ("Edit", "MultiEdit", tool)
        old, new = _changed_lines(before, after)
        if arguments.get("old_string"):
            old, new = arguments["old_string"], arguments["new_string"]
        fields = {"old_string": old, "new_string": new}
        response = {"oldString": old, "newString": new}
        fields["edits"] = [dict(fields)]
        fields["replace_all"] = arguments.get("replace_all", False)
    tool_input = {**arguments, "file_path": path, **fields}
    response |= {"filePath": path, "originalFile": None if change.before is None else before}
    return ToolEvent(names, tool_input, response, _spellings(change.path.as_posix(), ctx))


def _changed_lines(before: str, after: str) -> tuple[str, str]:
    """Both texts from the first line that differs to the last."""
    old, new = split_lines(before), split_lines(after)
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[-1 - n] != new[-1 - n]), shortest - head)
    return "".join(old[head : len(old) - tail]), "".join(new[head : len(new) - tail])


def _spellings(path: str, ctx: Context) -> tuple[str, ...]:
    relative = ctx.workspace.relative(path)
    # Claude Code's patterns write `C:/app` as `//c/app`.
    from_root = re.sub(r"^(\w):", lambda drive: f"/{drive[1].lower()}", path)
    return (f"/{from_root}", relative, f"/{relative}", path.rpartition("/")[2])
