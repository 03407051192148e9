"""What an editor sees when its user steps into a turn. One process serves every scene."""

import threading

from kodine.agent.holding import HELD
from support.acp_client import Acp, choose
from support.command import eventually
from support.scripted_model import Reply
from support.stage import last_of, results_of

CREATE = ("write_file", {"path": "new.py", "content": "x"})
ENDED = {"stopReason": "end_turn"}


def test_prompts_join_a_turn_a_no_has_a_reason_and_plan_hands_over(root, stage):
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
