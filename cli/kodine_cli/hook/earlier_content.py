"""Works out what a file held before a client's edit, from the event that comes after the edit."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import anyio

from kodine.errors import ToolError
from kodine.index.insight.revisions import Repository
from kodine.tools.patch.hunks import FilePatch, Hunk
from kodine.tools.patch.splicing import apply_hunks
from kodine.workspace.text import Encoding
from kodine_cli.hook.events import Event

_OPPOSITE_SIGNS = {"+": "-", "-": "+", " ": " "}


def reported(event: Event, path: Path) -> dict[Path, bytes | None]:
    """The content by its path, if the tool's result gives it. None stands for no file."""
    response = event.response if isinstance(event.response, dict) else {}
    display = response.get("returnDisplay")
    told = display if isinstance(display, dict) else response
    if told.get("type") == "create" or told.get("isNewFile") is True:
        return {path: None}
    for name in ("originalFile", "original_file", "originalContent"):
        if isinstance(text := told.get(name), str) and text:
            return {path: text.encode(errors="replace")}
    return {}


def undone(event: Event, patches: Sequence[FilePatch], after: bytes) -> bytes | None:
    """The content without the call's replacements or patches, if they can be found in it."""
    encoding = Encoding.of(after)
    text = encoding.decode(after)
    if patches:
        with suppress(ToolError):
            for patch in reversed(patches):
                text = apply_hunks("", text, list(map(_reversed, patch.hunks))).text
            return encoding.encode(text)
        return None
    if not (replacements := _replacements(event)):
        return None
    text = text.replace("\r\n", "\n")
    for old, new in reversed(replacements):
        if not new or text.count(new) != 1:
            return None
        text = text.replace(new, old)
    return text.encode(errors="replace")


def committed(path: Path) -> bytes | None:
    """The content in git's last commit, if the file is in it."""
    folder = next(parent for parent in path.parents if parent.is_dir())
    return anyio.run(Repository(folder).last_committed, path.relative_to(folder).as_posix())


def leads_to(event: Event, before: bytes, after: bytes | None) -> bool:
    """Whether the call's replacements turn `before` into `after`."""
    for old, new in _replacements(event):
        before = before.replace(old.encode(errors="replace"), new.encode(errors="replace"))
    return bool(_replacements(event)) and before == after


def _replacements(event: Event) -> list[tuple[str, str]]:
    """The old and the new text of each, with line feeds alone. Empty if the call has none."""
    edits = event.arguments.get("edits")
    replacements = []
    for edit in edits if isinstance(edits, list) else [event.arguments]:
        old, new = edit.get("old_string"), edit.get("new_string")
        if not (isinstance(old, str) and isinstance(new, str)):
            return []
        replacements.append((old.replace("\r\n", "\n"), new.replace("\r\n", "\n")))
    return replacements


def _reversed(hunk: Hunk) -> Hunk:
    lines = tuple(replace(line, sign=_OPPOSITE_SIGNS[line.sign]) for line in hunk.lines)
    return replace(hunk, lines=lines)
