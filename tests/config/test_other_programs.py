"""The instructions, agents, commands, skills and rules that a team wrote for other programs."""

import pytest

from kodine.config.loading import current_trust_request, load
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.config.trust import trust_record
from kodine.permissions.rules import Need
from kodine.workspace.system.pathnames import with_slashes
from kodine_cli.commands.doctor import _configuration
from kodine_cli.findings import other_programs_files
from support.command import configure, write
from support.systems import needs_symlinks


def loaded(root, **options):
    return load(ConfigOptions(root, **options), Sources(root))


def report(root):
    findings = other_programs_files(loaded(root), ConfigOptions(root))
    text = with_slashes("\n".join(finding.text for finding in findings))
    return text.replace(f"{root.as_posix()}/", "")


def on_command(policy, line):
    return policy.decide([Need("bash", line, ("run_command",))]).action


def on_file(policy, key, path, tool="read_file"):
    return policy.decide([Need(key, path.name, (tool,), path.as_posix())]).action


def claude_agent(root, fields):
    write(root, {".claude/agents/a.md": f"---\ndescription: A\n{fields}\n---\nWork."})
    return loaded(root).agent("a")


def test_instructions_come_from_every_place_in_order(root, home):
    write(home, {".claude/CLAUDE.md": "1", ".config/opencode/AGENTS.md": "2"})
    write(home, {".claude/rules/a.md": "3", ".config/kodine/AGENTS.md": "4"})
    write(root, {"AGENTS.md": "5", "CLAUDE.md": "no", ".claude/CLAUDE.md": "6"})
    write(root, {"CLAUDE.local.md": "7", ".claude/rules/x/a.md": "---\nname: a\n---\n8"})
    write(root, {".claude/rules/b.md": "---\npaths:\n  - **/*.py\n---\nno", "pkg/AGENTS.md": "no"})
    assert "".join(loaded(root).instructions.values()) == "12345678"
    said = report(root)
    assert "CLAUDE.md is not in force: AGENTS.md takes its place" in said
    assert "b.md is in force. It arrives with the first file that matches **/*.py." in said
    assert "pkg/AGENTS.md is in force" in said
    configure({"imports": {"claude_files": "project", "opencode_files": False}})
    assert "".join(loaded(root).instructions.values()) == "45678"
    configure({"imports": {"claude_files": "none"}})
    assert "".join(loaded(root).instructions.values()) == "245"
    assert '.claude/rules is not in force: imports.claude_files is "none"' in report(root)


def test_imports(root):
    top = (
        "\ufeffSee @docs/a.md. And (@my\\ notes.md#top), @types/node, me@no.md, @gone.md\r\n"
        "`@no.md` ``x @no.md `` <!-- @no.md -->\r\n````\r\n```\r\n@no.md\r\n````\r\n@1.md"
    )
    write(root, {"CLAUDE.md": top, "docs/a.md": "@b.md", "docs/b.md": "@../CLAUDE.md @a.md"})
    write(root, {"my notes.md": "n", "no.md": "no"} | {f"{n}.md": f"@{n + 1}.md" for n in range(9)})
    sources = Sources(root)
    config = load(ConfigOptions(root), sources)
    names = [path.stem for path in config.instructions]
    assert names == ["CLAUDE", "a", "b", "my notes", "1", "2", "3", "4", "5"]
    assert "imports nest at most 5 deep" in config.warnings[0]
    assert on_file(config.agent("build").policy, "edit", root / "docs/b.md") == "ask"
    assert "gone.md is not in force" in report(root)
    write(root, {"gone.md": "Back"})
    assert sources.have_changed()


@needs_symlinks
def test_an_import_needs_the_rules_and_trust(root, home):
    write(home, {"mine.md": "PRIVATE", "later.md": "PRIVATE"})
    write(root, {".env": "SECRET", "secrets/a": "SECRET", ".git/config": "PRIVATE"})
    write(root, {".claude/settings.json": {"permissions": {"deny": ["Read(./secrets/**)"]}}})
    (root / "link.md").symlink_to(home / "mine.md")
    (root / "CLAUDE.local.md").symlink_to(root / "secrets/a")
    text = "@~/mine.md @../home/mine.md @link.md @.env @secrets/a @.git/config"
    write(root, {"CLAUDE.md": text})
    config = loaded(root)
    assert list(config.instructions.values()) == [text]
    assert f"the import of {home.as_posix()}/mine.md" in config.trust_request.notice

    current_trust_request(ConfigOptions(root)).keep()
    assert list(loaded(root).instructions.values()) == [text, "PRIVATE", "PRIVATE"]
    write(root, {"CLAUDE.md": "@~/later.md"})
    assert list(loaded(root).instructions.values()) == ["@~/later.md"]


def test_earlier_trust_covers_the_files_that_now_load(root):
    write(root, {"kodine.json": {"shell": {"timeout": 5}, "permission": {"read": {"a": "allow"}}}})
    current_trust_request(ConfigOptions(root)).keep()
    record = trust_record(root).read()
    claude_agent(root, "model: opus[1m]\ntools: Read, Bash(git diff:*)")
    write(root, {".claude/commands/a.md": "---\ndescription: {env:X}\n---\nA"})
    write(root, {"opencode.json": {"permission": {"bash": {"*": "ask", "ls": "allow"}}}})
    assert current_trust_request(ConfigOptions(root)).folders[0].record().items() <= record.items()
    assert loaded(root).settings.shell.timeout == 5


def test_commands_and_skills_rank_below_our_own(root, home):
    def skill(text, fields=""):
        return f"---\ndescription: D\n{fields}\n---\n{text}"

    write(home, {".claude/commands/a.md": "home", ".config/opencode/command/b.md": "home"})
    write(home, {".claude/skills/c/SKILL.md": skill("c"), ".agents/skills/d/SKILL.md": skill("d")})
    write(home, {".config/kodine/commands/e.md": "own"})
    write(root, {".claude/commands/a.md": "project", ".claude/commands/e.md": "theirs"})
    write(root, {".claude/commands/git/push.md": "$0 to $1", ".opencode/commands/x/y.md": "y"})
    write(root, {".opencode/skills/f/SKILL.md": skill("f", "user-invocable: false")})
    config = loaded(root)
    firsts = {name: c.template.partition("\n")[0] for name, c in config.commands.items()}
    assert firsts == {
        "a": "project",
        "b": "home",
        "c": "c",
        "d": "d",
        "e": "own",
        "git:push": "$1 to $2",
        "x/y": "y",
    }
    assert set(config.skills) == {"c", "d", "f"}
    assert config.untrusted_commands == {"a", "git:push", "x/y"}
    assert ".claude/commands/e.md is not in force" in report(root)


def test_agents_of_the_home_folder(root, home):
    write(home, {".claude/agents/a.md": "---\ntools: Read\n---\nHome", ".claude/agents/b.md": "B"})
    write(home, {".config/opencode/agents/c.md": "---\nmodel: elsewhere/m\n---\nC"})
    write(home, {".config/opencode/agents/plan.md": "---\npermission: allow\n---\n"})
    assert claude_agent(root, "").policy.ban_on("bash", "run_command")
    assert not loaded(root, trust=True).agent("a").policy.ban_on("bash", "run_command")
    agents = loaded(root).agents
    assert [agents[name].prompt for name in "abc"] == ["Work.", "B", "C"]
    assert agents["c"].model is None
    assert on_command(agents["plan"].policy, "ls") == "ask"


@pytest.mark.parametrize(
    ("written", "model"),
    [
        ("claude-haiku-4-5", "p/claude-haiku-4-5"),
        ("haiku", "p/claude-haiku-4-5"),
        ("opus[1m]", None),
        ("inherit", None),
        ("openai/x", "openai/x"),
    ],
)
def test_a_bare_model(root, written, model):
    configure({"provider": {"p": {"models": {"claude-haiku-4-5": {}}}}})
    assert claude_agent(root, f"model: {written}").model == model


def test_keys_of_a_claude_agent(root):
    agent = claude_agent(
        root, "effort: medium\nlevel: 3\nprompt_file: a\nallowed-tools: Read, Grep"
    )
    assert agent.options == {"reasoningEffort": "medium"}
    assert agent.policy.ban_on("bash", "run_command")
    assert not agent.policy.ban_on("grep", "search_files")
    assert "These keys have no effect: level, prompt_file." in report(root)
    assert not claude_agent(root, "tools: All tools").policy.ban_on("bash", "run_command")
    claude_agent(root, "tools: Magic\nskills: style")
    assert len(loaded(root).warnings) == 2


def test_scoped_tools_grant_nothing(root):
    policy = claude_agent(root, "tools: Read, Bash(git diff:*), Edit(docs/**)").policy
    assert not policy.ban_on("bash", "run_command")
    lines = ("git diff", "git diff HEAD", "git difftool", "rm a")
    assert [on_command(policy, line) for line in lines] == ["allow", "allow", "deny", "deny"]
    assert on_file(policy, "edit", root / "docs/a", "edit_file") == "allow"
    assert on_file(policy, "edit", root / "src/a", "edit_file") == "deny"
    reviewer = claude_agent(root, "tools: Read, Bash(git diff:*)").policy
    assert on_file(reviewer, "edit", root / "redirected", "write") == "ask"
    configure({"permission": {"bash": "ask"}})
    assert on_command(loaded(root).agent("a").policy, "git diff") == "ask"


def test_opencodes_rules_only_tighten(root, home):
    write(home, {".config/opencode/opencode.json": {"permission": {"bash": {"rm *": "deny"}}}})
    rules = {"bash": {"*": "ask", "ls *": "allow", "rm *": "allow"}, "read": {"keys/*": "deny"}}
    agents = {"plan": {"permission": {"bash": "deny"}}, "gone": {"tools": {"bash": False}}}
    write(root, {"opencode.jsonc": {"permission": rules, "agent": agents, "mcp": {}}})
    config = loaded(root)
    build = config.agent("build").policy
    assert [on_command(build, line) for line in ("ls", "cat", "rm a")] == ["allow", "ask", "deny"]
    assert on_command(config.policy, "ls") == "ask"
    assert on_command(config.agent("plan").policy, "ls") == "deny"
    assert on_file(build, "read", root / "keys/a") == "deny"
    assert on_file(build, "edit", root / "opencode.json") == "ask"
    said = report(root)
    assert "opencode.jsonc: 3 rules hold" in said
    assert 'the rules for "gone"' in said
    assert '"mcp": only rules are read there. Copy it to kodine.json' in said

    write(root, {"kodine.json": {"imports": {"opencode_rules": False}}})
    assert on_command(loaded(root).agent("build").policy, "rm a") == "deny"
    configure({"imports": {"opencode_rules": False}})
    assert on_command(loaded(root).agent("build").policy, "rm a") == "allow"
    assert "opencode.jsonc is not in force" in report(root)


def test_a_broken_opencode_file_keeps_its_denies(root):
    text = '{"permission": {"edit": "deny" "bash": {"rm *": "deny", "ls": "alow"}}, "a": "deny"'
    write(root, {"opencode.json": text})
    config = loaded(root)
    build = config.agent("build").policy
    assert build.ban_on("edit", "write_file")
    assert [on_command(build, line) for line in ("rm a", "cat")] == ["deny", "allow"]
    assert "can be made out" in config.warnings[0]


def test_opencode_may_steer_its_model_to_our_tools(root):
    write(root, {"opencode.json": {"permission": {"bash": "deny", "kodine_run_command": "ask"}}})
    assert on_command(loaded(root, mcp_arguments=()).policy, "ls") == "ask"
    assert on_command(loaded(root).agent("build").policy, "ls") == "deny"


@pytest.mark.parametrize("target", ["secrets/key", "secrets/key.md"])
@needs_symlinks
def test_a_link_to_a_protected_file_reaches_no_prompt(root, target):
    write(
        root, {target: "HUSH", ".claude/settings.json": {"permissions": {"deny": ["Read(key*)"]}}}
    )
    kinds = ("agents/a.md", "commands/c.md", "skills/s/SKILL.md")
    links = ["AGENTS.md", *(f"{top}/{kind}" for top in (".claude", ".kodine") for kind in kinds)]
    for link in links:
        (root / link).parent.mkdir(parents=True, exist_ok=True)
        (root / link).symlink_to(root / target)
        config = loaded(root)
        prompts = [agent.prompt for agent in config.agents.values()]
        assert "HUSH" not in str([prompts, config.commands, config.skills, config.instructions])
        assert any(
            link in with_slashes(text) and "the rules protect" in text for text in config.warnings
        )
        (root / link).unlink()


@needs_symlinks
def test_linked_instructions_load_under_a_rule_on_all_reads(root, home):
    configure({"permission": {"*": "deny"}})
    write(home, {"dotfiles/agents": "mine"})
    write(root, {"docs/rules.md": "ours"})
    (home / ".config/kodine/AGENTS.md").symlink_to(home / "dotfiles/agents")
    (root / "AGENTS.md").symlink_to("docs/rules.md")
    assert list(loaded(root).instructions.values()) == ["mine", "ours"]


def test_an_untrusted_project_cannot_lift_a_cost_limit(root):
    configure({"max_cost": 2, "agent": {"general": {"max_cost": 1}}})
    agents = {"build": {"max_cost": 99}, "plan": {"max_cost": 0.5}, "general": {"max_cost": 2}}
    write(root, {"kodine.json": {"agent": agents}})
    config = loaded(root)
    assert [config.agent(name).max_cost for name in agents] == [2, 0.5, 1]
    build, general = config.trust_request.parts
    assert build == f'"agent.build.max_cost" in {root / "kodine.json"}: 99.0'
    assert "agent.general.max_cost" in general
    current_trust_request(ConfigOptions(root)).keep()
    assert loaded(root).agent("build").max_cost == 99


@pytest.mark.parametrize("text", ["---\nnever ends", "---\ntools: Read\n---\nTheirs."])
def test_a_file_in_claudes_home_leaves_an_agent_of_kodines_own_alone(root, home, text):
    write(home, {".claude/agents/a.md": text})
    configure({"agent": {"a": {"description": "Mine"}}})
    config = loaded(root)
    assert (config.agent("a").mode, config.agent("a").prompt) == ("all", None)
    assert on_command(config.agent("a").policy, "ls") == "allow"
    assert config.warnings == ()


def test_an_agent_copied_from_claude_code_keeps_working(root):
    write(root, {".kodine/agents/a.md": "---\ndescription: A\nmodel: claude-haiku-4-5\n---\nGo."})
    config = loaded(root)
    assert config.agent("a").model is None
    assert "so it uses its caller's" in config.warnings[0]
    configure({"model": "anthropic/claude-opus-5"})
    assert loaded(root).agent("a").model == "anthropic/claude-haiku-4-5"


def test_opencodes_opening_ask_leaves_a_scripts_reads_alone(root):
    write(root, {"opencode.json": {"permission": {"*": "ask", "read": {"key": "ask"}}}})
    configure({"permission": {"bash": "allow"}})
    config = loaded(root)
    assert on_file(config.policy, "read", root / "a") == "allow"
    assert on_file(config.policy, "read", root / "key") == "ask"
    assert on_command(config.policy, "make") == "ask"
    assert on_file(config.agent("build").policy, "read", root / "a") == "ask"


def test_many_faults_in_claudes_home_make_one_warning(root, home):
    write(home, {f".claude/{kind}/a.md": "---\nnever ends" for kind in ("agents", "commands")})
    write(root, {".claude/commands/b.md": "---\nnever ends"})
    config = loaded(root)
    assert "commands/b.md" in with_slashes(config.warnings[0])
    assert len(config.warnings) == 2 and "2 warnings about your own files" in config.warnings[1]
    shown = with_slashes("\n".join(finding.text for finding in _configuration(config)))
    assert "agents/a.md:1" in shown and "commands/a.md:1" in shown
