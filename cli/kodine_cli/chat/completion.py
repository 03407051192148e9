"""Completes `/` commands, and `@` files and sub-agents."""

import heapq
import os
import re
from collections.abc import AsyncGenerator, Iterable
from contextlib import suppress

import anyio
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from kodine.errors import KodineError
from kodine.workspace.text import printable
from kodine_cli.chat.conversation import Chat
from kodine_cli.chat.lines import clipped

_MENTION = re.compile(r"(?<!\S)@(\S*)\Z")
_MOST_FILES = 50
_LONGEST_MENTION = 300


class Completions(Completer):
    """Offers nothing for a word that is already whole, so that Enter sends it."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterable[Completion]:
        return ()

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        before = document.text_before_cursor
        if re.fullmatch(r"/\S*", before):
            sign, typed = "/", before[1:]
            found = {n: text for n, text in self._chat.commands.items() if n.startswith(typed)}
        elif mention := _MENTION.search(before[-_LONGEST_MENTION:]):
            sign, typed = "@", mention[1]
            found = self._agents(typed) | dict.fromkeys(await self._files(typed), "")
        else:
            return
        for name, meaning in () if typed in found else found.items():
            word = f'"{name}"' if re.search(r"\s|[.,;:!?)]$", name) else name
            shown = clipped(sign + name, 70)
            yield Completion(f"{sign}{word} ", -len(typed) - 1, shown, clipped(meaning, 56))

    def _agents(self, typed: str) -> dict[str, str]:
        return {
            name: agent.description
            for name, agent in self._chat.config.agents.items()
            if agent.is_callable and not agent.hidden and name.startswith(typed)
        }

    async def _files(self, typed: str) -> list[str]:
        with suppress(KodineError):
            root = self._chat.host.folder
            paths = await self._chat.ripgrep.recent_files(root)
            return await anyio.to_thread.run_sync(_best, paths, os.path.join(root, ""), typed)
        return []


def _best(paths: list[str], root: str, typed: str) -> list[str]:
    wanted = typed.lower()
    names = (path.removeprefix(root) for path in paths)
    return heapq.nsmallest(
        _MOST_FILES,
        (name for name in names if wanted in name.lower() and printable(name) == name),
        key=lambda name: (not os.path.basename(name).lower().startswith(wanted), len(name), name),
    )
