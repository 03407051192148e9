"""Asks a language server, or for Python jedi, about names that the resolver cannot place.

jedi's process lives for one question, so it costs no memory in between and a deadline can kill it.
"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import anyio

from kodine.index.languages import language_of
from kodine.index.languages.python import PYTHON
from kodine.index.lsp.launches import Launch, ServerError
from kodine.index.lsp.servers import LanguageServers
from kodine.index.lsp.symbols import SymbolDescriber
from kodine.index.lsp.translation import Site
from kodine.index.navigation.answers import Place
from kodine.index.workers.parent import WorkerError, start_worker
from kodine.workspace.storage import cache_home

__all__ = ["Opinion", "Site", "consult", "definitions", "is_available"]

_SITE_SECONDS = 15
_SITES_A_SESSION = 50

logger = logging.getLogger(__name__)


class Opinion(NamedTuple):
    answers: list[list[Place]]
    """For as many of the sites as time allowed, in order. Paths outside the root are absolute."""
    source: str
    """Who answered. Empty if nobody could."""
    failure: str = ""
    """What went wrong with a server, for the caller to pass on."""


def is_available(path: str, servers: LanguageServers | None = None) -> bool:
    return language_of(path) is PYTHON or bool(servers and servers.serving(path))


async def consult(servers: LanguageServers, sites: Sequence[Site], seconds: float) -> Opinion:
    """The sites are of one language. A server that fails gives way to the next, then to jedi."""
    failures: list[str] = []
    for launch in servers.serving(sites[0].path) if sites else ():
        try:
            answers = await _ask_server(servers, launch, sites, seconds)
            return Opinion(answers, launch.name, " ".join(failures))
        except ServerError as error:
            failures.append(str(error))
    if sites and is_available(sites[0].path):
        return Opinion(await definitions(servers.root, sites, seconds), "jedi", " ".join(failures))
    return Opinion([], "", " ".join([*failures, "This is the index's answer."] if failures else []))


async def definitions(root: Path, sites: Sequence[Site], seconds: float) -> list[list[Place]]:
    """jedi's answers alone."""
    answers: list[list[Place]] = []
    with anyio.move_on_after(seconds):
        try:
            async with start_worker("lsp.jedi_worker") as worker:
                await worker.send(
                    (root.as_posix(), str(cache_home() / "jedi"), list(map(tuple, sites)))
                )
                for _ in sites:
                    with anyio.fail_after(_SITE_SECONDS):
                        answers.append(await worker.receive())
        except (TimeoutError, WorkerError) as error:
            logger.info("jedi gave up after %d of %d sites: %r", len(answers), len(sites), error)
    return answers


async def _ask_server(
    servers: LanguageServers, launch: Launch, sites: Sequence[Site], seconds: float
) -> list[list[Place]]:
    found: list[list[Site]] = []
    deadline = anyio.current_time() + seconds
    while len(found) < len(sites) and anyio.current_time() < deadline:
        batch = sites[len(found) : len(found) + _SITES_A_SESSION]
        paths = [site.path for site in batch if launch.serves(site.path)]
        async with servers.session(launch, paths) as server:
            found += [await server.definitions(s) if s.path in paths else [] for s in batch]
    describer = SymbolDescriber(servers.root)
    return await anyio.to_thread.run_sync(
        lambda: [[Place(describer.symbol(site)) for site in answer] for answer in found]
    )
