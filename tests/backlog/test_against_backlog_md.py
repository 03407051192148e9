"""Both directions against the real Backlog.md tool: `npm install --global backlog.md`."""

import json
import shutil
import subprocess

import pytest

from support.command import kodine

pytestmark = [pytest.mark.outside, pytest.mark.anyio]

TITLE = "First: a/b? (é) #1 & it's $1 " + "long " * 20 + "end"
LAYOUTS = {
    "usual": ((), "TASK-1", "TASK-1.1"),
    "hidden": (("--backlog-dir", ".backlog"), "TASK-1", "TASK-1.1"),
    "custom": (
        (
            *("--backlog-dir", "plans/work", "--config-location", "root"),
            *("--task-prefix", "job", "--zero-padded-ids", "3"),
        ),
        "JOB-001",
        "JOB-001.01",
    ),
}


@pytest.fixture
def real(root):
    program = shutil.which("backlog")
    assert program, "backlog is not on PATH. Install it with `npm install --global backlog.md`."

    def run(*arguments):
        done = subprocess.run(
            [program, *arguments], cwd=root, input="", capture_output=True, text=True, timeout=60
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    return run


def initialise(real, *options):
    real("init", "demo", "--defaults", "--no-git", "--integration-mode", "none", *options)


@pytest.mark.parametrize(("options", "first", "subtask"), LAYOUTS.values(), ids=LAYOUTS)
async def test_we_change_only_what_we_mean_to_in_its_files(real, backlog, options, first, subtask):
    initialise(real, *options)
    real(
        *("task", "create", TITLE, "-d", "Words\n\n## Inner\nmore", "--ac", "one", "--ac", "two"),
        *("--dod", "tested", "--plan", "1. go", "--notes", "old", "-l", "a,b", "-a", "@sam"),
        *("--ref", "x.py", "--priority", "high"),
    )
    real("task", "edit", "1", "--comment", "a remark")
    before = real("task", "view", "1", "--json")["task"]
    (listed,) = (await backlog("list")).data["tasks"]
    assert (listed["id"], listed["title"], listed["labels"]) == (first, TITLE, ["a", "b"])

    changes = {"status": "In Progress", "notes": "new", "summary": "Did it.", "criteria": ["three"]}
    await backlog("update", id="1", check=[2], check_done=[1], **changes)
    after = real("task", "view", "1", "--json")["task"]
    boxes = [(box["text"], box["checked"]) for box in after["acceptanceCriteria"]]
    assert boxes == [("one", False), ("two", True), ("three", False)]
    assert after["definitionOfDone"][0]["checked"]
    assert (after["status"], after["finalSummary"]) == ("In Progress", "Did it.")
    assert after["implementationNotes"] == "old\n\nnew"
    kept = ("title", "description", "implementationPlan", "comments", "references", "assignees")
    assert {key: after[key] for key in kept} == {key: before[key] for key in kept}

    await backlog("create", title="Part", parent="1")
    assert real("task", "view", "1", "--json")["task"]["subtasks"] == [
        {"id": subtask, "title": "Part"}
    ]


async def test_it_reads_and_edits_a_backlog_that_we_began(real, backlog):
    await backlog("create", title="true")
    fields = {"description": "Two\n\nparts", "priority": "low", "labels": ["x: y", "1.10"]}
    await backlog(
        "create", title=TITLE, dependencies=["1"], assignee=["@sam"], criteria=["a"], **fields
    )
    task = real("task", "view", "2", "--json")["task"]
    assert {key: task[key] for key in fields} == fields
    assert (task["title"], task["dependencies"], task["assignees"]) == (TITLE, ["TASK-1"], ["@sam"])
    assert [task["title"] for task in real("task", "list", "--json")["tasks"]].count("true") == 1
    real("task", "edit", "2", "--check-ac", "1")
    assert "- [x] #1 a" in (await backlog("show", id="2")).text
    assert "TASK-3" in real("task", "create", "Next")


def test_the_loop_finishes_its_tasks(real, root, worker):
    initialise(real)
    real("task", "create", "Last")
    real("task", "create", "First")
    real("task", "edit", "1", "--dep", "2")
    assert kodine(root, "loop").returncode == 0
    assert list(worker.prompts) == ["TASK-2", "TASK-1"]
    assert [task["status"] for task in real("task", "list", "--json")["tasks"]] == ["Done"] * 2
