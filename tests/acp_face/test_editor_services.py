import os
import subprocess
import threading

from support.acp_client import Acp
from support.command import write
from support.stage import results_of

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


def test_commands_run_in_the_editors_terminal(root, stage):
    running, released, waiting = {}, [], threading.Lock()

    def create(params):
        name = str(len(running))
        running[name] = subprocess.Popen(
            [params["command"], *params["args"]],
            cwd=params["cwd"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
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
    commands = [
        {"command": "cat; echo 'a b'; exit 3"},
        {"command": "exec sleep 99", "timeout": 0.3},
    ]
    stage.plays([("run_command", command) for command in commands], "Done.")
    with Acp(root, offers={"terminal": True}, handlers=handlers) as editor:
        editor.new()
        editor.prompt("Go")
    exited, timed_out = results_of(stage.turns[-1])
    assert exited == "a b\n[Exit code 3]" and "Timed out" in timed_out
    assert released == ["0", "1"]
    assert editor.updates("tool_call_update")[-1]["content"] == [
        {"type": "terminal", "terminalId": "1"}
    ]
