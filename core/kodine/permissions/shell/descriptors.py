"""Finds the input files that a line writes by opening their descriptors again.

On Linux, `cat <file >/dev/stdin` empties the file. The order of redirections is not followed, so
a descriptor stands for every file that the line gives it anywhere.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from kodine.permissions.shell.expansion import Argument

_STANDARD = {"/dev/stdin": "0", "/dev/stdout": "1", "/dev/stderr": "2"}
_NUMBERED = re.compile(r"/(?:dev|proc/[\w-]+)/fd/(\d+)")


@dataclass(frozen=True)
class Input:
    """A file that a redirection opens for reading."""

    file: Argument
    folder: str


class Descriptors:
    """What a line's redirections do with file descriptors."""

    def __init__(self) -> None:
        self._inputs: dict[str, list[Input]] = defaultdict(list)
        self._sources: dict[str, list[str]] = defaultdict(list)
        self._written: list[str] = []

    def note_input(self, descriptor: str, opened: Input) -> None:
        if source := _named_by(posixpath.join(opened.folder, opened.file.value)):
            self.note_copy(descriptor, source)
        else:
            self._inputs[_key(descriptor)].append(opened)

    def note_copy(self, descriptor: str, source: str) -> None:
        self._sources[_key(descriptor)].append(_key(source))

    def note_write(self, path: str) -> None:
        if descriptor := _named_by(path):
            self._written.append(_key(descriptor))

    def written_inputs(self) -> Iterator[Input]:
        reached = list(dict.fromkeys(self._written))
        for descriptor in reached:
            yield from self._inputs[descriptor]
            reached += sorted({*self._sources[descriptor]} - {*reached})


def _named_by(path: str) -> str | None:
    path = "/" + posixpath.normpath(path).lstrip("/")
    numbered = _NUMBERED.fullmatch(path)
    return numbered[1] if numbered else _STANDARD.get(path)


def _key(descriptor: str) -> str:
    """Bash takes `03` for 3."""
    return descriptor.lstrip("0") or "0"
