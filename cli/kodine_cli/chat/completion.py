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
from kodine.workspace.system import pathnames
from kodine_cli.chat.commands import all_commands
from kodine_cli.chat.conversation import Chat
from kodine_cli.chat.lines import clipped

_MENTION = re.compile(r"(?<!\S)@(\S*)\Z")
_MOST_OFFERED = 50
_LONGEST_MENTION = 300
_WIDEST_NAME = 69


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
            found = _matching(all_commands(self._chat), typed)
        elif mention := _MENTION.search(before[-_LONGEST_MENTION:]):
            sign, typed = "@", mention[1]
            files = dict.fromkeys(await self._files(typed), "")
            agents = self._agents()
            begun = {name: text for name, text in agents.items() if name.startswith(typed)}
            found = begun | _matching(files | agents, typed)
        else:
            return
        for name, meaning in () if typed in found else found.items():
            word = f'"{name}"' if re.search(r"\s|[.,;:!?)]$", name) else name
            # The end of a long path tells files apart, so it is the start that is left out.
            is_long = len(name) > _WIDEST_NAME
            shown = clipped(sign + (f"…{name[1 - _WIDEST_NAME :]}" if is_long else name), 70)
            yield Completion(f"{sign}{word} ", -len(typed) - 1, shown, clipped(meaning, 56))

    def _agents(self) -> dict[str, str]:
        agents = self._chat.config.agents.values()
        return {a.name: a.description for a in agents if a.is_callable and not a.hidden}

    async def _files(self, typed: str) -> list[str]:
        with suppress(KodineError):
            root = self._chat.host.folder
            paths = await self._chat.ripgrep.recent_files(root)
            return await anyio.to_thread.run_sync(
                _best_files, paths, pathnames.join(root, ""), typed
            )
        return []


def _matching(meanings: dict[str, str], typed: str) -> dict[str, str]:
    return {name: meanings[name] for name in best_matches(meanings, typed)} if typed else meanings


def _best_files(paths: list[str], root: str, typed: str) -> list[str]:
    names = (path.removeprefix(root) for path in paths)
    return best_matches((name for name in names if name.isprintable()), typed)


def best_matches(names: Iterable[str], typed: str) -> list[str]:
    """The names that hold the typed letters in order, the closest first."""
    wanted = typed.lower()
    # Each step takes the next letter at its first place, so no name can make the search slow.
    steps = (f"[^{letter}]*+{letter}" for letter in map(re.escape, wanted))
    has_letters = re.compile("".join(steps)).match

    def closeness(name: str) -> tuple[bool, bool, bool, int, str]:
        last_part = os.path.basename(name).lower()
        return (
            not last_part.startswith(wanted),
            wanted not in name.lower(),
            not has_letters(last_part),
            len(name),
            name,
        )

    matching = (name for name in names if has_letters(name.lower()))
    return heapq.nsmallest(_MOST_OFFERED, matching, key=closeness)
