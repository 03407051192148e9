"""What `kodine install` should write on this system, and where below the home folder."""

import sys
from pathlib import Path

from support.command import KODINE

PROGRAM = str(Path(KODINE))
APPLICATIONS = {"win32": "AppData/Roaming", "darwin": "Library/Application Support"}.get(
    sys.platform, ".config"
)
ZED = "AppData/Roaming/Zed" if sys.platform == "win32" else ".config/zed"
