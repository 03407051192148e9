"""The functions of `os.path` that make a path, with `/` between its names on every system.

Kodine compares, stores and shows paths as text, so a path has one spelling: `/srv/app/a.py`,
`C:/app/a.py` or `//server/share/a.py`. Windows accepts that spelling too. A `Path` becomes
text through `as_posix`, and text from another program through `with_slashes`.
"""

import os
import re
import sys
from urllib.parse import quote

from kodine.errors import ToolError
from kodine.workspace.system import IS_WINDOWS, macos_paths, shares, windows_paths
from kodine.workspace.system.file_urls import path_in_url
from kodine.workspace.system.links import is_link
from kodine.workspace.system.long_paths import long_form

AnyPath = str | os.PathLike[str]

_FILE_URL = re.compile(r"file:(?://([^/]*))?(/.*)", re.IGNORECASE | re.DOTALL)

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
        """A path that names no file, or one on a closed share, is not looked up."""
        try:
            return _looked_up(_plain_text(os.fspath(path), os.getcwd()))
        except (OSError, ToolError):
            return abspath(path)

    def plain_path(text: str, folder: AnyPath) -> str:
        """The absolute path that `text` means in `folder`.

        Raises ToolError if it means no file, or one on a closed share.
        """
        plain = _plain_text(text, folder)
        # A link or a short name may lead to something that would be refused by its own name.
        shares.check_open(_looked_up(plain))
        return plain

    def _plain_text(text: str, folder: AnyPath) -> str:
        own_host = os.environ.get("COMPUTERNAME", "").lower()
        return windows_paths.plain_path(text, with_slashes(folder), [own_host])

    def _looked_up(plain: str) -> str:
        if closed := shares.closed_end(plain):
            return closed
        try:
            real = _plain_text(os.path.realpath(long_form(plain)), plain)
        except OSError as error:
            folder, name = os.path.split(plain)
            # Only a link or a short name can stand for something else.
            if "~" in name or is_link(long_form(plain)):
                raise ToolError(
                    f"Windows does not tell which file {plain} is ({error.strerror}). "
                    "Write its path without links or short names."
                ) from error
            return join(_looked_up(folder), name) if name else plain
        # A mapped drive leads to a share, which Windows is then connected to.
        shares.open_share_of(real)
        return real

    def plain_pattern(pattern: str) -> str:
        """A rule's path pattern in the spelling that paths have."""
        return windows_paths.plain_pattern(pattern, os.environ)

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
    expanduser = os.path.expanduser
    relpath = os.path.relpath
    isabs = os.path.isabs

    def plain_pattern(pattern: str) -> str:
        """A rule's path pattern in the spelling that paths have."""
        return pattern

    def plain_path(text: str, folder: AnyPath) -> str:
        """The absolute path that `text` means in `folder`. Raises ToolError if it means no file."""
        path = join(folder, text)
        if sys.platform == "darwin":
            macos_paths.check_ordinary(path)
            macos_paths.check_ordinary(os.path.realpath(path))
        return path

    if sys.platform == "darwin":

        def realpath(path: AnyPath) -> str:
            real = os.path.realpath(path)
            return through_firmlink(real, macos_paths.without_data_volume(real))

    else:
        realpath = os.path.realpath


def through_firmlink(path: str, usual: str) -> str:
    """`usual` if it leads to the same place as `path`, which need not exist. Otherwise `path`."""
    existing, counterpart = path, usual
    while existing != counterpart and not os.path.exists(existing):
        existing, counterpart = os.path.dirname(existing), os.path.dirname(counterpart)
    try:
        return usual if path != usual and os.path.samefile(existing, counterpart) else path
    except OSError:
        return path


def from_file_url(url: str) -> str | None:
    """The path in a `file:` URL. None for other text, and for a host that no path can name."""
    if not (parts := _FILE_URL.fullmatch(url)):
        return None
    host, path = parts.groups(default="")
    if not IS_WINDOWS and (host.lower() not in ("", "localhost") or path.startswith("//")):
        return None
    # Models write a path after `file://` as it is, so these characters belong to the path.
    escaped = re.sub(r"[#?\[\]\t\r\n]|%(?=00)", lambda found: quote(found[0]), f"//{host}{path}")
    try:
        return path_in_url(f"file:{escaped}")
    except ValueError:
        return None
