import subprocess
import sys

import psutil
import pytest

import kodine
from kodine.config.options import ConfigOptions
from kodine.host import open_host
from support.command import KODINE, configure, eventually, is_gone, write
from support.mcp_client import Mcp, text_of
from support.systems import IS_WINDOWS

SECRET = "swordfish-123456"
CRASH = "import os, sys; print('bad key', os.environ['PASS'], file=sys.stderr); sys.exit(3)"


def test_a_killed_server_gives_an_error_and_comes_back(root, small, programs):
    configure({"mcp": {"my": small.entry, "slow": {"command": ["sleep", "300"]}}})
    with Mcp(root) as client:
        hanging = client.begin("tools/call", {"name": "my_hang"})
        eventually(lambda: "call hang" in small.lines)
        assert not client.call("list_files")["isError"]
        server, helper = small.pids()
        psutil.Process(server).kill()
        result = hanging.result()
        assert result["isError"]
        assert ("exited with" if IS_WINDOWS else "signal 9") in text_of(
            result
        ) and "not repeated" in text_of(result)
        assert not client.call("my_search", text="a")["isError"]
        assert small.lines.count("call hang") == 1 and is_gone(helper)
        client.process.kill()
        eventually(lambda: all(map(is_gone, small.pids())))


def test_edits_add_change_and_remove_servers(root, small):
    with Mcp(root) as client:
        configure({"mcp": {"my": small.entry}})
        assert not client.call("my_search", text="a")["isError"]
        first = small.pids()
        configure({"mcp": {"my": small.entry | {"timeout": 1500}}})
        assert "silent for 1.5 s" in text_of(client.call("my_hang"))
        assert all(map(is_gone, first))
        configure({"mcp": {"my": small.entry | {"enabled": False}}})
        assert "my_search" not in client.tools()
        eventually(lambda: all(map(is_gone, small.pids())))


@pytest.mark.anyio
async def test_states_name_each_problem_without_secrets(root, small, programs):
    crash = {"command": [sys.executable, "-IS", "-c", CRASH]}
    servers = {
        "my": small.entry,
        "crash": crash | {"environment": {"PASS": SECRET}},
        "mute": {"command": ["sleep", "300"], "timeout": 0.2},
        "empty": {},
        "typo": {"url": "example"},
        "off": False,
    }
    configure({"mcp": servers})
    async with open_host(ConfigOptions(root)) as host:
        assert await host.upstreams.states(await host.config.current()) == {
            "my": None,
            "crash": "it exited with 3 (its last output: bad key [redacted])",
            "mute": 'it did not answer within its "timeout"',
            "empty": 'it has no "command"',
            "typo": 'its "url" must start with http:// or https://',
        }


@pytest.mark.anyio
async def test_a_built_in_tool_is_never_replaced(root, small):
    configure({"mcp": {"read": small.entry}})
    write(root, {"a.txt": "the real file"})
    async with kodine.open_project(root) as project:
        assert "the real file" in (await project.call("read_file", {"path": "a.txt"})).text
        assert small.lines == []
        assert (await project.call("read_search", {"text": "a"})).data == {"text": "a"}
        assert (await project.tools()).count("read_file") == 1
        assert "the real file" in (await project.call("read_file", {"path": "a.txt"})).text


@pytest.mark.anyio
async def test_kodine_as_its_own_server_goes_one_level_deep(root):
    configure({"mcp": {"me": {"command": [KODINE, "mcp"]}}})
    async with kodine.open_project(root) as project:
        assert not (await project.call("me_list_files")).is_error
        assert not [name for name in await project.tools() if name.startswith("me_me_")]


def test_the_sdk_is_not_imported_without_servers(root):
    argv = [sys.executable, "-X", "importtime", KODINE, "tools"]
    imported = subprocess.run(argv, cwd=root, capture_output=True, text=True, check=True).stderr
    assert "kodine.host" in imported
    assert " mcp" not in imported and "kodine.upstream.server" not in imported
