"""The journal stays within its limits, and never at the cost of a client that is still there."""

import random
from contextlib import AsyncExitStack
from functools import partial

import mcp
import pytest

from kodine.workspace.storage import project_data
from support.changes import client, kill, listed, put, run
from support.command import call, configure, kodine, write
from support.http_server import Hosted
from support.mcp_client import Mcp, text_of

pytestmark = pytest.mark.anyio


def noise(seed, size):
    """Text that compresses to about `size` bytes."""
    return random.Random(seed).randbytes(size).hex()


async def test_the_runs_of_connected_clients_are_kept(root):
    write(root, {f"f{number}": "old" for number in range(25)})
    async with AsyncExitStack() as connected:
        clients = [await connected.enter_async_context(client(root)) for _ in range(25)]
        for number, project in enumerate(clients):
            await put(project, f"f{number}", "new")
        for number, project in enumerate(clients):
            assert (await project.call("undo_changes")).text == f"Restored f{number}"


def test_another_process_keeps_a_live_run_and_drops_it_once_its_process_is_gone(root):
    configure({"changes": {"keep_runs": 1}})
    with Mcp(root, "--agent", "build") as server:
        server.call("write_file", path="ours", content="")
        for name in "ab":
            call(root, "write_file", f"path={name}", "content=")
        assert text_of(server.call("list_changes")).startswith("ours")
        kill(server.process)
    call(root, "write_file", "path=c", "content=")
    assert "was dropped from the journal" in kodine(root, "changes", "1").stderr


async def test_a_caller_hears_that_its_run_was_dropped(root):
    configure({"changes": {"keep_runs": 1}})
    call(root, "write_file", "path=a", "content=")
    async with client(root) as other:
        await put(other, "b", "")
    for tool in ("list_changes", "undo_changes"):
        assert "What run 1 had changed was dropped" in call(root, tool)


async def test_many_edits_of_a_large_file_keep_its_first_and_latest_versions(project, root):
    configure({"changes": {"max_megabytes": 2}})
    text = noise(0, 50_000)
    write(root, {"lock": f"v0\n{text}"})
    for number in range(60):
        edit = {"path": "lock", "old_string": f"v{number}", "new_string": f"v{number + 1}"}
        assert "full" not in (await project.call("edit_file", edit)).text
    assert not (await project.call("undo_changes")).is_error
    assert (root / "lock").read_text().startswith("v59\n")
    assert not (await project.call("undo_changes", {"files": ["lock"]})).is_error
    assert (root / "lock").read_text() == f"v0\n{text}"
    await project._host.journal.aclose()
    assert (project_data(root) / "changes.db").stat().st_size < 600_000


async def test_a_full_journal_drops_ended_runs_first_and_then_says_what_it_cannot_keep(root):
    configure({"changes": {"max_megabytes": 1}})
    write(root, {name: noise(name, 400_000) for name in "abcd"})
    async with client(root) as ended:
        await put(ended, "a", "")
    async with client(root) as project:
        texts = [(await put(project, name, "")).text for name in "bcd"]
        assert ["journal is full" in text for text in texts] == [False, False, True]
        assert "changes.max_megabytes" in kodine(root, "undo", "1").stderr
        assert await listed(project) == ["b", "c", "d"]
        undone = await project.call("undo_changes", {"files": ["b", "c", "d"]})
        assert (undone.data["restored"], undone.data["refused"]) == (["b", "c"], ["d"])


async def test_the_copies_of_what_undo_replaced_are_bounded(project, root):
    configure({"changes": {"max_megabytes": 1}})
    write(root, {"model": bytes(400_000)})
    for _ in range(4):
        await run(project, "cp model big")
        await project.call("undo_changes")
    assert len(list(project_data(root).glob("undone/*/big"))) == 2


async def test_an_http_clients_run_is_kept_until_its_session_ends(root):
    configure({"changes": {"keep_runs": 1}})

    async def edit(client, name):
        await client.call_tool("write_file", {"path": name, "content": ""})

    with Hosted(root, "--agent", "build") as server:
        connect = partial(mcp.Client, f"{server.url}/mcp", mode="legacy")
        async with connect() as staying:
            await edit(staying, "kept")
            for number in range(30):
                async with connect() as leaving:
                    await edit(leaving, f"f{number}")
                if number and "was dropped" in kodine(root, "changes", "2").stderr:
                    break
            assert number < 29
            assert (await staying.call_tool("undo_changes", {})).content[0].text == "Removed kept"
