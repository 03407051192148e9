"""What searches the project, and each other worktree that a call has named."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from anyio.abc import TaskGroup

from kodine.index.deadline import TimeLimits
from kodine.index.lsp.servers import LanguageServers
from kodine.index.service import Index
from kodine.workspace.paths import Workspace
from kodine.workspace.ripgrep import Ripgrep


class Checkout(NamedTuple):
    """The services that see one worktree's files, and no others."""

    ripgrep: Ripgrep
    symbols: Index
    servers: LanguageServers


class Checkouts:
    """Makes each Checkout at first use, and tells all of them what may have changed."""

    def __init__(self, background: TaskGroup, limits: TimeLimits) -> None:
        self._background, self._limits = background, limits
        self._by_root: dict[Path, Checkout] = {}

    def of(self, workspace: Workspace) -> Checkout:
        root = workspace.root
        if root not in self._by_root:
            ripgrep = Ripgrep(root)
            servers = LanguageServers(root, ripgrep, self._background)
            self._by_root[root] = Checkout(
                ripgrep, Index(workspace, ripgrep, self._limits), servers
            )
        return self._by_root[root]

    def note_written(self, paths: Collection[Path]) -> None:
        for checkout in self._by_root.values():
            checkout.symbols.note_written(paths)

    def note_command_ran(self) -> None:
        for checkout in self._by_root.values():
            checkout.symbols.note_command_ran()

    async def aclose(self) -> None:
        for checkout in list(self._by_root.values()):
            await checkout.symbols.aclose()
