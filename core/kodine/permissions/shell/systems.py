"""What the analysis is told about the system, and how a shell there spells paths."""

import glob
import ntpath
import posixpath
import re
from dataclasses import dataclass, replace
from typing import Literal

Dialect = Literal["bash", "cmd", "powershell"]

_WINDOWS_SPELLING = re.compile(r"[A-Za-z]:|\\|//[^/]")
_DRIVE_MOUNT = re.compile(r"(?:/proc/cygdrive|/cygdrive|/mnt)?/([A-Za-z])(?:/|$)")
_MADE_UP_BY_GIT_BASH = re.compile(r"/(dev|proc|cygdrive)(/|$)|/[^/]*[*?\[]")


@dataclass(frozen=True)
class System:
    """The system that a line would run on."""

    name: Literal["linux", "macos", "windows"] = "linux"
    bash_root: str | None = None
    """On Windows, the folder that Git Bash calls `/`, if it is known."""
    temp: str | None = None
    """On Windows, the folder that Git Bash calls `/tmp`."""

    @property
    def is_windows(self) -> bool:
        return self.name == "windows"

    def path_style(self, dialect: Dialect) -> "PathStyle":
        if not self.is_windows:
            return PathStyle(self)
        return GitBashStyle(self) if dialect == "bash" else WindowsStyle(self)


@dataclass(frozen=True)
class PathStyle:
    """The paths of Linux and macOS, which a shell spells as Kodine does."""

    system: System

    def in_shell(self, path: str) -> str:
        """An absolute path as the shell spells it."""
        return path

    def join(self, folder: str, word: str) -> str:
        """Where the word leads from the folder. All three are in the shell's spelling."""
        return posixpath.join(folder, word)

    def on_disk(self, folder: str, word: str = "") -> list[str] | None:
        """Each file that the word may mean, in Kodine's spelling. None if that cannot be told."""
        return [self.join(folder, word) if word else folder]

    def patterns_on_disk(self, folder: str, pattern: str) -> list[str] | None:
        """As `on_disk`, from and to patterns for the `glob` module."""
        root, temp = self.system.bash_root, self.system.temp
        root, temp = root and glob.escape(root), temp and glob.escape(temp)
        escaped = replace(self, system=replace(self.system, bash_root=root, temp=temp))
        return escaped.on_disk(glob.escape(folder), pattern)


class WindowsStyle(PathStyle):
    """The paths of cmd.exe and of PowerShell on Windows."""

    def join(self, folder: str, word: str) -> str:
        return _windows_join(folder, word)

    def on_disk(self, folder: str, word: str = "") -> list[str] | None:
        if names_null_device(word):
            return []
        path = self.join(folder, word)
        if _is_in_unknown_folder(path):
            return None
        # The programs that come with Git read `/c/app` as a drive, whichever shell starts them.
        mount = _DRIVE_MOUNT.match(word)
        return [path, _on_drive(mount)] if mount and word[mount.end() :] else [path]


class GitBashStyle(PathStyle):
    """The paths of Git Bash, which calls a drive `/c`, and takes Windows' spellings as well."""

    def in_shell(self, path: str) -> str:
        temp = self.system.temp
        if temp and f"{path}/".lower().startswith(f"{temp}/".lower()):
            return "/tmp" + path[len(temp) :]
        if _is_in_unknown_folder(path):
            return f"/proc/{path}"
        return f"/{path[0].lower()}{path[2:]}".rstrip("/") if path[1:2] == ":" else path

    def join(self, folder: str, word: str) -> str:
        if _WINDOWS_SPELLING.match(word):
            return self.in_shell(_windows_join(self._mounted(folder) or "", word))
        return posixpath.join(folder, word.replace("\\", "/"))

    def on_disk(self, folder: str, word: str = "") -> list[str] | None:
        # `//c` is how an option such as `/c` reaches a Windows program.
        if names_null_device(word) or re.fullmatch(r"//[^/\\]*", word):
            return []
        if (path := self._mounted(self.join(folder, word))) is None:
            return None
        if word.startswith("/") or (start := self._mounted(folder)) is None:
            return [path]
        # For a Windows program, `..` stops at the top of the drive, and leaves `/tmp` elsewhere.
        return list(dict.fromkeys((path, _windows_join(start, word))))

    def _mounted(self, path: str) -> str | None:
        if re.match(r"//[^/]", path):
            return _windows_join("", path)
        path = posixpath.normpath("/" + path.lstrip("/"))
        if mount := _DRIVE_MOUNT.match(path):
            return _on_drive(mount)
        if self.system.temp and f"{path}/".lower().startswith("/tmp/"):
            return self.system.temp + path[len("/tmp") :]
        if self.system.bash_root is None or _MADE_UP_BY_GIT_BASH.match(path):
            return None
        return self.system.bash_root + re.sub(r"^/bin\b", "/usr/bin", path).rstrip("/")


def names_null_device(word: str) -> bool:
    return word.lower() in ("nul", "nul:", "\\\\.\\nul", "//./nul")


def _on_drive(mount: re.Match[str]) -> str:
    return _windows_join(f"{mount[1]}:/", mount.string[mount.end() :])


def _is_in_unknown_folder(path: str) -> bool:
    """`D:notes` starts from the folder that was last used on that drive."""
    return path[1:2] == ":" and path[2:3] != "/"


def _windows_join(folder: str, word: str) -> str:
    folder = f"{folder}/" if folder.endswith(":") else folder
    path = ntpath.normpath(ntpath.join(folder, word)).replace("\\", "/")
    return path[0].upper() + path[1:] if path[1:2] == ":" else path
