"""The files that a path and a glob take in, and the notes on what ignore rules kept out."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import anyio

from kodine.errors import ToolError
from kodine.tools.base import Context
from kodine.tools.files.globs import glob_filter, glob_forms
from kodine.tools.files.missing import not_found
from kodine.workspace.listing import ALWAYS_SKIPPED
from kodine.workspace.text import some

IGNORED_SKIPPED = "Ignored files were skipped. To include one, give it or its folder as `path`."

_IGNORE_FILES = ("/.gitignore", "/.ignore", "/.rgignore")
_PLACEHOLDERS = (*_IGNORE_FILES, "/.gitkeep", "/.keep")
_IGNORED_SECONDS = 2


@dataclass(frozen=True)
class Scope:
    """A file, or the files below a folder that match a glob.

    Ignore rules apply, unless they hide the whole folder: whoever names it wants to see into it.
    """

    path: Path
    glob: str | None
    listed: list[str]
    """All that ripgrep sees there, whatever the glob."""
    files: list[str]
    wanted: Callable[[str], bool]
    flags: tuple[str, ...] = ()
    """What ripgrep needs to be told to see the same files."""
    gap: str = ""

    @classmethod
    async def of(
        cls, ctx: Context, path: Path, glob: str | None, *, may_be_old: bool = False
    ) -> "Scope":
        """With `may_be_old`, a listing of some seconds ago will do if it has a wanted file."""
        if may_be_old and "[" not in (glob or ""):
            scope = await cls._filtered(ctx, path, glob, await ctx.ripgrep.recent_files(path))
            if has_content(scope.files):
                return scope
        listed, gap = await ctx.ripgrep.files(path)
        if not has_content(listed):
            for flag in _lifting_flags(ctx, path):
                unignored, unignored_gap = await ctx.ripgrep.files(path, flag)
                if has_content(unignored):
                    return await cls._filtered(ctx, path, glob, unignored, unignored_gap, (flag,))
        return await cls._filtered(ctx, path, glob, listed, gap)

    @classmethod
    async def _filtered(
        cls,
        ctx: Context,
        path: Path,
        glob: str | None,
        listed: list[str],
        gap: str = "",
        flags: tuple[str, ...] = (),
    ) -> "Scope":
        def make() -> Scope:
            folder = path if path.is_dir() else path.parent
            wanted = glob_filter(glob, listed, folder, ctx.workspace.folder)
            return cls(path, glob, listed, list(filter(wanted, listed)), wanted, flags, gap)

        return await anyio.to_thread.run_sync(make)

    @property
    def note(self) -> str:
        if not self.flags:
            return ""
        return "Ignore rules hide this whole folder, so they were set aside."

    def may_skip_files(self, ctx: Context) -> bool:
        """Whether any rule could have kept a file out. It does not walk the folder again."""
        if not self.path.is_dir() or "--no-ignore" in self.flags:
            return False
        above = [up for up in (self.path, *self.path.parents) if ctx.workspace.contains(up)]
        return (
            ctx.workspace.work_tree is not None
            or any(os.path.exists(up.as_posix() + name) for up in above for name in _IGNORE_FILES)
            or any((self.path / name).exists() for name in ALWAYS_SKIPPED)
            or any(file.endswith(_IGNORE_FILES) for file in self.listed)
        )

    async def ignored_files(self, ctx: Context) -> list[str]:
        """Those that match the glob. Empty if it takes long to find them."""
        with anyio.move_on_after(_IGNORED_SECONDS):
            everything, _ = await ctx.ripgrep.files(self.path, "--no-ignore")
            ignored = sorted(set(everything).difference(self.listed))
            return (await self._filtered(ctx, self.path, self.glob, ignored)).files
        return []


def searchable(ctx: Context, name: str) -> Path:
    """The real path of a file or folder. Raises ToolError for anything else."""
    path = ctx.workspace.resolve(name)
    if not path.exists():
        raise not_found(ctx.workspace, path)
    if not (path.is_dir() or path.is_file()):
        raise ToolError(
            f"{path.as_posix()} is a pipe, socket or device. Only files can be searched."
        )
    return path


def has_content(files: Iterable[str]) -> bool:
    """Whether there is a file besides those that only keep a folder in git, or out of it."""
    return any(not file.endswith(_PLACEHOLDERS) for file in files)


def unmatched_note(ignored: Sequence[str]) -> str:
    """Why a glob may match nothing, given the names of the ignored files that it does match."""
    if ignored:
        return f"The glob matches only ignored files: {some(ignored)}. Give their folder as `path`."
    return "No file fits the glob. Ignored folders such as node_modules must be given as `path`."


def type_flags(glob: str | None) -> list[str]:
    """Spares ripgrep the files of other types. A --glob would also bring ignored files back."""
    forms = glob_forms(glob or "")
    if forms and all(re.fullmatch(r"\*\.\w+", form) for form in forms):
        return [*(f"--type-add=wanted:{form}" for form in forms), "--type=wanted"]
    return []


def _lifting_flags(ctx: Context, path: Path) -> list[str]:
    """The flags that set ignore rules aside, mildest first. The project's own top keeps its own."""
    is_top = path in (ctx.workspace.root, ctx.workspace.folder)
    return ["--no-ignore-parent"] if is_top else ["--no-ignore-parent", "--no-ignore"]
