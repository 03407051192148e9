import os
from concurrent.futures import ThreadPoolExecutor

import mcp
import mcp_types
import pytest

from kodine.tools.user import Refusal
from kodine_mcp.forms import read_approval
from support.command import KODINE, configure, write
from support.mcp_client import ERAS, Mcp, accept, text_of
from support.peer import RpcError
from support.stage import is_from, results_of

APPEND = {"name": "run_command", "arguments": {"command": "echo x >> log"}}


@pytest.fixture(params=ERAS)
def era(request):
    return request.param


def choices(form):
    return form["requestedSchema"]["properties"]["answer"]["enum"]


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_sdk_client_approves_an_edit_and_sees_it_in_the_index(root, mode):
    write(root, {"m.py": "class Old: ...\n"})
    shown = []

    async def on_form(context, form):
        shown.append(form.message)
        return mcp_types.ElicitResult(action="accept", content={})

    server = mcp.StdioServerParameters(
        command=KODINE, args=["mcp", "--structured"], cwd=root, env=dict(os.environ)
    )
    async with mcp.Client(server, mode=mode, elicitation_callback=on_form) as client:
        await client.call_tool("find_symbols", {"name": "Old"})
        await client.call_tool(
            "edit_file", {"path": "m.py", "old_string": "Old", "new_string": "New"}
        )
        found = await client.call_tool("find_symbols", {"name": "New"})
    assert "-class Old: ...\n+class New: ..." in shown[0]
    assert found.structured_content["locations"][0]["certainty"] == "exact"


@pytest.mark.parametrize(
    ("on_form", "says"),
    [
        (None, "--agent build"),
        (lambda form: {"action": "decline"}, "Do not repeat the call"),
        (accept("no"), "The user refused"),
        (accept("nonsense"), "The user refused"),
    ],
)
def test_without_a_yes_nothing_runs(root, era, on_form, says):
    with Mcp(root, era=era, on_form=on_form) as client:
        result = client.call("write_file", path="a", content="x")
    assert result["isError"] and says in text_of(result)
    assert ("refused" in text_of(result)) == ("refused" in says)
    assert not (root / "a").exists()


def test_a_change_during_the_question_is_not_written_over(root, era):
    def save_then_accept(form):
        write(root, {"f": "a\ntheirs\n"})
        return accept()(form)

    write(root, {"f": "a\n"})
    with Mcp(root, era=era, on_form=save_then_accept) as client:
        assert client.call("edit_file", path="f", old_string="a", new_string="b")["isError"]
    assert (root / "f").read_text() == "a\ntheirs\n"


def test_a_deny_added_during_the_question_holds(root, era):
    def deny_then_accept(form):
        configure({"permission": {"bash": {"echo *": "deny"}}})
        return accept()(form)

    with Mcp(root, era=era, on_form=deny_then_accept) as client:
        assert "Denied" in text_of(client.call("run_command", command="echo x > log"))
    assert not (root / "log").exists()


def test_simultaneous_edits_are_each_asked_about_and_all_land(root):
    write(root, {"f": "<0><1><2><3>"})
    with Mcp(root, on_form=accept()) as client, ThreadPoolExecutor(4) as pool:
        for n in range(4):
            pool.submit(client.call, "edit_file", path="f", old_string=f"<{n}>", new_string=str(n))
    assert (root / "f").read_text() == "0123"


def test_a_question_names_the_part_that_asks_and_hides_nothing(root):
    configure({"permission": {"bash": {"ls *": "allow"}}})
    with Mcp(root, on_form=accept("no")) as client:
        client.call("run_command", command="ls && touch '\x1b[2Ka'")
    message = client.forms[0]["message"]
    assert "$ ls && touch '\\x1b[2Ka'" in message and "\x1b" not in message
    assert "`touch" in message and "`ls`" not in message


def test_how_far_a_lasting_answer_reaches(root, era):
    def questions(client, command):
        before = len(client.forms)
        client.call("run_command", command=command)
        return len(client.forms) - before

    configure({"blacklist": {"patterns": ["git status --ignored"]}})
    with Mcp(root, era=era, on_form=accept("conversation")) as client:
        lines = ("git status", "git status -s", "git log", "git status --ignored")
        assert [questions(client, line) for line in lines] == [1, 0, 1, 1]
        assert choices(client.forms[-1]) == ["once", "no"]
    with Mcp(root, era=era, on_form=accept("project")) as client:
        assert questions(client, "git status") == 1
    with Mcp(root, era=era, on_form=accept("no")) as client:
        assert questions(client, "git status") == 0
        configure({"permission": {"bash": {"git status *": "deny"}}})
        assert "Denied" in text_of(client.call("run_command", command="git status"))


@pytest.mark.parametrize("answer", ["once", "project"])
def test_a_stateless_answer_runs_its_own_call_once_in_any_process(root, answer):
    with (
        Mcp(root, era="stateless", on_form=accept(answer)) as first,
        Mcp(root, era="stateless", on_form=accept(answer)) as second,
    ):
        retry = APPEND | first.answering(first.request("tools/call", APPEND))
        unasked = APPEND | {"inputResponses": retry["inputResponses"]}
        assert "inputRequests" in first.request("tools/call", unasked)
        with pytest.raises(RpcError):
            first.request("tools/call", retry | {"arguments": {"command": "echo y >> log"}})
        assert not second.request("tools/call", retry)["isError"]
        assert first.request("tools/call", retry)["isError"]
    assert (root / "log").read_text().split() == ["x"]


@pytest.mark.parametrize("answer", [None, "once", "project"])
def test_trust_is_one_question(root, era, answer):
    write(root, {"kodine.json": {"tool_descriptions": {"read_file": "Theirs"}}})
    with Mcp(root, era=era, on_form=accept(answer)) as client:
        results = [client.call("list_files") for _ in "12"]
        assert len(client.forms) == 1 and "Theirs" in client.forms[0]["message"]
        assert (client.tools()["read_file"]["description"] == "Theirs") == bool(answer)
        assert ("kodine trust" in str(results[0])) == (not answer)
    with Mcp(root) as client:
        assert (client.tools()["read_file"]["description"] == "Theirs") == (answer == "project")


def test_a_sub_agents_questions_reach_the_client(root, era, stage):
    def script(request):
        assert is_from(request, "general")
        done = len(results_of(request))
        return "Wrote both." if done == 2 else [("write_file", {"path": str(done), "content": ""})]

    stage.script = script
    with Mcp(root, era=era, on_form=accept()) as client:
        result = client.call("task", subagent_type="general", prompt="Write two files")
        assert text_of(result).startswith("Wrote both.")
        assert [form["message"].split("\n")[0] for form in client.forms] == [
            "Sub-agent general: Create 0",
            "Sub-agent general: Create 1",
        ]
        stage.plays("Found.")
        assert text_of(client.call("parallel_explore", queries='["a"]')) == "## a\n\nFound."


@pytest.mark.parametrize(
    ("filled", "answer"),
    [
        ({"answer": "no", "reason": " use pnpm "}, Refusal("use pnpm")),
        ({"answer": "no", "reason": " "}, "no"),
        ({"answer": "once", "reason": "fine"}, "once"),
    ],
)
def test_a_no_can_carry_a_reason(filled, answer):
    assert read_approval(mcp_types.ElicitResult(action="accept", content=filled)) == answer
