"""The protocol's own filesystem and everything servers, through both faces."""

import json
import os
import shutil

import psutil
import pytest

from support.acp_client import Acp
from support.command import configure, eventually, write
from support.mcp_client import ERAS, Mcp, text_of
from support.scripted_model import Reply
from support.stage import results_of

pytestmark = pytest.mark.outside
LONG = ("all_trigger-long-running-operation", {"duration": 60, "steps": 600})


@pytest.fixture
def commands(root):
    files, everything = map(shutil.which, ("mcp-server-filesystem", "mcp-server-everything"))
    assert files and everything, "put mcp-server-filesystem and mcp-server-everything on PATH"
    write(root, {"a.txt": "some text"})
    return {"fs": [files, str(root)], "all": [everything, "stdio"]}


def kill_child(peer, command):
    children = psutil.Process(peer.process.pid).children()
    (child,) = (child for child in children if command[0] in child.cmdline())
    child.kill()


def fill_in(form):
    return {"action": "accept", "content": {"name": "blue"}}


@pytest.mark.parametrize("era", ERAS)
def test_over_mcp(root, commands, era):
    configure({"mcp": {name: {"command": command} for name, command in commands.items()}})
    with Mcp(root, era=era, on_form=fill_in) as client:
        assert not client.call("fs_write_file", path=str(root / "b"), content="new")["isError"]
        assert (root / "b").read_text() == "new" and len(client.forms) == 1
        assert text_of(client.call("fs_read_text_file", path=str(root / "a.txt"))) == "some text"
        assert "image" in [block["type"] for block in client.call("all_get-tiny-image")["content"]]
        weather = client.call("all_get-structured-content", location="Chicago")["structuredContent"]
        assert set(weather) == set(
            client.tools()["all_get-structured-content"]["outputSchema"]["properties"]
        )
        eventually(lambda: "all_trigger-elicitation-request" in client.tools())
        assert "blue" in text_of(client.call("all_trigger-elicitation-request"))

        prompts = [prompt["name"] for prompt in client.request("prompts/list")["prompts"]]
        assert {"all_simple-prompt", "all_args-prompt"} <= set(prompts)
        assert client.request("resources/list")["resources"]
        link = client.call("all_get-resource-links", count=2)["content"][-1]["uri"]
        (linked,) = client.request("resources/read", {"uri": link})["contents"]
        assert linked["text"].startswith("Resource 2")

        call = {"name": LONG[0], "arguments": LONG[1], "_meta": {"progressToken": 1}}
        running = client.begin("tools/call", call)
        eventually(
            lambda: 600 in [p.get("total") for p in client.received("notifications/progress")]
        )
        kill_child(client, commands["all"])
        assert "lost during this call" in text_of(running.result())
        assert "5" in text_of(client.call("all_get-sum", a=2, b=3))

        os.mkfifo(root / "pipe")
        call = {"name": "fs_read_text_file", "arguments": {"path": str(root / "pipe")}}
        running = client.begin("tools/call", call)
        with open(root / "pipe", "w"):
            kill_child(client, commands["fs"])
            assert "lost during this call" in text_of(running.result())
        assert text_of(client.call("fs_read_text_file", path=str(root / "b"))) == "new"


def test_over_acp(root, commands, stage):
    servers = [{"name": n, "command": c[0], "args": c[1:], "env": []} for n, c in commands.items()]
    reading = ("fs_read_text_file", {"path": str(root / "a.txt")})
    after = [("all_get-sum", {"a": 2, "b": 3}), ("all_trigger-elicitation-request", {})]
    stage.plays(Reply(calls=[reading]), Reply(calls=[LONG]), Reply(calls=after), "Done.")
    forms = {"elicitation": {"form": {}}}
    with Acp(root, offers=forms, handlers={"elicitation/create": fill_in}) as editor:
        editor.new(mcpServers=servers)
        turn = editor.begin_prompt("Go")
        eventually(lambda: "/600" in json.dumps(editor.updates("tool_call_update")))
        kill_child(editor, commands["all"])
        assert turn.result()["stopReason"] == "end_turn"
    read, lost, added, asked = results_of(stage.turns[-1])
    assert read == "some text" and "lost during this call" in lost
    assert "5" in added and "blue" in asked
