import json
import re

import pytest

from support.acp_client import Acp
from support.command import configure, eventually, is_gone, kodine
from support.mcp_client import ERAS, Mcp, text_of
from support.scripted_model import Reply
from support.stage import results_of, tools_of

BLUE = {"action": "accept", "content": {"colour": "blue"}}


@pytest.mark.parametrize("era", ERAS)
def test_an_mcp_client_gets_what_the_server_gives(root, small, era):
    configure({"mcp": {"my": small.entry}})
    with Mcp(root, era=era, on_form=lambda form: BLUE) as client:
        assert client.call("my_search", text="a", more=None)["structuredContent"] == {
            "text": "a",
            "more": None,
        }
        tools = client.tools()
        assert tools["my_search"]["description"] == "About search"
        assert tools["my_search"]["outputSchema"] == {"type": "object"}
        assert "anyOf" in tools["my_search"]["inputSchema"]["properties"]["count"]
        assert tools["my_store"]["annotations"] == {"idempotentHint": True}
        assert all(re.fullmatch(r"[\w-]{1,64}", f"mcp__kodine__{name}") for name in tools)
        assert len([name for name in tools if name.startswith("my_")]) == 11

        kinds = [block["type"] for block in client.call("my_media")["content"]]
        assert kinds == ["text", "image", "audio"]
        long = text_of(client.call("my_long"))
        assert long.startswith("start \ufffd") and "line\nend" in long and len(long) < 31_000
        saved = re.search(r'id="(\w+)"', long)[1]
        assert "line\nline" in text_of(client.call("job", id=saved, action="read"))

        assert json.loads(text_of(client.call("my_ask"))) == BLUE
        assert client.forms[-1]["message"] == 'The MCP server "my" asks: Which colour?'
        assert not client.call("my_store", where="the attic")["isError"]
        assert '"where": "the attic"' in client.forms[-1]["message"]

        hanging = client.begin("tools/call", {"name": "my_hang", "_meta": {"progressToken": "t"}})
        step = {"progressToken": "t", "progress": 2, "total": 5, "message": "Step two"}
        eventually(lambda: step in client.received("notifications/progress"))
        client.notify("notifications/cancelled", {"requestId": hanging.id})
        eventually(lambda: "cancelled" in small.lines)

        client.call("my_grow")
        eventually(lambda: "my_grown" in client.tools())
        if era == "handshake":
            eventually(lambda: client.received("notifications/tools/list_changed"))
    assert all(map(is_gone, small.pids()))


def test_an_editors_server_belongs_to_its_session(root, small, stage):
    server = {"name": "my", "command": small.command[0], "args": small.command[1:], "env": []}
    stage.plays(Reply(calls=[("my_ask", {}), ("my_media", {})]), "Done.")
    forms = {"elicitation": {"form": {}}}
    with Acp(root, offers=forms, handlers={"elicitation/create": lambda form: BLUE}) as editor:
        assert editor.info["agentCapabilities"]["mcpCapabilities"] == {"http": True, "sse": True}
        first = editor.new(mcpServers=[server])
        assert editor.prompt("Go") == "end_turn"
        assert json.loads(results_of(stage.turns[-1])[0]) == BLUE
        assert "iVBORw0KGgo" in json.dumps(editor.updates("tool_call_update"))
        editor.new()
        editor.prompt("Go")
        assert "my_ask" not in tools_of(stage.turns[-1])
        assert not is_gone(small.pids()[0])
        editor.request("session/close", {"sessionId": first})
        eventually(lambda: all(map(is_gone, small.pids())))


def test_an_editor_without_forms_is_asked_with_buttons(root, small, stage):
    stage.configure(mcp={"my": small.entry})
    stage.plays(Reply(calls=[("my_ask", {})]), "Done.")
    with Acp(root, permit="option_0") as editor:
        editor.new()
        editor.prompt("Go")
    assert json.loads(results_of(stage.turns[-1])[0])["content"] == {"colour": "red"}


def test_a_headless_turn_has_the_tools_and_hears_of_a_failure_once(root, small, stage):
    stage.configure(mcp={"my": small.entry, "gone": {"command": ["no-such-program"]}})
    stage.plays(Reply(calls=[("my_store", {"a": 1}), ("my_ask", {})]), "Done.")
    done = kodine(root, "run", "Go")
    assert results_of(stage.turns[-1]) == ['store {"a": 1}', '{"action": "cancel"}']
    assert done.stderr.count("no-such-program could not be started") == 1


def test_an_agents_call_waits_for_a_server_that_missed_the_listing(root, small, stage, programs):
    stage.expect("thinking_stale")
    held = ["after_go", *small.command]
    stage.configure(mcp={"my": {"command": held}})
    answers = iter([[("my_store", {"a": 1})], "Done."])
    stage.script = lambda request: (root / "go").touch() or next(answers)
    done = kodine(root, "run", "Go")
    assert "my_store" not in tools_of(stage.turns[0]) and "still starting" in done.stderr
    assert results_of(stage.turns[-1]) == ['store {"a": 1}']
