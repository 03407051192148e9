"""The code tools' answers from a language server, where that may know more than the index."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from anyio import to_thread

from kodine.errors import ToolError
from kodine.index.facts import MAX_FILE_BYTES, TOO_LARGE, Outline, Symbol
from kodine.index.languages import language_of
from kodine.index.lookup import Name
from kodine.index.lsp.launches import Launch, ServerError
from kodine.index.navigation.answers import Place, Reference, Request
from kodine.index.references.records import Role
from kodine.tools.access import Screen
from kodine.tools.base import Context
from kodine.workspace.recipient import mention
from kodine.workspace.text import printable, shorten

if TYPE_CHECKING:
    from kodine.index.lsp.server import Server
    from kodine.index.lsp.symbols import SymbolDescriber
    from kodine.index.lsp.translation import Site

_MAX_FILES = 50
_MAX_CODE = 160
_SERVED_FIRST = (".php", ".vue", ".svelte")
"""The index resolves these too, but their servers also know their frameworks."""


def server_for(ctx: Context, path: str) -> Launch | None:
    """The server to ask about a file. None if the index comes first, or no server takes it."""
    launches = ctx.servers.under(ctx.config.settings.lsp).serving(path)
    return launches[0] if launches and _comes_before_index(path) else None


def _comes_before_index(path: str) -> bool:
    language = language_of(path)
    return language is None or language.is_read_by_name or path.endswith(_SERVED_FIRST)


async def outline(ctx: Context, launch: Launch, path: Path) -> Outline:
    name = _checked(ctx, path)
    async with ctx.servers.session(launch, [name]) as server:
        return Outline(tuple(await server.outline(name)))


class Served:
    """One call's questions. `notes` says who answered, and what may be missing."""

    def __init__(self, ctx: Context, screen: Screen) -> None:
        self._ctx, self._screen = ctx, screen
        self._servers = ctx.servers.under(ctx.config.settings.lsp)
        self.notes: list[str] = []

    async def named(self, name: Name) -> list[Symbol]:
        """A server that fails only adds a note."""
        name = name.as_words()
        launches = [
            launch
            for launch in self._servers.launches
            if any(map(_comes_before_index, launch.extensions))
        ]
        mentioning = await self._mentioning(name.last) if launches else []
        symbols = []
        for launch in launches:
            paths = [path for path in mentioning if server_for(self._ctx, path) == launch]
            try:
                symbols += await self._defined_in(launch, paths, name) if paths else []
            except ServerError as error:
                is_indexed = all(map(language_of, paths))
                rest = (
                    "This is the index's answer." if is_indexed else "Its files were not searched."
                )
                self.notes.append(f"{error} {rest}")
        return symbols

    async def definitions(self, request: Request) -> list[Place]:
        if request.path is None:
            return [Place(symbol) for symbol in request.matches]
        launch, site, word, describer = await self._locate(request)
        async with self._servers.session(
            launch, await self._relevant(launch, site, word)
        ) as server:
            sites = await self._admitted(server, await server.definitions(site), describer)
        return await to_thread.run_sync(lambda: [Place(describer.symbol(site)) for site in sites])

    async def references(self, request: Request) -> tuple[Symbol, list[Reference]]:
        launch, site, word, describer = await self._locate(request)
        async with self._servers.session(
            launch, await self._relevant(launch, site, word)
        ) as server:
            homes = await server.definitions(site)
            sites = await self._admitted(server, await server.references(site), describer)

        def describe(use: "Site") -> Reference:
            code = shorten(describer.document(use.path).line(use.line).strip(), _MAX_CODE)
            own = (d for d in describer.outlines.get(use.path, ()) if d.name == word)
            is_home = use in homes or any((d.line, d.column) == use[1:] for d in own)
            within = describer.around(use)
            role: Role = "declaration" if is_home else "use"
            found = Reference(use.path, 0, use.line, word, role, "exact")
            return found._replace(column=use.column, code=code, within=within)

        def describe_all() -> tuple[Symbol, list[Reference]]:
            path, found = describer.symbol(site)
            return Symbol(path, found._replace(name=word)), list(map(describe, sorted(sites)))

        return await to_thread.run_sync(describe_all)

    async def _defined_in(self, launch: Launch, paths: list[str], name: Name) -> list[Symbol]:
        async with self._servers.session(launch, paths[:_MAX_FILES]) as server:
            if len(paths) > _MAX_FILES:
                likely = [path for path in await server.files_defining(name.last) if path in paths]
                self.notes.append(f"{launch.name} searched {_MAX_FILES} of {len(paths)} files.")
                paths = list(dict.fromkeys([*likely, *paths]))[:_MAX_FILES]
            found = [Symbol(path, d) for path in paths for d in await server.outline(path)]
        return [symbol for symbol in found if _is_named(symbol, name)]

    async def _locate(self, request: Request) -> tuple[Launch, "Site", str, "SymbolDescriber"]:
        from kodine.index.lsp.symbols import SymbolDescriber
        from kodine.index.lsp.translation import Site
        from kodine.index.navigation.targets import ambiguous

        path, line, column, name, matches, _ = request
        name = name and name.as_words()
        display = self._ctx.workspace.display
        if path is not None and line is None and name is not None:
            launch = server_for(self._ctx, path)
            assert launch is not None
            if not (matches := await self._defined_in(launch, [path], name)):
                raise ToolError(
                    f"{display(path)} does not define `{name.dotted}`. Give the `line` of a use."
                )
        if len(matches) > 1:
            raise ambiguous(matches[0].definition.name, matches)
        if matches:
            path, line, column = matches[0].path, *matches[0].definition[3:5]
        assert path is not None and line is not None
        launch = server_for(self._ctx, _checked(self._ctx, self._ctx.workspace.root / path))
        assert launch is not None
        describer = SymbolDescriber(self._ctx.workspace.root)
        text = (await to_thread.run_sync(describer.document, path)).line(line)
        words = [
            word
            for word in re.finditer(r"\w+", text)
            if (name is None or word[0] == name.last)
            and (column is None or word.end() >= column - 1)
        ]
        if not words or (name is None and column is None and len(words) > 1):
            raise ToolError(
                f"Give the `symbol` or `column` of one name at {display(path)}:{line}. "
                f"It reads: {printable(text.strip()[:_MAX_CODE])}"
            )
        return launch, Site(path, line, words[0].start() + 1), words[0][0], describer

    async def _relevant(self, launch: Launch, site: "Site", word: str) -> list[str]:
        """To be opened first, since a server that has just started may not have read them."""
        paths = [path for path in await self._mentioning(word) if launch.serves(path)]
        return [*paths[:_MAX_FILES], site.path]

    async def _admitted(
        self, server: "Server", sites: Sequence["Site"], describer: "SymbolDescriber"
    ) -> list["Site"]:
        sites = [site for site in sites if self._screen.admits(site.path)]
        paths = dict.fromkeys(site.path for site in sites if server_for(self._ctx, site.path))
        for path in list(filter(server.launch.serves, paths))[:_MAX_FILES]:
            describer.outlines[path] = await server.outline(path)
        busy = ", which is still working" * server.is_busy
        self.notes.append(f"From the language server {server.launch.name}{busy}.")
        return sites

    async def _mentioning(self, word: str) -> list[str]:
        workspace = self._ctx.workspace
        arguments = ["--files-with-matches", "--null", "--word-regexp", "--fixed-strings"]
        arguments += [f"--max-filesize={MAX_FILE_BYTES}", f"--regexp={word}"]
        output = await self._ctx.ripgrep.run(arguments, workspace.root)
        served = (path for path in output.paths() if self._servers.serving(path))
        paths = set(map(workspace.relative, served))
        return sorted(filter(self._screen.admits, paths))


def _is_named(symbol: Symbol, name: Name) -> bool:
    """Servers name symbols as their language does: `M.run`, `run/2`, `run(int)`."""
    bare = re.split(r"[(/]", symbol.definition.name)[0]
    parts = re.findall(r"[\w$]+", f"{Path(symbol.path).stem}.{symbol.definition.container}.{bare}")
    return tuple(parts[-len(name.qualifiers) - 1 :]) == (*name.qualifiers, name.last)


def _checked(ctx: Context, path: Path) -> str:
    shown = ctx.workspace.display(path)
    if not os.path.isfile(path):
        raise ToolError(f"{shown} is not a file. Find one with {mention('list_files')}.")
    if os.path.getsize(path) > MAX_FILE_BYTES:
        raise ToolError(
            f"{shown} is {TOO_LARGE}. Use {mention('search_files')} or {mention('read_file')}."
        )
    return ctx.workspace.relative(path)
