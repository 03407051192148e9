"""Confines a program with bubblewrap. It knows paths, and nothing of permission rules."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import anyio

from kodine.errors import ToolError
from kodine.workspace.system import bubblewrap, pathnames

# A read-only mount does not stop a connection to a socket, and these hold the user's sockets.
SHARED_FOLDERS = (Path("/tmp"), Path("/var/tmp"), Path("/run"))


@dataclass(frozen=True)
class Confinement:
    """Every path is real. All that is not named can be read and not written."""

    writable: Sequence[Path]
    read_only: Sequence[Path]
    hidden: Sequence[Path]
    """Such a file cannot be opened, and such a folder is empty."""
    pinned: Sequence[Path]
    """Paths that must not be moved away from the rule that protects them."""
    network: bool
    stand_ins: Mapping[Path, Path] = field(default_factory=dict)
    """What is mounted over a hidden path, where that is not the usual device or empty folder."""

    def allows_writing(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self.writable))

    def shows(self, path: Path) -> bool:
        """Whether the innermost mount above a path leaves it visible."""
        for up in (path, *path.parents):
            if up in self.hidden:
                return False
            if up in self.writable or up in self.read_only:
                return True
            if up in SHARED_FOLDERS:
                return False
        return True

    def options(self) -> list[str]:
        mounts = {path: ["--tmpfs"] for path in SHARED_FOLDERS if _is_real_folder(path)}
        # A folder that is a mount point cannot be renamed.
        parents = (up for path in self.pinned for up in path.parents if self.allows_writing(up))
        mounts |= {path: ["--bind", str(path)] for path in (*self.writable, *parents)}
        mounts |= {path: ["--ro-bind-try", str(path)] for path in self.read_only}
        emptied = [path for path in self.hidden if path.is_dir() and path not in self.stand_ins]
        mounts |= {p: ["--ro-bind", str(self.stand_ins.get(p, os.devnull))] for p in self.hidden}
        mounts |= {path: ["--tmpfs"] for path in emptied}
        # Outer folders come first, so that the innermost mount decides.
        words = [word for path in sorted(mounts) for word in (*mounts[path], str(path))]
        words += (word for path in emptied for word in ("--remount-ro", str(path)))
        return [*bubblewrap.ISOLATION, *["--share-net"] * self.network, *words]


async def why_unusable() -> str | None:
    """Why the sandbox cannot start on this machine, and what to do about it. None if it can."""
    return await anyio.to_thread.run_sync(bubblewrap.why_unusable, bubblewrap.find_program(()))


def require_supported_system() -> None:
    """Raises ToolError unless this is Linux. It comes before any limit is worked out."""
    if why := bubblewrap.why_unsupported():
        raise _refusal(why)


def _refusal(why: str | None) -> ToolError:
    return ToolError(f"Nothing was run: `sandbox` is on, but {why}")


@dataclass(frozen=True)
class Sandbox:
    """A bubblewrap that is known to work, and the limits to start it with."""

    program: str
    confinement: Confinement

    @classmethod
    async def checked(cls, confinement: Confinement) -> "Sandbox":
        """Raises ToolError if there can be none."""
        program = bubblewrap.find_program(confinement.writable)
        why = await anyio.to_thread.run_sync(bubblewrap.why_unusable, program)
        if why or program is None:
            raise _refusal(why)
        return cls(program, confinement)

    def command(self, argv: Sequence[str], cwd: Path) -> list[str]:
        """The command that runs `argv` in the sandbox."""
        return [self.program, *self.confinement.options(), "--chdir", str(cwd), "--", *argv]

    def but(self, **changes: Any) -> "Sandbox":
        """The same, with some fields of its confinement replaced."""
        return Sandbox(self.program, replace(self.confinement, **changes))


def toolchains_in(folders: Sequence[Path], environment: Mapping[str, str]) -> Iterator[Path]:
    """The installations on PATH that would vanish if `folders` were hidden."""
    for entry in filter(pathnames.isabs, environment.get("PATH", "").split(os.pathsep)):
        for path in (Path(entry), Path(pathnames.realpath(entry))):
            if path.name in ("bin", ".bin", "shims") and path.parent not in folders:
                path = path.parent
            if any(folder in path.parents for folder in folders) and path.is_dir():
                yield path


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
