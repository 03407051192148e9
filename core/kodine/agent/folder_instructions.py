"""Instructions that hold for a part of the project. They arrive with the first file touched there.

They go into a tool's result, since a change to the system prompt would cost the provider's cache.
Nothing records that they were sent: they are sent whenever the model's messages do not hold them,
which also covers compaction, a rewind and each sub-agent.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from kodine.agent.history import History
from kodine.config.documents import DocumentReader
from kodine.config.instructions import CLAUDE_LOCAL_MD, InstructionReader, ScopedInstructions
from kodine.config.protected_files import is_open_to
from kodine.config.sources import Sources
from kodine.errors import ConfigError, ToolError
from kodine.tools.base import Context
from kodine.tools.files.globs import glob_filter
from kodine.workspace.paths import Workspace
from kodine.workspace.system import pathnames
from kodine.workspace.text import scrub

_MOST_CHARACTERS = 40_000
# What a dependency ships was written for its own developers, by strangers.
_NOT_THE_PROJECTS = frozenset({"node_modules", "site-packages", ".git"})


def new_instructions(paths: Iterable[Path], history: History, ctx: Context) -> str:
    """The text to add to a message that touches these files: the instructions the model lacks."""
    files = [path for path in dict.fromkeys(paths) if not os.path.isdir(path)]
    sections: dict[str, None] = {}
    for top in (ctx.workspace.project, *ctx.workspace.additional_folders):
        if below := [path for path in files if path.is_relative_to(top)]:
            sections |= dict.fromkeys(_sections(below, top, ctx))
    if not sections:
        return ""
    known = [message.text for message in history.messages()]
    missing = (section for section in sections if not any(section in text for text in known))
    return "".join(f"\n\n{section}" for section in missing)


def _sections(files: Sequence[Path], top: Path, ctx: Context) -> Iterator[str]:
    sources = Sources(top)
    is_trusted = top == ctx.workspace.project and ctx.config.root in ctx.config.trusted_folders
    reader = InstructionReader(
        DocumentReader(sources, [top], [top] if is_trusted else []),
        partial(_may_read, ctx),
        # Only what is known at the start can be put to the user for trust.
        is_trusted=lambda request: False,
        reads_claude=ctx.config.settings.imports.claude_files != "none",
        judges_every_file=True,
    )
    scopes: dict[Path, str] = {}
    for folder in _folders_down_to(files, top, ctx.workspace):
        reader.add_folder(folder, top)
        if reader.reads_claude:
            reader.add(folder / CLAUDE_LOCAL_MD, top)
        scope = f"files in {ctx.workspace.display(folder)}/"
        scopes = dict.fromkeys(reader.texts, scope) | scopes
    for rule in ctx.config.scoped_instructions:
        if _applies(rule, files, top, ctx):
            try:
                path = _in_workspace(rule.path, ctx) if rule.folder else rule.path
                reader.add(path, rule.folder and top, has_front_matter=True)
            except ConfigError as error:
                sources.warnings.append(str(error))
            scopes = dict.fromkeys(reader.texts, ", ".join(rule.globs)) | scopes

    for path, text in reader.texts.items():
        if _original(path, ctx) not in ctx.config.instructions:
            yield _section(path, text, scopes[path], ctx.workspace)
    yield from (scrub(f"[{warning}]") for warning in sources.warnings)
    for request in reader.outside:
        importer = ctx.workspace.display(request.path)
        yield scrub(f"[{importer} imports a file from outside the project, which is left out.]")


def _folders_down_to(files: Sequence[Path], top: Path, workspace: Workspace) -> list[Path]:
    """The folders above the files, outermost first, but for those that the system prompt covers."""
    folders = {
        folder
        for file in files
        for folder in file.parents
        if folder.is_relative_to(top)
        and not (top == workspace.project and workspace.folder.is_relative_to(folder))
        and _NOT_THE_PROJECTS.isdisjoint(folder.relative_to(top).parts)
    }
    return sorted(folders)


def _may_read(ctx: Context, path: Path) -> bool:
    forms = {path, _original(path, ctx), _original(Path(pathnames.realpath(path)), ctx)}
    return all(is_open_to(ctx.policy, form) for form in forms)


def _original(path: Path, ctx: Context) -> Path:
    """The user's own counterpart of a path in the worktree of an isolated sub-agent."""
    return Path(ctx.workspace.in_original(path.as_posix()) or path)


def _in_workspace(path: Path, ctx: Context) -> Path:
    """A path of the project, as it is in the worktree of an isolated sub-agent."""
    moved = ctx.workspace.project / path.relative_to(ctx.config.root)
    return moved if moved.exists() else path


def _applies(rule: ScopedInstructions, files: Sequence[Path], top: Path, ctx: Context) -> bool:
    if rule.folder and top != ctx.workspace.project:
        return False
    base = top / rule.folder.relative_to(ctx.config.root) if rule.folder else top
    names = [file.as_posix() for file in files]
    try:
        return any(map(glob_filter(",".join(rule.globs), names, base), names))
    except ToolError:
        # Instructions that come too often do less harm than those that never come.
        return True


def _section(path: Path, text: str, scope: str, workspace: Workspace) -> str:
    if len(text) > _MOST_CHARACTERS:
        text = f"{text[:_MOST_CHARACTERS]}\n[Cut here. Read the file for the rest.]"
    opening = f'<instructions from="{workspace.display(path)}" for="{scope}">'
    return scrub(f"{opening}\n{text}\n</instructions>")
