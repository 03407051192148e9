"""What a command changes is recorded wherever it lies, or else every answer says that it is not."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from kodine.workspace.storage import project_data
from kodine.workspace.system.lending import delete_tree
from support.changes import client, commit_all, listed, put, run, tree
from support.command import call, configure, eventually, git, kodine, write
from support.systems import (
    HAS_BASH,
    linux_only,
    needs_bash,
    needs_byte_names,
    needs_git_shell,
    needs_posix,
    needs_posix_names,
    skip_by,
)

pytestmark = pytest.mark.anyio

needs_inotify = linux_only("inotify")


def submodule(root):
    skip_by(needs_git_shell)
    commit_all(root.parent / "origin", {"s.txt": "s\n", "t.txt": "t\n"})
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "../origin", "lib")
    commit_all(root)


def nested_clone(root):
    commit_all(root / "lib", {"s.txt": "s\n", "t.txt": "t\n"})


def nested_worktree(root):
    commit_all(root, {"s.txt": "s\n", "t.txt": "t\n"})
    git(root, "worktree", "add", "lib")


def no_git(root):
    delete_tree(root / ".git")
    write(root, {"lib/t.txt": "t\n"})


def damaged_git(root):
    write(root, {"lib/t.txt": "t\n", ".git/index": "damaged"})


async def answers(project, root):
    """What each way to review or undo says, in that order."""
    texts = [(await project.call("list_changes")).text, kodine(root, "changes").stdout]
    undone = kodine(root, "undo")
    return [*texts, undone.stdout + undone.stderr, (await project.call("undo_changes")).text]


@pytest.mark.parametrize(
    ("layout", "watch"),
    [
        *((layout, False) for layout in (submodule, nested_clone, no_git, damaged_git)),
        *((layout, True) for layout in (submodule, nested_worktree, no_git)),
    ],
)
async def test_a_command_is_undone_in_any_layout(root, layout, watch):
    commit_all(root, {"a.txt": "a\n", ".gitignore": "out/\n"})
    layout(root)
    write(root, {"lib/s.txt": "uncommitted work\n", "out/built": ""})
    before = tree(root)
    async with client(root, watch) as project:
        await run(project, "true")
        line = "echo gone > lib/s.txt; rm lib/t.txt a.txt; touch lib/new"
        line += "; sh -c 'touch -c out/b*'" * HAS_BASH
        await run(project, line)
        assert await listed(project) == ["a.txt", "lib/new", "lib/s.txt", "lib/t.txt"]
        assert not (await project.call("undo_changes")).is_error
    assert tree(root) == before


async def test_the_files_of_a_deleted_submodule_come_back(root):
    commit_all(root, {"a.txt": "a\n"})
    submodule(root)
    before = tree(root)
    async with client(root) as project:
        await run(project, "rm -r lib")
        assert "cannot bring back its `.git`" in (await project.call("undo_changes")).text
    assert tree(root) == before


async def test_a_project_that_is_part_of_a_repository_or_ignored_by_it(root):
    commit_all(root, {".gitignore": "skipped/\n*.log\n", "part/a": "a"})
    write(root, {"skipped/a": "a"})
    for name, expected in (("part", ["a"]), ("skipped", ["a", "x.log"])):
        async with client(root / name) as project:
            await run(project, "echo b > a; touch x.log")
            assert await listed(project) == expected
            await project.call("undo_changes")
        assert (root / name / "a").read_text() == "a"


def test_a_tree_of_over_fifty_thousand_files_is_recorded(root):
    commit_all(root, {"a": "kept"})
    for folder in range(51):
        write(root, {f"d{folder}/0": ""})
        for number in range(1, 1000):
            os.link(root / f"d{folder}/0", root / f"d{folder}/{number}")
    assert call(root, "run_command", "command=echo gone > a") == "[Exit code 0]\n"
    assert "Restored a" in kodine(root, "undo").stdout and (root / "a").read_text() == "kept"


@needs_byte_names
@needs_posix_names
async def test_odd_names_are_recorded(project, root):
    names = [":x", "*", "new\nline", os.fsdecode(b"\xe9/\xe9"), "-r"]
    commit_all(root, dict.fromkeys(names[::2], "old") | {".gitignore": "*.log"})
    write(root, dict.fromkeys(names[1::2], "old"))
    before = tree(root)
    await run(project, 'for f in ./* ./*/*; do [ -d "$f" ] || echo new > "$f"; done')
    assert len(await listed(project)) == len(names)
    await project.call("undo_changes")
    assert tree(root) == before


async def test_a_repositorys_filters_are_never_run(project, root):
    commit_all(root / "lib", {"a": "1", ".gitattributes": "* filter=mark"})
    git(root / "lib", "config", "filter.mark.clean", f"touch {root.parent}/ran; cat")
    for text in "21":
        await run(project, f"printf {text} > lib/a")
    assert not (root.parent / "ran").exists()


@pytest.mark.parametrize(
    ("line", "arguments", "expected"),
    [
        ("touch x", {"working_dir": "../other"}, "in another worktree"),
        ("cd ../other && sh -c true", {}, "in another worktree"),
        ("touch x", {"working_dir": "out/tree"}, "in another worktree"),
        pytest.param("echo x > ../outside", {}, "outside the project", marks=needs_bash),
        pytest.param("echo x > out/deep/file", {}, "in an ignored folder", marks=needs_bash),
        ("sh script", {}, "changed a.log. Ignored"),
        ("touch new.log", {}, "changed new.log. Ignored"),
        pytest.param("ln -s script link", {}, "changed link. Links", marks=needs_posix("ln -s")),
        ("rm -rf lib", {}, "removed the git repository in lib"),
        ("sleep 60", {"background": True}, "went on as a job"),
    ],
)
async def test_what_is_not_recorded_is_said_in_every_answer(root, line, arguments, expected):
    commit_all(root, {".gitignore": "out/\n*.log\n", "script": "rm a.log"})
    write(root, {"a.log": "", "out/deep/file": ""})
    commit_all(root / "lib", {"f": ""})
    for place in ("../other", "out/tree"):
        git(root, "worktree", "add", place)
    async with client(root) as project:
        ran = await run(project, line, **arguments)
        for text in (ran.text, *await answers(project, root)):
            assert expected in text and "changed no files" not in text


async def test_reading_outside_the_project_needs_no_note(root):
    async with client(root) as project:
        assert (await run(project, "ls .. > /dev/null")).text == "[Exit code 0]"


async def test_a_change_that_keeps_the_size_and_sets_the_time_back_is_recorded(project, root):
    write(root, {"a": "old", "b": "new"})
    for name in "ab":
        os.utime(root / name, (10**9, 10**9))
    # A file that was changed just now would be compared by its content anyway.
    time.sleep(0.05)
    await run(project, "cp -p b a")
    assert (root / "a").read_text() == "new"
    assert (await project.call("undo_changes")).text == "Restored a"


async def test_a_checkout_with_crlf_needs_no_room_for_copies(project, root):
    configure({"changes": {"max_megabytes": 1}})
    commit_all(root, {".gitattributes": "* text eol=crlf"})
    files = {name: f"{name}\r\n".encode() * 200_000 for name in "ab"}
    commit_all(root, files)
    # Git's index no longer vouches for the files, so they are read.
    write(root, files)
    await run(project, "rm b")
    assert not (await project.call("undo_changes")).is_error
    assert (root / "b").read_bytes() == files["b"]


async def test_a_file_that_is_too_large_to_keep_is_named(project, root):
    configure({"changes": {"max_megabytes": 1}})
    write(root, {"big": "b" * 2**21, "small": "s"})
    ran = await run(project, "rm big small")
    assert "changed big, which undo cannot restore" in ran.text
    undone = await project.call("undo_changes")
    assert (undone.data["restored"], undone.data["refused"]) == (["small"], ["big"])


async def test_a_command_runs_beside_a_damaged_store_and_says_so(programs, project, root):
    write(project_data(root), {"changes.db": "damaged" * 1000})
    ran = await project.call("run_command", {"command": "touch a"})
    assert not ran.is_error and "`touch a` changed is not recorded" in ran.text
    assert "changes.db cannot be used" in ran.text
    for tool in ("list_changes", "undo_changes"):
        assert "commands run unrecorded" in (await project.call(tool)).text
    for command in ("changes", "undo"):
        assert "commands run unrecorded" in kodine(root, command).stderr
    (project_data(root) / "changes.db").unlink()
    assert "`touch a` changed is not recorded" in (await project.call("list_changes")).text


def test_a_command_in_the_home_folder_is_not_recorded(home):
    assert "which is not a project" in call(home, "run_command", "command=touch a")


async def test_undo_stops_once_at_a_run_that_was_not_recorded(programs, root):
    async with client(root) as project:
        await put(project, "a", "")
    async with client(root) as project:
        await project.call("run_command", {"command": "sleep 60", "background": True})
    first = kodine(root, "undo", "--json")
    assert first.returncode == 1 and "as a job" in json.loads(first.stdout)["notes"][0]
    assert (root / "a").exists() and "Removed a" in kodine(root, "undo").stdout


def watcher():
    for child in psutil.Process().children():
        # A run of ripgrep may end before it is looked at.
        with suppress(psutil.NoSuchProcess):
            if "kodine.index.watching.worker" in child.cmdline():
                return child
    return None


@needs_inotify
@pytest.mark.parametrize("trouble", ["none", "late", "overflow", "killed"])
async def test_nothing_is_lost_to_the_watcher(root, trouble):
    commit_all(root, {"sub/a": "a", "sub/b": "b", "noise/0": "", "noise/1": "", "x/linked": "l"})
    write(root, {".ignore": "unsearched/", "unsearched/c": "c"})
    (root / "empty/deep").mkdir(parents=True)
    os.link(root / "x/linked", root.parent / "link")
    async with client(root, watch=True) as project:
        await run(project, "true")
        # What the user saves between two commands is what an undo must go back to.
        write(root, {"sub/b": "the user's"})
        before, pid = tree(root), eventually(watcher).pid
        events = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
        flood = f"for n in $(seq {min(events, 70_000)}); do : >> noise/$((n % 2)); done"
        first, last = {
            "none": ("", ""),
            "late": (f"kill -STOP {pid};", ""),
            "overflow": (f"kill -STOP {pid}; {flood};", f"; kill -CONT {pid}"),
            "killed": (f"kill {pid};", ""),
        }[trouble]
        change = "for f in sub/a sub/b unsearched/c empty/deep/d ../link; do echo x > $f; done"
        await run(project, f"{first} {change} {last}")
        with suppress(psutil.NoSuchProcess):
            psutil.Process(pid).resume()
        changed = ["empty/deep/d", "sub/a", "sub/b", "unsearched/c", "x/linked"]
        assert await listed(project) == changed
        await project.call("undo_changes")
    assert tree(root) == before


@needs_inotify
async def test_with_a_watcher_only_the_folders_that_changed_are_read(root):
    commit_all(root, {"quiet/a": "a", "busy/b": "b"})
    opened, is_listening = set(), True
    sys.addaudithook(
        lambda event, details: is_listening and event == "os.listdir" and opened.add(details[0])
    )
    try:
        async with client(root, watch=True) as project:
            await run(project, "true")
            assert str(root / "quiet") in opened
            # On a busy machine the watcher may be late once, and then everything is read.
            for _ in range(5):
                opened.clear()
                await run(project, "echo x >> busy/b")
                if str(root / "quiet") not in opened:
                    break
            assert await listed(project) == ["busy/b"]
    finally:
        is_listening = False
    assert str(root / "busy") in opened and str(root / "quiet") not in opened
