"""Undo takes back a run's own work, and leaves what git brought in."""

import os
import re
import time
from pathlib import Path

import pytest

from support.changes import branch, client, commit_all, listed, put, run, tree
from support.command import git, kodine, write
from support.systems import needs_git_shell, needs_posix, needs_program

pytestmark = pytest.mark.anyio


@pytest.fixture
async def project(root):
    """On `main`. The branch `feat` changes one file, adds one and deletes one."""
    commit_all(root, {"a": "main\n", "gone": "main\n", "same": "main\n"})
    branch(root, "feat", {"a": "feat\n", "added": "feat\n", "gone": None})
    async with client(root) as opened:
        yield opened


def status(root):
    return git(root, "status", "--short")


@pytest.mark.parametrize(
    "line",
    [
        "git checkout feat",
        "git merge feat",
        pytest.param("git pull . feat", marks=needs_git_shell),
        "git reset --hard feat",
        "git commit --allow-empty -m x; git rebase feat",
        "git commit --allow-empty -m x; git merge --no-edit feat",
        "rm -r .git/logs; git -c core.logAllRefUpdates=false checkout feat",
    ],
)
async def test_what_a_move_of_head_brought_in_is_left(project, root, line):
    assert "moved git's HEAD, which changed a, added, gone" in (await run(project, line)).text
    await put(project, "mine", "")
    await put(project, "added", "edited\n")
    assert await listed(project) == ["added", "mine"]
    undone = kodine(root, "undo")
    assert undone.returncode == 0 and "brought in: a, added, gone." in undone.stdout
    assert status(root) == "" and (root / "a").read_text() == "feat\n"


@pytest.mark.parametrize("by_tool", [True, False])
@pytest.mark.parametrize("verb", ["merge", "cherry-pick", "rebase"])
async def test_a_merge_that_was_finished_by_hand_is_left(project, root, verb, by_tool):
    commit_all(root, {"a": "conflicting\n"})
    await run(project, f"git {verb} feat")
    await put(project, "a", "resolved\n")
    await run(project, f"git add a; GIT_EDITOR=true git {verb} --continue")
    assert status(root) == ""
    for _ in range(3 * by_tool):
        assert not (await project.call("undo_changes")).is_error
    assert by_tool or kodine(root, "undo").returncode == 0
    assert status(root) == "" and (root / "a").read_text() == "resolved\n"


async def test_undo_says_that_a_merge_is_unfinished(project, root):
    await run(project, "git merge --no-ff --no-commit feat")
    assert "abort it in git" in (await project.call("undo_changes")).text


async def test_a_commit_and_a_checkout_in_one_command_leave_a_clean_tree(project, root):
    write(root, {"same": "work\n", "untracked": "work\n"})
    await run(project, "git add -A; git commit -m x; git checkout feat")
    assert not (await project.call("undo_changes")).is_error
    assert status(root) == ""


async def test_work_that_was_overwritten_before_a_move_is_copied(project, root):
    write(root, {"a": "in no commit\n"})
    await run(project, "echo ours > a")
    await run(project, "git commit -am x; git checkout feat")
    folder = re.search(r"changed it is kept under (.*)\.", kodine(root, "undo").stdout)[1]
    assert Path(folder, "a").read_text() == "in no commit\n" and status(root) == ""


@pytest.mark.parametrize(
    ("line", "afterwards"),
    [
        ("mv a moved", {"a": "the user's\n"}),
        pytest.param("mv a moved; ln -s moved a", {}, marks=needs_posix("ln -s")),
        ("mv a moved; touch moved; rm -rf .git", {}),
    ],
)
async def test_a_moved_file_that_cannot_go_back_is_not_removed(project, root, line, afterwards):
    await run(project, line)
    write(root, afterwards)
    assert (await project.call("undo_changes")).data["refused"] == ["a", "moved"]
    assert (root / "moved").read_text() == "main\n"


async def test_an_edit_in_the_same_command_goes_back_to_what_was_brought(project, root):
    await run(project, "git checkout feat; echo ours > a; echo ours > gone")
    assert not (await project.call("undo_changes")).is_error
    assert status(root) == ""


async def test_work_that_was_committed_is_not_put_on_another_branch(project, root):
    await put(project, "a", "ours\n")
    await run(project, "git commit -am x && git checkout feat")
    for left in (["a", "added", "gone"], ["a"]):
        assert (await project.call("undo_changes")).data["left"] == left
    assert status(root) == ""


@pytest.mark.parametrize("by_tool", [True, False])
@pytest.mark.parametrize(
    "lines",
    [
        ["git reset --hard feat"],
        ["git checkout -f feat"],
        ["git add -A; git commit -m x; git reset --hard HEAD~1", "git merge feat"],
        ["git reset --hard; git clean -f", "git merge feat"],
    ],
)
async def test_uncommitted_work_that_git_destroyed_comes_back(project, root, lines, by_tool):
    work = {"a": "unstaged\n", "added": "untracked\n", "same": "staged\n"}
    write(root, work)
    git(root, "add", "same")
    for line in lines:
        await run(project, line)
    for _ in lines if by_tool else ():
        assert not (await project.call("undo_changes")).is_error
    assert by_tool or kodine(root, "undo").returncode == 0
    assert {path.name: path.read_text() for path in root.glob("[!.]*")} == work


async def test_a_runs_edit_that_a_reset_overwrote_does_not_bring_back_the_old_commit(project, root):
    await put(project, "a", "ours\n")
    await run(project, "git reset --hard feat")
    assert kodine(root, "undo").returncode == 0 and status(root) == ""


async def test_a_stash_after_a_commit_does_not_bring_back_the_old_branch(project, root):
    await put(project, "a", "committed\n")
    await run(project, "git commit -am x")
    await put(project, "a", "stashed\n")
    for line in ("git stash", "git checkout feat"):
        await run(project, line)
    assert kodine(root, "undo").returncode == 0 and status(root) == ""


async def test_an_edit_that_was_committed_is_undone_and_the_commit_is_named(project, root):
    await run(project, "echo ours > a; git commit -qam x")
    report = kodine(root, "undo").stdout
    assert "Restored a" in report and "leaves the commit" in report and "index" not in report
    assert (root / "a").read_text() == "main\n"


async def test_undo_says_that_the_index_stays_changed(project, root):
    before = tree(root)
    assert (await run(project, "git mv a b")).text == "[Exit code 0]"
    assert "changed git's index for a, b. Undo leaves the index changed" in (
        kodine(root, "undo").stdout
    )
    assert tree(root) == before
    await put(project, "same", "ours")
    await run(project, "git add same")
    assert "index for same" in (await project.call("undo_changes")).text


@needs_git_shell
async def test_a_move_in_a_nested_repository_and_a_new_clone_are_left(project, root):
    await run(project, "git clone -q . lib")
    await run(project, "git -C lib checkout -q feat")
    report = kodine(root, "undo").stdout
    assert "made a git repository in lib" in report and "lib/added" in report
    assert status(root / "lib") == ""


@needs_program("tr")
async def test_a_file_that_git_stores_in_another_form_is_named(project, root):
    git(root, "config", "filter.upper.clean", "tr a-z A-Z")
    write(root, {".gitattributes": "loud filter=upper\n", "loud": "text\n"})
    git(root, "add", "-A")
    # Git's copy is trusted only for a file that is older than the index.
    os.utime(root / ".git/index", (time.time() + 5,) * 2)
    assert "changed loud, which git stores through" in (await run(project, "rm loud a")).text


async def test_a_checkout_with_converted_line_endings_is_left(project, root):
    git(root, "config", "core.autocrlf", "true")
    await run(project, "git checkout feat")
    await project.call("undo_changes")
    assert (root / "a").read_bytes() == b"feat\r\n" and status(root) == ""
