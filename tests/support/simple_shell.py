"""Runs the simplest bash lines where there is no bash, so that undo is tested there too.

It knows `;`, `&&`, `echo` with `>` or `>>`, a few file commands, and git.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

_KNOWN = re.compile(r"(echo .* >>? |(rm|mv|cp|mkdir|touch|git) )[-\w ./=~]+|true")


def _commands(line):
    """Each command, and whether it runs only after a success."""
    parts = re.split(r"\s*(;|&&)\s*", line.strip())
    return list(zip(parts[::2], [False, *(mark == "&&" for mark in parts[1::2])], strict=True))


def can_run(line):
    return all(_KNOWN.fullmatch(command) for command, _ in _commands(line))


def install(folder, monkeypatch):
    """Puts `play` on the PATH of Windows."""
    folder.mkdir()
    (folder / "play.cmd").write_text(f'@"{sys._base_executable}" -I -S "{__file__}" %1\n')
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


def as_command(line):
    """A line for cmd.exe or PowerShell, whose own quoting cannot change `line`."""
    return f"play x{line.encode().hex()}"


def _run(program, *words):
    names = [word for word in words if not word.startswith("-")]
    if program == "git":
        subprocess.run([program, *words], check=True)
    elif program == "echo":
        with open(words[-1], "ab" if words[-2] == ">>" else "wb") as stream:
            stream.write(" ".join(words[:-2]).encode() + b"\n")
    elif program == "mv":
        os.replace(*names)
    elif program == "cp":
        shutil.copyfile(*names)
        if "-p" in words:
            shutil.copystat(*names)
    for path in map(Path, names):
        if program == "touch":
            path.touch()
        elif program == "mkdir":
            path.mkdir(parents=True, exist_ok=True)
        elif program == "rm" and path.is_dir():
            for file in path.rglob("*"):
                file.chmod(0o700)
            shutil.rmtree(path)
        elif program == "rm":
            path.unlink()


def main(line):
    code = 0
    for command, needs_success in _commands(line):
        if not (needs_success and code):
            try:
                _run(*shlex.split(command))
                code = 0
            except (OSError, subprocess.CalledProcessError):
                code = 1
    return code


if __name__ == "__main__":
    sys.exit(main(bytes.fromhex(sys.argv[1].removeprefix("x")).decode()))
