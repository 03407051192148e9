"""Makes a file or folder appear in a second place, with no privilege, and removes such places."""

import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path

from kodine.workspace.system import pathnames
from kodine.workspace.system.links import is_link


def lend(target: pathnames.AnyPath, place: Path) -> None:
    """Makes `place` lead to `target`, which may be relative to the folder of `place`.

    Windows lets few users make symbolic links, so there a folder gets a junction and a file is
    copied. Raises OSError if the disk has no junctions, or if the target is missing.
    """
    if sys.platform == "win32":
        import _winapi

        source = os.path.normpath(place.parent / target)
        if not os.path.isdir(source):
            shutil.copyfile(source, place)
            return
        _winapi.CreateJunction(source, str(place))
        if not os.path.samefile(source, place):
            raise OSError(f"a junction to {pathnames.with_slashes(source)} does not lead there")
    else:
        place.symlink_to(target)


def delete_tree(folder: Path) -> None:
    """Deletes all that it can, read-only entries too, and never what a link leads to."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists() and not is_link(folder):
        _make_writable(folder)
        shutil.rmtree(folder, ignore_errors=True)


def _make_writable(folder: Path) -> None:
    """Build tools leave read-only folders, and Windows will not delete git's read-only objects."""
    with suppress(OSError):
        folder.chmod(stat.S_IRWXU)
        for entry in folder.iterdir():
            if is_link(entry):
                continue
            if entry.is_dir():
                _make_writable(entry)
            elif sys.platform == "win32":
                entry.chmod(stat.S_IWRITE)
