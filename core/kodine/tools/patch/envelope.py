"""Reads the `*** Begin Patch` form."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kodine.errors import ToolError
from kodine.tools.patch.hunks import (
    FilePatch,
    Header,
    Hunk,
    bad_line,
    is_blank,
    is_hunk_line,
    read_header,
    read_hunk,
    unsigned_line,
    without_blank_tail,
)

OPENING = re.compile(r"\*\*\* *(Begin Patch|(Add|Update|Delete) File:)", re.IGNORECASE)
_FILE = re.compile(r"\*\*\* *(Add|Update|Delete) File:(.*)", re.IGNORECASE)
_MOVE = re.compile(r"\*\*\* *Move to:(.*)", re.IGNORECASE)
_END = re.compile(r"\*\*\* *End Patch", re.IGNORECASE)
_END_OF_FILE = re.compile(r"\*\*\* *End of File", re.IGNORECASE)


def read_envelope(lines: Sequence[str]) -> Iterator[FilePatch]:
    """Text around an envelope, such as a code fence or a here-document, is passed over."""
    start, is_open = None, False
    for index, line in enumerate(lines):
        if OPENING.match(line) or _END.match(line):
            if start is not None:
                yield _read_file(lines, start, index)
            start, is_open = index if _FILE.match(line) else None, not _END.match(line)
        elif is_open and start is None and line.strip():
            raise bad_line(index, line, "comes before any `*** Add|Update|Delete File: PATH`.")
    if is_open:
        # A reply that was cut short would otherwise write half a file.
        raise ToolError("The patch has no `*** End Patch` line. Send the whole patch again.")


def _read_file(lines: Sequence[str], start: int, end: int) -> FilePatch:
    action = lines[start].partition(":")[0].lower()
    path = _path(lines, start)
    body = without_blank_tail(lines[start + 1 : end])
    if "add" in action:
        return FilePatch(None, path, tuple(_read_hunks(body, start + 1)))
    if "delete" in action:
        return FilePatch(path, None, tuple(_read_hunks(body, start + 1)))
    moves = bool(body and _MOVE.match(body[0]))
    hunks = tuple(_read_hunks(body[moves:], start + 1 + moves))
    if not hunks and not moves:
        raise bad_line(start, lines[start], "has no hunk after it. Add the lines to change.")
    return FilePatch(path, _path(lines, start + 1) if moves else path, hunks)


def _path(lines: Sequence[str], index: int) -> str:
    if path := lines[index].partition(":")[2].strip():
        return path
    raise bad_line(index, lines[index], "names no file. Put the path after the colon.")


def _read_hunks(lines: Sequence[str], offset: int) -> Iterator[Hunk]:
    header, body = Header(), list[str]()
    for index, line in enumerate([*lines, "@@"], offset):
        at_end = bool(_END_OF_FILE.match(line))
        if line.startswith("@@") or at_end:
            above = header.anchors
            if not all(map(is_blank, body)):
                yield read_hunk(header, without_blank_tail(body), at_end)
                above = ()
            header, body = Header() if at_end else read_header(line), []
            header = replace(header, anchors=(*above, *header.anchors)[-10:])
        elif is_hunk_line(line):
            body.append(line)
        else:
            raise unsigned_line(index, line)
