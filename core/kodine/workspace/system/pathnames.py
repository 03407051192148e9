"""The functions of `os.path` that make a path, with `/` between its names on every system.

Kodine compares, stores and shows paths as text, so a path has one spelling: `/srv/app/a.py`,
`C:/app/a.py` or `//server/share/a.py`. Windows accepts that spelling too. A `Path` becomes
text through `as_posix`, and text from another program through `with_slashes`.
"""

import os
import sys

AnyPath = str | os.PathLike[str]

if sys.platform == "win32":

    def with_slashes(path: AnyPath) -> str:
        """A path that the system or another program has spelled, in Kodine's spelling."""
        return os.fspath(path).replace("\\", "/")

    def join(path: AnyPath, *names: AnyPath) -> str:
        return with_slashes(os.path.join(path, *names))

    def normpath(path: AnyPath) -> str:
        return with_slashes(os.path.normpath(path))

    def abspath(path: AnyPath) -> str:
        return with_slashes(os.path.abspath(path))

    def realpath(path: AnyPath) -> str:
        return with_slashes(os.path.realpath(path))

    def expanduser(path: AnyPath) -> str:
        return with_slashes(os.path.expanduser(path))

    def relpath(path: AnyPath, start: AnyPath) -> str:
        """The way from `start` to `path`, or all of `path` if it is on another drive."""
        try:
            return with_slashes(os.path.relpath(path, start))
        except ValueError:
            return abspath(path)

    def isabs(path: AnyPath) -> bool:
        """Whether the path starts from a drive or from the top of one, and so not from a folder."""
        drive, rest = os.path.splitdrive(with_slashes(path))
        return bool(drive) or rest.startswith("/")

else:
    # A backslash is an ordinary character in a name here, so nothing is converted.
    with_slashes = os.fspath
    join = os.path.join
    normpath = os.path.normpath
    abspath = os.path.abspath
    realpath = os.path.realpath
    expanduser = os.path.expanduser
    relpath = os.path.relpath
    isabs = os.path.isabs
