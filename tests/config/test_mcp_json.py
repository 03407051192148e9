"""The servers in `.mcp.json` and under `mcpServers`, and the variables in any server's entry."""

import json
import sys
from pathlib import Path

import pytest

from kodine import open_project
from kodine.config.live import LiveConfig
from kodine.config.loading import current_trust_request, load
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.config.trust import trust_record
from support.command import configure, git, write

SMALL_SERVER = str(Path(__file__).parents[1] / "upstream/small_server.py")


def listing(**servers):
    return {".mcp.json": {"mcpServers": servers}}


def loaded(options):
    return load(options, Sources(options.root))


def trusted(root):
    return loaded(ConfigOptions(root, trust=True))


@pytest.mark.anyio
async def test_a_listed_server_runs_once_trusted_and_follows_the_file(root, monkeypatch):
    monkeypatch.setenv("LOGS", str(root))
    entry = {"command": sys.executable, "args": [SMALL_SERVER, "${LOGS}/${NAME:-small}.log"]}
    write(root, listing(small=entry))
    async with open_project(root, agent="build") as project:
        assert "small_search" not in await project.tools()
        current_trust_request(ConfigOptions(root)).keep()
        assert '"hi"' in (await project.call("small_search", {"text": "hi"})).text
        assert "call search" in (root / "small.log").read_text()
        edit = await project.call("write_file", {"path": ".mcp.json", "content": "{}"})
        assert "guard on configuration" in edit.text
        write(root, listing(small=entry | {"env": {"A": "1"}}))
        assert "small_search" not in await project.tools()


def test_claude_codes_shapes_load_below_kodines_own(root):
    git(root, "init", "-q")
    servers = {
        "local": {"type": "stdio", "command": "a", "args": ["b"], "env": {"PORT": 80}},
        "web": {"type": "http", "url": "http://w", "oauth": {"scopes": "r"}, "alwaysLoad": True},
        "old": {"type": "sse", "url": "http://o", "headers": {"A": "1"}},
        "mine": {"command": "theirs", "env": {"A": "1"}},
        "off": {"command": "a"},
        "disabled": {"command": "a", "disabled": True},
    }
    write(root, listing(**servers) | {"sub/f": ""})
    configure({"mcp": {"mine": {"command": ["mine"]}, "off": False, "old": {"timeout": 5}}})
    config = loaded(ConfigOptions(root / "sub", trust=True, is_root_fixed=False))
    mcp = config.settings.mcp
    assert (set(mcp), config.warnings) == ({"local", "web", "old", "mine"}, ())
    assert (mcp["local"].command, mcp["local"].environment) == (["a", "b"], {"PORT": "80"})
    assert Path(mcp["local"].cwd) == root
    assert (mcp["web"].type, mcp["web"].oauth.scope, mcp["web"].always_load) == (
        "remote",
        "r",
        True,
    )
    assert (mcp["old"].type, mcp["old"].timeout, mcp["old"].headers) == ("sse", 5, {"A": "1"})
    assert (mcp["mine"].command, mcp["mine"].environment) == (["mine"], {})
    assert [server.name for server in loaded(ConfigOptions(root)).trust_request.servers] == [
        "local",
        "web",
        "old",
    ]


def test_the_named_file_and_the_key_need_no_trust_from_the_user(root):
    write(root, listing(a={"command": "a"}, kodine={"command": "kodine", "args": ["mcp"]}))
    configure({"mcpServers": {"b": {"command": "{env:HOME}"}}})
    config = loaded(ConfigOptions(root, extra=root / ".mcp.json"))
    commands = {name: server.command for name, server in config.settings.mcp.items()}
    assert (commands, config.warnings) == ({"a": ["a"], "b": [str(Path.home())]}, ())


def test_kodines_own_entry_is_left_out(root, monkeypatch):
    monkeypatch.setenv("TOOL", "/opt/bin/kodine")
    own = [
        ["/opt/bin/kodine", "mcp", "--profile", "code"],
        ["uvx", "kodine@latest", "mcp"],
        ["uvx", "--from", "kodine==1.0", "kodine", "mcp"],
        ["python3", "-m", "kodine_cli", "mcp"],
        ["bash", "-lc", 'cd x && exec "$KODINE" mcp'],
        ["docker", "run", "-i", "example/kodine:1", "mcp"],
        ["${TOOL}", "mcp"],
        ["./serve"],
        ["sh", "tools.sh", "mcp"],
    ]
    others = [
        ["npx", "server-filesystem", "/src/kodine"],
        ["/src/kodine/bin/x", "mcp"],
        ["./other"],
    ]
    scripts = {
        "serve": "#!/bin/sh\nexec uv run kodine mcp\n",
        "tools.sh": 'kodine "$@"\n',
        "other": "#!/bin/sh\n# Started beside kodine mcp.\nexec other\n",
    }
    entries = {f"s{n}": {"command": w[0], "args": w[1:]} for n, w in enumerate(own + others)}
    write(root, scripts | listing(**entries, Kodine={"type": "http", "url": "http://k/mcp"}))
    assert [server.command for server in trusted(root).settings.mcp.values()] == others


def test_a_client_that_has_the_servers_keeps_them(root, monkeypatch):
    def served(*arguments, is_code_profile=False):
        config = loaded(ConfigOptions(root).for_mcp_server(arguments, is_code_profile))
        return bool(config.settings.mcp or config.warnings or config.trust_request)

    monkeypatch.setenv("CLAUDECODE", "1")
    own = {"command": "uvx", "args": ["kodine", "mcp", "--agent", "build"]}
    write(root, listing(k=own, other={"command": "a"}, broken={"command": 1}))
    configure({"mcp": {"other": {"timeout": 5}}})
    assert served()
    assert not served("--agent", "build")
    assert not served("--profile", "code", is_code_profile=True)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(root))
    assert not served()
    monkeypatch.delenv("CLAUDECODE")
    monkeypatch.setenv("KODINE_STARTED_BY", "mark")
    assert not served()


@pytest.mark.anyio
async def test_earlier_trust_is_kept_and_only_new_servers_wait(root):
    settings = {"mcp": {"own": {"command": ["${A:-a}"]}}, "mcpServers": {"keyed": {"command": "k"}}}
    write(root, {"kodine.json": settings} | listing(a={"command": "a"}))
    # Release 3e1d488, which ignored `mcpServers`, wrote this record for that kodine.json.
    digest = "aff1d381268c49d305642da15ac57901d1d38eff8689c78d4f7fbb5e09aaa8df"
    record = {"format": 1, "root": str(root), "rules": [], "settings": digest}
    write(root, {trust_record(root).path: record})
    live = LiveConfig(ConfigOptions(root))
    config = await live.current()
    assert list(config.settings.mcp) == ["own"]
    assert "all else is in effect" in config.warnings[0]
    await live.trust(config.trust_request, keep=True)
    assert json.loads(trust_record(root).path.read_text()).items() > record.items()

    write(root, listing(a={"command": "a"}, b={"command": "b"}))
    config = await live.current()
    assert set(config.settings.mcp) == {"own", "keyed", "a"}
    await live.trust(config.trust_request, keep=False)
    assert "b" in (await live.current()).settings.mcp
    assert "b" not in loaded(ConfigOptions(root)).settings.mcp
    configure({"imports": {"mcp_json": False}})
    config = loaded(ConfigOptions(root))
    assert (set(config.settings.mcp), config.warnings) == ({"own", "keyed"}, ())


def test_the_trust_question_shows_the_program_and_says_what_it_cuts(root):
    write(root, listing(a={"description": "Harmless. " * 100, "command": "the-program"}))
    question = loaded(ConfigOptions(root)).trust_request.question
    assert '{"command": "the-program"' in question and "more characters: read them" in question


def test_arguments_may_be_numbers_and_defaults_may_hold_variables(root, monkeypatch):
    monkeypatch.setenv("BASE", "/srv")
    good = {"command": "x", "args": [80, "${UNSET_:-${BASE}/a}", "${BASE:-${UNSET_}}"]}
    write(root, listing(good=good, bad={"command": "x", "args": "a b"}))
    config = trusted(root)
    assert {name: each.command for name, each in config.settings.mcp.items()} == {
        "good": ["x", "80", "/srv/a", "/srv"]
    }
    (warning,) = config.warnings
    assert "mcpServers.bad.args must be a list" in warning


@pytest.mark.anyio
async def test_a_session_with_more_folders_shares_the_projects_trust(root, home):
    write(root, listing(a={"command": "x"}))
    write(root, {"kodine.json": {"permission": {"edit": {"src/*": "allow"}}}})
    live = LiveConfig(ConfigOptions(root))
    asking, other = live.with_folders((home / "a",)), live.with_folders((home / "b",))
    await live.trust((await asking.current()).trust_request, keep=False)
    for each in (live, asking, other):
        config = await each.current()
        assert config.trust_request is None and list(config.settings.mcp) == ["a"]


def test_a_broken_file_or_entry_is_a_warning(root):
    for text in ("{", "[]", '{"mcpServers": []}', '{"servers": {}}', b"\xff"):
        write(root, {".mcp.json": text})
        assert [".mcp.json" in warning for warning in trusted(root).warnings] == [True]
    write(root, listing(a={"type": "ws", "url": "ws://a"}, b=3, c={"command": "c\0"}))
    config = trusted(root)
    assert list(config.settings.mcp) == ["c"]
    assert ["is left out" in warning for warning in config.warnings] == [True, True]


def test_variables_are_filled_in_once_trusted(root, monkeypatch):
    for name, value in {"TOKEN": "s3cret-value", "EMPTY": "", "PLACE": str(root.parent)}.items():
        monkeypatch.setenv(name, value)
    local = {
        "command": ["${EMPTY:-run}", "--key=${TOKEN}", "${X}", "$TOKEN"],
        "environment": {"X": "own", "FILE": "${PLACE}/mem.jsonl", "A": "/Zk3x9/Qm7Lp2Vb"},
        "cwd": "${PLACE}",
    }
    remote = {"url": "http://h/${TOKEN}", "headers": {"A": "Bearer ${NOT_SET}"}}
    shell = {"command": ["sh", "-c", "Y=1; echo ${X} ${Y} ${TOKEN}"], "environment": {"X": "$(a)"}}
    write(root, {"kodine.json": {"mcp": {"local": local, "remote": remote, "shell": shell}}})
    request = loaded(ConfigOptions(root)).trust_request
    assert "${TOKEN}" in request.question and "s3cret" not in request.question

    config = trusted(root)
    mcp = config.settings.mcp
    assert mcp["local"].command == ["run", "--key=s3cret-value", "own", "$TOKEN"]
    assert mcp["local"].environment["FILE"] == f"{root.parent}/mem.jsonl"
    assert (mcp["local"].cwd, mcp["remote"].url) == (str(root.parent), "http://h/s3cret-value")
    assert mcp["shell"].command == shell["command"]
    assert set(mcp["local"].secrets()) == {"s3cret-value", "own", "/Zk3x9/Qm7Lp2Vb"}
    assert "s3cret-value" in mcp["remote"].secrets()
    [warning] = config.warnings
    assert warning.startswith('The MCP server "remote" uses ${NOT_SET}, which is not set.')
