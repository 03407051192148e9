"""A project's language servers. Each starts at first need, and ends with the host."""

from __future__ import annotations

from collections import Counter
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup

from kodine.config.schema import LanguageServerSettings
from kodine.index.lsp.launches import Launch, ServerError, launches
from kodine.workspace.ripgrep import Ripgrep

if TYPE_CHECKING:
    from kodine.index.lsp.server import Server

_RESTARTS = 2
_PAUSE_SECONDS = 60


class LanguageServers:
    def __init__(self, root: Path, ripgrep: Ripgrep, background: TaskGroup) -> None:
        self.root, self._ripgrep, self._background = root, ripgrep, background
        self.launches: list[Launch] = []
        self._running: dict[str, Server] = {}
        self._failures: Counter[str] = Counter()

    def under(self, settings: Mapping[str, LanguageServerSettings]) -> LanguageServers:
        """Stops the servers whose settings have changed."""
        self.launches = launches(settings)
        for name, server in list(self._running.items()):
            if server.launch not in self.launches:
                self._running.pop(name).stop()
                del self._failures[name]
        return self

    def serving(self, path: str) -> list[Launch]:
        return [launch for launch in self.launches if launch.serves(path)]

    @asynccontextmanager
    async def session(self, launch: Launch, paths: Iterable[str]) -> AsyncIterator[Server]:
        """A server that knows the files as they are now, with `paths` open.

        Any failure inside the block, running out of time included, is a ServerError that names it.
        """
        try:
            server = await self._started(launch)
            with anyio.fail_after(launch.timeout):
                await server.catch_up(paths)
                await server.settle()
                yield server
        except TimeoutError as error:
            why = f"it gave no answer in {launch.timeout:g} s. It may still be loading"
            raise _failed(launch, why) from error
        except ServerError as error:
            raise _failed(launch, str(error)) from error
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise _failed(launch, f"its answer could not be read ({error!r})") from error
        del self._failures[launch.name]

    async def _started(self, launch: Launch) -> Server:
        module = await anyio.to_thread.run_sync(import_module, "kodine.index.lsp.server")
        server = self._running.get(launch.name)
        if server is not None and not server.failure:
            return server
        if server is not None:
            is_resting = anyio.current_time() < server.failed_at + _PAUSE_SECONDS
            if is_resting and self._failures[launch.name] >= _RESTARTS:
                raise ServerError(f"{server.failure}. It is left off for a minute")
            self._failures[launch.name] += 1
        self._running[launch.name] = module.Server(launch, self.root, self._ripgrep)
        self._background.start_soon(self._running[launch.name].run)
        return self._running[launch.name]


def _failed(launch: Launch, why: str) -> ServerError:
    return ServerError(f"The language server {launch.name} failed: {why.rstrip('.')}.")
