"""What the system offers the person who sits at it: a browser, an editor and a clipboard."""

import os
import platform
import shlex
import subprocess
import sys
from contextlib import suppress

import anyio

from kodine.workspace.system.programs import find_program

_PROGRAM_SECONDS = 3


def system_name() -> str:
    """Such as `macOS 15.1 on arm64`."""
    if sys.platform == "darwin":
        name = f"macOS {platform.mac_ver()[0]}"
    elif sys.platform == "win32":
        name = f"Windows {platform.version()}"
    else:
        name = platform.system()
        with suppress(OSError):
            name = platform.freedesktop_os_release()["PRETTY_NAME"]
    return f"{name} on {platform.machine()}"


def has_browser() -> bool:
    """Without a display, Python would start a text browser on the terminal."""
    if any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))):
        return True
    return sys.platform in ("darwin", "win32") and _is_local()


def editor_command() -> str | None:
    """The user's editor, quoted as for a POSIX shell. None leaves the choice to click.

    By itself, Windows would miss `code.cmd`, and would prefer a `notepad.exe` in the project.
    """
    if sys.platform != "win32":
        return None
    line = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "notepad"
    words = [line] if find_program(line) else shlex.split(line.replace("\\", "/"))
    if not words or not (program := find_program(words[0])):
        raise ValueError(f"{line} was not found")
    return shlex.join([os.path.normpath(program), *words[1:]])


async def copy_to_clipboard(text: str) -> str | None:
    """Returns the name of the program that took the text, or None if none did."""
    for (name, *arguments), encoding in _clipboard_programs():
        program = find_program(name)
        if program and await _takes([program, *arguments], text.encode(encoding)):
            return name
    return None


def _is_local() -> bool:
    """Over SSH, the desktop is that of a machine which the user does not sit at."""
    return "SSH_CONNECTION" not in os.environ


def _clipboard_programs() -> list[tuple[list[str], str]]:
    """Each command, with the encoding that it reads."""
    programs = []
    if sys.platform == "darwin" and _is_local():
        programs.append((["pbcopy"], "utf-8"))
    if sys.platform == "win32" and _is_local():
        # It would take UTF-8 for the console's code page, and would keep a byte order mark.
        programs.append((["clip"], "utf-16-le"))
    if os.environ.get("WAYLAND_DISPLAY"):
        programs.append((["wl-copy"], "utf-8"))
    if os.environ.get("DISPLAY"):
        programs.append((["xclip", "-selection", "clipboard"], "utf-8"))
        programs.append((["xsel", "--clipboard", "--input"], "utf-8"))
    return programs


async def _takes(command: list[str], data: bytes) -> bool:
    # On Linux the program leaves a child that owns the clipboard. That child must outlive the
    # chat, and must hold no pipe that we would wait for.
    with suppress(OSError, anyio.BrokenResourceError), anyio.move_on_after(_PROGRAM_SECONDS):
        done = await anyio.run_process(
            command,
            input=data,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            check=False,
            start_new_session=True,
        )
        return done.returncode == 0
    return False
