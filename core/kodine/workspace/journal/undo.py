"""The changes that take back a run's steps, and the report of what they leave."""

import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import anyio

from kodine.errors import ToolError
from kodine.events import Change
from kodine.workspace.atomic import write_atomically
from kodine.workspace.files import FileAccess, mode_of, write_all
from kodine.workspace.folders import remove_if_empty
from kodine.workspace.journal.records import GITS_OWN, JournalLimits, Note, Step, digest_of, some_of
from kodine.workspace.journal.review import (
    by_file,
    earlier_spelling,
    file_above,
    own_part,
    read_now,
    texts_of,
)
from kodine.workspace.journal.store import Journal
from kodine.workspace.paths import Workspace
from kodine.workspace.spelling import as_on_disk
from kodine.workspace.storage import make_private_folder, unusable
from kodine.workspace.system import pathnames
from kodine.workspace.system.links import is_link
from kodine.workspace.system.long_paths import long_form


@dataclass
class Undo:
    journal: Journal
    workspace: Workspace
    notes: Sequence[Note]
    changes: list[Change] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    """Why, by file."""
    left: list[str] = field(default_factory=list)
    """The files that stay as a move of git's HEAD brought them."""
    _undone: list[Step] = field(default_factory=list)
    _forgotten: list[Step] = field(default_factory=list)
    _kept: list[Step] = field(default_factory=list)
    _not_put_back: dict[str | None, str] = field(default_factory=dict)
    """The name of each refused file, by the digest of its earlier content."""

    @classmethod
    async def of(
        cls,
        journal: Journal,
        steps: Sequence[Step],
        notes: Sequence[Note],
        files: FileAccess,
        workspace: Workspace,
        changed_earlier: Collection[Path] = (),
    ) -> "Undo":
        """`changed_earlier` are the files that the run has other steps for, before these."""
        chains, spared = by_file(steps), dict[Path, str]()
        while True:
            undo = cls(journal, workspace, notes)
            await undo._plan(chains, spared, files, changed_earlier)
            # Sparing a file can block another's way, so the plan is made again.
            if not (last_copies := undo._last_copies()):
                return undo
            spared |= last_copies

    async def _plan(
        self,
        chains: Mapping[Path, Sequence[Step]],
        spared: Mapping[Path, str],
        files: FileAccess,
        changed_earlier: Collection[Path],
    ) -> None:
        removed: set[Path] = set()
        # Files are removed first, to make way for one that had the name of their folder.
        for path in sorted(chains, key=lambda path: not _is_to_remove(chains[path])):
            chain = chains[path]
            name = self.workspace.display(earlier_spelling(chain) or as_on_disk(path))
            own = own_part(chain)
            try:
                if path in spared:
                    raise ToolError(f"it holds what {spared[path]} held, which was not restored")
                changes = await _reverse(self.journal, own, files, removed) if own else []
            except ToolError as error:
                self.refused[name] = str(error)
                self._kept += chain
                self._not_put_back[own[0].before] = name
                continue
            removed.update(change.path for change in changes if change.after is None)
            self.changes += changes
            self._undone += own
            self.restored += [name] * bool(own)
            if before_move := chain[: len(chain) - len(own)]:
                self.left.append(name)
                # An undo of the earlier steps must still know of the move.
                (self._kept if path in changed_earlier else self._forgotten).extend(before_move)
        self.restored.sort(key=Path)
        self.refused = dict(sorted(self.refused.items()))

    def _last_copies(self) -> dict[Path, str]:
        """Files to remove that hold a refused file's content, as after a move, with its name."""
        removed = {c.path: c.before for c in self.changes if c.before and c.after is None}
        names = {path: self._not_put_back.get(digest_of(now)) for path, now in removed.items()}
        return {path: name for path, name in names.items() if name}

    @property
    def has_failed(self) -> bool:
        return bool(self.refused) or not (self.restored or self.left)

    @property
    def spent_steps(self) -> list[Step]:
        """The steps that `finish` takes out of the journal."""
        return [*self._undone, *self._forgotten]

    @property
    def spare_folders(self) -> list[Path]:
        """The folders that were made for the undone steps, and that go if they are left empty."""
        return _new_folders(self._undone)

    async def finish(self) -> str:
        """After the changes are written. Returns what to tell."""
        remove_if_empty(self.spare_folders)
        copies = await self._copy_forgotten()
        await self.journal.forget([step.number for step in self.spent_steps])
        await self.journal.mark_left([step.number for step in self._kept])
        await self.journal.mark_told(self.notes)
        show = self.workspace.display
        removed = {show(change.path) for change in self.changes if change.after is None}
        lines = [f"{'Removed' if name in removed else 'Restored'} {name}" for name in self.restored]
        lines += (f"Left {name} as it is: {why}." for name, why in self.refused.items())
        if self.left:
            lines.append(f"Left what a move of git's HEAD brought in: {some_of(self.left)}.")
        if copies:
            place = copies.as_posix()
            lines.append(f"What was there before this run changed it is kept under {place}.")
        return "\n".join([*(lines or ["Nothing was restored."]), *texts_of(self.notes)])

    async def _copy_forgotten(self) -> Path | None:
        """Copies what the run overwrote before HEAD moved, since no commit may have it.

        Returns the folder of the copies, if there are any.
        """
        contents = {}
        for path, chain in by_file(self._forgotten).items():
            with suppress(ToolError):
                if content := await self.journal.content(chain[0].before):
                    contents[path] = content
        return await _copy(self.journal, contents, self.workspace) if contents else None


def undone_folder(journal: Journal) -> Path:
    return journal.folder / "undone"


async def write_undo(
    journal: Journal,
    changes: Sequence[Change],
    files: FileAccess,
    workspace: Workspace,
    settings: JournalLimits,
) -> None:
    """What it replaces is copied first, in case it was wanted after all."""
    await _copy(journal, {c.path: c.before for c in changes if c.before}, workspace)
    await anyio.to_thread.run_sync(_drop_old_copies, undone_folder(journal), settings)
    await write_all(files, changes, exactly=True)


async def _copy(journal: Journal, contents: Mapping[Path, bytes], workspace: Workspace) -> Path:
    """Writes them to a new folder in `undone/`, and returns that folder."""
    batch = undone_folder(journal) / datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%f")

    def copy() -> None:
        for path, content in contents.items():
            place = Path(long_form(batch / _below_any_folder(Path(workspace.relative(path)))))
            make_private_folder(place.parent)
            write_atomically(place, content, 0o600)

    try:
        await anyio.to_thread.run_sync(copy)
    except OSError as error:
        raise unusable(batch.parent, error.strerror) from error
    return batch


def _below_any_folder(path: Path) -> Path:
    """A relative path, in which the drive of an absolute one has become a folder."""
    if not path.anchor:
        return path
    return Path(*re.findall(r"[^:\\/]+", path.drive), *path.parts[1:])


def _drop_old_copies(undone: Path, settings: JournalLimits) -> None:
    room = settings.max_megabytes << 20
    # Another process may be dropping them too.
    with suppress(OSError):
        for age, old in enumerate(sorted(undone.glob("*"), reverse=True)):
            room -= sum(file.lstat().st_size for file in old.rglob("*") if file.is_file())
            if age >= settings.keep_runs or (age and room < 0):
                shutil.rmtree(old, ignore_errors=True)


def _new_folders(steps: Sequence[Step]) -> list[Path]:
    """The folders that go with the steps. The first step below a folder knows how it was before."""
    is_new: dict[Path, bool] = {}
    for step in sorted(steps, key=lambda step: step.number):
        if step.before is None:
            for distance, folder in enumerate(step.path.parents):
                is_new.setdefault(folder, distance < step.new_folders)
    return [folder for folder in is_new if is_new[folder]]


def _is_to_remove(chain: Sequence[Step]) -> bool:
    own = own_part(chain)
    return bool(own) and own[0].before is None


async def _reverse(
    journal: Journal, chain: Sequence[Step], files: FileAccess, removed: set[Path]
) -> list[Change]:
    first, last = chain[0], chain[-1]
    before, now = await journal.content(first.before), await read_now(first.path, files)
    # A kill can leave the last step recorded but not written.
    is_ours = digest_of(now) in (last.after, last.before)
    is_unbroken = all(a.after == b.before or b.committed == GITS_OWN for a, b in pairwise(chain))
    if before != now and not (is_ours and is_unbroken):
        raise ToolError("someone else, or a command that was not recorded, has changed it too")
    if before is not None and now is None and not _is_free(first.path, removed):
        raise ToolError("a folder or file that this undo does not remove is in its way")
    was_made_anew = any(
        step.old_mode != step.new_mode or not step.after or step.committed for step in chain
    )
    mode = first.old_mode if was_made_anew and before is not None else None
    spelling = earlier_spelling(chain)
    is_back = before == now and mode in (None, mode_of(first.path)) and spelling is None
    return [] if is_back else [Change(as_on_disk(first.path), now, before, mode, spelling)]


def _is_free(path: Path, removed: set[Path]) -> bool:
    """Whether a file can be put at `path`, once the `removed` files are gone."""
    if blocker := file_above(path):
        return blocker in removed
    for folder, folders, names in os.walk(path):
        links = [name for name in folders if is_link(pathnames.join(folder, name))]
        if any(Path(folder, name) not in removed for name in (*names, *links)):
            return False
    return True
