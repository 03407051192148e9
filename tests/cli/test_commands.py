import json
import os
import subprocess

import pytest

from kodine.config.options import ConfigOptions
from kodine.events import Origin
from kodine.host import open_host
from kodine.permissions.keys import TOOLS_BY_KEY
from kodine.tools.user import Nobody
from support.command import KODINE, configure, kodine, write
from support.systems import needs_pty


@pytest.mark.parametrize(
    ("arguments", "code", "says"),
    [
        (("read_file", "path=a=b"), 0, "1\t\\x1b[2Jtext"),
        (("read_file", "path=gone"), 1, "does not exist"),
        (("read_file", "gone"), 2, "name=value"),
        (("read_file", "path=a=b", "limit=-1"), 2, "`limit`"),
        (("reed_file",), 2, "Did you mean read_file"),
        (("write_file", "path=f", "content=x"), 1, "--yes"),
        (("write_file", "path=f", "content=x", "--yes"), 0, "Created f"),
        (("write_file", "path=f", "content=x", "--yes", "--agent", "explore"), 1, "Denied"),
        (("run_command", "command=exit 3", "--yes"), 1, "Exit code 3"),
        (("run_command", "command=touch f", "--yes"), 1, "blacklist"),
    ],
)
def test_call(root, arguments, code, says):
    write(root, {"a=b": "\x1b[2Jtext"})
    configure({"blacklist": {"patterns": ["touch"]}})
    done = kodine(root, "call", *arguments)
    assert (done.returncode, says in done.stdout + done.stderr) == (code, True), done
    assert (root / "f").exists() == (says == "Created f")


def test_arguments_and_output_keep_their_text(root):
    """On Windows, click would expand the pattern, and a pipe would get the local code page."""
    write(root, {"é😀.txt": "~ %PATH% 日本\n"})
    done = kodine(root, "call", "search_files", "pattern=.*PATH%", "file_pattern=*.txt")
    assert "é😀.txt" in done.stdout and "~ %PATH% 日本" in done.stdout
    kodine(root, "call", "write_file", "path=f", "content=$HOME %PATH%", "--yes")
    assert (root / "f").read_text() == "$HOME %PATH%"


def test_json_is_alone_on_stdout(root):
    configure({"theme": "dark"})
    write(root, {"a": ""})
    done = kodine(root.parent, "call", "list_files", "--json", "--root", "project")
    assert (json.loads(done.stdout)["files"], "theme" in done.stderr) == (["a"], True)
    assert "error" in json.loads(kodine(root, "call", "read_file", "path=b", "--json").stdout)


@needs_pty
def test_a_person_at_a_terminal_is_asked_and_can_take_a_grant_back(root):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"a\n")
    call = [KODINE, "call", "write_file", "path=f", "content=new"]
    subprocess.run(call, cwd=root, stdin=terminal, stderr=terminal, check=True, timeout=60)
    assert b"+new" in os.read(keyboard, 9999)
    os.close(keyboard)
    os.close(terminal)
    assert kodine(root, *call[1:]).returncode == 0
    assert "edit *" in kodine(root, "permissions", "grants").stdout
    kodine(root, "permissions", "grants", "--clear")
    assert kodine(root, *call[1:]).returncode == 1


def test_permissions_check_runs_nothing(root):
    path = configure({"permission": {"bash": {"*": "allow", "touch *": "deny"}}})
    done = kodine(root, "permissions", "check", "run_command", "command=env touch f", "--json")
    expected = {"action": "deny", "rule": '"bash": {"touch *": "deny"}', "source": path.as_posix()}
    assert (done.returncode, json.loads(done.stdout)) == (0, expected)


def test_a_broken_configuration_is_exit_2(root):
    write(root, {"kodine.json": "{"})
    done = kodine(root, "tools")
    assert (done.returncode, "kodine.json:1" in done.stderr) == (2, True)


def test_tools_shows_switches_and_descriptions(root):
    configure({"tools": {"edit_file": False}, "tool_descriptions": {"run_command": "House rule"}})
    shown = kodine(root, "tools").stdout
    assert "run_command  on  (custom description)\n    House rule\n" in shown
    assert 'edit_file  off: "tools": {"edit_file": false}' in shown
    assert "todowrite  on" in kodine(root, "tools", "--agent", "build").stdout


def test_agents_are_listed_and_shown(root):
    write(root, {".kodine/agents/art.md": "---\ndescription: Paints\ncolor: #ff6b6b\n---\nPaint."})
    listed = {a["name"]: a for a in json.loads(kodine(root, "agent", "list", "--json").stdout)}
    source = (root / ".kodine/agents/art.md").as_posix()
    assert list(listed["art"].values()) == ["art", "all", "Paints", False, source]
    assert [name for name, a in listed.items() if a["hidden"]] == ["compaction", "title", "summary"]
    assert listed["scout"]["source"] == "built-in"
    shown = kodine(root, "agent", "show", "art").stdout
    assert "color: #ff6b6b" in shown and shown.endswith("Paint.\n")


@pytest.mark.anyio
async def test_configuration_checks_know_every_tool(root):
    async with open_host(ConfigOptions(root)) as host:
        tools = host.tools(await host.context(Origin("test"), host.new_caller(), Nobody()))
    known = {(key, name) for key, names in TOOLS_BY_KEY.items() for name in (key, *names)}
    assert {(tool.key, name) for tool in tools for name in tool.names} <= known
