"""What a file has besides its bytes: an owner, permissions and attributes."""

import os
import shutil
import sys
from pathlib import Path


class OwnerNotKeptError(PermissionError):
    """The replacement could not be given the original's owner."""


def may_change_mode(status: os.stat_result) -> bool:
    """Whether this user may change the mode of the file that `status` describes."""
    if sys.platform == "win32":
        return True
    return os.geteuid() in (0, status.st_uid)


def copy_metadata(original: Path, draft: Path) -> None:
    if sys.platform != "win32":
        wanted, actual = original.stat(), draft.stat()
        if (wanted.st_uid, wanted.st_gid) != (actual.st_uid, actual.st_gid):
            try:
                os.chown(draft, wanted.st_uid, wanted.st_gid)
            except OSError as error:
                raise OwnerNotKeptError from error
    shutil.copystat(original, draft)
    os.utime(draft)
