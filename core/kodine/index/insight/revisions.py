"""Asks git which files changed. It writes nothing, and runs no program that a repository names."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from anyio import to_thread

from kodine.errors import ToolError
from kodine.index.facts import MAX_FILE_BYTES
from kodine.index.insight.differences import Status
from kodine.index.syntax.parsing import read_bytes
from kodine.workspace import processes
from kodine.workspace.listing import ALWAYS_SKIPPED
from kodine.workspace.system import pathnames
from kodine.workspace.text import one_line

_SECONDS = 20
_MAX_RANGE_LENGTH = 300
_RANGE = re.compile(r"(.*?)(?:(\.{2,3})(.*))?")
_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--relative", "--ignore-submodules")
_NO_PROGRAMS = ("--no-ext-diff", "--no-textconv")
_REGULAR = "100"
"""How the mode of a file starts, as against a link's or an absent one's."""


@dataclass(frozen=True)
class ChangedFile:
    path: str
    before: str | None
    """A blob's id, or None if there was no such file."""
    after: str | None
    """The same, or an empty id for the file on disk."""

    @property
    def status(self) -> Status:
        if self.before is None:
            return "added"
        return "removed" if self.after is None else "changed"


class Repository:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._settings = {"core.fsmonitor": "false"}

    async def changed_files(self, revisions: str) -> list[ChangedFile]:
        """As `git diff` reads `revisions`, with untracked files too. Empty stands for HEAD."""
        parts = _RANGE.fullmatch(revisions)
        if parts is None or len(revisions) > _MAX_RANGE_LENGTH or not revisions.isprintable():
            raise ToolError("`range` is one commit, `A..B` or `A...B`, on one short line.")
        if await self._try("rev-parse", "--git-dir") is None:
            raise ToolError(
                "git cannot read a repository here, so there is no diff. Give `symbol` instead."
            )
        await self._disable_filters()
        first, dots, second = parts.groups()
        if not dots:
            return await self._since(await self._commit(first) if first else await self._head())
        old, new = await self._commit(first or "HEAD"), await self._commit(second or "HEAD")
        if dots == "...":
            if (base := await self._try("merge-base", old, new)) is None:
                raise ToolError(f"The ends of {revisions} share no history. Use two dots.")
            old = base.decode().strip()
        return _entries(await self._ask("diff-tree", "-r", *_RAW, *_NO_PROGRAMS, old, new, "--"))

    async def contents(self, file: ChangedFile) -> tuple[bytes | None, bytes | None]:
        """Before and after. Of a file past the index's limit, just enough to show that."""
        before = await self._blob(file.before)
        if file.after == "":
            return before, await to_thread.run_sync(self._on_disk, file.path)
        return before, await self._blob(file.after)

    async def last_committed(self, path: str) -> bytes | None:
        """A file's content at HEAD. None if it is not there, or there is no repository."""
        name = await self._try("rev-parse", "--verify", "--quiet", f"HEAD:./{path}")
        return await self._blob(name.decode().strip() if name else None)

    async def _since(self, tree: str) -> list[ChangedFile]:
        tracked = _entries(await self._ask("diff-index", *_RAW, *_NO_PROGRAMS, tree, "--"))
        skipped = [f"--exclude={name}" for name in ALWAYS_SKIPPED]
        listed = await self._ask("ls-files", "-z", "--others", "--exclude-standard", *skipped)
        files = {file.path: file for file in tracked}
        for path in os.fsdecode(listed).split("\0")[:-1]:
            files[path] = ChangedFile(path, files[path].before if path in files else None, "")
        return await to_thread.run_sync(lambda: list(filter(self._differs, files.values())))

    def _differs(self, file: ChangedFile) -> bool:
        """`diff-index` also lists what was only touched, since it refreshes nothing."""
        if file.after != "" or file.before is None:
            return file.after != file.before
        if (data := self._on_disk(file.path)) is None:
            return True
        algorithm = "sha1" if len(file.before) == 40 else "sha256"
        return all(
            hashlib.new(algorithm, b"blob %d\0%b" % (len(form), form)).hexdigest() != file.before
            for form in (data, data.replace(b"\r\n", b"\n"))
        )

    def _on_disk(self, path: str) -> bytes | None:
        absolute = pathnames.join(self._root, path)
        return read_bytes(absolute) if pathnames.realpath(absolute) == absolute else None

    async def _blob(self, name: str | None) -> bytes | None:
        return None if name is None else await self._ask("cat-file", "blob", name, is_file=True)

    async def _head(self) -> str:
        head = await self._try("rev-parse", "--verify", "--quiet", "HEAD")
        # Before the first commit, everything is new.
        return (head or await self._ask("hash-object", "-t", "tree", "--stdin")).decode().strip()

    async def _commit(self, name: str) -> str:
        verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        found = None if name.startswith(("-", "^")) else await self._try(*verify, name)
        commit = found and await self._try(*verify, f"{found.decode().strip()}^{{commit}}")
        if not commit:
            raise ToolError(
                f"`{one_line(name)}` names no commit. `range` is one commit, `A..B` or `A...B`, "
                "with no options or paths."
            )
        return commit.decode().strip()

    async def _disable_filters(self) -> None:
        """Git would run a file's clean filter to see whether it has changed."""
        keys = await self._try("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
        for key in os.fsdecode(keys or b"").split("\0")[:-1]:
            driver = key.rpartition(".")[0]
            self._settings |= {f"{driver}.{part}": "" for part in ("clean", "process", "required")}

    async def _try(self, *arguments: str) -> bytes | None:
        code, output, _ = await self._run(arguments, is_file=False)
        return output if code == 0 else None

    async def _ask(self, *arguments: str, is_file: bool = False) -> bytes:
        code, output, complaint = await self._run(arguments, is_file)
        if code != 0:
            raise ToolError(f"git {arguments[0]} failed: {complaint}. Give `symbol` instead.")
        return output

    async def _run(self, arguments: tuple[str, ...], is_file: bool) -> tuple[int, bytes, str]:
        environment = processes.inherited_environment(self._root)
        # A partial clone would fetch a missing blob, with the repository's own ssh command.
        environment |= {"GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}
        # Unlike `-c`, variables can name a driver that has `=` in its name.
        first = int(environment.get("GIT_CONFIG_COUNT") or 0)
        environment["GIT_CONFIG_COUNT"] = str(first + len(self._settings))
        for at, (key, value) in enumerate(self._settings.items(), first):
            environment |= {f"GIT_CONFIG_KEY_{at}": key, f"GIT_CONFIG_VALUE_{at}": value}
        output, complaints = bytearray(), processes.OutputWindow(1, 400)

        def collect(chunk: bytes) -> None:
            if not is_file or len(output) <= MAX_FILE_BYTES:
                output.extend(chunk)

        ended = await processes.run(
            ["git", "-c", "core.fsmonitor=false", *arguments],
            cwd=self._root,
            timeout=_SECONDS,
            stdout=collect,
            stderr=complaints.add,
            environment=environment,
        )
        if ended.code is None:
            raise ToolError(f"git took over {_SECONDS} s. Give `symbol` instead.")
        return ended.code, bytes(output), complaints.last_line()


def _entries(raw: bytes) -> list[ChangedFile]:
    fields = os.fsdecode(raw).split("\0")[:-1]
    files = []
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, status = facts.removeprefix(":").split()
        before = old if old_mode.startswith(_REGULAR) else None
        after = new if new_mode.startswith(_REGULAR) else None
        is_on_disk = status == "U" or (after is not None and not after.strip("0"))
        files.append(ChangedFile(path, before, "" if is_on_disk else after))
    return [file for file in files if file.before != file.after]
