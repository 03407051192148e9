import json
import re
import socket

import anyio
import httpx2
import mcp
import mcp_types
import pytest
from mcp.client.sse import sse_client

from kodine.errors import ConfigError
from kodine_mcp.http import Address
from support.command import configure, eventually, is_gone, pid_in, write
from support.http_server import Hosted
from support.mcp_client import Mcp
from support.stopping import ask_to_stop, needs_stop_signal

pytestmark = pytest.mark.anyio
ROUTES = [("POST", "/mcp"), ("GET", "/sse"), ("POST", "/messages/?session_id=1"), ("GET", "/other")]


def connect(server, way, forms=None, name=""):
    async def on_form(context, form):
        forms.append(form)
        choices = form.requested_schema["properties"]["answer"]["enum"]
        return mcp_types.ElicitResult(action="accept", content={"answer": choices[-3]})

    target = sse_client(f"{server.url}/sse") if way == "sse" else f"{server.url}/mcp?client={name}"
    mode = "auto" if way == "stateless" else "legacy"
    return mcp.Client(target, mode=mode, elicitation_callback=None if forms is None else on_form)


async def text(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).content[0].text


@pytest.mark.parametrize("way", ["handshake", "stateless", "sse"])
async def test_clients_share_the_index_and_nothing_else(root, way):
    mine, theirs = [], []
    with Hosted(root) as server:
        async with (
            connect(server, way, mine, "a") as first,
            connect(server, way, theirs, "b") as second,
        ):
            for name in ("One", "Two"):
                await text(first, "write_file", path=f"{name}.py", content=f"class {name}: ...")
            assert "Two.py:1" in await text(second, "find_symbols", name="Two")
            assert "no changes" in await text(second, "undo_changes")
            await text(second, "write_file", path="x", content="")
            assert (len(mine), len(theirs)) == (1, 1)
            assert await text(first, "undo_changes") == "Removed Two.py"
        audit = [json.loads(line[8:]) for line in server.stderr.splitlines() if "decision" in line]
    assert [line["decision"] for line in audit[:3]] == ["approved", "allow", "allow"]
    assert len(audit) == 6 and audit[0]["client"] != audit[2]["client"]
    assert {"time", "tool", "rule", "seconds"} <= set(audit[0])


async def test_a_stateless_client_with_no_name_keeps_nothing(root):
    forms = []
    with Hosted(root) as server:
        async with connect(server, "stateless", forms) as client:
            for name in "ab":
                await text(client, "write_file", path=name, content="")
            assert len(forms) == 2
            assert "?client=" in await text(client, "undo_changes")
            write(root, {"a": "theirs"})
            assert "Read it again" in await text(client, "write_file", path="a", content="")


def test_every_route_is_guarded(root):
    right = {"Authorization": "Bearer t0ken-t0ken"}
    with Hosted(root, "--allow-host", "Tools.example", token="t0ken-t0ken") as server:

        def status(method, path, headers, content=None):
            with httpx2.stream(
                method, server.url + path, headers=headers, content=content
            ) as reply:
                return reply.status_code

        for route in ROUTES:
            assert status(*route, {}) == status(*route, {"Authorization": b"Bearer \xe9"}) == 401
            assert status(*route, right) not in (401, 403, 421)
        for route in [*ROUTES, ("GET", "/health")]:
            for host in ("other.example", "localhost.other.example", "192.0.2.1"):
                assert status(*route, right | {"Host": host}) == 421
            for origin in ("http://other.example", "null"):
                assert status(*route, right | {"Origin": origin}) == 403
        assert httpx2.get(f"{server.url}/health").json() == {"status": "ok"}
        named = {"Host": "tools.example:443", "Origin": "https://tools.example"}
        assert status("GET", "/health", named) == 200
        for route in (ROUTES[0], ROUTES[2]):
            assert status(*route, right, b" " * 5_000_000) == 413
            assert status(*route, right, iter([b" " * 1_000_000] * 5)) == 413


@pytest.mark.parametrize("where", ["0.0.0.0:1", "[::]:1", "host.example:1", "port", "99999"])
def test_an_address_beyond_loopback_needs_a_token(where):
    with pytest.raises(ConfigError):
        Address.parse(where, " ", ())
    assert Address.parse("[::1]:80", None, ()).host == "::1"
    assert Address.parse("0.0.0.0:80", "token", ()).port == 80


@pytest.mark.parametrize("way", ["handshake", "stateless", "sse"])
@needs_stop_signal
async def test_a_stop_lets_running_calls_finish_and_leaves_no_child(root, way, programs):
    results = []

    async def slow(client):
        results.append(await text(client, "run_command", command="hold pid"))

    with Hosted(root, "--agent", "build") as server:
        async with connect(server, way) as client, anyio.create_task_group() as calls:
            await client.list_tools()
            await text(client, "run_command", command="hold job never", background=True)
            calls.start_soon(slow, client)
            await anyio.to_thread.run_sync(pid_in, root / "pid")
            ask_to_stop(server.process)
            eventually(lambda: httpx2.get(f"{server.url}/health").status_code == 503)
            assert "shutting down" in await text(client, "list_files")
            write(root, {"go": ""})
        assert server.process.wait(30) == 0
    assert results[0].startswith("up\nfinished\n") and is_gone(pid_in(root / "job"))


async def test_a_handshake_client_hears_of_changes(root):
    heard = anyio.Event()

    async def on_message(message):
        if isinstance(message, mcp_types.ToolListChangedNotification):
            heard.set()

    with Hosted(root) as server:
        async with connect(server, "handshake") as gone:
            await gone.list_tools()
        async with mcp.Client(
            f"{server.url}/mcp", mode="legacy", message_handler=on_message
        ) as client:
            await client.list_tools()
            configure({"tools": {"edit_file": False}})
            with anyio.fail_after(30):
                await heard.wait()


def test_agents_and_commands_are_prompts(root):
    write(root, {".kodine/commands/fix.md": "Fix $1 now"})
    with Mcp(root) as client:
        names = [prompt["name"] for prompt in client.request("prompts/list")["prompts"]]
        assert names == ["build", "plan", "general", "explore", "scout", "fix"]
        for name, expected in (("fix", "Fix it now"), ("plan", "planning mode")):
            got = client.request("prompts/get", {"name": name, "arguments": {"arguments": "it"}})
            assert expected in got["messages"][0]["content"]["text"]


@pytest.mark.parametrize("way", ["handshake", "sse"])
async def test_the_jobs_of_a_client_that_has_left_give_way(root, way, programs):
    async def start(client):
        said = await text(client, "run_command", command="sleep 600", background=True)
        ids.extend(re.findall(r'id="(\w+)"', said))
        return said

    ids = []
    with Hosted(root, "--agent", "build") as server:
        async with connect(server, way) as second:
            async with connect(server, way) as first:
                await start(first)
                await start(first)
                async with anyio.create_task_group() as calls:
                    for _ in range(30):
                        calls.start_soon(start, first)
                assert "Stop one with stop_job" in await start(first)
                assert "None of them is a job of yours" in await start(second)
                assert "No jobs are listed" in await text(second, "job")
            with anyio.fail_after(30):
                while "Still running" not in await start(second):
                    await anyio.sleep(0.05)
            assert f"{ids[1]} running, but its client has left" in await text(second, "job")
            assert "as its client had left" in await text(second, "job", id=ids[0])
            assert "Still running" in await text(second, "job", id=ids[1], timeout=0)
            await start(second)
            assert "Still running" in await text(second, "job", id=ids[1], timeout=0)


def test_connections_that_send_no_request_are_closed(root):
    request = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with Hosted(root) as server:
        address = ("127.0.0.1", httpx2.URL(server.url).port)
        kept, stalled, silent, partial = (socket.create_connection(address, 30) for _ in range(4))
        with kept, stalled, silent, partial:
            for connection in (kept, stalled):
                connection.sendall(request)
                received = b""
                while not received.endswith(b"}"):
                    received += connection.recv(4096)
            for connection in (stalled, partial):
                connection.sendall(request[:20])
            assert [connection.recv(1) for connection in (silent, partial, stalled)] == [b""] * 3
            kept.sendall(request)
            assert kept.recv(4096).startswith(b"HTTP/1.1 200")
