"""Each agent option, by its effect on what the model or the user is sent."""

import pytest

from kodine.errors import ConfigError
from support.command import configure, write
from support.stage import is_from, last_of, results_of, system_of, talking, tools_of

pytestmark = pytest.mark.anyio
EDITING = {"write_file", "edit_file", "apply_patch"}
WRITE = [("write_file", {"path": "a", "content": "x"})]


async def first_request(root, stage, agent=None):
    async with talking(root, agent=agent) as talk:
        await talk.say("Hello")
    return stage.turns[-1]


async def test_built_in_and_custom_agents_in_json(root, stage):
    configure("Build it my way.\n", "prompts/build.txt")
    reviewer = {"description": "Reviews", "mode": "subagent", "prompt": "Review."}
    stage.configure(
        agent={
            "build": {"prompt": "{file:./prompts/build.txt}", "permission": {"bash": "allow"}},
            "plan": {
                "model": "kodine/kodine-swift",
                "permission": {"edit": "deny", "bash": "deny"},
            },
            "code-reviewer": reviewer | {"permission": {"edit": "deny"}},
        }
    )
    build = await first_request(root, stage)
    assert system_of(build).startswith("Build it my way.\n")
    assert build["model"] == "kodine-large"
    assert "- code-reviewer: Reviews" in tools_of(build)["task"]["description"]
    plan = await first_request(root, stage, "plan")
    assert is_from(plan, "plan") and plan["model"] == "kodine-swift"
    assert {*EDITING, "run_command"}.isdisjoint(tools_of(plan))
    review = await first_request(root, stage, "code-reviewer")
    assert EDITING.isdisjoint(tools_of(review)) and "run_command" in tools_of(review)


@pytest.mark.parametrize("is_global", [True, False])
@pytest.mark.parametrize(
    ("permission", "gone", "kept"),
    [
        ("edit: deny\n  bash: deny", {*EDITING, "run_command"}, "read_file"),
        ("bash: deny", {"run_command"}, "write_file"),
        ("edit: deny\n  webfetch: deny", {*EDITING, "fetch_page"}, "run_command"),
    ],
)
async def test_markdown_agents(root, stage, is_global, permission, gone, kept):
    fields = "description: Reviews\nmode: subagent\nmodel: kodine/kodine-swift\ntemperature: 0.1"
    text = f"---\n{fields}\npermission:\n  {permission}\n---\n\nOnly look.\n"
    configure(text, "agents/review.md") if is_global else write(
        root, {".kodine/agents/review.md": text}
    )
    async with talking(root) as talk:
        await talk.say("@review this")
    (request,) = stage.turns
    assert system_of(request).startswith("Only look.\n")
    assert request["model"] == "kodine-swift"
    # OpenAI's reasoning models take no temperature.
    assert request.get("temperature") == (None if stage.api == "responses" else 0.1)
    assert gone.isdisjoint(tools_of(request)) and kept in tools_of(request)


@pytest.mark.parametrize(
    ("entry", "on_the_wire"),
    [
        ({}, {"temperature": 0}),
        ({"temperature": 0.8}, {"temperature": 0.8}),
        ({"top_p": 0.9}, {"top_p": 0.9}),
        ({"model": "kodine/qwen3-coder"}, {"temperature": 0.55}),
        ({"reasoningEffort": "high"}, {"reasoning_effort": "high"}),
        ({"textVerbosity": "low", "seed": 7}, {"verbosity": "low", "seed": 7}),
    ],
)
async def test_model_options(root, stage, entry, on_the_wire):
    stage.skip_unless_on("chat", reason="tests/providers/test_options.py has each API's options")
    stage.configure(agent={"a": {"description": "d", "color": "accent", "tags": ["t"], **entry}})
    request = await first_request(root, stage, "a")
    assert on_the_wire.items() <= request.items()
    assert {"color", "tags", "description"}.isdisjoint(request)


@pytest.mark.parametrize("key", ["steps", "maxSteps"])
async def test_steps_end_in_a_wrap_up_even_if_the_model_goes_on(root, stage, key):
    stage.expect("thinking_stale")
    stage.configure(agent={"build": {key: 2}})
    stage.script = lambda r: [("write_file", {"path": f"f{len(results_of(r))}", "content": ""})]
    async with talking(root) as talk:
        assert (await talk.say("Go")).stop == "steps"
    assert sorted(path.name for path in root.iterdir()) == ["f0", "f1"]
    assert ["Step limit" in system_of(request) for request in stage.turns[:3]] == [
        False,
        False,
        True,
    ]
    assert stage.turns[-1].get("tool_choice") == "none" or not tools_of(stage.turns[-1])


async def test_disable_mode_and_hidden(root, stage):
    entries = {
        "explore": {"disable": True},
        "lead": {"mode": "primary", "description": "d"},
        "inner": {"mode": "subagent", "hidden": True, "description": "d"},
        "both": {"description": "d"},
    }
    stage.configure(agent=entries)
    tools = tools_of(await first_request(root, stage))
    offered = [line.split(":")[0][2:] for line in tools["task"]["description"].split("\n")[1:]]
    assert offered == ["general", "scout", "inner", "both"]
    assert "parallel_explore" not in tools
    with pytest.raises(ConfigError, match="disable"):
        await first_request(root, stage, "explore")


async def test_legacy_tool_switches(root, stage):
    entries = {
        "plan": {"tools": {"write": False, "bash": False}},
        "readonly": {"description": "d", "tools": {"find_*": False, "write": False, "edit": False}},
    }
    stage.configure(tools={"write": True, "bash": True}, agent=entries)
    assert {*EDITING, "run_command"} <= set(tools_of(await first_request(root, stage)))
    assert {*EDITING, "run_command"}.isdisjoint(tools_of(await first_request(root, stage, "plan")))
    readonly = tools_of(await first_request(root, stage, "readonly"))
    assert {*EDITING, "find_symbols"}.isdisjoint(readonly) and "document_symbols" in readonly


async def test_an_agents_own_rule_beats_the_global_one(root, stage):
    stage.configure(permission={"edit": "deny"}, agent={"build": {"permission": {"edit": "ask"}}})
    assert EDITING.isdisjoint(tools_of(await first_request(root, stage, "plan")))
    stage.plays(WRITE, "Done.")
    async with talking(root) as talk:
        await talk.say("Go")
    assert len(talk.person.asked) == 1 and (root / "a").exists()


@pytest.mark.parametrize(
    ("rules", "asked"),
    [
        (
            {"*": "ask", "git diff": "allow", "git log*": "allow", "grep *": "allow"},
            {"push", "status"},
        ),
        ({"git push": "ask", "grep *": "allow"}, {"push"}),
        ({"git *": "ask"}, {"diff", "log", "push", "status"}),
        ({"*": "ask", "git status *": "allow"}, {"diff", "log", "push", "-V"}),
    ],
)
async def test_command_patterns(root, stage, rules, asked):
    stage.configure(agent={"build": {"permission": {"bash": rules}}})
    lines = ("git diff", "git log -1", "git push", "git status", "grep -V")
    stage.plays([("run_command", {"command": line}) for line in lines], "Done.")
    async with talking(root, says="no") as talk:
        await talk.say("Go")
    assert {request.announced.title.split()[1] for request in talk.person.asked} == asked


async def test_plan_asks_before_any_edit_or_command(root, stage):
    stage.plays([*WRITE, ("run_command", {"command": "touch b"})], "Done.")
    async with talking(root, says="no", agent="plan") as talk:
        await talk.say("Go")
    assert len(talk.person.asked) == 2 and not list(root.iterdir())


async def test_a_switch_brings_the_agents_model_and_keeps_the_users_pick(root, stage):
    stage.configure(agent={"plan": {"model": "kodine/kodine-swift"}})
    async with talking(root, model="kodine/picked") as talk:
        for agent in ("build", "plan", "build"):
            await talk.session.set_agent(agent)
            await talk.say("Go")
    assert [request["model"] for request in stage.turns] == ["picked", "kodine-swift", "picked"]


async def test_instructions_and_descriptions_reach_sub_agents_too(root, stage):
    write(root, {"AGENTS.md": "Rule A", "CLAUDE.md": "Rule X", "docs/b.md": "Rule B"})
    configure("Rule C", "AGENTS.md")
    stage.configure(
        instructions=["docs/*.md"],
        tool_descriptions={"read_file": "Mine"},
        permission={"task": {"explore": "deny"}},
    )
    async with talking(root) as talk:
        await talk.say("See what @explore says")
    assert [is_from(request, "explore") for request in stage.turns] == [True, False]
    assert "Report from @explore:\nDone." in last_of(stage.turns[1])
    for request in stage.turns:
        assert [f"Rule {name}" in system_of(request) for name in "ABCX"] == [True] * 3 + [False]
        assert tools_of(request)["read_file"]["description"] == "Mine"


async def test_skills(root, stage):
    configure("---\nname: deploy\ndescription: Ships it\n---\nSee steps.txt", "skills/d/SKILL.md")
    steps = configure("Step one", "skills/d/steps.txt")
    write(root, {".claude/skills/secret/SKILL.md": "---\ndescription: No\n---\nHidden"})
    stage.configure(permission={"skill": {"sec*": "deny"}})
    calls = [("skill", {"name": name}) for name in ("deploy", "secret")]
    stage.plays([*calls, ("read_file", {"path": str(steps)})], "Done.")
    async with talking(root, says="no") as talk:
        await talk.say("Go")
    assert tools_of(stage.turns[0])["skill"]["description"].endswith(":\n- deploy: Ships it")
    loaded, denied, read = results_of(stage.turns[1])
    assert ("See steps.txt" in loaded, "Denied" in denied, read) == (True, True, "1\tStep one")


async def test_slash_commands(root, stage):
    commands = {
        "fix": "---\nagent: plan\nmodel: kodine/kodine-swift\n---\n"
        "Fix $1 because $2. All: $ARGUMENTS",
        "look": "---\nagent: explore\n---\nLook at @a.txt",
    }
    write(root, {f".kodine/commands/{name}.md": text for name, text in commands.items()})
    write(root, {"a.txt": "contents"})
    async with talking(root) as talk:
        for text in ("/fix 'a b' it's $1", "/look closely", "/usr/bin is a folder"):
            await talk.say(text)
    fix, look, plain = stage.turns
    assert last_of(fix) == "Fix a b because it's $1. All: 'a b' it's $1"
    assert is_from(fix, "plan") and fix["model"] == "kodine-swift"
    assert is_from(look, "explore") and "closely" in last_of(look) and "contents" in last_of(look)
    assert is_from(plain, "build") and last_of(plain) == "/usr/bin is a folder"


async def test_a_mention_of_a_secret_asks(root, stage):
    write(root, {".env": "K=s3cret", "a.py": "visible"})
    async with talking(root, says="no") as talk:
        await talk.say("Compare @.env, @a.py and me@example.invalid.")
    assert "visible" in last_of(stage.turns[0]) and "s3cret" not in str(stage.requests)
    assert len(talk.person.asked) == 1
