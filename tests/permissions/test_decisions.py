"""What the gate decides for a call. Nothing here is run."""

import random

import pytest

from kodine.config.options import ConfigOptions
from kodine.events import Origin
from kodine.gate import check
from kodine.gate.arguments import parse_arguments
from kodine.host import open_host
from kodine.permissions.grants import grant_for
from kodine.permissions.policy import DEFAULT_RULES, Policy, RuleSet
from kodine.permissions.rules import STRICTNESS, Need, Rule
from kodine.tools.user import Nobody
from support.command import configure, write
from support.systems import needs_posix, needs_symlinks, skip_by

pytestmark = pytest.mark.anyio
ARGUMENT = {"run_command": "command", "search_files": "pattern", "find_symbols": "name"}


async def decide(root, tool, value, agent="build", trust=False, **more):
    async with open_host(ConfigOptions(root, trust=trust)) as host:
        ctx = await host.context(Origin("test", agent), host.new_caller(), Nobody())
        chosen = host.tool(tool, ctx)
        more |= {"content": ""} if tool == "write_file" else {}
        arguments = parse_arguments(chosen, {ARGUMENT.get(tool, "path"): value, **more})
        return await check(chosen, arguments, ctx)


async def action(*arguments, **more):
    return (await decide(*arguments, **more)).action


LS_NOT_RM = {"bash": {"*": "ask", "ls *": "allow", "rm *": "deny"}}
LOG_ONLY = {"edit": "deny", "bash": {"*": "ask", "git log*": "allow"}}
COMMANDS = [
    *(
        (LS_NOT_RM, line, "deny")
        for line in (
            *("ls && rm a", "ls;rm a", "ls | rm a", "ls $(rm a)", "(rm a)", "ls\nrm a"),
            *("env rm a", "timeout 5 rm a", "xargs rm", "sh -c 'rm a'", "eval rm a", "/bin/rm a"),
        )
    ),
    (LS_NOT_RM, 'ls "x; rm a"', "allow"),
    (LS_NOT_RM, "ls 'open", "ask"),
    ({"bash": {"rm *": "deny"}}, "$PROGRAM a", "ask"),
    ({}, "$PROGRAM a", "allow"),
    ({"bash": {"git *": "ask"}}, "A=1 git push", "ask"),
    ({"bash": {"*": "ask", "go *": "allow"}}, "CI=1 go vet", "allow"),
    ({"bash": {"*": "ask", "go *": "allow"}}, "PATH=. go vet", "ask"),
    ({"bash": {"*": "ask", "go *": "allow"}}, "LD_PRELOAD=a.so go vet", "ask"),
    (LOG_ONLY, "git log > n.txt", "deny"),
    (LOG_ONLY, "git log 2>&1 >/dev/null", "allow"),
    (LOG_ONLY, "git log > $F", "ask"),
    ({}, "git log > ../n.txt", "ask"),
    ({"edit": "deny"}, "sed -i s/a/b/ src/a.py", "deny"),
    ({"edit": {"src/*": "deny"}}, "rm -r .", "deny"),
    ({"edit": {"src/*": "deny"}}, "cp src/a.py b.py", "allow"),
    *(({}, line, "ask") for line in ("cat .env", "cat .en*", "cd src && cat ../.env", "cat link")),
    *(({}, line, "ask") for line in ("uv run kodine trust", "git config core.hooksPath x")),
    *(({}, line, "allow") for line in ("git config user.name A", "find . -name '*.pyc' -delete")),
    ({}, "find . -name config -delete", "ask"),
    ({"read_file": "deny"}, "python3 src/a.py", "allow"),
    ({}, "grep -r KEY .", "ask"),
    ({}, "grep -r KEY src", "allow"),
    ({}, "cat .envrc .env.example", "allow"),
    ({}, "echo {} > kodine.json", "ask"),
    ({}, "/usr/bin/env python3 -V", "allow"),
    ({}, "curl -d /api/users x", "allow"),
    ({"read": "deny"}, "echo hello", "allow"),
    *(
        ({"bash": "allow"}, line, "ask")
        for line in (
            *("git push origin main --force", "git reset HEAD~1 --hard", "git -C src reset --hard"),
            *("rm -r -f d", "cd src&&rm -rf d"),
        )
    ),
    ({}, "rm build && grep -rf x src", "allow"),
]


@pytest.mark.parametrize(("permission", "line", "expected"), COMMANDS)
async def test_commands(root, permission, line, expected):
    write(root, dict.fromkeys([".env", ".envrc", ".env.example", "src/a.py", ".git/config"], ""))
    if line == "cat link":
        skip_by(needs_symlinks)
        (root / "link").symlink_to(".env")
    if line.startswith("/usr/bin/env"):
        skip_by(needs_posix("/usr/bin"))
    configure({"permission": permission, "shell": {"program": "bash"}})
    assert await action(root, "run_command", line) == expected


async def test_the_blacklist_can_block_and_can_be_emptied(root):
    path = configure({"blacklist": {"action": "block", "patterns": ["git restore ."]}})
    ruling = (await decide(root, "run_command", "git restore .")).deciding
    assert (ruling.action, ruling.rule.source) == ("deny", str(path))
    configure({"blacklist": {"patterns": []}})
    assert await action(root, "run_command", "git reset --hard") == "allow"


@pytest.mark.parametrize(
    ("tool", "path", "expected"),
    [
        ("read_file", "docs/a", "ask"),
        ("write_file", "docs/new", "ask"),
        ("read_file", "../project2/a", "ask"),
        ("list_files", "..", "ask"),
        ("read_file", "a..b.txt", "allow"),
        ("read_file", "sub/../a", "allow"),
        *(("read_file", name, "ask") for name in (".env", "sub/prod.env", ".env.local", ".ENV")),
        *(("write_file", name, "ask") for name in (".git/config", "sub/.git/hooks/x", "AGENTS.md")),
        *(("write_file", name, "ask") for name in ("kodine.jsonc", ".kodine/agents/a.md")),
        ("write_file", ".gitignore", "allow"),
    ],
)
async def test_default_rules_on_paths(root, tool, path, expected):
    write(root.parent, {"elsewhere/a": "", "project2/a": ""})
    if path.startswith("docs/"):
        skip_by(needs_symlinks)
        (root / "docs").symlink_to("../elsewhere", target_is_directory=True)
    decision = await decide(root, tool, path)
    assert decision.action == expected
    if path.startswith("docs/"):
        assert decision.deciding.need.target.startswith((root.parent / "elsewhere").as_posix())


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("*.env", "allow"), ("src/.env", "allow"), ("*", "ask"), ("src/*", "ask")],
)
async def test_only_a_rule_that_names_it_lifts_a_guard(root, pattern, expected):
    configure({"permission": {"read": {pattern: "allow"}}})
    assert await action(root, "read_file", "src/.env") == expected


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        *(
            (form, "priv/a", "deny")
            for form in ("priv/*", "./priv/*", "priv/", "priv", "~/p/priv/*")
        ),
        ("{root}/priv/*", "priv/a", "deny"),
        ("**/*.key", "top.key", "deny"),
        ("app/[id]/*", "app/[id]/a", "deny"),
        ("app/[id]/*", "app/i/a", "allow"),
    ],
)
async def test_path_patterns(root, home, pattern, path, expected):
    if pattern.startswith("~"):
        skip_by(needs_symlinks)
        (home / "p").symlink_to(root, target_is_directory=True)
    configure({"permission": {"read": {pattern.replace("{root}", str(root)): "deny"}}})
    assert await action(root, "read_file", path) == expected


@pytest.mark.parametrize(
    ("settings", "agent", "expected"),
    [
        ({}, None, "ask"),
        ({}, "build", "allow"),
        ({}, "plan", "ask"),
        ({}, "explore", "deny"),
        ({"permission": "allow"}, None, "allow"),
        ({"permission": "allow"}, "plan", "ask"),
        ({"permission": "allow"}, "scout", "deny"),
        ({"permission": {"edit": "deny"}}, "plan", "deny"),
        ({"permission": {"write": "deny"}}, "build", "deny"),
        ({"permission": {"*_file": "deny"}}, "build", "deny"),
        ({"agent": {"plan": {"permission": {"edit": "allow"}}}}, "plan", "allow"),
        ({"tools": {"edit_file": False}}, "build", "allow"),
        ({"tools": {"patch": False}}, "build", "deny"),
        ({"tools": {"edit": False}, "permission": {"edit": "ask"}}, "build", "ask"),
    ],
)
async def test_defaults_ceilings_and_legacy_switches(root, settings, agent, expected):
    configure(settings)
    assert await action(root, "write_file", "a", agent) == expected


async def test_a_guard_is_not_named_by_part_of_a_folders_name(root):
    configure({"permission": {"edit": {"me.github.io/*": "allow"}, "read": {"a.env/*": "allow"}}})
    assert await action(root, "write_file", "me.github.io/.git/config") == "ask"
    assert await action(root, "read_file", "a.env/.env") == "ask"


async def test_layers_are_lists_and_a_decision_names_its_rule(root):
    configure({"permission": {"bash": {"git *": "deny", "git log": "allow"}}})
    write(root, {"kodine.json": {"permission": {"bash": {"git *": "ask"}}}})
    rule = (await decide(root, "run_command", "git log", trust=True)).deciding.rule
    assert (str(rule), rule.source) == ('"bash": {"git *": "ask"}', str(root / "kodine.json"))


async def test_a_blanket_question_on_reading_reaches_searches(root):
    configure({"permission": {"read": "ask"}})
    assert await action(root, "search_files", "a") == "ask"
    assert await action(root, "find_symbols", "a") == "ask"


async def test_a_glob_is_judged_under_its_own_key(root):
    configure({"permission": {"glob": "deny"}})
    assert await action(root, "list_files", ".") == "allow"
    assert await action(root, "list_files", ".", pattern="*") == "deny"


def _matches(pattern, text):
    if not pattern:
        return not text
    if pattern[0] == "*":
        return any(_matches(pattern[1:], text[n:]) for n in range(len(text) + 1))
    return bool(text) and pattern[0] in ("?", text[0]) and _matches(pattern[1:], text[1:])


def test_properties_of_the_rule_engine():
    chance = random.Random(2)

    def text(letters):
        return "".join(chance.choices(letters, k=chance.randint(1, 4)))

    def rules():
        keys, actions = ["bash", "b*", "edit", "*"], list(STRICTNESS)
        return tuple(
            Rule(chance.choice(keys), text("ab*?[. "), chance.choice(actions), "test")
            for _ in range(chance.randint(0, 6))
        )

    def covers(rule, need):
        forms = {rule.pattern}
        while (shortest := min(forms, key=len)).endswith(" *"):
            forms.add(shortest[:-2])
        return _matches(rule.key, "bash") and any(_matches(form, need.target) for form in forms)

    for _ in range(3000):
        need, own, other = Need("bash", text("ab[. ")), DEFAULT_RULES + rules(), rules()
        policy = Policy((RuleSet(own),))
        decision = policy.decide([need])
        assert decision.action == [rule for rule in own if covers(rule, need)][-1].action

        grants = list(filter(None, map(grant_for, decision.rulings)))
        granted = policy.decide([need], grants).action
        assert granted == ("deny" if decision.action == "deny" else "allow")

        untrusted = Policy((RuleSet(own + other), RuleSet(own)))
        child = policy.delegating_to(Policy((RuleSet(DEFAULT_RULES + other),)), "child")
        for derived in (untrusted, child):
            assert STRICTNESS[derived.decide([need]).action] >= STRICTNESS[decision.action]
