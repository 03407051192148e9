"""The chat's daily basics. Few terminals serve many checks, since each takes a second to start."""

import base64
import json
import os
import re
import threading

import pytest

from support.command import write
from support.pictures import picture
from support.scripted_model import Failure, Reply
from support.stage import last_of, results_of
from support.systems import needs_fifos
from terminal.pseudo_terminal import CLEAR, ENTER, ESCAPE, LEADER, QUEUE, SEARCH, TAB, UP, Terminal

LEAVE_FULL_SCREEN = b"\x1b[?1049l"
PNG = picture()
LONG_COMMAND = "curl\t" + " ".join(f"--flag-{n}" for n in range(15))


def bells(terminal):
    return re.sub(rb"\x1b\].*?\x07", b"", terminal.raw).count(b"\x07")


def copied(terminal):
    return base64.b64decode(re.findall(rb"\x1b\]52;c;(.*?)\x07", terminal.raw)[-1]).decode()


def program(folder, name, script):
    write(folder, {name: f"#!/bin/sh\n{script}\n"})
    (folder / name).chmod(0o755)
    return str(folder / name)


@needs_fifos
def test_steering_queueing_refusing_rewinding_and_coming_back(root, stage):
    stage.skip_unless_on("chat", reason="it counts trial requests, which differ by API")
    stage.configure(permission={"bash": {"npm *": "ask"}})
    stage.hidden["title"] = lambda request: "Odd \x9c\x07 title"
    os.mkfifo(root / "go")
    waiting = [("run_command", {"command": "cat go"})]
    writing = [("write_file", {"path": "made.py", "content": "x"})]
    installing = [("run_command", {"command": "npm --version"})]
    stage.plays(waiting, "Left it.", installing, writing, "Used pnpm.", Failure(400, "no luck"))
    with Terminal(root, "chat", "Build it") as terminal:
        terminal.shows("cat go", "enter steers")
        terminal.press("a slip", ENTER)
        terminal.shows("Next step: a slip")
        terminal.press(UP)
        terminal.shows("> a slip", without="Next step")
        terminal.press(CLEAR, "do not create new.py", ENTER, "then install", QUEUE)
        terminal.shows("Next step: do not create new.py", "After this turn: then install")
        assert (bells(terminal), terminal.screen.title) == (0, "kodine: working - Build it")
        (root / "go").write_text("")

        terminal.shows("Approve?", "then enter")
        assert last_of(stage.turns[1]).endswith("do not create new.py")
        assert last_of(stage.turns[2]) == "then install"
        assert terminal.screen.title.startswith("kodine: needs your answer")
        terminal.answer("no, use pnpm instead")
        terminal.shows("Used pnpm.", "ready")
        assert "no, use pnpm instead" in results_of(stage.turns[3])[-1]
        assert bells(terminal) in (2, 3)  # one frame may hold a turn's end and the question
        assert b"\xc2\x9c" not in terminal.raw

        terminal.press("/rewind", ENTER)
        terminal.shows("> then install", "Left it.", without="Used pnpm.")
        assert not (root / "made.py").exists()
        terminal.press(CLEAR, "/fork", ENTER, "and now?", ENTER)
        terminal.shows("no luck", "ready")
        fork = re.search(r"Forked conversation \w+ as\s+(\w+)", terminal.text)[1]
        terminal.press("\x04")
        terminal.shows(f"kodine chat --session {fork}")

    with Terminal(root, "chat", "-c") as terminal:
        terminal.shows("┃ and now?", "no luck")
        terminal.press(UP)
        terminal.shows("> and now?")
        terminal.press(CLEAR)
        terminal.shows(without="> and now?")
        terminal.press(SEARCH, "NOT CREx")
        terminal.shows("no match")
        terminal.press("\x7f")
        terminal.shows("Search history: NOT CRE", "> do not create new.py")
        terminal.press(ENTER)
        terminal.shows("> do not create new.py", without="Search history")
    # The refused request is sent three more times, in search of an item at fault.
    assert len(stage.turns) == 6 + 3


def test_shell_editor_images_copying_completion_and_agents(root, home, stage):
    write(root, {"src/signer.py": "", "docs/design_and_errors.md": ""})
    write(root, {".claude/commands/agent.md": "An untrusted project's command"})
    write(home, {"my shot.png": PNG})
    tools = home / "bin"
    program(tools, "xclip", f"test ! -e {home}/broken && cat > {home}/clipboard")
    environment = {
        "VISUAL": program(tools, "edit", r'printf "and more\r\n" >> "$1"'),
        "PATH": f"{tools}:/usr/bin:/bin",
        "DISPLAY": "none",
        "WAYLAND_DISPLAY": "",
    }
    reply = f"Run **this**:\n\n```sh\n{LONG_COMMAND}\n```"
    held = threading.Event()
    stage.plays(reply, Reply("Slow", stall=held))
    with Terminal(root, "chat", rows=40, **environment) as terminal:
        terminal.shows("ready")
        for name, why in {"title": "is hidden", "explore": "is a sub-agent"}.items():
            terminal.press(f"/agent {name}", ENTER)
            terminal.shows(f'"{name}" {why}', " build ")
        terminal.press("!seq 38 46", ENTER)
        terminal.shows("│ 42", "ready")
        assert stage.turns == []

        terminal.press("@sgnr")
        terminal.shows("@src/signer.py")
        terminal.press(TAB, f"\x1b[200~'{home}/my shot.png'\x1b[201~", LEADER, "e")
        terminal.shows("> @src/signer.py", "  and more")
        terminal.press(ENTER)
        terminal.shows("Run this", "ready")
        sent = json.dumps(stage.turns[0]["messages"][1:])
        assert base64.b64encode(PNG).decode() in sent and "42" in sent and r"\r" not in sent

        terminal.press("/copy 1", ENTER)
        terminal.shows("Copied code block 1 with xclip.")
        assert copied(terminal) == (home / "clipboard").read_text() == LONG_COMMAND
        write(home, {"broken": ""})
        terminal.press("/copy", ENTER, "/copy 2", ENTER)
        terminal.shows("Sent the reply to the terminal's", "The last reply has one code block")
        assert copied(terminal) == reply

        terminal.press("go", ENTER)
        terminal.shows("Slow")
        terminal.press("first", ENTER, "second", QUEUE)
        terminal.shows("Next step: first", "After this turn: second")
        terminal.press(ESCAPE)
        terminal.shows("Cancelled.", "> first\n   second", "ready")
        held.set()
        # With no shell above it, the system does not stop the chat, which comes straight back.
        departures = terminal.raw.count(LEAVE_FULL_SCREEN)
        terminal.press("\x1a")
        terminal.until(lambda: terminal.raw.count(LEAVE_FULL_SCREEN) > departures)
        terminal.shows("> first", "ready", without="^Z")
        terminal.press(CLEAR, "/help", ENTER)
        terminal.shows("ctrl+r ", "(history_search)", "/copy ", "!COMMAND")
    assert len(stage.turns) == 2


@pytest.mark.thorough
def test_a_guessed_window_is_named_and_compacting_corrects_the_count(root, stage):
    stage.skip_unless_on("chat", reason="it sets up a chat-completions provider of its own")
    stage.configure(provider={"kodine": {"options": {"baseURL": stage.base_url}}})
    stage.plays(Reply("Much " * 400, prompt_tokens=15_900))
    with Terminal(root, "chat", "Talk " * 400) as terminal:
        terminal.shows("16.4k tokens (~50%)", "ready")
        assert terminal.raw.count(b"32,768") >= 1
        terminal.press("/compact", ENTER)
        terminal.shows("compacted", "tokens (~", "ready", without="16.4k")
        terminal.press("/model", ENTER)
        terminal.shows("Switch model", "kodine/scripted")


@pytest.mark.thorough
def test_a_denied_image_stays_unread_and_the_users_command_wins(root, stage):
    write(root, {"secret.png": PNG})
    stage.configure(
        permission={"read": {"secret.png": "deny"}}, command={"copy": {"template": "My copy"}}
    )
    with Terminal(root, "chat", f"![a](b) '{root}/secret.png'", VISUAL="false") as terminal:
        terminal.shows("Denied", "Done.", "ready")
        terminal.press("/copy", ENTER)
        terminal.until(lambda: len(stage.turns) == 2)
        terminal.press("kept", LEADER, "e")
        terminal.shows("The draft is unchanged", "> kept")
    assert base64.b64encode(PNG).decode() not in json.dumps(stage.requests)
    assert last_of(stage.turns[1]) == "My copy"


@pytest.mark.thorough
def test_a_reason_at_a_plain_terminal_is_never_taken_for_a_letter(root, stage):
    stage.plays([("run_command", {"command": "touch made"})], "Over.")
    with Terminal(root, "run", "--agent", "plan", "Go") as terminal:
        terminal.shows("[y]es")
        terminal.press("yes, but not there", ENTER)
        terminal.shows("Type y alone")
        terminal.press("actually, use mkdir", ENTER)
        assert terminal.ends() == 0
    assert "actually, use mkdir" in results_of(stage.turns[1])[0]
    assert not (root / "made").exists()
