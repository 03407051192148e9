"""The forms in which models write arguments and paths."""

import pytest

from support.changes import put, run, tree
from support.command import configure, write
from support.systems import needs_posix, needs_posix_names

pytestmark = pytest.mark.anyio
SOURCE = {"m.py": "def day():\n    pass\n\n\nday()\n"}


async def test_a_sibling_tools_form_and_unused_arguments_are_taken(project, root):
    write(root, SOURCE)
    for tool, given, meant in [
        ("read_file", {"file": "m.py"}, {"path": "m.py"}),
        ("read_file", {"file": "m.py", "path": "", "symbol": "", "column": 0}, {"path": "m.py"}),
        ("read_file", {"symbol": "day"}, {"path": "m.py", "symbol": "day"}),
        ("read_file", {"name": "day"}, {"path": "m.py", "symbol": "day"}),
        ("document_symbols", {"path": "m.py"}, {"file": "m.py"}),
        ("find_symbols", {"symbol": "day", "kind": ""}, {"name": "day"}),
        ("find_references", {"name": "day"}, {"symbol": "day"}),
        (
            "find_references",
            {"symbol": "day", "file": "", "line": 0, "column": "0"},
            {"symbol": "day"},
        ),
        ("find_definition", {"path": "m.py", "line": 5, "column": 0}, {"file": "m.py", "line": 5}),
        ("find_references", {"path": "m.py", "line": 1}, {"file": "m.py", "line": 1}),
        ("calculate_complexity", {"path": "m.py", "line": 0}, {"file": "m.py"}),
        ("search_files", {"pattern": "day", "mode": "", "limit": ""}, {"pattern": "day"}),
    ]:
        result = await project.call(tool, given)
        assert not result.is_error, (given, result.text)
        assert result.text == (await project.call(tool, meant)).text


async def test_two_spellings_that_differ_are_refused(project):
    result = await project.call("read_file", {"path": "a", "file": "b"})
    assert result.is_error and "one argument" in result.text


async def test_rules_judge_a_path_however_it_is_spelled(project, root):
    configure({"permission": {"read": {"priv/*": "deny"}, "edit": {"priv/*": "deny"}}})
    write(root, {"priv/a.py": "x = 1\n"})
    edit = {"old_string": "1", "new_string": ""}
    for path in ("priv/a.py", "priv\\a.py", (root / "priv/a.py").as_uri()):
        for tool, arguments in [
            ("read_file", {"file": path}),
            ("document_symbols", {"path": path}),
            ("write_file", {"file": path, "content": ""}),
            ("edit_file", {"edits": [{"file": path, **edit}]}),
            ("replace_in_files", {"file": path, "pattern": "1", "replacement": ""}),
        ]:
            assert (await project.call(tool, arguments)).text.startswith("Denied"), (tool, path)


async def test_urls_and_backslashes_lead_to_the_file_that_is_meant(project, root):
    await put(project, (root / "made é.md").as_uri(), "a")
    await put(project, "app\\new.ts", "b")
    patch = "*** Begin Patch\n*** Add File: .\\app\\sub\\c.ts\n+c\n*** End Patch"
    await project.call("apply_patch", {"patch": patch})
    assert set(tree(root)) == {"made é.md", "app", "app/new.ts", "app/sub", "app/sub/c.ts"}


@needs_posix_names
async def test_a_backslash_in_an_existing_name_stays_one(project, root):
    write(root, {"odd\\name": "literal"})
    assert (await project.call("read_file", {"path": "odd\\name"})).text == "1\tliteral"


@needs_posix("paths without drives")
async def test_a_path_of_another_system_is_refused(project, root):
    for path in ("C:\\app\\a.ts", "C:/a.ts", "https://host/a", "file://host/a", f"{root}/a\\b"):
        assert "not a path on this system" in (await put(project, path, "a")).text
    assert tree(root) == {}


@needs_posix_names
async def test_a_backslash_in_a_command_is_judged_as_the_shell_takes_it(project, root):
    configure({"permission": {"edit": {"*": "deny", "src/*": "allow"}}})
    assert (await run(project, "echo a > 'src\\a'")).text.startswith("Denied")
