"""Chooses the shell that runs command lines, and says how a line reaches it unchanged."""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kodine.errors import ToolError
from kodine.workspace.system import pathnames
from kodine.workspace.system.programs import NOT_FROM_CURRENT_FOLDER, find_program

Dialect = Literal["bash", "cmd", "powershell"]
"""The grammar that a line is read by. `bash` also stands for sh, zsh and their kin."""

UTF8_OUTPUT: Mapping[str, str] = {"PYTHONIOENCODING": "utf-8"} if sys.platform == "win32" else {}
"""Variables for a command. On Windows, Python would write to a pipe in the local code page."""

_DIALECTS: dict[str, Dialect] = {"cmd": "cmd", "powershell": "powershell", "pwsh": "powershell"}
_RUNTIMES = ("msys-2.0.dll", "cygwin1.dll")
_USUAL_GIT_BASH = "C:/Program Files/Git/bin/bash.exe"
_MAX_CMD_LINE = 8000

# Git Bash and cmd.exe split their arguments by rules of their own, so the line is in a variable.
_LINE = "KODINE_LINE"
_BASH_START = f"IFS=; set -f; eval ${_LINE}"
_BASH_RESET = f"unset {_LINE}; IFS=$' \\t\\n'; set +f; "
_POWERSHELL_START = (
    "$ProgressPreference = 'SilentlyContinue'; try { $OutputEncoding = "
    "[Console]::OutputEncoding = [Text.UTF8Encoding]::new($false) } catch {}; "
)
# PowerShell would turn every failure into 1. `exit` would lose a table that is still being laid
# out, and the empty line ends a line that closes with a backtick.
_POWERSHELL_END = (
    "\n\nif (-not $?) { $Host.SetShouldExit($(if ($LASTEXITCODE) { $LASTEXITCODE } else { 1 })) }"
)


@dataclass(frozen=True)
class ShellProgram:
    """A shell that has been chosen. It may be missing, which shows when it is started."""

    path: str

    @property
    def name(self) -> str:
        """Such as `bash`, `cmd` or `pwsh`."""
        return os.path.basename(self.path).lower().removesuffix(".exe")

    @property
    def dialect(self) -> Dialect:
        return _DIALECTS.get(self.name.removesuffix("-preview"), "bash")

    @property
    def title(self) -> str:
        """What people and models call it."""
        if self.name == "bash" and sys.platform == "win32":
            return "Git Bash"
        return {"cmd": "cmd.exe", "powershell": "PowerShell"}.get(self.dialect, self.name)

    def quote(self, word: str) -> str:
        """The word as one argument in a line. cmd.exe still fills in a `%NAME%` inside it."""
        if self.dialect == "bash":
            return shlex.quote(word)
        if re.fullmatch(r"[\w/\\:.]+|[\w-]+", word):
            return word
        if self.dialect == "cmd":
            return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"

    def start(self, line: str) -> tuple[tuple[str, ...], dict[str, str]]:
        """The arguments that run `line`, and the variables that they rely on."""
        if self.dialect == "powershell":
            # Given directly, a line that lacks its closing bracket would fail without a word.
            script = f"{_POWERSHELL_START}Invoke-Expression {self.quote(line + _POWERSHELL_END)}"
            return (self.path, "-NoProfile", "-NonInteractive", "-Command", script), {}
        if self.dialect == "cmd":
            return _cmd_start(self.path, line)
        if sys.platform == "win32" and self.installation:
            return (self.path, "-c", _BASH_START), {_LINE: _BASH_RESET + line}
        return (self.path, "-c", line), {}

    @property
    def installation(self) -> str | None:
        """The folder that Git Bash, MSYS2 or Cygwin calls `/`. None for any other shell."""
        if sys.platform != "win32" or not pathnames.isabs(self.path):
            return None
        above = Path(self.path).parent.parent
        for folder in (above / "usr/bin", above / "bin"):
            if any((folder / runtime).is_file() for runtime in _RUNTIMES):
                return folder.parent.as_posix().removesuffix("/usr")
        return None

    @property
    def temp_folder(self) -> str:
        """On Windows, the folder that it calls `/tmp`. Git Bash mounts the user's own there."""
        root = self.installation
        with suppress(OSError):
            if root and b"usertemp" not in Path(root, "etc/fstab").read_bytes():
                return f"{root}/tmp"
        return pathnames.realpath(os.environ.get("TMP") or os.environ.get("TEMP") or "/tmp")

    def search_path(self, path: str) -> str:
        """The PATH `path`, with Git Bash's own `find` and `sort` ahead of those of Windows."""
        if (root := self.installation) is None:
            return path
        own = Path(root, "usr/bin") if Path(root, "usr/bin").is_dir() else Path(root, "bin")
        folders = path.split(os.pathsep)
        first = next(
            (n for n, name in enumerate(folders) if comes_with_windows(name)), len(folders)
        )
        return os.pathsep.join([*folders[:first], str(own), *folders[first:]])

    def check_folder(self, folder: Path) -> None:
        """Refuses a folder from which cmd.exe would move to that of Windows before it runs."""
        if self.dialect == "cmd" and folder.drive.startswith("\\\\"):
            raise ToolError(
                f"Nothing was run: cmd.exe cannot start in {folder.as_posix()}, a network folder. "
                "The user can map it to a drive, or set shell.program to another shell."
            )


def comes_with_windows(path: str) -> bool:
    """Whether a program or a folder lies in Windows' own folder."""
    windows = os.environ.get("SYSTEMROOT", "C:/Windows")
    return sys.platform == "win32" and Path(path).is_relative_to(windows)


def find_shell(configured: str | None, path: str | None = None) -> ShellProgram:
    """`shell.program`, else bash, else sh. On Windows: Git Bash, else PowerShell, else cmd.exe.

    `path` is the PATH to look in, and by default Kodine's own.
    """
    if configured:
        name = pathnames.expanduser(configured)
        # On Windows, the `bash` on PATH is usually the one that starts WSL.
        if sys.platform == "win32" and name.lower() in ("bash", "bash.exe"):
            return find_bash(path) or ShellProgram(_USUAL_GIT_BASH)
        return ShellProgram(find_program(name, path) or name)
    if bash := find_bash(path):
        return bash
    if sys.platform != "win32":
        return ShellProgram("/bin/sh")
    built_in = _system_program("WindowsPowerShell/v1.0/powershell.exe")
    powershell = find_program("pwsh.exe", path) or find_program(built_in)
    return ShellProgram(powershell or _system_program("cmd.exe"))


def find_bash(path: str | None = None) -> ShellProgram | None:
    """The system's bash. On Windows that is Git Bash, and never the program that starts WSL."""
    if sys.platform != "win32":
        found = find_program("bash", path)
        return ShellProgram(found) if found else None
    shells = map(ShellProgram, filter(os.path.isfile, _git_bash_places(path, os.environ)))
    return next((shell for shell in shells if shell.installation), None)


def _git_bash_places(path: str | None, variables: Mapping[str, str]) -> Iterator[str]:
    if named := variables.get("CLAUDE_CODE_GIT_BASH_PATH"):
        yield pathnames.with_slashes(named.strip('"'))
    # git.exe is in `cmd`, `bin` or `mingw64/bin`.
    git = find_program("git.exe", path)
    roots = list(Path(git).parents)[1:3] if git else []
    for variable, below in (
        ("PROGRAMW6432", "Git"),
        ("PROGRAMFILES", "Git"),
        ("PROGRAMFILES(X86)", "Git"),
        ("LOCALAPPDATA", "Programs/Git"),
        ("USERPROFILE", "scoop/apps/git/current"),
    ):
        if folder := variables.get(variable):
            roots.append(Path(folder, below))
    for root in roots:
        yield (root / "bin/bash.exe").as_posix()
        yield (root / "usr/bin/bash.exe").as_posix()
    if on_path := find_program("bash.exe", path):
        yield on_path


def _system_program(name: str) -> str:
    return pathnames.join(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32", name)


def _cmd_start(program: str, line: str) -> tuple[tuple[str, ...], dict[str, str]]:
    line = line.strip()
    if len(line) > _MAX_CMD_LINE or "\n" in line or "\r" in line:
        raise ToolError(
            f"Nothing was run: cmd.exe takes one line of up to {_MAX_CMD_LINE:,} characters. "
            "Join commands with &&, or put them in a .cmd file."
        )
    # cmd.exe reads the code page when it starts, so a first one sets UTF-8 for a second. The
    # first fills in `!NAME!` after it has parsed its own line, and so leaves ours as it is.
    chcp, cmd = (str(Path(_system_program(name))) for name in ("chcp.com", "cmd.exe"))
    script = f"{chcp} 65001 >nul & {cmd} /d /v:off /s /c !{_LINE}!"
    variables = {_LINE: f'"{line}"', **NOT_FROM_CURRENT_FOLDER}
    return (str(Path(program)), "/d", "/v:on", "/s", "/c", script), variables
