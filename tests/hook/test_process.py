"""The installed command, as a client runs it. A failure must never read as "go on"."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from kodine.errors import UsageError
from kodine_cli.hook.running import MAX_EVENT_BYTES
from support.command import KODINE, configure, kodine, write
from support.hook_events import SHELLS, answer, before, decision_in, event
from support.systems import needs_posix, needs_signals


def touching(client, root):
    return event(client, root, SHELLS[client], {"command": 'bash -c "touch x"'})


def test_it_denies_and_then_starts_without_heavy_modules(root, monkeypatch):
    configure({"permission": {"bash": {"touch *": "deny"}}, "colour_scheme": {}})
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    for number, client in enumerate(SHELLS):
        done = kodine(root, "hook", client, input=touching(client, root))
        action, reason = decision_in(client, json.loads(done.stdout))
        assert (done.returncode, action, "touch *" in reason) == (0, "deny", True)
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert imported & {"pydantic", "anyio", "click"} == (set() if number else {"pydantic"})
        assert ("colour_scheme" in done.stderr) == (number == 0)
    done = kodine(root, "hook", "codex", input=event("codex", root, "Bash", {"command": "ls"}))
    assert (done.returncode, done.stdout) == (0, "")


def test_it_reports_an_edit(root):
    write(root, {"a.py": "def (\n"})
    text = event("claude-code", root, "Write", {"file_path": "a.py"}, {"type": "create"})
    done = kodine(root, "hook", "claude-code", input=text)
    note = json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
    assert (done.returncode, "New syntax error at a.py:1" in note) == (0, True)


def test_the_alarm_goes_off_while_the_hook_waits_for_its_event(root):
    script = "from kodine_cli.hook import running as r; r.TIME_LIMIT_SECONDS = 1; r.run_hook([])"
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=root, **pipes) as process:
        assert (process.wait(60), b"took over 1 s" in process.stderr.read()) == (2, True)


def test_where_no_answer_would_be_understood_it_exits_with_2(root):
    for arguments, text, cause in [
        (["claude"], touching("claude-code", root), "invalid choice"),
        (["gemini"], touching("codex", root), "is for BeforeTool"),
        (["codex"], "", "not JSON"),
        (["codex"], " " * MAX_EVENT_BYTES + "{}", "over 32 MB"),
    ]:
        done = kodine(root, "hook", *arguments, input=text)
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr


@needs_signals
def test_running_out_of_time_refuses(root):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([KODINE, "hook", "codex"], cwd=root, **pipes) as process:
        # More than a pipe holds, so the hook is reading by the time that this returns.
        process.stdin.write(b" " * (1 << 20))
        process.stdin.flush()
        time.sleep(0.05)
        os.kill(process.pid, signal.SIGALRM)
        assert (process.wait(30), b"took over 20 s" in process.stderr.read()) == (2, True)


@needs_posix("file names that half a surrogate pair cannot be part of")
def test_a_crash_refuses(root):
    text = event("codex", root, "Bash", {"command": "cat '\ud800'"})
    done = kodine(root, "hook", "codex", input=text)
    action, reason = decision_in("codex", json.loads(done.stdout))
    assert (action, "could not judge" in reason) == ("deny", True)


@pytest.mark.parametrize("client", SHELLS)
def test_what_it_cannot_judge_it_refuses(root, client):
    def refusal(arguments, *flags):
        action, reason = before(client, root, SHELLS[client], arguments, *flags)
        assert (action, "could not judge" in reason) == ("deny", True)
        return reason

    assert "--trusted" in refusal({"command": "ls"}, "--trusted")
    assert 'no agent "nobody"' in refusal({"command": "ls"}, "--agent", "nobody")
    assert "no argument" in refusal({})
    assert "not text" in refusal({"command": 7})
    assert "tool_input" in refusal(None)
    assert "100,000 characters" in refusal({"command": "a" * 100_001})
    write(root, {"kodine.json": '{"permission": '})
    assert "kodine.json" in refusal({"command": "ls"})


@pytest.mark.parametrize("client", SHELLS)
def test_an_event_needs_only_the_tool_and_its_input(root, client):
    write(root, {"kodine.json": '{"permission": {"bash": {"touch *": "deny"}}}'})

    def action(tool, line, **others):
        text = json.dumps({"tool_name": tool, "tool_input": {"command": line}, **others})
        return decision_in(client, answer(client, text, "--root", str(root)))[0]

    assert action(SHELLS[client], "touch x") == "deny"
    assert action(SHELLS[client], "ls") == ""
    assert action(SHELLS[client], "touch x", tool_response="") == ""
    assert action("Bash" if client == "gemini" else "run_shell_command", "ls") == "deny"


def test_other_events_and_other_clients_tools(root):
    assert answer("claude-code", '{"hook_event_name": "Stop"}') is None
    with pytest.raises(UsageError):
        answer("claude-code", "{}")
    action, reason = before("codex", root, "Read", {"file_path": "a"})
    assert (action, "kodine hook claude-code" in reason) == ("deny", True)
