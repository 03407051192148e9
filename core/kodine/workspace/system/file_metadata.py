"""What a file has besides its bytes: an owner, permissions and attributes."""

import os
import shutil
import sys
from pathlib import Path

HAS_EXECUTE_BITS = sys.platform != "win32"


class MetadataNotKeptError(PermissionError):
    """A draft cannot be given all that the original has, so it must not replace that."""


if sys.platform == "win32":
    from kodine.workspace.system import win32_files

    def may_change_mode(status: os.stat_result) -> bool:
        """Whether this user may change the mode of the file that `status` describes."""
        return True

    def check_can_replace(original: Path, draft: Path) -> None:
        """Call it while the draft is empty, since the original's ACL may shut more users out."""
        acls = {win32_files.owner_and_acl(os.fspath(path)) for path in (original, draft)}
        if len(acls) > 1 or win32_files.has_alternate_streams(os.fspath(original)):
            raise MetadataNotKeptError

    def copy_metadata(original: Path, draft: Path) -> None:
        """Gives a finished draft all that the original has, but for the time of its last change."""
        if not win32_files.copy_attributes_and_creation_time(os.fspath(original), os.fspath(draft)):
            raise MetadataNotKeptError

else:

    def may_change_mode(status: os.stat_result) -> bool:
        """Whether this user may change the mode of the file that `status` describes."""
        return os.geteuid() in (0, status.st_uid)

    def check_can_replace(original: Path, draft: Path) -> None:
        """A draft's mode keeps it private here, so the copying itself can find any obstacle."""

    def copy_metadata(original: Path, draft: Path) -> None:
        """Gives a finished draft all that the original has, but for the time of its last change."""
        wanted, actual = original.stat(), draft.stat()
        if (wanted.st_uid, wanted.st_gid) != (actual.st_uid, actual.st_gid):
            try:
                os.chown(draft, wanted.st_uid, wanted.st_gid)
            except OSError as error:
                raise MetadataNotKeptError from error
        if sys.platform == "darwin":
            _copy_acl_and_attributes(original, draft)
            # A time of change that is before the time of creation moves that back too.
            os.utime(draft, (wanted.st_atime, wanted.st_birthtime))
        shutil.copystat(original, draft)
        os.utime(draft)

    def _copy_acl_and_attributes(original: Path, draft: Path) -> None:
        """On macOS, `shutil.copystat` leaves out the ACL and extended attributes such as tags."""
        import ctypes

        copyfile_acl, copyfile_xattr = 1, 4
        paths = os.fsencode(original), os.fsencode(draft)
        if ctypes.CDLL(None).copyfile(*paths, None, copyfile_acl | copyfile_xattr) < 0:
            raise MetadataNotKeptError
