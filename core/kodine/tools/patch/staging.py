"""Plays a patch through in memory, so that a later part sees what an earlier one did."""

import codecs
import os
from collections.abc import Mapping
from pathlib import Path

from kodine.errors import ToolError
from kodine.events import Change
from kodine.tools.files.missing import not_found
from kodine.tools.files.rewriting import TextFile, check_text, check_total, encoded
from kodine.tools.patch.hunks import FilePatch
from kodine.tools.patch.splicing import apply_hunks, new_file_text
from kodine.workspace.diffs import text_of
from kodine.workspace.files import mode_of
from kodine.workspace.identity import other_spelling
from kodine.workspace.paths import Workspace
from kodine.workspace.recipient import mention
from kodine.workspace.system.file_metadata import HAS_EXECUTE_BITS
from kodine.workspace.text import Encoding, has_raw_bytes

NO_EXECUTE_BITS = "Windows has no execute bit. `git update-index --chmod=+x` sets it in git."
_NEW_EXECUTABLE = 0o755


class Stage:
    """`paths` has the real path of each name in the patch, and `before` that path's content."""

    def __init__(
        self, workspace: Workspace, paths: Mapping[str, Path], before: Mapping[Path, bytes | None]
    ) -> None:
        self._workspace, self._paths, self._before = workspace, paths, before
        self._new_spellings: dict[Path, Path | None] = {}
        self._contents = dict(before)
        self._modes: dict[Path, int | None] = {}
        self.moved_from: dict[Path, Path] = {}
        self.first_lines: dict[Path, int] = {}
        self.notes: list[str] = []

    def changes(self) -> list[Change]:
        """Deletions come last, so that a crash during a move cannot lose the file."""
        changes = []
        for path, after in self._contents.items():
            mode = self._modes.get(path)
            mode = None if after is None or mode == mode_of(path) else mode
            spelling = None if after is None else self._new_spellings.get(path)
            if after != self._before[path] or mode is not None or spelling:
                changes.append(Change(path, self._before[path], after, mode, spelling))
        return sorted(changes, key=lambda change: change.after is None)

    def apply(self, patch: FilePatch) -> None:
        if patch.is_executable and not HAS_EXECUTE_BITS and NO_EXECUTE_BITS not in self.notes:
            self.notes.append(NO_EXECUTE_BITS)
        if patch.source is None:
            self._add(patch)
            return
        source = self._paths[patch.source]
        if patch.removes_source and os.path.islink(self._workspace.spelled(patch.source)):
            raise ToolError(
                f"{patch.source} is a symbolic link, and a patch cannot move or delete one. "
                f"Use {mention('run_command')} for it."
            )
        # git writes a copy against the source as it was, even if the same diff changes it.
        content = (self._before if patch.is_copy else self._contents)[source]
        if content is None:
            raise not_found(self._workspace, source)
        if patch.hunks:
            content = self._patched(source, content, patch)
        if patch.removes_source:
            self._contents[source] = None
        if patch.target is None:
            if patch.hunks and (text_of(content) or "").strip():
                raise ToolError(
                    f"{patch.source} holds more than the lines that the patch deletes. "
                    "Read it again; to delete it whatever it holds, give no hunk."
                )
            return
        target = source if patch.target == patch.source else self._vacant(patch.target)
        mode = mode_of(source) if patch.is_copy else self._modes.get(source, mode_of(source))
        self._contents[target], self._modes[target] = (
            content,
            with_execute_bits(mode, patch.is_executable),
        )
        if patch.is_copy:
            check_total(self._contents.values())
        if target != source and patch.removes_source:
            self.moved_from[target] = self.moved_from.pop(source, source)

    def _add(self, patch: FilePatch) -> None:
        name = patch.target or ""
        path, text = self._vacant(name), new_file_text(name, patch.hunks)
        check_text(text)
        self._contents[path] = encoded(text, Encoding())
        self._modes[path] = with_execute_bits(None, patch.is_executable)

    def _vacant(self, name: str) -> Path:
        path = self._paths[name]
        self._workspace.check_new(name)
        if self._contents[path] is not None or os.path.islink(self._workspace.spelled(name)):
            raise ToolError(f"{name} already exists. Update it, or delete it earlier in the patch.")
        # On a disk that ignores letter case, this may be the path that the patch has just freed.
        self._new_spellings[path] = other_spelling(path, os.path.basename(name))
        return path

    def _patched(self, path: Path, content: bytes, patch: FilePatch) -> bytes:
        file = TextFile.of(path, self._workspace.display(path), content)
        # A diff that comes straight from git holds the file's own bytes.
        if not any(has_raw_bytes(line.text) for hunk in patch.hunks for line in hunk.lines):
            file = file.as_declared()
        # git shows a UTF-8 byte order mark as part of the first line, and may so remove it.
        shows_mark = content.startswith(codecs.BOM_UTF8) and any(
            line.text.startswith("\ufeff") for line in patch.hunks[0].old[:1]
        )
        patched = apply_hunks(file.name, "\ufeff" * shows_mark + file.text, patch.hunks)
        self.notes += patched.notes
        self.first_lines.setdefault(path, patched.first_line)
        added = (line.text for hunk in patch.hunks for line in hunk.lines if line.sign == "+")
        inserted = "".join(added).replace("\ufeff", "")
        after = file.edited(patched.text, inserted).after or b""
        drops_mark = shows_mark and not patched.text.startswith("\ufeff")
        return after.removeprefix(codecs.BOM_UTF8) if drops_mark else after


def with_execute_bits(mode: int | None, is_executable: bool | None) -> int | None:
    """A diff knows only whether a file can be run, so its other bits are kept."""
    if not HAS_EXECUTE_BITS:
        return mode
    if mode is None or is_executable is None:
        return _NEW_EXECUTABLE if is_executable else mode
    return mode | (mode & 0o444) >> 2 if is_executable else mode & ~0o111
