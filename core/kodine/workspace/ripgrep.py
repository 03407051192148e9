"""Runs ripgrep, and so defines which files belong to a project."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import anyio

from kodine.errors import ToolError
from kodine.workspace import processes
from kodine.workspace.listing import ALWAYS_SKIPPED, program
from kodine.workspace.storage import file_stamp
from kodine.workspace.system import IS_WINDOWS, pathnames
from kodine.workspace.system.programs import find_program
from kodine.workspace.work_trees import git_folder_of, worktrees_below

DEADLINE_SECONDS = 20
MAX_OUTPUT_BYTES = 64 << 20
SOME_UNREADABLE = "some files could not be read"
_MAX_FORCED_FILES = 2000
_MAX_COMMAND_LINE = 32_000 if IS_WINDOWS else 500_000
_RECENT_SECONDS = 10


@dataclass(frozen=True)
class Output:
    data: bytes
    """Paths in it are absolute."""
    gap: str = ""
    """Why the output is incomplete, if it is."""

    def paths(self) -> list[str]:
        """For output that is a list of paths, each of which ends in a NUL."""
        # Output that was cut short may end in the middle of a character.
        whole = self.data[: self.data.rfind(b"\0") + 1]
        return os.fsdecode(whole).split("\0")[:-1]


class Ripgrep:
    """Sees hidden files and all that git tracks. Does not follow links.

    It skips ignored files, and the worktrees of the same repository below the searched folder.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._forced: tuple[object, list[str]] = (None, [])
        self._recent: tuple[Path | None, float, list[str]] = (None, 0, [])

    async def files(self, path: Path, *arguments: str) -> tuple[list[str], str]:
        """The absolute paths of the files under `path`, and why any are missing."""
        output = await self.run(["--files", "--null", *arguments], path)
        return list(dict.fromkeys(output.paths())), output.gap

    async def recent_files(self, path: Path) -> list[str]:
        """Like `files`, but possibly some seconds old."""
        listed, expiry, files = self._recent
        if listed != path or anyio.current_time() > expiry:
            files, _ = await self.files(path)
            self._recent = path, anyio.current_time() + _RECENT_SECONDS, files
        return files

    async def run(self, arguments: Sequence[str], path: Path) -> Output:
        exclusions = map(self._exclusion, self.worktrees_below(path))
        argv = [*self._command(), *arguments, *exclusions, "--"]
        targets = [path.as_posix(), *await self._forced_under(path)]
        deadline = anyio.current_time() + DEADLINE_SECONDS
        data, gap = b"", ""
        for batch in _batches(argv, targets):
            output = await self._run([*argv, *batch], deadline, MAX_OUTPUT_BYTES - len(data))
            data, gap = data + output.data, output.gap or gap
            if gap not in ("", SOME_UNREADABLE):
                break
        return Output(data, gap)

    async def _run(self, argv: Sequence[str], deadline: float, max_bytes: int) -> Output:
        chunks: list[bytes] = []
        size = 0
        complaints = processes.OutputWindow(2000, 1)

        def collect(chunk: bytes) -> None:
            nonlocal size
            chunks.append(chunk)
            size += len(chunk)
            if size > max_bytes:
                flood.cancel()

        with anyio.CancelScope() as flood:
            ended = await processes.run(
                argv,
                cwd=self._root,
                timeout=deadline - anyio.current_time(),
                stdout=collect,
                stderr=complaints.add,
            )
        data = b"".join(chunks)
        if flood.cancelled_caught:
            return Output(data, f"stopped after {MAX_OUTPUT_BYTES >> 20} MB of results")
        if ended.code is None:
            return Output(data, f"stopped after {DEADLINE_SECONDS} s")
        # --no-messages silences unreadable files, so any text is about our arguments.
        if ended.code == 2 and complaints.size:
            raise ToolError(complaints.text().removeprefix("rg: ").strip())
        return Output(data, SOME_UNREADABLE if ended.code == 2 else "")

    def worktrees_below(self, path: Path) -> list[Path]:
        top = self._work_tree()
        return worktrees_below(path, top) if top else []

    def _exclusion(self, folder: Path) -> str:
        # ripgrep matches a glob against the path from its own folder, or else the whole path.
        name = folder.as_posix().removeprefix(pathnames.join(self._root, ""))
        literal = re.sub(r"[\\*?\[\]{} ]", r"\\\g<0>", name)
        # A glob must be UTF-8, so a wildcard stands for each byte that is not.
        return "--glob=!/" + re.sub("[\udc80-\udcff]", "?", literal)

    def _command(self) -> list[str]:
        argv = [program(), "--no-config", "--hidden", "--no-messages", "--no-ignore-messages"]
        argv.append("--path-separator=/")
        if self._work_tree() is None:
            # Inside a repository this flag would also apply ignore files from above it.
            argv.append("--no-require-git")
        return argv + [f"--glob=!{name}" for name in ALWAYS_SKIPPED]

    def _work_tree(self) -> Path | None:
        folders = (self._root, *self._root.parents)
        return next((folder for folder in folders if (folder / ".git").exists()), None)

    async def _forced_under(self, path: Path) -> list[str]:
        """Files that git tracks although an ignore rule matches them."""
        top = self._work_tree()
        git_folder = top and git_folder_of(top)
        if git_folder is None or find_program("git") is None:
            return []
        stamp = file_stamp(git_folder / "index"), file_stamp(self._root / ".gitignore")
        if stamp != self._forced[0]:
            self._forced = stamp, await self._list_forced()
        prefix = pathnames.join(path, "")
        return [
            name
            for name in self._forced[1]
            if name.startswith(prefix) and os.path.isfile(name) and pathnames.realpath(name) == name
        ]

    async def _list_forced(self) -> list[str]:
        chunks: list[bytes] = []
        # A repository's own fsmonitor setting would run a program of its choosing.
        git = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z"]
        await processes.run(
            [*git, "--cached", "--ignored", "--exclude-standard"],
            cwd=self._root,
            timeout=DEADLINE_SECONDS,
            stdout=chunks.append,
            stderr=lambda chunk: None,
        )
        names = Output(b"".join(chunks)).paths()
        kept = [name for name in names if set(name.split("/")).isdisjoint(ALWAYS_SKIPPED)]
        return [(self._root / name).as_posix() for name in kept[:_MAX_FORCED_FILES]]


def argument_batches(arguments: Sequence[str]) -> list[list[str]]:
    """Arguments in parts that each take a third of a command line, so that two fit in one run."""
    return list(_batches((), arguments, _MAX_COMMAND_LINE // 3))


def _batches(
    argv: Sequence[str], targets: Sequence[str], limit: int = _MAX_COMMAND_LINE
) -> Iterator[list[str]]:
    """The targets in parts, each of which fits on one command line after `argv`."""

    def length(word: str) -> int:
        # A space parts it from the next, and on Windows it may need quotes and escapes.
        return len(os.fsencode(word)) + word.count('"') + word.count("\\") + 3

    room = limit - sum(map(length, argv))
    batch: list[str] = []
    used = 0
    for target in targets:
        if batch and used + length(target) > room:
            yield batch
            batch, used = [], 0
        batch.append(target)
        used += length(target)
    yield batch
