"""Fills a transcript from a stored conversation."""

import re
from contextlib import suppress

from kodine.agent.store import Store
from kodine.errors import UsageError
from kodine.events import ToolResult
from kodine.providers.messages import AssistantMessage, ToolMessage, UserMessage
from kodine_cli.chat.blocks import Call, Note, Reply, Said
from kodine_cli.chat.lines import BAD
from kodine_cli.chat.transcript import Transcript

_TASK_ID = re.compile(r"\[task_id: (\w+)")


async def replay(store: Store, conversation: str, transcript: Transcript) -> None:
    stored, blocks, children = await store.get(conversation), transcript.blocks, list[str]()
    transcript.todos, transcript.cost = stored.state.todos, stored.cost
    for entry in await store.entries(conversation):
        match entry.message:
            case UserMessage(text=text) if entry.shown:
                blocks.append(Said(entry.shown))
                if entry.shown.startswith("!") and not text.startswith("!"):
                    # The message of a shell line is one sentence, then its output in a code block.
                    blocks.append(Reply(text.partition("\n")[2]))
            case AssistantMessage(text=text, usage=usage):
                blocks += [Reply(text)] if text.strip() else []
                transcript.tokens = usage.input_tokens + usage.output_tokens or transcript.tokens
            case ToolMessage(text=text, is_error=is_error):
                call = Call(
                    entry.shown or "A call",
                    "failed" if is_error else "done",
                    shows_output=entry.kind == "execute",
                    result=ToolResult(text, is_error=is_error),
                )
                blocks.append(call)
                children += _TASK_ID.findall(text) if entry.kind == "think" else ()
        if entry.replaces is not None or entry.stubs:
            transcript.tokens = 0  # The last count is from before the conversation shrank.
        if entry.failure:
            blocks.append(Note(entry.failure, BAD))
    for name in dict.fromkeys(children):
        with suppress(UsageError):
            child = await store.get(name)
            if child.parent == conversation and name not in transcript.children:
                inner = Transcript(child.state.title, child.state.agent, transcript)
                transcript.children[name], inner.stop = inner, "done"
                await replay(store, name, inner)
