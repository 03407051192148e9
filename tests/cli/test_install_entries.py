"""What `kodine install` writes for coding clients. scripts/real_clients runs the clients on it."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from kodine.config.jsonc import parse_jsonc
from kodine.errors import ConfigError, UsageError
from kodine_cli.commands.install import install as install_command
from support.command import KODINE, git, write
from support.installed import APPLICATIONS, PROGRAM
from support.mcp_client import Mcp
from support.systems import needs_posix

CODE = ["mcp", "--profile", "code"]


@pytest.fixture
def install(root, monkeypatch):
    """Runs the command in this process, in the project."""
    monkeypatch.chdir(root)
    monkeypatch.setattr(sys, "argv", [KODINE])
    monkeypatch.setenv("PATH", f"{Path(KODINE).parent}{os.pathsep}{os.environ['PATH']}")
    return lambda *words: CliRunner().invoke(install_command, words, catch_exceptions=False)


def settings_in(path):
    text = path.read_text(encoding="utf-8-sig")
    return tomllib.loads(text) if path.suffix == ".toml" else parse_jsonc(text, path, [])


def server_in(path):
    settings = settings_in(path)
    tables = ("mcpServers", "mcp_servers", "servers", "mcp")
    return next(settings[table] for table in tables if table in settings).get("kodine")


def words_of(entry):
    return [entry["command"], *entry["args"]] if "args" in entry else entry["command"]


@pytest.mark.parametrize(
    ("client", "in_project", "in_home"),
    [
        ("claude-code", ".mcp.json", ".claude.json"),
        ("codex", ".codex/config.toml", ".codex/config.toml"),
        ("gemini", ".gemini/settings.json", ".gemini/settings.json"),
        ("opencode", "opencode.json", ".config/opencode/opencode.json"),
        ("cursor", ".cursor/mcp.json", ".cursor/mcp.json"),
        ("vscode", ".vscode/mcp.json", f"{APPLICATIONS}/Code/User/mcp.json"),
    ],
)
def test_each_scope(install, root, home, monkeypatch, client, in_project, in_home):
    git(root, "init")
    write(root, {"shop/cart.py": ""})
    monkeypatch.chdir(root / "shop")
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    said = install(client, "--scope", "project", "--write").stderr
    assert words_of(server_in(root / in_project)) == ["kodine", *CODE]
    assert "/" not in (root / in_project).read_text()
    assert "--profile all" in said and "warning" not in said

    install(client, "--scope", "user", "--write")
    assert words_of(server_in(home / in_home)) == [PROGRAM, *CODE]
    assert str(root) not in (home / in_home).read_text()


def test_codex_waits_for_the_server_but_starts_for_a_teammate_without_it(install, root, home):
    own = '[mcp_servers.kodine]\nenv_vars = [\n  "MINE", # why\n]\nargs = ["mcp"] # kept\n'
    write(home, {".codex/config.toml": own})
    install("codex", "--write")
    entry = server_in(home / ".codex/config.toml")
    assert (entry["required"], entry["args"], entry["env_vars"][0]) == (True, CODE, "MINE")
    assert {"JAVA_HOME", "VIRTUAL_ENV", "DATABASE_URL", "XDG_CONFIG_HOME"} < set(entry["env_vars"])
    assert all(note in (home / ".codex/config.toml").read_text() for note in ("# why", "# kept"))

    write(root, {".codex/config.toml": "[other]\nx = 1\n"})
    install("codex", "--scope", "project", "--write")
    assert "required" not in server_in(root / ".codex/config.toml")
    assert settings_in(root / ".codex/config.toml")["mcp_optional_startup_grace_ms"] == 10_000


@pytest.mark.parametrize(
    ("earlier", "flags", "wanted"),
    [
        ("/old/kodine mcp --root {root}", "", "kodine mcp --profile code"),
        ("/old/kodine mcp --root /other --trust", "", "kodine mcp --profile code"),
        ("uv run kodine mcp --structured", "", "uv run kodine mcp --structured --profile code"),
        ("kodine mcp --tools read", "", "kodine mcp --tools read"),
        ("kodine mcp --agent build", "", "kodine mcp --agent build"),
        ("kodine mcp --profile all", "", "kodine mcp --profile all"),
        ("kodine mcp --profile code", "--profile all", "kodine mcp --profile all"),
        ("kodine mcp", "--agent explore", "kodine mcp --profile code --agent explore"),
        ("kodine mcp --tools read", "--profile code", "kodine mcp --profile code"),
    ],
)
def test_an_earlier_entry_is_upgraded(install, root, earlier, flags, wanted):
    program, *arguments = earlier.format(root=root).split()
    entry = {"command": program, "args": arguments, "env": {"XDG_DATA_HOME": "/old", "A": "1"}}
    write(root, {".mcp.json": {"mcpServers": {"kodine": entry}}})
    install("claude-code", "--write", *flags.split())
    entry = server_in(root / ".mcp.json")
    assert (words_of(entry), entry["env"]) == (wanted.split(), {"A": "1"})


def test_comments_in_a_changed_value_are_kept(install, root):
    entry = '{"command": ["kodine", // ours\r\n "mcp" /* all */]}'
    write(root, {"opencode.jsonc": f'\ufeff{{"mcp": {{"kodine": {entry}}}}}\r\n'})
    install("opencode", "--write")
    written = (root / "opencode.jsonc").read_bytes()
    assert server_in(root / "opencode.jsonc")["command"] == ["kodine", *CODE]
    assert written.startswith(b"\xef\xbb\xbf") and written.count(b"\n") == written.count(b"\r\n")
    assert b"// ours" in written and b"/* all */" in written


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers.other.command = "x"\nmodel = "m"\n[z]\na = 1',
        'mcp_servers = { other = { command = "x" } } # inline\nmodel = "m"\n',
        'model = "m"\r\n[mcp_servers.other]\ncommand = "x"\n',
    ],
)
def test_other_toml_settings_keep_their_meaning(install, home, text):
    write(home, {".codex/config.toml": text})
    install("codex", "--write")
    settings = settings_in(home / ".codex/config.toml")
    assert settings["mcp_servers"].pop("kodine")["args"] == CODE
    assert settings == tomllib.loads(text)


def test_what_cannot_be_shared_is_said(install, root, monkeypatch):
    write(root, {"mine.json": {}})
    with pytest.raises(UsageError, match="kodine trust"):
        install("claude-code", "--scope", "project", "--trust")
    monkeypatch.setenv("PATH", str(root))
    said = install("claude-code", "--trust", "--config", "mine.json").stderr
    assert said.count("do not commit this entry") == 2 and "not on PATH" in said


def test_a_call_ends_before_the_client_gives_up(install, home):
    write(home, {".gemini/settings.json": {"mcpServers": {"kodine": {"timeout": 20_000}}}})
    install("gemini", "--scope", "user", "--write")
    assert server_in(home / ".gemini/settings.json")["args"] == [*CODE, "--wait", "15"]
    install("codex", "--write", "--wait", "120")
    assert server_in(home / ".codex/config.toml")["tool_timeout_sec"] == 125


def test_every_tool_in_a_client_without_forms(install):
    entry = json.loads(install("Gemini CLI", "--profile", "all").stdout)["mcpServers"]["kodine"]
    assert entry["args"] == ["mcp", "--profile", "all", "--agent", "build"]


def test_opencodes_own_limits_are_not_put_in_a_teams_file(install, root, home):
    write(home, {".config/opencode/opencode.json": {"permission": {"edit": "ask"}}})
    assert "do not cover" in install("opencode", "--write").stderr
    assert "permission" not in settings_in(root / "opencode.json")
    install("opencode", "--write", "--scope", "user")
    assert "do not cover" not in install("opencode", "--write").stderr


def test_opencode_asks_about_kodines_tools_as_about_its_own(install, root):
    rules = {"edit": "deny", "bash": {"*": "ask", "ls": "allow"}, "kodine_move_file": "allow"}
    write(root, {"opencode.json": {"permission": rules}})
    install("opencode", "--write")
    rules = settings_in(root / "opencode.json")["permission"]
    tools = ("rename_symbol", "run_tests", "move_file", "find_references")
    assert [rules.get(f"kodine_{tool}") for tool in tools] == ["deny", "ask", "allow", None]
    with Mcp(root, argv=[KODINE, *CODE]) as client:
        listed = client.request("tools/list", {})["tools"]
    changing = {tool["name"] for tool in listed if not tool["annotations"]["readOnlyHint"]}
    assert [name for name in changing if f"kodine_{name}" not in rules and "job" not in name] == []


@pytest.mark.parametrize(
    ("client", "package", "server_file", "settings"),
    [
        ("claude-code", ".claude/skills/kodine", ".mcp.json", ".claude.json"),
        ("codex", ".codex/plugins/cache/kodine/kodine/local", ".mcp.json", ".codex/config.toml"),
        ("gemini", ".gemini/extensions/kodine", "gemini-extension.json", ".gemini/settings.json"),
    ],
)
def test_the_server_is_in_the_package_or_in_the_settings(
    install, home, client, package, server_file, settings
):
    listed = json.loads(install(client, "--plugin", "--json").stdout)["files"]
    assert listed and not any(map(os.path.exists, listed))
    install(client, "--plugin", "--write", "--wait", "9")
    assert all(map(os.path.exists, listed))
    assert server_in(home / package / server_file)["args"] == [*CODE, "--wait", "9"]

    for flags in (("--scope", "user"), ("--plugin",)):
        install(client, "--write", *flags)
        assert server_in(home / package / server_file) is None
        assert words_of(server_in(home / settings)) == [PROGRAM, *CODE, "--wait", "9"]


def test_a_projects_server_with_another_command_is_named(install, root):
    install("claude-code", "--write")
    assert "twice" not in install("claude-code", "--plugin").stderr
    install("claude-code", "--write", "--agent", "explore")
    assert "twice" in install("claude-code", "--plugin").stderr


@needs_posix("/bin/sh")
def test_a_hook_that_cannot_start_refuses_unless_it_is_a_teams(install, root, home, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(home / "not here/kodine")])
    for scope, folder, status in (("user", home, 2), ("project", root, 127)):
        install("claude-code", "--plugin", "--scope", scope, "--write")
        hooks = settings_in(folder / ".claude/skills/kodine/hooks/hooks.json")["hooks"]
        line = hooks["PreToolUse"][0]["hooks"][0]["command"]
        done = subprocess.run(["/bin/sh", "-c", line], env={"PATH": str(root)}, capture_output=True)
        assert done.returncode == status


def test_settings_that_cannot_take_a_package_leave_no_part_of_it(install, home):
    write(home, {".codex/config.toml": "plugins = 3\n"})
    with pytest.raises(ConfigError, match="Mend it"):
        install("codex", "--plugin", "--write")
    assert os.listdir(home / ".codex") == ["config.toml"]
    for words in (("cursor", "--plugin"), ("gemini", "--plugin", "--scope", "project")):
        with pytest.raises(UsageError, match="--plugin"):
            install(*words)


def test_an_entry_for_a_hosted_server_is_left_alone(install, root):
    text = '{"mcpServers": {"kodine": {"type": "http", "url": "http://localhost:8000/mcp"}}}'
    (root / ".mcp.json").write_text(text)
    with pytest.raises(ConfigError, match="over HTTP"):
        install("claude-code", "--write")
    assert (root / ".mcp.json").read_text() == text
