"""Turns the paths that callers write into real ones, and back."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kodine.errors import ToolError
from kodine.workspace.recipient import mention
from kodine.workspace.spelling import as_on_disk, real_path
from kodine.workspace.system import IS_WINDOWS, pathnames, windows_paths
from kodine.workspace.system.pathnames import with_slashes
from kodine.workspace.work_trees import other_worktree_of

MAX_PATH_LENGTH = 4096
_DRIVE_OR_SCHEME = re.compile(r"[A-Za-z][-+.\w]*:[/\\]")

_displaying: ContextVar[Callable[[str], str]] = ContextVar("displaying", default=str)


@dataclass(frozen=True)
class Workspace:
    """The project's folder and the working folder. Both are absolute, with links resolved.

    Callers write and read paths relative to `folder`, and the index keeps them relative to
    `root`. `resolve` and `relative` lead inwards, and `display` leads back out.
    """

    project: Path
    """What lies below it is inside."""
    folder: Path
    work_tree: Path | None = None
    """The top of the git work tree that holds the project."""
    other_worktree: Path | None = None
    """Set while a call is answered from another worktree of the same repository."""
    additional_folders: tuple[Path, ...] = ()
    """Other folders that an editor has open. They count as inside, but are not indexed."""
    original: "Workspace | None" = None
    """Set for the worktree of an isolated sub-agent: the workspace that it is a copy of."""
    borrowed_folders: tuple[Path, ...] = ()
    """The original's installed dependencies, which such a copy may read."""

    @property
    def root(self) -> Path:
        """What the index covers, and what its paths are relative to."""
        return self.other_worktree or self.project

    def other_worktree_of(self, path: Path | str) -> Path | None:
        """The worktree that holds an absolute path, unless that is the project's own."""
        return self.work_tree and other_worktree_of(with_slashes(path), self.work_tree)

    def in_original(self, path: str) -> str | None:
        """The user's own counterpart of an absolute path in an isolated sub-agent's worktree."""
        if self.original is None or self.original.work_tree is None or self.work_tree is None:
            return None
        top = self.work_tree.as_posix()
        if not f"{path}/".startswith(f"{top}/"):
            return None
        counterpart = self.original.work_tree.as_posix() + path.removeprefix(top)
        return self.original.in_original(counterpart) or counterpart

    def check_present(self) -> None:
        """Raises ToolError if the project's folder is gone, since a write would make it anew."""
        if not os.path.isdir(self._project_prefix):
            raise ToolError(
                f"Nothing was done: the project's folder, {self.project.as_posix()}, is gone. It "
                "was moved, renamed or deleted. The user can put it back, or start Kodine in its "
                "new place."
            )

    def spelled(self, text: str) -> Path:
        """The absolute path as the caller wrote it, links and all, with its names as on disk.

        Raises ToolError for a path that the rules could not judge, or that must not be touched.
        """
        if "\0" in text or len(text) > MAX_PATH_LENGTH:
            raise ToolError(
                f"A path cannot hold a NUL character or exceed {MAX_PATH_LENGTH} characters."
            )
        if (written := pathnames.from_file_url(text)) is None:
            written = self._without_git_bash_drive(text) if IS_WINDOWS else self._with_slashes(text)
        plain = pathnames.plain_path(pathnames.expanduser(written), self.folder)
        path = Path(plain)
        return as_on_disk(path if os.path.lexists(path) else _equivalent(path))

    def _without_git_bash_drive(self, text: str) -> str:
        """On Windows, `/c/a` is `C:/a` to Git Bash, and `c/a` on the current drive to others."""
        on_drive = windows_paths.from_git_bash(text)
        top_folder = self.folder / "/".join(text.split("/")[:2]) if on_drive != text else None
        if top_folder is None or not os.path.lexists(top_folder):
            return on_drive
        if not os.path.lexists(on_drive[:3]):
            return text
        raise ToolError(
            f"{text} may mean {on_drive} or {(self.folder / text).as_posix()}. Write one of those."
        )

    def _with_slashes(self, text: str) -> str:
        """The path that a relative one with backslashes means, where they are no separators.

        An absolute path stays as it is, since a command line's paths are judged in that form.
        """
        if "\\" not in text or text.startswith(("/", "\\")) or _DRIVE_OR_SCHEME.match(text):
            return text
        end = text.find("/", text.rindex("\\"))
        is_literal = os.path.lexists(self.folder / (text if end < 0 else text[:end]))
        return text if is_literal else text.replace("\\", "/")

    def check_new(self, text: str) -> None:
        """Raises ToolError if a file at this path would get a name that nobody means."""
        if text.endswith(("/", "\\")):
            raise ToolError(f"{text} names a folder. Give the path of a file in it.")
        path = self.resolve(text)
        new_names = [part.name for part in (path, *path.parents) if not os.path.lexists(part)]
        if any("\\" in name or _DRIVE_OR_SCHEME.fullmatch(f"{name}/") for name in new_names):
            raise ToolError(
                f"{text} is not a path on this system. Write one with `/`, relative to the project."
            )
        if not IS_WINDOWS:
            return
        for name in new_names:
            if why := windows_paths.why_unfit_for_new_file(name):
                raise ToolError(f"{text} cannot be made: {why}. Choose another name.")

    def resolve(self, text: str) -> Path:
        """The real path, which need not exist."""
        return real_path(self.spelled(text))

    def contains(self, path: Path | str) -> bool:
        """Whether an absolute path is inside the project, or in one of the additional folders."""
        return f"{with_slashes(path)}/".startswith(self._inside_prefixes)

    def is_in_project_folder(self, path: Path | str) -> bool:
        """Whether an absolute path is in the project's own folder, which the index covers."""
        return f"{with_slashes(path)}/".startswith(self._project_prefix)

    def relative(self, path: Path | str) -> str:
        """An absolute path as the index keeps it: relative to the root, unless it lies outside."""
        text = with_slashes(path)
        return "." if text == self.root.as_posix() else text.removeprefix(self._root_prefix)

    def display(self, path: Path | str) -> str:
        """A path as callers see it. `path` is absolute, or relative to the root.

        The result is relative to the working folder, or absolute if it is outside the project.
        """
        absolute = pathnames.join(self._root_prefix, path) if path != "." else self.root.as_posix()
        if absolute == self.folder.as_posix():
            return "."
        if absolute.startswith(self._folder_prefix):
            return absolute.removeprefix(self._folder_prefix) or "./"
        if not self.is_in_project_folder(absolute):
            return absolute
        slash = "/" if absolute.endswith("/") else ""
        return pathnames.relpath(absolute, self.folder) + slash

    @contextmanager
    def displaying(self) -> Iterator[None]:
        """Makes `display_path` use this workspace, in this task and the threads that it starts."""
        token = _displaying.set(self.display)
        try:
            yield
        finally:
            _displaying.reset(token)

    @property
    def unsearched_note(self) -> str:
        """What every answer from the index must add. Empty if it covers all that is open."""
        notes = []
        if not self.other_worktree and self.work_tree and self.work_tree != self.project:
            notes.append(
                f"The rest of the git work tree at {self.work_tree.as_posix()} was not searched, "
                "because the project is only a folder inside it."
            )
        return " ".join([*notes, self.additional_folders_note(self.root, "search_files")]).strip()

    def additional_folders_note(self, searched: Path, tool: str) -> str:
        """What a search of the whole project must add, with the `tool` that reaches those folders.

        It is empty for a search of one part, and if no such folder was left out.
        """
        folders = self.additional_folders
        left = [each.as_posix() for each in folders if not each.is_relative_to(self.root)]
        if not left or searched not in (self.root, self.folder):
            return ""
        subject = "folder {} was" if len(left) == 1 else "folders {} were"
        return (
            f"The additional {subject.format(', '.join(left))} not searched. "
            f"{mention(tool)} takes such a folder as `path`."
        )

    # Every call compares paths, and pathlib takes twenty times as long as strings do.
    @cached_property
    def _root_prefix(self) -> str:
        return pathnames.join(self.root, "")

    @cached_property
    def _project_prefix(self) -> str:
        return pathnames.join(self.project, "")

    @cached_property
    def _inside_prefixes(self) -> tuple[str, ...]:
        return tuple(pathnames.join(top, "") for top in (self.project, *self.additional_folders))

    @cached_property
    def _folder_prefix(self) -> str:
        return pathnames.join(self.folder, "")


def display_path(path: str) -> str:
    """`Workspace.display`, for the errors and notes that the index words during a call."""
    return _displaying.get()(path)


def _equivalent(path: Path) -> Path:
    """The one existing path that only looks different, else `path` itself.

    macOS stores decomposed accents and narrow spaces, which no model types.
    """
    if path == path.parent:
        return path
    if not os.path.lexists(path.parent):
        path = _equivalent(path.parent) / path.name
    if os.path.lexists(path):
        return path
    try:
        names = os.listdir(path.parent)
    except OSError:
        return path
    wanted = _as_shown(path.name)
    twins = [name for name in names if not name.isascii() and _as_shown(name) == wanted]
    if not twins and wanted in names:
        twins = [wanted]
    return path.with_name(twins[0]) if len(twins) == 1 else path


def _as_shown(name: str) -> str:
    shown = os.fsencode(name).decode(errors="replace")
    return unicodedata.normalize("NFC", shown).replace("\u202f", " ").replace("\u00a0", " ")
