"""Finds a call's symbol in the files as the caller sees them, unsaved buffers included."""

import hashlib
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from anyio import to_thread

from kodine.errors import ToolError
from kodine.events import Change
from kodine.index.editing.edits import Splice, spliced
from kodine.index.facts import Symbol, content_digest
from kodine.index.navigation.answers import Request
from kodine.tools.access import Screen
from kodine.tools.base import Context, Plan
from kodine.tools.code.by_name import by_name_note
from kodine.tools.code.progress import with_progress
from kodine.tools.code.targeted import (
    TargetArguments,
    navigate_to_target,
    request_for,
    target_of,
    the_symbol,
)
from kodine.tools.files.read_file import ReadFile
from kodine.tools.files.rewriting import TextFile
from kodine.workspace.files import Disk
from kodine.workspace.text import scrub, some

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.syntax.declarations import Declaration
    from kodine.index.view import View

AnswerT = TypeVar("AnswerT")
_MAX_RIVALS = 20
_NAMED_FILES = 5
_NOT_AT_A_USE = "a use does not tell which symbol is meant. Give the place of the definition."


async def at_workbench(
    args: TargetArguments | None, ctx: Context, work: Callable[["Workbench"], Awaitable[Plan]]
) -> Plan:
    """`args` is None for a call that is about no symbol."""
    name, searched, path = await target_of(args, ctx) if args else (None, ctx.workspace.root, None)

    async def ask(view: "View") -> Plan:
        # A file that may not be edited must stop the call, so only reading is screened.
        screen = Screen(ctx, ReadFile(), searched)
        request = Request()
        if args:
            request = await request_for(ctx, view, screen, name, path, args.line, args.column)
        bench = Workbench(ctx, view, screen, request)
        await bench.load([path] if path else [s.path for s in request.matches[:_MAX_RIVALS]])
        return await work(bench)

    deadline = ctx.index.new_deadline(with_grace=False)
    return await with_progress(ctx, deadline, ctx.index.ask_for_edit(ask, deadline))


class Workbench:
    """The files that one refactoring has loaded, and its way to ask the index about them."""

    def __init__(self, ctx: Context, view: "View", screen: Screen, request: Request) -> None:
        self.ctx, self.view, self.screen, self.request = ctx, view, screen, request
        self.files: dict[str, TextFile] = {}
        """All that may be changed or quoted."""
        self.unsaved: dict[str, bytes] = {}

    async def load(self, paths: Iterable[str]) -> None:
        for path in paths:
            absolute = self.ctx.workspace.root / path
            if path in self.files or not self.admits(path):
                continue
            # What cannot be read as text is not indexed either, and the notes say so.
            with suppress(ToolError):
                # Offsets count the text as the index decodes it.
                file = self.files[path] = (await TextFile.read(absolute, self.ctx)).as_declared()
                is_disk = isinstance(self.ctx.files, Disk)
                if not is_disk and file.content != await Disk().read(absolute):
                    self.unsaved[path] = file.content

    async def load_mentions(self) -> str:
        """Loads every file that may name the symbol, and gives its name."""

        def find(navigator: "Navigator", symbol: "Declaration", _: str) -> tuple[str, list[str]]:
            from kodine.index.navigation.search import Search

            return symbol.name, Search(navigator, symbol).paths()

        # An edit of every use assumes that there are no others.
        self.view.is_negative = True
        name, paths = await self.about_symbol("reach", find)
        await self.load(paths)
        return name

    async def about_symbol(
        self, key: Hashable, work: Callable[["Navigator", "Declaration", str], AnswerT]
    ) -> AnswerT:
        """Like `about_project`. `work` also gets the symbol, and its name as the target has it."""

        def run(real: "Navigator", navigator: "Navigator") -> AnswerT:
            from kodine.index.navigation.targets import locate

            target = locate(navigator, self._request_in(navigator))
            symbol = the_symbol(real, self.request, target, self.admits)
            is_guess = target.resolved is not None and target.resolved.is_ambiguous
            if is_guess and (problem := by_name_note([symbol.unit.path], _NOT_AT_A_USE)):
                raise ToolError(problem)
            return work(navigator, symbol, target.name)

        return await self._remembered(key, run)

    async def about_project(self, key: Hashable, work: Callable[["Navigator"], AnswerT]) -> AnswerT:
        """The answer is kept under `key`, because the gate plans a call several times."""
        return await self._remembered(key, lambda _, navigator: work(navigator))

    async def _remembered(
        self, key: Hashable, work: Callable[["Navigator", "Navigator"], AnswerT]
    ) -> AnswerT:
        """`work` gets the project as it is on disk, and as it is with the unsaved buffers."""

        def run(real: "Navigator") -> AnswerT:
            from kodine.index.editing.drafts import drafted

            answer = work(real, drafted(real, self.unsaved))
            self._check_current(real)
            return answer

        def recall(real: "Navigator") -> AnswerT:
            digests = [(p, hashlib.blake2b(f.content).digest()) for p, f in self.files.items()]
            return real.memoize((key, repr(self.request), *digests), lambda: run(real))

        return await navigate_to_target(self.ctx, self.view, self.screen, recall)

    async def changed(self, path: str, splices: Sequence[Splice], inserted: str) -> Change:
        file = self.files[path]

        def apply() -> Change:
            return file.edited(spliced(file.text, scrub(file.text).encode(), splices), inserted)

        return await to_thread.run_sync(apply)

    async def notes(self, name: str) -> list[str]:
        notes = [*await self.view.notes(self.admits, name), self.screen.note()]
        return [note for note in (*notes, self.ctx.workspace.unsearched_note) if note]

    async def generated_note(self, changed: Iterable[str]) -> str:
        """Tells which of the files to be changed are generated."""
        generated = sorted(await self.view.generated_among(changed))
        named = some([self.ctx.workspace.display(path) for path in generated], _NAMED_FILES)
        advice = "Change what they are generated from too, or the next build will undo this."
        return f"Generated files are changed: {named}. {advice}" if generated else ""

    def admits(self, path: str) -> bool:
        return path == self.request.path or self.screen.admits(path)

    def _request_in(self, navigator: "Navigator") -> Request:
        """The index has a definition at its place on disk, which a buffer may have moved."""
        request, finder = self.request, navigator.finder

        def moved(symbols: Sequence[Symbol]) -> list[Symbol]:
            wanted = {(s.path, s.definition.qualified_name) for s in symbols}
            names = {s.definition.name for s in symbols}
            found = [s for name in sorted(names) for s in finder.definitions(name)]
            return [s for s in found if (s.path, s.definition.qualified_name) in wanted]

        if not self.unsaved:
            return request
        return request._replace(matches=moved(request.matches), holders=moved(request.holders))

    def _check_current(self, navigator: "Navigator") -> None:
        """Offsets hold only for the very text that was parsed."""
        for path, file in self.files.items():
            content = navigator.files.content(path)
            if path in self.unsaved or content is None or not content.is_code:
                continue
            if content.digest != content_digest(path, file.content):
                navigator.finder.note_changed(path)
                raise ToolError("Nothing was changed: files changed during the search. Try again.")
