"""Writes the line that starts Kodine's hook, for the shell that a client gives it to."""

import shlex
from typing import Literal

from kodine.workspace.system import IS_WINDOWS
from kodine.workspace.system.shells import ShellProgram, find_bash

HookShell = Literal["sh", "git-bash", "powershell"]


def hook_shell(client: str) -> HookShell:
    """The shell in which a client runs its hooks on this machine."""
    if not IS_WINDOWS:
        return "sh"
    return "git-bash" if client == "claude-code" and find_bash() else "powershell"


def hook_line(words: list[str], refuses: bool, shell: HookShell) -> str:
    """With `refuses`, any failure ends in status 2, the only one at which a client holds back."""
    if shell == "powershell":
        # By itself, PowerShell would print a quoted program's name, and end any failure with 1.
        call = " ".join(["&", *map(ShellProgram("powershell").quote, words)])
        if refuses:
            return f"try {{ {call} }} catch {{ exit 2 }}; if ($LASTEXITCODE -ne 0) {{ exit 2 }}"
        return f"{call}; if ($LASTEXITCODE) {{ exit $LASTEXITCODE }}"
    if shell == "git-bash":
        words = [words[0].replace("\\", "/"), *words[1:]]
    command = shlex.join(words)
    return f"{command} || exit 2" if refuses else command
