"""Reads one source file for a tool that needs no index, so any readable file will do."""

import os
from pathlib import Path

from anyio import to_thread

from kodine.errors import ToolError
from kodine.index.facts import MAX_FILE_BYTES, SYNTAX_ERRORS, TOO_LARGE, Outline
from kodine.index.languages import LANGUAGE_NAMES, language_of
from kodine.index.languages.base import Language
from kodine.tools.base import Context


def source_language(ctx: Context, path: Path) -> Language:
    """Raises ToolError unless `path` is a source file that can be parsed."""
    shown = ctx.workspace.display(path)
    if os.path.isdir(path):
        raise ToolError(f"{shown} is a folder. Give one file; list_files shows them.")
    if (language := language_of(path.name)) is None:
        raise ToolError(
            f"{shown} is not supported: symbols are known for {LANGUAGE_NAMES} files only. "
            "Use read_file or search_files."
        )
    if os.path.isfile(path) and os.path.getsize(path) > MAX_FILE_BYTES:
        raise _refusal(shown, TOO_LARGE)
    return language


async def outline_of(ctx: Context, path: Path) -> Outline:
    language, shown = source_language(ctx, path), ctx.workspace.display(path)
    if (data := await ctx.files.read(path)) is None:
        raise ToolError(f"{shown} does not exist. Find it with list_files.")
    outline = await to_thread.run_sync(_outline, language, data)
    if outline.problem not in ("", SYNTAX_ERRORS):
        raise _refusal(shown, outline.problem)
    return outline


def _outline(language: Language, data: bytes) -> Outline:
    from kodine.index.parsing import outline

    return outline(language, data)


def _refusal(shown: str, problem: str) -> ToolError:
    return ToolError(f"{shown} cannot be parsed ({problem}). Use search_files or read_file.")
