"""What a user's message points at: files, which pass the gate, and sub-agents."""

import os
import re
import uuid
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from kodine.agent.folder_instructions import new_instructions
from kodine.agent.history import History
from kodine.errors import ToolError
from kodine.events import Attachment, Notice, Prompt, ToolCall, ToolResult
from kodine.gate import run_call
from kodine.permissions.rules import Need
from kodine.providers.messages import UserMessage
from kodine.tools.access import path_needs
from kodine.tools.base import Context
from kodine.tools.files.list_files import ListFiles
from kodine.tools.files.read_file import ReadFile
from kodine.tools.paging import MAX_LIMIT
from kodine.tools.user import Nobody
from kodine.workspace.system import pathnames, shares
from kodine.workspace.text import one_line, scrub, shorten

__all__ = ["Attachment", "Prompt", "called_agents", "opens_with_agent", "with_attachments"]

_MENTION = re.compile(r"(?<!\S)@(?:\"([^\"\n]+)\"([#:]\S*\d)?|(\S*[^\s.,;:!?)]))")
# A fence that is never closed runs to the end of the message, as it does in Markdown.
_FENCED_CODE = re.compile(
    r"^[ \t>]*(?:(`{3,})[^`\n]*|(~{3,})[^\n]*)$.*?(?:^[ \t>]*(?:\1`*|\2~*)[ \t\r]*$|\Z)",
    re.MULTILINE | re.DOTALL,
)
_INLINE_CODE = re.compile(r"(?<!`)(`+)(?!`)(?:(?!\n\r?\n).){1,2000}?(?<!`)\1(?!`)", re.DOTALL)
_WITH_PART = re.compile(r"(.+?)(?:#([^#/]*)|:(\d[\d:-]{0,30}))")
_LINES = re.compile(r"L?(\d{1,9})(?:[-:]L?(\d{1,9}))?", re.IGNORECASE)
_MOST_FILES = 20


def opens_with_agent(prompt: Prompt, ctx: Context) -> bool:
    """Whether the message is addressed to a sub-agent, and not to the primary agent."""
    first = _MENTION.match(prompt.text.lstrip())
    return first is not None and first[3] in _mentioned_agents(prompt, ctx)


def called_agents(prompt: Prompt, ctx: Context) -> list[str]:
    """The sub-agents that get the message itself. The primary agent delegates to any others.

    The user can call any sub-agent, so one that the primary agent may not call is among them.
    """
    mentioned = _mentioned_agents(prompt, ctx)
    if opens_with_agent(prompt, ctx):
        return mentioned
    return [name for name in mentioned if not _may_delegate(name, ctx)]


async def with_attachments(
    prompt: Prompt, ctx: Context, called: Collection[str] = (), history: History | None = None
) -> UserMessage:
    """The message as the model reads it. `called` are the sub-agents that get it themselves.

    Given the `history`, the message brings the instructions for its files that the model lacks.
    """
    agents = _mentioned_agents(prompt, ctx)
    files = await _mentioned_files([name for name in _mentions(prompt) if name not in agents], ctx)
    parts, images = [prompt.text], list(prompt.images)
    attached = []
    for attachment in [*prompt.attachments, *files]:
        text = attachment.text
        if attachment.is_file and (text is None or _is_protected(attachment.name, ctx)):
            result = await _read(attachment, ctx)
            text, images = result.text, [*images, *result.images]
        elif attachment.is_file and not attachment.part:
            with suppress(ToolError):
                path = ctx.workspace.resolve(attachment.name)
                if (content := await ctx.files.read(path)) is not None:
                    ctx.caller.saw(path, content)
        body = f">\n{text}\n</attached>" if text is not None else "/>"
        selection = f' selection="{attachment.part}"' * bool(attachment.part)
        parts.append(f'<attached name="{attachment.name}"{selection}{body}')
        if attachment.is_file and not _is_protected(attachment.name, ctx):
            attached.append(ctx.workspace.resolve(attachment.name))
    if history is not None:
        parts.append(new_instructions(attached, history, ctx).strip())
    for name in agents:
        if name in called:
            continue
        if _may_delegate(name, ctx):
            parts.append(
                f"[@{name} is a sub-agent. When the time for its part comes, call task with "
                f'subagent_type="{name}" and a full brief, since it sees none of this.]'
            )
        else:
            advice = "Start a message with it once the turn has ended."
            await ctx.emit(Notice(f"Agent {ctx.origin.agent} may not call @{name}. {advice}"))
    return UserMessage(scrub("\n\n".join(filter(None, parts))), tuple(images))


def _mentions(prompt: Prompt) -> list[str]:
    if not prompt.is_typed or "@" not in prompt.text:
        return []
    prose = _INLINE_CODE.sub("`", _FENCED_CODE.sub("", prompt.text))
    return list(dict.fromkeys("".join(groups) for groups in _MENTION.findall(prose)))


def _mentioned_agents(prompt: Prompt, ctx: Context) -> list[str]:
    callable_agents = {name for name, agent in ctx.config.agents.items() if agent.is_callable}
    return [name for name in _mentions(prompt) if name in callable_agents]


def _may_delegate(agent: str, ctx: Context) -> bool:
    if ctx.policy.ban_on("task", "task"):
        return False
    return ctx.policy.decide([Need("task", agent)]).action != "deny"


async def _mentioned_files(names: list[str], ctx: Context) -> list[Attachment]:
    files = []
    for name in names:
        try:
            if file := _file_named(name, ctx):
                files.append(file)
        except ToolError as error:
            await ctx.emit(Notice(f"@{shorten(name, 200)} was not attached: {error}"))
    if len(files) > _MOST_FILES:
        await ctx.emit(Notice(f"Only the first {_MOST_FILES} mentioned files were attached."))
    return files[:_MOST_FILES]


def _file_named(mention: str, ctx: Context) -> Attachment | None:
    """None for an @ that means something else. Raises ToolError for a range that cannot work."""
    mention = pathnames.with_slashes(mention)
    shares.check_open(mention)
    if os.path.exists(ctx.workspace.folder / pathnames.expanduser(mention)):
        return Attachment(mention, is_file=True)
    if (split := _WITH_PART.fullmatch(mention)) is None:
        return None
    name, after_hash, after_colon = split.groups("")
    # Compilers write a place as `file:line:column`.
    lines = _lines_of(after_hash or after_colon.partition(":")[0])
    path = ctx.workspace.folder / pathnames.expanduser(name)
    if not os.path.exists(path):
        if lines and os.path.splitext(name)[1]:
            raise ToolError("there is no such file.")
        return None
    if os.path.isdir(path):
        raise ToolError("a folder has no lines.")
    if lines is None:
        raise ToolError("write the first line and then the last, from 1, as in #10-20.")
    return Attachment(name, is_file=True, part=f"L{lines[0]}:{lines[-1]}")


def _lines_of(part: str) -> range | None:
    """The line numbers that a text such as `10-20`, `L10-L20` or `3` names."""
    if (found := _LINES.fullmatch(part)) is None:
        return None
    first, last = int(found[1]), int(found[2] or found[1])
    return range(first, last + 1) if 0 < first <= last else None


async def _read(attachment: Attachment, ctx: Context) -> ToolResult:
    path = ctx.workspace.folder / pathnames.expanduser(attachment.name)
    is_folder = not shares.is_closed(path) and os.path.isdir(path)
    tool = ListFiles() if is_folder else ReadFile()
    arguments: dict[str, object] = {"path": attachment.name}
    lines = None if is_folder else _lines_of(attachment.part)
    if lines:
        arguments |= {"offset": lines[0], "limit": min(len(lines), MAX_LIMIT)}
    if attachment.is_chosen and not _is_protected(attachment.name, ctx):
        ctx = replace(ctx, user=Nobody(says_yes=True))
    call = ToolCall(f"mention_{uuid.uuid4().hex[:12]}", tool.name, arguments)
    result = await run_call(tool, call, ctx)
    if lines and result.is_error:
        why = shorten(one_line(result.text), 200)
        await ctx.emit(Notice(f"Those lines of {attachment.name} were not attached: {why}"))
    return result


def _is_protected(path: str, ctx: Context) -> bool:
    """Attaching a file answers a blanket question, but not a deny or a rule that names it."""
    try:
        needs = path_needs(ctx, "read", path, (ReadFile.name,))
    except ToolError:
        return True
    return any(
        ruling.action == "deny" or (ruling.action == "ask" and not ruling.rule.is_blanket)
        for ruling in ctx.policy.decide(needs, ctx.caller.grants()).rulings
    )
