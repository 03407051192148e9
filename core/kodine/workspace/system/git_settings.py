"""The settings under which Kodine's own git commands behave alike on every system."""

import sys

from kodine.workspace.system import pathnames

if sys.platform == "win32":
    # Any user may create the folder `\dev\null` here, but no hook can lie below a file.
    NO_HOOKS = f"core.hooksPath={pathnames.abspath(__file__)}"
else:
    NO_HOOKS = "core.hooksPath=/dev/null"

LONG_PATHS = "core.longpaths=true"
"""Without it, Git for Windows fails on paths of over 260 characters. Others ignore it."""
