import json
import subprocess

from kodine.config.schema import Settings
from kodine.events import Origin, ToolCall, ToolResult
from kodine.workspace.activity import MAX_LOG_BYTES, ActivityLog
from support.command import KODINE, kodine, pid_in, write
from terminal.pseudo_terminal import Terminal


def record(root, tool, agent="build", decision="allow", **arguments):
    origin = Origin("test", agent, "c1", "p/m", count=1, limit=5)
    result = ToolResult("", is_error=decision != "allow")
    facts = {"decision": decision, "seconds": 0.5}
    ActivityLog(root).record(Settings(), origin, ToolCall("1", tool, arguments), result, facts)


def tools(root, *flags):
    lines = kodine(root, "logs", "--json", *flags).stdout.splitlines()
    return [json.loads(line)["tool"] for line in lines]


def test_filters_cover_calls_of_other_processes(root):
    write(root, {"a.txt": "a"})
    kodine(root, "call", "read_file", "path=a.txt")
    with ActivityLog(root).path.open("a") as log:
        log.write("damaged\n[1]\n")
    record(root, "edit_file", "explore", "deny")
    record(root, "search_files", "explore")
    assert tools(root, "--tool", "*_file") == ["read_file", "edit_file"]
    assert tools(root, "--agent", "Explore", "-n", "1") == ["search_files"]
    assert tools(root, "--errors") == ["edit_file"]


def test_following_goes_on_across_rotation(root):
    record(root, "before", path="\x1b[2J")
    with Terminal(root, "logs", "--follow", columns=120) as terminal:
        terminal.shows(r"[1/5] [build:p:m] before path=\x1b[2J")
        assert terminal.cell("allow").fg == "green"
        path = ActivityLog(root).path
        with path.open("a") as log:
            log.write(" " * MAX_LOG_BYTES + "\n")
        record(root, "last_of_old")
        assert not path.exists()
        record(root, "first_of_new", decision="deny")
        terminal.shows("first_of_new")
        assert [line.split()[5] for line in terminal.text.strip().splitlines()] == [
            *("before", "last_of_old", "first_of_new")
        ]
        terminal.press("\x03")
        assert terminal.ends() == 130
    with Terminal(root, "logs", NO_COLOR="1") as terminal:
        assert terminal.ends() == 0
        assert b"last_of_old" in terminal.raw and b"\x1b" not in terminal.raw


def test_a_call_shows_while_it_waits_and_runs_and_once_when_it_is_over(root):
    def decisions():
        lines = kodine(root, "logs", "--json").stdout.splitlines()
        return [json.loads(line)["decision"] for line in lines]

    with Terminal(root, "call", "run_command", "command=true") as asking:
        asking.shows("[y]es")
        assert decisions() == ["asking"]
    call = [KODINE, "call", "run_command", "command=echo $$ > pid; exec sleep 99", "--yes"]
    with subprocess.Popen(call, cwd=root) as running:
        try:
            pid_in(root / "pid")
            assert decisions() == ["cancelled", "running"]
        finally:
            running.kill()
    assert decisions() == ["cancelled", "lost"]
