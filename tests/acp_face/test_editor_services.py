import os
import shlex
import socket
import subprocess
import sys
import threading

import pytest

from kodine.workspace.shell import ShellCommand
from kodine_acp.terminal_start import relayed_start
from support.acp_client import Acp
from support.command import configure, write
from support.stage import results_of
from support.systems import IS_WINDOWS, needs_posix, windows_only

FILES = {"fs": {"readTextFile": True, "writeTextFile": True}}


def edit(path, old="a", new="b"):
    return "edit_file", {"path": path, "old_string": old, "new_string": new}


def run_with_buffers(root, stage, buffers, calls, writes_fail=False):
    written = []

    def read(params):
        return {"content": buffers[os.path.basename(params["path"])]}

    def save(params):
        assert not writes_fail
        written.append((os.path.basename(params["path"]), params["content"]))
        return {}

    stage.plays(calls, "Done.")
    handlers = {"fs/read_text_file": read, "fs/write_text_file": save}
    with Acp(root, offers=FILES, handlers=handlers) as editor:
        editor.new()
        editor.prompt("Go")
    return written


def test_an_unsaved_buffer_is_read_and_written_once_and_the_disk_is_left(root, stage):
    write(root, {"f": "saved\n"})
    calls = [
        ("read_file", {"path": "f"}),
        edit("f", "typed"),
        ("write_file", {"path": "g", "content": "n"}),
    ]
    written = run_with_buffers(root, stage, {"f": "typed\n"}, calls)
    assert results_of(stage.turns[-1])[0] == "1\ttyped"
    assert written == [("f", "b\n"), ("g", "n")]
    assert [(path.name, path.read_text()) for path in root.iterdir()] == [("f", "saved\n")]


def test_no_byte_is_lost_to_what_an_editor_hides(root, stage):
    saved = b"\xef\xbb\xbfa\r\nz\r\n"
    write(root, {"hiding": saved, "raw": saved, "legacy": b"a\xe9", "refused": "a"})
    buffers = {"hiding": "a\nz\n", "raw": saved.decode(), "legacy": "a\ufffd"}
    written = run_with_buffers(root, stage, buffers, [edit(name) for name in (*buffers, "refused")])
    assert written == [("hiding", "b\r\nz\r\n"), ("raw", "\ufeffb\r\nz\r\n")]
    assert ((root / "legacy").read_bytes(), (root / "refused").read_text()) == (b"b\xe9", "b")


def test_a_write_that_the_editor_fails_is_an_error(root, stage):
    write(root, {"f": "a"})
    run_with_buffers(root, stage, {"f": "a"}, [edit("f")], writes_fail=True)
    assert "not written" in results_of(stage.turns[-1])[0]
    assert (root / "f").read_text() == "a"


def run_in_terminal(root, stage, commands, through=()):
    """The editor's input is a socket that stays open. `through` is a shell that it starts first."""
    running, cards, released, waiting = {}, [], [], threading.Lock()
    own_variables = dict(os.environ) if IS_WINDOWS else {"HOME": os.environ["HOME"]}

    def create(params):
        name, argv = str(len(running)), [params["command"], *params["args"]]
        cards.append(" ".join(argv))
        assert "My App" not in str(params)
        running[name] = subprocess.Popen(
            [*through, shlex.join(argv)] if through else argv,
            cwd=params["cwd"],
            env=own_variables | {v["name"]: v["value"] for v in params["env"]},
            stdin=subprocess.PIPE if IS_WINDOWS else keyboard,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if IS_WINDOWS else subprocess.DEVNULL,
            start_new_session=True,
        )
        return {"terminalId": name}

    def output(params):
        with waiting, running[params["terminalId"]] as process:
            return {"output": process.stdout.read().decode(), "truncated": False}

    handlers = {
        "terminal/create": create,
        "terminal/wait_for_exit": lambda p: {"exitCode": running[p["terminalId"]].wait()},
        "terminal/kill": lambda p: running[p["terminalId"]].kill() or {},
        "terminal/output": output,
        "terminal/release": lambda p: released.append(p["terminalId"]) or {},
    }
    stage.plays([("run_command", command) for command in commands], "Done.")
    keyboard, user = socket.socketpair()
    with keyboard, user, Acp(root, offers={"terminal": True}, handlers=handlers) as editor:
        editor.new()
        editor.prompt("Go")
    assert released == list(running)
    return editor, cards


@needs_posix("/bin/sh")
def test_commands_run_in_the_editors_terminal(root, stage):
    commands = [
        {"command": "cat; echo 'a b'; exit 3"},
        {"command": "exec sleep 99", "timeout": 0.3},
    ]
    editor, cards = run_in_terminal(root, stage, commands)
    exited, timed_out = results_of(stage.turns[-1])
    assert exited == "a b\n[Exit code 3]" and "Timed out" in timed_out
    assert cards == ["bash -c cat; echo 'a b'; exit 3", "bash -c exec sleep 99"]
    assert editor.updates("tool_call_update")[-1]["content"] == [
        {"type": "terminal", "terminalId": "1"}
    ]


@pytest.mark.parametrize(
    ("program", "through"),
    [("bash", ("bash", "-i", "-c")), ("bash", ("bash", "-c")), ("/bin/sh", ("bash", "-i", "-c"))],
)
@needs_posix("/bin/sh")
def test_the_editors_terminal_gets_the_projects_environment(root, home, stage, program, through):
    configure({"shell": {"program": program, "env_file": "~/vars"}}, "kodine.jsonc")
    write(home, {"vars": "NAME=My App\r\n", ".bashrc": "PATH=/usr/bin:/bin"})
    write(root, {".venv/bin/python": "#!/bin/sh\necho project"})
    (root / ".venv/bin/python").chmod(0o755)
    line = 'cat; python; echo "$NAME" $BASH_ENV'
    _, cards = run_in_terminal(root, stage, [{"command": line}], through)
    assert results_of(stage.turns[-1]) == ["project\nMy App\n[Exit code 0]"]
    assert cards[0].endswith(f" {line}") and len(cards[0].removesuffix(line).split()) == 2


@windows_only("the relay in place of /bin/sh")
def test_the_editors_terminal_on_windows(root, stage, programs):
    configure({"permission": {"bash": "allow"}}, "kodine.jsonc")
    commands = [{"command": "seq 2 && exit 3"}, {"command": "sleep 99", "timeout": 0.3}]
    _, cards = run_in_terminal(root, stage, commands)
    exited, timed_out = results_of(stage.turns[-1])
    assert exited == "1\n2\n[Exit code 3]" and "Timed out" in timed_out
    assert cards[0].endswith(" seq 2 __ exit 3")


def test_the_relay_passes_on_arguments_variables_output_and_the_exit_code(root):
    code = "import os, sys; print(ascii([sys.argv[1], os.environ['NAME'], sys.stdin.read()]))"
    code += "; sys.exit(3)"
    argv = (sys.executable, "-c", code, 'a "b" & %PATH% $c')
    command = ShellCommand("a & b", argv, root, {**os.environ, "NAME": "é"}, 60)
    with relayed_start(command) as start:
        done = subprocess.run(
            [start.program, *start.arguments], cwd=root, input=b"typed", capture_output=True
        )
    assert (done.returncode, done.stdout.strip()) == (3, ascii([argv[-1], "é", ""]).encode())
    assert start.arguments[-1] == "a _ b"
