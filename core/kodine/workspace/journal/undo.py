"""The changes that take back a run's steps, and the report of what they leave."""

import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import anyio

from kodine.config.schema import ChangeSettings
from kodine.errors import ToolError
from kodine.events import Change
from kodine.storage import make_private_folder, unusable
from kodine.workspace.atomic import write_atomically
from kodine.workspace.files import FileAccess, mode_of, write_all
from kodine.workspace.journal.records import GITS_OWN, Note, Step, digest_of, some_of
from kodine.workspace.journal.review import by_file, file_above, own_part, read_now, texts_of
from kodine.workspace.journal.store import Journal
from kodine.workspace.paths import Workspace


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
        undo, chains = cls(journal, workspace, notes), by_file(steps)
        removed: set[Path] = set()
        # Files are removed first, to make way for one that had the name of their folder.
        for path in sorted(chains, key=lambda path: not _is_to_remove(chains[path])):
            name, chain = workspace.display(path), chains[path]
            own = own_part(chain)
            try:
                changes = await _reverse(journal, own, files, removed) if own else []
            except ToolError as error:
                undo.refused[name] = str(error)
                undo._kept += chain
                continue
            removed.update(change.path for change in changes if change.after is None)
            undo.changes += changes
            undo._undone += own
            undo.restored += [name] * bool(own)
            if before_move := chain[: len(chain) - len(own)]:
                undo.left.append(name)
                # An undo of the earlier steps must still know of the move.
                (undo._kept if path in changed_earlier else undo._forgotten).extend(before_move)
        undo.restored.sort(key=Path)
        undo.refused = dict(sorted(undo.refused.items()))
        return undo

    @property
    def has_failed(self) -> bool:
        return bool(self.refused) or not (self.restored or self.left)

    async def finish(self) -> str:
        """After the changes are written. Returns what to tell."""
        made = {up for step in self._undone for up in step.path.parents[: step.new_folders]}
        for folder in sorted(made, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        await self.journal.forget([step.number for step in (*self._undone, *self._forgotten)])
        await self.journal.mark_left([step.number for step in self._kept])
        await self.journal.mark_told(self.notes)
        show = self.workspace.display
        removed = {show(change.path) for change in self.changes if change.after is None}
        lines = [f"{'Removed' if name in removed else 'Restored'} {name}" for name in self.restored]
        lines += (f"Left {name} as it is: {why}." for name, why in self.refused.items())
        if self.left:
            lines.append(f"Left what a move of git's HEAD brought in: {some_of(self.left)}.")
        return "\n".join([*(lines or ["Nothing was restored."]), *texts_of(self.notes)])


def undone_folder(journal: Journal) -> Path:
    return journal.folder / "undone"


async def write_undo(
    journal: Journal,
    changes: Sequence[Change],
    files: FileAccess,
    workspace: Workspace,
    settings: ChangeSettings,
) -> None:
    """What it replaces is copied first, in case it was wanted after all."""
    undone = undone_folder(journal)

    def copy() -> None:
        batch = undone / datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%f")
        for change in (change for change in changes if change.before):
            place = batch / workspace.relative(change.path).lstrip("/")
            make_private_folder(place.parent)
            write_atomically(place, change.before or b"", 0o600)
        room = settings.max_megabytes << 20
        for age, old in enumerate(sorted(undone.glob("*"), reverse=True)):
            room -= sum(file.lstat().st_size for file in old.rglob("*") if file.is_file())
            if age >= settings.keep_runs or (age and room < 0):
                shutil.rmtree(old, ignore_errors=True)

    try:
        await anyio.to_thread.run_sync(copy)
    except OSError as error:
        raise unusable(undone, error.strerror) from error
    await write_all(files, changes, exactly=True)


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
    is_back = before == now and mode in (None, mode_of(first.path))
    return [] if is_back else [Change(first.path, now, before, mode)]


def _is_free(path: Path, removed: set[Path]) -> bool:
    """Whether a file can be put at `path`, once the `removed` files are gone."""
    if blocker := file_above(path):
        return blocker in removed
    for folder, folders, names in os.walk(path):
        links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
        if any(Path(folder, name) not in removed for name in (*names, *links)):
            return False
    return True
