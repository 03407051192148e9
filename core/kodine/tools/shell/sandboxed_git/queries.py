"""Asks git questions inside the sandbox, since a repository's settings can start programs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kodine.workspace import processes
from kodine.workspace.sandbox import Sandbox

_SECONDS = 20


@dataclass(frozen=True)
class Git:
    """Git, as a confined command would meet it in one folder."""

    sandbox: Sandbox
    environment: Mapping[str, str]
    folder: Path

    async def ask(self, *arguments: str) -> str | None:
        """What it prints, or None if it fails."""
        printed = bytearray()
        argv = ["git", "-c", "core.fsmonitor=false", "-c", "diff.relative=false", *arguments]
        ended = await processes.run(
            self.sandbox.command(argv, self.folder),
            cwd=Path("/"),
            timeout=_SECONDS,
            stdout=printed.extend,
            stderr=lambda complaint: None,
            environment=self.environment,
        )
        return os.fsdecode(bytes(printed)) if ended.code == 0 else None

    async def entries(self, *arguments: str) -> list[str]:
        """The entries that a command with `-z` prints. Empty if it fails."""
        return list(filter(None, (await self.ask(*arguments) or "").split("\0")))

    async def commit(self, name: str) -> str | None:
        """The id of the commit with that name, if there is one."""
        found = await self.ask("rev-parse", "-q", "--verify", f"{name}^{{commit}}")
        return found.strip() if found else None

    async def differing(self, *arguments: str) -> set[str]:
        """The files that `git diff` lists, relative to the top of the work tree."""
        options = ("--name-only", "-z", "--no-renames", "--ignore-submodules")
        return set(await self.entries("diff", *options, *arguments))
