"""One Host for each working folder that an editor or an MCP client names."""

from dataclasses import replace
from pathlib import Path

import anyio
from anyio.abc import TaskGroup, TaskStatus

from kodine.config.options import ConfigOptions
from kodine.errors import UsageError
from kodine.host import Host, open_host
from kodine.index.deadline import TimeLimits


class Hosts:
    """Opens each Host at first use, and keeps it until `background` ends."""

    def __init__(
        self, options: ConfigOptions, background: TaskGroup, limits: TimeLimits | None = None
    ) -> None:
        self.options, self._background, self._limits = options, background, limits
        self._hosts: dict[Path, Host] = {}
        self._lifetimes: dict[Path, anyio.CancelScope] = {}
        self._opening = anyio.Lock()

    async def at(self, folder: Path, *, trust: bool = True) -> Host:
        """With `trust` false, `--trust` does not extend to this folder."""
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder. Open a project's folder.")
        async with self._opening:
            if folder not in self._hosts:
                options = replace(self.options, folder=folder, trust=self.options.trust and trust)
                self._hosts[folder] = await self._background.start(self._hold, options)
        return self._hosts[folder]

    def close_deleted(self) -> None:
        """Closes the hosts whose folders are gone, as a worktree is once its work is merged."""
        for folder in [folder for folder in self._hosts if not folder.is_dir()]:
            del self._hosts[folder]
            self._lifetimes.pop(folder).cancel()

    async def _hold(self, options: ConfigOptions, task_status: TaskStatus[Host]) -> None:
        with anyio.CancelScope() as lifetime:
            async with open_host(options, self._limits) as host:
                self._lifetimes[options.folder] = lifetime
                task_status.started(host)
                await anyio.sleep_forever()
