"""The answer "always allow commands that only read", at a terminal and in an editor."""

from support.acp_client import Acp
from support.command import kodine, write
from support.systems import needs_bash
from terminal.pseudo_terminal import ENTER, Terminal

CALLS = [[("run_command", {"command": line})] for line in ("ls", "cat a | wc", "touch made")]


def test_the_chat_offers_it_and_then_asks_only_about_a_write(root, stage):
    write(root, {"a": ""})
    stage.plays(*CALLS, "Over")
    with Terminal(root, "chat", "--agent", "plan") as terminal:
        terminal.shows("ready")
        terminal.press("go", ENTER)
        terminal.answer("r", "$ ls", "Always, in this project: commands that only read")
        terminal.shows("$ touch made", "then enter", without="only read")
        terminal.answer("n")
        terminal.shows("Over")
    assert not (root / "made").exists()


def test_a_single_call_offers_it_and_keeps_the_answer(root):
    with Terminal(root, "call", "run_command", "command=ls") as terminal:
        terminal.shows("or always allow commands that only [r]ead?")
        terminal.press("r", ENTER)
        assert terminal.ends() == 0
    assert kodine(root, "call", "run_command", "command=pwd").returncode == 0
    with Terminal(root, "call", "run_command", "command=touch made") as terminal:
        terminal.shows("[y]es", without="[r]")
        terminal.press("r", ENTER)
        assert terminal.ends() == 1
    assert not (root / "made").exists()


@needs_bash
def test_an_editor_is_offered_it_and_then_asked_only_about_a_write(root, stage):
    write(root, {"a": ""})
    stage.configure(default_agent="plan")
    stage.plays(*CALLS, "Over")
    with Acp(root, permit="read_only") as editor:
        editor.new()
        editor.prompt("Go")
    offers = [[option["optionId"] for option in asked["options"]] for asked in editor.permissions]
    assert ["read_only" in offer for offer in offers] == [True, False]
    assert not (root / "made").exists()
