import json
import os
import signal
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from kodine.workspace.storage import data_home
from support.command import KODINE, configure, eventually, is_gone, kodine, pid_in, write
from support.scripted_model import Failure, Reply
from support.stage import last_of, results_of
from support.systems import HAS_FILE_MODES, needs_signals

WRITE = [("write_file", {"path": "a", "content": "key-1234567 " + "x" * 300})]


def lines_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_words_go_to_stdout_and_activity_to_stderr(root, stage):
    stage.configure(agent={"build": {"steps": 5}})
    stage.plays(WRITE, "All \x1b[31mdone.")
    done = kodine(root, "run", "-", input="Write it")
    assert (done.returncode, done.stdout) == (0, "All \\x1b[31mdone.\n")
    assert done.stderr.startswith(
        '[1/5] [build:kodine:kodine-large] write_file path=a content="[red'
    )
    assert last_of(stage.turns[0]) == "Write it"
    (log,) = data_home().glob("projects/*/activity.jsonl")
    assert "x" * 300 not in log.read_text() + done.stderr

    stage.configure(log={"debug": True})
    stage.plays(WRITE, "Done.")
    assert "x" * 300 in kodine(root, "run", "Again").stderr
    assert "x" * 300 in log.read_text() and "key-1234567" not in log.read_text()
    if HAS_FILE_MODES:
        assert {path.stat().st_mode & 0o077 for path in data_home().glob("**/*")} == {0}


def test_json_lines_and_going_on(root, stage):
    stage.plays(WRITE, Reply("Done.", "Hm"))
    lines = lines_of(kodine(root, "run", "--json", "--agent", "plan", "--yes", "First"))
    assert {"tool_call", "tool_result", "reasoning", "text", "usage"} <= {n["type"] for n in lines}
    assert (lines[-1]["stop"], lines[-1]["text"], (root / "a").exists()) == ("done", "Done.", True)
    kodine(root, "run", "--continue", "Second")
    kodine(root, "run", "Elsewhere")
    kodine(root, "run", "--session", lines[-1]["session"], "--model", "kodine/other", "Third")
    said = [m["content"] for m in stage.turns[-1]["messages"] if m["role"] == "user"]
    assert (said, stage.turns[-1]["model"]) == (["First", "Second", "Third"], "other")
    listed = json.loads(kodine(root, "sessions", "--json").stdout)
    assert [(c["agent"], c["title"], c["summary"]) for c in listed] == [
        ("plan", "A title", "A summary"),
        ("build", "A title", ""),
    ]


@pytest.mark.parametrize(
    ("answer", "flags", "code", "says"),
    [
        (Failure(401), (), 1, "API key"),
        ([("list_files", {})], ("--yes",), 1, "repeating"),
        (Reply("Cut", finish="length"), (), 1, "output limit"),
        ("", ("--agent", "nobody"), 2, "Choose one of"),
        ("", ("--session", "../x"), 2, "no conversation"),
        ("", ("--continue",), 2, "no conversation"),
        ("", ("--model", "gpt"), 2, "provider/model"),
    ],
)
def test_exit_codes(root, stage, answer, flags, code, says):
    stage.plays(answer)
    done = kodine(root, "run", "Go", *flags)
    assert (done.returncode, says in done.stderr) == (code, True), done.stderr


def test_without_a_model_it_says_how_to_set_one(root):
    done = kodine(root, "run", "--json", "Go")
    assert (done.returncode, lines_of(done)[-1]["stop"]) == (2, "error")
    assert '"model"' in done.stderr
    assert (
        "nobody" in lines_of(kodine(root, "run", "--json", "--agent", "nobody", "Go"))[0]["error"]
    )


def test_nobody_approves_in_a_pipe(root, stage):
    stage.plays(WRITE, "Could not.")
    done = kodine(root, "run", "--agent", "plan", "Go", input="y\n")
    assert '"agent": {"plan": {"permission": {"edit": "allow"}}}' in done.stderr
    assert (done.returncode, (root / "a").exists()) == (1, False)


@pytest.mark.parametrize(
    ("entry", "code", "stop"),
    [({"steps": 1}, 1, "steps"), ({"permission": {"edit": {"a": "deny"}}}, 0, "done")],
)
def test_spent_steps_fail_a_run_and_the_users_own_deny_does_not(root, stage, entry, code, stop):
    stage.expect("thinking_stale")
    stage.configure(agent={"build": entry})
    stage.plays(WRITE, "Over.")
    done = kodine(root, "run", "--json", "Apply this", "-", input="piped @general")
    assert (done.returncode, lines_of(done)[-1]["stop"]) == (code, stop)
    assert last_of(stage.turns[0]).startswith('Apply this\n\n<attached name="stdin">\npiped')


@needs_signals
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
@pytest.mark.parametrize("point", ["streaming", 0, 1, 2])
def test_a_conversation_survives_its_process(root, stage, name, point):
    how = signal.Signals[name]
    commands = ["echo $$ > pid; exec sleep 99" if n == point else f"echo {n}" for n in range(3)]
    never = threading.Event() if point == "streaming" else None
    stage.plays(Reply("Go", calls=[("run_command", {"command": c}) for c in commands], stall=never))
    with subprocess.Popen([KODINE, "run", "First"], cwd=root, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(2) == b"Go"
        pid = None if never else pid_in(root / "pid")
        process.send_signal(how)
        process.wait(30)
    assert process.returncode == (130 if how == signal.SIGINT else -how)
    if never:
        never.set()
    elif how == signal.SIGKILL and not is_gone(pid):
        os.kill(pid, signal.SIGKILL)
    else:
        eventually(lambda: is_gone(pid))
    stage.plays("Back.")
    assert kodine(root, "run", "--continue", "Second").stdout == "Back.\n"
    assert "First" in stage.turns[-1]["messages"][1]["content"]
    was_cut = ["Interrupted" in result for result in results_of(stage.turns[-1])]
    assert was_cut == ([] if never else [n >= point for n in range(3)])


def test_processes_share_the_store(root, stage):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda n: kodine(root, "run", f"Run {n}"), range(4)))
    assert [done.returncode for done in runs] == [0] * 4
    assert len(json.loads(kodine(root, "sessions", "--json").stdout)) == 4


def test_a_store_that_cannot_be_opened_is_left_as_it_is(root, stage):
    path = data_home() / "conversations.db"
    write(path.parent, {path.name: "not a database" * 100})
    assert "move a damaged file aside" in kodine(root, "run", "Go").stderr
    assert path.read_text() == "not a database" * 100
    path.unlink()
    sqlite3.connect(path).executescript("PRAGMA user_version = 99").connection.close()
    assert "Upgrade Kodine" in kodine(root, "run", "Go").stderr


def test_setting_up_a_model_keeps_the_users_file_and_hides_the_key(root, stage):
    stage.skip_unless_on("chat", reason="it sets up a chat-completions provider of its own")
    path = configure('{\n  // mine\n  "log": {"debug": false}\n}\n')
    answers = f"other\nnonsense\n{stage.base_url}\nsk-private-key\n\n"
    done = subprocess.run(
        [KODINE, "acp", "--setup"],
        input=answers.encode(),
        capture_output=True,
        start_new_session=True,
    )
    assert done.returncode == 0
    assert "// mine" in path.read_text() and "sk-private" not in path.read_text()
    assert kodine(root, "models").stdout == "custom/scripted  (default)\n"
    assert kodine(root, "run", "Go").stdout == "Done.\n"
    assert stage.headers[0]["authorization"] == "Bearer sk-private-key"
