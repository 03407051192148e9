"""Path rules on a disk that ignores letter case."""

import os
import shutil
import subprocess
from contextlib import ExitStack

import anyio
import pytest

import kodine
from kodine.workspace.locks import PathLocks
from support import simple_shell
from support.changes import playable
from support.command import configure, write

pytestmark = pytest.mark.anyio
RULES = {
    "read": {"private/*": "deny", "Vault/*": "deny", "Ärger/*": "deny"},
    "edit": {"Makefile": "deny", "private/*": "deny", "dist/*": "deny"},
}
FILES = {"private/k": "hunter2", "vault/k": "hunter2", "Ärger/k": "hunter2", "Makefile": "all:"}


def run(*argv):
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def folder(root, tmp_path):
    """A real folder that ignores letter case: the usual one, or else a small exFAT disk."""
    if (tmp_path / root.name.upper()).exists():
        yield root
        return
    can_mount = os.geteuid() == 0 and all(map(os.path.exists, ("/dev/fuse", "/dev/loop-control")))
    if not (can_mount and shutil.which("mount.exfat-fuse") and shutil.which("mkfs.exfat")):
        pytest.skip("needs a disk that ignores case, or root with exfat-fuse and exfatprogs")
    image = tmp_path / "disk.img"
    image.write_bytes(bytes(4 << 20))
    run("mkfs.exfat", image)
    with ExitStack() as stack:
        device = run("losetup", "--find", "--show", image)
        stack.callback(run, "losetup", "--detach", device)
        run("mount.exfat-fuse", device, root)
        stack.callback(run, "umount", root)
        (root / "app").mkdir()
        yield root / "app"


async def test_a_deny_holds_under_every_spelling(folder):
    write(folder, FILES)
    configure({"permission": RULES})
    shouted = folder.with_name(folder.name.upper())
    async with kodine.open_project(folder, agent="build") as project:
        for tool, arguments in (
            ("read_file", {"path": "PRIVATE/k"}),
            ("read_file", {"path": f"{shouted}/Private/K"}),
            ("read_file", {"path": "vault/k"}),
            ("read_file", {"path": "äRGER/k"}),
            ("write_file", {"path": "makefile", "content": ""}),
            ("write_file", {"path": "PRIVATE/new/file", "content": ""}),
            ("write_file", {"path": "DIST/new", "content": ""}),
            ("run_command", {"command": "cat PRIVATE/k"}),
            ("run_command", {"command": "cd PRIVATE && cat K"}),
            ("run_command", {"command": f"grep -r hunter {shouted}"}),
            ("run_command", {"command": "echo > MAKEFILE"}),
        ):
            assert (await project.call(tool, arguments)).text.startswith("Denied"), arguments
        found = await project.call("search_files", {"pattern": "hunter", "path": str(shouted)})
    assert "hunter2" not in found.text and "protect" in found.text
    assert (folder / "Makefile").read_text() == "all:"


async def test_an_allow_holds_too_and_results_use_the_spelling_on_disk(folder):
    write(folder, {"src/Cart.py": "x = 1\n"})
    configure({"permission": {"edit": {"*": "deny", "src/*": "allow"}}})
    async with kodine.open_project(folder.with_name(folder.name.upper()), agent="build") as project:
        edit = {"path": "SRC/cart.py", "old_string": "1", "new_string": "2"}
        assert (await project.call("edit_file", edit)).text.startswith("Edited src/Cart.py")
        made = await project.call("write_file", {"path": "SRC/New.py", "content": ""})
        assert made.data["path"] == "src/New.py"
    assert sorted(os.listdir(folder / "src")) == ["Cart.py", "New.py"]


def renaming(old, new):
    return f"diff --git a/{old} b/{new}\nrename from {old}\nrename to {new}\n"


def spelled(folder):
    """Each file's text, by its path as the disk spells it."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


async def test_only_the_case_of_a_name_is_changed_and_changed_back(folder, tmp_path, monkeypatch):
    simple_shell.install(tmp_path / "simple-shell", monkeypatch)
    before = {"docs/a.txt": "x\n", "docs/b.txt": "y\n"}
    write(folder, before)
    patch = renaming("docs/a.txt", "docs/A.txt")
    anew = "*** Delete File: docs/a.txt\n*** Add File: docs/A.txt\n+z\n"
    in_renamed_folder = {"Docs/a.txt": "x\n", "Docs/b.txt": "y\n"}
    cases = [
        ("apply_patch", {"patch": patch}, "x\n"),
        ("apply_patch", {"patch": f"{patch}@@ -1 +1 @@\n-x\n+z\n"}, "z\n"),
        ("apply_patch", {"patch": f"*** Begin Patch\n{anew}*** End Patch"}, "z\n"),
        ("move_file", {"path": "docs/a.txt", "new_path": "docs/A.txt"}, "x\n"),
        ("move_file", {"path": "docs", "new_path": "Docs"}, None),
        ("run_command", {"command": playable("mv docs between; mv between Docs")}, None),
    ]
    async with kodine.open_project(folder, agent="build") as project:
        for tool, arguments, text in cases:
            said = (await project.call(tool, arguments)).text
            after = {"docs/A.txt": text, "docs/b.txt": "y\n"} if text else in_renamed_folder
            assert spelled(folder) == after, said
            listed = (await project.call("list_changes", {})).text
            assert ("docs/A.txt" if text else "Docs/b.txt") in listed
            said = (await project.call("undo_changes", {})).text
            assert spelled(folder) == before and "Restored docs/a.txt" in said, said


async def test_the_index_follows_a_change_of_case(folder):
    write(folder, {"cart.py": "def total(): ...\n", "main.py": "from cart import total\n"})
    write(folder, {"Shop.java": "public class Shop {}\n"})
    async with kodine.open_project(folder, agent="build") as project:
        await project.call("move_file", {"path": "cart.py", "new_path": "Cart.py"})
        assert (folder / "main.py").read_text() == "from Cart import total\n"
        found = (await project.call("find_definition", {"symbol": "total"})).text
        assert "Cart.py" in found and "cart.py" not in found, found
        said = (await project.call("rename_symbol", {"symbol": "Shop", "new_name": "SHOP"})).text
    assert spelled(folder).get("SHOP.java") == "public class SHOP {}\n", said


async def test_two_spellings_in_one_call_are_one_file(folder):
    write(folder, {"a.txt": "1\n2\n"})
    edits = [
        {"path": "a.txt", "old_string": "1", "new_string": "3"},
        {"path": "A.TXT", "old_string": "2", "new_string": "4"},
    ]
    add = "*** Begin Patch\n*** Add File: New.txt\n+1\n"
    async with kodine.open_project(folder, agent="build") as project:
        await project.call("edit_file", {"edits": edits})
        twice = f"{add}*** Add File: new.txt\n+2\n*** End Patch"
        assert "already exists" in (await project.call("apply_patch", {"patch": twice})).text
        updated = f"{add}*** Update File: NEW.txt\n@@\n-1\n+2\n*** End Patch"
        await project.call("apply_patch", {"patch": updated})
    assert spelled(folder) == {"a.txt": "3\n4\n", "New.txt": "2\n"}


async def test_two_spellings_of_a_new_file_have_one_lock(folder):
    write(folder, {"a.txt": ""})
    async with PathLocks().holding([folder / "New/a.txt"]):
        with anyio.move_on_after(0.05):
            async with PathLocks().holding([folder / "new/A.txt"]):
                pytest.fail("both hold the same file")


async def test_where_case_matters_another_spelling_is_another_file(root, project):
    write(root, {"private/k": "hunter2"})
    if (root / "PRIVATE").exists():
        pytest.skip("this disk ignores letter case")
    write(root, {"PRIVATE/k": "open"})
    configure({"permission": RULES})
    assert "open" in (await project.call("read_file", {"path": "PRIVATE/k"})).text
