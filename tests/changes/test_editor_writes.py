"""Writes that go through an editor, which saves them in its own way and its own time."""

import sqlite3
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from kodine.workspace.journal.records import digest_of
from kodine.workspace.storage import project_data
from support.acp_client import Acp
from support.command import eventually, kodine, write
from support.stage import results_of

ORIGINAL = "a = 1  \nb = 2"


def edit(old, new):
    return "edit_file", {"path": "f.py", "old_string": old, "new_string": new}


def format_and_save(params):
    lines = params["content"].splitlines()
    Path(params["path"]).write_text("".join(f"{line.rstrip()}\n" for line in lines))
    return {}


@contextmanager
def editing(root, save):
    write(root, {"f.py": ORIGINAL})
    handlers = {
        "fs/read_text_file": lambda params: {"content": Path(params["path"]).read_text()},
        "fs/write_text_file": save,
    }
    offers = {"fs": {"readTextFile": True, "writeTextFile": True}}
    with Acp(root, offers=offers, handlers=handlers) as editor:
        editor.new()
        editor.prompt("Go")
        yield editor


@pytest.mark.parametrize("in_editor", [True, False])
def test_undo_survives_format_on_save(root, stage, in_editor):
    stage.plays([edit("1", "3")], [edit("2", "4 ")], "Done.")
    with editing(root, format_and_save) as editor:
        assert "reformatted f.py" in results_of(stage.turns[-1])[-1]
        assert (root / "f.py").read_text() == "a = 3\nb = 4\n"
        if in_editor:
            editor.prompt("/undo")
    assert in_editor or kodine(root, "undo").returncode == 0
    assert (root / "f.py").read_text() == ORIGINAL


def test_an_edit_that_formatting_takes_back_does_not_stop_the_undo(root, stage):
    stage.plays([edit("1", "3")], [edit("3", "3 ")], [edit("2", "4")], "Done.")
    with editing(root, format_and_save):
        pass
    assert kodine(root, "undo").returncode == 0 and (root / "f.py").read_text() == ORIGINAL


@pytest.mark.parametrize("saves_in_time", [True, False])
def test_a_write_that_is_answered_late_can_be_undone(root, stage, saves_in_time):
    turn_has_ended = threading.Event()

    def save_late(params):
        if saves_in_time:
            format_and_save(params)
        turn_has_ended.wait(60)
        return {} if saves_in_time else format_and_save(params)

    def recorded():
        with closing(sqlite3.connect(project_data(root) / "changes.db")) as db:
            return db.execute("SELECT after FROM steps").fetchone()[0]

    stage.plays([edit("1", "3")], "Done.")
    with editing(root, save_late):
        assert "may still carry it out" in results_of(stage.turns[-1])[0]
        if not saves_in_time:
            turn_has_ended.set()
        eventually(lambda: recorded() == digest_of(b"a = 3\nb = 2\n"))
        assert "f.py  +2 -2" in kodine(root, "changes").stdout
        assert kodine(root, "undo").returncode == 0
        turn_has_ended.set()
    assert (root / "f.py").read_text() == ORIGINAL
