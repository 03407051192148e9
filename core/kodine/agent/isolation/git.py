"""The git commands behind a task's worktree. They all block.

None of them runs a hook, a filter or another program that the repository names. So git neither
checks files out nor converts them, and each version is the bytes that were on disk.
"""

import os
import re
import stat
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kodine.errors import ToolError
from kodine.workspace.listing import ALWAYS_SKIPPED
from kodine.workspace.system import pathnames
from kodine.workspace.system.git_settings import LONG_PATHS, NO_HOOKS
from kodine.workspace.system.launch import run_blocking
from kodine.workspace.text import one_line, shorten
from kodine.workspace.work_trees import git_folder_of, repository_of

FILE, EXECUTABLE, LINK = "100644", "100755", "120000"
CONFLICT_MARK = b"<<<<<<< the project now"

_SECONDS = 300
_SETTINGS = (NO_HOOKS, LONG_PATHS, "core.fsmonitor=false", "core.splitIndex=false")
# A partial clone would fetch a missing object, through a program that it names.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}
_SPECIAL_BYTE = re.compile(rb'[^ -~]|["\\]')
_MOST_CONFLICTS = 127
"""`git merge-file` exits with the number of conflicts. A higher code is a failure."""


class Version(NamedTuple):
    """A file's mode and content, as git names them. For a link, `blob` is where it leads."""

    mode: str
    blob: str


class Difference(NamedTuple):
    """One path before and after a task. None means that it does not exist."""

    name: str
    before: Version | None
    after: Version | None


def run_git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> bytes:
    """Git's output. Raises ToolError with git's own words if it fails."""
    done = _run(folder, arguments, stdin, variables or {})
    if done.returncode:
        said = shorten(one_line(done.stderr.decode(errors="replace")), 300)
        command = next(word for word in arguments if not word.startswith("-"))
        raise ToolError(f"`git {command}` failed: {said or 'it gave no reason'}")
    return done.stdout


def git_mode(mode: int) -> str:
    """Git's mode for a regular file with these permission bits."""
    return EXECUTABLE if mode & stat.S_IXUSR else FILE


def has_commit(top: Path) -> bool:
    """False only where git can read the repository, and finds no commit in it."""
    return _run(top, ["rev-parse", "--quiet", "--verify", "HEAD"], b"", {}).returncode != 1


def names_in(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def as_input(names: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{name}\0" for name in names))


def list_files(top: Path, *options: str, variables: Mapping[str, str] | None = None) -> set[str]:
    """The tracked and untracked paths below `top`, those of nested repositories too.

    Ignored files and nested worktrees are left out. A tracked path may have been deleted.
    """
    skipped = [f"--exclude={name}" for name in ALWAYS_SKIPPED]
    command = [*options, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *skipped]
    found = set()
    for name in names_in(run_git(top, *command, variables=variables)):
        path = pathnames.join(top, name)
        if not os.path.isdir(path) or os.path.islink(path) or not git_folder_of(Path(path)):
            found.add(name)
        elif repository_of(Path(path)) != repository_of(top):
            found.update(pathnames.join(name, inner) for inner in list_files(Path(path)))
    return found


def merge(ours: bytes, base: bytes, theirs: bytes) -> tuple[bytes, bool] | None:
    """The three-way merge, and whether it is clean. None for content that git cannot merge."""
    labels = ["-L", "the project now", "-L", "the start of the task", "-L", "the sub-agent"]
    with tempfile.TemporaryDirectory(prefix="kodine-merge-") as scratch:
        contents = {"ours": ours, "base": base, "theirs": theirs}
        for name, content in contents.items():
            Path(scratch, name).write_bytes(content)
        done = _run(Path(scratch), ["merge-file", "--stdout", *labels, *contents], b"", {})
    if not 0 <= done.returncode <= _MOST_CONFLICTS:
        return None
    return done.stdout, done.returncode == 0


@dataclass(frozen=True)
class Objects:
    """A store of file contents that reads the repository's objects, and never adds to them."""

    folder: Path
    repository: Path

    def store(self, top: Path, names: Iterable[str]) -> dict[str, Version]:
        """The version of each of these paths below `top` that is a file or a link."""
        versions, modes = {}, {}
        real_folders: dict[str, bool] = {}
        for name in names:
            path = pathnames.join(top, name)
            folder = os.path.dirname(path)
            if folder not in real_folders:
                real_folders[folder] = pathnames.realpath(folder) == folder
            # What lies behind a link is no part of the tree.
            if not (real_folders[folder] and os.path.lexists(path)):
                continue
            mode = os.lstat(path).st_mode
            if stat.S_ISLNK(mode):
                versions[name] = Version(LINK, os.readlink(path))
            elif stat.S_ISREG(mode):
                modes[name] = git_mode(mode)
        paths = b"".join(_quoted(pathnames.join(top, name)) + b"\n" for name in modes)
        blobs = self._git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=paths)
        for (name, kind), blob in zip(modes.items(), blobs.decode().split(), strict=True):
            versions[name] = Version(kind, blob)
        return versions

    def add(self, content: bytes) -> str:
        return self._git("hash-object", "-w", "--stdin", stdin=content).decode().strip()

    def contents(self, blobs: Collection[str]) -> dict[str, bytes]:
        """Leaves out those that git no longer has."""
        output = self._git("cat-file", "--batch", stdin="\n".join([*blobs, ""]).encode())
        found, at = {}, 0
        while start := output.find(b"\n", at) + 1:
            blob, *_, size = output[at:start].decode().split()
            at = start
            if size.isdigit():
                found[blob] = output[start : start + int(size)]
                at += int(size) + 1
        return found

    def patch(self, differences: Collection[Difference]) -> bytes:
        """The differences in the form that `git apply` takes."""
        before = self._tree({each.name: each.before for each in differences})
        after = self._tree({each.name: each.after for each in differences})
        options = "--patch", "--binary", "--no-ext-diff", "--no-textconv"
        return self._git("diff-tree", *options, before, after)

    def _tree(self, versions: Mapping[str, Version | None]) -> str:
        rows = []
        for name, version in versions.items():
            if version:
                is_link = version.mode == LINK
                blob = self.add(os.fsencode(version.blob)) if is_link else version.blob
                rows.append(f"{version.mode} {blob}\t{name}")
        with tempfile.TemporaryDirectory(prefix="kodine-index-") as scratch:
            index = pathnames.join(scratch, "index")
            self._git("update-index", "-z", "--index-info", stdin=as_input(rows), index=index)
            return self._git("write-tree", index=index).decode().strip()

    def _git(self, *arguments: str, stdin: bytes = b"", index: str | None = None) -> bytes:
        others = pathnames.join(self.repository, "objects")
        variables = {
            "GIT_DIR": self.repository.as_posix(),
            "GIT_WORK_TREE": self.folder.as_posix(),
            "GIT_INDEX_FILE": index or pathnames.join(self.folder, "no-index"),
            "GIT_OBJECT_DIRECTORY": self.folder.as_posix(),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": _quoted(others).decode(),
        }
        return run_git(self.folder, *arguments, stdin=stdin, variables=variables)


def _run(
    folder: Path, arguments: Iterable[str], stdin: bytes, variables: Mapping[str, str]
) -> "subprocess.CompletedProcess[bytes]":
    # Kodine may itself run in a git hook, whose variables name the user's index.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(("GIT_CONFIG", "GIT_EXEC_PATH"))
    }
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    try:
        return run_blocking(
            ["git", *settings, *arguments],
            cwd=folder,
            env={**environment, **_OFFLINE, **variables},
            input=stdin,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise ToolError(f"git took over {_SECONDS} s in {folder.as_posix()}") from error
    except OSError as error:
        raise ToolError(f"git could not be run ({error.strerror}: {error.filename})") from error


def _quoted(path: str) -> bytes:
    """The path in C quotes, which let it hold any character."""
    escaped = _SPECIAL_BYTE.sub(lambda match: b"\\%03o" % match[0][0], os.fsencode(path))
    return b'"' + escaped + b'"'
