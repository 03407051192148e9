"""What the hook answers before a client's own tool."""

import json

import pytest

from kodine.permissions.grants import Grant
from kodine.tools.catalog import TOOLS
from kodine.workspace.kept_grants import KeptGrants
from kodine.workspace.storage import data_home, project_data
from kodine_cli.hook import clients
from kodine_cli.hook.needs import COUNTERPARTS
from support.command import configure, git, write
from support.hook_events import SHELLS, before, command, envelope
from support.systems import HAS_SYMLINKS

RULES = {
    "bash": {"touch *": "deny", "git push *": "ask", "make *": "allow"},
    "read": {"private/*": "deny"},
    "edit": {"locked/*": "deny"},
    "list": {"private/*": "deny"},
    "glob": {"private/*": "deny"},
    "grep": {"docs/old/*": "deny"},
    "webfetch": {"https://blocked.example/*": "deny"},
    "websearch": {"*password*": "deny"},
}
ADD_LOCKED = envelope("*** Add File: locked/new.py", "+x")
CLAUDE, CODEX, GEMINI = SHELLS


def through_shell(patch, start=""):
    return {"command": f"{start}apply_patch <<'EOF'\n{patch}\nEOF"}


CASES = [
    (CLAUDE, "Bash", {"command": 'bash -c "touch x"'}, "deny"),
    (CLAUDE, "Bash", {"command": "git push origin"}, "ask"),
    (CLAUDE, "Bash", {"command": "make all"}, ""),
    (CLAUDE, "Bash", {"command": "ls ../.. > listing"}, ""),
    (CLAUDE, "Bash", {"command": "cat private/n.txt"}, "deny"),
    (CLAUDE, "Bash", {"command": "$PROGRAM x"}, "ask"),
    (CLAUDE, "Bash", {"command": "rm -rf build"}, "ask"),
    (CLAUDE, "PowerShell", {"command": "New-Item x"}, ""),
    (CLAUDE, "PowerShell", {"command": "gc private\\n.txt"}, "deny"),
    (CLAUDE, "PowerShell", {"command": "New-Item $x"}, "ask"),
    (CLAUDE, "Monitor", {"command": "touch x"}, "deny"),
    (CLAUDE, "Monitor", {"ws": {"url": "wss://blocked.example/a"}}, "deny"),
    (CLAUDE, "Read", {"file_path": "private/n.txt"}, "deny"),
    (CLAUDE, "Read", {"file_path": "link"}, "deny"),
    (CLAUDE, "Read", {"file_path": ".env"}, "ask"),
    (CLAUDE, "Read", {"file_path": "/usr/outside.txt"}, ""),
    (CLAUDE, "Write", {"file_path": "locked/a.py", "content": ""}, "deny"),
    (CLAUDE, "Write", {"file_path": "kodine.json", "content": ""}, "ask"),
    (CLAUDE, "Write", {"file_path": "src/new.py", "content": ""}, ""),
    (CLAUDE, "Edit", {"file_path": "private/n.txt"}, "deny"),
    (CLAUDE, "MultiEdit", {"file_path": "locked/a.py", "edits": []}, "deny"),
    (CLAUDE, "NotebookEdit", {"notebook_path": "locked/n.ipynb"}, "deny"),
    (CLAUDE, "Grep", {"pattern": "x"}, "deny"),
    (CLAUDE, "Grep", {"pattern": "x", "glob": "*.py,*.md"}, "deny"),
    (CLAUDE, "Grep", {"pattern": "x", "glob": "*.{py,js}"}, ""),
    (CLAUDE, "Grep", {"pattern": "x", "path": "src"}, ""),
    (CLAUDE, "Grep", {"pattern": "x", "path": "src", "glob": "*.env"}, "ask"),
    (CLAUDE, "Glob", {"pattern": "**/*.py"}, ""),
    (CLAUDE, "Glob", {"pattern": "private/*"}, "deny"),
    (CLAUDE, "LS", {"path": "private"}, "deny"),
    (CLAUDE, "WebFetch", {"url": "http://BLOCKED.example/a"}, "deny"),
    (CLAUDE, "WebFetch", {"url": "http://localhost:3000"}, "ask"),
    (CLAUDE, "WebFetch", {"url": "https://other.example"}, ""),
    (CLAUDE, "WebSearch", {"query": "our password"}, "deny"),
    (CLAUDE, "mcp__kodine__run_command", {"command": "touch x"}, ""),
    (CODEX, "Bash", {"command": 'bash -c "touch x"'}, "deny"),
    (CODEX, "Bash", {"command": "git push origin"}, "deny"),
    (CODEX, "Bash", {"command": "echo apply_patch"}, ""),
    (CODEX, "Bash", through_shell(ADD_LOCKED), "deny"),
    (CODEX, "Bash", through_shell(ADD_LOCKED, "cd src && "), ""),
    (CODEX, "Bash", through_shell(ADD_LOCKED, "true; cd src; "), "deny"),
    (CODEX, "Bash", {"command": "apply_patch < saved.patch"}, "deny"),
    (CODEX, "apply_patch", {"command": ADD_LOCKED}, "deny"),
    (CODEX, "apply_patch", {"command": envelope("*** Add File: src/b.py", "+x")}, ""),
    (CODEX, "view_image", {"path": "private/a.png"}, "deny"),
    (GEMINI, "run_shell_command", {"command": 'bash -c "touch x"'}, "deny"),
    (GEMINI, "run_shell_command", {"command": "git push"}, "deny"),
    (GEMINI, "run_shell_command", {"command": "cat n.txt", "dir_path": "private"}, "deny"),
    (GEMINI, "read_file", {"file_path": "src/a.py"}, ""),
    (GEMINI, "read_file", {"file_path": "@private/n.txt"}, "deny"),
    (GEMINI, "read_file", {"file_path": "priv%61te/n.txt"}, "deny"),
    (GEMINI, "read_many_files", {"include": ["src/a.py", "src/**/*.py"]}, ""),
    (GEMINI, "read_many_files", {"include": ["src/a.py", "**/*.txt"]}, "deny"),
    (GEMINI, "write_file", {"file_path": "locked/a.py"}, "deny"),
    (GEMINI, "replace", {"file_path": "n.txt", "old_string": "a"}, "deny"),
    (GEMINI, "replace", {"file_path": "n.txt", "old_string": ""}, ""),
    (GEMINI, "grep_search", {"pattern": "x", "include_pattern": "*.py"}, ""),
    (GEMINI, "grep_search", {"pattern": "x", "dir_path": "src", "no_ignore": True}, "deny"),
    (GEMINI, "glob", {"pattern": "*", "dir_path": "private"}, "deny"),
    (GEMINI, "list_directory", {"dir_path": "private"}, "deny"),
    (GEMINI, "web_fetch", {"prompt": "https://a.example and https://blocked.example/b"}, "deny"),
    (GEMINI, "google_web_search", {"query": "weather"}, ""),
    (GEMINI, "mcp_kodine_read_file", {"path": "private/n.txt"}, ""),
]


def test_each_tool_of_each_client(root):
    git(root, "init", "-q")
    files = ("private/n.txt", "src/a.py", "src/.env", "docs/old/a.md", ".env")
    write(root, {"kodine.json": {"permission": RULES}, ".gitignore": ".env"})
    write(root, dict.fromkeys(files, "x"))
    if HAS_SYMLINKS:
        (root / "link").symlink_to("private/n.txt")
    for client, tool, arguments, expected in CASES:
        if arguments == {"file_path": "link"} and not HAS_SYMLINKS:
            continue
        action, reason = before(client, root, tool, arguments)
        assert action == expected, (tool, arguments, reason)
        assert "could not judge" not in reason, (tool, arguments)


@pytest.mark.parametrize("client", [CODEX, GEMINI])
def test_on_windows_these_clients_run_powershell(root, monkeypatch, client):
    monkeypatch.setattr(clients, "_USUAL_SHELL", "powershell")
    write(root, {"kodine.json": {"permission": RULES}, "private/n.txt": "x"})
    assert command(root, "gc private\\n.txt", client=client) == "deny"
    assert command(root, "Get-Date", client=client) == ""


def test_each_counterpart_has_the_names_of_the_real_tool():
    tools = {tool.name: tool for tool in TOOLS}
    for key, names in COUNTERPARTS.values():
        tool = tools[names[0]]
        assert (names, key in (tool.key, *tool.other_keys)) == (tool.names, True)


@pytest.mark.parametrize(
    "lines",
    [
        ("*** Update File: a.py", "*** Move to: locked/a.py"),
        ("*** Delete File: locked/a.py",),
        ("*** Update File: a.py", " *** End Patch", "+x", "*** Delete File: locked/a.py"),
        ("*** Add File: b.py", "+x", "  *** Delete File: locked/a.py"),
    ],
)
def test_every_file_of_a_patch_is_judged(root, lines):
    write(root, {"kodine.json": {"permission": RULES}})
    patch = envelope(*lines)
    for tool, arguments in [("apply_patch", {"command": patch}), ("Bash", through_shell(patch))]:
        action, reason = before(CODEX, root, tool, arguments)
        assert (action, '"locked/*": "deny"' in reason) == ("deny", True)


def test_a_reason_names_the_rule_and_the_next_step(root):
    write(root, {"kodine.json": {"permission": RULES}, "private/n.txt": "x"})
    _, reason = before(CLAUDE, root, "Bash", {"command": "touch x"})
    assert f'"bash": {{"touch *": "deny"}} ({root / "kodine.json"})' in reason
    _, reason = before(CODEX, root, "Bash", {"command": "git push"})
    assert "needs the user's approval" in reason
    assert "git push *" in reason
    assert "search_files" in before(CLAUDE, root, "Grep", {"pattern": "x"})[1]


def test_claude_codes_search_already_leaves_out_what_its_own_settings_deny(root):
    denies = {"permissions": {"deny": ["Read(./private/**)", "Bash(touch *)"]}}
    write(root, {".claude/settings.json": denies, "private/n.txt": "x"})
    assert before(CLAUDE, root, "Grep", {"pattern": "x"})[0] == ""
    assert before(GEMINI, root, "grep_search", {"pattern": "x"})[0] == "deny"
    assert command(root, "bash -c 'touch x'") == "deny"


def test_with_no_rules_only_guards_and_the_blacklist_speak(root):
    for client in SHELLS:
        assert command(root, "$PROGRAM > /usr/$NAME; touch x", client=client) == ""
    assert command(root, "cat .env") == "ask"
    assert command(root, f"echo > {data_home().as_posix()}/hook/entry.json") == "ask"
    configure({"blacklist": {"action": "block"}})
    assert command(root, "git reset --hard") == "deny"


def test_a_users_ask_is_not_hidden_behind_the_default_one(root):
    configure({"permission": {"bash": {"git push *": "ask"}}})
    assert command(root, "git -C sub push") == "ask"


def test_a_line_that_only_reads_can_pass_a_blanket_ask(root):
    configure({"permission": {"bash": "ask"}, "shell": {"allow_read_only": True}})
    assert (command(root, "ls | wc -l"), command(root, "touch x")) == ("", "ask")


def test_a_search_under_a_blanket_deny(root):
    configure({"permission": {"read": {"*": "deny", "*.md": "allow"}}})
    write(root, {"a.md": "x", "b.txt": "x"})
    assert before(CLAUDE, root, "Grep", {"pattern": "x"})[0] == "deny"
    assert before(CLAUDE, root, "Grep", {"pattern": "x", "glob": "*.md"})[0] == ""


def test_a_switch_turns_off_only_kodines_tool(root):
    configure({"tools": {"read_file": False, "run_*": False}})
    assert before(CLAUDE, root, "Read", {"file_path": "a.py"})[0] == command(root, "ls") == ""
    configure({"tools": {"bash": False}})
    assert command(root, "ls") == "deny"


def test_an_untrusted_project_cannot_lift_a_rule(root):
    configure({"permission": {"bash": {"touch *": "deny"}}})
    write(root, {"kodine.json": {"permission": {"bash": "allow"}}})
    assert (command(root, "touch x"), command(root, "touch x", "--trust")) == ("deny", "")


def test_flags_choose_the_rules(root, home):
    write(home, {"extra.json": {"permission": RULES}, "other/kodine.json": {"permission": RULES}})
    assert command(root, "touch x") == ""
    assert command(root, "touch x", "--config", str(home / "extra.json")) == "deny"
    assert command(root, "touch x", f"--root={home}/other") == "deny"
    assert command(root, "touch x", "--agent", "plan") == "ask"
    assert command(root, "ls", "--agent", "explore") == "deny"


def test_a_kept_approval_counts_from_any_subfolder(root, monkeypatch):
    git(root, "init", "-q")
    write(root, {"kodine.json": {"permission": RULES}, "src/a.py": ""})
    question = f'"bash": {{"git push *": "ask"}} in {root / "kodine.json"}'
    KeptGrants(root).add([Grant("bash", "git push *", True, question)])
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(root))
    assert command(root, "git push") == command(root / "src", "git push") == ""


@pytest.mark.parametrize("client", [CLAUDE, CODEX])
def test_changing_folder_sheds_no_rule(root, tmp_path, monkeypatch, client):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(root))
    configure({"permission": {"read": {"keys/*": "deny"}}})
    own = {"permission": {"bash": {"mkdir *": "deny"}}}
    write(root, {"kodine.json": {"permission": RULES}, "sub/kodine.json": own, "keys/a": ""})
    write(tmp_path, {"elsewhere/kodine.json": own})
    for folder in (root / "sub", tmp_path / "elsewhere"):
        for line in ("touch x", "mkdir x", f"cat {root.as_posix()}/keys/a"):
            assert command(folder, line, client=client) == "deny", (folder, line)
        assert command(folder, "ls", client=client) == ""
    assert command(root / "deleted", "touch x", client=client) == "deny"
    assert command(root / "deleted", "cd ..", client=client) == ""


def test_objections_are_logged_without_keys(root):
    provider = {"own": {"options": {"baseURL": "https://a.example", "apiKey": "key-12345678"}}}
    configure({"permission": RULES, "provider": provider})
    for line in ("ls", "touch key-12345678", "git push"):
        command(root, line)
    lines = (project_data(root) / "activity.jsonl").read_text().splitlines()
    assert [(entry["decision"], entry["arguments"]) for entry in map(json.loads, lines)] == [
        ("deny", 'command="touch [redacted]"'),
        ("asked", 'command="git push"'),
    ]
