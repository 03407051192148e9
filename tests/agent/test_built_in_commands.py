"""The built-in commands other than /rewind, command templates, and a failed turn's record."""

import re

import pytest

from kodine.agent.commands import fill
from kodine.errors import ModelError, UsageError
from support.command import write
from support.scripted_model import Failure
from support.stage import last_of, talking
from support.systems import needs_bash
from support.turns import put, stored, turn

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("$1.50, awk '{print $2}' and \\$1", "$1.50, awk '{print $2}' and $1\n\nsrc lib"),
        ("$1 costs $2,000, $5k or $20. See $2.", "src costs $2,000, $5k or $20. See lib."),
        ("awk -F: -v n=1 '{print \\$1, $2}' $1", "awk -F: -v n=1 '{print $1, $2}' src lib"),
        ("awk '/$ARGUMENTS/' log", "awk '/src lib/' log"),
        ("Open '$1' and $2.py, it's ${HOME}", "Open 'src' and lib.py, it's ${HOME}"),
        ("\\$ARGUMENTS is $ARGUMENTS, not \\$x", "$ARGUMENTS is src lib, not \\$x"),
    ],
)
def test_dollar_signs_that_are_no_placeholders_stay(template, filled):
    assert fill(template, "src lib") == filled


async def test_init_and_review_are_prompts_and_a_projects_own_command_wins(root, stage):
    stage.plays("Done.", "Done.", "Done.")
    async with talking(root) as talk:
        await talk.say("/init in German")
        await talk.say("/review main")
        write(root, {".kodine/commands/export.md": "Ours", ".kodine/commands/undo.md": "Theirs"})
        await talk.say("/export")
        assert "no changes" in (await talk.say("/undo")).text
    init, review, export = map(last_of, stage.turns)
    assert "AGENTS.md" in init and init.endswith("\n\nin German")
    assert 'review: "main"' in review and export == "Ours"


async def test_the_effort_is_stored_and_sent_and_the_context_is_broken_down(root, stage):
    write(root, {"AGENTS.md": "word " * 800})
    async with talking(root) as talk:
        assert "model's default" in (await talk.say("/effort")).text
        with pytest.raises(UsageError, match="minimal, low"):
            await talk.say("/effort huge")
        await talk.say("/effort High")
        await turn(talk, stage, "word " * 1600)
    async with talking(root, latest=True) as talk:
        context = (await talk.say("/context")).text
        await turn(talk, stage, "Again")
        await talk.say("/effort default")
        await turn(talk, stage, "Once more")
        await talk.session.set_model("kodine/unlisted")
        # Ollama tells every model's window.
        assert ("is a guess" in (await talk.say("/context")).text) == (stage.api != "ollama")
    assert [request.get("reasoning_effort") for request in stage.turns] == ["high", "high", None]
    assert "200,000 tokens" in context and "AGENTS.md" in context and "guess" not in context
    assert re.search(r"Instructions +1,0\d\d", context)
    assert re.search(r"Messages \(2\) +2,001 +1%", context)


@needs_bash
async def test_a_failure_is_stored_unsent_and_an_export_never_replaces_a_file(root, stage):
    stage.expect_trials()
    async with talking(root) as talk:
        await turn(talk, stage, "Write it", put("a.txt", "```\n"))
        stage.plays(Failure(400, "No credit"))
        with pytest.raises(ModelError):
            await talk.say("Fail")
        entries, _, _ = await stored(talk)
        assert "No credit" in entries[-1].failure
        await turn(talk, stage, "Go on")
        replies = [m["content"] for m in stage.turns[-1]["messages"] if m["role"] == "assistant"]
        assert replies[1:] == ["Done."] and "No credit" not in str(stage.turns[-1])

        await talk.session.run_command("echo $((6 * 7))nd | tee b.txt")
        await talk.say("/undo")
        await talk.say('/export "my notes.md"')
        with pytest.raises(UsageError, match="exists already"):
            await talk.say("/export a.txt")
        await talk.say("/export")
        await talk.say("/export")
        await talk.say("/export notes/")
    text = (root / "my notes.md").read_text()
    assert "## User\n\nWrite it\n\n## Agent\n\n### write_file" in text and "No credit" in text
    assert [path.read_text() for path in root.rglob("conversation-*.md")] == [text] * 3
    assert (root / "a.txt").read_text() == "```\n"
    assert "42nd" in text and "I undid your changes" in text
