"""What Windows adds to a write: programs that hold files, and metadata that POSIX lacks."""

import mmap
import os
import stat
import subprocess
import sys

import pytest

from kodine.workspace import activity
from kodine.workspace.storage import project_data
from kodine.workspace.system.long_paths import long_form
from kodine.workspace.system.sharing import when_released
from support.changes import listed, put, run, tree
from support.command import configure, write
from support.holder import held
from support.systems import needs_junctions, windows_only, wine_defect

pytestmark = [pytest.mark.anyio, windows_only("sharing modes, attributes and streams")]
IN_USE = "another program has it open"


def edit(project, path="f"):
    return project.call("edit_file", {"path": path, "old_string": "old", "new_string": "n"})


def patch(project, *lines):
    text = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
    return project.call("apply_patch", {"patch": text})


@pytest.mark.parametrize("sharing", ["rw", "rwd"])
async def test_a_file_whose_holder_allows_writing_is_edited_and_restored(project, root, sharing):
    write(root, {"f": "old\r\n\x1a\n"})
    before = tree(root)
    with held(root / "f", sharing):
        assert not (await edit(project)).is_error
        assert {path.name: path.read_bytes() for path in root.iterdir()} == {"f": b"n\r\n\x1a\n"}
        assert not (await project.call("undo_changes")).is_error
    assert tree(root) == before


@pytest.mark.parametrize("sharing", ["", "r", "w"])
async def test_any_other_holder_is_named_as_the_cause(project, root, sharing):
    write(root, {"f": "old"})
    before = tree(root)
    with held(root / "f", sharing):
        result = await edit(project)
    assert result.is_error and IN_USE in result.text
    assert tree(root) == before and await listed(project) == []


def test_a_holder_that_lets_go_is_waited_for(root):
    write(root, {"f": "old"})
    tries = []
    with held(root / "f", "") as release:

        def read():
            tries.append(len(tries))
            if len(tries) == 4:
                release()
            return (root / "f").read_text()

        assert when_released(root / "f", read, patience=600) == "old"


@pytest.mark.parametrize(
    "last",
    [
        ["*** Delete File: f"],
        ["*** Update File: f", "*** Move to: moved/f"],
        ["*** Update File: f", "*** Move to: F"],
    ],
)
async def test_a_held_file_takes_back_the_rest_of_a_patch(project, root, last):
    write(root, {"f": "old\n", "a": "1\n", "gone": "2\n"})
    before = tree(root)
    others = [
        "*** Update File: a",
        "-1",
        "+3",
        "*** Delete File: gone",
        "*** Add File: new/b",
        "+4",
    ]
    with held(root / "f", "rw"):
        result = await patch(project, *others, *last)
    assert IN_USE in result.text and "put back" not in result.text
    assert tree(root) == before


async def test_an_undo_that_a_holder_stops_changes_nothing_and_can_be_repeated(project, root):
    write(root, {"a": "1\n", "f": "2\n"})
    before = tree(root)
    await patch(project, "*** Update File: a", "-1", "+3", "*** Update File: f", "-2", "+4")
    after = tree(root)
    with held(root / "f", "r"):
        assert IN_USE in (await project.call("undo_changes")).text
    assert tree(root) == after
    await project.call("undo_changes")
    assert tree(root) == before


async def test_a_mapped_file_is_whole_whether_or_not_it_can_shrink(project, root):
    write(root, {"f": "old text"})
    with (root / "f").open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ):
        result = await edit(project)
    assert (root / "f").read_text() == ("old text" if result.is_error else "n text")
    assert os.listdir(root) == ["f"]


async def test_a_hidden_file_is_replaced_and_stays_hidden(project, root):
    import ctypes

    write(root, {"f": "old"})
    ctypes.windll.kernel32.SetFileAttributesW(str(root / "f"), stat.FILE_ATTRIBUTE_HIDDEN)
    before = (root / "f").stat()
    await edit(project)
    after = (root / "f").stat()
    assert after.st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN
    assert after.st_ino != before.st_ino and (root / "f").read_text() == "n"


async def test_a_read_only_file_is_not_edited_but_can_be_moved_and_moved_back(project, root):
    write(root, {"f": "old"})
    (root / "f").chmod(stat.S_IREAD)
    before = tree(root)
    assert "read-only" in (await edit(project)).text
    await patch(project, "*** Update File: f", "*** Move to: g")
    assert tree(root) == {"g": before["f"]}
    await project.call("undo_changes")
    assert tree(root) == before


@wine_defect("it has no alternate streams, ACLs or creation times")
async def test_streams_the_acl_and_the_creation_time_are_kept(project, root):
    def acl():
        return subprocess.run(["icacls", root / "own"], capture_output=True, check=True).stdout

    write(root, {"plain": "old", "f": "old", "own": "old"})
    (root / "f:note").write_text("kept")
    subprocess.run(["icacls", root / "own", "/grant", "*S-1-1-0:R"], check=True)
    birth = "st_birthtime_ns" if sys.version_info >= (3, 12) else "st_ctime_ns"
    before = acl(), getattr((root / "plain").stat(), birth)
    for name in ("plain", "f", "own"):
        assert not (await edit(project, name)).is_error
    assert (acl(), getattr((root / "plain").stat(), birth)) == before
    assert (root / "f:note").read_text() == "kept"


async def test_a_path_just_within_the_limit_is_written_and_undone(project, root):
    folder = "d" * (240 - len(str(root)))
    assert not (await put(project, f"{folder}/f", "old")).is_error
    assert not (await edit(project, f"{folder}/f")).is_error
    assert not (await project.call("undo_changes")).is_error
    assert (root / folder / "f").read_text() == "old"


async def test_a_path_past_the_limit_is_read_or_else_the_limit_is_named(project, root):
    name = f"{'d' * 150}/{'f' * 150}"
    os.mkdir(long_form((root / name).parent))
    with open(long_form(root / name), "w") as stream:
        stream.write("text")
    said = (await project.call("read_file", {"path": name})).text
    assert said == "1\ttext" if (root / name).exists() else "LongPathsEnabled" in said


@needs_junctions
async def test_a_junction_is_a_link_to_the_journal_and_to_a_move(project, root):
    import _winapi

    configure({"permission": {"external_directory": "allow"}})
    write(root.parent, {"outside/f": "old", "project/d/a": ""})
    _winapi.CreateJunction(str(root.parent / "outside"), str(root / "d/link"))
    assert "link" in (await project.call("move_file", {"path": "d", "new_path": "e"})).text
    await run(project, "touch d/b; cp d/a ../outside/f")
    assert (root / "d/link/f").read_text() == "" and await listed(project) == ["d/b"]


async def test_a_full_log_is_rotated_once_no_reader_holds_it(project, root, caplog):
    write(project_data(root), {"activity.jsonl": " " * activity.MAX_LOG_BYTES + "\n"})
    with held(project_data(root) / "activity.jsonl", "rw"):
        await project.call("list_changes")
    await project.call("list_changes")
    lines = (project_data(root) / "activity.old.jsonl").read_bytes().split(b"\n")
    assert lines[1].endswith(b"}") and "not logged" not in caplog.text


async def test_a_patch_says_that_there_is_no_execute_bit(project, root):
    write(root, {"f": "old\n"})
    modes = "diff --git a/f b/f\nold mode 100644\nnew mode 100755\n"
    for text in (modes, f"{modes}@@ -1 +1 @@\n-old\n+new\n"):
        said = (await project.call("apply_patch", {"patch": text})).text
        assert "no execute bit" in said and "Mode of" not in said
    assert (root / "f").read_text() == "new\n"


async def test_globs_and_results_work_with_drive_letters_and_backslashes(project, root):
    write(root, {"src/deep/a.py": "f(1)\n", "b.py": "f(2)\n"})
    for glob in ("src\\**\\*.py", f"{root}\\src\\deep\\*", f"{str(root).lower()}/src/**"):
        assert (await project.call("list_files", {"pattern": glob})).text == "src/deep/a.py"
    for mode, pattern in (("literal", "f("), ("syntax", "f($A)")):
        arguments = {"pattern": pattern, "mode": mode, "path": str(root / "src")}
        assert (await project.call("search_files", arguments)).text == "src/deep/a.py:1:f(1)"
