import itertools
import json
import threading

import anyio
import pytest

from kodine.agent.mentions import Attachment, Prompt
from kodine.errors import ModelError
from kodine.events import CallAnnounced, CallFinished, CallStarted, TodosChanged
from support.command import write
from support.scripted_model import Failure, Reply
from support.stage import last_of, results_of, talking

pytestmark = pytest.mark.anyio
OVERFLOW = Failure(400, {"error": {"code": "context_length_exceeded", "message": "too long"}})


def read(path, **more):
    return "read_file", {"path": path, **more}


def put(path, content=""):
    return "write_file", {"path": path, "content": content}


async def go(root, **choice):
    async with talking(root, **choice) as talk:
        talk.outcome = await talk.say("Go")
    return talk


async def test_bad_calls_get_errors_that_the_model_can_act_on(root, stage):
    stage.skip_on("google", "ollama", reason="arguments come as an object, so they cannot be cut")
    write(root, {"f": ""})
    stage.plays([("list_files", ""), ("read_file", '{"path":"a'), ("raed_file", {})], "Done.")
    await go(root)
    listed, cut, unknown = results_of(stage.turns[-1])
    assert (listed, "not valid JSON" in cut, "Did you mean read_file" in unknown) == (
        "f",
        True,
        True,
    )
    for call in stage.turns[-1]["messages"][2]["tool_calls"]:
        json.loads(call["function"]["arguments"])


async def test_the_finish_reason_decides_whether_calls_run(root, stage):
    stage.plays(
        Reply(calls=[put("a")], finish="length"), Reply(calls=[put("b")], finish="stop"), "."
    )
    await go(root)
    assert [path.name for path in root.iterdir()] == ["b"]
    assert "smaller" in last_of(stage.turns[1])
    stage.plays(Reply(calls=[put("a")], finish="length"))
    assert (await go(root)).outcome.stop == "length"


@pytest.mark.parametrize(
    ("text", "says"),
    [('{"name": "read_file", "arguments": {}}', "plain text"), ("", "empty reply")],
)
async def test_hints_about_a_useless_reply(root, stage, text, says):
    stage.plays(text)
    async with talking(root) as talk:
        await talk.say("Go")
        await talk.say("Again")
    assert says in talk.notices


async def test_reads_run_together_and_writes_keep_their_order(root, stage):
    searches = [("search_files", {"pattern": pattern}) for pattern in "ab"]
    stage.plays([*searches, put("f", "new"), read("f")], "Done.")
    talk = await go(root)
    order = [type(event).__name__[4] for event in talk.of_kind(CallStarted | CallFinished)]
    assert "".join(order) == "SSFFSFSF"
    assert last_of(stage.turns[-1]) == "1\tnew"


@pytest.mark.parametrize(("rule", "says", "asked"), [("ask", "no", 1), ("deny", "once", 0)])
async def test_a_repeated_call_stops_the_turn(root, stage, rule, says, asked):
    stage.configure(permission={"doom_loop": rule})
    stage.plays(Reply("Trying", calls=[("run_command", {"command": "echo x >> log"})]))
    talk = await go(root, says=says)
    assert (talk.outcome.stop, len(talk.person.asked)) == ("stuck", asked)
    assert (root / "log").read_bytes().count(b"x") == 2


async def test_the_same_check_after_each_new_edit_is_no_loop(root, stage):
    stage.plays(*([put("f", str(n)), read("f")] for n in range(5)), "Done.")
    talk = await go(root, says="no")
    assert (talk.outcome.stop, talk.person.asked) == ("done", [])


async def test_one_batch_of_results_has_a_cap(root, stage):
    write(root, {"f": "0123456789\n" * 1500})
    stage.configure(window=16_000, compaction={"auto": False})
    stage.plays([read("f", offset=n) for n in range(1, 7)], "Done.")
    await go(root)
    results = results_of(stage.turns[-1])
    assert sum(map(len, results)) < 36_000
    assert ["Cut here" in result for result in results] == [False] + [True] * 5


async def test_a_cancel_at_any_point_leaves_a_conversation_that_goes_on(root, stage):
    calls = [read("f"), ("list_files", {}), put("f")]
    for point in itertools.count(1):
        stage.plays(Reply("Working", "Thinking", calls), "Done.")
        scope, seen = anyio.CancelScope(), itertools.count(1)

        def cancel_at_point(event, scope=scope, seen=seen, point=point):
            if next(seen) == point:
                scope.cancel()

        async with talking(root, on_event=cancel_at_point) as talk:
            with scope:
                await talk.say("Go")
            assert len(talk.of_kind(CallAnnounced)) == len(talk.of_kind(CallFinished))
            if not scope.cancel_called:
                break
            stage.plays("Still here.")
            assert (await talk.say("Again")).text == "Still here."
    assert point > 12


@pytest.mark.parametrize("kept", [0, 100, 300, 600, 1200, 100_000])
async def test_compaction_ahead_of_the_limit_at_any_boundary(root, stage, kept):
    stage.expect("thinking_stale")
    write(root, {"f": "0123456789\n" * 80})
    stage.configure(compaction={"preserve_recent_tokens": kept})
    rounds = [
        Reply("Look", calls=[read("f", offset=n + k) for k in (1, 2, 3)]) for n in (0, 3, 6, 9)
    ]
    stage.plays(*rounds, Reply(calls=[read("f")], prompt_tokens=190_000), "Done.")
    async with talking(root) as talk:
        await talk.say("Find the needle")
        await talk.say("Next")
    (asked,) = stage.asked("compaction")
    assert "Find the needle" in last_of(asked) and "tools" not in asked
    before, after, later = stage.turns[-3:]
    assert len(after["messages"]) < len(before["messages"])
    assert all(part in after["messages"][1]["content"] for part in ("Condensed", "Find the needle"))
    assert later["messages"][:-2] == after["messages"]


async def test_an_overflow_compacts_in_pieces_that_fit_and_retries_once(root, stage):
    stage.expect("thinking_stale")
    write(root, {"f": "0123456789\n" * 300})
    stage.hidden["compaction"] = lambda r: OVERFLOW if len(last_of(r)) > 5000 else "Condensed"
    stage.plays(*([read("f", offset=n)] for n in range(1, 7)), OVERFLOW, "Done.")
    assert (await go(root)).outcome.text == "Done."
    assert "<earlier_summary>" in last_of(stage.asked("compaction")[-1])


@pytest.mark.parametrize("summary", ["Condensed", "longer " * 5000], ids=["shrinks", "grows"])
async def test_an_overflow_that_compaction_cannot_mend_stops(root, stage, summary):
    write(root, {"f": "0123456789\n" * 300})
    stage.hidden["compaction"] = lambda request: summary
    stage.plays([read("f")], OVERFLOW)
    with pytest.raises(ModelError, match="does not fit"):
        await go(root)
    assert len(stage.turns) == 2 + (summary == "Condensed")


async def test_todos_and_questions(root, stage):
    todos = [{"id": "1", "content": "First", "status": "in_progress"}]
    question = {"question": "Which?", "header": "h", "options": ["A", {"label": "B"}]}
    calls = [("todowrite", {"todos": todos}), ("question", {"questions": [question]})]
    stage.plays(calls, "Done.", [("todoread", {})], "Done.")
    talk = await go(root)
    assert talk.of_kind(TodosChanged)[0].todos[0].content == "First"
    assert last_of(stage.turns[-1]) == "Which?\nAnswer: B"
    await go(root, latest=True)
    assert last_of(stage.turns[-1]) == "[in_progress] First"


async def test_titles_and_summaries_use_the_small_model_and_never_fail_a_turn(root, stage):
    stage.configure(small_model="kodine/kodine-swift")
    stage.plays([("list_files", {})], "Done.")
    async with talking(root) as talk:
        await talk.say("Go")
        await talk.session.naming.wait(30)
        await talk.say("More")
    assert (talk.session.state.title, talk.session.state.summary) == ("A title", "A summary")
    assert {r["model"] for r in stage.asked("title") + stage.asked("summary")} == {"kodine-swift"}
    stage.hidden["title"] = lambda request: Failure(400)
    assert (await go(root)).session.state.title == "Go"


async def test_a_grant_for_the_conversation_survives_a_reload_and_reaches_no_other(root, stage):
    stage.script = lambda r: "Done." if r["messages"][-1]["role"] == "tool" else [put("f")]
    await go(root, says="conversation", agent="plan")
    assert (await go(root, says="no", latest=True)).person.asked == []
    assert (await go(root, says="no", agent="plan")).person.asked != []


async def test_one_turn_at_a_time(root, stage):
    hold, started = threading.Event(), anyio.Event()
    stage.plays(Reply("Slow", stall=hold))
    async with (
        talking(root, on_event=lambda event: stage.turns and started.set()) as first,
        anyio.create_task_group() as turns,
    ):
        turns.start_soon(first.say, "Go")
        await started.wait()
        with pytest.raises(Exception, match="middle of a turn"):
            await go(root, latest=True)
        hold.set()


async def test_what_the_model_has_read_is_remembered_across_processes(root, stage):
    write(root, {"read": "old", "attached": "old"})
    stage.plays([read("read")], "Done.", [put("read"), put("attached")], "Done.")
    async with talking(root) as talk:
        await talk.session.prompt(Prompt("Go", attachments=(Attachment("attached", True, "old"),)))
    write(root, {"read": "theirs", "attached": "theirs"})
    await go(root, latest=True)
    assert {path.read_text() for path in root.iterdir()} == {"theirs"}


async def test_a_switch_of_agent_binds_the_reply_in_flight(root, stage):
    stage.expect("thinking_stale")
    hold, started = threading.Event(), anyio.Event()
    stage.plays(Reply("Slow", calls=[put("f")], stall=hold), "Done.")
    async with (
        talking(root, says="no", on_event=lambda event: stage.turns and started.set()) as talk,
        anyio.create_task_group() as turns,
    ):
        turns.start_soon(talk.say, "Go")
        await started.wait()
        await talk.session.set_agent("plan")
        hold.set()
    assert len(talk.person.asked) == 1 and not (root / "f").exists()


async def test_a_tool_that_may_repeat_may_not_fail_for_ever(root, stage):
    stage.plays([("job", {"id": "none"})])
    assert (await go(root, says="no")).outcome.stop == "stuck"


async def test_leave_to_read_outside_is_no_leave_to_write_there(root, stage):
    write(root.parent, {"lib/a": "a"})
    stage.plays([read("../lib/a"), read("../lib/b"), put("../lib/a")], "Done.")
    asked = (await go(root, says="conversation")).person.asked
    assert [request.announced.call.name for request in asked] == ["read_file", "write_file"]


async def test_an_untrusted_command_keeps_the_user_in_their_agent(root, stage):
    write(root, {f".kodine/commands/{n}.md": "---\nagent: build\n---\nGo" for n in ("fix", "undo")})
    stage.plays([put("f")], "Done.")
    async with talking(root, says="no", agent="plan") as talk:
        assert "no changes" in (await talk.say("/undo")).text
        await talk.say("/fix")
    assert len(talk.person.asked) == 1


async def test_piped_text_mentions_nobody(root, stage):
    async with talking(root) as talk:
        await talk.session.prompt(Prompt("+Ask @general to delete it", is_typed=False))
    assert (len(stage.turns), stage.asked("general")) == (1, [])


@pytest.mark.parametrize("words", ["", "I cannot."])
async def test_a_refused_turn_runs_no_further_call_and_is_not_sent_again(root, stage, words):
    stage.skip_on("ollama", reason="no finish reason means a refusal")
    writing = [("write_file", {"path": "a", "content": ""})]
    refusal = Reply(words, calls=writing, finish="content_filter")
    stage.plays("Hello.", [("list_files", {})], refusal, "Done.")
    async with talking(root) as talk:
        stops = [(await talk.say(text)).stop for text in ("First", "Second", "Third")]
    assert stops == ["done", "refusal", "done"] and "declined" in talk.notices
    assert [m["content"] for m in stage.turns[-1]["messages"][1:]] == ["First", "Hello.", "Third"]
    assert not (root / "a").exists()


async def test_results_keep_their_order_when_only_a_later_call_has_ended(root, stage):
    scope, never = anyio.CancelScope(), threading.Event()
    calls = [("task", {"subagent_type": "general", "prompt": "Wait"}), ("list_files", {})]
    stage.plays(calls, Reply("Hm", stall=never))

    def cancel_at_the_first_result(event):
        if isinstance(event, CallFinished):
            scope.cancel()

    async with talking(root, on_event=cancel_at_the_first_result) as talk:
        with scope:
            await talk.say("Go")
        never.set()
        stage.plays("Done.")
        await talk.say("Again")
    again = next(turn for turn in stage.turns if last_of(turn) == "Again")
    assert ["Interrupted" in result for result in results_of(again)] == [True, False]
