import json
import threading

import pytest

from support.command import kodine, write
from support.scripted_model import Failure, Reply, in_turn
from support.stage import is_from, last_of, results_of, system_of
from terminal.pseudo_terminal import (
    DOWN,
    ENTER,
    ESCAPE,
    LEADER,
    LEFT,
    PAGE_DOWN,
    PAGE_UP,
    RIGHT,
    TAB,
    UP,
    Terminal,
)


@pytest.fixture
def held():
    """Holds a reply open until the test lets it go."""
    event = threading.Event()
    yield event
    event.set()


def say(terminal, text, *expected):
    terminal.press(text, ENTER)
    terminal.shows(*expected, "ready")


def task(agent, prompt):
    return "task", {"subagent_type": agent, "prompt": prompt, "description": prompt}


def test_a_turn_streams_and_shows_calls_todos_usage_and_changes(root, stage, held):
    stage.skip_unless_on("chat", reason="it sets up a chat-completions provider of its own")
    todos = [{"content": "Look", "status": "completed"}, {"content": "Mend"}]
    calls = [
        ("todowrite", {"todos": todos}),
        ("read_file", {"path": "gone.py"}),
        ("write_file", {"path": "new.py", "content": "x = 1\n"}),
    ]
    stage.configure(model="openai/gpt-4o", provider={"openai": _provider(stage)})
    stage.plays(
        calls,
        Reply("A **bold** start", stall=held, prompt_tokens=12_000),
        "\n\n".join(f"Part {n}." for n in range(40)),
        Failure(400, "no such luck"),
    )
    with Terminal(root, "chat", rows=30) as terminal:
        terminal.shows("ready")
        terminal.press("go", ENTER)
        terminal.shows("A bold start", "working", "1 of 2 done", "☐ Mend")
        assert terminal.cell("bold").bold
        assert terminal.cell("✗ Read gone.py").fg == "red"
        assert terminal.cell("✓ Create new.py").fg == "green"
        held.set()
        terminal.shows("new.py  +1 -0 (added)", "12.0k tokens", "$0.0", "ready")
        say(terminal, "/undo", "new.py")
        terminal.until(lambda: not (root / "new.py").exists())

        say(terminal, "more", "Part 39.")
        terminal.press(PAGE_UP)
        terminal.shows("Part 20.", without="Part 39.")
        terminal.resize(120, 40)
        terminal.shows("─" * 90)
        say(terminal, "fail", "no such luck")
        say(terminal, "/hlep", "There is no command /hlep")
        terminal.press("\x04")
        assert terminal.ends() == 0
        assert b"kodine chat --session" in terminal.raw


def _provider(stage):
    return {"api": "chat", "options": {"baseURL": stage.base_url, "apiKey": "key-1234567"}}


def test_approvals_show_everything_and_ignore_keys_typed_ahead(root, stage, held):
    write(root, {"a.txt": "old\n"})
    content = "\x1b[2J[red]new\n" + "".join(f"line {n}\n" for n in range(15))
    edit = ("edit_file", {"path": "a.txt", "old_string": "old\n", "new_string": content})
    asked = [{"question": "Which?", "options": ["Red", "Blue"]}, "Why?"]
    stage.plays(
        Reply("Wait", stall=held, calls=[edit]),
        [("run_command", {"command": "touch made # \x1b[1K\rls"})],
        [("question", {"questions": asked})],
        "Over \x1b]0;title\x07 &#x202e; <b>[bold]x",
    )
    with Terminal(root, "chat", "--agent", "plan") as terminal:
        terminal.shows("ready")
        terminal.press("go", ENTER)
        terminal.shows("Wait")
        held.set()
        terminal.until(lambda: terminal.press("\x15y", ENTER * is_up(terminal)) or is_up(terminal))
        terminal.shows("then enter", r"+\x1b[2J[red]new", "lines 1-", '"edit": "ask"')
        assert (terminal.cell("-old").fg, terminal.cell("+line 0").fg) == ("red", "green")
        terminal.press(ENTER, "yes please", ENTER, PAGE_DOWN)
        terminal.shows("+line 14", "> yes please", "one letter alone")
        assert (root / "a.txt").read_text() == "old\n"
        terminal.press("\x15y", ENTER)

        terminal.answer("n", r"$ touch made # \x1b[1K\rls", '"bash": "ask"')
        terminal.answer(DOWN + DOWN, "Which?", "Blue")
        terminal.answer("Because", "Why?", "type your own")
        terminal.shows(r"Over \x1b]0;title\x07 \u202e <b>[bold]x", "> y")
        assert terminal.screen.title.startswith("kodine: ")
    assert (root / "a.txt").read_text() == content
    assert not (root / "made").exists()
    assert results_of(stage.turns[-1])[-1] == "Which?\nAnswer: Blue\n\nWhy?\nAnswer: Because"


def is_up(terminal):
    return "Approve?" in terminal.text


def test_tab_completion_paste_and_switching_model(root, stage):
    write(root, {"docs/my notes.md": "the notes"})
    stage.configure(
        agent={
            "artist": {"description": "Paints", "prompt": "Paint.", "color": "#ff6b6b"},
            "secret": {"description": "Hides", "mode": "subagent", "hidden": True},
        },
        command={"review": {"template": "Review it", "description": "Looks it over"}},
    )
    with Terminal(root, "chat") as terminal:
        terminal.shows(" build ")
        terminal.press(TAB)
        terminal.shows(" plan ")
        terminal.press(TAB)
        terminal.shows(" artist ")
        assert terminal.cell("artist").fg == "ff6b6b"

        terminal.press("/rev")
        terminal.shows("Looks it over")
        terminal.press("\x03", "@")
        terminal.shows("@explore", "@artist", "@docs/my notes.md")
        assert "@secret" not in terminal.text and "@plan" not in terminal.text
        terminal.press("note")
        terminal.shows("@docs/my notes.md", without="@explore")
        terminal.press(TAB, "one\ntwo", ESCAPE, ENTER, "\x1b[200~three\r\tfour\x1b[201~")
        say(terminal, "", "Done.")
        assert system_of(stage.turns[0]).startswith("Paint.")
        assert last_of(stage.turns[0]).startswith('@"docs/my notes.md" one\ntwo\nthree\n\tfour')
        assert "the notes" in last_of(stage.turns[0])

        terminal.press(TAB, LEADER, "m")
        terminal.answer("swift", "Switch model")
        terminal.shows(" build  kodine/kodine-swift")
        terminal.press("again", ENTER)
        terminal.until(lambda: len(stage.turns) == 2)
        assert stage.turns[1]["model"] == "kodine-swift"


def test_children_are_visited_while_they_run_and_ask_in_turn(root, stage, held):
    stage.configure(permission={"edit": "ask"})
    parent = in_turn([task("general", "first"), task("general", "second")], "Both done.")

    def script(request):
        if not is_from(request, "general"):
            return parent(request)
        name = request["messages"][1]["content"]
        writing = [("write_file", {"path": name, "content": "x"})]
        return "Over." if results_of(request) else Reply(f"At {name}", stall=held, calls=writing)

    stage.script = script
    with Terminal(root, "chat") as terminal:
        terminal.shows("ready")
        terminal.press("go", ENTER)
        terminal.until(lambda: terminal.text.count("@general") == 2)
        terminal.press(LEADER, DOWN)
        terminal.shows("Sub-agent 1 of 2", "running", "At ")
        one, other = ("first", "second") if "At first" in terminal.text else ("second", "first")
        terminal.press(RIGHT)
        terminal.shows("Sub-agent 2 of 2", f"At {other}")
        terminal.press(LEFT)
        terminal.shows("Sub-agent 1 of 2", f"At {one}")
        terminal.press(UP)
        terminal.shows("┃ go", without="Sub-agent 1")

        held.set()
        terminal.shows("1 more waiting", "Sub-agent general: Create", "then enter")
        approved = "first" if "general: Create first" in terminal.text else "second"
        terminal.press("y", ENTER, "y", ENTER)
        terminal.shows("Approve?", without="more waiting")
        terminal.answer("n")
        terminal.shows("Both done.", "ready")
        assert [path.name for path in root.iterdir()] == [approved]

        terminal.press("\x03", "/new", ENTER)
        terminal.shows("What shall we work on?")
        terminal.press("/resume", ENTER)
        terminal.answer("", "A title")
        terminal.shows("Both done.")
        terminal.press(LEADER, DOWN)
        terminal.shows("Sub-agent 1 of 2", "Over.")


def test_escape_cancels_and_the_conversation_resumes_with_other_keys(root, stage, held):
    stage.expect("thinking_stale")
    stage.configure(
        keybinds={
            "leader": "ctrl+g",
            "switch_agent": "<leader>a,f2",
            "sesion_parent": "up",
            "session_new": "hyper+n",
        }
    )
    stage.plays(
        "Noted.", Reply("Half a", stall=held), [("run_command", {"command": "touch x"})], "On."
    )
    session = json.loads(kodine(root, "run", "--json", "Remember").stdout.splitlines()[-1])
    with Terminal(root, "chat", "--session", session["session"], NO_COLOR="1") as terminal:
        terminal.shows("Remember", "Noted.", 'no action "sesion_parent"', '"hyper+n"')
        terminal.press(TAB, "\x07a")
        terminal.shows(" plan ", "ctrl+g a agent")
        terminal.press("slow", ENTER)
        terminal.shows("Half a")
        terminal.press(ESCAPE)
        terminal.shows("Cancelled.", "ready")
        terminal.press("run", ENTER)
        terminal.shows("Approve?")
        terminal.press(ESCAPE)
        terminal.shows("✗ touch x", "ready", without="Approve?")
        say(terminal, "next", "On.")
        cells = [cell for row in terminal.screen.buffer.values() for cell in row.values()]
        assert {cell.fg for cell in cells} | {cell.bg for cell in cells} == {"default"}
    said = [message.get("content") for message in stage.turns[-1]["messages"][1:5]]
    assert said == ["Remember", "Noted.", "slow", "Half a"]
    assert not (root / "x").exists()


def test_without_a_model_it_helps_to_set_one(root, stage):
    stage.skip_unless_on("chat", reason="it sets up a chat-completions provider of its own")
    stage.configure().unlink()
    with Terminal(root, "chat") as terminal:
        steps = {"Set one up": "y", "Provider": "other", "URL": stage.base_url, "API key (": ""}
        steps |= {"Model [scripted]:": "tiny", "Context window": "128k"}
        for question, answer in steps.items():
            terminal.shows(question)
            terminal.press(answer, ENTER)
        terminal.shows("custom/tiny", "ready")
        say(terminal, "hello", "Done.")


def test_a_projects_configuration_waits_for_trust(root, stage):
    write(root, {"kodine.json": {"default_agent": "plan", "keybinds": {"switch_agent": "f2"}}})
    with Terminal(root, "chat") as terminal:
        terminal.shows("Trust?", "keybinds")
        terminal.answer("y")
        terminal.shows("f2 agent")
        terminal.press("/exit", ENTER)
        assert terminal.ends() == 0


def test_it_refuses_a_pipe(root):
    done = kodine(root, "chat")
    assert (done.returncode, done.stdout) == (2, "")
    assert "kodine run" in done.stderr
