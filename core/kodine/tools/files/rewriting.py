"""Turns a file's new text into a Change, refusing text that would damage the file."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from kodine.errors import ToolError
from kodine.events import Change
from kodine.tools.base import Context, Shape
from kodine.tools.files.missing import not_found_in_project
from kodine.workspace.diffs import diff_of
from kodine.workspace.files import MAX_WHOLE_FILE_BYTES
from kodine.workspace.recipient import mention
from kodine.workspace.text import (
    SNIFF_BYTES,
    Encoding,
    declared_name,
    has_raw_bytes,
    is_binary,
    scrub,
)

MAX_TOTAL_BYTES = 100 << 20
"""For all the files of one change."""


class Written(Shape):
    path: str
    added: int
    removed: int


class Edited(Written):
    """What replacements did to one file. `line` is that of the first."""

    replacements: int
    line: int

    @classmethod
    def of(cls, change: Change, name: str, replacements: int, line: int) -> "Edited":
        diff = diff_of(change, name)
        return cls(
            path=name, added=diff.added, removed=diff.removed, replacements=replacements, line=line
        )

    def __str__(self) -> str:
        places = f"{self.replacements} places from " * (self.replacements > 1)
        return f"{self.path} at {places}line {self.line} (+{self.added} -{self.removed})"


@dataclass(frozen=True)
class TextFile:
    """A file's bytes and its text, which ignores a declared encoding unless `declared` is set."""

    path: Path
    name: str
    content: bytes
    text: str
    declared: Encoding | None = None

    @classmethod
    async def read(cls, path: Path, ctx: Context) -> "TextFile":
        name = ctx.workspace.display(path)
        if (content := await ctx.files.read(path)) is None:
            raise await not_found_in_project(ctx, path)
        return cls.of(path, name, content)

    @classmethod
    def of(cls, path: Path, name: str, content: bytes) -> "TextFile":
        if is_binary(content):
            raise ToolError(f"{name} is binary, {len(content)} bytes. It cannot be edited as text.")
        return cls(path, name, content, Encoding.of(content).decode(content))

    def as_declared(self) -> "TextFile":
        """The same file with the text that read_file shows, in the encoding that it declares."""
        encoding = Encoding.declared_in(self.content)
        return replace(self, text=encoding.decode(self.content), declared=encoding)

    def edited(self, text: str, inserted: str) -> Change:
        """`inserted` is the part of `text` that the caller wrote."""
        check_text(inserted)
        if has_raw_bytes(self.text):
            foreign = sorted(c for c in set(inserted) if not c.isascii() and c not in self.text)
            if foreign:
                raise ToolError(
                    f"{self.name} is not UTF-8, so {foreign[0]!r} cannot be written in its "
                    "encoding. Keep to ASCII, and leave characters shown as � out of the edit."
                )
        if self.declared is None:
            return Change(self.path, self.content, encoded(text, Encoding.of(self.content)))
        encoding = encoding_for(self.path, self.content, text)
        if encoding != self.declared and not (self.content.isascii() or text.isascii()):
            raise ToolError(
                f"{self.name} is saved as {self.declared.name}, and would no longer declare that. "
                f"Keep the declaration at the top, "
                f"or convert the file with {mention('write_file')}."
            )
        return Change(self.path, self.content, encoded(text, encoding))


def encoding_for(path: Path, before: bytes, text: str) -> Encoding:
    """How to save a file's new text: as before, unless a declaration in the text says otherwise."""
    start = scrub(text[:SNIFF_BYTES]).encode()
    # Plain ASCII fits any encoding, so only the file's type tells a declaration from a quotation.
    if before.isascii():
        return Encoding(declared_name(start, path.suffix.lower()) or "utf-8")
    own = Encoding.declared_in(before)
    return own if own.mark or declared_name(start) == own.name else Encoding()


def check_total(contents: Iterable[bytes | None]) -> None:
    if sum(map(len, filter(None, contents))) > MAX_TOTAL_BYTES:
        raise ToolError(f"The files are over {MAX_TOTAL_BYTES >> 20} MB. Split the change.")


def check_text(text: str) -> None:
    if has_raw_bytes(text):
        raise ToolError("The new text is not valid Unicode (a lone surrogate). Send it again.")


def encoded(text: str, encoding: Encoding) -> bytes:
    content = encoding.encode(text.removeprefix("\ufeff") if encoding.mark else text)
    if len(content) > MAX_WHOLE_FILE_BYTES:
        raise ToolError(
            f"The file would be over the {MAX_WHOLE_FILE_BYTES >> 20} MB limit for this tool. "
            f"Use {mention('run_command')} to make it."
        )
    return content
