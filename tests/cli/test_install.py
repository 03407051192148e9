import json
import socket
import tomllib

import pytest

from support.command import configure, kodine, write
from support.installed import APPLICATIONS, PROGRAM, ZED
from support.mcp_client import Mcp
from support.systems import needs_git


@pytest.mark.parametrize(
    ("client", "file", "keys", "face"),
    [
        ("Claude Code", "project/.mcp.json", "mcpServers.kodine", "mcp"),
        ("cursor", "project/.cursor/mcp.json", "mcpServers.kodine", "mcp"),
        ("vs-code", "project/.vscode/mcp.json", "servers.kodine", "mcp"),
        ("codex", "home/.codex/config.toml", "mcp_servers.kodine", "mcp"),
        ("zed", f"home/{ZED}/settings.json", "agent_servers.Kodine", "acp"),
        ("jetbrains", "home/.jetbrains/acp.json", "agent_servers.Kodine", "acp"),
    ],
)
def test_each_client_gets_its_own_format(root, client, file, keys, face):
    parse, path = tomllib.loads if client == "codex" else json.loads, root.parent / file
    printed = parse(kodine(root, "install", client, "--write").stdout)
    outer, inner = keys.split(".")
    program = "kodine" if file.startswith("project") else PROGRAM
    assert (printed[outer][inner]["command"], printed[outer][inner]["args"][0]) == (program, face)
    assert parse(path.read_text()) == printed


def test_a_client_without_forms_gets_a_profile_that_works(root, home):
    done = kodine(root, "install", "claude-desktop")
    entry = json.loads(done.stdout)["mcpServers"]["kodine"]
    assert "edits and commands" in done.stderr
    assert not (home / APPLICATIONS).exists()
    with Mcp(home, argv=[entry["command"], *entry["args"]]) as client:
        client.call("write_file", path="f", content="")
    assert (root / "f").exists()


@pytest.mark.parametrize(
    ("client", "file", "text"),
    [
        (
            "zed",
            f"{ZED}/settings.json",
            '\ufeff// Mine\r\n{\r\n  "agent_servers": {\r\n    "Other": {}, // kept\r\n'
            '    "Kodine": {\r\n      "env": {"A": "1"},\r\n    },\r\n  },\r\n}\r\n',
        ),
        (
            "codex",
            ".codex/config.toml",
            "# Mine\r\nx = 1\r\n\r\n[mcp_servers.other] # kept\r\ny = 2\r\n",
        ),
    ],
)
def test_writing_keeps_the_rest_of_the_file(root, home, client, file, text):
    write(home, {file: text})
    for _ in "12":
        assert kodine(root, "install", client, "--write").returncode == 0
    written = (home / file).read_bytes().decode()
    assert [line for line in text.split("\n") if line not in written.split("\n")] == []
    assert written.count(json.dumps(PROGRAM)) == 1 and written.count("\n") == written.count("\r\n")

    write(home, {file: "{ = broken"})
    assert kodine(root, "install", client, "--write").returncode == 2
    assert (home / file).read_text() == "{ = broken"


def test_writing_again_keeps_the_users_flags_and_names_their_folders(root, home, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    flags = ["--agent=explore", "--tools", "read,lsp", "--structured", "--root", "/old", "--trust"]
    earlier = {"command": "uv", "args": ["run", "kodine", "mcp", *flags], "env": {"A": "1"}}
    file = f"{APPLICATIONS}/Claude/claude_desktop_config.json"
    write(home, {file: {"mcpServers": {"kodine": earlier}}})
    assert kodine(root, "install", "claude-desktop", "--write", "--agent", "no").returncode == 2
    assert "--agent build" not in kodine(root, "install", "claude-desktop", "--write").stderr
    assert json.loads((home / file).read_text())["mcpServers"]["kodine"] == {
        "command": PROGRAM,
        "args": ["mcp", "--agent", "explore", *flags[1:5], root.as_posix()],
        "env": {"A": "1", "XDG_DATA_HOME": str(home / "data")},
    }


def findings(root):
    done = kodine(root, "doctor", "--json")
    return done.returncode, {finding["check"]: finding for finding in json.loads(done.stdout)}


@needs_git
def test_the_doctor_passes_a_sound_set_up(root, stage):
    code, found = findings(root)
    assert {"configuration", "trust", "models", "upstream", "index", "sandbox"} <= set(found)
    assert "with Python 3." in found["system"]["text"]
    assert found["shell"]["text"].startswith("Commands run in ")
    assert (code, {finding["state"] for finding in found.values()}) == (0, {"ok"})


def test_the_doctor_says_how_to_mend_each_problem(root):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        provider = {"options": {"baseURL": f"http://127.0.0.1:{silent.getsockname()[1]}"}}
        gone = {"type": "local", "command": ["no-such-program"]}
        configure({"model": "p/m", "provider": {"p": provider}, "mcp": {"gone": gone}})
        write(root, {"kodine.json": {"shell": {"timeout": 5}}})
        code, found = findings(root)
    assert (code, found["upstream"]["state"]) == (1, "problem")
    assert "baseURL" in found["models"]["text"] and "kodine trust" in found["trust"]["text"]
    configure("{")
    code, found = findings(root)
    assert (code, "kodine.json:1" in found["configuration"]["text"]) == (2, True)


def test_the_doctor_finds_names_that_lead_nowhere(root, stage):
    stage.models = ("one", "two")
    stage.configure(
        agent={"build": {"permissions": {}}},
        shell={"program": "no-such-shell"},
        lsp={"lua": {"command": ["no-such-server"]}},
        keybinds={"nothing": "f2"},
    )
    code, found = findings(root)
    assert (code, {found[check]["state"] for check in ("agents", "shell", "lsp")}) == (
        1,
        {"problem"},
    )
    assert "does not list it" in found["models"]["text"]
    assert "keybinds" in found["configuration"]["text"]
