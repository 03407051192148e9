"""Tells the two forms of patch apart, and bounds what one call may hold."""

from itertools import islice

from kodine.errors import ToolError
from kodine.tools.patch.envelope import OPENING, read_envelope
from kodine.tools.patch.hunks import FilePatch
from kodine.tools.patch.names import Exists
from kodine.tools.patch.unified import UnifiedReader

MAX_PATCH_CHARACTERS = 5_000_000
MAX_FILES = 500


def parse_patch(text: str, exists: Exists) -> list[FilePatch]:
    """`exists` settles which file is meant where a header could mean two."""
    if len(text) > MAX_PATCH_CHARACTERS:
        raise ToolError(f"The patch is over {MAX_PATCH_CHARACTERS:,} characters. Split it.")
    lines = text.removeprefix("\ufeff").removesuffix("\n").split("\n")
    marks = (line for line in lines if OPENING.match(line) or line.startswith(("--- ", "diff ")))
    first = next(marks, "")
    if first.endswith("\r"):
        # The patch itself was saved with CRLF, so these returns say nothing about the files.
        lines = [line.removesuffix("\r") for line in lines]
    files = read_envelope(lines) if OPENING.match(first) else UnifiedReader(lines, exists).files()
    patches = list(islice(files, MAX_FILES + 1))
    if not patches:
        raise ToolError(
            "The patch names no file. Send a unified diff (`--- a/PATH`, `+++ b/PATH`, `@@`), or "
            "`*** Begin Patch`, `*** Update File: PATH`, hunks and `*** End Patch`."
        )
    if len(patches) > MAX_FILES:
        raise ToolError(f"The patch has over {MAX_FILES} files. Split it.")
    if any("" in (patch.source, patch.target) for patch in patches):
        raise ToolError("A file header has an empty path. Name the file.")
    return patches
