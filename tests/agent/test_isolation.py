"""Sub-agents that work in a git worktree of their own."""

import re
import shlex
import shutil
import subprocess
import sys
import threading
import venv

import anyio
import pytest

from kodine.events import Prompt
from kodine.workspace.paths import Workspace
from kodine.workspace.storage import data_home
from kodine.workspace.system.lending import delete_tree
from support.acp_client import Acp
from support.command import eventually
from support.isolated import AGENT, commit, git, kept_tasks, put, run, tree_of
from support.scripted_model import Failure, Reply, in_turn
from support.stage import last_of, results_of, talking
from support.systems import needs_bash, needs_file_modes, needs_posix

pytestmark = pytest.mark.anyio
THOROUGH = pytest.mark.thorough
LINES = "".join(f"line {number}\n" for number in range(12))


@pytest.fixture(autouse=True)
def repository(root, stage):
    stage.configure(agent=AGENT)
    put(root, {"a.txt": LINES, "pkg/b.py": "def b():\n    return 1\n", ".gitignore": "*.log\n"})
    commit(root)


def task(prompt="Work", **more):
    return "task", {"subagent_type": "worker", "prompt": prompt, **more}


def edit(old, new, path="a.txt"):
    return "edit_file", {"path": path, "old_string": old, "new_string": new}


def script(stage, calls, **workers):
    """The lead makes `calls`. Each worker is known by the first word of its first prompt."""
    plays = {name: in_turn(*answers, "Finished.") for name, answers in workers.items()}
    plays["Go"] = in_turn(calls, "Done.")

    def respond(request):
        answer = plays[request["messages"][1]["content"].split()[0]](request)
        return answer(request) if callable(answer) else answer

    stage.script = respond


async def delegated(root, stage, *steps, call=None, **choice):
    """The report of one worker that takes these steps, and the conversation around it."""
    script(stage, [call or task()], Work=steps)
    async with talking(root, **choice) as talk:
        await talk.say("Go")
    return last_of(stage.turns[-1]), talk


def seen_by_worker(stage):
    return results_of(stage.turns[-2])


def meanwhile(action):
    """A last step of a worker, before which the user does something."""

    def step(request):
        action()
        return "Finished."

    return step


def assert_nothing_is_left(root):
    assert kept_tasks() == []
    assert len(git(root, "worktree", "list").splitlines()) == 1


@needs_file_modes
async def test_every_kind_of_change_arrives_byte_for_byte_under_one_approval(root, stage):
    stage.configure(agent=AGENT, permission={"edit": "ask"})
    files = {"crlf.txt": b"\xef\xbb\xbfone\r\ntwo\r\n", "old.bin": b"\0\1", "gone": "x", "sh": "x"}
    put(root, files | {".gitattributes": "* text=auto filter=spy\n"})
    commit(root)
    put(root, {"a.txt": LINES + "staged\n"})
    git(root, "add", "a.txt")
    put(root, {'un"tracked\né': "new"})
    spy = f"touch {root.parent}/ran"
    for hook in ("post-checkout", "reference-transaction", "post-index-change"):
        put(root, {f".git/hooks/{hook}": f"#!/bin/sh\n{spy}\n"})
        (root / ".git/hooks" / hook).chmod(0o755)
    for key in ("filter.spy.clean", "filter.spy.smudge", "core.fsmonitor"):
        git(root, "config", key, f"{spy}; cat")
    before, repository = tree_of(root), tree_of(root / ".git")

    def checks_the_project(request):
        assert tree_of(root) == before
        return "Finished."

    line = r"mv old.bin new.bin; printf '\377' >> new.bin; rm gone; chmod +x sh; cat un* > copy"
    steps = [edit("staged", "edited"), edit("two", "2", "crlf.txt"), run(line), run("echo > b.log")]
    ignored = ("write_file", {"path": "own.log", "content": "kept"})
    script(stage, [task()], Work=[[*steps, ignored], checks_the_project])
    async with talking(root) as talk:
        await talk.say("Go")
        (asked,) = talk.person.asked
        assert "+edited" in asked.describe(Workspace(root, root))
        assert "git ignores were dropped: b.log." in last_of(stage.turns[-1])
        expected = {
            name: value for name, value in before.items() if name not in ("old.bin", "gone")
        }
        assert tree_of(root) == expected | {
            "a.txt": (f"{LINES}edited\n".encode(), False),
            "crlf.txt": (b"\xef\xbb\xbfone\r\n2\r\n", False),
            "new.bin": (b"\0\1\377", False),
            "sh": (b"x", True),
            "copy": (b"new", False),
            "own.log": (b"kept", False),
        }
        assert tree_of(root / ".git") == repository and not (root.parent / "ran").exists()
        await talk.say("/undo")
    assert tree_of(root) == before and kept_tasks() == []


@needs_bash
async def test_rules_hold_by_relative_path_and_the_project_is_out_of_reach(root, stage):
    rules = {
        "read": {"private/*": "deny"},
        "edit": {"*": "allow", f"{root.as_posix()}/pkg/locked": "deny"},
        "external_directory": "allow",
    }
    stage.configure(agent=AGENT, permission=rules)
    put(root, {"private/key": "SECRET", ".env": "SECRET", "pkg/locked": "x"})
    commit(root)
    calls = [
        edit("x", "y", "locked"),
        edit("line 1\n", "", str(root / "a.txt")),
        run(f"cd {root.as_posix()} && make"),
        ("write_file", {"path": "../.git", "content": ""}),
        run("ls -A ..; git status --short"),
        edit("def b", "def c", "b.py"),
        ("find_symbols", {"name": "c"}),
        run("git -c user.name=a -c user.email=a@b commit -qam Rename"),
    ]
    report, talk = await delegated(root / "pkg", stage, calls, says="no")
    locked, absolute, entered, pointer, listing, _, symbols, committed = seen_by_worker(stage)
    assert locked.startswith("Denied") and "refused" in pointer and len(talk.person.asked) == 1
    assert "worktree isolation" in absolute and "worktree isolation" in entered
    assert ".env" not in listing and " D " not in listing and "b.py:1" in symbols
    assert "Exit code 0" in committed and "uncommitted: b.py." in report
    assert git(root, "status", "--short") == " M pkg/b.py\n"
    assert_nothing_is_left(root)


@needs_bash
async def test_a_command_that_reaches_what_the_user_shares_asks(root, stage):
    shared = [
        "git stash",
        "git -C . branch new",
        "git checkout -b new",
        "find -L . -name x -delete",
    ]
    own = "git stash list; git branch -a; git checkout -- a.txt; find -L . -name x"
    _, talk = await delegated(root, stage, [*map(run, shared), run(own)], says="no")
    *refused, ran = seen_by_worker(stage)
    assert all("refused" in result for result in refused) and "Exit code 0" in ran
    assert len(talk.person.asked) == len(shared)


@THOROUGH
@needs_bash
async def test_a_denied_file_that_a_program_changed_keeps_the_whole_patch_back(root, stage):
    stage.configure(agent=AGENT, permission={"edit": {"pkg/*": "deny"}})
    put(root, {"change.sh": "echo > pkg/b.py; echo > a.txt"})
    before = tree_of(root)
    report, _ = await delegated(root, stage, [run("sh change.sh")])
    assert "NOT applied. Denied: edit `pkg/b.py`" in report and tree_of(root) == before


async def test_two_at_once_are_merged(root, stage):
    both = threading.Barrier(2, timeout=30)
    one = [[edit("line 0", "first")], meanwhile(both.wait)]
    two = [[edit("line 11", "last")], meanwhile(both.wait)]
    script(stage, [task("One"), task("Two")], One=one, Two=two)
    async with talking(root) as talk:
        await talk.say("Go")
    assert (root / "a.txt").read_text() == LINES.replace("line 0", "first").replace(
        "line 11", "last"
    )
    assert_nothing_is_left(root)


@needs_bash
async def test_a_conflict_changes_nothing_and_is_resolved_by_resuming(root, stage):
    put(root, {"c.bin": b"\0"})
    users = {"a.txt": LINES.replace("line 3", "user"), "c.bin": b"\0user"}
    steps = [edit("line 3", "agent"), run("echo agent >> c.bin; echo > new")]
    report, talk = await delegated(root, stage, steps, meanwhile(lambda: put(root, users)))
    assert "conflicts with changes made in the project meanwhile: a.txt, c.bin." in report
    assert "is kept in" in talk.notices and not (root / "new").exists()
    again = task(task_id=kept_tasks()[0])

    report, _ = await delegated(root, stage, call=again)
    assert "a.txt still has conflict markers" in report
    assert "Yours is now c.bin.sub-agent" in last_of(stage.turns[-2])
    assert (root / "a.txt").read_text() == users["a.txt"]

    resolve = run("sed '/^[<=>]/d' a.txt > b; mv b a.txt; mv c.bin.sub-agent c.bin")
    await delegated(root, stage, [resolve], call=again)
    assert (root / "a.txt").read_text() == LINES.replace("line 3", "user\nagent")
    assert (root / "c.bin").read_bytes() == b"\0agent\n" and (root / "new").exists()
    assert_nothing_is_left(root)


@pytest.mark.parametrize(
    "cause",
    [
        "refusal",
        pytest.param("failure", marks=THOROUGH),
        pytest.param("link", marks=[THOROUGH, needs_posix("`ln -s` that makes a link")]),
    ],
)
async def test_unapplied_work_is_kept_with_a_patch_and_named_later(root, stage, cause):
    stage.configure(agent=AGENT, permission={"edit": "ask"})
    steps = [[edit("line 3", "agent")]]
    steps += {"refusal": [], "failure": [Failure(400)], "link": [[run("ln -s a.txt b")]]}[cause]
    report, _ = await delegated(root, stage, *steps, says="no")
    assert "NOT applied" in report and (root / "a.txt").read_text() == LINES
    other = ("task", {"subagent_type": "general", "prompt": "Work"})
    later, _ = await delegated(root, stage, call=other)
    assert f'task_id="{kept_tasks()[0]}"' in later

    subprocess.run(shlex.split(re.search("`(git -C .*?)`", report)[1]), check=True)
    assert "agent" in (root / "a.txt").read_text()
    later, _ = await delegated(root, stage, call=other)
    assert "never applied" not in later
    assert_nothing_is_left(root)


async def test_a_message_withdraws_the_approval_of_a_patch(root, stage):
    stage.configure(agent=AGENT, permission={"edit": "ask"})
    script(stage, [task()], Work=[[edit("line 3", "agent")]])
    async with talking(root) as talk:

        async def writes_instead(request):
            await talk.session.steer(Prompt("leave a.txt alone"))
            await anyio.sleep(1)
            return "once"

        talk.person.approve = writes_instead
        await talk.say("Go")
    assert (root / "a.txt").read_text() == LINES and len(kept_tasks()) == 1
    assert "NOT applied. Not run: the user has sent a message" in results_of(stage.turns[-1])[0]


@needs_posix("`ln -s` that makes a link")
async def test_a_conflict_is_not_handed_over_through_a_link(root, stage):
    put(root, {"link.sh": f"rm -r pkg; ln -s {root}/pkg pkg"})
    changes = meanwhile(lambda: put(root, {"pkg/b.py": "user"}))
    await delegated(root, stage, [run("sh link.sh")], changes)
    before = tree_of(root)
    await delegated(root, stage, call=task(task_id=kept_tasks()[0]))
    assert tree_of(root) == before and "Remove the link" in last_of(stage.turns[-2])


async def test_a_cancel_keeps_the_work(root, stage):
    waiting, never = threading.Event(), threading.Event()

    def stalls(request):
        waiting.set()
        return Reply("Thinking", stall=never)

    script(stage, [task()], Work=[[edit("line 3", "agent")], stalls])
    async with talking(root) as talk, anyio.create_task_group() as turn:
        turn.start_soon(talk.say, "Go")
        await anyio.to_thread.run_sync(waiting.wait, 30)
        turn.cancel_scope.cancel()
    never.set()
    assert (root / "a.txt").read_text() == LINES
    kept = re.search(r"kept in (\S+)\. ", talk.notices)[1]
    assert "agent" in (root / kept / "a.txt").read_text()


@needs_posix("an environment made of links")
async def test_dependencies_lead_to_the_worktrees_own_sources(root, stage):
    venv.create(root / ".venv", symlinks=True)
    (libraries,) = (root / ".venv/lib").glob("*/site-packages")
    put(libraries, {"library.py": "NAME = 'lib'", "editable.pth": f"{root}/pkg\n"})
    put(root, {".venv/bin/show": f"#!{root}/.venv/bin/python\nimport b, library\nprint(b.b())"})
    (root / ".venv/bin/show").chmod(0o755)
    put(root, {"node_modules/left/index.js": "pad", ".gitignore": ".venv/\nnode_modules/\n"})
    put(root, {"node_modules/.package-lock.json": "{}", "install": "echo > node_modules/.pa*"})
    (root / "node_modules/own").symlink_to("../pkg")
    calls = [
        edit("return 1", "return 42", "pkg/b.py"),
        run("bash install; show; cat node_modules/own/b.py node_modules/left/index.js"),
        edit("pad", "", "node_modules/left/index.js"),
    ]
    report, talk = await delegated(root, stage, calls)
    _, shown, edited = seen_by_worker(stage)
    assert shown.startswith("42\ndef b():\n    return 42\npad") and edited.startswith("Denied")
    assert "uncommitted: pkg/b.py." in report and not talk.person.asked
    assert (root / "node_modules/left/index.js").read_text() == "pad"
    assert (root / "node_modules/.package-lock.json").read_text() == "{}"


@THOROUGH
@needs_bash
async def test_files_in_a_submodule_come_back(root, stage):
    put(root, {"sub/old": "old"})
    commit(root / "sub")
    commit(root)
    await delegated(root, stage, [run("cat sub/old > sub/new; rm sub/old")])
    assert tree_of(root / "sub") == {"new": (b"old", False)}


@pytest.mark.parametrize("why", ["not in a git repository", "no commit yet"])
async def test_it_never_falls_back_to_the_shared_tree(root, stage, why):
    delete_tree(root / ".git")
    if why == "no commit yet":
        git(root, "init")
    report, _ = await delegated(root, stage, [edit("line 3", "agent")])
    assert why in report and len(stage.turns) == 2


@THOROUGH
async def test_a_sub_agent_of_an_isolated_one_stays_in_the_worktree(root, stage):
    inner = [[edit("line 3", "inner"), edit("line 4", "escaped", str(root / "a.txt"))]]
    plain = ("task", {"subagent_type": "general", "prompt": "Plain"})
    workers = {"Work": [[plain], [task("Nested")]], "Nested": [[edit("inner", "nested")]]}
    script(stage, [task()], Plain=inner, **workers)
    async with talking(root) as talk:
        await talk.say("Go")
    assert (root / "a.txt").read_text() == LINES.replace("line 3", "nested")
    assert_nothing_is_left(root)


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("bwrap"), reason="needs bubblewrap")
async def test_the_sandbox_confines_commands_to_the_worktree(root, stage):
    from kodine.workspace.sandbox import why_unusable

    if why := await why_unusable():
        pytest.skip(why)
    stage.configure(agent=AGENT, sandbox={"enabled": True})
    escape = f"cat {root}/.env; echo > {root}/escaped; echo > .git; git status --short; echo > made"
    put(root, {".env": "SECRET", "try.sh": escape})
    await delegated(root, stage, [run("sh try.sh")])
    (output,) = seen_by_worker(stage)
    assert "SECRET" not in output and "?? try.sh" in output
    assert (root / "made").exists() and not (root / "escaped").exists()
    assert_nothing_is_left(root)


@THOROUGH
@pytest.mark.parametrize("offers", [{}, {"subagents": {}}])
@needs_posix("a shell whose `$$` is a process id")
def test_an_editor_is_asked_about_a_background_patch_and_can_cancel_a_task(root, stage, offers):
    stage.configure(agent=AGENT, permission={"edit": "ask"})
    with Acp(root, permit="once", offers=offers) as editor:
        editor.new()
        script(stage, [task(background=True)], Work=[[edit("line 3", "agent")]])
        assert editor.prompt("Go") == "end_turn"
        (asked,) = editor.permissions
        (diff,) = (part for part in asked["toolCall"]["content"] if part["type"] == "diff")
        assert diff["path"] == str(root / "a.txt") and "agent" in (root / "a.txt").read_text()
        assert "was applied" in last_of(stage.turns[-1])

        editor.new()
        steps = [edit("line 4", "stopped"), run("echo $$ > pid; exec sleep 99")]
        script(stage, [task(background=True)], Work=[steps])
        turn = editor.begin_prompt("Go")
        eventually(lambda: list(data_home().glob("worktrees/*/*/tree/*/pid")))
        editor.cancel()
        assert turn.result()["stopReason"] == "cancelled"
        assert f'task_id="{kept_tasks()[0]}"' in editor.text()
    assert "stopped" not in (root / "a.txt").read_text()
