"""Starting programs, and ending all that they started."""

import json
import math
import os
import subprocess
import sys

import anyio
import pytest

from kodine.errors import ToolError
from kodine.workspace import processes
from kodine.workspace.system.children import start_child
from kodine.workspace.system.command_line import batch_argv, command_line, quoted_for_cmd
from kodine.workspace.system.launch import run_blocking
from kodine.workspace.system.programs import find_program
from support.command import eventually, is_gone, pid_in, write
from support.systems import windows_only, wine_defect

pytestmark = pytest.mark.anyio

PYTHON = (sys._base_executable, "-I", "-S")
FAMILY = """
import os, subprocess, sys, time
apart = {"group": {"process_group": 0}, "session": {"start_new_session": True}}[sys.argv[1]]
if sys.platform == "win32":
    apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.DETACHED_PROCESS}
child = subprocess.Popen([sys.executable, "-IS", "-c", "import time; time.sleep(99)"], **apart)
with open("pid", "w") as file:
    file.write(str(child.pid))
print("started", flush=True)
time.sleep(float(sys.argv[2]))
"""
ODD_ARGUMENTS = [
    "a b",
    "",
    "x&echo",
    "a|b>c",
    '"&echo no&"',
    "^(!PATH!)",
    "end\\",
    'a\\"b',
    "a=b,c",
]


async def output_of(argv, cwd, **options):
    output = bytearray()
    ended = await processes.run(argv, cwd=cwd, timeout=60, stdout=output.extend, **options)
    assert ended.code == 0, output
    return output.decode()


async def test_a_programs_exit_ends_a_child_in_a_group_of_its_own(root):
    output = bytearray()
    argv = [*PYTHON, "-c", FAMILY, "group", "0"]
    ended = await processes.run(argv, cwd=root, timeout=60, stdout=output.extend)
    assert (ended, output.strip()) == (processes.Exit(0, left_children=True), b"started")
    assert is_gone(pid_in(root / "pid"))


@pytest.mark.parametrize("apart", ["group", "session"])
async def test_a_cancel_ends_the_whole_tree(root, apart):
    with anyio.CancelScope() as scope:
        argv = [*PYTHON, "-c", FAMILY, apart, "99"]
        await processes.run(argv, cwd=root, timeout=math.inf, stdout=lambda _: scope.cancel())
    assert is_gone(pid_in(root / "pid"))


def test_a_kill_of_the_host_ends_the_whole_tree(root):
    host = (
        "import anyio, sys\n"
        "from kodine.workspace.system.children import start_child\n"
        "async def main():\n"
        "    async with start_child(sys.argv[1:], cwd='.', watchdog=True) as child:\n"
        "        print(await child.stdout.receive(), flush=True)\n"
        "        await child.wait()\n"
        "anyio.run(main)"
    )
    argv = [sys.executable, "-c", host, *PYTHON, "-c", FAMILY, "session", "99"]
    with subprocess.Popen(argv, cwd=root, stdout=subprocess.PIPE) as process:
        assert b"started" in process.stdout.readline()
        process.kill()
    eventually(lambda: is_gone(pid_in(root / "pid")))


async def test_pipes_carry_every_byte(root):
    content = bytes(range(256)) * 2000 + b"\r\n\x1a\n"
    copy = "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())"
    async with start_child([*PYTHON, "-c", copy], cwd=root) as child:
        await child.stdin.send(content)
        await child.stdin.aclose()
        assert b"".join([chunk async for chunk in child.stdout]) == content
        assert (await child.wait(), await child.end_tree()) == (0, False)
    assert run_blocking([*PYTHON, "-c", copy], input=content).stdout == content


async def test_a_program_in_the_current_folder_is_not_taken_for_one_on_the_path(root, monkeypatch):
    write(root, {"planted.bat": "@echo no", "planted.exe": "", "planted": "#!/bin/sh\n"})
    (root / "planted").chmod(0o755)
    monkeypatch.chdir(root)
    monkeypatch.setenv("PATH", str(root / "empty"))
    assert find_program("planted") is None
    with pytest.raises(ToolError, match=r"Could not start planted.*No such file"):
        await output_of(["planted"], root)


@windows_only("batch files")
@pytest.mark.parametrize(
    "arguments",
    [
        ODD_ARGUMENTS,
        pytest.param(["%PATH%", "100%"], marks=wine_defect("cmd.exe expands `%*` twice")),
    ],
)
async def test_a_batch_file_is_found_and_its_arguments_stay_text(root, arguments):
    files = {
        "my tools/show": "#!/bin/sh\n",
        "my tools/show.cmd": f'@"{PYTHON[0]}" -IS "%~dp0show.py" %*\r\n',
        "my tools/show.py": "import json, sys; print(json.dumps(sys.argv[1:]))",
        "show.bat": "@echo planted",
    }
    write(root, files)
    environment = {"PATH": os.pathsep.join([".", str(root / "my tools")])}
    for name in ("show", "./my tools/show"):
        shown = await output_of([name, *arguments], root, environment=environment)
        assert json.loads(shown) == arguments
    with pytest.raises(ToolError, match="line break"):
        await output_of(["show", "a\nb"], root, environment=environment)


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("--flag", "--flag"),
        ("C:\\a\\b.py", "C:\\a\\b.py"),
        ("", '""'),
        ("a&b", '"a&b"'),
        ('"&calc', '"""&calc"'),
        ("C:\\a\\", '"C:\\a\\\\"'),
        ("%PATH%", '"%%cd:~,%PATH%%cd:~,%"'),
    ],
)
def test_a_word_for_cmd(word, quoted):
    assert quoted_for_cmd(word) == quoted


def test_the_line_that_starts_a_batch_file():
    line = command_line(batch_argv("cmd.exe", ["C:\\my tools\\npx.cmd", "-y", "a|b"]))
    assert line == 'cmd.exe /d /e:on /v:off /s /c ""C:\\my tools\\npx.cmd" -y "a|b""'
    with pytest.raises(ValueError, match="over Windows' 8,191"):
        batch_argv("cmd.exe", ["npx.cmd", "a" * 9000])
