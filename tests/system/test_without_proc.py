"""Kodine on a Linux whose /proc is hidden, as it is in some containers."""

import json
import shutil
import subprocess
import sys

import psutil
import pytest

from support.command import configure, is_gone, pid_in, write

HIDING = ("unshare", "-rm", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh")
CALLS = """
import json, os, sys, anyio, kodine
from kodine.errors import ToolError

async def main():
    assert not os.listdir("/proc")
    async with kodine.open_project(".", agent="build") as project:
        for tool, arguments in json.loads(sys.argv[1]):
            try:
                print(json.dumps((await project.call(tool, arguments)).text))
            except ToolError as error:
                print(json.dumps(str(error)))
anyio.run(main)
"""


def test_files_rules_the_index_and_a_timeout(root):
    if not shutil.which("unshare") or subprocess.run([*HIDING, "true"]).returncode:
        pytest.skip("needs a Linux that lets this user hide /proc with unshare")
    configure({"permission": {"read": {"private/*": "deny"}, "bash": "allow"}})
    write(root, {"m.py": "def old(): ...\n", "private/key": "secret"})
    in_own_group = "set -m; sleep 99 & echo $! > pid"
    calls = [
        ("edit_file", {"path": "m.py", "old_string": "old", "new_string": "new"}),
        ("read_file", {"path": "private/key"}),
        ("find_symbols", {"name": "new"}),
        ("run_command", {"command": in_own_group}),
        ("run_command", {"command": "timeout 99 sleep 99; true", "timeout": 0.1}),
    ]
    argv = [*HIDING, sys.executable, "-c", CALLS, json.dumps(calls)]
    done = subprocess.run(argv, cwd=root, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    _, denied, found, left, timed_out = map(json.loads, done.stdout.splitlines())
    assert (root / "m.py").read_text() == "def new(): ...\n"
    assert "private/*" in denied and "secret" not in denied
    assert "m.py:1" in found
    assert "left running were stopped" in left and is_gone(pid_in(root / "pid"))
    assert "Timed out" in timed_out and "no /proc" in timed_out
    running = psutil.process_iter(["name", "cwd"])
    assert [each for each in running if each.info == {"name": "sleep", "cwd": str(root)}] == []
