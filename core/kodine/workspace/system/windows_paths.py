"""Reads the many ways to write a Windows path. It looks at no disk, so it runs on any system."""

import re
from collections.abc import Callable, Collection, Mapping

from kodine.errors import ToolError

_DRIVE = re.compile(r"[A-Za-z]:")
_SHARE = re.compile(r"//([^/]+)/+([^/]+)")
_NAMESPACE = re.compile(r"//[?.](?:/|\Z)|/\?\?/")
_VOLUME = re.compile(r"\\[\\?]\?\\Volume\{", re.IGNORECASE)
_GIT_BASH_DRIVE = re.compile(r"(?:/cygdrive|/proc/cygdrive)?/([A-Za-z])(?:/|\Z)")
_WHOLE_FILE_STREAM = re.compile(r"(?i)(?:::\$DATA|:(?:\$I30)?:\$INDEX_ALLOCATION)\Z")
_DEVICE = re.compile(r"(?i)(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[1-9¹²³]) *(\.|\Z)")
_FORBIDDEN_CHARACTER = re.compile(r'[\0-\x1f<>"|?*]')
_SHORT_NAME = re.compile(r"[^. ]{1,6}~\d{1,6}(\.[^. ]{1,3})?")
_LEADING_VARIABLE = re.compile(r"(?i)(?:%([\w()]+)%|\$env:(\w+)|\$\{env:([\w()]+)\})(?=/|\Z)")
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1", "[::1]", "0--1.ipv6-literal.net")
_MOST_LINKS = 64
"""Windows follows no more than these in one path."""


def plain_path(text: str, folder: str, own_hosts: Collection[str] = ()) -> str:
    """The absolute path that `text` means in `folder`, as `C:/a/b` or `//server/share/a/b`.

    `folder` has that form already, and `own_hosts` are this computer's names in lower case.
    Letter case, short names and links are left, since only the disk knows them. Raises
    ToolError for a device, and for a spelling that may mean more than one file.
    """
    top, rest = _split_top(_without_namespace(text), folder, text)
    if (share := _SHARE.fullmatch(top)) and re.fullmatch(r"[a-z]\$", share[2]):
        # Windows shares each of its drives under such a name.
        is_own = share[1] in _LOOPBACK_HOSTS or share[1] in own_hosts
        top = f"{share[2][0].upper()}:" if is_own else top
    names: list[str] = []
    for name in rest.split("/"):
        if name == "..":
            # Windows takes this step before it follows any link.
            del names[-1:]
        elif name not in ("", "."):
            names.append(_plain_name(name, text))
    return f"{top}/{'/'.join(names)}"


def from_git_bash(text: str) -> str:
    """Turns Git Bash's `/c/a` into `C:/a`, and leaves any other path as it is."""
    drive = _GIT_BASH_DRIVE.match(text)
    return f"{drive[1].upper()}:/{text[drive.end() :]}" if drive else text


def plain_pattern(pattern: str, variables: Mapping[str, str]) -> str:
    """A rule's path pattern with `/`, a capital drive letter and a leading variable filled in.

    The names in `variables` are in upper case. One that is not set stays as it is written.
    """
    text = pattern.replace("\\", "/")
    if variable := _LEADING_VARIABLE.match(text):
        name = variable[1] or variable[2] or variable[3]
        if value := variables.get(name.upper()):
            text = value.replace("\\", "/").removesuffix("/") + text[variable.end() :]
    text = re.sub(r"(?i)^//[?.]/UNC/", "//", text)
    text = re.sub(r"^(//[?.]/|//?)(?=[A-Za-z]:/)", "", text)
    # Claude Code writes an absolute path as Git Bash does, with one more slash before it.
    text = from_git_bash(re.sub(r"^/(?=/[A-Za-z]/)", "", text))
    text = re.sub(r"(?<=.)//+", "/", text)
    return text[0].upper() + text[1:] if _DRIVE.match(text) else text


def share_of(path: str) -> str | None:
    """The `//server/share` of a plain path in lower case. None if the path is on a drive."""
    share = _SHARE.match(path)
    return f"//{share[1]}/{share[2]}".lower() if share else None


def path_on_share(path: str, link_target: Callable[[str], str | None]) -> str | None:
    """Where a plain path is on a share, or where its links lead onto one. None if they do not.

    `link_target` gives the text of a link, and None for anything else. It is never asked about
    a path on a share, or about one that passes through a link.
    """
    for _ in range(_MOST_LINKS):
        if share_of(path):
            return path
        folder, *names = path.split("/")
        for count, name in enumerate(names, start=1):
            target = link_target(f"{folder}/{name}")
            # A volume that is mounted in a folder is a local one.
            if target and not _VOLUME.match(target):
                path = plain_path("/".join([target, *names[count:]]), folder)
                break
            folder = f"{folder}/{name}"
        else:
            break
    return None


def why_unfit_for_new_file(name: str) -> str | None:
    if forbidden := _FORBIDDEN_CHARACTER.search(name):
        return f"Windows allows no {forbidden[0]!r} in a name"
    if _SHORT_NAME.fullmatch(name):
        return f"Windows may take {name} for the short name of another file"
    return None


def _without_namespace(text: str) -> str:
    """The path with `/`, and without a prefix such as the one that lifts the limit on length."""
    path = text.replace("\\", "/")
    if not (prefix := _NAMESPACE.match(path)):
        return path
    path = path[prefix.end() :]
    if any(name.endswith((".", " ")) for name in path.split("/")):
        raise _refusal(text, "after its prefix, a name that ends in a dot or a space is ambiguous")
    if path.upper().startswith("UNC/"):
        return f"/{path[3:]}"
    if not re.match(r"[A-Za-z]:/", path):
        raise _refusal(text, "it names a device")
    return path


def _split_top(path: str, folder: str, text: str) -> tuple[str, str]:
    """The drive or share, and the way from its top."""
    if path.startswith("//"):
        share = _SHARE.match(path)
        if share is None or not share[2].strip(". ") or share[1] in (".", "..", "?"):
            raise _refusal(text, "it starts like a network path, but names no server and share")
        return f"//{share[1]}/{share[2]}".lower(), path[share.end() :]
    top = share_of(folder) or folder[:2].upper()
    if _DRIVE.match(path):
        drive, path = path[:2].upper(), path[2:]
        if path.startswith("/"):
            return drive, path
        if drive != top:
            raise _refusal(text, f"it starts from whichever folder is current on drive {drive}")
    return top, path if path.startswith("/") else f"{folder[len(top) :]}/{path}"


def _plain_name(name: str, text: str) -> str:
    name = _WHOLE_FILE_STREAM.sub("", name)
    if ":" in name:
        raise _refusal(text, "a colon in a name starts a hidden stream of the file")
    name = name.rstrip(". ")
    if not name:
        raise _refusal(text, "a name must hold more than dots and spaces")
    if device := _DEVICE.match(name):
        raise _refusal(text, f"Windows reserves the name {device[1].upper()} for a device")
    return name


def _refusal(text: str, why: str) -> ToolError:
    return ToolError(
        f"{text} cannot be used as a path: {why}. Write the path of an ordinary file, relative to "
        "the project or in the form C:/folder/file."
    )
