import json
import os
import subprocess
import sys

import jsonschema
import pytest

from support.command import KODINE, configure, eventually, is_gone, kodine, pid_in, write
from support.mcp_client import ERAS, Mcp, text_of
from support.peer import RpcError
from support.stopping import STOP_SIGNAL, ask_to_stop, needs_stop_signal
from support.systems import needs_byte_names, needs_pty

SLEEPER = {"name": "run_command", "arguments": {"command": "hold pid"}}
CHANGED = "notifications/tools/list_changed"


@pytest.fixture(params=ERAS)
def era(request):
    return request.param


def properties_in(schema):
    for field in schema.get("properties", {}).values():
        yield field
        yield from properties_in(field.get("items", field))


def test_the_tool_list(root, era, stage):
    stage.configure(tool_descriptions={"read_file": "Mine", "edit_file": " "})
    with Mcp(root, era=era) as client:
        tools = client.tools()
    assert tools["read_file"]["description"] == "Mine"
    assert tools["edit_file"]["description"].startswith("Replace text")
    hints = {name: tool["annotations"]["readOnlyHint"] for name, tool in tools.items()}
    assert (hints["search_files"], hints["write_file"], hints["run_command"]) == (
        True,
        False,
        False,
    )
    assert {"task", "parallel_explore"} <= set(tools)
    assert {"todowrite", "todoread", "question"}.isdisjoint(tools)
    for tool in tools.values():
        assert "outputSchema" not in tool
        for field in properties_in(tool["inputSchema"]):
            assert isinstance(field["type"], str) and field.get("description"), tool["name"]
            assert {"$ref", "anyOf", "exclusiveMinimum", "exclusiveMaximum"}.isdisjoint(field)


def test_the_default_list_is_small_and_needs_no_model(root):
    with Mcp(root) as client:
        tools = client.tools()
    assert len(json.dumps(list(tools.values()), separators=(",", ":"))) <= 18_000
    assert {"task", "parallel_explore", "web_search"}.isdisjoint(tools)


def test_a_profile_limits_what_is_listed_and_what_runs(root, era):
    with Mcp(root, "--agent", "explore", "--tools", "grep,edit,read_file", era=era) as client:
        assert list(client.tools()) == ["read_file", "search_files"]
        assert "Denied" in text_of(client.call("write_file", path="a", content=""))
        with pytest.raises(RpcError) as raised:
            client.call("list_files")
    assert raised.value.code == -32602


@pytest.mark.parametrize("flags", [("--tools", "raed"), ("--agent", "nobody"), ("--root", "gone")])
def test_bad_flags_stop_the_start(root, flags):
    done = kodine(root, "mcp", *flags)
    assert (done.returncode, done.stdout, flags[1] in done.stderr) == (2, "", True)


def test_structured_results_fit_their_schemas_and_survive_odd_names(root, era, programs):
    odd_name = "\ufffd.txt" if needs_byte_names.args[0] else os.fsdecode(b"\xff.txt")
    write(root, {"m.py": "def f(): ...\n", odd_name: b"def \xff", "odd": b"\xff"})
    calls = {
        "list_files": {},
        "read_file": {"path": "\ufffd.txt", "limit": "7"},
        "search_files": {"pattern": "def", "context": 1},
        "find_symbols": {"name": "f"},
        "document_symbols": {"file": "m.py"},
        "write_file": {"path": "j", "content": '{"a":1}'},
        "edit_file": {"path": "j", "old_string": "1", "new_string": "2", "replace_all": "true"},
        "run_command": {"command": "cat j && cat odd"},
    }
    with Mcp(root, "--structured", "--agent", "build", era=era) as client:
        tools = client.tools()
        for name, arguments in calls.items():
            result = client.call(name, **arguments)
            assert not result["isError"], result
            jsonschema.validate(result["structuredContent"], tools[name]["outputSchema"])
        assert text_of(result).startswith('{"a":2}\ufffd')
        misuse = client.call("write_file", file_path="m.py", content="")
    assert "`path` is missing" in text_of(misuse) and "path*, content*" in text_of(misuse)


def test_a_change_of_configuration_is_announced(root, era):
    with Mcp(root, era=era) as client:
        assert "edit_file" in client.tools()
        if era == "stateless":
            client.begin("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
            eventually(lambda: client.received("notifications/subscriptions/acknowledged"))
        configure({"tools": {"edit_file": False}})
        eventually(lambda: client.received(CHANGED))
        assert "edit_file" not in client.tools()

        configure("{ broken")
        first, second = (client.call("list_files")["content"] for _ in "12")
        assert "last good configuration" in first[1]["text"] and len(second) == 1
        assert "edit_file" not in client.tools()


def test_a_slow_call_reports_progress_delays_nothing_and_can_be_cancelled(root, era, programs):
    with Mcp(root, "--agent", "build", era=era) as client:
        slow = client.begin("tools/call", SLEEPER | {"_meta": {"progressToken": 7}})
        pid = pid_in(root / "pid")
        assert text_of(client.call("list_files")) == "pid"
        assert (
            eventually(lambda: client.received("notifications/progress"))[0]["progressToken"] == 7
        )
        client.notify("notifications/cancelled", {"requestId": slow.id})
        eventually(lambda: is_gone(pid))
        assert text_of(client.call("list_files")) == "pid"


@pytest.mark.parametrize(
    "ending",
    [
        "end of input",
        pytest.param("signal", marks=needs_stop_signal),
        pytest.param("kill", marks=pytest.mark.thorough),
    ],
)
def test_the_server_and_its_children_end_with_the_client(root, ending, programs):
    with Mcp(root, "--agent", "build") as client:
        client.begin("tools/call", SLEEPER)
        pid = pid_in(root / "pid")
        if ending == "signal":
            ask_to_stop(client.process)
            client.process.wait(20)
        elif ending == "kill":
            client.process.kill()
    eventually(lambda: is_gone(pid))
    if ending != "kill":
        assert client.process.returncode == (128 + STOP_SIGNAL if ending == "signal" else 0)


def test_stray_output_misses_the_stream(root):
    noisy = (
        "import os, sys, threading, time; from kodine_cli.main import main\n"
        "def stray():\n"
        "    while not os.path.exists('go'): time.sleep(0.02)\n"
        "    print('stray', flush=True); os.system('echo 2')\n"
        "threading.Thread(target=stray, daemon=True).start()\n"
        "sys.argv[1:] = ['mcp']; main()"
    )
    with Mcp(root, argv=[sys.executable, "-c", noisy]) as client:
        (root / "go").touch()
        assert client.tools()
        eventually(lambda: {"stray", "2"} <= {line.strip() for line in client.stderr})
    assert client.noise == []


def test_the_home_folder_is_served_but_not_indexed(home):
    write(home, {"m.py": "def f(): ..."})
    with Mcp(home) as client:
        assert "--root" in text_of(client.call("find_symbols", name="f"))
        assert not client.call("read_file", path="m.py")["isError"]


@needs_pty
def test_started_by_hand_it_says_how_to_connect(root):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"\x04")
    done = subprocess.run(
        [KODINE, "mcp"], cwd=root, stdin=terminal, capture_output=True, timeout=60
    )
    os.close(keyboard)
    os.close(terminal)
    assert (b"mcpServers" in done.stderr, done.stdout) == (True, b"")
