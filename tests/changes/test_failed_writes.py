"""A file size limit stands in for a disk that fills."""

import json
import subprocess

from kodine.workspace.storage import project_data
from support.command import KODINE, configure, kodine, write
from support.systems import needs_program

pytestmark = needs_program("prlimit")
LIMIT = 300_000


def with_little_room(root, *arguments):
    command = ["prlimit", f"--fsize={LIMIT}", KODINE, *arguments]
    return subprocess.run(command, cwd=root, capture_output=True, text=True)


def test_a_file_that_could_not_be_put_back_can_be_undone_later(root):
    old = {"a": "a" * 2 * LIMIT, "b": "1\n" + "b" * 2 * LIMIT}
    write(root, old)
    patch = "*** Delete File: a\n*** Add File: a\n+short\n*** Update File: b\n@@\n-1\n+2\n"
    failed = with_little_room(
        root, "call", "apply_patch", f"patch=*** Begin Patch\n{patch}*** End Patch", "--yes"
    )
    assert "could not be put back" in failed.stderr and (root / "a").read_text() == "short\n"
    assert kodine(root, "undo").returncode == 0
    assert {path.name: path.read_text() for path in root.iterdir()} == old


def test_failed_writes_do_not_push_out_the_runs_before_them(root):
    configure({"changes": {"keep_runs": 2}})
    write(root, {"big": "1" + "b" * 2 * LIMIT})
    kodine(root, "call", "write_file", "path=new", "content=", "--yes")
    edit = ("call", "edit_file", "path=big", "old_string=1", "new_string=2", "--yes")
    assert all("unchanged" in with_little_room(root, *edit).stderr for _ in range(2))
    assert "Removed new" in kodine(root, "undo").stdout


def test_an_undo_with_no_room_for_its_copies_changes_nothing(root):
    write(root, {"big": "1" + "b" * 2 * LIMIT})
    kodine(root, "call", "edit_file", "path=big", "old_string=1", "new_string=2", "--yes")
    assert "Free some space" in with_little_room(root, "undo").stderr
    assert (root / "big").read_text()[0] == "2"


def test_the_log_keeps_no_half_line(root):
    write(project_data(root), {"activity.jsonl": json.dumps("a" * (LIMIT - 20)) + "\n"})
    assert "not logged" in with_little_room(root, "call", "list_files").stderr
    assert (project_data(root) / "activity.jsonl").read_text().endswith('a"\n')
