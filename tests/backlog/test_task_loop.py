import json
import signal
import subprocess
import threading

import pytest

from support.changes import kill
from support.command import KODINE, configure, kodine
from support.scripted_model import Failure
from support.systems import IS_WINDOWS, needs_signals


def test_tasks_run_in_dependency_order_each_in_a_fresh_conversation(root, task, worker):
    paths = [
        task(1, after=[10], body="Ask @general about it."),
        task(2),
        task(10, after=[4]),
        task(11, extra="ordinal: 1\n"),
    ]
    task(4, "Done", folder="completed")
    task(5, "In Progress")
    seen = []
    worker.on["TASK-2"] = lambda: seen.append(paths[1].read_text())
    done = kodine(root, "loop")
    assert done.returncode == 0, done.stderr
    assert list(worker.prompts) == ["TASK-11", "TASK-2", "TASK-10", "TASK-1"]
    assert "Ask @general about it." in worker.prompts["TASK-1"]
    assert "status: In Progress" in seen[0]
    assert all("status: Done" in path.read_text() for path in paths)
    assert "[2/4] TASK-2 started: Work 2\nFinished.\n[2/4] TASK-2 done\n" in done.stdout
    assert done.stdout.endswith("4 done, 0 unfinished, 0 skipped.\n")


def test_a_cycle_is_refused_before_anything_runs(root, task, worker):
    free = task(1)
    task(2, after=[3])
    task(3, after=[2])
    done = kodine(root, "loop")
    assert done.returncode == 1
    assert "cycle: TASK-2 -> TASK-3 -> TASK-2" in done.stderr
    assert worker.prompts == {}
    assert "status: To Do" in free.read_text()


def test_what_waits_on_unfinished_work_is_skipped(root, task, worker):
    for number, after in {1: [], 2: [1], 3: [2], 4: [6], 5: [], 6: [], 7: []}.items():
        task(number, after=after)
    worker.on["TASK-1"] = lambda: "All done, I promise."
    worker.on["TASK-5"] = lambda: task(7, "Blocked") and None
    done = kodine(root, "loop", "--json", "5", "task-4", "3", "2", "1", "7")
    *events, result = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 1
    assert result == {
        "type": "result",
        "done": ["TASK-5"],
        "unfinished": ["TASK-1"],
        "skipped": ["TASK-2", "TASK-3", "TASK-4", "TASK-7"],
    }
    reasons = {event["id"]: event["reason"] for event in events if event["type"] == "task"}
    assert reasons["TASK-1"] == "the agent left it In Progress"
    assert reasons["TASK-4"] == "it waits for TASK-6"


@pytest.mark.parametrize("how", [pytest.param("interrupt", marks=needs_signals), "kill"])
def test_it_resumes_after_an_interruption(root, task, worker, how):
    paths = [task(1), task(2, after=[1]), task(3, after=[2])]
    reached, over = threading.Event(), threading.Event()
    worker.on["TASK-2"] = lambda: reached.set() or (over.wait() and "Too late.")
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen([KODINE, "loop"], cwd=root, **quiet) as first:
        try:
            assert reached.wait(60)
            if how == "interrupt" or IS_WINDOWS:
                assert "already running" in kodine(root, "loop").stderr
        finally:
            if how == "interrupt":
                first.send_signal(signal.SIGINT)
            else:
                kill(first)
    over.set()
    assert first.returncode != 0
    worker.prompts.clear()
    again = kodine(root, "loop")
    assert again.returncode == 0, again.stderr
    assert list(worker.prompts) == ["TASK-2", "TASK-3"]
    assert "earlier attempt" in worker.prompts["TASK-2"]
    assert all("status: Done" in path.read_text() for path in paths)


def test_a_model_failure_stops_the_loop(root, task, worker):
    task(1)
    second = task(2)
    worker.on["TASK-1"] = lambda: Failure(401, "bad key")
    done = kodine(root, "loop", "--json")
    result = json.loads(done.stdout.splitlines()[-1])
    assert done.returncode != 0
    assert result["unfinished"] == ["TASK-1"]
    assert result["error"] in done.stderr
    assert "status: To Do" in second.read_text()


def test_the_loop_is_held_to_the_agents_rules(root, task, worker):
    path = task(1)
    assert "needs approval" in kodine(root, "loop", "--agent", "plan").stderr
    assert "status: To Do" in path.read_text()
    assert kodine(root, "loop", "--agent", "plan", "--yes").returncode == 0
    task(2)
    configure({"tools": {"backlog": False}})
    assert "Denied" in kodine(root, "loop").stderr
    assert list(worker.prompts) == ["TASK-1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["9"], "no task '9'"), (["--model", "x"], "not a model"), ([], "model")],
)
def test_bad_usage_leaves_the_tasks_alone(root, task, arguments, message):
    path = task(1)
    done = kodine(root, "loop", *arguments)
    assert done.returncode == 2
    assert message in done.stderr
    assert "status: To Do" in path.read_text()
