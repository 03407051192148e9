"""Path rules on a disk that ignores letter case."""

import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

import kodine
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


async def test_a_patch_that_changes_only_the_case_of_a_name_is_refused(folder):
    write(folder, {"a.txt": "x\n"})
    move = "diff --git a/a.txt b/A.txt\nsimilarity index 100%\nrename from a.txt\nrename to A.txt\n"
    async with kodine.open_project(folder, agent="build") as project:
        result = await project.call("apply_patch", {"patch": move})
    assert result.is_error and "letter case" in result.text
    assert os.listdir(folder) == ["a.txt"]


async def test_where_case_matters_another_spelling_is_another_file(root, project):
    write(root, {"private/k": "hunter2"})
    if (root / "PRIVATE").exists():
        pytest.skip("this disk ignores letter case")
    write(root, {"PRIVATE/k": "open"})
    configure({"permission": RULES})
    assert "open" in (await project.call("read_file", {"path": "PRIVATE/k"})).text
