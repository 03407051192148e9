"""A kill at any step of an isolated task loses no file and no message."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kodine.agent.isolation.leftovers import leftover_work
from kodine.config.options import ConfigOptions
from kodine.host import open_host
from support.isolated import AGENT, commit, git, kept_tasks, put, tree_of
from support.stage import results_of, talking
from support.systems import needs_posix

pytestmark = pytest.mark.anyio
BEFORE = {"a": "uncommitted\n", "moved": "untracked\n"}
AFTER = {"a": "edited\n", "new": "untracked\n"}
PATCH = """*** Begin Patch
*** Update File: a
@@
-uncommitted
+edited
*** Update File: moved
*** Move to: new
*** End Patch"""
# The worktree is half made, the change is half applied, and the worktree is half removed.
MAIN_STEPS = ("read-tree", r"os.rename \S+ {root}/new$", "rmtree {root}/.git/worktrees/")


def respond(request):
    first = request["messages"][1]["content"].split()
    if results_of(request):
        return "Finished."
    if first[0] == "Work":
        return [("apply_patch", {"patch": PATCH})]
    return [("task", {"subagent_type": "worker", "prompt": "Work", "task_id": "".join(first[1:])})]


def texts_in(root):
    return {name: content.decode() for name, (content, _) in tree_of(root).items()}


async def check_recovery(root, requests):
    async with open_host(ConfigOptions(root)) as host:
        store = host.runtime.store
        files = texts_in(root)
        assert files["a"] in (BEFORE["a"], AFTER["a"])
        assert "untracked\n" in (files.get("moved"), files.get("new"))
        named = await leftover_work(host.workspace, store)
        assert len(named) == len(kept_tasks())
        for task_id in kept_tasks():
            assert task_id in named[0]
            sent = [request for request in requests if "Work" in request["messages"][1]["content"]]
            assert len(await store.entries(task_id)) >= len(sent[-1]["messages"]) - 1
    for task_id in kept_tasks():
        async with talking(root) as talk:
            await talk.say(f"Resume {task_id}")
    if any(map(results_of, requests)):
        assert texts_in(root) == AFTER
    assert kept_tasks() == [] and len(git(root, "worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("steps", ["main", pytest.param("all", marks=pytest.mark.thorough)])
@needs_posix("fork")
async def test_a_kill_loses_nothing(root, stage, steps):
    stage.configure(agent=AGENT)
    stage.script = respond
    put(root, {"a": "committed\n"})
    commit(root)
    put(root, BEFORE)
    with subprocess.Popen(
        [sys.executable, "-m", "support.killed_task", root],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as driver:
        taken = json.loads(driver.stdout.readline())
        assert texts_in(root) == AFTER
        if steps == "main":
            patterns = [pattern.format(root=re.escape(str(root))) for pattern in MAIN_STEPS]
        else:
            patterns = [f"^{number} " for number in range(len(taken))]
        kills = 0
        for pattern in patterns:
            (root / "new").unlink(missing_ok=True)
            put(root, BEFORE)
            stage.turns.clear()
            print(pattern, file=driver.stdin, flush=True)
            kills += int(driver.stdout.readline()) == -signal.SIGKILL
            await check_recovery(root, list(stage.turns))
    # The first run also takes the steps that are needed only once, so later runs are shorter.
    assert kills >= len(patterns) * (1 if steps == "main" else 0.75)
