import json
import shlex

import pytest

import kodine
from kodine.config.live import LiveConfig
from kodine.config.loading import current_trust_request
from kodine.config.options import ConfigOptions
from kodine.events import Origin, ToolCall
from kodine.gate import run_call
from kodine.host import open_host
from kodine.tools.user import Nobody
from support.command import configure, write
from support.mcp_client import Mcp, accept, text_of
from support.stage import last_of, results_of, talking
from support.systems import needs_bash, needs_program

pytestmark = pytest.mark.anyio
LOG = 'cat >> "$HOME/events"'
REFUSE = "echo not here >&2; exit 2"
NEW = {"path": "a.txt", "content": "a\n"}


def on(event, command, matcher="", **more):
    handler = {"type": "command", "command": command, **more}
    return {event: [{"matcher": matcher, "hooks": [handler]}]}


def says(**answer):
    return f"echo {shlex.quote(json.dumps(answer))}"


def decides(decision, **more):
    answer = {"permissionDecision": decision, "permissionDecisionReason": "my reason", **more}
    return says(hookSpecificOutput={"hookEventName": "PreToolUse", **answer})


def logged(home):
    path = home / "events"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def config_of(root):
    return LiveConfig(ConfigOptions(root)).current()


@pytest.mark.parametrize(
    ("command", "runs", "told"),
    [
        (REFUSE, False, "not here"),
        (decides("deny"), False, "my reason"),
        (says(decision="block", reason="old form"), False, "old form"),
        (decides("ask"), False, "needs approval"),
        (decides("allow", updatedInput={"content": "b"}), False, 'again with: {"content": "b"}'),
        (says(**{"continue": False, "stopReason": "enough"}), False, "enough"),
        (decides("allow", additionalContext="a hint"), True, "a hint"),
        (says(systemMessage="for you"), True, "for you"),
        (decides("perhaps"), True, "unknown decision"),
        ("echo broke >&2; exit 1", True, "exit code 1, so it had no say. broke"),
        ("./missing.sh", True, "exit code 127"),
        ("echo '{oops'", True, "not one JSON object"),
    ],
)
@needs_bash
async def test_answers_before_a_call(root, project, command, runs, told):
    configure({"hooks": on("PreToolUse", command, "Edit|Write")})
    result = await project.call("write_file", NEW)
    assert ((root / "a.txt").exists(), result.is_error) == (runs, not runs)
    assert told in result.text


@needs_program("sh")
async def test_a_hook_with_args_passes_them_to_no_shell(root, project):
    words = ["-c", 'echo "$0" >&2; exit 2', "${CLAUDE_PROJECT_DIR}/$(touch x) *"]
    configure({"hooks": on("PreToolUse", "sh", args=words)})
    assert f"{root.as_posix()}/$(touch x) *" in (await project.call("write_file", NEW)).text
    assert list(root.iterdir()) == []


@needs_bash
async def test_a_slow_hook_is_stopped_and_named(project):
    configure({"hooks": on("PreToolUse", "sleep 60", timeout=0.05)})
    assert "was stopped after 0.05 s" in (await project.call("list_files")).text


@pytest.mark.parametrize("action", ["ask", "deny"])
@needs_bash
async def test_a_hook_cannot_loosen_a_rule(root, project, action):
    configure({"hooks": on("PreToolUse", decides("allow")), "permission": {"edit": action}})
    assert (await project.call("write_file", NEW)).is_error
    assert not (root / "a.txt").exists()


@needs_bash
async def test_scripts_get_claude_codes_names_for_each_file_and_command(root, home, project):
    write(root, {"a.txt": "1\nold\n2\n", "b.txt": "old\n"})
    configure({"hooks": on("PreToolUse", LOG), "tests": {"command": "echo tested"}})
    await project.call("replace_in_files", {"pattern": "old", "replacement": "new"})
    await project.call("move_file", {"path": "b.txt", "new_path": "c.txt"})
    await project.call("read_file", {"path": "a.txt"})
    await project.call("run_command", {"command": "true", "timeout": 2})
    await project.call("run_tests")
    events = logged(home)
    seen = [
        (e["tool_name"], e["tool_input"].get("file_path") or e["tool_input"]["command"])
        for e in events
    ]
    a, b, c = (str(root / f"{name}.txt") for name in "abc")
    assert sorted(seen[:4]) == [("Edit", a), ("Edit", b), ("Edit", b), ("Write", c)]
    assert seen[4:] == [("Read", a), ("Bash", "true"), ("Bash", "echo tested")]
    assert {(e["tool_input"]["old_string"], e["tool_input"]["new_string"]) for e in events[:2]} == {
        ("old\n", "new\n")
    }
    assert (events[5]["tool_input"]["timeout"], events[5]["cwd"]) == (2000, str(root))


@pytest.mark.parametrize(
    ("matcher", "condition", "fires"),
    [
        ("run_command", "", True),
        ("Ba.*", "", True),
        ("Edit|Write", "", False),
        ("Bas", "", False),
        ("Bash", "Bash(echo *)", True),
        ("Bash", "Bash(git push:*)", False),
    ],
)
@needs_bash
async def test_matchers(project, matcher, condition, fires):
    configure({"hooks": on("PreToolUse", REFUSE, matcher, **{"if": condition})})
    assert (await project.call("run_command", {"command": "true && echo a"})).is_error == fires


@needs_bash
async def test_what_a_hook_changes_is_part_of_the_edit(root, project):
    write(root, {"a.txt": "first\n"})
    configure(
        {"hooks": on("PostToolUse", f"echo more >> a.txt; echo x > b.txt; {REFUSE}", "Write")}
    )
    result = await project.call("write_file", NEW)
    assert "+more" in result.text and "not here" in result.text and not result.is_error
    assert result.changes[0].after == b"a\nmore\n"
    assert not (await project.call("write_file", NEW)).is_error
    await project.call("undo_changes")
    await project.call("undo_changes")
    assert {path.name: path.read_text() for path in root.iterdir()} == {"a.txt": "first\n"}


@needs_bash
async def test_layers_add_up_and_a_projects_hooks_wait_for_trust(root, home):
    def mark(name):
        return {"hooks": on("PreToolUse", f'echo {name} "$CLAUDE_PROJECT_DIR" >> "$HOME/ran"')}

    async def ran():
        async with kodine.open_project(root, agent="guarded") as project:
            await project.call("list_files")
        lines = sorted((home / "ran").read_text().splitlines())
        (home / "ran").unlink()
        return [line.removesuffix(f" {root.as_posix()}") for line in lines]

    configure(mark("user"))
    write(home, {".claude/settings.json": mark("personal")})
    own = {"hooks": on("PreToolUse", "kodine hook claude-code")}
    agent = f"---\ndescription: d\nhooks: {json.dumps(mark('agent')['hooks'])}\n---\nWork."
    files = {".claude/settings.json": mark("claude"), ".claude/settings.local.json": own}
    write(root, {"kodine.json": mark("project"), ".claude/agents/guarded.md": agent, **files})
    assert await ran() == ["user"]
    notice = (await config_of(root)).trust_request.notice
    assert all(name in notice for name in ("kodine.json", "settings.json", "guarded.md"))
    assert "settings.local.json" not in notice

    current_trust_request(ConfigOptions(root)).keep()
    assert await ran() == ["agent", "claude", "project", "user"]
    assert "claude_hooks" in (await config_of(root)).hooks.report[0]
    write(root, {".claude/settings.json": mark("changed")})
    assert await ran() == ["agent", "project", "user"]
    async with kodine.open_project(root, agent="build") as project:
        script = {"path": ".claude/hooks/guard.sh", "content": ""}
        assert "needs approval" in (await project.call("write_file", script)).text


@pytest.mark.parametrize(
    ("hooks", "told"),
    [
        (on("Notification", "true"), "a Notification hook does not run"),
        (on("Stop", "true", type="prompt"), "its type is 'prompt'"),
        (on("PreToolUse", "true", "("), "no regular expression"),
        (on("Stop", "true", timeout="soon"), "hooks.Stop.timeout"),
        ({"Stop": ["true"]}, "must have the form"),
    ],
)
async def test_a_hook_that_cannot_run_is_a_warning(root, hooks, told):
    configure({"hooks": hooks})
    config = await config_of(root)
    assert told in "\n".join(config.warnings) and not config.hooks.in_force


@needs_bash
async def test_prompts_get_context_or_are_refused(root, stage):
    check = f"if grep -q secret; then {REFUSE}; fi; echo on main"
    stage.configure(
        hooks=on("SessionStart", "echo hello", "startup") | on("UserPromptSubmit", check)
    )
    async with talking(root) as talk:
        assert (await talk.say("my secret")).stop == "error"
        assert "not here" in talk.notices and not stage.requests
        await talk.say("One")
        await talk.say("Two")
    first, second = map(last_of, stage.turns)
    assert ("hello" in first, "on main" in first) == (True, True)
    assert ("hello" in second, "on main" in second) == (False, True)
    assert "secret" not in json.dumps(stage.requests)


@needs_bash
async def test_a_stop_hook_sends_the_agent_back_but_not_for_ever(root, home, stage):
    stage.configure(hooks=on("Stop", f"{LOG}; {REFUSE}"))
    stage.script = lambda request: "Done."
    async with talking(root) as talk:
        assert (await talk.say("Go")).stop == "done"
    assert [event["stop_hook_active"] for event in logged(home)] == [False] + [True] * 8
    assert "not here" in last_of(stage.turns[1]) and "8 times" in talk.notices


@needs_bash
async def test_continue_false_ends_the_turn(root, stage):
    stage.configure(hooks=on("PostToolUse", says(**{"continue": False, "stopReason": "enough"})))
    stage.plays([("list_files", {}), ("write_file", NEW)], "Done.")
    async with talking(root) as talk:
        await talk.say("Go")
    assert (len(stage.turns), (root / "a.txt").exists()) == (1, False)
    assert "enough" in talk.notices


@needs_bash
async def test_an_agents_guard_holds_for_its_sub_agents_alone(root, stage):
    guarded = {"description": "d", "hooks": on("PreToolUse", REFUSE, "Write")}
    stage.configure(agent={"guarded": guarded})
    task = ("task", {"subagent_type": "general", "prompt": "Write"})
    stage.plays([task], [("write_file", NEW)], "Refused.", "Done.")
    async with talking(root, agent="guarded") as talk:
        await talk.say("Go")
    assert "not here" in results_of(stage.turns[2])[0]
    async with kodine.open_project(root, agent="build") as project:
        assert not (await project.call("write_file", NEW)).is_error


@needs_bash
def test_hooks_run_once_in_a_stateless_approval(root, home):
    asks = f"{LOG}; {decides('ask', additionalContext='a hint')}"
    configure({"hooks": on("PreToolUse", asks)})
    with Mcp(root, "--agent", "build", era="stateless", on_form=accept()) as client:
        assert "a hint" in text_of(client.call("write_file", **NEW))
    assert (len(logged(home)), (root / "a.txt").exists()) == (1, True)
    assert "my reason" in json.dumps(client.forms) and "Always" not in json.dumps(client.forms)


@needs_bash
async def test_no_hook_runs_twice_where_claude_code_is_the_client(root):
    groups = [
        *on("PreToolUse", says(additionalContext="for any tool"), "*")["PreToolUse"],
        *on("PreToolUse", says(additionalContext="for Glob"), "Glob")["PreToolUse"],
    ]
    write(root, {".claude/settings.json": {"hooks": {"PreToolUse": groups}}})
    async with open_host(ConfigOptions(root, trust=True)) as host:
        ctx = await host.context(Origin("claude-code"), host.new_caller(), Nobody())
        result = await run_call(host.tool("list_files", ctx), ToolCall("1", "list_files", {}), ctx)
    assert "for Glob" in result.text and "for any tool" not in result.text


@needs_bash
async def test_context_comes_back_after_a_compaction(root, stage):
    hooks = on("SessionStart", "echo use pnpm", "compact")
    stage.configure(hooks=hooks, compaction={"preserve_recent_tokens": 0})
    stage.plays("A long answer. " * 500, "Done.")
    async with talking(root) as talk:
        for text in ("One", "/compact", "Two"):
            await talk.say(text)
    assert ["use pnpm" in json.dumps(turn) for turn in stage.turns] == [False, True]
