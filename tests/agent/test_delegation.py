import re
import threading

import pytest

from kodine.events import CallAnnounced
from support.command import write
from support.scripted_model import Failure, Reply, in_turn
from support.stage import is_from, last_of, results_of, system_of, talking, tools_of

pytestmark = pytest.mark.anyio
WRITE = [("write_file", {"path": "a", "content": "x"})]


def task(agent, prompt="Do it", **more):
    return "task", {"subagent_type": agent, "prompt": prompt, **more}


def lead_and_workers(stage, calls, worker):
    """The lead, whose conversation starts with Go, makes `calls` and then stops."""
    lead = in_turn(*calls, "Done.")
    stage.script = lambda r: (lead if r["messages"][1]["content"] == "Go" else worker)(r)


def writes_once(request):
    return last_of(request) if results_of(request) else WRITE


async def go(root, **choice):
    async with talking(root, **choice) as talk:
        await talk.say("Go")
    return talk


async def test_tasks_run_at_once_apart_and_on_the_callers_model(root, stage):
    both = threading.Barrier(2, timeout=30)
    calls = [[task("general", "one"), task("scout", "two")]]
    lead_and_workers(stage, calls, lambda request: f"{both.wait() < 2} {last_of(request)}")
    await go(root, model="kodine/picked")
    assert [text.split("\n")[0] for text in results_of(stage.turns[-1])] == ["True one", "True two"]
    (general,), (scout,) = stage.asked("general"), stage.asked("scout")
    assert (general["model"], len(general["messages"])) == ("picked", 2)
    assert "write_file" in tools_of(general) and "todowrite" not in tools_of(general)
    assert "clone_repo" in tools_of(scout)
    assert {"write_file", "run_command", "task"}.isdisjoint(tools_of(scout))


async def test_a_task_is_resumed_by_its_own_caller_alone(root, stage):
    lead_and_workers(stage, [[task("general", "first")]], lambda request: "One")
    async with talking(root) as talk:
        await talk.say("Go")
        task_id = re.search(r"task_id: (\w+)", last_of(stage.turns[-1]))[1]
        again = [[task("general", "second", task_id=task_id)]]
        lead_and_workers(stage, again, lambda request: "Two")
        await talk.say("More")
    resumed = stage.asked("general")[-1]["messages"][1:]
    assert [message["content"] for message in resumed] == ["first", "One", "second"]
    lead_and_workers(stage, again, lambda request: "Three")
    await go(root)
    assert "not one of your tasks" in last_of(stage.turns[-1])


async def test_a_callers_limit_holds_for_its_sub_agent(root, stage):
    lead_and_workers(stage, [[task("general")]], writes_once)
    talk = await go(root, says="no", agent="plan")
    assert "plan" in talk.person.asked[0].reasons[0]
    async with talking(root, says="no", agent="plan") as talk:
        await talk.say("@general write it")
    assert len(talk.person.asked) == 1 and not (root / "a").exists()


@pytest.mark.parametrize(("pattern", "is_freed"), [("worker-*", True), ("*", False)])
async def test_a_named_worker_keeps_its_own_rules(root, stage, pattern, is_freed):
    lead = {"description": "d", "permission": {"edit": "deny", "task": {pattern: "allow"}}}
    stage.configure(agent={"lead": lead, "worker-1": {"description": "d", "mode": "subagent"}})
    lead_and_workers(stage, [[task("worker-1")]], writes_once)
    await go(root, agent="lead")
    assert (root / "a").exists() == is_freed


async def test_task_rules_bind_the_model_and_not_the_user(root, stage):
    rules = {"*": "deny", "orchestrator-*": "allow", "code-reviewer": "ask"}
    workers = {name: {"description": "d"} for name in ("orchestrator-planner", "code-reviewer")}
    lead = {"mode": "primary", "description": "d", "permission": {"task": rules}}
    stage.configure(agent={"orchestrator": lead, **workers})
    lead_and_workers(stage, [[task(n) for n in ("general", *workers)]], lambda request: "Ran")
    async with talking(root, says="no", agent="orchestrator") as talk:
        await talk.say("Go")
        offered = tools_of(stage.turns[0])["task"]["description"].split("\n")[1:]
        assert offered == [f"- {name}: d" for name in workers]
        starts = [text[:8].split()[0] for text in results_of(stage.turns[-1])]
        assert starts == ["Denied:", "Ran", "The"]
        assert (await talk.say("@general help")).text == "Ran"


async def test_nesting_ends(root, stage):
    def nest(request):
        return (
            [task("general")] if "task" in tools_of(request) and not results_of(request) else "End"
        )

    stage.script = nest
    await go(root)
    assert len(stage.turns) == 5


async def test_a_stuck_sub_agent_is_stopped(root, stage):
    lead_and_workers(stage, [[task("explore")]], lambda request: [("list_files", {})])
    talk = await go(root, says="no")
    assert "kept repeating" in last_of(stage.turns[-1])
    assert talk.person.asked[0].announced.origin.agent == "explore"


async def test_explorers_use_their_slots_and_extra_queries_wait(root, stage):
    both = threading.Barrier(2, timeout=30)

    def explorer(request):
        if last_of(request) in "ab":
            both.wait()
        return Failure(400) if last_of(request) == "c" else f"About {last_of(request)}"

    explore = {"model": "kodine/usual", "slots": [{"model": "kodine/first"}, {}]}
    stage.configure(explore=explore, agent={"explore": {"permission": "allow"}})
    lead_and_workers(stage, [[("parallel_explore", {"queries": list("abcd")})]], explorer)
    await go(root)
    sections = last_of(stage.turns[-1]).split("## ")[1:]
    assert [section.split()[:2] for section in sections] == [
        *(["a", "About"], ["b", "About"], ["c", "[It"], ["d", "About"])
    ]
    asked = {last_of(request): request for request in stage.asked("explore")}
    assert (asked["a"]["model"], asked["b"]["model"]) == ("first", "usual")
    assert {"read_file", "find_symbols"} <= set(tools_of(asked["a"]))
    assert {"write_file", "run_command", "task", "clone_repo"}.isdisjoint(tools_of(asked["a"]))


async def test_an_explorer_has_a_budget(root, stage):
    stage.expect("thinking_stale")

    def explorer(request):
        reads = [
            ("read_file", {"path": "f", "limit": len(results_of(request)) + n}) for n in (1, 2)
        ]
        return "Wrapped up" if "Step limit" in system_of(request) else reads

    write(root, {"f": "text"})
    stage.configure(explore={"max_tool_calls": 3})
    lead_and_workers(stage, [[("parallel_explore", {"queries": ["a"]})]], explorer)
    talk = await go(root)
    spent = results_of(stage.asked("explore")[-1])
    assert spent[:3] == ["1\ttext"] * 3 and "budget" in spent[3]
    assert talk.of_kind(CallAnnounced)[3].origin.label == "[3/3] [explore-1:kodine:kodine-large]"
    assert "Wrapped up" in last_of(stage.turns[-1])


async def test_a_timeout_keeps_what_was_found(root, stage):
    never = threading.Event()

    def explorer(request):
        assert is_from(request, "explore")
        return "Whole" if last_of(request) == "quick" else Reply("So far", stall=never)

    stage.configure(explore={"timeout": 3})
    lead_and_workers(stage, [[("parallel_explore", {"queries": ["slow", "quick"]})]], explorer)
    await go(root)
    never.set()
    expected = "## slow\n\nSo far\n\n[It timed out after 3 s.]\n\n## quick\n\nWhole"
    assert last_of(stage.turns[-1]) == expected


@pytest.mark.parametrize("rule", ["allow", "ask", "deny"])
async def test_an_explorer_starts_from_a_search_that_its_rules_allow(root, stage, rule):
    write(root, {"mail.py": "def send_receipt(order): pass\n"})
    stage.configure(agent={"explore": {"permission": {"search_code": rule}}})
    calls = [
        [task("explore", "Who mails receipts?"), ("parallel_explore", {"queries": ["receipt"]})]
    ]
    lead_and_workers(stage, calls, lambda request: "Found.")
    await go(root)
    questions = [last_of(request) for request in stage.asked("explore")]
    assert ["function send_receipt" in text for text in questions] == [rule == "allow"] * 2
