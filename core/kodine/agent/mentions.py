"""What a user's message points at: files, which pass the gate, and sub-agents."""

import os
import re
import uuid
from contextlib import suppress

from kodine.config.model import Config
from kodine.errors import ToolError
from kodine.events import Attachment, Prompt, ToolCall
from kodine.gate import run_call
from kodine.providers.messages import UserMessage
from kodine.tools.access import path_needs
from kodine.tools.base import Context
from kodine.tools.files.list_files import ListFiles
from kodine.tools.files.read_file import ReadFile
from kodine.workspace.text import scrub

__all__ = ["Attachment", "Prompt", "mentioned_agents", "with_attachments"]

_MENTION = re.compile(r"(?<!\S)@(?:\"([^\"\n]+)\"|(\S*[^\s.,;:!?)]))")
_MOST_FILES = 20


def mentioned_agents(prompt: Prompt, config: Config) -> list[str]:
    callable_agents = {name for name, agent in config.agents.items() if agent.is_callable}
    return [name for name in _mentions(prompt) if name in callable_agents]


async def with_attachments(prompt: Prompt, ctx: Context) -> UserMessage:
    agents = mentioned_agents(prompt, ctx.config)
    files = [
        Attachment(name, is_file=True)
        for name in _mentions(prompt)
        if name not in agents and os.path.exists(ctx.workspace.folder / os.path.expanduser(name))
    ]
    parts, images = [prompt.text], list(prompt.images)
    for attachment in [*prompt.attachments, *files[:_MOST_FILES]]:
        text = attachment.text
        if attachment.is_file and (text is None or _is_protected(attachment.name, ctx)):
            is_folder = os.path.isdir(ctx.workspace.folder / attachment.name)
            tool = ListFiles() if is_folder else ReadFile()
            call = ToolCall(
                f"mention_{uuid.uuid4().hex[:12]}", tool.name, {"path": attachment.name}
            )
            result = await run_call(tool, call, ctx)
            text, images = result.text, [*images, *result.images]
        elif attachment.is_file and not attachment.part:
            with suppress(ToolError):
                path = ctx.workspace.resolve(attachment.name)
                if (content := await ctx.files.read(path)) is not None:
                    ctx.caller.saw(path, content)
        body = f">\n{text}\n</attached>" if text is not None else "/>"
        selection = f' selection="{attachment.part}"' * bool(attachment.part)
        parts.append(f'<attached name="{attachment.name}"{selection}{body}')
    return UserMessage(scrub("\n\n".join(filter(None, parts))), tuple(images))


def _mentions(prompt: Prompt) -> list[str]:
    text = prompt.text if prompt.is_typed else ""
    return list(dict.fromkeys(quoted or bare for quoted, bare in _MENTION.findall(text)))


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
