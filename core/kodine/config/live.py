"""Keeps a Config current as its files change."""

from dataclasses import replace
from pathlib import Path
from weakref import WeakSet

import anyio

from kodine.config.loading import load
from kodine.config.model import Config
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.config.trust import TrustRequest
from kodine.errors import ConfigError


class LiveConfig:
    """Only the first load can fail. After that, a broken edit keeps the last good Config."""

    def __init__(self, options: ConfigOptions) -> None:
        self._options = options
        self._sources = Sources(options.root)
        self._good = self._current = load(options, self._sources)
        self._reloading = anyio.Lock(fast_acquire=True)
        self._derived: WeakSet[LiveConfig] = WeakSet()

    def with_folders(self, folders: tuple[Path, ...]) -> "LiveConfig":
        """The configuration of a session that has these additional folders open.

        Whatever this one comes to trust, it trusts too, as both start the same MCP servers.
        """
        derived = LiveConfig(replace(self._options, additional_folders=folders))
        self._derived.add(derived)
        return derived

    async def current(self) -> Config:
        async with self._reloading:
            if self._sources.have_changed():
                await anyio.to_thread.run_sync(self._reload)
        return self._current

    async def trust(self, request: TrustRequest, *, keep: bool) -> None:
        """Trusts what the user was shown, which is not whatever the files hold by now."""
        async with self._reloading:
            if keep:
                await anyio.to_thread.run_sync(request.keep)
            else:
                records = dict(self._options.trusted_for_now)
                records.update({str(folder.root): folder.record() for folder in request.folders})
                servers = self._options.servers_trusted_for_now.union(
                    server.digest for server in request.servers
                )
                self._options = replace(
                    self._options, trusted_for_now=records, servers_trusted_for_now=servers
                )
            await anyio.to_thread.run_sync(self._reload)
        for derived in list(self._derived):
            await derived.trust(request, keep=keep)

    def _reload(self) -> None:
        self._sources = Sources(self._options.root)
        try:
            self._good = self._current = load(self._options, self._sources, self._good)
        except ConfigError as error:
            warning = f"{error} The last good configuration stays in effect."
            self._current = replace(self._good, warnings=(*self._good.warnings, warning))
