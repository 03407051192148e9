"""Reads one source file for a tool that needs no index, so any readable file will do."""

import os
from pathlib import Path

from anyio import to_thread

from kodine.errors import ToolError
from kodine.index.facts import MAX_FILE_BYTES, SYNTAX_ERRORS, TOO_LARGE, Outline
from kodine.index.languages import LANGUAGE_NAMES, language_of
from kodine.index.syntax.language import Language
from kodine.tools.access import Screen
from kodine.tools.base import Context
from kodine.tools.files.missing import not_found_in_project
from kodine.workspace.recipient import mention


def source_language(ctx: Context, path: Path) -> Language:
    """Raises ToolError unless `path` is a source file that can be parsed."""
    shown = ctx.workspace.display(path)
    if os.path.isdir(path):
        raise ToolError(f"{shown} is a folder. Give one file; {mention('list_files')} shows them.")
    if (language := language_of(path.as_posix())) is None:
        raise ToolError(
            f"{shown} is not supported: symbols are known for {LANGUAGE_NAMES} files only. "
            f"Use {mention('read_file')} or {mention('search_files')}, "
            f"or set up a language server under `lsp`."
        )
    if os.path.isfile(path) and os.path.getsize(path) > MAX_FILE_BYTES:
        raise _refusal(shown, TOO_LARGE)
    return language


async def source_files(ctx: Context, place: Path, screen: Screen) -> tuple[list[str], str]:
    """The file at `place` or those below it, as the index names them, and why any are missing."""
    shown = ctx.workspace.display(place)
    if not os.path.exists(place):
        raise await not_found_in_project(ctx, place)
    if not os.path.isdir(place):
        source_language(ctx, place)
        return [ctx.workspace.relative(place)], ""
    listed, gap = await ctx.ripgrep.files(place)

    def select() -> list[str]:
        admitted = (path for path in listed if language_of(path) and screen.admits(path))
        return sorted(map(ctx.workspace.relative, admitted))

    paths = await to_thread.run_sync(select)
    if not any(map(language_of, listed)):
        raise ToolError(f"{shown} holds no {LANGUAGE_NAMES} files; others are not supported.")
    return paths, gap and f"Incomplete: {gap}."


async def outline_of(ctx: Context, path: Path) -> Outline:
    language, shown = source_language(ctx, path), ctx.workspace.display(path)
    if (data := await ctx.files.read(path)) is None:
        raise await not_found_in_project(ctx, path)
    outline = await to_thread.run_sync(_outline, language, ctx.workspace.relative(path), data)
    if outline.problem not in ("", SYNTAX_ERRORS):
        raise _refusal(shown, outline.problem)
    return outline


def _outline(language: Language, path: str, data: bytes) -> Outline:
    from kodine.index.extraction import outline

    return outline(language, path, data)


def _refusal(shown: str, problem: str) -> ToolError:
    return ToolError(
        f"{shown} cannot be parsed ({problem}). "
        f"Use {mention('search_files')} or {mention('read_file')}."
    )
