"""One task's worktree on disk: making it, comparing it with its start, and removing it.

It all blocks. The task's folder holds the worktree, a record, and the contents that the worktree
started from. The record is written last and deleted first, so a folder without one holds no work.
"""

import os
import shutil
import stat
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from kodine.agent.isolation.dependencies import share_dependencies
from kodine.agent.isolation.git import (
    Difference,
    Objects,
    Version,
    as_input,
    has_commit,
    list_files,
    names_in,
    run_git,
)
from kodine.errors import StoreError, ToolError
from kodine.workspace.atomic import write_atomically
from kodine.workspace.listing import ALWAYS_SKIPPED
from kodine.workspace.paths import Workspace
from kodine.workspace.storage import (
    Record,
    data_home,
    make_private_folder,
    project_data,
    project_key,
)
from kodine.workspace.system import pathnames
from kodine.workspace.system.lending import delete_tree
from kodine.workspace.system.links import link_destination
from kodine.workspace.work_trees import git_folder_of, is_ignored, repository_of, worktree_records

FORMAT_VERSION = 1
MAX_COPIED_BYTES = 100 << 20


@dataclass
class Facts:
    """What the record of a task holds. Names are relative to the top of the work tree."""

    agent: str
    title: str
    original: str
    """The top of the work tree that was copied."""
    folder: str
    """The working folder in that work tree."""
    git_folder: str
    """Where git keeps the worktree's HEAD and index."""
    left_out: list[str] = field(default_factory=list)
    shared: dict[str, str] = field(default_factory=dict)
    """The real place of each folder of dependencies that the worktree borrows."""
    written: list[str] = field(default_factory=list)
    """The files that an editing tool changed. They come back even if git ignores them."""
    base: dict[str, Version] = field(default_factory=dict)
    """The version of each file from which the sub-agent's own is derived."""


def home_of(repository: Path) -> Path:
    """The folder that holds a folder for each task in this repository."""
    named = repository.parent if repository.name == ".git" else repository
    return data_home() / "worktrees" / project_key(named)


def repository_for(workspace: Workspace) -> tuple[Path, Path]:
    """The work tree's top and its repository. Raises ToolError if there is none to copy."""
    top = workspace.work_tree
    repository = top and repository_of(top)
    if top is None or repository is None:
        raise ToolError("the project is not in a git repository. Run `git init` and commit")
    if is_ignored(workspace.folder, top):
        folder = workspace.folder.as_posix()
        raise ToolError(f"git ignores {folder}. Make it a repository of its own")
    if not has_commit(top):
        raise ToolError("the git repository has no commit yet. Make one")
    return top, repository


class TaskWorktree:
    """The worktree of one task. Only the holder of that task's turn may change it."""

    def __init__(self, repository: Path, task_id: str, facts: Facts) -> None:
        self.repository, self.task_id, self.facts = repository, task_id, facts
        self.place = home_of(repository) / task_id
        self.original = Path(facts.original)
        self.top = self.place / "tree" / self.original.name
        self.patch_file = self.place / "change.patch"
        self.objects = Objects(self.place / "objects", repository)
        self.not_lent: list[str] = []
        """The folders of dependencies that `create` could not link to."""

    @classmethod
    def load(cls, repository: Path, task_id: str) -> "TaskWorktree | None":
        """None if the task has no worktree, or only the remains of one."""
        record = _record_in(home_of(repository) / task_id)
        if not (content := record.read()):
            return None
        try:
            facts = Facts(**content)
            facts.base = {name: Version(*version) for name, version in facts.base.items()}
        except (TypeError, AttributeError) as error:
            raise StoreError(f"{record.path.as_posix()} is damaged.") from error
        return cls(repository, task_id, facts)

    def create(self, may_copy: Callable[[str], bool]) -> None:
        """Copies the project as it is now. `may_copy` judges each file by its absolute path."""
        remove_task(self.repository, self.task_id)
        make_private_folder(self.objects.folder)
        add = "worktree", "add", "--quiet", "--detach", "--no-checkout"
        with _changing_records(self.repository):
            run_git(self.original, *add, self.top.as_posix(), "HEAD")
        self.facts.git_folder = pathnames.with_slashes(str(git_folder_of(self.top)))
        names = list_files(self.original)
        copied = self._copy(sorted(names), may_copy)
        self._git("read-tree", "HEAD")
        # Git would show a file that was left out as deleted, and `git commit -a` would drop it.
        tracked = set(names_in(self._git("ls-files", "-z")))
        absent = tracked.intersection([*self.facts.left_out, *self._outside_sparse_checkout()])
        absent.difference_update(copied)
        self._git("update-index", "--skip-worktree", "-z", "--stdin", stdin=as_input(absent))
        self.in_copy(Path(self.facts.folder)).mkdir(parents=True, exist_ok=True)
        self.facts.shared, self.not_lent = share_dependencies(
            self.original, self.top, names, may_copy
        )
        self.facts.base = self.objects.store(self.top, copied)
        self.save()

    def save(self) -> None:
        _record_in(self.place).update(lambda old: vars(self.facts))

    def in_copy(self, path: Path) -> Path:
        """The counterpart of an absolute path in the original work tree."""
        return self.top / path.relative_to(self.original)

    def note_written(self, paths: Iterable[Path]) -> None:
        """Comes before the write, so that a kill cannot hide a file that git ignores."""
        inside = (path.relative_to(self.top) for path in paths if path.is_relative_to(self.top))
        names = {path.as_posix() for path in inside if ".git" not in path.parts}
        if new := names.difference(self.facts.base, self.facts.written):
            self.facts.written += sorted(new)
            self.save()

    def differences(self) -> list[Difference]:
        """All that the sub-agent has changed, whether or not it has committed it."""
        facts = self.facts
        if not self.top.is_dir():
            # Somebody discarded the work, which is no request to delete the project's files.
            return []
        # Without an index git also looks into the folders of submodules.
        no_index = {"GIT_INDEX_FILE": pathnames.join(self.place, "no-index")}
        listed = list_files(self.top, *self._location())
        listed |= list_files(self.top, *self._location(), variables=no_index)
        borrowed = tuple(f"{name}/" for name in facts.shared)
        names = {name for name in listed.union(facts.written) if not name.startswith(borrowed)}
        names.update(facts.base)
        now = self.objects.store(self.top, names)
        pairs = (Difference(name, facts.base.get(name), now.get(name)) for name in sorted(names))
        return [each for each in pairs if each.before != each.after]

    def ignored_leftovers(self) -> list[str]:
        """What the sub-agent's commands made that git ignores, other than caches."""
        options = "--others", "--ignored", "--exclude-standard", "--directory"
        names = [name.rstrip("/") for name in names_in(self._git("ls-files", "-z", *options))]
        known = {*self.facts.base, *self.facts.written, *self.facts.shared}
        # Git also lists a folder that holds nothing but ignored files.
        holders = {os.path.dirname(name) for name in names}
        borrowed = tuple(f"{name}/" for name in self.facts.shared)
        return [
            name
            for name in names
            if not (
                name in known or name in holders or name.startswith(borrowed) or _is_cache(name)
            )
        ]

    def write_patch(self, differences: list[Difference]) -> None:
        write_atomically(self.patch_file, self.objects.patch(differences))

    def remove(self) -> None:
        _record_in(self.place).path.unlink(missing_ok=True)
        # The sub-agent's own journal of changes is about files that are now gone.
        delete_tree(project_data(self.in_copy(Path(self.facts.folder))))
        remove_task(self.repository, self.task_id)

    def _copy(self, names: Iterable[str], may_copy: Callable[[str], bool]) -> list[str]:
        copied: list[str] = []
        real_folders: dict[str, bool] = {}
        for name in names:
            source, target = pathnames.join(self.original, name), pathnames.join(self.top, name)
            folder = os.path.dirname(source)
            if folder not in real_folders:
                real_folders[folder] = pathnames.realpath(folder) == folder and os.path.isdir(
                    folder
                )
                if real_folders[folder]:
                    os.makedirs(os.path.dirname(target), exist_ok=True)
            try:
                status = os.lstat(source)
                if not real_folders[folder]:
                    continue
                if stat.S_ISDIR(status.st_mode):
                    # This is a submodule that was never checked out.
                    os.makedirs(target, exist_ok=True)
                elif status.st_size > MAX_COPIED_BYTES or not may_copy(source):
                    self.facts.left_out.append(name)
                elif stat.S_ISLNK(status.st_mode):
                    is_made = self._copy_link(source, target)
                    (copied if is_made else self.facts.left_out).append(name)
                elif stat.S_ISREG(status.st_mode):
                    shutil.copyfile(source, target)
                    os.chmod(target, stat.S_IMODE(status.st_mode))
                    copied.append(name)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except PermissionError:
                self.facts.left_out.append(name)
        return copied

    def _copy_link(self, link: str, copy: str) -> bool:
        """Whether it could be made. Windows lets few users make a symbolic link."""
        with suppress(OSError):
            os.symlink(self._link_target(link), copy, os.path.isdir(link))
        return os.path.islink(copy)

    def _link_target(self, link: str) -> str:
        """Where the copy of a link leads: within the worktree, or to the same place outside."""
        target = os.readlink(link)
        named = link_destination(link) or target
        absolute = Path(pathnames.normpath(pathnames.join(os.path.dirname(link), named)))
        if not absolute.is_relative_to(self.original):
            return str(absolute)
        return str(self.in_copy(absolute)) if pathnames.isabs(target) else target

    def _outside_sparse_checkout(self) -> list[str]:
        rows = names_in(run_git(self.original, "ls-files", "-z", "-t"))
        return [row[2:] for row in rows if row.startswith("S ")]

    def _location(self) -> tuple[str, str]:
        # The worktree's own `.git` file is not trusted, since a command may have replaced it.
        return f"--git-dir={self.facts.git_folder}", f"--work-tree={self.top.as_posix()}"

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return run_git(self.top, *self._location(), *arguments, stdin=stdin)


def remove_task(repository: Path, task_id: str) -> None:
    """Deletes a task's folder, and git's record of its worktree."""
    delete_tree(home_of(repository) / task_id)
    prune_records(repository)


def prune_records(repository: Path) -> None:
    """Deletes git's records of our worktrees that are gone.

    `git worktree prune` would also drop those of the user's own, on a disk that is not mounted.
    """
    home = home_of(repository)
    for record, worktree in worktree_records(repository).items():
        if worktree.is_relative_to(home) and not worktree.parent.exists():
            with _changing_records(repository):
                # Another task may have freed this name and taken it again meanwhile.
                if worktree_records(repository).get(record) == worktree:
                    delete_tree(record)


def _changing_records(repository: Path) -> AbstractContextManager[object]:
    """A lock, since `git worktree add` fails if it meets another record that is half written."""
    from filelock import FileLock

    return FileLock(f"{home_of(repository)}.lock", mode=0o600)


def _record_in(place: Path) -> Record:
    return Record(place / "task.json", FORMAT_VERSION)


def _is_cache(name: str) -> bool:
    last = os.path.basename(name)
    return last in ALWAYS_SKIPPED or last.endswith(("cache", ".pyc"))
