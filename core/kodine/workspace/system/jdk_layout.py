"""Where each system keeps its JDKs."""

import os
import re
import sys
from glob import glob

from kodine.workspace.system import pathnames
from kodine.workspace.system.programs import find_program

# On these systems, the `java` on PATH is often a stub that starts a JDK from such a folder.
if sys.platform == "win32":
    _INSTALLED = (
        "$ProgramFiles/Java/jdk*",
        "$ProgramFiles/Eclipse Adoptium/jdk*",
        "$ProgramFiles/Microsoft/jdk*",
        "$ProgramFiles/Amazon Corretto/jdk*",
        "$ProgramFiles/Zulu/zulu*",
        "~/scoop/apps/*jdk*/current",
        "~/.jdks/*",
    )
elif sys.platform == "darwin":
    _INSTALLED = (
        "/Library/Java/JavaVirtualMachines/*/Contents/Home",
        "~/Library/Java/JavaVirtualMachines/*/Contents/Home",
    )
else:
    _INSTALLED: tuple[str, ...] = ()


def jdk_homes() -> list[str]:
    """The folders that may hold the user's JDK, the likeliest first."""
    if named := os.environ.get("JAVA_HOME"):
        # The variable may name a bundle of macOS, and on Windows it is often set with quotes.
        home = pathnames.with_slashes(named.strip('"'))
        return [home, pathnames.join(home, "Contents/Home")]
    program = find_program("javac") or find_program("java")
    on_path = [os.path.dirname(os.path.dirname(pathnames.realpath(program)))] if program else []
    patterns = (os.path.expanduser(os.path.expandvars(pattern)) for pattern in _INSTALLED)
    installed = (pathnames.with_slashes(home) for pattern in patterns for home in glob(pattern))
    return [*on_path, *sorted(installed, key=_version, reverse=True)]


def _version(home: str) -> list[int]:
    name = os.path.basename(home.removesuffix("/Contents/Home").removesuffix("/current"))
    return [int(number) for number in re.findall(r"\d+", name)]
