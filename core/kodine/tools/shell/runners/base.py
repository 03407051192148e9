"""What every runner offers. A runner object serves one run."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from kodine.errors import ToolError
from kodine.tools.shell.runners.console import read_console
from kodine.tools.shell.runners.tally import Tally
from kodine.workspace.ripgrep import ALWAYS_SKIPPED

_MAX_REPORT_BYTES = 200_000_000
_BUILD_FILE_CHARACTERS = 20_000_000
_MAX_FOLDERS = 2000


@dataclass(frozen=True)
class Request:
    root: Path
    cwd: Path
    target: str
    path: str
    """The PATH that commands get."""

    def has(self, *names: str) -> bool:
        return any((self.cwd / name).is_file() for name in names)

    def text_of(self, name: str) -> str:
        return start_of(self.cwd / name) if self.has(name) else ""

    def folders_up(self) -> list[Path]:
        """The folder of the run, then each above it that is in the project."""
        return [self.cwd, *(up for up in self.cwd.parents if up.is_relative_to(self.root))]

    def file_names(self) -> Iterator[str]:
        for _, folders, files in islice(os.walk(self.cwd), _MAX_FOLDERS):
            folders[:] = [
                name
                for name in folders
                if name not in (*ALWAYS_SKIPPED, "site-packages") and not name.startswith(".")
            ]
            yield from files


class Runner:
    """By itself, a command of which only the console output is known."""

    expects_counts = False
    """Whether a run that reports no counts has gone wrong."""
    may_run_python = True
    spellings: tuple[str, ...] = ()
    """Other ways in which a permission rule may write the command."""

    def __init__(self, request: Request, command: str) -> None:
        self.request = request
        self.command = command
        """What is judged and shown. It lacks only the options that ask for our report."""
        self.variables: dict[str, str] = {}

    def prepare(self, reports: Path) -> str:
        """The line to run. `reports` is a new, empty folder. Blocks."""
        return self.command

    def shown(self, chunk: bytes) -> bytes:
        """The next piece of output, as a reader should see it. An empty one is the last."""
        return chunk

    def tally(self, reports: Path, console: str) -> Tally:
        """Blocks."""
        return read_console(console)


class ReportingRunner(Runner):
    expects_counts = True
    may_run_python = False

    def __init__(self, request: Request, *words: str) -> None:
        super().__init__(request, shlex.join(words))


def start_of(build_file: Path) -> str:
    with build_file.open(encoding="utf-8-sig", errors="replace") as stream:
        return stream.read(_BUILD_FILE_CHARACTERS)


def is_report(path: Path) -> bool:
    """Tests can write here, so a link or a pipe is not followed."""
    if path.is_symlink() or not path.is_file():
        return False
    if (size := path.stat().st_size) > _MAX_REPORT_BYTES:
        raise ToolError(f"The test report {path.name} is over 200 MB. Run fewer tests at once.")
    return size > 0


def read_report(path: Path) -> bytes | None:
    return path.read_bytes() if is_report(path) else None


def literal_pattern(name: str) -> str:
    """For a runner that takes a regular expression. `.*`, `|` and anchors mark one as meant."""
    if re.search(r"\.\*|\||^\^|\$$", name):
        return name
    return re.sub(r"[\\.+*?()\[\]{}^$]", r"\\\g<0>", name)
