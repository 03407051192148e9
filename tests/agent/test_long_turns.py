"""Pruning, compaction, the cost limit and cycles of calls."""

import json
import re
from itertools import pairwise

import pytest

from kodine.agent.mentions import Prompt
from kodine.events import UsageChanged
from kodine.tools.user import Refusal
from support.command import write
from support.pictures import attached, picture
from support.scripted_model import Failure, Reply, in_turn
from support.stage import last_of, results_of, talking, tools_of
from support.systems import needs_bash

pytestmark = pytest.mark.anyio
OPENROUTER = ("openrouter-claude", "openrouter-gemini")
TEXT = "0123456789 0123456789 0123456789\n" * 100
SKILL = {
    ".agents/skills/style/SKILL.md": f"---\ndescription: Style\n---\n{'a' * 2000}MID{'z' * 2000}"
}
TODOS = "todowrite", {"todos": [{"content": "Mend the parser"}]}
FULL = Reply(calls=[("list_files", {})], prompt_tokens=190_000)


def reads(count, first=1):
    return [[("read_file", {"path": "f", "offset": n})] for n in range(first, first + count)]


def priced(stage, **settings):
    """Each reply made by `dollar` then costs one dollar, and the others next to nothing."""
    stage.skip_on(*OPENROUTER, reason="the service reports each cost itself")
    provider = stage.provider(limit={"context": 200_000}, cost={"input": 10, "output": 0})
    stage.configure(provider={"kodine": provider}, **settings)


def dollar(*call):
    return Reply(calls=[call], prompt_tokens=100_000)


@pytest.fixture(autouse=True)
def files(root):
    write(root, {"f": TEXT})


async def test_old_results_go_in_few_steps_and_stay_gone_after_a_resume(root, stage):
    stage.expect("thinking_stale")
    write(root, SKILL)
    stage.configure(window=40_000)
    stage.plays([("skill", {"name": "style"}), TODOS], *reads(18), "Done.")
    async with talking(root) as talk:
        await talk.say("Go")
    async with talking(root, latest=True) as talk:
        await talk.say("Again")
        stored = await talk.session.runtime.store.entries(talk.session.id)
    sent = [turn["messages"] for turn in stage.turns]
    rewrites = [before != after[: len(before)] for before, after in pairwise(sent)]
    assert (sum(rewrites), rewrites[-1], stage.asked("compaction")) == (2, False, [])
    skill, _, oldest, *later = results_of(stage.turns[-1])
    assert "MID" in skill and "Repeat the call" in oldest
    assert all("0123456789" in result for result in later[-5:])
    assert sum("0123456789" in entry.message.text for entry in stored) == 18
    assert "read_result" not in tools_of(stage.turns[-1])


@needs_bash
async def test_a_dropped_command_and_argument_come_back_without_a_second_run(root, stage):
    stage.skip_unless_on("chat", "ollama", "mistral", reason="a signed reply keeps its arguments")
    stage.configure(window=40_000)
    command = "run_command", {"command": "echo ran >> log; cat f"}
    stage.plays([command, ("write_file", {"path": "new", "content": TEXT})], *reads(12), "Done.")
    async with talking(root) as talk:
        await talk.say("Go")
        request = stage.turns[-1]
        stubs = results_of(request)[:2]
        ids = [int(re.search(r"Do not make .* read_result\(id=(\d+)", stub)[1]) for stub in stubs]
        stage.plays([("read_result", {"id": n}) for n in (*ids, 0)], "Done.")
        await talk.say("Look back")
    assert "read_result" in tools_of(request)
    arguments = request["messages"][2]["tool_calls"][1]["function"]["arguments"]
    assert json.loads(arguments) == {"path": "new"}
    output, written, unknown = results_of(stage.turns[-1])[-3:]
    assert TEXT.strip() in output and json.dumps(TEXT) in written and "No dropped" in unknown
    assert (root / "log").read_text() == "ran\n"


@pytest.mark.usefixtures("programs")
async def test_what_cannot_be_got_back_or_is_signed_or_was_fetched_again_stays(root, stage):
    stage.skip_on("ollama", reason="no reply is signed")
    stage.expect("thinking_stale")
    stage.configure(window=40_000)
    signed = Reply(calls=[("write_file", {"path": "new", "content": TEXT})], signature="sig")
    stage.plays(signed, *reads(12), *reads(1), *reads(12, first=20), "Done.")
    async with talking(root) as talk:
        await talk.say("Go")
    # A stale signature may be left out, but what it signed stays.
    signed_calls = [request["messages"][2]["tool_calls"] for request in stage.turns[1:]]
    assert signed_calls[-1] == signed_calls[0]
    assert ["Dropped" in r for r in results_of(stage.turns[-1])[12:15]] == [True, False, True]

    stage.configure(window=40_000, tools={"read_result": False})
    stage.plays([("run_command", {"command": "cat f"})], *reads(12), "Done.")
    async with talking(root) as talk:
        await talk.say("Go")
    assert ["Dropped" in r for r in results_of(stage.turns[-1])[:2]] == [False, True]


async def test_the_users_words_and_folder_instructions_stay(root, stage):
    stage.expect("thinking_stale")
    write(root, {"pkg/AGENTS.md": "Use tabs here.", "pkg/a": TEXT})
    stage.configure(window=40_000, permission={"bash": "ask"})
    first = [("run_command", {"command": "npm ci"}), ("read_file", {"path": "pkg/a"})]
    stage.plays(first, *reads(12), "Done.")
    async with talking(root, says=Refusal("Use pnpm. " * 100)) as talk:
        await talk.say("Go")
        refusal, dropped = results_of(stage.turns[-1])[:2]
        await talk.say("/compact")
        await talk.say("More")
    assert "Use pnpm." in refusal and "Dropped" in dropped and "Use tabs here." in dropped
    assert "Use tabs here." in stage.turns[-1]["messages"][1]["content"]


async def test_an_image_of_an_earlier_turn_is_dropped_and_can_be_shown_again(root, stage):
    stage.skip_on("deepseek", reason="the service takes no images")
    stage.expect("thinking_stale")
    stage.configure(window=40_000)
    stage.plays(*reads(12), "Done.", *reads(8, first=20), [("read_result", {"id": 0})], "Done.")
    async with talking(root) as talk:
        await talk.session.prompt(Prompt("Like this", images=(attached(picture()),)))
        assert attached(picture()).base64 in str(stage.turns[-1])
        await talk.say("More")
    assert [attached(picture()).base64 in str(turn) for turn in stage.turns[-2:]] == [False, True]


async def test_pruning_can_be_turned_off(root, stage):
    stage.configure(window=40_000, compaction={"prune": False})
    stage.plays(*reads(14), "Done.")
    async with talking(root) as talk:
        await talk.say("Go")
    assert all("0123456789" in result for result in results_of(stage.turns[-1]))


async def test_working_state_outlives_each_compaction(root, stage):
    stage.expect("thinking_stale")
    write(root, SKILL)
    first = [("skill", {"name": "style"}), TODOS, ("write_file", {"path": "new.py", "content": ""})]
    stage.plays(first, *reads(3), FULL, *reads(3), "Done.")
    async with talking(root) as talk:
        await talk.say("Go")
        before = talk.of_kind(UsageChanged)[-1].reply.input_tokens
        assert "is compacted" in (await talk.say("/compact keep the API decisions")).text
        counted = talk.of_kind(UsageChanged)[-1].reply.input_tokens
        await talk.say("More")
    _, manual = stage.asked("compaction")
    assert last_of(manual).endswith("keep the API decisions")
    summary = stage.turns[-1]["messages"][1]["content"]
    assert [summary.count(part) for part in ("MID", "Mend the parser", "new.py")] == [1, 1, 1]
    actual = len(json.dumps(stage.turns[-1])) // 4
    assert counted < before and counted == pytest.approx(actual, rel=0.15)


async def test_a_skill_that_the_user_ran_outlives_compaction(root, stage):
    stage.expect("thinking_stale")
    write(root, SKILL)
    stage.plays(*reads(3), "Done.")
    async with talking(root) as talk:
        for text in ("/style", "More", "/compact", "Again"):
            await talk.say(text)
    summary = stage.turns[-1]["messages"][1]["content"]
    assert "Condensed" in summary and "MID" in summary


async def test_a_failed_summary_never_replaces_the_history(root, stage):
    stage.expect("thinking_stale")
    failures = [
        (Reply("I can't help with that.", finish="content_filter"), "declined"),
        (Reply("I can't help with that."), "declined"),
        (Reply("The user wa", finish="length"), "cut"),
        (Reply(""), "empty"),
        (Failure(400, "no such model"), "no such model"),
    ]
    stage.plays(*reads(3), "Done.")
    async with talking(root) as talk:
        await talk.say("Go")
        before = stage.turns[-1]["messages"]
        for answer, why in failures:
            stage.hidden["compaction"] = lambda request, answer=answer: answer
            said = (await talk.say("/compact")).text
            assert "Compaction failed" in said and why in said
        await talk.say("More")
        assert stage.turns[-1]["messages"][:-2] == before

        stage.plays(FULL, "Done.")
        await talk.say("Fill it")
        assert "Old tool results are left out instead" in talk.notices
        assert "0123456789" not in str(stage.turns[-1])


async def test_a_failed_summary_is_tried_again_once_the_conversation_has_grown(root, stage):
    stage.expect("thinking_stale")
    stage.configure(compaction={"prune": False})
    stage.hidden["compaction"] = in_turn("", "", "Brief")
    larger = Reply(calls=[("todoread", {})], prompt_tokens=250_000)
    stage.plays(*reads(3), FULL, FULL, larger, "Done.")
    async with talking(root) as talk:
        await talk.say("Go")
    has_summary = ["Brief" in turn["messages"][1]["content"] for turn in stage.turns]
    assert has_summary == [False] * 6 + [True]


async def test_a_cut_summary_is_asked_for_again_in_fewer_words(root, stage):
    stage.expect("thinking_stale")
    cut = Reply("The user wa", finish="length")
    stage.hidden["compaction"] = lambda request: "Brief" if "words" in last_of(request) else cut
    stage.plays(*reads(3), FULL, "Done.")
    async with talking(root) as talk:
        await talk.say("Go")
    assert "Brief" in stage.turns[-1]["messages"][1]["content"]


async def test_compacting_says_when_the_window_is_a_guess(root, stage):
    stage.skip_on("ollama", reason="the server tells every window")
    stage.configure(model="kodine/unlisted")
    stage.plays(*reads(2), FULL, "Done.")
    async with talking(root) as talk:
        await talk.say("Go")
    assert "32,768 tokens is a guess" in talk.notices


async def test_max_cost_stops_a_turn_and_its_sub_agent_and_the_next_turn_goes_on(root, stage):
    priced(stage, max_cost=2.5)
    task = dollar("task", {"subagent_type": "general", "prompt": "Look"})
    stage.plays(task, *(dollar(*calls[0]) for calls in reads(3)), "Done.")
    async with talking(root) as talk:
        assert ((await talk.say("Go")).stop, len(stage.requests)) == ("cost", 3)
        assert talk.notices.count("$3 in this turn, and max_cost is $2.5") == 1
        assert (await talk.say("Go on")).stop == "done"
    assert "limit of `max_cost`" in results_of(stage.turns[-1])[0]


async def test_a_sub_agents_own_limit_stops_it_alone(root, stage):
    priced(stage, agent={"general": {"max_cost": 0.5}})
    task = [("task", {"subagent_type": "general", "prompt": "Look"})]
    stage.plays(task, dollar("list_files", {}), "Done.")
    async with talking(root) as talk:
        assert (await talk.say("Go")).stop == "done"
    assert "limit of `max_cost`" in last_of(stage.turns[-1])


async def test_a_summary_counts_towards_max_cost(root, stage):
    stage.expect("thinking_stale")
    priced(stage, max_cost=2.5)
    stage.hidden["compaction"] = lambda request: Reply("Condensed", prompt_tokens=100_000)
    stage.plays(*reads(2), FULL, "Done.")
    async with talking(root) as talk:
        assert ((await talk.say("Go")).stop, len(stage.turns)) == ("cost", 3)


async def test_max_cost_says_once_that_a_price_is_unknown(root, stage):
    stage.skip_on(*OPENROUTER, "bedrock", reason="the price is known")
    stage.configure(max_cost=0.001)
    stage.plays(*reads(2), "Done.")
    async with talking(root) as talk:
        assert (await talk.say("Go")).stop == "done"
    assert talk.notices.count("max_cost cannot be applied to kodine/kodine-large") == 1


@pytest.mark.parametrize("length", [2, 4])
async def test_a_short_cycle_asks(root, stage, length):
    stage.plays(*reads(length) * 10)
    async with talking(root, says="no") as talk:
        assert ((await talk.say("Go")).stop, len(stage.turns)) == ("stuck", 3 * length)
    assert f"same {length} steps" in talk.person.asked[0].announced.title


async def test_an_edit_and_test_loop_is_no_cycle(root, stage):
    edits = [[("write_file", {"path": "new", "content": str(n)})] for n in range(5)]
    stage.plays(*(step for edit in edits for step in (edit, *reads(1))), "Done.")
    async with talking(root, says="no") as talk:
        assert ((await talk.say("Go")).stop, talk.person.asked) == ("done", [])
