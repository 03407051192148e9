"""What a killed writer leaves. benchmarks/crashes.py kills real calls at random moments."""

import subprocess
import sys

import pytest

from kodine import open_project
from kodine.workspace.recovery import noting

pytestmark = pytest.mark.anyio
# The writer ends, with no chance to tidy up, just before its draft would replace the file.
WRITER = """
import os, pathlib, sys
from kodine.workspace.atomic import write_atomically
is_draft = lambda path: ".kodine-" in str(path)
sys.addaudithook(lambda event, paths: event == "os.rename" and is_draft(paths[0]) and os._exit(9))
write_atomically(pathlib.Path(sys.argv[1]), b"new" * 3000)
"""


async def test_the_next_write_removes_a_killed_writers_draft(project, root):
    (root / "a").write_text("old")
    assert subprocess.run([sys.executable, "-c", WRITER, root / "a"]).returncode == 9
    assert len(list(root.iterdir())) == 2
    await project.call("write_file", {"path": "b", "content": ""})
    assert {path.name: path.read_text() for path in root.iterdir()} == {"a": "old", "b": ""}


@pytest.mark.parametrize(
    ("new", "left", "expected"),
    [
        ("123456", "abcd5", "abcd"),
        ("123456", "12cd56", "abcd"),
        ("12", "12cd", "abcd"),
        ("123456", "123456", "123456"),
        ("123456", "12cd56, and my own edit", "12cd56, and my own edit"),
        ("123456", "ab", "ab"),
    ],
)
async def test_the_next_start_mends_a_rewrite_that_stopped_halfway(root, new, left, expected):
    (root / "a").write_text(left)
    killed = (
        "import os, pathlib; from kodine.workspace.recovery import noting\n"
        f"with noting(pathlib.Path('a').resolve(), (b'abcd', b'{new}')): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", killed], cwd=root, check=True)
    async with open_project(root):
        assert (root / "a").read_text() == expected


async def test_a_living_writers_draft_is_left_alone(root):
    (root / "draft").touch()
    with noting(root / "draft"):
        async with open_project(root):
            assert (root / "draft").exists()
