"""read_file: a page of numbered lines, one symbol's source, or an image."""

import io
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Self

import anyio
from pydantic import Field, model_validator

from kodine.errors import ToolError
from kodine.events import Location, ToolResult
from kodine.permissions.rules import Need
from kodine.tools.access import path_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.code.declaring_file import declaring_file
from kodine.tools.code.spans import symbol_span
from kodine.tools.files.missing import not_found_in_project
from kodine.tools.files.pages import read_page
from kodine.tools.paging import MAX_LIMIT
from kodine.workspace.files import QUICK_BYTES, is_too_large, open_regular
from kodine.workspace.images import ImageError, ImageLimits, fit_image
from kodine.workspace.recipient import fitting_count, mention, page_limit
from kodine.workspace.text import SNIFF_BYTES, Encoding, has_raw_bytes, is_binary, scrub

MAX_IMAGE_BYTES = 50 << 20
_IMAGE_START = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n....IHDR)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a.*?\0)"
    rb"|(?P<webp>RIFF....WEBPVP8)",
    re.DOTALL,
)


class Arguments(Shape):
    path: str = Field("", description="File to read.")
    offset: int = Field(1, ge=0, description="First line, from 1.")
    column: int = Field(1, ge=1, description="Where to start in it.")
    limit: int = Field(2000, ge=1, le=MAX_LIMIT, description="Most lines.")
    symbol: str | None = Field(
        None, description="Read only this definition, a library's too: `Pager.page`. Needs no path."
    )

    @model_validator(mode="after")
    def _has_target(self) -> Self:
        if not (self.path or self.symbol):
            raise ValueError("give `path`, or `symbol`")
        return self


class Content(Shape):
    path: str
    content: str = ""
    start_line: int | None = None
    end_line: int | None = None
    next_offset: int | None = None
    media_type: str | None = None


class ReadFile(Tool[Arguments]):
    name = "read_file"
    key = "read"
    kind = "read"
    read_only = True
    description = (
        "Read a text file as numbered lines, or an image. The numbers are not in the file."
    )
    arguments = Arguments
    output = Content

    async def completed(self, args: Arguments, ctx: Context) -> Arguments:
        if args.path or not args.symbol:
            return args
        path, symbol = await declaring_file(ctx, args.symbol)
        return args.model_copy(update={"path": path, "symbol": symbol})

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return path_needs(ctx, self.key, args.path, self.names, grant="*")

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        path = ctx.workspace.resolve(args.path)
        return Plan(
            f"Read {ctx.workspace.display(path)}",
            partial(_read, path, args, ctx),
            locations=(Location(path, args.offset or 1),),
        )


async def _read(path: Path, args: Arguments, ctx: Context) -> ToolResult:
    name = ctx.workspace.display(path)
    first, last = args.offset or 1, None
    if is_too_large(path) and (stream := open_regular(path)):
        with stream:
            return await anyio.to_thread.run_sync(
                _show, stream, name, args, first, last, abandon_on_cancel=True
            )
    if (content := await ctx.files.read(path)) is None:
        raise await not_found_in_project(ctx, path)
    if args.symbol:
        start, last = await symbol_span(ctx, path, args.symbol)
        first = max(first, start) if first <= last else start

    def show() -> ToolResult:
        return _show(io.BytesIO(content), name, args, first, last, Encoding.declared_in(content))

    # A small file can hold an image that takes seconds to decode.
    is_quick = len(content) < QUICK_BYTES and not _IMAGE_START.match(content[:SNIFF_BYTES])
    result = show() if is_quick else await anyio.to_thread.run_sync(show)
    end = result.data.get("end_line")
    ctx.caller.saw(path, content, range(first, end + 1) if end else None)
    return result


def _show(
    stream: BinaryIO,
    name: str,
    args: Arguments,
    first: int,
    last: int | None,
    encoding: Encoding | None = None,
) -> ToolResult:
    start = stream.read(SNIFF_BYTES)
    size = stream.seek(0, io.SEEK_END)
    if image := _IMAGE_START.match(start):
        return _image(stream, name, f"image/{image.lastgroup}", size)
    if is_binary(start):
        raise ToolError(
            f"{name} is binary, {size} bytes. Use {mention('run_command')} to inspect it."
        )
    limit = min(args.limit, last - first + 1) if last else args.limit
    page = read_page(stream, encoding or Encoding.of(start), first - 1, limit, args.column)
    if not page.lines:
        if page.skipped:
            raise ToolError(f"{name} has only {page.skipped} lines. Use a smaller offset.")
        return ToolResult(f"[{name} is empty]", {"path": name, "content": ""})
    rows = [f"{number}\t{line}" for number, line in enumerate(page.lines, first)]
    rows = rows[: fitting_count(rows, page_limit())]
    end = first + len(rows) - 1
    text = "\n".join(page.lines[: len(rows)])
    data: dict[str, Any] = {
        "path": name,
        "content": scrub(text),
        "start_line": first,
        "end_line": end,
    }
    if (page.has_more or len(rows) < len(page.lines)) and end != last:
        rows.append(f"[Lines {first}-{end} of a {size:,}-byte file; more from offset={end + 1}]")
        data["next_offset"] = end + 1
    if has_raw_bytes(text):
        rows.append(f"[{name} is not UTF-8. Each � stands for a byte of another encoding.]")
    return ToolResult(scrub("\n".join(rows)), data)


def _image(stream: BinaryIO, name: str, media_type: str, size: int) -> ToolResult:
    if size > MAX_IMAGE_BYTES:
        raise ToolError(
            f"{name} is an image of {size:,} bytes, over the {MAX_IMAGE_BYTES >> 20} MB limit. "
            "Read a smaller copy."
        )
    stream.seek(0)
    try:
        fitted = fit_image(stream.read(), ImageLimits())
    except ImageError as error:
        raise ToolError(f"The image {name} {error}. Read another copy of it.") from None
    return ToolResult(
        f"{name}: {media_type}, {size:,} bytes\n{fitted.note}".rstrip(),
        {"path": name, "media_type": media_type},
        images=fitted.pieces,
    )
