"""Scripts stand for programs here, since the gate cannot see what a script will touch."""

import os
import shutil
import signal
import socket
import sys
from contextlib import suppress

import psutil
import pytest

from kodine import open_project
from kodine.workspace.sandbox import why_unusable
from support.command import configure, eventually, git, write
from support.mcp_client import Mcp
from support.systems import linux_only

pytestmark = [pytest.mark.anyio, linux_only("bubblewrap")]
needs_bubblewrap = pytest.mark.outside


@pytest.fixture
def script(project, root):
    configure({"sandbox": True})

    async def run(text, **more):
        write(root, {"script": f"#!/bin/sh\n{text}\n"})
        (root / "script").chmod(0o755)
        return await project.call("run_command", {"command": "./script", **more})

    return run


@pytest.mark.parametrize("tool", ["run_command", "background", "run_tests"])
@pytest.mark.parametrize("fault", ["missing", "failing", "planted"])
async def test_nothing_runs_unconfined(project, root, tmp_path, monkeypatch, tool, fault):
    configure({"sandbox": True, "tests": {"command": ": > ran"}})
    folder = root / "bin" if fault == "planted" else tmp_path / "bin"
    folder.mkdir()
    if fault != "missing":
        write(folder, {"bwrap": f"#!/bin/sh\necho no namespaces; exit {int(fault == 'failing')}"})
        (folder / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    if tool == "run_tests":
        result = await project.call(tool)
    else:
        arguments = {"command": ": > ran", "background": tool == "background"}
        result = await project.call("run_command", arguments)
        if result.data.get("running"):
            result = await project.call("job", {"id": result.data["job"]})
    reason = "no namespaces" if fault == "failing" else "Install the `bubblewrap` package"
    assert result.is_error and "Nothing was run" in result.text and reason in result.text
    assert not (root / "ran").exists()
    assert fault == "planted" or reason in await why_unusable()


@needs_bubblewrap
async def test_it_is_usable_here():
    assert await why_unusable() is None


@needs_bubblewrap
async def test_only_the_project_and_named_folders_keep_writes(script, root, home):
    (home / "cache").mkdir()
    text = "echo a > made; echo b > ~/escaped; echo c > ~/cache/c; echo d > $TMPDIR/d; cat /tmp/d"
    result = await script(text)
    assert result.text.count("Read-only file system") == 2 and "d\n" in result.data["output"]
    assert (root / "made").exists() and not (home / "escaped").exists()
    assert (await script("test -e /tmp/d")).is_error
    configure({"sandbox": {"enabled": True, "writable": ["~/cache"]}})
    await script(text)
    assert (home / "cache/c").exists() and not (home / "escaped").exists()
    configure({"sandbox": {"enabled": True, "writable": ["~/none"]}})
    assert "which is not a folder" in (await script("true")).text


@needs_bubblewrap
async def test_denied_and_guarded_files_cannot_be_read(script, root, home):
    rules = {"priv/*": "deny", "priv/open.txt": "allow", "*.pem": "ask", "~/.keys/*": "deny"}
    configure({"sandbox": True, "permission": {"read": rules | {"deep/vault/*": "deny"}}})
    secrets = [".env", "web/.env.local", "priv/a", "priv/b/c", "x/k.pem", "deep/vault/v"]
    write(root, dict.fromkeys(secrets, "SECRET\n"))
    write(root, {".env.example": "open1\n", "priv/open.txt": "open2\n"})
    write(home, {".keys/id": "SECRET\n", ".env": "SECRET\n", "notes": "open3\n"})
    (root / "link").symlink_to(".env")
    result = await script("mv deep moved; ln .env hard; cat link hard; grep -rh -D skip . . ~")
    assert "SECRET" not in result.text and all(f"open{n}" in result.text for n in (1, 2, 3))
    assert all((root / name).read_text() == "SECRET\n" for name in secrets)


@needs_bubblewrap
async def test_a_file_opens_for_the_call_that_was_approved_for_it(root):
    configure({"sandbox": True})
    write(root, {".env": "ONE\n", "b.env": "TWO\n", "show": "cat .env b.env"})
    async with open_project(root, agent="build", yes=True) as project:
        approved = await project.call("run_command", {"command": "cat .env; sh show"})
        later = await project.call("run_command", {"command": "sh show"})
    assert "ONE" in approved.text and "TWO" not in approved.text
    assert "ONE" not in later.text and "Permission denied" in later.text


@needs_bubblewrap
async def test_denying_all_outside_paths_hides_the_home_folder(script, home):
    configure({"sandbox": True, "permission": {"external_directory": "deny"}})
    write(home, {"notes": "SECRET"})
    result = await script("cat ~/notes; echo ran")
    assert "SECRET" not in result.text and "ran" in result.text


@needs_bubblewrap
async def test_configuration_and_gits_controls_cannot_be_changed(script, root):
    git(root, "init")
    files = {"kodine.json": "{}", "AGENTS.md": "rules", ".claude/agents/a.txt": "a"}
    write(root, files)
    before = (root / ".git/config").read_text()
    result = await script(
        "for f in kodine.json AGENTS.md .claude/agents/a.txt .git/config .git/hooks/pre-push\n"
        "do echo x >> $f; rm -f $f; done; mv .git g; mv .claude c\n"
        "git add -A && git -c user.name=t -c user.email=t@t commit -qm made"
    )
    assert not result.is_error and "made" in git(root, "log"), result.text
    assert {name: (root / name).read_text() for name in files} == files
    assert (root / ".git/config").read_text() == before
    assert not (root / ".git/hooks/pre-push").exists()


@needs_bubblewrap
async def test_new_configuration_is_set_aside(script, root, home):
    write(home, {"own/agents/mine.md": "mine"})
    write(root, {"notes.md": "notes"})
    (root / "CLAUDE.md").symlink_to("notes.md")
    result = await script(
        "echo {} > kodine.json; mkdir .kodine; ln -s ~/own .claude; rm CLAUDE.md; : > CLAUDE.md"
    )
    for name in ("kodine.json", ".kodine", ".claude", "CLAUDE.md"):
        assert not os.path.lexists(root / name) and f"guards {name}," in result.text
    assert [path.read_text() for path in root.glob("kodine.json.blocked-*")] == ["{}\n"]
    assert (home / "own/agents/mine.md").exists()


@needs_bubblewrap
async def test_our_data_and_keys_are_hidden(script, project, home, monkeypatch):
    await project.call("run_command", {"command": "yes SECRET-output | head -n 9999"})
    assert list(home.rglob("output/*.log"))
    for name in ("OPENAI_API_KEY", "KODINE_TOKEN", "MY_LLM"):
        monkeypatch.setenv(name, f"SECRET-{name}")
    monkeypatch.setenv("ORDINARY", "visible")
    write(home, {"key.txt": "SECRET-in-a-file\n"})
    keys = {"a": "{env:MY_LLM}", "b": "SECRET-literal", "c": "{file:~/key.txt}"}
    providers = {name: {"options": {"apiKey": key}} for name, key in keys.items()}
    configure({"sandbox": True, "provider": providers})
    result = await script("env; cat /proc/[0-9]*/environ; grep -rh -D skip SECRET- ~")
    assert "SECRET-" not in result.text and "ORDINARY=visible" in result.text


@needs_bubblewrap
async def test_the_env_file_is_still_sourced(script, root):
    configure({"sandbox": True, "shell": {"env_file": ".env"}})
    write(root, {".env": "GREETING=hello\n"})
    assert (await script("echo $GREETING")).data["output"] == "hello\n"


@needs_bubblewrap
async def test_the_network_is_off_unless_allowed(script):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"bash -c ': > /dev/tcp/127.0.0.1/{server.getsockname()[1]}'"
        assert "Connection refused" in (await script(connect)).text
        configure({"sandbox": {"enabled": True, "network": True}})
        assert not (await script(connect)).is_error


@needs_bubblewrap
async def test_tests_are_confined_and_their_report_is_read(project, root, monkeypatch):
    configure({"sandbox": True})
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    tests = "def test_a(): open('made', 'w')\ndef test_b(): open('.env')"
    write(root, {".env": "SECRET", "test_it.py": tests, "Makefile": ""})
    assert shutil.which("pytest")
    result = await project.call("run_tests")
    assert (result.data["passed"], result.data["failed_tests"]) == (1, ["test_it.py::test_b"])
    assert "PermissionError" in result.data["failures"][0]["message"]


def processes_in(root):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * (process.cwd() == str(root) and process.name() == "sleep")
    return found


@needs_bubblewrap
@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_confined_job_ends_with_its_daemons(root, ending):
    configure({"sandbox": True})
    with Mcp(root, "--agent", "build", "--structured") as client:
        started = client.call("run_command", command="setsid sleep 99 & sleep 99", background=True)
        eventually(lambda: len(processes_in(root)) == 2)
        if ending == "stop":
            client.call("job", id=started["structuredContent"]["job"], action="stop")
        else:
            client.process.send_signal(signal.SIGKILL)
        eventually(lambda: not processes_in(root))
