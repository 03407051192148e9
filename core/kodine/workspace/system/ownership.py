"""Tells whose a file is."""

import os
import sys
from pathlib import Path


def has_same_owner_or_is_own(path: Path, other: Path) -> bool:
    """Whether `path` belongs to this user, or to the one who owns `other`."""
    if sys.platform == "win32":
        # `stat` names no owner here. All users may make folders in the top of a drive.
        return path.parent != path or path == other
    else:
        return path.stat().st_uid in (os.getuid(), other.stat().st_uid)
