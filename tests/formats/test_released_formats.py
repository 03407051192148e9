"""What a release stored must open in every later one. Add samples; never change one."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from kodine.storage import data_home, project_data
from support.command import kodine, write
from support.stage import last_of, results_of, talking

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["1"], autouse=True)
def stored(request, root, home):
    write(root, {"notes.txt": "new\r\n", "kodine.json": {"shell": {"timeout": 5}}})
    project_data(root).mkdir(parents=True)
    for sample in (Path(__file__).parent / request.param).iterdir():
        text = sample.read_text().replace("@ROOT@", str(root))
        folder = data_home() if sample.stem == "conversations" else project_data(root)
        if sample.suffix == ".sql":
            with closing(sqlite3.connect(folder / f"{sample.stem}.db")) as db:
                db.executescript(text.replace("@ROOT_HEX@", os.fsencode(root).hex()))
        else:
            (folder / sample.name).write_text(text)


async def test_a_conversation_goes_on_with_its_todos_grants_and_trust(root, stage):
    calls = [("write_file", {"path": "f", "content": ""}), ("run_command", {"command": "echo hi"})]
    stage.plays([*calls, ("todoread", {})], "Done.")
    async with talking(root, says="no", latest=True) as talk:
        await talk.say("More")
        assert (await talk.session.config()).settings.shell.timeout == 5
    assert (talk.session.state.agent, talk.session.state.title) == ("plan", "A title")
    said = [m["content"] for m in stage.turns[0]["messages"] if m["role"] in ("user", "assistant")]
    assert list(filter(None, said)) == [
        *("Edit the notes", "Editing.", "Edited.", "Say hi", "Ran.", "More")
    ]
    assert results_of(stage.turns[0])[0].startswith("Overwrote notes.txt")
    assert (talk.person.asked, last_of(stage.turns[-1])) == ([], "[pending] Review it")


def test_a_run_can_be_undone(root):
    assert kodine(root, "undo").returncode == 0
    assert (root / "notes.txt").read_bytes() == b"old\r\n"


def test_the_log_can_be_read(root):
    lines = map(json.loads, kodine(root, "logs", "--json").stdout.splitlines())
    assert [line["tool"] for line in lines] == ["write_file", "todowrite", "run_command"]
