"""Messages, refusals and commands that the user sends in the middle of a conversation."""

import threading
from contextlib import asynccontextmanager

import anyio
import pytest

from kodine.agent.holding import HELD
from kodine.config.options import ConfigOptions
from kodine.errors import ModelError, UsageError
from kodine.events import (
    AgentChanged,
    CallFinished,
    CallStarted,
    MessageJoined,
    Prompt,
    TextDelta,
)
from kodine.host import open_host
from kodine.tools.user import Refusal
from kodine_cli.headless import Choice, Printing, run_turn
from support.command import eventually, write
from support.pictures import attached, picture
from support.scripted_model import Failure, Reply, in_turn
from support.stage import is_from, last_of, results_of, talking, tools_of
from support.systems import needs_bash
from support.turns import edit, put

pytestmark = pytest.mark.anyio

CREATE = ("write_file", {"path": "new.py", "content": "x"})
NO = "do not create new.py"
UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"


def run(line, **more):
    return ("run_command", {"command": line, **more})


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.01)


@asynccontextmanager
async def turn(talk, text="Go"):
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(talk.say, text)
        yield tasks.cancel_scope


def never_answers(talk):
    async def approve(request):
        talk.person.asked.append(request)
        await anyio.sleep_forever()

    talk.person.approve = approve


async def test_a_message_holds_back_the_calls_of_the_reply_that_is_streaming(root, stage):
    stage.skip_on("deepseek", reason="the service takes no images")
    write(root, {"a.py": "first\n"})
    stall = threading.Event()
    calls = [("read_file", {"path": "a.py"}), CREATE]
    stage.plays(Reply("Creating it.", calls=calls, stall=stall), "Understood.")
    async with talking(root) as talk:
        assert not await talk.session.steer(Prompt(NO))
        async with turn(talk):
            await until(lambda: talk.of_kind(TextDelta))
            message = Prompt(f"{NO}, see @a.py", (attached(picture()),))
            assert not await talk.session.steer(Prompt("/undo"))
            assert await talk.session.steer(message)
            assert talk.session.waiting == (message,)
            stall.set()
        assert talk.session.waiting == ()
        entries = await talk.session.runtime.store.entries(talk.session.id)
    assert not (root / "new.py").exists()
    read, created = results_of(stage.turns[1])
    assert "first" in read and created == HELD
    text, image = last_of(stage.turns[1])
    assert text["text"].startswith(NO) and '<attached name="a.py">' in text["text"]
    assert image["type"] == "image_url"
    assert [e.shown for e in entries if e.message.role == "user"] == ["Go", message.text]
    assert [event.prompt for event in talk.of_kind(MessageJoined)] == [message]


@needs_bash
async def test_a_running_command_finishes_and_the_next_call_is_held(root, stage):
    stage.plays([run(f"{UNTIL_GO}; echo built"), CREATE], "Understood.")
    async with talking(root) as talk, turn(talk):
        await until(lambda: talk.of_kind(CallStarted))
        await talk.session.steer(Prompt(NO))
        (root / "go").touch()
    assert results_of(stage.turns[1]) == ["built\n[Exit code 0]", HELD]
    assert last_of(stage.turns[1]) == NO and not (root / "new.py").exists()


async def test_a_message_withdraws_a_question_and_reaches_a_sub_agent(root, stage):
    stage.configure(permission={"edit": "ask"})
    lead = in_turn([CREATE], [("task", {"subagent_type": "general", "prompt": "Make it"})], "Done.")
    worker = in_turn([CREATE], "Left it out.")
    stage.script = lambda request: (worker if is_from(request, "general") else lead)(request)
    async with talking(root) as talk, turn(talk):
        never_answers(talk)
        await until(lambda: len(talk.person.asked) == 1)
        await talk.session.steer(Prompt("have it done by another"))
        await until(lambda: len(talk.person.asked) == 2)
        await talk.session.steer(Prompt(NO))
    *_, of_worker, of_lead = stage.turns
    assert results_of(of_worker) == [HELD] and f"<message>\n{NO}\n" in last_of(of_worker)
    assert results_of(of_lead)[0] == HELD and results_of(of_lead)[1].startswith("Left it out.")
    assert last_of(of_lead) == NO and not (root / "new.py").exists()
    assert talk.of_kind(CallFinished)[0].result.text == HELD


@pytest.mark.parametrize("finish", ["stop", "length"])
async def test_a_message_during_the_last_reply_is_answered(root, stage, finish):
    stall = threading.Event()
    stage.plays(Reply("All done.", finish=finish, stall=stall), "That too.")
    async with talking(root) as talk, turn(talk):
        await until(lambda: talk.of_kind(TextDelta))
        await talk.session.steer(Prompt("taken back"))
        assert await talk.session.withdraw() == (Prompt("taken back"),)
        await talk.session.steer(Prompt("one more"))
        stall.set()
    assert [last_of(request) for request in stage.turns] == ["Go", "one more"]


@pytest.mark.usefixtures("programs")
async def test_a_message_outlasts_a_cancel_an_error_and_the_process(root, stage):
    stage.expect_trials()
    asked, fail = threading.Event(), threading.Event()

    def failing(request):
        asked.set()
        fail.wait()
        return Failure(400)

    async def steer_and_fail(talk):
        await until(asked.is_set)
        await talk.session.steer(Prompt("second"))
        fail.set()

    stage.plays([run("sleep 60")])
    async with talking(root) as talk:
        async with turn(talk) as scope:
            await until(lambda: talk.of_kind(CallStarted))
            await talk.session.steer(Prompt("first"))
            scope.cancel()
        assert "has not read your last message" in talk.notices
        stage.script = failing
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(steer_and_fail, talk)
            with pytest.raises(ModelError):
                await talk.say("Again")
    stage.plays("Back.")
    async with talking(root, session=talk.session.id) as talk:
        assert talk.session.waiting == (Prompt("second"),)
        await talk.say("Once more")
    assert last_of(stage.turns[-1]) == "first\n\nAgain\n\nsecond\n\nOnce more"


async def test_a_refusal_carries_its_reason(root, stage):
    stage.configure(permission={"bash": "ask"})
    stage.plays([run("touch ran")], "Understood.")
    async with talking(root, says=Refusal("use pnpm instead")) as talk:
        await talk.say("Go")
    assert results_of(stage.turns[1])[0].endswith("They said: use pnpm instead")
    assert not (root / "ran").exists()


@needs_bash
async def test_a_slow_command_becomes_a_job_whose_end_is_told_once(root, stage):
    stage.configure(shell={"timeout": 1})
    stage.plays([run("sleep 9", timeout=0.05), run(f"{UNTIL_GO}; exit 3")], "Started.", "Left.")
    async with talking(root) as talk:
        await talk.say("Go")
        limited, slow = results_of(stage.turns[1])
        assert "Timed out after 0.05 s" in limited
        assert "Still running" in slow and len(stage.turns) == 3
        assert "may be killed once you finish" in last_of(stage.turns[2])
        assert "has not seen the outcome of: until" in talk.notices
        assert "its last changes are not recorded" in talk.notices
        assert "Still running, until done" in talk.notices
        [job] = talk.session.ctx.caller.inbox.jobs

        stage.plays([("job", {"id": job.id, "timeout": 600})], "Not yet.")
        async with turn(talk, "Wait for it"):
            await until(lambda: len(talk.of_kind(CallStarted)) == 3)
            await talk.session.steer(Prompt("stop waiting"))
        assert last_of(stage.turns[-1]) == "stop waiting"

        (root / "go").touch()
        await job.ended.wait()
        await talk.say("And now?")
        assert "ended with exit code 3" in last_of(stage.turns[-1])
        await talk.say("Thanks")
    assert str(stage.turns[-1]["messages"]).count("ended with exit code 3") == 1


@needs_bash
async def test_a_slow_commands_changes_are_undone_as_far_as_its_turn_saw_them(root, stage):
    stage.configure(shell={"timeout": 0.05})
    write(root, {"a": "old\n"})
    slow = run(f"echo job > a; {UNTIL_GO}; echo > late; rm go; {UNTIL_GO}; echo 2 >> a")
    async with talking(root) as talk:
        jobs = talk.session.ctx.caller.inbox.jobs

        def lets_it_go_on(request):
            (root / "go").touch()
            eventually(lambda: not (root / "go").exists())
            others = [edit("late", "\n", "edited"), run("echo 1 >> a", timeout=60), put("go", "")]
            return [*others, ("job", {"id": jobs[0].id})]

        steps = in_turn([slow], lets_it_go_on, [run("sleep 60")], "Done.", "Left it.")
        stage.script = lambda request: step(request) if callable(step := steps(request)) else step
        await talk.say("Go")
        assert [(root / name).read_text() for name in ("a", "late")] == ["job\n1\n2\n", "edited"]
        write(root, {"users": "own"})
        await jobs[0].stop()
        await talk.say("/undo")
    assert {path.name: path.read_text() for path in root.iterdir()} == {
        "a": "old\n",
        "users": "own",
    }


@pytest.mark.usefixtures("programs")
async def test_a_headless_run_fails_if_it_must_stop_a_slow_command(root, stage):
    stage.configure(shell={"timeout": 0.05})
    stage.plays([run("sleep 60", background=True), run("sleep 61")], "Built.", "Built.")
    async with open_host(ConfigOptions(root)) as host:
        why = await run_turn(host, Choice(), Prompt("Go"), Printing(), yes=True)
    assert why == "the agent did not wait for `sleep 61`, which was stopped unfinished."


async def test_a_turn_waits_for_a_background_sub_agent_and_stops_it_on_a_cancel(root, stage):
    start = [("task", {"subagent_type": "general", "prompt": "Work", "background": True})]
    lead = in_turn(start, "Started.", "Still going.", "It is done.", start, "Started.")
    release = threading.Event()

    def respond(request):
        return Reply("Found it.", stall=release) if is_from(request, "general") else lead(request)

    stage.script = respond
    async with talking(root) as talk:
        async with turn(talk):
            await until(lambda: talk.notices.count("Waiting for") == 1)
            await talk.session.steer(Prompt("how is it going?"))
            await until(lambda: talk.notices.count("Waiting for") == 2)
            release.set()
        *_, asked, told = [last_of(r) for r in stage.turns if not is_from(r, "general")]
        assert asked == "how is it going?" and "Found it.\n\n[task_id: " in told

        release = threading.Event()
        async with turn(talk) as scope:
            await until(lambda: talk.notices.count("Waiting for") == 3)
            scope.cancel()
        assert "Stopped unfinished, since the turn ended: general: Work" in talk.notices
        await talk.say("What happened?")
    assert "was stopped unfinished" in last_of(stage.turns[-1])


@needs_bash
async def test_the_users_own_command_is_not_asked_about_and_can_be_undone(root, stage):
    stage.configure(permission={"bash": {"*": "ask", "touch denied": "deny"}})
    async with talking(root, says="no", agent="plan") as talk:
        assert (await talk.session.run_command("touch denied")).stop == "error"
        assert (await talk.session.run_command("echo made | tee made")).stop == "done"
        assert (root / "made").exists() and not (root / "denied").exists()
        with pytest.raises(UsageError, match="no command"):
            await talk.session.run_command(" ")
        await talk.say("/undo")
        await talk.say("What happened?")
    assert talk.person.asked == [] and not (root / "made").exists()
    assert "$ echo made | tee made\nmade\n[Exit code 0]" in last_of(stage.turns[0])


async def test_plan_hands_over_to_build_only_on_a_yes(root, stage):
    stage.expect("thinking_stale")
    propose = ("plan_exit", {"plan": "1. Create new.py"})
    async with talking(root, says="no", agent="plan") as talk:
        stage.plays([propose], [CREATE], "Staying.")
        await talk.say("Plan it")
        assert talk.session.state.agent == "plan" and not (root / "new.py").exists()
        assert "1. Create new.py" in talk.of_kind(TextDelta)[0].text

        async def agree(call_id, questions):
            return [[questions[0].options[0]]]

        talk.person.answer = agree
        stage.plays([propose], [CREATE], "Done.")
        await talk.say("Ask again")
        assert talk.session.state.agent == "build" and (root / "new.py").exists()
        assert is_from(stage.turns[-1], "build") and "plan_exit" not in tools_of(stage.turns[-1])
        assert [event.agent for event in talk.of_kind(AgentChanged)] == ["build"]

        await talk.session.set_agent("plan")
        talk.person.takes_questions = False
        stage.plays([propose], "Staying.")
        await talk.say("Nobody is here")
        assert talk.session.state.agent == "plan" and "plan_exit" not in tools_of(stage.turns[-1])


async def test_only_a_mention_that_opens_the_message_calls_a_sub_agent(root, stage):
    async with talking(root) as talk:
        await talk.say("Implement it first. When you are done, have @general review the result.")
        assert 'call task with subagent_type="general"' in last_of(stage.turns[-1])
        for quoted in (
            "```\n@general do it\n```",
            "See:\r\n  ~~~~ text\r\n~~~\r\n@general\r\n  ~~~~\r\n",
            "An open block\n```py\n @general",
            "Is `ask @general now` or ``a ` @general `` right?",
        ):
            await talk.say(quoted)
            assert last_of(stage.turns[-1]) == quoted
        await talk.say("```\ncode\n```\nA lone ` and @general")
        assert "is a sub-agent" in last_of(stage.turns[-1])
    assert not any(is_from(request, "general") for request in stage.turns)


async def test_a_mention_attaches_a_range_of_lines_or_says_why_not(root, stage):
    lines = "".join(f"<{number}>\n" for number in range(1, 31))
    write(root, {"src/a.py": lines, "my file": lines, "b#2": "<7>\n<8>\n"})
    attached = {
        "src/a.py#10-12": [10, 11, 12],
        "src/a.py#L10-L11.": [10, 11],
        "src/a.py:3": [3],
        "src/a.py:3:14": [3],
        "src/a.py:29-99": [29, 30],
        '"my file"#2-3': [2, 3],
        "b#2": [7, 8],
    }
    refused = ["src/a.py#20-10", "src/a.py:0", "src/a.py#top", "src/a.py:31", "src#1", "gone.py:3"]
    async with talking(root) as talk:
        for mention, numbers in (attached | dict.fromkeys(refused, ())).items():
            talk.events.clear()
            await talk.say(f"see @{mention}")
            sent = last_of(stage.turns[-1])
            assert [n for n in range(1, 31) if f"<{n}>" in sent] == list(numbers), mention
            assert ("not attached" in talk.notices) == (mention in refused), mention
