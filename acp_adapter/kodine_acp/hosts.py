"""One Host for each project that the editor opens a session in."""

import os
from dataclasses import replace
from pathlib import Path

import anyio
from anyio.abc import TaskGroup, TaskStatus

from kodine.config.loading import ConfigOptions
from kodine.errors import UsageError
from kodine.host import Host, open_host


class Hosts:
    """With `is_fixed`, every session uses the root in `options`, whatever its folder."""

    def __init__(self, options: ConfigOptions, is_fixed: bool, background: TaskGroup) -> None:
        self.options, self._is_fixed, self._background = options, is_fixed, background
        self._hosts: dict[Path, Host] = {}
        self._opening = anyio.Lock()

    def root_for(self, cwd: str) -> Path:
        if not os.path.isabs(cwd) or "\0" in cwd:
            raise UsageError(f"cwd must be an absolute path, not {cwd!r}.")
        return self.options.root if self._is_fixed else Path(os.path.realpath(cwd))

    async def at(self, root: Path) -> Host:
        if not root.is_dir():
            raise UsageError(f"{root} is not a folder. Open a project's folder.")
        async with self._opening:
            if root not in self._hosts:
                self._hosts[root] = await self._background.start(self._hold, root)
        return self._hosts[root]

    async def _hold(self, root: Path, task_status: TaskStatus[Host]) -> None:
        async with open_host(replace(self.options, root=root)) as host:
            task_status.started(host)
            await anyio.sleep_forever()
