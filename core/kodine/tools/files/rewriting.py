"""Turns a file's new text into a Change, refusing text that would damage the file."""

from dataclasses import dataclass
from pathlib import Path

from kodine.errors import ToolError
from kodine.events import Change
from kodine.tools.base import Context, Shape
from kodine.tools.files.missing import not_found_in_project
from kodine.workspace.files import MAX_WHOLE_FILE_BYTES
from kodine.workspace.text import Encoding, has_raw_bytes, is_binary


class Written(Shape):
    path: str
    added: int
    removed: int


@dataclass(frozen=True)
class TextFile:
    path: Path
    name: str
    content: bytes
    text: str

    @classmethod
    async def read(cls, path: Path, ctx: Context) -> "TextFile":
        name = ctx.workspace.display(path)
        if (content := await ctx.files.read(path)) is None:
            raise await not_found_in_project(ctx, path)
        if is_binary(content):
            raise ToolError(f"{name} is binary, {len(content)} bytes. It cannot be edited as text.")
        return cls(path, name, content, Encoding.of(content).decode(content))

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
        return Change(self.path, self.content, encoded(text, Encoding.of(self.content)))


def check_text(text: str) -> None:
    if has_raw_bytes(text):
        raise ToolError("The new text is not valid Unicode (a lone surrogate). Send it again.")


def encoded(text: str, encoding: Encoding) -> bytes:
    content = encoding.encode(text.removeprefix("\ufeff") if encoding.mark else text)
    if len(content) > MAX_WHOLE_FILE_BYTES:
        raise ToolError(
            f"The file would be over the {MAX_WHOLE_FILE_BYTES >> 20} MB limit for this tool. "
            "Use run_command to make it."
        )
    return content
