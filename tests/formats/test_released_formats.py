"""What a release stored must open in every later one. Add samples; never change one."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from kodine.config.mcp_settings import McpSettings
from kodine.upstream.oauth import Credentials
from kodine.workspace.storage import data_home, project_data
from support.command import git, kodine, write
from support.stage import last_of, results_of, talking

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["alone", "in a work tree"])
def place(request, root, home):
    """A release may have stored these for a folder that is now only a part of a project."""
    if request.param == "in a work tree":
        git(root, "init", "-q")
        write(root, {"kodine.json": {"shell": {"timeout": 9}}})
        return root / "part"
    return root


@pytest.fixture(autouse=True)
def stored(request, place):
    """Each store in format 1, unless a test asks for another format's samples."""
    write(place, {"notes.txt": "new\r\n", "kodine.json": {"shell": {"timeout": 5}}})
    project_data(place).mkdir(parents=True)
    for sample in (Path(__file__).parent / getattr(request, "param", "1")).iterdir():
        text = sample.read_text().replace("@ROOT@", place.as_posix())
        folder = data_home() if sample.stem == "conversations" else project_data(place)
        if sample.suffix == ".sql":
            with closing(sqlite3.connect(folder / f"{sample.stem}.db")) as db:
                db.executescript(text.replace("@ROOT_HEX@", os.fsencode(place.as_posix()).hex()))
        else:
            (folder / sample.name).write_text(text)


async def test_a_conversation_goes_on_with_its_todos_grants_and_trust(place, stage):
    calls = [("write_file", {"path": "f", "content": ""}), ("run_command", {"command": "echo hi"})]
    stage.plays([*calls, ("todoread", {})], "Done.")
    async with talking(place, says="no", latest=True) as talk:
        await talk.say("More")
        assert (await talk.session.config()).settings.shell.timeout == 5
    assert (talk.session.state.agent, talk.session.state.title) == ("plan", "A title")
    said = [m["content"] for m in stage.turns[0]["messages"] if m["role"] in ("user", "assistant")]
    assert list(filter(None, said)) == [
        *("Edit the notes", "Editing.", "Edited.", "Say hi", "Ran.", "More")
    ]
    assert results_of(stage.turns[0])[0].startswith("Overwrote notes.txt")
    assert (talk.person.asked, last_of(stage.turns[-1])) == ([], "[pending] Review it")


@pytest.mark.parametrize("stored", ["1-five-turns"], indirect=True)
async def test_a_conversation_without_checkpoints_is_rewound_or_says_why_not(place, stage):
    """Its turns are Start, Go on, Go on, Check and Check. Only the fourth changed no file."""
    notes = place / "notes.txt"
    async with talking(place, latest=True) as talk:
        unsure = await talk.say("/rewind")
        assert unsure.stop == "error" and "not which of them made run 4" in unsure.text
        assert "An older Kodine ran commands" in (await talk.say("/rewind 3")).text
        assert notes.read_bytes() == b"three\r\n"
        await talk.say("/rewind")
        assert notes.read_bytes() == b"two\r\n"
        assert [todo.content for todo in talk.session.state.todos] == ["Early"]
        await talk.say("/rewind undo")
        await talk.say("/rewind undo")
        assert notes.read_bytes() == b"new\r\n"
        assert "5  Check" in (await talk.say("/rewind list")).text
    with closing(sqlite3.connect(data_home() / "conversations.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)


@pytest.mark.parametrize("stored", ["1", "2"], indirect=True)
def test_a_run_can_be_undone(place):
    assert kodine(place, "undo").returncode == 0
    assert (place / "notes.txt").read_bytes() == b"old\r\n"


def test_a_migrated_journal_keeps_its_runs_beside_new_ones(place):
    kodine(place, "call", "run_command", "command=echo made > made", "--yes")
    shown = json.loads(kodine(place, "changes", "1", "--json").stdout)
    assert [run["title"] for run in shown["runs"]] == ["kodine call run_command", "Edit the notes"]
    assert "-old\r\n+new\r\n" in shown["files"][0]["diff"]
    with closing(sqlite3.connect(project_data(place) / "changes.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)


@pytest.mark.parametrize("stored", ["2"], indirect=True)
def test_a_runs_notes_can_be_read(place):
    assert "Links are not recorded" in kodine(place, "changes").stdout


def test_the_log_can_be_read(place):
    lines = map(json.loads, kodine(place, "logs", "--json").stdout.splitlines())
    assert [line["tool"] for line in lines] == ["write_file", "todowrite", "run_command"]


async def test_a_sign_in_still_gives_its_token(place):
    url, hidden = "https://docs.invalid/mcp", []
    name = "a5327840b504ad4edf3a842809f781a26cd8c89c512e496cf05067b030cfe257.json"
    write(data_home() / "oauth", {name: (project_data(place) / "oauth.json").read_text()})
    auth = Credentials("docs", McpSettings(url=url), hidden.extend).auth()
    assert await auth.get_access_token() == "sample-access" and "sample-refresh" in hidden
