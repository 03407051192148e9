"""Names the shell whose start-up files set the user's PATH."""

import os
import sys


def login_shell() -> str | None:
    """None on Windows, which gives every program the user's whole PATH."""
    if sys.platform == "win32":
        return None
    if shell := os.environ.get("SHELL"):
        return shell
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_shell or "/bin/sh"
    except KeyError:
        return "/bin/sh"
