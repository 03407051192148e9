import json
import random

import pytest

from kodine.config.loading import load
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.permissions.keys import TOOL_NAMES, TOOLS_BY_KEY
from kodine.permissions.rules import Need
from kodine_cli import agent_file
from support.command import configure, kodine, write
from support.stage import last_of
from terminal.pseudo_terminal import ENTER, Terminal

DRAFT = "Here:\n```json\n" + json.dumps({"name": "../SQL Critic", "prompt": "You judge SQL."})
PIECES = (
    *("\n---\n", "\npermission:\n  bash: allow\n", '"', "'", "\\", ": ", " #", "&a ", "*", "é😀"),
    *("{env:HOME}", "{file:nowhere}", "\x1b[2J", "\u2028", "\x85", "\ufffe", "\r", "word", "|"),
)


def loaded(root):
    return load(ConfigOptions(root), Sources(root))


def usable(agent):
    policy = agent.policy
    assert policy.ban_on("server_tool", "server_tool")
    return {
        key
        for key, tools in TOOLS_BY_KEY.items()
        if policy.decide([Need(key, "x")]).action != "deny"
        and not any(policy.ban_on(key, tool) for tool in TOOL_NAMES & {key, *tools})
    }


def create(root, *flags):
    return kodine(root, "agent", "create", "--description", "Reviews the SQL", *flags)


def test_the_five_steps(root, stage, home):
    stage.plays(DRAFT)
    with Terminal(root, "agent", "create", rows=60) as terminal:
        for question, answer in (
            ("Save it for", "global"),
            ("What should the agent do?", "Reviews SQL"),
            ("Name [sql-critic]", "build"),
            ("exists", ""),
            ("Names, numbers", "raed"),
            ("not a permission", "1, GREP"),
        ):
            terminal.shows(question)
            terminal.press(answer, ENTER)
        assert terminal.ends() == 0
    agent = loaded(root).agent("sql-critic")
    assert agent.source == str(home / ".config/kodine/agents/sql-critic.md")
    assert (agent.description, agent.prompt) == ("Reviews SQL", "You judge SQL.")
    assert usable(agent) == {"read", "grep"}
    assert last_of(stage.turns[0]) == "Reviews SQL"


def test_without_a_model_it_writes_a_template_and_never_overwrites(root):
    write(root, {".kodine/agents/reviews-sql.md": "---\ndescription: Mine\n---\nMine"})
    done = create(root, "--permissions", "read,edit", "--mode", "subagent", "--json")
    assert json.loads(done.stdout)["name"] == "reviews-sql-2"
    assert "template" in done.stderr and "warning" not in done.stderr
    agent = loaded(root).agent("reviews-sql-2")
    assert "Reviews the SQL" in agent.prompt
    assert (agent.mode, usable(agent)) == ("subagent", {"read", "edit"})
    assert create(root, "--permissions", "none", "--name", "Reviews-SQL").returncode == 1
    assert loaded(root).agent("reviews-sql").prompt == "Mine"


@pytest.mark.parametrize("flags", [(), ("--permissions", "read", "--name", "../up")])
def test_bad_usage_writes_nothing(root, flags):
    assert create(root, *flags).returncode == 2
    assert list(root.iterdir()) == []


def test_any_description_loads_back_with_the_chosen_permissions(root):
    chance, chosen = random.Random(8), {}
    for number in range(40):
        purpose = "Does " + "".join(chance.choices(PIECES, k=6))
        granted = chance.sample(list(TOOLS_BY_KEY), chance.randrange(len(TOOLS_BY_KEY) + 1))
        text = agent_file.file_text(purpose, "all", granted, agent_file.template(purpose).prompt)
        agent_file.write_new(root / f".kodine/agents/a{number}.md", text)
        chosen[f"a{number}"] = set(granted)
    config = loaded(root)
    assert config.warnings == ()
    assert {name: usable(config.agent(name)) for name in chosen} == chosen


def test_a_chosen_permission_does_not_lift_the_users_own_rules(root):
    configure({"permission": {"bash": {"git push *": "deny"}}})
    assert create(root, "--permissions", "bash", "--scope", "global").returncode == 0
    policy = loaded(root).agent("reviews-sql").policy
    actions = [policy.decide([Need("bash", line)]).action for line in ("git push", "ls")]
    assert actions == ["deny", "allow"]
