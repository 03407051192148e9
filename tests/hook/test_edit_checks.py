"""What the hook tells the model after a client's own edit."""

import os

import pytest

from kodine.workspace.storage import cache_home
from support.command import configure, git, write
from support.hook_events import after, before, envelope
from support.systems import HAS_FILE_MODES

OLD, NEW = "def total(a):\n    return a\n", "def amount(a):\n    return a\n"
BROKE = "Kodine's check of this edit:\n`total` is gone but still used at use.py:1, use.py:2."
REPLACEMENT = {"file_path": "lib.py", "old_string": "def total(", "new_string": "def amount("}
PATCH = envelope("*** Update File: lib.py", "@@", "-def total(a):", "+def amount(a):")


@pytest.fixture(autouse=True)
def application(root):
    write(root, {"lib.py": OLD, "use.py": "from lib import total\ntotal(1)\n"})


def snapshots():
    return list((cache_home() / "before-edit").glob("*"))


@pytest.mark.parametrize(
    ("client", "tool", "arguments"),
    [
        ("claude-code", "Write", {"file_path": "lib.py", "content": NEW}),
        ("codex", "apply_patch", {"command": PATCH}),
        ("codex", "Bash", {"command": f"apply_patch <<'EOF'\n{PATCH}\nEOF"}),
    ],
)
def test_the_old_text_is_kept_from_the_event_before(root, client, tool, arguments):
    before(client, root, tool, arguments)
    [snapshot] = snapshots()
    assert snapshot.stat().st_mode & 0o777 == 0o600 or not HAS_FILE_MODES
    write(root, {"lib.py": NEW})
    assert (after(client, root, tool, arguments, "Success."), snapshots()) == (BROKE, [])


@pytest.mark.parametrize(
    ("client", "tool", "arguments", "response"),
    [
        ("claude-code", "Write", {"file_path": "lib.py"}, {"type": "update", "originalFile": OLD}),
        ("claude-code", "Edit", REPLACEMENT, {"originalFile": None}),
        ("codex", "apply_patch", {"command": PATCH}, "Success."),
        ("codex", "Bash", {"command": f"apply_patch <<'EOF'\n{PATCH}\nEOF"}, "Success."),
        ("gemini", "replace", {"file_path": "lib.py", "old_string": OLD, "new_string": NEW}, {}),
        ("gemini", "replace", {"file_path": "lib.py"}, {"returnDisplay": {"originalContent": OLD}}),
    ],
)
def test_the_old_text_is_taken_from_the_event(root, client, tool, arguments, response):
    write(root, {"lib.py": NEW.replace("\n", "\r\n")})
    assert after(client, root, tool, arguments, response) == BROKE


def test_the_last_commit_stands_in_for_an_unknown_old_text(root):
    git(root, "init")
    git(root, "add", ".")
    git(root, "commit", "-m", "Start")
    unknown = "[The text of lib.py before the edit is not known, so"
    compared = f"{BROKE}\n{unknown} it was compared with the last commit.]"
    write(root, {"lib.py": NEW})
    assert after("claude-code", root, "Write", {"file_path": "lib.py"}, {}) == compared

    (root / "lib.py").write_text("")
    removal = {"file_path": "lib.py", "old_string": OLD, "new_string": ""}
    assert after("claude-code", root, "Edit", removal, {}) == BROKE

    (root / "lib.py").unlink()
    deletion = {"command": envelope("*** Delete File: lib.py")}
    assert "use.py:1" in after("codex", root, "apply_patch", deletion, "Success.")


def test_a_file_with_no_known_old_text_is_checked_as_a_new_one(root):
    write(root, {"lib.py": "def amount(:\n"})
    told = after("gemini", root, "write_file", {"file_path": "lib.py"}, {})
    assert "syntax error at lib.py:1" in told
    assert "uses of the names that it lost were not looked for" in told


def test_only_new_mistakes_are_told(root):
    write(root, {"lib.py": f"# A remark.\n{OLD}missing()\n", "new.json": "{,}"})
    response = {"originalFile": f"{OLD}missing()\n"}
    assert after("claude-code", root, "Edit", {"file_path": "lib.py"}, response) == ""
    told = after("claude-code", root, "Write", {"file_path": "new.json"}, {"type": "create"})
    assert "New syntax error at new.json:1" in told


def test_a_failed_edit_and_a_plain_command_get_no_note(root):
    assert after("gemini", root, "replace", REPLACEMENT, {"error": {"message": "No match."}}) == ""
    assert after("codex", root, "Bash", {"command": "ls"}, "lib.py") == ""


def test_it_says_what_it_did_not_check(root):
    configure({"permission": {"read": {"private/*": "deny"}}})
    write(root, {"private/a.py": OLD, "large.py": "#" * (3 << 20)})
    for name in ("private/a.py", "large.py"):
        assert before("claude-code", root, "Write", {"file_path": name})[0] == ""
    assert snapshots() == []
    causes = {"private/a.py": "rules protect it", "large.py": "over 2 MB"}
    for name, cause in causes.items():
        told = after("claude-code", root, "Write", {"file_path": name}, {})
        assert f"[Not checked: {name} (" in told
        assert cause in told
    configure("{")
    assert "could not check this edit" in after("claude-code", root, "Edit", REPLACEMENT, {})


def test_the_snapshot_of_an_edit_that_never_ran_is_cleared_away(root):
    before("claude-code", root, "Edit", REPLACEMENT)
    [left] = snapshots()
    os.utime(left, (0, 0))
    before("claude-code", root, "Write", {"file_path": "use.py"})
    assert (len(snapshots()), left.exists()) == (1, False)
