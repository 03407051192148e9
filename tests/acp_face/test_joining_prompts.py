"""What an editor sees when its user steps into a turn. One process serves every scene."""

import threading

import pytest

from kodine.agent.holding import HELD
from kodine.workspace.storage import data_home
from support.acp_client import Acp, choose
from support.command import eventually
from support.scripted_model import Reply
from support.stage import last_of, results_of

CREATE = ("write_file", {"path": "new.py", "content": "x"})
ENDED = {"stopReason": "end_turn"}


def test_prompts_join_a_turn_a_no_has_a_reason_and_plan_hands_over(root, stage):
    stage.expect("thinking_stale")
    filled, never = {}, threading.Event()
    handlers = {"elicitation/create": lambda form: {"action": "accept", "content": filled}}
    offers = {"elicitation": {"form": {}}}
    with Acp(root, offers=offers, permit="reason", handlers=handlers) as editor:
        editor.new()
        editor.ask("session/set_mode", modeId="plan")

        filled["answer_1"] = "use pnpm instead"
        stage.plays([CREATE], "Understood.")
        editor.prompt("Go")
        assert results_of(stage.turns[-1])[-1].endswith("They said: use pnpm instead")

        editor.handlers["session/request_permission"] = lambda request: never.wait()
        stage.plays([CREATE], "Left out.")
        first = editor.begin_prompt("Again")
        eventually(lambda: len(editor.permissions) == 2)
        command = editor.begin_prompt("/changes")
        second = editor.begin_prompt("do not create new.py")
        assert first.result() == second.result() == command.result() == ENDED
        assert results_of(stage.turns[-1])[-1] == HELD
        assert last_of(stage.turns[-1]) == "do not create new.py"
        assert editor.text().endswith("Left out.This conversation has no changes to take back.")
        assert editor.received("$/cancel_request") and not (root / "new.py").exists()

        stage.plays(Reply("Slow", stall=never))
        first = editor.begin_prompt("Slowly")
        eventually(lambda: editor.text().endswith("Slow"))
        second = editor.begin_prompt("unread")
        editor.ask("session/set_mode", modeId="plan")
        editor.cancel()
        assert first.result() == second.result() == {"stopReason": "cancelled"}
        editor.load(editor.session)
        assert editor.text("user_message_chunk").endswith("do not create new.pySlowlyunread")

        editor.handlers["session/request_permission"] = choose("no")
        filled["answer_1"] = "Yes, switch to Build and carry it out"
        stage.plays([("plan_exit", {"plan": "Create it."})], [CREATE], "Done.")
        editor.prompt("Plan it")
        assert last_of(stage.turns[-3]) == "unread\n\nPlan it"
        assert editor.updates("current_mode_update")[-1]["currentModeId"] == "build"
        assert (root / "new.py").exists()


@pytest.mark.thorough
def test_a_slow_command_goes_on_in_the_editors_terminal(root, stage):
    stage.configure(shell={"timeout": 4})
    printed, exited = ["compiling\r\n50"], threading.Event()
    handlers = {
        "terminal/create": lambda params: {"terminalId": "1"},
        "terminal/wait_for_exit": lambda params: exited.wait() and {"exitCode": 2},
        "terminal/output": lambda params: {"output": "".join(printed), "truncated": False},
        "terminal/release": lambda params: {},
    }
    stage.plays([("run_command", {"command": "make"})], "It is building.")
    with Acp(root, offers={"terminal": True}, handlers=handlers) as editor:
        editor.new()
        editor.prompt("Build it")
        [running] = results_of(stage.turns[-1])
        assert running.startswith("compiling\n[Still running")
        assert not editor.received("terminal/kill") and not editor.received("terminal/release")
        printed.append("%\r\nfailed\r\n")
        exited.set()
        eventually(lambda: editor.received("terminal/release"))
        stage.plays([("job", {"id": running.split('"')[1]})], "It failed.")
        editor.prompt("And?")
    assert results_of(stage.turns[-1])[-1] == "compiling\n50%\nfailed\n[Exit code 2]"


@pytest.mark.thorough
def test_a_kill_keeps_a_waiting_message(root, stage):
    never = threading.Event()
    stage.plays(Reply("Slow", stall=never))
    with Acp(root) as editor:
        session = editor.new()
        editor.begin_prompt("Go")
        eventually(editor.text)
        editor.begin_prompt("do not create new.py")
        stored = data_home().glob
        eventually(lambda: any(b"new.py" in f.read_bytes() for f in stored("conversations.db*")))
        editor.ask("session/set_mode", modeId="build")
        editor.process.kill()
    stage.plays("Back.")
    with Acp(root) as editor:
        editor.load(session)
        editor.prompt("Go on")
    assert last_of(stage.turns[-1]) == "Go\n\ndo not create new.py\n\nGo on"
