"""Output that is too long to show, kept in a file so that it can be paged."""

import re
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from kodine.workspace.processes import OutputWindow
from kodine.workspace.recipient import fitting_length, has_tool, page_limit
from kodine.workspace.storage import make_private_folder
from kodine.workspace.terminal_text import (
    RedrawFilter,
    has_overwritten_text,
    last_line_of,
    plain_text,
    without_escapes,
)

HEAD_BYTES, TAIL_BYTES = 10_000, 20_000
MAX_SAVED_BYTES = 20_000_000
_KEPT_FILES, _KEPT_BYTES, _KEPT_SECONDS = 100, 200_000_000, 7 * 24 * 3600
_HANDLE = re.compile("[0-9a-f]{20}")


class SavedOutput(OutputWindow):
    """Short output stays in memory. Longer output goes to a file, up to a cap."""

    def __init__(self, folder: Path) -> None:
        super().__init__(HEAD_BYTES, TAIL_BYTES)
        self.id = secrets.token_hex(10)
        """Unguessable, so holding it is enough to read the output and control the job."""
        self.failure = ""
        """Why the output could not be saved, if it could not."""
        self._path = folder / f"{self.id}.log"
        self._file: BinaryIO | None = None
        self._saved_bytes = 0

    def add(self, chunk: bytes) -> None:
        if self.size + len(chunk) > HEAD_BYTES + TAIL_BYTES:
            self.keep()
        if self._file and not self.failure:
            self._write(self._file, chunk)
        super().add(chunk)

    def keep(self) -> None:
        """Save all output, however short."""
        if self._file or self.failure:
            return
        try:
            make_private_folder(self._path.parent)
            _prune(self._path.parent)
            self._path.touch(mode=0o600)
            self._file = self._path.open("wb", buffering=0)
        except OSError as error:
            self.failure = error.strerror or str(error)
        else:
            self._write(self._file, self.latest(self.size))

    def close(self) -> None:
        if self._file:
            self._file.close()

    def how_to_page(self) -> str:
        if self.failure:
            folder = self._path.parent.as_posix()
            return f"The output could not be saved in {folder}: {self.failure}"
        if not has_tool("job"):
            return "The rest cannot be paged here, so ask for less"
        cap = f"first {MAX_SAVED_BYTES // 10**6} MB of the"
        part = cap if self.size > MAX_SAVED_BYTES else "whole"
        return f'To page the {part} output, call job with id="{self.id}" action="read"'

    def _write(self, file: BinaryIO, chunk: bytes) -> None:
        try:
            part = chunk[: MAX_SAVED_BYTES - self._saved_bytes]
            # A disk that fills takes part of a write, and fails only the next one.
            while part:
                self._saved_bytes += (written := file.write(part))
                part = part[written:]
        except OSError as error:
            self.failure = error.strerror or str(error)


class CommandOutput(SavedOutput):
    """A program's output, in which a redrawn line counts only in its last state."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.redraws = RedrawFilter()

    @property
    def hides_frames(self) -> bool:
        """Whether `text` lacks anything that came before a carriage return."""
        kept = (self._head + self._tail + self.redraws.held).decode(errors="replace")
        return self.redraws.dropped > 0 or has_overwritten_text(kept)

    def add(self, chunk: bytes) -> None:
        super().add(self.redraws.feed(chunk))

    def flush(self) -> None:
        """Takes in the present state of a line that is being redrawn."""
        if frame := self.redraws.release():
            super().add(frame)

    def close(self) -> None:
        self.flush()
        super().close()

    def last_line(self) -> str:
        return last_line_of(self.latest(400) + self.redraws.held)

    def text(self) -> str:
        self.flush()
        return super().text()

    def _readable(self, text: str) -> str:
        return plain_text(text)


def read_page(folder: Path, handle: str, offset: int) -> tuple[str, int, int] | None:
    """A page of text, the offset after it, and the bytes saved. None if there is no such file."""
    if not _HANDLE.fullmatch(handle):
        return None
    try:
        with (folder / f"{handle}.log").open("rb") as file:
            size = file.seek(0, 2)
            start = file.seek(min(offset, size))
            page = file.read(min(HEAD_BYTES + TAIL_BYTES, size - start))
    except FileNotFoundError:
        return None
    # Each byte is taken for a character, which counts no less than the text that it decodes to.
    page = page[: fitting_length(page.decode("latin-1"), page_limit())]
    if start + len(page) < size:
        # End on a whole line, or failing that on a whole character.
        page = page[: page.rfind(b"\n") + 1] or re.sub(rb"[\xc0-\xff][\x80-\xbf]{0,3}\Z", b"", page)
    return without_escapes(page.decode(errors="replace")), start + len(page), size


def _prune(folder: Path) -> None:
    files = []
    for path in folder.glob("*.log"):
        with suppress(FileNotFoundError):
            status = path.stat()
            files.append((status.st_mtime, status.st_size, path))
    total, oldest = 0, time.time() - _KEPT_SECONDS
    for count, (changed, size, path) in enumerate(sorted(files, reverse=True), 1):
        total += size
        if count >= _KEPT_FILES or total > _KEPT_BYTES or changed < oldest:
            # Windows does not delete a file that a running job still writes to.
            with suppress(FileNotFoundError, PermissionError):
                path.unlink()
