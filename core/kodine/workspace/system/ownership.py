"""Tells whose a file is."""

import os
import sys
from pathlib import Path

if sys.platform == "win32":

    def is_own(path: Path) -> bool:
        """Whether `path` belongs to this user.

        `stat` names no owner here, so only the top of a drive, where all users may make folders,
        counts as someone else's.
        """
        return path.parent != path

    def have_same_owner(path: Path, other: Path) -> bool:
        return path == other

else:

    def is_own(path: Path) -> bool:
        """Whether `path` belongs to this user."""
        return path.stat().st_uid == os.getuid()

    def have_same_owner(path: Path, other: Path) -> bool:
        return path.stat().st_uid == other.stat().st_uid
