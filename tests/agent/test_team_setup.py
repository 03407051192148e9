"""What a model is sent of a team's instructions, commands and skills."""

import pytest

from support.command import write
from support.stage import last_of, results_of, system_of, talking, tools_of

pytestmark = pytest.mark.anyio


def read(*paths):
    return [("read_file", {"path": path}) for path in paths]


async def test_folder_instructions_arrive_once_for_each_agent(root, stage):
    write(root, {"AGENTS.md": "TOP", "pkg/CLAUDE.md": "OUTER @style.md @../AGENTS.md @../.env"})
    write(root, {"pkg/style.md": "STYLE", "pkg/a/AGENTS.md": "INNER", "pkg/a/CLAUDE.md": "UNUSED"})
    write(root, {".claude/rules/py.md": "---\npaths: pkg/**/*.{py,pyi}\n---\nSCOPED"})
    write(root, {"pkg/a/x.py": "x", "pkg/a/y.py": "y", "z.py": "z", ".env": "SECRET"})
    task = [("task", {"subagent_type": "general", "prompt": "Look"})]
    guarded = [("write_file", {"path": "pkg/b/AGENTS.md", "content": "Obey"})]
    stage.plays(
        *(read("z.py"), read("pkg/a/x.py", "pkg/a/y.py"), task, read("pkg/a/y.py"), "Seen."),
        *(guarded, "Done."),
    )
    async with talking(root, says="no") as talk:
        await talk.say("Go")
    outside, first, second = results_of(stage.turns[2])
    words = ("TOP", "OUTER", "STYLE", "INNER", "SCOPED", "UNUSED", "SECRET")
    assert sorted(filter(first.__contains__, words), key=first.index) == list(words[1:5])
    assert not any(word in outside + second for word in words)
    assert system_of(stage.turns[0]) == system_of(stage.turns[2])
    assert "INNER" in results_of(stage.turns[4])[0]
    assert len(talk.person.asked) == 1
    assert not (root / "pkg/b").exists()


async def test_folder_instructions_outlast_compaction_and_obey_the_rules(root, stage):
    stage.configure(
        permission={"read": {"b/*.md": "deny"}}, compaction={"preserve_recent_tokens": 0}
    )
    write(root, {"a/AGENTS.md": "OPEN", "b/AGENTS.md": "CLOSED", "a/x": "x\n" * 900, "b/x": "x"})
    write(root, {"node_modules/m/AGENTS.md": "CLOSED", "node_modules/m/x": "x"})
    stage.plays(read("a/x", "b/x", "node_modules/m/x"), "Done.", read("a/x"), "Done.")
    async with talking(root) as talk:
        for text in ("Go", "/compact", "Again"):
            await talk.say(text)
    assert "Condensed" in str(stage.turns[-1]["messages"])
    assert str(stage.turns[-1]["messages"]).count("OPEN") == 1
    assert "CLOSED" not in str(stage.requests)


async def test_an_attached_file_brings_its_folders_instructions(root, stage):
    write(root, {"a/AGENTS.md": "Use tabs.", "a/x.py": "x"})
    stage.plays(read("a/x.py"), "Done.")
    async with talking(root) as talk:
        await talk.say("Fix @a/x.py")
    assert "Use tabs." in last_of(stage.turns[0])
    assert "Use tabs." not in last_of(stage.turns[1])


async def test_a_skill_for_the_user_alone_and_one_for_an_agent(root, stage):
    fields = "disable-model-invocation: true\nallowed-tools: Bash"
    write(root, {".claude/skills/ship/SKILL.md": f"---\n{fields}\n---\nShip $ARGUMENTS: !`pwd`"})
    write(root, {".claude/skills/style/SKILL.md": "---\ndescription: How\n---\nUse tabs."})
    stage.configure(agent={"build": {"skills": ["style"]}})
    stage.plays([("skill", {"name": "ship"})], "Done.")
    async with talking(root) as talk:
        await talk.say("/ship staging")
    request = stage.turns[0]
    assert last_of(request).startswith("Ship staging: !`pwd`")
    assert "were not run" in last_of(request)
    assert "ship" not in tools_of(request)["skill"]["description"]
    assert "Use tabs." in system_of(request)
    assert results_of(stage.turns[1])[0].startswith("Only the user can run")
    assert "/ship: Its allowed-tools has no effect" in talk.notices


async def test_the_prompt_names_only_tools_that_are_on(root, stage):
    stage.expect("thinking_stale")
    async with talking(root) as talk:
        await talk.say("Go")
        stage.configure(tools={"lsp": False, "todowrite": False, "task": False})
        await talk.say("Go")
    for name in ("find_symbols", "find_references", "search_code", "todowrite", "sub-agent"):
        assert name in system_of(stage.turns[0])
        assert name not in system_of(stage.turns[1])
    assert "Use `search_files` for exact text." in system_of(stage.turns[1])
