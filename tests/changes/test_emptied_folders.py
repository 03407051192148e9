import pytest

from support.changes import put, tree
from support.command import configure, write

pytestmark = pytest.mark.anyio


def patch(project, *lines):
    text = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
    return project.call("apply_patch", {"patch": text})


async def test_a_move_removes_the_folders_that_it_empties_and_undo_restores_them(project, root):
    write(root, {"src/old/pkg/a.py": "a = 1\n", "src/keep.py": ""})
    before = tree(root)
    await patch(project, "*** Update File: src/old/pkg/a.py", "*** Move to: new/pkg/a.py")
    assert set(tree(root)) == {"src", "src/keep.py", "new", "new/pkg", "new/pkg/a.py"}
    await project.call("undo_changes")
    assert tree(root) == before


async def test_the_project_and_folders_outside_it_stay(project, root):
    configure({"permission": {"external_directory": "allow"}})
    write(root.parent, {"project/a": "", "outside/b": ""})
    assert not (
        await patch(project, "*** Delete File: a", "*** Delete File: ../outside/b")
    ).is_error
    assert tree(root) == tree(root.parent / "outside") == {}
    assert root.is_dir() and (root.parent / "outside").is_dir()


async def test_undoing_creations_in_any_order_leaves_no_folder(project, root):
    write(root, {"keep": ""})
    for name in ("a/b/first", "a/b/second"):
        await put(project, name, "text")
    for name in ("a/b/first", "a/b/second"):
        assert not (await project.call("undo_changes", {"files": [name]})).is_error
    assert set(tree(root)) == {"keep"}


async def test_an_undo_keeps_a_folder_that_was_empty_before(project, root):
    (root / "empty").mkdir()
    names = ["empty/first", "empty/second"]
    for name in names:
        await put(project, name, "text")
    assert not (await project.call("undo_changes", {"files": names})).is_error
    assert set(tree(root)) == {"empty"}


async def test_a_change_that_fails_leaves_no_new_folder(project, root):
    result = await patch(project, "*** Add File: new/a", "+a", "*** Add File: new/a/b", "+b")
    assert result.is_error
    assert tree(root) == {}


async def test_stale_bytecode_does_not_keep_a_package_importable(project, root):
    gone = ["old/pkg/a.py", "kept/a.py"]
    caches = ["old/pkg/__pycache__/a.cpython-311.pyc", "kept/__pycache__/notes.txt"]
    write(root, dict.fromkeys([*gone, *caches], ""))
    await patch(project, *(f"*** Delete File: {name}" for name in gone))
    assert set(tree(root)) == {"kept", "kept/__pycache__", "kept/__pycache__/notes.txt"}


async def test_the_folder_that_the_process_runs_in_stays(project, root, monkeypatch):
    write(root, {"here/below/a": ""})
    monkeypatch.chdir(root / "here")
    await patch(project, "*** Delete File: here/below/a")
    assert set(tree(root)) == {"here"}
