import pytest

from support.acp_client import Acp
from support.command import eventually, write
from support.peer import RpcError
from support.scripted_model import Reply
from support.stage import is_from


def code_of(request, *arguments, **params):
    with pytest.raises(RpcError) as raised:
        request(*arguments, **params)
    return raised.value.code


def values(reply):
    return {option["id"]: option["currentValue"] for option in reply["configOptions"]}


def test_agents_and_models_are_offered_and_kept_in_step(root, stage):
    agents = {"plan": {"model": "kodine/kodine-swift"}, "both": {"description": "d"}}
    stage.configure(agent=agents, command={"hi": {"template": "Hello", "description": "Greets"}})
    with Acp(root) as editor:
        editor.new(_meta={"cwd": "/"})
        assert [m["id"] for m in editor.opened["modes"]["availableModes"]] == [
            "build",
            "plan",
            "both",
        ]
        assert values(editor.opened) == {
            "mode": "build",
            "model": "kodine/kodine-large",
            "effort": "default",
        }
        (announced,) = eventually(lambda: editor.updates("available_commands_update"))
        assert {"compact", "hi"} <= {command["name"] for command in announced["availableCommands"]}
        assert "result" in editor.messages[1]

        editor.ask("session/set_mode", modeId="plan")
        in_plan = {"mode": "plan", "model": "kodine/kodine-swift", "effort": "default"}
        assert values(editor.updates("config_option_update")[-1]) == in_plan
        editor.prompt("/hi")
        editor.ask("session/set_config_option", configId="mode", value="build")
        assert editor.updates("current_mode_update")[-1]["currentModeId"] == "build"
        reply = editor.ask(
            "session/set_config_option", configId="model", value="kodine/kodine-swift"
        )
        assert values(reply) == in_plan | {"mode": "build"}
        editor.prompt("Go")

        assert code_of(editor.ask, "session/fork", cwd=str(root), cursorId="1") == -32602
        original, forked = editor.session, editor.ask("session/fork", cwd=str(root))
        assert values(forked) == values(reply)
        editor.session = forked["sessionId"]
        editor.prompt("/rewind")
        for session, replayed in ((forked["sessionId"], "/hi"), (original, "/hiGo")):
            editor.load(session)
            assert editor.text("user_message_chunk") == replayed
    assert [(is_from(r, "plan"), r["model"]) for r in stage.turns] == [
        (True, "kodine-swift"),
        (False, "kodine-swift"),
    ]


def test_misuse_gets_errors(root, stage):
    with Acp(root, greet=False) as editor:
        assert code_of(editor.new) == -32600
        assert editor.request("initialize", {"protocolVersion": 2})["protocolVersion"] == 1
        editor.process.stdin.write(b"not json\n")
        for cwd in ("relative", str(root / "gone"), 7):
            assert code_of(editor.new, cwd=cwd) == -32602
        assert code_of(editor.load, "unknown") == code_of(editor.prompt, "Go") == -32602
        editor.cancel()
        editor.new()
        assert code_of(editor.ask, "session/unknown") == -32601
        assert code_of(editor.prompt, " ") == -32602
        for mode in ("explore", "title", "nobody"):
            assert code_of(editor.ask, "session/set_mode", modeId=mode) == -32602
        for option, value in (("model", "a/b"), ("colour", "red"), ("mode", True)):
            assert code_of(editor.ask, "session/set_config_option", configId=option, value=value)
        write(root, {"sub/kodine.json": "{"})
        with pytest.raises(RpcError, match=r"kodine\.json:1"):
            editor.new(cwd=str(root / "sub"))
        assert editor.prompt("Go") == "end_turn"


def test_a_session_outlives_its_process(root, stage):
    stage.expect("thinking_stale")
    write(root, {"f": "text\n" * 500})
    calls = [("read_file", {"path": "f"}), ("todowrite", {"todos": [{"content": "Read"}]})]
    stage.plays(Reply("Reading. ", "Hm", calls), "Done.")
    with Acp(root) as editor:
        session = editor.new()
        editor.ask("session/set_mode", modeId="plan")
        editor.prompt("Read @f")
        editor.prompt("/compact")
        editor.new()
        editor.process.kill()
    with Acp(root) as editor:
        (listed,) = editor.request("session/list", {"cwd": str(root)})["sessions"]
        assert (listed["sessionId"], listed["title"]) == (session, "A title")
        assert editor.request("session/list", {"cwd": str(root.parent)})["sessions"] == []
        assert editor.load(session)["modes"]["currentModeId"] == "plan"
        assert (editor.text("user_message_chunk"), editor.text()) == ("Read @f", "Reading. Done.")
        call = editor.updates("tool_call")[0]
        assert (call["title"], call["kind"], call["status"]) == ("Read f", "read", "completed")
        assert editor.updates("plan")
        editor.ask("session/close")
        assert code_of(editor.prompt, "Closed") == -32602
    with Acp(root) as editor:
        editor.load(session, "session/resume")
        assert editor.text() == ""
        editor.prompt("More")
        assert "Condensed" in stage.turns[-1]["messages"][1]["content"]
        editor.ask("session/delete")
        assert editor.request("session/list")["sessions"] == []
        assert code_of(editor.load, session) == -32602


def test_without_a_model_the_editor_is_led_to_set_one_up(root, request):
    with Acp(root, offers={"auth": {"terminal": True}}) as editor:
        in_terminal, check = editor.info["authMethods"]
        assert in_terminal["args"] == ["--setup"]
        editor.new()
        assert code_of(editor.prompt, "Go") == -32000
        assert code_of(editor.request, "authenticate", {"methodId": check["id"]}) == -32000
        request.getfixturevalue("stage")
        editor.request("authenticate", {"methodId": check["id"]})
        assert editor.prompt("Go") == "end_turn"
        assert "model" in values(editor.updates("config_option_update")[-1])
