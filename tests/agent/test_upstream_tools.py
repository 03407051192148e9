"""What Kodine's own agents get from other MCP servers, and how they search among many tools."""

import json
import sys
from pathlib import Path

import pytest

from kodine.errors import KodineError
from support.command import write
from support.scripted_model import Reply
from support.stage import last_of, results_of, system_of, talking, tools_of

pytestmark = pytest.mark.anyio
TRACKER = {
    "create_issue": "Open a new issue in the tracker.",
    "deleteBranch": "Remove a branch from the repository.",
    "merge_request": "Merge a pull request.",
    "wipe_vault": "Destroy the secrets.",
}
PADDING = {f"report_{number}": "Gives a figure. " * 20 for number in range(60)}


@pytest.fixture
def server(tmp_path):
    """Makes the configuration entry of a server with these tools."""

    def entry(descriptions, **more):
        schema = {"type": "object", "properties": {"id": {"type": "string"}}}
        tools = [
            {"name": name, "description": text, "inputSchema": schema}
            for name, text in descriptions.items()
        ]
        path = tmp_path / f"{len(tools)}.json"
        path.write_text(json.dumps(tools))
        program = Path(__file__).with_name("listing_server.py")
        return {"type": "local", "command": [sys.executable, "-S", str(program), str(path)], **more}

    return entry


def search(query, **more):
    return [("search_tools", {"query": query, **more})]


def upstream_of(request):
    return [name for name in tools_of(request) if name.startswith(("git_", "notes_"))]


async def test_a_search_loads_tools_for_the_rest_of_the_conversation(root, stage, server):
    stage.expect("thinking_stale")
    mcp = {"git": server(TRACKER | PADDING), "notes": server({"add": "Add."}, always_load=True)}
    stage.configure(mcp=mcp, permission={"git_wipe_vault": "deny"})
    stage.plays(
        search("erase branches"),
        [("git_deleteBranch", {}), ("git_merge_request", {})],
        search("select:git_report_7,create_issue, read_file, git_nothing_such"),
        search("destroy the secrets"),
        search("git_wipe_vault", limit=1),
        Reply(calls=search("deleteBranch"), prompt_tokens=190_000),
        "Done.",
    )
    async with talking(root) as talk:
        await talk.say("Go")
    first, found, called, named, unmatched, denied, compacted = stage.turns

    assert upstream_of(first) == ["notes_add"]
    listing = tools_of(first)["search_tools"]["description"]
    assert "- git: create_issue, deleteBranch, merge_request, report_0," in listing
    assert upstream_of(found) == ["notes_add", "git_deleteBranch"]
    assert results_of(called)[-2:] == ["Ran deleteBranch", "Ran merge_request"]
    assert last_of(named).startswith("Loaded: git_report_7, git_create_issue")
    assert "read_file is in your tool list already" in last_of(named)
    assert "No tool is named git_nothing_such" in last_of(named)
    assert last_of(unmatched).startswith("Nothing was loaded") and "create_issue" in last_of(
        unmatched
    )
    assert "No tool is named git_wipe_vault" in last_of(denied)
    for earlier, later in zip(stage.turns, stage.turns[1:], strict=False):
        assert later["tools"][: len(earlier["tools"])] == earlier["tools"]
        assert system_of(later) == system_of(earlier)
        assert "wipe_vault" not in json.dumps(later["tools"])

    assert stage.asked("compaction") and "erase branches" not in json.dumps(compacted["messages"])
    assert {"git_deleteBranch", "git_merge_request", "git_report_7"} < set(upstream_of(compacted))
    stage.plays([("task", {"subagent_type": "general", "prompt": "Help"})], "Done.")
    async with talking(root, latest=True) as talk:
        await talk.say("Again")
    resumed, sub_agent = stage.turns[7:9]
    assert resumed["tools"] == compacted["tools"]
    assert upstream_of(sub_agent) == ["notes_add"] and "search_tools" in tools_of(sub_agent)


async def test_settings_and_rules_decide_whether_there_is_a_search(root, stage, server):
    stage.expect("thinking_stale")
    many, few = {"git": server(TRACKER | PADDING)}, {"git": server(TRACKER)}
    cases = [
        ({"mcp": few}, False),
        ({"mcp": few, "tool_search": "always"}, True),
        ({"mcp": many, "tool_search": False}, False),
        ({"mcp": many, "permission": {"git_report_*": "deny"}}, False),
        ({"mcp": many, "permission": {"*": "deny", "git_*": "allow"}}, False),
        ({"mcp": many, "permission": {"search_tools": "ask"}}, False),
        ({"mcp": many}, True),
    ]
    async with talking(root) as talk:
        for settings, has_search in cases:
            stage.configure(**settings)
            await talk.say("Go")
            tools = tools_of(stage.turns[-1])
            assert ("search_tools" in tools, "git_create_issue" in tools) == (
                has_search,
                not has_search,
            ), settings
    assert talk.notices == "" or stage.refused


async def test_a_huge_server_is_named_in_part_and_searched_in_full(root, stage, server):
    stage.expect("thinking_stale")
    huge = {f"operation_number_{number}": "Does a thing." for number in range(1000, 1700)}
    stage.configure(mcp={"git": server(huge), "notes": server({"add": "Add."})})
    stage.plays(search("operation 1699", limit=1), "Done.")
    async with talking(root) as talk:
        await talk.say("Go")
    listing = tools_of(stage.turns[0])["search_tools"]["description"]
    assert len(listing) < 8500 and "more that a search finds\n- notes: add" in listing
    assert upstream_of(stage.turns[1]) == ["git_operation_number_1699"]


async def test_a_server_gives_instructions_and_prompts_as_commands(root, stage, server):
    stage.expect("thinking_stale")
    write(root, {"private.txt": "Not for the server to attach"})
    stage.configure(mcp={"git": server(TRACKER)})
    async with talking(root) as talk:
        with pytest.raises(KodineError, match="`topic` is missing"):
            await talk.say("/git_triage")
        await talk.say("/git_triage bugs in @private.txt")
        assert last_of(stage.turns[-1]) == "Triage bugs in @private.txt."
        assert "Mind the quota." in system_of(stage.turns[-1])
        assert (await talk.session.commands())["git_triage"] == "Sort it"

        stage.configure(mcp={"git": server(TRACKER)}, permission={"git_*": "deny"})
        await talk.say("/git_triage bugs")
        assert last_of(stage.turns[-1]) == "/git_triage bugs"
        assert "Mind the quota." not in system_of(stage.turns[-1])
        assert "git_triage" not in await talk.session.commands()
