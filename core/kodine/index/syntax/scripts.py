"""Tells the language of a file that has no suffix by its `#!` line.

One process may serve several projects, and most code knows a file only by its relative path. So
each query says with `in_project` where such paths start, and that holds for its threads too.
"""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from kodine.workspace.system import pathnames
from kodine.workspace.system.opening import open_without_blocking

_SUFFIXES = {
    **dict.fromkeys(("python", "pypy", "uv"), ".py"),
    **dict.fromkeys(("node", "nodejs", "zx"), ".js"),
    **dict.fromkeys(("deno", "bun", "tsx", "ts-node"), ".ts"),
    **dict.fromkeys(("sh", "bash", "dash", "ash", "ksh", "zsh"), ".sh"),
    **dict.fromkeys(("ruby", "jruby"), ".rb"),
    **dict.fromkeys(("lua", "luajit"), ".lua"),
    "php": ".php",
    "swift": ".swift",
    "dart": ".dart",
}
"""By interpreter, the suffix that its scripts would have."""
_HEAD_BYTES = 256
_FIRST_LINE = re.compile(rb"(?:\xef\xbb\xbf)?#!([^\r\n]*)")
_VERSION = re.compile(r"-?[\d.]+[a-z]?$")
_ENV_OPTIONS_WITH_VALUE = ("-u", "--unset", "-C", "--chdir", "-P")

_project: ContextVar[tuple[str, dict[str, str]] | None] = ContextVar("project", default=None)


@contextmanager
def in_project(root: str | os.PathLike[str]) -> Iterator[None]:
    """Meanwhile, relative paths start at `root`, and no file's first line is read twice."""
    token = _project.set((os.fspath(root), {}))
    try:
        yield
    finally:
        _project.reset(token)


def has_no_suffix(path: str) -> bool:
    return path.rfind(".") <= path.rfind("/")


def script_suffix(path: str) -> str:
    """The suffix that a file's first line stands for, or else nothing."""
    if (project := _project.get()) is None:
        return read_script_suffix(path) if pathnames.isabs(path) else ""
    root, known = project
    if path not in known:
        known[path] = read_script_suffix(pathnames.join(root, path))
    return known[path]


def read_script_suffix(absolute: str) -> str:
    """Like `script_suffix`, for the file as it is at this moment."""
    try:
        # Reading from a pipe or a device could block, or take input that is meant for another.
        if not (stat.S_ISREG((status := os.stat(absolute)).st_mode) and status.st_size):
            return ""
        with open_without_blocking(absolute, buffering=0) as stream:
            return suffix_in(stream.read(_HEAD_BYTES) or b"")
    except (OSError, ValueError):
        return ""


def suffix_in(data: bytes) -> str:
    """Like `script_suffix`, for a file's bytes."""
    if (line := _FIRST_LINE.match(data, 0, _HEAD_BYTES)) is None:
        return ""
    words = line[1].decode(errors="replace").split()
    if words and os.path.basename(words[0]) == "env":
        words = _command_of_env(words[1:])
    name = os.path.basename(words[0]).strip("'\"") if words else ""
    return _SUFFIXES.get(_VERSION.sub("", name), "")


def _command_of_env(arguments: list[str]) -> list[str]:
    """What follows the options and the variables, as in `env -S LANG=C python3 -u`."""
    words = [word.removeprefix("--split-string=").removeprefix("-S") for word in arguments]
    words = [word for word in words if word]
    while words and (words[0].startswith("-") or "=" in words[0]):
        words = words[2:] if words[0] in _ENV_OPTIONS_WITH_VALUE else words[1:]
    return words
