"""File access through the editor, so that its unsaved buffers are read and changed."""

import asyncio
import codecs
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import anyio

from kodine.errors import ToolError
from kodine.events import Change
from kodine.tools.files.endings import with_endings_of
from kodine.workspace.files import Disk, UnconfirmedWriteError, mode_of
from kodine.workspace.paths import Workspace
from kodine.workspace.text import scrub
from kodine_acp.editor import Editor, EditorError, Json

_PATIENCE_SECONDS = 10
_BOM = "\ufeff"


class EditorFiles:
    """The protocol carries only Unicode text. Any other file stays on disk, and so stays whole."""

    def __init__(self, editor: Editor, session: str, workspace: Workspace) -> None:
        self._editor, self._session, self._workspace = editor, session, workspace
        self._disk = Disk()
        self._unreadable: set[Path] = set()
        self._hides_bom: set[Path] = set()

    async def read(self, path: Path) -> bytes | None:
        stored = await self._disk.read(path)
        saved = _as_text(stored)
        if saved is None or not self._serves("readTextFile", path):
            return stored
        try:
            reply = await self._ask("fs/read_text_file", path)
        except EditorError:
            reply = {}
        if not isinstance(buffer := reply.get("content"), str):
            if stored is not None:
                self._unreadable.add(path)
            return stored
        self._unreadable.discard(path)
        if stored is None and not buffer:
            return None
        # Editors hide a byte order mark and CRLF endings, and restore them on saving.
        self._hides_bom.discard(path)
        if saved.startswith(_BOM) and not buffer.startswith(_BOM):
            self._hides_bom.add(path)
            buffer = _BOM + buffer
        return scrub(buffer if "\r" in buffer else with_endings_of(saved, buffer, "\n")).encode()

    async def write(self, change: Change, *, exactly: bool = False) -> bytes | None:
        if change.after is None and not change.path.exists():
            # The protocol cannot delete a file that only the editor holds, so it is emptied.
            change = replace(change, after=b"")
        path, text = change.path, _as_text(change.after)
        is_text_edit = change.after is not None and _as_text(change.before) is not None
        is_plain = change.mode in (None, mode_of(path)) and path not in self._unreadable
        is_served = self._serves("writeTextFile", path) and not path.is_dir()
        if text is None or not (is_text_edit and is_plain and is_served):
            return await self._disk.write(change)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
        content = text.removeprefix(_BOM) if path in self._hides_bom else text
        saved = await self._save(change, content)
        if exactly and saved != change.after and saved == await self._disk.read(path):
            # The editor has no unsaved text now, so it reloads the file.
            return await self._disk.write(change)
        return saved

    async def _save(self, change: Change, content: str) -> bytes | None:
        """Has the editor write the file, and returns what it saved."""
        path, stored = change.path, await self._disk.read(change.path)

        async def outcome() -> bytes | None:
            try:
                await self._editor.request(
                    "fs/write_text_file", self._session, path=str(path), content=content
                )
            except EditorError as error:
                raise ToolError(
                    f"{path.as_posix()} was not written: {error}. Tell the user."
                ) from error
            if (now := await self._disk.read(path)) != stored:
                return now
            # The editor has only changed its buffer, or its formatting has undone the change.
            with suppress(ToolError):
                buffer = await self.read(path)
                if self._serves("readTextFile", path) and path not in self._unreadable:
                    return buffer if buffer is not None else change.after
            return change.after

        # A write cannot be cancelled, so a silent editor would hold the turn for ever.
        writing = asyncio.ensure_future(outcome())
        await asyncio.wait([writing], timeout=_PATIENCE_SECONDS)
        if writing.done():
            return writing.result()
        now = await self._disk.read(path)
        raise UnconfirmedWriteError(path, change.after if now == stored else now, lambda: writing)

    async def _ask(self, method: str, path: Path) -> Json:
        with anyio.move_on_after(_PATIENCE_SECONDS):
            return await self._editor.request(method, self._session, path=str(path))
        raise ToolError(
            f"The editor did not answer {method} for {path.as_posix()}. Check the file."
        )

    def _serves(self, capability: str, path: Path) -> bool:
        is_sendable = scrub(str(path)) == str(path)
        return (
            is_sendable and self._workspace.contains(path) and self._editor.offers("fs", capability)
        )


def _as_text(content: bytes | None) -> str | None:
    with suppress(UnicodeDecodeError):
        return None if b"\0" in (content or b"") else codecs.decode(content or b"")
    return None
