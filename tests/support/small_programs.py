"""Programs for command lines that must mean the same in bash, cmd.exe and PowerShell.

`install` puts them on the PATH, and they run this file.
"""

import os
import subprocess
import sys
import time
from pathlib import Path


def hold(file, until="go"):
    """Writes its process id to the file, and runs until the file `until` exists."""
    Path(file).write_text(str(os.getpid()), encoding="utf-8")
    print("up", flush=True)
    _wait_for(until)
    print("finished" + os.environ.get("KODINE_TOKEN", ""))


def after_go(*argv):
    """Runs a program once there is a file named `go`."""
    _wait_for("go")
    if_go(*argv)


def if_go(*argv):
    """Runs a program if there is a file named `go`."""
    sys.exit(subprocess.call(argv) if os.path.exists("go") else 1)


def sleep(seconds):
    time.sleep(float(seconds))


def seq(last):
    print(*range(1, int(last) + 1), sep="\n")


def touch(file):
    Path(file).touch()


def cat(file):
    sys.stdout.buffer.write(Path(file).read_bytes())


def _wait_for(file):
    while not os.path.exists(file):
        time.sleep(0.05)


def install(folder, monkeypatch):
    """Those that POSIX systems have of their own are installed only on Windows."""
    is_windows = sys.platform == "win32"
    start = f'"{Path(sys._base_executable).as_posix()}" -I -S "{Path(__file__).as_posix()}"'
    folder.mkdir()
    for program in (hold, after_go, if_go, *((sleep, seq, touch, cat) if is_windows else ())):
        name = program.__name__
        (folder / name).write_bytes(f'#!/bin/sh\nexec {start} {name} "$@"\n'.encode())
        (folder / name).chmod(0o755)
        if is_windows:
            (folder / f"{name}.cmd").write_bytes(f"@{start} {name} %*\r\n".encode())
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


if __name__ == "__main__":
    sys.stdout.reconfigure(newline="\n")
    globals()[sys.argv[1]](*sys.argv[2:])
