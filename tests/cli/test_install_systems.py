"""The folders and hook lines of `kodine install` on each system."""

import shutil
import subprocess
import sys
from dataclasses import astuple

import pytest

from kodine_cli.install.folders import application_folders, claude_desktop_file
from kodine_cli.install.hook_lines import hook_line
from support.command import write
from support.systems import IS_WINE, needs

SUPPORT = "Library/Application Support"
MOVED = {"XDG_CONFIG_HOME": "xdg", "APPDATA": "roaming"}
POWERSHELL = None if IS_WINE else shutil.which("powershell") or shutil.which("pwsh")


@pytest.mark.parametrize(
    ("platform", "variables", "wanted"),
    [
        ("linux", {}, (".config/Code/User", ".config/zed", ".config/Claude")),
        ("linux", MOVED, ("xdg/Code/User", "xdg/zed", "xdg/Claude")),
        ("darwin", {}, (f"{SUPPORT}/Code/User", ".config/zed", f"{SUPPORT}/Claude")),
        ("darwin", MOVED, (f"{SUPPORT}/Code/User", ".config/zed", f"{SUPPORT}/Claude")),
        ("win32", {}, [f"AppData/Roaming/{name}" for name in ("Code/User", "Zed", "Claude")]),
        ("win32", MOVED, ("roaming/Code/User", "roaming/Zed", "roaming/Claude")),
    ],
)
def test_the_folders_of_each_system(home, platform, variables, wanted):
    variables = {name: str(home / folder) for name, folder in variables.items()}
    found = astuple(application_folders(platform, home, variables))[:3]
    assert list(found) == [home / folder for folder in wanted]


def test_a_packaged_claude_desktop_reads_its_private_copy(home):
    folders = application_folders("win32", home, {})
    name = "Roaming/Claude/claude_desktop_config.json"
    assert claude_desktop_file(folders) == home / "AppData" / name
    private = f"AppData/Local/Packages/Claude_abc/LocalCache/{name}"
    write(home, {private: {}})
    assert claude_desktop_file(folders) == home / private


@pytest.mark.parametrize(
    ("shell", "line"),
    [
        ("git-bash", "'C:/Users/A B/kodine.exe' hook codex || exit 2"),
        (
            "powershell",
            r"try { & 'C:\Users\A B\kodine.exe' hook codex } catch { exit 2 }; "
            "if ($LASTEXITCODE -ne 0) { exit 2 }",
        ),
    ],
)
def test_hook_lines_on_windows(shell, line):
    assert hook_line([r"C:\Users\A B\kodine.exe", "hook", "codex"], True, shell) == line


@pytest.mark.thorough
@needs(POWERSHELL, "PowerShell")
@pytest.mark.parametrize(
    ("program", "status", "refuses", "wanted"),
    [
        (sys.executable, 0, True, (0, b"event")),
        (sys.executable, 1, True, (2, b"event")),
        (sys.executable, 2, False, (2, b"event")),
        ("it's not here", 0, True, (2, b"")),
    ],
)
def test_powershell_passes_on_the_event_and_the_status(program, status, refuses, wanted):
    code = f"import sys; print(sys.stdin.read(), end=''); sys.exit({status})"
    line = hook_line([program, "-c", code], refuses, "powershell")
    command = [POWERSHELL, "-NoProfile", "-Command", line]
    done = subprocess.run(command, input=b"event", capture_output=True)
    assert (done.returncode, done.stdout) == wanted
