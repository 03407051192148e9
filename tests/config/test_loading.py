import json
import random
from pathlib import Path

import pytest

from kodine.config.jsonc import parse_jsonc
from kodine.config.jsonc_edit import set_value
from kodine.config.loading import load
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.errors import ConfigError
from kodine.permissions.rules import Need
from support.command import configure, write


def loaded(root, **options):
    return load(ConfigOptions(root, **options), Sources(root))


def agent_from(root, text, folder=".kodine/agents"):
    write(root, {f"{folder}/a.md": text})
    return loaded(root).agent("a")


def test_jsonc_as_people_save_it(root, monkeypatch):
    monkeypatch.setenv("X", 'a", "model": "b/c')
    configure(
        '\ufeff{\r\n // {env:UNSET}\r\n "Provider": {"p": {"options": {\r\n'
        '"baseUrl": "http://h//v1", /* key */ "apiKey": "{env:X}",},},},\r\n}'
    )
    config = loaded(root)
    options = config.settings.provider["p"].options
    assert (options.base_url, options.api_key) == ("http://h//v1", 'a", "model": "b/c')
    assert (config.settings.model, config.warnings) == (None, ())


def test_later_layers_win(root):
    configure({"model": "a/1", "small_model": "a/1", "shell": {"timeout": 5}})
    write(
        root, {"kodine.jsonc": {"model": "a/2", "small_model": "a/2"}, "x.json": {"model": "a/3"}}
    )
    settings = loaded(root, extra=root / "x.json").settings
    assert (settings.model, settings.small_model, settings.shell.timeout) == ("a/3", "a/2", 5)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('{\n"a": 1\n"b": 2}', "kodine.json:3"),
        ("[]", "one JSON object"),
        (b'{\n"a": "\xe9"}', "kodine.json:2: this is not UTF-8"),
        ({"permission": {"bash": {"ls": "yes"}}}, 'permission.bash."ls" is "yes". Write "allow"'),
        ({"permissions": {"edit": "deny"}}, 'Rename it to "permission"'),
        ({"model": "gpt"}, "provider/model"),
        ({"agent": {"a": {"temperature": "hot"}}}, "agent.a.temperature"),
        ({"agent": {"a": {"prompt": "{file:gone.txt}"}}}, "agent.a.prompt"),
        ({"agent": {"a": {"prompt": "{file:" + "x" * 300 + "}"}}}, "agent.a.prompt"),
        ({"explore": {"slots": []}}, "explore.slots"),
        pytest.param(" " * 2_000_000, "1 MB", id="huge"),
    ],
)
def test_an_error_names_the_file_the_place_and_the_fix(root, text, says):
    path = configure(text)
    with pytest.raises(ConfigError) as raised:
        loaded(root)
    assert str(path) in str(raised.value)
    assert says in str(raised.value)


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"permission": {"bash": {"ls *": "allow", "*": "ask"}}}, "last match wins"),
        ({"permission": {"bsah": "deny"}}, "can never match"),
        ({"permission": {"bash": {"a && b": "deny"}}}, "judged alone"),
        ({"permission": {"Bash(rm:*)": "deny"}}, "goes under its key"),
        ({"tool_descriptions": {"bash": "x"}}, "not a built-in tool"),
        ({"theme": "dark"}, '"theme" is not supported'),
        ({"default_agent": "nobody"}, '"build" is used'),
        ({"model": "{env:UNSET_NAME}"}, "is not set"),
        ({"agent": {"a": {}}}, "no description"),
        ({"tool_descriptions": {"raed_file": "x"}}, "not a built-in tool"),
    ],
)
def test_warnings(root, settings, says):
    configure(settings)
    (warning,) = loaded(root).warnings
    assert says in warning


@pytest.mark.parametrize(
    ("fields", "name", "value"),
    [
        ("description: Checks: style, tests", "description", "Checks: style, tests"),
        ("description: Use it.\\n<x>a: 'b'</x>", "description", "Use it.\\n<x>a: 'b'</x>"),
        ("description: |\n  One\n  Two", "description", "One\nTwo\n"),
        ("color: #ff6b6b", "color", "#ff6b6b"),
        ("color: blue", "color", "blue"),
        ("model: inherit", "model", None),
        ("model: sonnet", "model", None),
        ("Mode: SubAgent", "mode", "subagent"),
        ("maxSteps: 3", "steps", 3),
        ("tools:", "mode", "all"),
        (
            "name: a\nskills: [s]\ntags: t\nreasoningEffort: high",
            "options",
            {"reasoningEffort": "high"},
        ),
    ],
)
@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
    ],
)
def test_front_matter(root, fields, name, value, saved):
    agent = agent_from(root, saved(f"---\n{fields}\n---\n\nThe prompt.\n"))
    assert (getattr(agent, name), agent.prompt) == (value, "The prompt.")


def test_a_file_with_no_front_matter_is_the_prompt(root):
    assert agent_from(root, "Be {env:HOME}.\n").prompt == "Be {env:HOME}."


def test_a_bare_star_is_a_pattern(root):
    agent = agent_from(root, "---\npermission:\n  bash:\n    *: ask\n---\n")
    assert agent.policy.decide([Need("bash", "ls")]).action == "ask"


@pytest.mark.parametrize("tools", ["Read, Grep", "[Read, Grep]", "\n  - read\n  - grep"])
def test_a_tool_list_is_all_that_an_agent_has(root, tools):
    policy = agent_from(root, f"---\ntools: {tools}\n---\n", ".claude/agents").policy
    tools = {
        "read_file": "read",
        "search_files": "grep",
        "run_command": "bash",
        "edit_file": "edit",
    }
    assert [n for n, key in tools.items() if not policy.ban_on(key, n)] == list(tools)[:2]


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ("mode: all\npermission:\n\t- [", "plan.md:4"),
        ("permissions:\n  edit: deny", 'Rename it to "permission"'),
        ("permission:\n  edit: maybe", '"maybe"'),
    ],
)
def test_a_broken_agent_alone_is_off(root, fields, says):
    write(root, {".kodine/agents/plan.md": f"---\n{fields}\n---\n"})
    config = loaded(root)
    assert "build" in config.agents
    assert says in config.warnings[0]
    with pytest.raises(ConfigError, match="is off"):
        config.agent("plan")


def test_our_own_agent_file_beats_another_tools(root):
    write(root, {".opencode/agent/a.md": "Theirs", ".opencode/agents/b.md": "Also theirs"})
    assert agent_from(root, "Ours").prompt == "Ours"
    assert loaded(root).agent("b").prompt == "Also theirs"


@pytest.mark.anyio
async def test_edits_apply_at_once_and_a_broken_one_keeps_the_last_good(project):
    configure({"tools": {"lsp": False, "find_symbols": True, "edit_file": False}})
    off = {"find_symbols", "document_symbols", "edit_file"}
    assert off.isdisjoint(names := await project.tools()) and "write_file" in names
    configure("{ broken")
    assert await project.tools() == names
    configure({})
    assert off <= set(await project.tools())


def test_setting_a_value_keeps_the_rest_of_the_text():
    text = '\ufeff// top\r\n{\r\n\t"a": [1, {"b": "}"}] // why\r\n}\r\n'
    assert set_value(text, ["m", "k"], 1, Path("f")) == (
        '\ufeff// top\r\n{\r\n\t"a": [1, {"b": "}"}], // why\r\n'
        '\t"m": {\r\n\t\t"k": 1\r\n\t}\r\n}\r\n'
    )
    with pytest.raises(ConfigError, match="a is not an object"):
        set_value(text, ["a", "k"], 1, Path("f"))


def test_any_series_of_values_reads_back():
    chance = random.Random(3)
    for start in ("", "// only a comment", "{}", "{/* c */}", '{"a": {"x": 1,}, // c\n}'):
        text, expected = start, {"a": {"x": 1}} if '"a"' in start else {}
        for _ in range(8):
            outer, inner = chance.choice("ab"), chance.choice("xyz")
            value = chance.choice([1, "//,}", [], {"q": [{}]}])
            expected.setdefault(outer, {})[inner] = value
            text = set_value(text, [outer, inner], value, Path("f"))
        assert json.dumps(parse_jsonc(text, Path("f"), [])) == json.dumps(expected)
        assert ("c" in start) == ("c" in text)


@pytest.mark.parametrize("fields", ["disallowedTools: Write, Edit", "permissionMode: plan"])
def test_another_tools_read_only_agent_is_read_only_here(root, fields):
    write(root, {".claude/agents/plan.md": "---\nname: plan\n---\nTheirs"})
    assert agent_from(root, f"---\n{fields}\n---\n", ".claude/agents").policy.ban_on(
        "edit", "apply_patch"
    )
    assert loaded(root).agent("plan").mode == "primary"


def test_a_server_loads_as_other_clients_write_it(root):
    local = {"type": "stdio", "command": "npx", "args": ["-y", "a b"], "env": {"A": "1"}}
    configure({"mcp": {"a": local, "b": {"type": "http", "url": "http://b"}}, "mcpServers": {}})
    config = load(ConfigOptions(root), Sources(root))
    first, second = config.settings.mcp.values()
    assert (first.command, first.environment) == (["npx", "-y", "a b"], {"A": "1"})
    assert (first.is_local, second.type) == (True, "remote")
    assert config.warnings == ()


def test_a_rule_that_is_repeated_with_the_same_answer_is_no_warning(root):
    configure(
        {"tools": {"write": False, "edit": False}, "permission": {"write": "ask", "*": "ask"}}
    )
    assert load(ConfigOptions(root), Sources(root)).warnings == ()
