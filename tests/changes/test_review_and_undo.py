import hashlib
import json
import os
import sqlite3
import subprocess
from contextlib import closing

import anyio
import pytest

import kodine as api
from kodine.workspace.storage import project_data
from support.acp_client import Acp
from support.changes import commit_all, kill, put, run, tree
from support.command import KODINE, call, configure, kodine, pid_in, write
from support.stage import last_of
from support.systems import needs_bash, needs_file_modes, needs_symlinks

pytestmark = pytest.mark.anyio


async def test_each_file_is_listed_once_from_before_the_run_to_now(project, root):
    write(root, {"a": "1\n2\n", "same": "s"})
    for path, content in [
        ("a", "1\nx\n"),
        ("a", "1\ny\nz\n"),
        ("new/b", "b\n"),
        ("big", "x" * 2**21),
    ]:
        await put(project, path, content)
    await put(project, "same", "t")
    await put(project, "same", "s")
    write(root, {"new/b": "b\nc\n"})
    listed = await project.call("list_changes")
    assert listed.text == "a  +2 -1\nbig  not diffed (added)\nnew/b  +2 -0 (added)"
    assert " 1\n-2\n+y\n+z\n" in kodine(root, "changes", "--diff").stdout


async def test_the_tool_takes_back_the_last_change_or_named_files(project, root):
    write(root, {"a": "0", "b": "0"})
    for path, content in [("a", "1"), ("a", "2"), ("b", "1"), ("a", "3")]:
        await put(project, path, content)
    await project.call("undo_changes")
    assert [(root / name).read_text() for name in "ab"] == ["2", "1"]
    await project.call("undo_changes", {"files": ["a"]})
    assert [(root / name).read_text() for name in "ab"] == ["0", "1"]
    assert not (await put(project, "a", "4")).is_error


async def test_no_client_can_undo_anothers_work(project, root):
    await put(project, "a", "1")
    async with api.open_project(root, agent="build") as other:
        assert (await other.call("undo_changes")).is_error
        assert (await other.call("undo_changes", {"files": ["a"]})).is_error
        assert (await other.call("list_changes")).data["total"] == 0


async def test_a_file_that_someone_else_changed_is_refused(project, root):
    write(root, dict.fromkeys(["after", "between", "ours"], "0\n"))
    for name in ("after", "between", "ours"):
        await put(project, name, "1\n")
    write(root, {"after": "theirs", "between": "1\ntheirs"})
    await project.call("edit_file", {"path": "between", "old_string": "1", "new_string": "2"})
    done = kodine(root, "undo", "--json")
    assert (done.returncode, list(json.loads(done.stdout)["refused"])) == (1, ["after", "between"])
    contents = [(root / name).read_text() for name in ("after", "between", "ours")]
    assert contents == ["theirs", "2\ntheirs", "0\n"]


@needs_file_modes
async def test_a_commands_changes_are_undone_and_the_repository_is_untouched(project, root):
    write(root, {"clean": "c", "crlf.bat": "a\r\n", "dirty": "d", "sub/private": "p", "mode": "m"})
    write(root, {".gitattributes": "*.bat text eol=crlf", ".gitignore": "*.log"})
    (root / "sub/private").chmod(0o600)
    commit_all(root)
    write(root, {"dirty": "unstaged", "loose": "untracked", "app.env": "K=1"})
    before, repository = tree(root), tree(root / ".git")
    script = "for f in clean crlf.bat dirty loose app.*v; do echo s3cret >> $f; done"
    write(root.parent, {"script": f"{script}; rm sub/private; chmod +x mode; mkdir d; touch d/new"})
    configure({"permission": {"external_directory": "allow"}})
    await run(project, "sh ../script")
    listed = await project.call("list_changes", {"diff": True})
    diffs = {file["path"]: file["diff"] for file in listed.data["files"]}
    assert list(diffs) == [
        "app.env",
        "clean",
        "crlf.bat",
        "d/new",
        "dirty",
        "loose",
        "mode",
        "sub/private",
    ]
    assert diffs["app.env"] == "" and "+cs3cret" in diffs["clean"]
    assert kodine(root, "undo").returncode == 0
    assert (tree(root), tree(root / ".git")) == (before, repository)


async def test_a_file_that_stops_being_ignored_is_never_deleted(project, root):
    write(root, {".gitignore": "data\n", "data": "precious"})
    commit_all(root)
    await run(project, "echo other > .gitignore; echo more >> data")
    kodine(root, "undo")
    assert (root / "data").read_text().startswith("precious")


@needs_bash
async def test_a_cancelled_command_is_listed_without_another_clients_edit(project, root):
    write(root, {"a": ""})
    commit_all(root)
    async with api.open_project(root, agent="build") as other, anyio.create_task_group() as calls:
        calls.start_soon(run, project, "echo $$ > pid; sleep 99")
        await anyio.to_thread.run_sync(pid_in, root / "pid")
        await put(other, "theirs", "x")
        calls.cancel_scope.cancel()
    assert (await project.call("list_changes")).text == "pid  +1 -0 (added)"


def test_a_killed_run_has_its_list(programs, root, stage):
    waits = {"command": "hold ../pid"}
    stage.plays([("write_file", {"path": "a", "content": "x"}), ("run_command", waits)])
    with subprocess.Popen([KODINE, "run", "--yes", "Make a"], cwd=root) as process:
        pid_in(root.parent / "pid")
        kill(process)
    write(root, {"go": ""})
    shown = kodine(root, "changes").stdout
    assert "Make a\n  a  +1 -0 (added)" in shown and "when Kodine was killed" in shown
    assert kodine(root, "undo").returncode == 0 and not (root / "a").exists()
    assert kodine(root, "undo").returncode == 1


async def test_only_the_latest_runs_are_kept(root):
    configure({"changes": {"keep_runs": 2}})
    for name in "abc":
        async with api.open_project(root, agent="build") as project:
            await put(project, name, "")
    refusal = kodine(root, "undo", "1").stderr
    assert "run 1 had changed was dropped" in refusal and "The runs are: 3, 2" in refusal
    assert kodine(root, "undo", "2").returncode == 0
    assert sorted(path.name for path in root.iterdir()) == ["a", "c"]


def test_an_editors_turn_ends_with_the_list_and_can_be_undone(root, stage):
    stage.plays([("write_file", {"path": "a", "content": "x\n"})], "Done.")
    with Acp(root) as editor:
        editor.new()
        editor.prompt("Go")
        assert editor.text().endswith("\n- `a  +1 -0 (added)`")
        editor.prompt("Only talk")
        editor.prompt("/changes")
        assert "+x" in editor.text()
        editor.prompt("/undo")
        assert not (root / "a").exists()
        stage.configure(changes={"show": False})
        stage.plays([("write_file", {"path": "a", "content": "y\n"})], "Quiet.")
        editor.prompt("Again")
        assert editor.text().endswith("Quiet.")
    assert "I undid" in str(stage.turns[-1]) and last_of(stage.turns[-1]).startswith("Created")


@needs_symlinks
async def test_undo_never_deletes_the_only_copy_of_a_file(project, root):
    write(root, {".gitignore": "*.db", "notes.db": "precious", "target": "1", "src/a": "a"})
    (root / "link").symlink_to("target")
    commit_all(root)
    os.utime(root / "notes.db", (1, 1))
    await run(project, "mv notes.db notes.bak; sed -i s/1/2/ link; git mv src lib; echo new > made")
    report = kodine(root, "undo").stdout
    assert [(root / name).read_text() for name in ("notes.bak", "link")] == ["precious", "2"]
    assert (root / "src/a").exists() and not (root / "lib").exists()
    assert "Removed made" in report
    (kept,) = project_data(root).glob("undone/*/made")
    assert kept.read_text() == "new\n"


@needs_bash
async def test_a_change_during_two_clients_commands_is_the_users_to_undo(project, root):
    write(root, {"a": ""})
    commit_all(root)
    async with api.open_project(root, agent="build") as other, anyio.create_task_group() as calls:
        # The empty folder, which is not recorded, tells that the second command has begun.
        write_once_begun = "until [ -e begun ]; do sleep 0.05; done; echo 1 > theirs"
        calls.start_soon(run, other, f"{write_once_begun}; until [ -e go ]; do sleep 0.05; done")
        ran = await run(project, "mkdir begun; until [ -s theirs ]; do sleep 0.05; done")
        undone = await project.call("undo_changes")
        for result in (ran, undone, await project.call("list_changes")):
            assert "theirs are in the shared run 1" in result.text
        assert undone.is_error
        write(root, {"go": ""})
    assert "several clients" in kodine(root, "changes", "--list").stdout
    assert "theirs  +1" in kodine(root, "changes", "1").stdout


async def test_a_file_outside_the_project_is_restored_and_its_copy_is_kept(project, root):
    configure({"permission": {"external_directory": "allow"}})
    write(root.parent, {"outside": "old"})
    await put(project, "../outside", "new")
    assert not (await project.call("undo_changes")).is_error
    (copy,) = project_data(root).glob("undone/**/outside")
    assert ((root.parent / "outside").read_text(), copy.read_text()) == ("old", "new")


async def test_a_refused_step_does_not_block_earlier_ones(project, root):
    write(root, {"a": "0", "b": "0"})
    await put(project, "a", "1")
    await put(project, "b", "1")
    write(root, {"b": "the user's"})
    refused = await project.call("undo_changes")
    assert refused.data["refused"] == ["b"] and "Call again" in refused.text
    assert (await project.call("undo_changes")).text == "Restored a"
    write(root, {"b": "1"})
    assert (await project.call("undo_changes")).text == "Restored b"


def test_a_refused_run_does_not_block_the_callers_earlier_one(root):
    for name in "ab":
        call(root, "write_file", f"path={name}", "content=")
    write(root, {"b": "the user's"})
    assert "Left b" in call(root, "undo_changes")
    assert "Removed a" in call(root, "undo_changes")


@pytest.mark.parametrize("by_tool", [True, False])
async def test_a_file_and_a_folder_that_swapped_take_one_undo(project, root, by_tool):
    commit_all(root, {"cfg": "kept", "dir/deep/f": "too"})
    before = tree(root)
    await run(project, "rm -r cfg dir; mkdir -p cfg/sub cfg/none; echo 1 > cfg/sub/x; echo 2 > dir")
    if by_tool:
        assert not (await project.call("undo_changes")).is_error
    else:
        assert kodine(root, "undo").returncode == 0
    assert tree(root) == before


async def test_a_folder_with_someone_elses_file_stays_in_the_way(project, root):
    write(root, {"cfg": "kept"})
    await run(project, "rm cfg; mkdir cfg; echo 1 > cfg/x")
    write(root, {"cfg/theirs": ""})
    undone = await project.call("undo_changes")
    assert undone.data["refused"] == ["cfg"] and "in its way" in undone.text
    assert [path.name for path in (root / "cfg").iterdir()] == ["theirs"]


async def test_a_changed_ignore_file_does_not_taint_new_files(project, root):
    commit_all(root, {".gitignore": "*.log\n"})
    write(root, {"dist": "was not ignored"})
    before = tree(root)
    await run(project, "echo dist >> .gitignore; echo x >> dist; mkdir app; echo 1 > app/main.js")
    assert not (await project.call("undo_changes")).is_error
    assert tree(root) == before


@needs_bash
async def test_an_edit_by_another_client_during_a_command_is_not_undone_with_it(project, root):
    commit_all(root, {"a": "0\n"})
    line = "echo $$ > pid; until grep -q theirs a; do sleep 0.02; done; echo ours >> a"
    async with api.open_project(root, agent="build") as other, anyio.create_task_group() as calls:
        calls.start_soon(run, project, line)
        await anyio.to_thread.run_sync(pid_in, root / "pid")
        await put(other, "a", "theirs\n")
    assert (await project.call("undo_changes")).data["refused"] == ["a"]
    assert (root / "a").read_text() == "theirs\nours\n"


async def test_a_page_of_the_list_reads_only_its_own_earlier_contents(project, root):
    write(root, {name: f"old {name}\n" for name in "abc"})
    await run(project, "; ".join(f"echo new {name} > {name}" for name in "abc"))
    # Reading this content would fail, so the pages without it show that they do not.
    with closing(sqlite3.connect(project_data(root) / "changes.db")) as db, db:
        digest = hashlib.sha256(b"old a\n").hexdigest()
        db.execute("UPDATE contents SET compressed = x'00' WHERE digest = ?", [digest])
    page = await project.call("list_changes", {"offset": 1, "limit": 1})
    assert page.text == "b  +1 -1\n[2-2 of 3; 1 more from offset=2]"
