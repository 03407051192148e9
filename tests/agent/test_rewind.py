"""Going back in a conversation: /rewind, taking it back, and /fork."""

import os
import shutil

import pytest

from kodine.agent.rewind.commands import Switched
from kodine.errors import UsageError
from kodine.workspace.storage import project_data
from support.command import write
from support.isolated import AGENT, commit, tree_of
from support.stage import last_of, talking
from support.systems import needs_bash, needs_symlinks
from support.turns import edit, put, stored, todo, tree, turn, typed

pytestmark = pytest.mark.anyio


@needs_bash
async def test_several_turns_go_back_and_return_after_a_restart(root, stage):
    stage.expect("thinking_stale")
    write(root, {"a.txt": "\ufeffone\r\n", "old/tool.sh": "run\n"})
    (root / "old/tool.sh").chmod(0o755)
    shell = "run_command", {"command": "rm -r old && echo file > old && mkdir new && touch new/x"}
    task = "task", {"subagent_type": "general", "prompt": "Write it"}
    async with talking(root) as talk:
        await turn(talk, stage, "First", edit("a.txt", "one", "two"), todo("Early"))
        early = tree(root), await stored(talk)
        await turn(talk, stage, "Second\nin two lines", shell, edit("a.txt", "two", "three"))
        assert "compacted" in (await talk.say("/compact")).text
        stage.plays([task], [put("deep/child.txt", "c")], "Written.", [todo("Late")], "Done.")
        await talk.say("Third")
        late = tree(root), await stored(talk)
        assert {"old", "new/x", "deep/child.txt"} <= set(late[0])
        assert "  2  Second in two lines\n  3  Third" in (await talk.say("/rewind list")).text

        outcome = await talk.say("/rewind 2")
        assert (tree(root), await stored(talk)) == early
        assert isinstance(outcome, Switched) and outcome.draft == "Second\nin two lines"
        assert "Restored old/tool.sh" in outcome.text and outcome.draft in outcome.text
        assert "Run 1: First" in (await talk.say("/changes")).text
        await talk.say("/rewind")
        assert (root / "a.txt").read_bytes() == "\ufeffone\r\n".encode()

    async with talking(root, latest=True) as talk:
        await talk.say("/rewind undo")
        assert (tree(root), await stored(talk)) == early
        await talk.say("/rewind undo")
        assert (tree(root), await stored(talk)) == late
        with pytest.raises(UsageError, match="no rewind to take back"):
            await talk.say("/rewind undo")
        assert "Removed deep/child.txt" in (await talk.say("/undo")).text
        await talk.say("/rewind 2")
        assert (tree(root), await stored(talk)) == early
        await turn(talk, stage, "Another way")
    said = [m["content"] for m in stage.turns[-1]["messages"] if m["role"] == "user"]
    assert said == ["First", "Another way"]


async def test_a_file_that_the_user_changed_stops_it_and_is_never_lost(root, stage):
    async with talking(root) as talk:
        await turn(talk, stage, "Write", put("mine", "agent"), put("other", "agent"))
        write(root, {"mine": "user"})
        before = tree(root), await stored(talk)
        refused = await talk.say("/rewind")
        assert (refused.stop, tree(root), await stored(talk)) == ("error", *before)
        assert "mine: someone else" in refused.text and "`/rewind partial`" in refused.text

        assert "Not taken back:\n\n```\nmine:" in (await talk.say("/rewind partial")).text
        assert (os.listdir(root), await typed(talk)) == (["mine"], [])
        write(root, {"other": "user"})
        assert "other: it has been changed since" in (await talk.say("/rewind undo")).text
        assert await typed(talk) == []
        await talk.say("/rewind undo partial")
        assert await typed(talk) == ["Write"]
        assert [(root / name).read_text() for name in ("mine", "other")] == ["user", "user"]
        for bad in ("/rewind 0", "/rewind 2", "/rewind -1", "/rewind 1 2", "/fork x"):
            with pytest.raises(UsageError, match="`/rewind list`"):
                await talk.say(bad)


async def test_taking_back_after_new_turns_swaps_the_two_branches(root, stage):
    write(root, {"a": "start"})
    async with talking(root) as talk:
        await turn(talk, stage, "Left", edit("a", "start", "left"), put("l", "l"))
        left = tree(root), await stored(talk)
        await talk.say("/rewind")
        await turn(talk, stage, "Right", edit("a", "start", "right"), put("r", "r"))
        right = tree(root), await stored(talk)
        for branch in (left, right, left):
            assert "set aside" in (await talk.say("/rewind undo")).text
            assert (tree(root), await stored(talk)) == branch

        await turn(talk, stage, "Kept on disk", edit("a", "left", "kept"))
        await talk.say("/rewind conversation")
        assert ((root / "a").read_text(), await typed(talk)) == ("kept", ["Left"])
        await talk.say("/rewind")
        assert (os.listdir(root), (root / "a").read_text()) == (["a"], "start")


@needs_bash
@needs_symlinks
async def test_it_says_what_it_cannot_take_back(root, stage):
    stage.configure(changes={"keep_runs": 1})
    async with talking(root) as talk:
        await turn(talk, stage, "One", put("one", "1"))
        await turn(talk, stage, "Two", put("two", "2"))
        await turn(talk, stage, "Talk")
        await talk.say("/undo")
        assert "stays undone" in (await talk.say("/rewind")).text
        await turn(talk, stage, "Link", ("run_command", {"command": "ln -s one link"}))
        assert "I undid your changes" in str(stage.turns[-1]["messages"])
        assert "Links are not recorded" in (await talk.say("/rewind")).text
        refused = await talk.say("/rewind 1")
        assert refused.stop == "error" and "`changes.keep_runs`" in refused.text
    shutil.rmtree(project_data(root))
    async with talking(root, latest=True) as talk:
        assert "no record of message 1" in (await talk.say("/rewind 1")).text
    assert (root / "one").exists()


@needs_bash
async def test_it_covers_isolated_tasks_formatters_and_what_a_start_hook_said(root, stage):
    stage.configure(
        agent=AGENT,
        formatter={
            "up": {"command": ["sh", "-c", 'echo TWO > "$0"', "$FILE"], "extensions": [".txt"]}
        },
        hooks={"SessionStart": [{"hooks": [{"type": "command", "command": "echo Be brief"}]}]},
    )
    write(root, {"a.txt": "one"})
    commit(root)
    before = tree_of(root)
    task = "task", {"subagent_type": "worker", "prompt": "Write it"}
    job = "run_command", {"command": "sleep 60", "background": True}
    stage.plays([edit("a.txt", "one", "two")], [task], [put("b", "b")], "Written.", [job], "Done.")
    async with talking(root) as talk:
        await talk.say("Go")
        assert [(root / name).read_text().strip() for name in ("a.txt", "b")] == ["TWO", "b"]
        assert "were stopped" in (await talk.say("/rewind")).text
        assert tree_of(root) == before
        await turn(talk, stage, "Again")
    assert "Be brief" in str(stage.turns[-1]["messages"])


@pytest.mark.usefixtures("programs")
async def test_the_jobs_of_rewound_turns_stop_and_the_model_hears_only_of_earlier_ones(root, stage):
    def job(line):
        return "run_command", {"command": line, "background": True}

    async with talking(root) as talk:
        ctx = talk.session.ctx
        await turn(talk, stage, "One", job("sleep 61"), job("sleep 62"))
        ended, kept = ctx.jobs.owned_by(ctx.caller.id)
        await ended.stop()
        await turn(talk, stage, "Two", job("sleep 63"))
        told = (await talk.say("/rewind")).text
        assert "stopped:\n\n```\nsleep 63\n" in told and f"files:\n\n```\n{kept.title}\n" in told
        states = [each.state for each in ctx.jobs.owned_by(ctx.caller.id)]
        assert states == ["stopped", "running", "stopped"]
        await turn(talk, stage, "Three")
    sent = str(stage.turns[-1]["messages"])
    assert f"({ended.title}) was stopped" in sent and "sleep 63" not in sent


async def test_a_fork_goes_its_own_way_and_leaves_the_original_whole(root, stage):
    async with talking(root) as talk:
        await turn(talk, stage, "One", put("one", "1"), todo("Early"))
        await turn(talk, stage, "Two", put("two", "2"), todo("Late"))
        original = await stored(talk)
        whole, early = await talk.say("/fork"), await talk.say("/fork 2")
        assert (whole.draft, early.draft) == ("", "Two")
        assert f"--session {early.conversation}" in early.text
        assert sorted(os.listdir(root)) == ["one", "two"]
        async with talking(root, session=early.conversation) as fork:
            await turn(fork, stage, "Three", ("todoread", {}))
            assert (await typed(fork), last_of(stage.turns[-1])) == (
                ["One", "Three"],
                "[pending] Early",
            )
        async with talking(root, session=whole.conversation) as fork:
            assert await stored(fork) == original
            await fork.say("/rewind")
            assert os.listdir(root) == ["one"]
        assert await stored(talk) == original
