import pytest

from support.command import configure, write

pytestmark = pytest.mark.anyio

USE = "from lib import load\n"
FILES = {
    "lib.py": "def load(): ...\n",
    "app/main.py": USE,
    "app/test_main.py": USE,
    "apple/pie.py": USE,
    "docs/index.md": "",
}


@pytest.mark.parametrize(
    ("filters", "paths", "note"),
    [
        ({"path": ""}, ["app/main.py", "apple/pie.py", "app/test_main.py"], ""),
        ({"path": "."}, ["app/main.py", "apple/pie.py", "app/test_main.py"], ""),
        ({"path": "app/"}, ["app/main.py", "app/test_main.py"], "1 outside app"),
        ({"path": "apple/pie.py"}, ["apple/pie.py"], "2 outside apple/pie.py"),
        ({"tests": False}, ["app/main.py", "apple/pie.py"], "1 in test files"),
        ({"path": "app", "tests": False}, ["app/main.py"], "1 outside app, 1 in test files"),
        ({"path": "docs"}, [], "3 outside docs"),
    ],
)
async def test_filters_count_what_they_leave_out(root, project, filters, paths, note):
    write(root, FILES)
    result = await project.call("find_references", {"symbol": "load", **filters})
    assert [hit["path"] for hit in result.data["locations"]] == paths
    assert (result.data["total"], result.data.get("left_out", 0)) == (len(paths), 3 - len(paths))
    assert result.data["notes"] == ([f"Hits left out: {note}."] if note else [])
    assert paths or "in the files that were asked for" in result.text


async def test_a_path_that_can_hold_no_hits_is_an_error(root, project):
    write(root, FILES)
    for path in ("ap", ".."):
        assert (await project.call("find_references", {"symbol": "load", "path": path})).is_error


async def test_hits_in_protected_files_are_not_counted(root, project):
    write(root, FILES)
    configure({"permission": {"read": {"apple/*": "deny"}}})
    result = await project.call("find_references", {"symbol": "load", "path": "docs"})
    assert result.data["left_out"] == 2
