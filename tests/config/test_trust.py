import pytest

from kodine.config.loading import load
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.permissions.rules import Need
from support.command import configure, kodine, write
from support.systems import needs_symlinks


def loaded(root):
    return load(ConfigOptions(root), Sources(root))


def edit_action(config):
    return config.policy.decide([Need("edit", "a")]).action


def frees_worker(config):
    caller = config.agent("plan").policy
    return not caller.delegating_to(config.agent("general").policy, "general").inherited


@pytest.mark.parametrize(
    ("settings", "is_in_effect"),
    [
        ({"shell": {"program": "./x"}}, lambda c: c.settings.shell.program),
        ({"tests": {"command": "./x"}}, lambda c: c.settings.tests.command),
        ({"provider": {"p": {"options": {"baseURL": "http://h"}}}}, lambda c: c.settings.provider),
        ({"blacklist": {"patterns": []}}, lambda c: not c.policy.blacklist),
        ({"permission": {"edit": "allow"}}, lambda c: edit_action(c) == "allow"),
        ({"agent": {"plan": {"permission": {"task": {"general": "allow"}}}}}, frees_worker),
        ({"agent": {"plan": {"prompt": "{env:HOME}"}}}, lambda c: c.agent("plan").prompt),
        ({"agent": {"plan": {"prompt": "{file:../note}"}}}, lambda c: c.agent("plan").prompt),
        ({"agent": {"plan": {"prompt": "{file:.env}"}}}, lambda c: c.agent("plan").prompt),
    ],
)
def test_what_waits_for_trust(root, settings, is_in_effect):
    write(root, {"kodine.json": settings, "../note": "text", ".env": "K=1"})
    assert not is_in_effect(config := loaded(root))
    assert "kodine trust" in config.warnings[-1]
    assert is_in_effect(load(ConfigOptions(root, trust=True), Sources(root)))


def test_trust_lasts_until_those_parts_change_or_it_is_revoked(root):
    def program():
        return loaded(root).settings.shell.program

    write(root, {"kodine.json": {"shell": {"program": "a"}}})
    assert '"program": "a"' in kodine(root, "trust").stdout
    assert program() == "a"
    write(root, {"kodine.json": {"shell": {"program": "a"}, "permission": {"edit": "deny"}}})
    assert program() == "a"
    write(root, {"kodine.json": {"shell": {"program": "b"}}})
    assert program() is None
    kodine(root, "trust")
    assert program() == "b"
    kodine(root, "trust", "--revoke")
    assert program() is None
    assert [path.name for path in root.iterdir()] == ["kodine.json"]


def test_an_untrusted_project_can_tighten_and_define(root):
    configure({"permission": {"edit": "allow"}})
    agent = {"description": "d", "prompt": "{file:p.txt}"}
    write(
        root, {"kodine.json": {"permission": {"edit": "deny"}, "agent": {"a": agent}}, "p.txt": "P"}
    )
    config = loaded(root)
    assert (edit_action(config), config.agent("a").prompt, config.warnings) == ("deny", "P", ())


@needs_symlinks
def test_an_untrusted_link_brings_no_outside_file_to_the_model(root):
    write(root.parent, {"private": "secret"})
    (root / ".kodine/agents").mkdir(parents=True)
    for name in ("AGENTS.md", ".kodine/agents/a.md"):
        (root / name).symlink_to(root.parent / "private")
    config = loaded(root)
    assert (config.instructions, "a" in config.agents) == ({}, False)


def test_an_untrusted_project_cannot_shed_the_users_rules_for_an_agent(root):
    configure({"agent": {"build": {"permission": {"edit": "deny"}}, "general": {"disable": True}}})
    off, on = {"disable": True}, {"disable": False}
    agents = {"build": off, "plan": off, "general": on, "dev": {"description": "d"}}
    write(root, {"kodine.json": {"agent": agents}})
    config = loaded(root)
    assert config.agent(config.default_agent).policy.decide([Need("edit", "a")]).action == "deny"
    assert "general" not in config.agents
