import threading

import pytest

from support.acp_client import Acp, choose
from support.command import eventually, is_gone, pid_in, write
from support.peer import RpcError
from support.pictures import attached, picture
from support.scripted_model import Failure, Reply, in_turn
from support.stage import is_from, last_of, results_of

EDIT = ("edit_file", {"path": "m.py", "old_string": "Old", "new_string": "New"})
PIXEL = attached(picture()).base64


def test_a_turn_streams_its_words_calls_plan_and_usage(root, stage):
    write(root, {"m.py": "\nclass Old: ...\n"})
    stage.configure(changes={"show": False})
    todos = ("todowrite", {"todos": [{"content": "Rename"}]})
    stage.plays(
        Reply("", "Let me think", [("find_symbols", {"name": "Old"})]), [todos, EDIT], "Done."
    )
    with Acp(root) as editor:
        editor.new()
        assert editor.prompt("Rename it") == "end_turn"
    assert "result" in editor.messages[-1]
    # Some servers add reasoning of their own to a reply that has calls.
    assert editor.text("agent_thought_chunk").startswith("Let me think")
    assert editor.text() == "Done."
    find, _, edit = editor.updates("tool_call")
    assert (find["kind"], edit["kind"]) == ("search", "edit")
    assert edit["locations"] == [{"path": str(root / "m.py"), "line": 2}]
    diff = {"type": "diff", "path": str(root / "m.py"), "oldText": "\nclass Old: ...\n"}
    last = editor.updates("tool_call_update")[-1]
    assert (last["status"], last["content"]) == (
        "completed",
        [diff | {"newText": "\nclass New: ...\n"}],
    )
    assert editor.updates("plan")[0]["entries"][0]["content"] == "Rename"
    usage = editor.updates("usage_update")[-1]
    assert (usage["used"], usage["size"]) == (stage.usage[2]["total_tokens"], 200_000)
    assert editor.updates("session_info_update")[-1]["title"] == "A title"


def fail(request):
    raise RuntimeError("no dialog")


@pytest.mark.parametrize(
    ("permit", "says"),
    [
        ("once", "Edited"),
        ("no", "refused"),
        ("unknown", "refused"),
        (fail, "did not reach the user"),
    ],
)
def test_a_permission_request_shows_the_diff(root, stage, permit, says):
    write(root, {"m.py": "Old"})
    stage.configure(default_agent="plan")
    stage.plays([EDIT], "Done.")
    with Acp(root, permit=permit) as editor:
        editor.new()
        editor.prompt("Go")
    (asked,) = editor.permissions
    assert asked["toolCall"]["content"][0]["newText"] == "New"
    assert asked["toolCall"]["toolCallId"] == editor.updates("tool_call")[0]["toolCallId"]
    assert says in last_of(stage.turns[-1])
    assert (root / "m.py").read_text() == ("New" if permit == "once" else "Old")


def test_a_cancel_while_streaming_running_or_asking(root, stage, programs):
    never = threading.Event()
    with Acp(root, permit=lambda request: never.wait() and choose("once")(request)) as editor:
        editor.new()
        scenes = [
            (Reply("Slow", stall=never), editor.text),
            (
                [("run_command", {"command": "hold pid"})],
                lambda: pid_in(root / "pid"),
            ),
            (
                [("write_file", {"path": "kodine.json", "content": "{}"})],
                lambda: editor.permissions,
            ),
        ]
        for answer, has_begun in scenes:
            stage.plays(answer)
            turn = editor.begin_prompt("Go")
            eventually(has_begun)
            editor.cancel()
            assert turn.result() == {"stopReason": "cancelled"}
        never.set()
        stage.plays("Back.")
        assert editor.prompt("Again") == "end_turn"
    assert is_gone(pid_in(root / "pid")) and not (root / "kodine.json").exists()
    ended = [u["status"] for u in editor.updates("tool_call_update") if "rawOutput" in u]
    assert ended == ["failed", "failed"]


@pytest.mark.parametrize("offers", [{}, {"subagents": {}}], ids=["as a call", "as a session"])
def test_a_sub_agent_is_shown_and_its_question_reaches_the_parent(root, stage, offers, programs):
    lead = in_turn([("task", {"subagent_type": "general", "prompt": "Touch it"})], "Done.")
    worker = in_turn([("run_command", {"command": "touch f"})], "Touched.")
    stage.script = lambda request: (worker if is_from(request, "general") else lead)(request)
    with Acp(root, offers=offers, permit="once") as editor:
        editor.new()
        editor.ask("session/set_mode", modeId="plan")
        editor.prompt("Go")
        assert len(editor.request("session/list")["sessions"]) == 1
    (asked,) = editor.permissions
    assert asked["sessionId"] == editor.session and "$ touch f" in str(asked["toolCall"]["content"])
    call_id = asked["toolCall"]["toolCallId"]
    statuses = [u.get("status") for u in editor.updates() if u.get("toolCallId") == call_id]
    assert (statuses[0], statuses[-1], (root / "f").exists()) == ("pending", "completed", True)
    assert editor.text().startswith("Done.\n\nChanged files")
    if offers:
        started, ended = editor.updates("subagent_update")
        assert (started["state"]["state"], ended["state"]["state"]) == ("running", "idle")
        assert editor.text(session=started["sessionId"]) == "Touched."
    else:
        assert {u["sessionId"] for u in editor.received("session/update")} == {editor.session}
        assert "general: touch f" in str(editor.updates("tool_call_update"))


def test_images_and_resources_reach_the_model_but_secrets_ask(root, stage):
    stage.skip_on("deepseek", reason="the service takes no images")
    write(root, {"a b.txt": "on disk", ".env": "K=s3cret"})
    blocks = [
        {"type": "image", "mimeType": "image/png", "data": PIXEL},
        {"type": "resource_link", "uri": (root / "a b.txt").as_uri(), "name": "a"},
        {"type": "resource", "resource": {"uri": (root / "new").as_uri(), "text": "unsaved"}},
        {"type": "resource", "resource": {"uri": (root / ".env").as_uri(), "text": "K=s3cret"}},
    ]
    with Acp(root) as editor:
        editor.new()
        editor.prompt("Look \udcff", *blocks)
    sent = str(last_of(stage.turns[0]))
    assert [part in sent for part in (PIXEL, "on disk", "unsaved", "s3cret")] == [True] * 3 + [
        False
    ]


def test_a_mention_keeps_its_place_and_a_selection_its_lines(root, stage):
    write(root, {"a": "one\ntwo\n", "b": ""})
    lines = {
        "type": "resource",
        "resource": {"uri": f"{(root / 'a').as_uri()}#L2:2", "text": "two"},
    }
    link = {"type": "resource_link", "uri": (root / "b").as_uri(), "name": "b"}
    with Acp(root) as editor:
        editor.new()
        editor.prompt("Move ", lines, " into ", link, "Be brief.")
    sent = last_of(stage.turns[0])
    assert sent.startswith(f"Move `{root.as_posix()}/a` into `{root.as_posix()}/b`\nBe brief.")
    assert 'selection="L2:2">\ntwo\n' in sent


@pytest.mark.parametrize("offers", [{}, {"elicitation": {"form": {}}}], ids=["buttons", "form"])
def test_a_question(root, stage, offers):
    stage.plays([("question", {"questions": [{"question": "Which?", "options": ["A", "B"]}]})], ".")
    filled = {"elicitation/create": lambda form: {"action": "accept", "content": {"answer_1": "B"}}}
    with Acp(root, offers=offers, permit="option_1", handlers=filled) as editor:
        editor.new()
        editor.prompt("Go")
    assert results_of(stage.turns[-1]) == ["Which?\nAnswer: B"]
    assert bool(editor.permissions) != bool(offers)


@pytest.mark.parametrize("offers", [{}, {"session": {"notices": {}}}], ids=["in text", "as notice"])
def test_a_retry_is_visible_and_a_failure_is_an_error(root, stage, offers):
    limited = Failure(429, headers={"Retry-After": "0"})
    stage.plays(Reply("Half", cut=True), limited, "Done.", Failure(400, "bad request"))
    with Acp(root, offers=offers) as editor:
        editor.new()
        assert editor.prompt("Go") == "end_turn"
        with pytest.raises(RpcError, match="bad request"):
            editor.prompt("Again")
    assert "Half\n\n> The unfinished reply above is discarded.\n\n" in editor.text()
    assert ("etrying" in editor.text(), "etrying" in str(editor.updates("notice"))) == (
        not offers,
        bool(offers),
    )


@pytest.mark.parametrize("answer", ["once", "no"])
def test_trust_is_asked_once(root, stage, answer):
    write(root, {"kodine.json": {"instructions": ["rules"]}, "rules": "Project rule"})
    with Acp(root, permit=answer) as editor:
        editor.new()
        editor.prompt("Go")
        editor.prompt("Again")
    assert len(editor.permissions) == 1
    assert ("Project rule" in str(stage.turns[0])) == (answer == "once")
    assert editor.text().count("kodine trust") == (answer == "no")
